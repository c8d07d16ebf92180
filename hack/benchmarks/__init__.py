"""The cases of `make bench`. Each is a module with `run(tiny: bool) -> Result`, listed in CASES."""

from typing import Callable

from benchmarks import live_status
from benchmarks.result import Result

CASES: dict[str, Callable[[bool], Result]] = {
    "live-status": live_status.run,
}
