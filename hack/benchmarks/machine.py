"""The facts about this machine that a figure needs beside it."""

import os
import platform
from pathlib import Path

from testbed import Object


def describe() -> Object:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    return {"cpu": model or platform.machine(), "cores": len(os.sched_getaffinity(0))}


def load() -> float:
    """Over the last minute, the control plane's share included."""
    return round(os.getloadavg()[0], 1)
