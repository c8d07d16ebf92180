"""Ends the processes and removes the folders of a parent that died without cleaning up, even by kill -9.

The reaper is this file, run as a script. It reads what to guard from a pipe, and the pipe closes however the parent
ends. PR_SET_PDEATHSIG would not do: it fires when the spawning *thread* ends, and it leaves data in tmpfs.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from typing import Optional, Union

Target = Union[int, str]  # a process group or a folder

_lock = threading.Lock()
_reaper: Optional["subprocess.Popen[bytes]"] = None


def guard(target: Target) -> None:
    _send(target, True)


def release(target: Target) -> None:
    _send(target, False)


def _send(target: Target, guarded: bool) -> None:
    global _reaper
    with _lock:
        if _reaper is None:
            # Its own session, so that a signal to the parent's process group spares it.
            _reaper = subprocess.Popen([sys.executable, "-I", __file__], stdin=subprocess.PIPE, bufsize=0,
                                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        assert _reaper.stdin is not None
        _reaper.stdin.write(json.dumps([target, guarded]).encode() + b"\n")


def _reap() -> None:
    targets: set[Target] = set()
    for line in sys.stdin:
        target, guarded = json.loads(line)
        (targets.add if guarded else targets.discard)(target)
    groups = [target for target in targets if isinstance(target, int)]
    for group in groups:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
    if groups:
        time.sleep(0.2)  # a dying process may still be creating a file
    for target in targets:
        if isinstance(target, str):
            shutil.rmtree(target, ignore_errors=True)


if __name__ == "__main__":
    _reap()
