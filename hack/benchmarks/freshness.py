"""While pods come and go in half of the teams, one pod ends in a quiet team. How soon does its cohort show that?

A time runs from just before a write is sent until a watch on Cohorts shows its effect. So a pod change holds two
writes, the pod's and cohortd's, and only the second once the pod's has been answered. The bare status write, timed the
same way in between, is what one write costs.
"""

import collections
import contextlib
import dataclasses
import functools
import itertools
import queue
import random
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Iterator, NamedTuple

from benchmarks import company, loop_lag
from benchmarks.clones import Mould
from benchmarks.company import Company
from benchmarks.follower import Follower
from benchmarks.meter import Meter
from benchmarks.result import Figure, Goal, Result, percentile, tenfold
from benchmarks.stage import PATIENCE, Stage
from testbed import Client, Object, objects
from testbed.monitoring import Monitor

CHANGES_A_SECOND = 100
SAMPLES, INTERVAL = 200, 0.3
WARM_UP = 15  # seconds, for the write budget's burst to be spent
BARE = "bare"


class Delay(NamedTuple):
    """In milliseconds."""
    since_sent: float
    since_answered: float


@dataclasses.dataclass
class Run:
    change_ms: list[float]
    answered_ms: list[float]  # the same, from the answer to the pod's write
    bare_ms: list[float]
    changes_a_second: float
    cores: float
    turns: loop_lag.Turns


def measure(stage: Stage, size: Company, meter: Meter, tiny: bool) -> Run:
    api, monitor = stage.api, Monitor(stage.controller)
    api.create(objects.cohort(BARE))
    stage.wait(lambda: api.status("Cohort", BARE), "a cohort for bare writes")
    quiet_teams = range(size.teams // 2, size.teams)
    pods = (team + size.teams * lap for lap in itertools.count() for team in quiet_teams)
    probe = _Probe(api)

    with Follower(api, "Cohort", probe.on_change), _busy_teams(stage, size, 5 if tiny else CHANGES_A_SECOND) as done:
        time.sleep(0 if tiny else WARM_UP)
        turns = loop_lag.turns(monitor)
        started, cpu, changes = time.perf_counter(), meter.cpu_seconds(), len(done)
        pod_changes, bare_writes = [], []
        for index in itertools.islice(pods, 2 if tiny else SAMPLES):
            pod_changes.append(probe.time_pod_change(company.pod_name(index), size.pod_place(index)[0]))
            bare_writes.append(probe.time_bare_write(index))
        seconds = time.perf_counter() - started
        return Run([sample.since_sent for sample in pod_changes], [sample.since_answered for sample in pod_changes],
                   [sample.since_sent for sample in bare_writes], (len(done) - changes) / seconds,
                   (meter.cpu_seconds() - cpu) / seconds, loop_lag.turns_since(monitor, turns))


def result(full: Run, tenth: Run) -> Result:
    figures = [Figure(f"pod write {start} to status, p{percent}", percentile(samples, percent), "ms", "a bare write",
                      percentile(full.bare_ms, percent), Goal("excess", "<=", 100) if percent == 99 else None)
               for start, samples in (("sent", full.change_ms), ("answered", full.answered_ms)) for percent in (50, 99)]
    figures += [*loop_lag.figures(full.turns, Goal("value", "<=", 0)),
                Figure("pod changes a second", full.changes_a_second, "", "those intended", CHANGES_A_SECOND),
                tenfold("pod write sent to status, p50", percentile(full.change_ms, 50), "ms",
                        percentile(tenth.change_ms, 50)),
                tenfold("CPU", full.cores * 1000, "millicores", tenth.cores * 1000)]
    return Result("freshness", {"pod changes shown": len(full.change_ms), "bare writes": len(full.bare_ms)}, figures,
                  {"cohortd": dataclasses.asdict(full), "a tenth": dataclasses.asdict(tenth)})


@contextlib.contextmanager
def _busy_teams(stage: Stage, size: Company, rate: int) -> Iterator[list["Future[object]"]]:
    """Creates and deletes pods by turns, in teams picked at random. Yields the list of the changes that are done.

    They go straight to etcd, as they would through other API servers: one on a small machine cannot take them all.
    """
    mould = Mould(stage.plane, stage.api.get("Pod", company.pod_name(0), company.team(0)))
    done: list[Future[object]] = []
    stop = threading.Event()

    def changes() -> Iterator[Callable[[], object]]:
        chance = random.Random(1)
        busy = [index for index in range(size.pods) if index % size.teams < size.teams // 2]
        living = collections.deque(chance.sample(busy, len(busy)))
        for lap in itertools.count(size.pods // size.teams + 1):
            living.append(lap * size.teams + chance.randrange(size.teams // 2))
            yield functools.partial(mould.create, [size.pod_changes(living[-1])])
            yield functools.partial(mould.delete, size.pod_changes(living.popleft()))

    def keep_pace() -> None:
        started = time.perf_counter()
        for count, step in enumerate(changes()):
            if stop.wait(max(0, started + count / rate - time.perf_counter())):
                return
            pool.submit(step).add_done_callback(done.append)

    with ThreadPoolExecutor(9) as pool:
        pacer = pool.submit(keep_pace)
        try:
            yield done
        finally:
            stop.set()
            pacer.result()
    for step in done:
        step.result()


class _Probe:
    def __init__(self, api: Client) -> None:
        self._api = api
        self._awaited = ""
        self._seen: queue.SimpleQueue[tuple[Object, float]] = queue.SimpleQueue()
        self._next_start = 0.0

    def on_change(self, cohort: Object, now: float) -> None:
        if cohort["metadata"]["name"] == self._awaited:
            self._seen.put((cohort, now))

    def time_pod_change(self, pod: str, team: str) -> Delay:
        before = company.live_pods(self._api.get("Cohort", team))
        return self._time(team, lambda: self._api.patch_status("Pod", pod, {"phase": "Succeeded"}, team),
                          lambda cohort: company.live_pods(cohort) == before - 1)

    def time_bare_write(self, serial: int) -> Delay:
        # A condition of our own, which cohortd leaves alone.
        mark = {**objects.condition("Benchmarked", True, "Sampled"), "message": str(serial)}
        others = [found for found in self._api.status("Cohort", BARE)["conditions"] if found["type"] != mark["type"]]
        return self._time(BARE, lambda: self._api.patch_status("Cohort", BARE, {"conditions": [*others, mark]}),
                          lambda cohort: mark in cohort["status"]["conditions"])

    def _time(self, name: str, write: Callable[[], object], shows: Callable[[Object], bool]) -> Delay:
        time.sleep(max(0, self._next_start - time.perf_counter()))
        self._awaited, started = name, time.perf_counter()
        self._next_start = started + INTERVAL / 2
        write()
        answered = time.perf_counter()
        while True:
            cohort, now = self._seen.get(timeout=PATIENCE)
            if cohort["metadata"]["name"] == name and shows(cohort):
                return Delay((now - started) * 1000, (now - answered) * 1000)
