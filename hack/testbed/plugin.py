"""Runs kubectl-cohort, which is built beside cohortd."""

import json
import os
import subprocess
from pathlib import Path
from typing import Mapping, NamedTuple, Optional, Union

from testbed import paths
from testbed.client import Object

SANITIZER_STATUS = 99


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Plugin:
    def __init__(self, kubeconfig: Optional[Path] = None) -> None:
        """With no kubeconfig there is no cluster to find."""
        self.binary = paths.cohortd().with_name("kubectl-cohort")
        self.env: Mapping[str, str] = {
            "PATH": f"{self.binary.parent}{os.pathsep}{os.defpath}", "KUBECONFIG": str(kubeconfig or os.devnull),
            "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}", "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}"}

    def run(self, *args: Union[str, Path], stdin: Union[str, bytes] = b"") -> Result:
        """A crash or a sanitizer report is an error, whatever the test expects."""
        done = subprocess.run([self.binary, *args], input=stdin.encode() if isinstance(stdin, str) else stdin,
                              env=self.env, capture_output=True, timeout=120)
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert result.status in (0, 1, 2), result.err
        return result

    def text(self, *args: Union[str, Path], stdin: Union[str, bytes] = b"") -> str:
        result = self.run(*args, stdin=stdin)
        assert result.status == 0, result.out + result.err
        return result.out

    def items(self, *args: Union[str, Path], stdin: Union[str, bytes] = b"") -> list[Object]:
        items: list[Object] = json.loads(self.text(*args, "-o", "json", stdin=stdin))["items"]
        return items

    def named(self, *args: Union[str, Path]) -> dict[str, Object]:
        return {item["name"]: item for item in self.items(*args)}

    def plan(self, *manifests: Object) -> list[Object]:
        return self.items("plan", "-f", "-", stdin="\n".join(json.dumps(manifest) for manifest in manifests))
