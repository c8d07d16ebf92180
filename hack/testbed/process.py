"""A child process that logs to a file and never outlives this one."""

import os
import signal
import subprocess
from pathlib import Path
from typing import Mapping, Optional, Sequence

from testbed import reaper


class Process:
    def __init__(self, argv: Sequence[str], log_path: Path, env: Optional[Mapping[str, str]] = None) -> None:
        """Starts `argv`, with `env` on top of our environment, and appends its output to `log_path`."""
        self.name = Path(argv[0]).name
        self._log_path = log_path
        with log_path.open("ab") as log:
            self._log_start = log.tell()
            # Its own session: Ctrl-C reaches only us, and we stop the children in order.
            self._child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                           env={**os.environ, **(env or {})}, start_new_session=True)
        self.pid = self._child.pid
        reaper.guard(self.pid)

    def log(self) -> str:
        return self._log_path.read_bytes()[self._log_start:].decode(errors="replace")

    def poll(self) -> Optional[int]:
        """Returns the exit status (minus the signal, if one ended it), or None while it runs."""
        status = self._child.poll()
        if status is not None:
            reaper.release(self.pid)
        return status

    def wait(self, timeout: Optional[float] = None) -> int:
        status = self._child.wait(timeout)
        reaper.release(self.pid)
        return status

    def require_running(self) -> None:
        status = self.poll()
        if status is not None:
            tail = "\n".join(self.log().splitlines()[-20:])
            raise RuntimeError(f"{self.name} exited with status {status}:\n{tail}")

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def terminate(self, timeout: float = 10) -> int:
        """Sends SIGTERM, and SIGKILL if that has not ended it within `timeout`."""
        self.send_signal(signal.SIGTERM)
        try:
            return self.wait(timeout)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        self.send_signal(signal.SIGKILL)
        return self.wait()
