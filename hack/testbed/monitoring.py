"""Reads what cohortd serves on --http."""

import http.client
import re
import subprocess
from typing import NamedTuple

from testbed.controller import Controller
from testbed.paths import tool

FLAG = "--http=127.0.0.1:0"

_SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


class Monitor:
    def __init__(self, controller: Controller) -> None:
        """`controller` was started with FLAG, and logs as text."""
        self.port = int(controller.wait_for_log("serving metrics and health").rpartition("port=")[2])

    def get(self, path: str, method: str = "GET") -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=15)
        try:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def samples(self) -> list[Sample]:
        return [_parse(line) for line in self.get("/metrics")[1].split("\n") if line and not line.startswith("#")]

    def value(self, name: str, /, **labels: str) -> float:
        """Of the one sample that has these labels. Raises KeyError if there is none, or several."""
        found = [sample for sample in self.samples() if sample.name == name and labels.items() <= sample.labels.items()]
        if len(found) != 1:
            raise KeyError(f"{len(found)} samples of {name} have {labels}")
        return found[0].value


def promtool(*args: str, stdin: str = "") -> tuple[int, str]:
    """Returns its exit status and all that it printed."""
    result = subprocess.run([tool("promtool"), *args], input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            encoding="utf-8")
    return result.returncode, result.stdout


def _parse(line: str) -> Sample:
    match = _SAMPLE.fullmatch(line)
    if not match:
        raise ValueError(f"{line!r} is not a sample")
    labels = {name: re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)
              for name, text in _LABEL.findall(match[2] or "")}
    return Sample(match[1], labels, float(match[3]))
