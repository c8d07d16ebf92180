"""How long cohortd's event loop was kept busy, from its own histogram."""

import re

from benchmarks.result import Figure, Goal
from testbed.monitoring import Monitor

_BUCKET = re.compile(r'^cohortd_loop_lag_seconds_bucket\{le="(.+)"\} (\S+)$', re.MULTILINE)

Turns = dict[str, int]  # how many took at most so many seconds


def turns(monitor: Monitor) -> Turns:
    return {bound: int(float(count)) for bound, count in _BUCKET.findall(monitor.get("/metrics")[1])}


def turns_since(monitor: Monitor, earlier: Turns) -> Turns:
    return {bound: count - earlier[bound] for bound, count in turns(monitor).items()}


def figures(counted: Turns, goal: Goal | None) -> list[Figure]:
    total = counted["+Inf"]
    return [Figure("turns of the loop over 10 ms", total - counted["0.01"], "", "all turns", total),
            Figure("turns of the loop over 50 ms", total - counted["0.05"], "", "all turns", total, goal)]
