"""Tells whether any process has opened a file, by inotify."""

import ctypes
import os
import select
from pathlib import Path

_IN_OPEN = 0x20


class FileSpy:
    """Use it in a `with`."""

    def __init__(self, *paths: Path) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = libc.inotify_init1(os.O_CLOEXEC)
        for path in paths:
            if libc.inotify_add_watch(self._descriptor, bytes(path), _IN_OPEN) < 0:
                raise OSError(ctypes.get_errno(), "inotify cannot watch it", str(path))

    def __enter__(self) -> "FileSpy":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def opened(self) -> bool:
        return bool(select.select([self._descriptor], [], [], 0)[0])
