"""Every queue of one tree is full and has a long line. Nothing changes; then one running Workload finishes."""

import dataclasses
import itertools
import statistics
import time
from typing import NamedTuple, Optional

from benchmarks import queues
from benchmarks.clones import clone
from benchmarks.follower import Admissions
from benchmarks.meter import Meter
from benchmarks.result import Figure, Goal, Result, tenfold
from benchmarks.stage import Options, Peer, Stage, for_each_peer, progress, stage_for
from testbed import Object, objects, workloads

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
    size = TINY if options.tiny else FULL
    ours = _measure(None, size)
    tenth, small = (ours, ours) if options.tiny else (_measure(None, TENTH), _measure(None, SMALL))
    notes: list[str] = []
    peers = for_each_peer(options, lambda peer: _measure(peer, size._replace(samples=min(size.samples, 3))), notes)

    figures = [
        Figure("next admission, median", ours.next_admission_ms, "ms", f"{small.waiting} waiting",
               small.next_admission_ms, Goal("ratio", "<=", 2)),
        Figure(f"peak memory over that with {small.waiting}", (ours.peak_mib - small.peak_mib) * 1024, "KiB",
               "more Workloads", ours.waiting - small.waiting, Goal("ratio", "<=", 1)),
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
    return [Result("backlog", counts, figures, {name: dataclasses.asdict(run) for name, run in runs.items()}, notes)]


def _measure(peer: Optional[Peer], size: Size) -> Run:
    progress(f"backlog of {size.waiting} Workloads", peer)
    with stage_for(peer) as stage:
        _fill(stage, size)
        stage.api.create_all(*queues.team_objects(size.queues, "elsewhere", objects.quota(1)),
                             queues.workload("first", size.queues))
        started = time.perf_counter()
        with Admissions(stage.api) as admissions, stage.running() as meter:
            start_seconds = stage.wait(lambda: admissions.times["first"], "a first admission") - started
            start_cpu = meter.cpu_seconds()
            stage.wait(lambda: _pending(stage) == size.waiting, "the queues to count their Workloads")
            waiting = _pending(stage)
            idle_cpu, idle_writes = _idle(stage, meter, size.idle) if not peer else (0, 0)
            samples = _time_admissions(stage, size, admissions)
            return Run(waiting, start_seconds, start_cpu, size.idle, idle_cpu, idle_writes, samples, meter.peak_mib())


def _team_objects(index: int) -> list[Object]:
    return list(queues.team_objects(index, f"cohort-{index // QUEUES_PER_COHORT}", objects.quota(1),
                                    preemption=queues.PREEMPTION))


def _fill(stage: Stage, size: Size) -> None:
    """The controller handles one running and one waiting Workload. The rest are copies, status and all."""
    api = stage.api
    api.create_many(objects.cohort(f"cohort-{index // QUEUES_PER_COHORT}", parent=ROOT)
                    for index in range(0, size.queues, QUEUES_PER_COHORT))
    api.create_all(objects.resource_flavor(queues.FLAVOR), objects.cohort(ROOT), *_team_objects(0))
    with stage.running():
        running, waiting = _submit(stage, "running-0000", "True"), _submit(stage, "waiting-0000-00", "False")
        stage.wait_until_quiet(1)

    for of_one_kind in zip(*map(_team_objects, range(1, size.queues))):
        api.create_many(of_one_kind)
    clone(stage.plane, running, ({"running-0000": f"running-{queue:04}", queues.team(0): queues.team(queue)}
                                 for queue in range(1, size.queues)))
    places = itertools.product(range(size.queues), range(size.waiting_per_queue))
    clone(stage.plane, waiting, ({"waiting-0000-00": f"waiting-{queue:04}-{place:02}",
                                  queues.team(0): queues.team(queue)} for queue, place in places if queue or place))


def _submit(stage: Stage, name: str, reserved: str) -> Object:
    created = stage.api.create(queues.workload(name, 0))
    stage.wait(lambda: stage.api.reason("Workload", name, "QuotaReserved", queues.team(0))[0] == reserved,
               f"a decision on {name}")
    return created


def _pending(stage: Stage) -> int:
    time.sleep(0.5)  # a list of all queues is dear
    return sum(queue["status"].get("pendingWorkloads", 0) for queue in stage.api.list("ClusterQueue"))


def _idle(stage: Stage, meter: Meter, seconds: float) -> tuple[float, int]:
    writes, cpu = stage.wait_until_quiet(), meter.cpu_seconds()
    time.sleep(seconds)
    return meter.cpu_seconds() - cpu, sum(stage.writes().since(writes))


def _time_admissions(stage: Stage, size: Size, admissions: Admissions) -> list[float]:
    """Each time runs from just before the write that finishes a Workload until a watch shows the next one admitted."""
    running = [(f"running-{queue:04}", queues.team(queue)) for queue in range(min(size.queues, size.samples))]
    samples = []
    for _ in range(size.samples):
        name, namespace = running.pop(0)
        workload = stage.api.get("Workload", name, namespace)
        known = len(admissions.times)
        time.sleep(size.pause)

        started = time.perf_counter()
        stage.api.patch_status("Workload", name, workloads.finished(workload), namespace)
        stage.wait(lambda: [name for name in list(admissions.times)[known:] if name.startswith("waiting")],
                   "the next admission")
        name = next(name for name in list(admissions.times)[known:] if name.startswith("waiting"))
        samples.append((admissions.times[name] - started) * 1000)
        running.append((name, admissions.objects[name]["metadata"]["namespace"]))
    return samples
