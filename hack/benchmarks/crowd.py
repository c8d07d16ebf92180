"""One tree has a crowd of Workloads that all differ, and are each too big for what they could evict. Things happen to
that tree, and each time a Workload arrives in another tree, which has room."""

import dataclasses
import statistics
import time
from typing import Callable, Iterator, NamedTuple

from benchmarks import loop_lag, queues
from benchmarks.clones import clone
from benchmarks.follower import Admissions, Firsts
from benchmarks.meter import Meter
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import PATIENCE, Options, Stage, progress, stage_for
from testbed import Object, monitoring, objects

ROOT = "crowded"
LOW, WAITING, HIGH = 1, 2, 3  # priorities
GUEST, CALM = 9998, 9999  # teams: one borrows in the crowded tree, and one is in the other tree


class Size(NamedTuple):
    queues: int
    running: int = 1000
    waiting: int = 10000
    borrowing: int = 100
    rounds: int = 3
    pause: float = 0.3  # after each sample

    @property
    def running_per_queue(self) -> int:
        return self.running // self.queues

    def request(self, place: int) -> str:
        """Half of a queue's running Workloads can be evicted, and this is more. All are of one length."""
        return f"{self.running_per_queue * 500 + 501 + place}m"


class Variant(NamedTuple):
    name: str
    reclaim: str = "Never"
    strategy: str = "BestEffortFIFO"
    flags: tuple[str, ...] = ()

    @property
    def spec(self) -> Object:
        return {"queueingStrategy": self.strategy,
                "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": self.reclaim}}


SIZES = [Size(1), Size(500)]
TINY = Size(2, running=4, waiting=6, borrowing=2, rounds=1, pause=0)
# StrictFIFO is last, since it gives all but the heads a new message, and is measured while those are written.
VARIANTS = [Variant("own queue"), Variant("reclaim", "Any"), Variant("fair sharing", "Any", flags=("--fair-sharing",)),
            Variant("StrictFIFO", "Any", "StrictFIFO")]


@dataclasses.dataclass
class Run:
    waiting: int
    admission_ms: dict[str, list[float]]  # in the other tree, by the event that came just before
    turns: loop_lag.Turns  # from the start of the process
    start_cpu_seconds: float
    arrival_cpu_ms: float
    peak_mib: float

    @property
    def samples(self) -> list[float]:
        return [sample for samples in self.admission_ms.values() for sample in samples]


def run(options: Options) -> list[Result]:
    runs: dict[str, Run] = {}
    figures: list[Figure] = []
    for size in [TINY] if options.tiny else SIZES:
        with stage_for(None) as stage:
            at_ease = _fill(stage, size)
            for variant in VARIANTS:
                name = f"{size.queues} {'queue' if size.queues == 1 else 'queues'}, {variant.name}"
                progress(f"a crowd in {name}")
                runs[name] = _measure(stage, size, variant)
                figures += _figures(name, runs[name], at_ease)
    counts = {"fewest waiting": min(run.waiting for run in runs.values()),
              "admitted elsewhere": sum(len(run.samples) for run in runs.values())}
    return [Result("crowd", counts, figures, {name: dataclasses.asdict(run) for name, run in runs.items()})]


def _figures(name: str, run: Run, at_ease: list[float]) -> list[Figure]:
    turns = run.turns["+Inf"]
    return [
        Figure(f"{name}: another tree admits, median", statistics.median(run.samples), "ms", "no crowd",
               statistics.median(at_ease)),
        Figure(f"{name}: the same, at worst", max(run.samples), "ms", "no crowd", max(at_ease),
               Goal("value", "<=", 100)),
        Figure(f"{name}: turns of the loop over 50 ms", turns - run.turns["0.05"], "", "all turns", turns,
               Goal("value", "<=", 0)),
        Figure(f"{name}: CPU for one more that waits", run.arrival_cpu_ms, "ms", "the start",
               run.start_cpu_seconds * 1000),
    ]


def _team_objects(index: int, size: Size) -> Iterator[Object]:
    return queues.team_objects(index, ROOT, objects.quota(size.running_per_queue), **VARIANTS[0].spec)


def _waiter(name: str, size: Size, place: int) -> Object:
    return objects.workload(name, cpu=size.request(place), namespace=queues.team(0), priority=WAITING)


def _submit(stage: Stage, workload: Object, reserved: str) -> Object:
    created, name = stage.api.create(workload), workload["metadata"]["name"]
    stage.wait(lambda: stage.api.reason("Workload", name, "QuotaReserved", queues.team(0))[0] == reserved,
               f"a decision on {name}")
    return created


def _fill(stage: Stage, size: Size) -> list[float]:
    """Returns times of admissions in the other tree, from before there is a crowd."""
    api, first = stage.api, queues.team(0)
    api.create_all(objects.resource_flavor(queues.FLAVOR),
                   objects.cohort(ROOT, {queues.FLAVOR: {"cpu": f"{size.borrowing * 1000 + 100}m"}}),
                   *queues.team_objects(CALM, "calm", objects.quota(1000)),
                   *queues.team_objects(GUEST, ROOT, objects.quota(0), fairSharing={"weight": 10 ** 9}))
    for of_one_kind in zip(*(_team_objects(index, size) for index in range(size.queues))):
        api.create_many(of_one_kind)
    with stage.running():
        running = _submit(stage, queues.workload("running-0000", 0, priority=LOW), "True")
        stage.wait_until_quiet(1)

    places = [(index // size.running_per_queue, LOW if index % 2 == 0 else HIGH) for index in range(size.running)]
    clone(stage.plane, running, (
        {"running-0000": f"running-{index:04}", first: queues.team(team), f'"priority":{LOW}': f'"priority":{priority}'}
        for index, (team, priority) in enumerate(places + [(GUEST, LOW)] * size.borrowing) if index))
    with Admissions(api) as admissions, stage.running():
        waiting = _submit(stage, _waiter("waiting-00000", size, 0), "False")
        stage.wait_until_quiet(1)
        at_ease = [_admit_elsewhere(stage, size, admissions) for _ in range(size.rounds * 5)]

    clone(stage.plane, waiting, (
        {"waiting-00000": f"waiting-{index:05}", first: queues.team(index % size.queues),
         f'"{size.request(0)}"': f'"{size.request(index // size.queues)}"'} for index in range(1, size.waiting)))
    return at_ease


def _admit_elsewhere(stage: Stage, size: Size, admissions: Firsts) -> float:
    """The time from the answer to its creation until a watch shows it admitted."""
    name = f"calm-{time.monotonic_ns()}"
    stage.api.create(queues.workload(name, CALM))
    started = time.perf_counter()
    admitted = stage.wait(lambda: admissions.times[name], "an admission in the other tree")
    time.sleep(size.pause)
    return max(0, admitted - started) * 1000


def _events(stage: Stage, size: Size, monitor: monitoring.Monitor) -> dict[str, Callable[[], object]]:
    """None of them makes enough room for a Workload that waits."""
    api, guest = stage.api, queues.team(GUEST)

    def change_quota() -> None:
        spare = 100 + api.get("Cohort", ROOT)["metadata"]["generation"] % 2
        groups = objects.resource_groups({queues.FLAVOR: {"cpu": f"{size.borrowing * 1000 + spare}m"}})
        api.patch("Cohort", ROOT, {"spec": {"resourceGroups": groups}})

    def change_queue() -> None:
        weight = 1 + api.get("ClusterQueue", queues.team(0))["metadata"]["generation"] % 2 / 1000
        api.patch("ClusterQueue", queues.team(0), {"spec": {"fairSharing": {"weight": str(weight)}}})

    return {
        "one more waits": lambda: _add_waiter(stage, size),
        "a small one starts": lambda: api.create(objects.workload("small", cpu="1m", namespace=guest)),
        "it ends": lambda: api.delete("Workload", "small", guest),
        "the quota changes": change_quota,
        "a queue changes": change_queue,
        "metrics are read": lambda: monitor.get("/metrics"),
    }


def _add_waiter(stage: Stage, size: Size) -> None:
    stage.api.create(_waiter(f"late-{time.monotonic_ns()}", size, size.waiting // size.queues))


def _measure(stage: Stage, size: Size, variant: Variant) -> Run:
    for index in range(size.queues):
        stage.api.patch("ClusterQueue", queues.team(index), {"spec": variant.spec})
    with Admissions(stage.api) as admissions, stage.running(monitoring.FLAG, *variant.flags) as meter:
        monitor = monitoring.Monitor(stage.controller)
        stage.controller.wait_for_log("caches synced", PATIENCE)
        samples = {"the start": [_admit_elsewhere(stage, size, admissions)]}
        start_cpu = _wait_for_rest(meter, size)
        _add_waiter(stage, size)
        arrival_cpu = _wait_for_rest(meter, size) - start_cpu

        for _ in range(size.rounds):
            for name, event in _events(stage, size, monitor).items():
                event()
                samples.setdefault(name, []).append(_admit_elsewhere(stage, size, admissions))
        waiting = monitor.value("cohortd_cohort_workloads", cohort=ROOT, state="pending")
        if any(sample.name == "kueue_preempted_workloads_total" for sample in monitor.samples()):
            raise RuntimeError("the crowd was meant to have no victims, and found some")
        return Run(int(waiting), samples, loop_lag.turns(monitor), start_cpu, arrival_cpu * 1000, meter.peak_mib())


def _wait_for_rest(meter: Meter, size: Size) -> float:
    """Returns its CPU time once that has all but stopped growing, or after 30 pauses."""
    cpu = meter.cpu_seconds()
    for _ in range(30):
        time.sleep(size.pause)
        before, cpu = cpu, meter.cpu_seconds()
        if cpu - before <= size.pause / 100:
            break
    return cpu
