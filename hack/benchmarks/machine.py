"""The facts about this machine that a figure needs beside it."""

import os
import platform
from pathlib import Path

from testbed import Object


def describe() -> Object:
    return {"cpu": _field("/proc/cpuinfo", "model name") or platform.machine(), "cores": len(os.sched_getaffinity(0)),
            "memory GiB": round(int(_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20)}


def load() -> float:
    """Over the last minute, the control plane's share included."""
    return round(os.getloadavg()[0], 1)


def available_gib() -> float:
    return int(_field("/proc/meminfo", "MemAvailable").split()[0]) / 2**20


def _field(path: str, name: str) -> str:
    lines = Path(path).read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), "")
