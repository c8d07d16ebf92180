"""Runs cohortd, and notices when it ends badly."""

import re
import signal
from pathlib import Path
from typing import Mapping, Optional, Sequence

from testbed import paths
from testbed.process import Process
from testbed.waiting import eventually

READY = '"caches synced"'  # in either log format
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


class ControllerError(RuntimeError):
    """cohortd ended when it should not have, or a sanitizer reported a fault."""


class Controller:
    """One run of $COHORTD, by default build/cohortd. It starts at once; as a context manager it stops at the end."""

    def __init__(self, kubeconfig: Optional[Path], *flags: str, log_path: Path,
                 env: Optional[Mapping[str, str]] = None, launcher: Sequence[str] = ()) -> None:
        """With no `kubeconfig` the flag is left out, and only `env` can lead cohortd to a cluster.

        `launcher` is a command that ends by executing its arguments, as `unshare` does.
        """
        argv = [*launcher, str(paths.cohortd()), *(["--kubeconfig", str(kubeconfig)] if kubeconfig else []), *flags]
        no_ambient_cluster = {"KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": "", "HOME": str(log_path.parent)}
        self._process = Process(argv, log_path, {**no_ambient_cluster, **(env or {})})
        self._exit_expected = False
        self.pid = self._process.pid

    def __enter__(self) -> "Controller":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def log(self) -> str:
        return self._process.log()

    def wait_ready(self, timeout: float = 30) -> "Controller":
        self.wait_for_log(READY, timeout)
        return self

    def wait_for_log(self, text: str, timeout: float = 15) -> str:
        """Returns the first log line that holds `text`. Fails at once if cohortd exits without one."""
        def find() -> str:
            status = self._process.poll()
            line = next((line for line in self.log().splitlines() if text in line), "")
            if not line and status is not None:
                raise self._error(f"exited with status {status} before it logged {text}")
            return line

        return eventually(find, timeout=timeout, what=f"cohortd to log {text}")

    def require_running(self) -> None:
        status = self._process.poll()
        if status is not None:
            raise self._error(f"exited with status {status}")

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def wait_exit(self, timeout: float = 15) -> int:
        """Waits for it to end by itself, and leaves the exit status for the caller to judge."""
        status = self._process.wait(timeout)
        self._exit_expected = True
        self._check_sanitizers()
        return status

    def stop(self, timeout: float = 15) -> None:
        """Sends SIGTERM, and raises ControllerError unless it exits 0. Does nothing if it was ended already."""
        if self._exit_expected:
            return
        self._exit_expected = True
        status = self._process.terminate(timeout)
        self._check_sanitizers()
        if status == -signal.SIGKILL:
            raise self._error(f"did not exit within {timeout:g} s of SIGTERM, or was killed")
        if status != 0:
            raise self._error(f"exited with status {status}")

    def kill(self) -> None:
        """kill -9. Raises ControllerError if it had ended before that."""
        self._exit_expected = True
        self.require_running()
        self._process.kill()
        self._check_sanitizers()

    def peak_memory_kib(self) -> int:
        return self._memory_kib("VmHWM")

    def memory_kib(self) -> int:
        return self._memory_kib("VmRSS")

    def _memory_kib(self, field: str) -> int:
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(fields[field].split()[0])

    def _check_sanitizers(self) -> None:
        if SANITIZER_REPORT.search(self.log()):
            raise self._error("has a sanitizer report")

    def _error(self, what: str) -> ControllerError:
        tail = "\n".join(self.log().splitlines()[-100:])
        return ControllerError(f"cohortd {what}. Its log ends:\n{tail}")
