"""Every queue of one tree is full and has a long line. Nothing changes; then one running job ends."""

import dataclasses
import itertools
import statistics
import time
from typing import NamedTuple, Optional

from benchmarks import queues
from benchmarks.backlog_items import Items, Jobs, Workloads
from benchmarks.follower import Admissions, Firsts
from benchmarks.meter import Meter
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result, tenfold
from benchmarks.stage import Options, Stage, for_each_peer, progress, stage_for
from testbed import Object, objects

ROOT = "company"
QUEUES_PER_COHORT = 10


class Size(NamedTuple):
    queues: int
    waiting_per_queue: int = 50
    samples: int = 15
    pause: float = 1.5  # between two samples
    idle: float = 45  # long enough for every watch to be renewed

    @property
    def waiting(self) -> int:
        return self.queues * self.waiting_per_queue


FULL, TENTH, SMALL = Size(1000), Size(100, idle=1), Size(10, idle=1)
TINY = Size(2, waiting_per_queue=3, samples=2, pause=0, idle=1)


@dataclasses.dataclass
class Run:
    waiting: int
    start_seconds: float  # until it has admitted a first Workload
    start_cpu_seconds: float
    idle_seconds: float
    idle_cpu_seconds: float
    idle_writes: int
    admission_ms: list[float]
    peak_mib: float

    @property
    def next_admission_ms(self) -> float:
        return statistics.median(self.admission_ms)


def run(options: Options) -> list[Result]:
    return [_run("backlog", Workloads(), options)]


def run_with_jobs(options: Options) -> list[Result]:
    return [_run("job-backlog", Jobs(), options)]


def _run(case: str, items: Items, options: Options) -> Result:
    size = TINY if options.tiny else FULL
    ours = _measure(None, items, size)
    tenth, small = (ours, ours) if options.tiny else (_measure(None, items, TENTH), _measure(None, items, SMALL))
    notes: list[str] = []
    peers = for_each_peer(options, lambda peer: _measure(peer, items, size._replace(samples=min(size.samples, 3))),
                          notes)

    figures = [
        Figure("next admission, median", ours.next_admission_ms, "ms", f"{small.waiting} waiting",
               small.next_admission_ms, Goal("ratio", "<=", 2)),
        Figure(f"peak memory over that with {small.waiting}", (ours.peak_mib - small.peak_mib) * 1024, "KiB",
               f"more {items.name}", ours.waiting - small.waiting, Goal("ratio", "<=", items.kib_each)),
        Figure("CPU while nothing changes", ours.idle_cpu_seconds, "s", "the time that passed", ours.idle_seconds,
               Goal("ratio", "<", 0.001)),
        Figure("writes while nothing changes", ours.idle_writes, "", "seconds", ours.idle_seconds,
               Goal("value", "<=", 0)),
        tenfold("start to first admission", ours.start_seconds, "s", tenth.start_seconds),
        tenfold("CPU for that", ours.start_cpu_seconds, "s", tenth.start_cpu_seconds),
        tenfold("peak memory", ours.peak_mib, "MiB", tenth.peak_mib),
    ]
    for name, peer in peers.items():
        figures += [
            Figure("next admission, median", ours.next_admission_ms, "ms", name, peer.next_admission_ms),
            Figure("start to first admission", ours.start_seconds, "s", name, peer.start_seconds),
            Figure("peak memory", ours.peak_mib, "MiB", name, peer.peak_mib),
        ]
    runs = {"cohortd": ours, "a tenth": tenth, "a hundredth": small, **peers}
    counts = {"queues": size.queues, "waiting": ours.waiting, "admitted": len(ours.admission_ms),
              "writes while idle": ours.idle_writes}
    return Result(case, counts, figures, {name: dataclasses.asdict(run) for name, run in runs.items()}, notes)


def _measure(peer: Optional[Peer], items: Items, size: Size) -> Run:
    progress(f"backlog of {size.waiting} {items.name}", peer)
    with stage_for(peer) as stage:
        _fill(stage, items, size)
        stage.api.create_all(*queues.team_objects(size.queues, "elsewhere", objects.quota(1)),
                             queues.workload("first", size.queues))
        started = time.perf_counter()
        with Admissions(stage.api) as admissions, stage.running() as meter:
            start_seconds = stage.wait(lambda: admissions.times["first"], "a first admission") - started
            start_cpu = meter.cpu_seconds()
            stage.wait(lambda: _pending(stage) == size.waiting, "the queues to count their Workloads")
            waiting = _pending(stage)
            idle_cpu, idle_writes = _idle(stage, meter, size.idle) if not peer else (0, 0)
            samples = _time_admissions(stage, items, size, admissions)
            return Run(waiting, start_seconds, start_cpu, size.idle, idle_cpu, idle_writes, samples, meter.peak_mib())


def _team_objects(items: Items, index: int) -> list[Object]:
    return list(queues.team_objects(index, f"cohort-{index // QUEUES_PER_COHORT}", objects.quota(1),
                                    for_jobs=isinstance(items, Jobs), preemption=queues.PREEMPTION))


def _fill(stage: Stage, items: Items, size: Size) -> None:
    """The controller handles one that runs and one that waits. The rest are copies, status and all."""
    api = stage.api
    api.create_many(objects.cohort(f"cohort-{index // QUEUES_PER_COHORT}", parent=ROOT)
                    for index in range(0, size.queues, QUEUES_PER_COHORT))
    api.create_all(objects.resource_flavor(queues.FLAVOR), objects.cohort(ROOT), *_team_objects(items, 0))
    with stage.running():
        _await_decision(stage, items.submit(stage, "running-0000"), "True")
        _await_decision(stage, items.submit(stage, "waiting-0000-00"), "False")
        stage.wait_until_quiet(1)

    for of_one_kind in zip(*(_team_objects(items, index) for index in range(1, size.queues))):
        api.create_many(of_one_kind)
    items.copy(stage, "running-0000", ((f"running-{queue:04}", queue) for queue in range(1, size.queues)))
    places = itertools.product(range(size.queues), range(size.waiting_per_queue))
    items.copy(stage, "waiting-0000-00",
               ((f"waiting-{queue:04}-{place:02}", queue) for queue, place in places if queue or place))


def _await_decision(stage: Stage, name: str, reserved: str) -> None:
    stage.wait(lambda: stage.api.reason("Workload", name, "QuotaReserved", queues.team(0))[0] == reserved,
               f"a decision on {name}")


def _pending(stage: Stage) -> int:
    time.sleep(0.5)  # a list of all queues is dear
    return sum(queue["status"].get("pendingWorkloads", 0) for queue in stage.api.list("ClusterQueue"))


def _idle(stage: Stage, meter: Meter, seconds: float) -> tuple[float, int]:
    writes, cpu = stage.wait_until_quiet(), meter.cpu_seconds()
    time.sleep(seconds)
    return meter.cpu_seconds() - cpu, sum(stage.writes().since(writes))


def _time_admissions(stage: Stage, items: Items, size: Size, admissions: Firsts) -> list[float]:
    """Each time runs from just before the write that ends a job until a watch shows the next one admitted."""
    def newcomers() -> list[str]:
        return [name for name in list(admissions.times) if "waiting" in name]

    running = [workload for queue in range(min(size.queues, size.samples))
               for workload in stage.api.list("Workload", queues.team(queue)) if "admission" in workload["status"]]
    samples = []
    for known in range(size.samples):
        time.sleep(size.pause)
        started = time.perf_counter()
        items.end(stage, running.pop(0))
        name = stage.wait(lambda: newcomers()[known:], "the next admission")[0]
        samples.append((admissions.times[name] - started) * 1000)
        running.append(admissions.objects[name])
    return samples
