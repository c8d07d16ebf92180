"""The CPU time and memory of a controller: of its whole session, so that a wrapper script hides nothing."""

import contextlib
import os
import time
from pathlib import Path


class Meter:
    def __init__(self, leader: int) -> None:
        self._leader = leader
        self.started = time.perf_counter()

    def cpu_seconds(self) -> float:
        # The clock that clock_getcpuclockid(3) names. It counts nanoseconds, where /proc counts hundredths.
        return sum(time.clock_gettime((~pid << 3) | 2) for pid in self._processes())

    def is_at_rest(self, seconds: float) -> bool:
        """Whether it uses under a twentieth of a core from now on, for so long."""
        before = self.cpu_seconds()
        time.sleep(seconds)
        return self.cpu_seconds() - before < seconds / 20

    def memory_mib(self) -> float:
        return self._status_mib("VmRSS")

    def peak_mib(self) -> float:
        return self._status_mib("VmHWM")

    def _status_mib(self, field: str) -> float:
        lines = [line for pid in self._processes() for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
        return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def _processes(self) -> list[int]:
        found = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) == self._leader:
                    found.append(pid)
        return found
