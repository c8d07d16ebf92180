"""Talks to the cluster through kubectl, and so with whatever credentials the user has."""

import contextlib
import copy
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Optional
from urllib.parse import urlencode

Object = dict[str, Any]

WRITERS = 8


class MigrationError(Exception):
    """Ends the move with its message."""


class NotFound(MigrationError):
    pass


class Conflict(MigrationError):
    pass


def path_of(obj: Object) -> str:
    """Of an object in a namespace, whose kind has a regular plural."""
    root, metadata = "apis" if "/" in obj["apiVersion"] else "api", obj["metadata"]
    return f"/{root}/{obj['apiVersion']}/namespaces/{metadata['namespace']}/{obj['kind'].lower()}s/{metadata['name']}"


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

    def update(self, path: str, edit: Callable[[Object], object]) -> None:
        """Edits the latest version, and again if someone else wrote first. An object that has gone is no error."""
        while obj := self.find(path):
            before = copy.deepcopy(obj)
            edit(obj)
            with contextlib.suppress(Conflict, NotFound):
                if obj != before:
                    self.replace(path, obj)
                return

    def update_all(self, objects: list[Object], edit: Callable[[Object], object]) -> None:
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(lambda obj: self.update(path_of(obj), edit), objects))

    def wait_for(self, path: str, is_ready: Callable[[Object], object], timeout: float) -> Object:
        deadline = time.monotonic() + timeout
        while obj := self.find(path):
            if is_ready(obj):
                return obj
            if time.monotonic() >= deadline:
                raise MigrationError(f"kube-controller-manager has not caught up with {path} after {timeout:g} s")
            time.sleep(0.2)
        raise NotFound(f"{path} was deleted meanwhile")

    def delete(self, path: str) -> None:
        self._kubectl("delete", "--raw", path)

    def read_manifests(self, path: Path) -> list[Object]:
        """The objects in a file or folder of YAML or JSON."""
        return self._decode(str(path))

    def parse_manifests(self, text: str) -> list[Object]:
        return self._decode("-", text)

    def _decode(self, source: str, stdin: str = "") -> list[Object]:
        text = self._kubectl("patch", "--local", "--type=merge", "--patch={}", "--output=json", "-f", source,
                             stdin=stdin)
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
