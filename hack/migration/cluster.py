"""Talks to the cluster through kubectl, and so with whatever credentials the user has."""

import json
import subprocess
from pathlib import Path
from typing import Any, Optional
from urllib.parse import urlencode

Object = dict[str, Any]


class MigrationError(Exception):
    """Ends the move with its message."""


class NotFound(MigrationError):
    pass


class Conflict(MigrationError):
    pass


class Cluster:
    """Every call is --raw: that needs no discovery, and leaves kubectl's last-applied annotation as it is."""

    def __init__(self, kubeconfig: Optional[str], context: Optional[str]) -> None:
        flags = {"--kubeconfig": kubeconfig, "--context": context}
        self._command = ["kubectl", *(f"{flag}={value}" for flag, value in flags.items() if value)]

    def find(self, path: str) -> Optional[Object]:
        try:
            found: Object = json.loads(self._kubectl("get", "--raw", path))
            return found
        except NotFound:
            return None

    def items(self, path: str, **query: str) -> list[Object]:
        items = []
        while True:
            page = json.loads(self._kubectl("get", "--raw", f"{path}?{urlencode({**query, 'limit': 500})}"))
            of_all = {"apiVersion": page["apiVersion"], "kind": page["kind"].removesuffix("List")}
            items += [{**of_all, **item} for item in page["items"]]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return items

    def create(self, path: str, body: Object) -> None:
        self._kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(body))

    def replace(self, path: str, body: Object) -> Object:
        written: Object = json.loads(
            self._kubectl("replace", "--raw", path, "--validate=false", "-f", "-", stdin=json.dumps(body)))
        return written

    def delete(self, path: str) -> None:
        self._kubectl("delete", "--raw", path)

    def read_manifests(self, path: Path) -> list[Object]:
        """The objects in a file or folder of YAML or JSON."""
        text = self._kubectl("patch", "--local", "--type=merge", "--patch={}", "--output=json", "-f", str(path))
        objects = []
        while text := text.lstrip():
            obj, end = json.JSONDecoder().raw_decode(text)
            objects.append(obj)
            text = text[end:]
        return objects

    def _kubectl(self, *args: str, stdin: str = "") -> str:
        try:
            result = subprocess.run([*self._command, *args], input=stdin, capture_output=True, encoding="utf-8")
        except FileNotFoundError:
            raise MigrationError("kubectl is not on PATH") from None
        if result.returncode == 0:
            return result.stdout
        error = NotFound if "(NotFound)" in result.stderr else Conflict if "(Conflict)" in result.stderr \
            else MigrationError
        raise error(f"kubectl {' '.join(args)}: {result.stderr.strip()}")
