"""Waiting for a state instead of sleeping."""

import pprint
import time
from typing import Any, Callable, TypeVar

T = TypeVar("T")

_TRUTHY: Any = object()


def eventually(probe: Callable[[], T], expected: Any = _TRUTHY, *, timeout: float = 15, what: str = "") -> T:
    """Calls `probe` until its result equals `expected`, and returns that result.

    `expected` may also be a predicate; without it any truthy result will do. A LookupError (a status field that is
    not there yet, or a 404) or an AssertionError counts as "not yet". The failure shows the last result or error.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        try:
            value = probe()
            if _accepts(expected, value):
                return value
            last = f"last value: {pprint.pformat(value, width=120)}"
        except (LookupError, AssertionError) as error:
            last = f"last error: {type(error).__name__}: {error}"
        if time.monotonic() >= deadline:
            wanted = "" if expected is _TRUTHY or callable(expected) else f"\nexpected: {pprint.pformat(expected)}"
            raise AssertionError(f"waited {timeout:g} s for {what or 'a state'}{wanted}\n{last}")
        time.sleep(pause)
        pause = min(pause * 2, 0.2)


def _accepts(expected: Any, value: Any) -> bool:
    if expected is _TRUTHY:
        return bool(value)
    return bool(expected(value) if callable(expected) else value == expected)
