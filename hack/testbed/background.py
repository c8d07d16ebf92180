"""One process that outlives the command which started it, and can be found and stopped by a later command."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path
from typing import Optional, Sequence

from testbed.waiting import eventually


class Background:
    """The process holds a lock on its pid file for life, so a stale file never leads us to signal a stranger."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._pid_file = folder / "pid"
        self.log_path = folder / "log"

    def start(self, argv: Sequence[str]) -> Optional["subprocess.Popen[bytes]"]:
        """Returns None if it is running already."""
        with self._pid_file.open("a") as pid_file:
            if not _try_lock(pid_file.fileno()):
                return None
            pid_file.truncate(0)
            with self.log_path.open("w") as log:
                child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                         pass_fds=[pid_file.fileno()], start_new_session=True)
            pid_file.write(str(child.pid))
            return child

    def is_running(self) -> bool:
        with self._pid_file.open("a") as pid_file:
            return not _try_lock(pid_file.fileno())

    def stop(self) -> bool:
        """Sends SIGTERM and waits for the end. Returns False if it was not running."""
        if not self.is_running():
            return False
        os.kill(int(eventually(self._pid_file.read_text)), signal.SIGTERM)
        eventually(self.is_running, False, timeout=60, what="the background process to end")
        return True


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    except BlockingIOError:
        return False
