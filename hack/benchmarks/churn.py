"""Workloads of three sizes and priorities keep arriving, borrow, preempt each other, run and finish.

The proportions are those of Kueue's baseline benchmark, with a tenth of the Workloads and ten times the times. At its
own pace a small control plane is the bottleneck, and the quota never is. Arrivals are at seeded random times, since a
fixed rhythm leaves gaps that favour one speed of controller over another.
"""

import dataclasses
import random
import statistics
from typing import Callable, NamedTuple, Optional

from benchmarks import queues
from benchmarks.owner import Job, Owner
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result, tenfold
from benchmarks.stage import Options, for_each_peer, progress, stage_for
from testbed import objects, workloads

NOMINAL_CPU, BORROWING_LIMIT = 20, 100


class Class(NamedTuple):
    per_queue: int
    interval: float  # between two arrivals, on average
    seconds: float
    cpu: int
    priority: int


class Size(NamedTuple):
    cohorts: int
    queues: int
    classes: dict[str, Class]
    seeds: int


CLASSES = {"small": Class(35, 1, 2, cpu=1, priority=50), "medium": Class(10, 5, 5, cpu=5, priority=100),
           "large": Class(5, 12, 10, cpu=20, priority=200)}
FULL, TENTH = Size(5, 30, CLASSES, seeds=5), Size(1, 3, CLASSES, seeds=1)
TINY = Size(1, 2, {"small": Class(2, 0.1, 1, 1, 50), "medium": Class(1, 0.1, 1, 5, 100),
                   "large": Class(1, 0.5, 0.2, 20, 200)}, seeds=1)


@dataclasses.dataclass
class Run:
    finished: int
    evictions: int
    lost_cpu_seconds: float  # what the evicted had run
    seconds: float
    quota_used: float  # in percent; work that was lost does not count
    mean_wait: dict[str, float]
    cpu_seconds: float
    peak_mib: float
    writes: int


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    ours = _measure_seeds(None, size)
    tenth = ours if options.tiny else _measure_seeds(None, TENTH)
    notes: list[str] = []
    peers = for_each_peer(options, lambda peer: _measure_seeds(peer, size), notes)

    def figure(name: str, of: Callable[[Run], float], unit: str, peer: str, goal: Optional[Goal] = None) -> Figure:
        return Figure(name, _mean(of, ours), unit, peer, _mean(of, peers[peer]), goal)

    def growth(name: str, of: Callable[[Run], float], unit: str) -> Figure:
        return tenfold(name, _mean(of, ours), unit, _mean(of, tenth))

    runs = {"cohortd": ours, "a tenth": tenth, **peers}
    figures = [growth("CPU", lambda run: run.cpu_seconds, "s"), growth("peak memory", lambda run: run.peak_mib, "MiB")]
    for name in peers:
        figures += [
            figure("quota used", lambda run: run.quota_used, "%", name, Goal("ratio", ">=", 1)),
            figure("work lost", lambda run: run.lost_cpu_seconds, "CPU s", name, Goal("ratio", "<=", 1)),
            *(figure(f"mean wait, {kind}", lambda run: run.mean_wait[kind], "s", name, Goal("ratio", "<=", 1))
              for kind in size.classes),
            figure("CPU", lambda run: run.cpu_seconds, "s", name, Goal("ratio", "<=", 1 / 20)),
            figure("peak memory", lambda run: run.peak_mib, "MiB", name, Goal("ratio", "<=", 1 / 5)),
            figure("evictions", lambda run: run.evictions, "", name),
            figure("writes, with Events", lambda run: run.writes, "", name),
        ]
    return [Result("churn", {"queues": size.queues, "finished": sum(run.finished for run in ours)}, figures,
                   {name: list(map(dataclasses.asdict, of_seeds)) for name, of_seeds in runs.items()}, notes)]


def _mean(of: Callable[[Run], float], runs: list[Run]) -> float:
    return statistics.mean(map(of, runs))


def _measure_seeds(peer: Optional[Peer], size: Size) -> list[Run]:
    return [_measure(peer, size, seed) for seed in range(1, size.seeds + 1)]


def _measure(peer: Optional[Peer], size: Size, seed: int) -> Run:
    progress(f"churn in {size.queues} queues, seed {seed}", peer)
    dice = random.Random(seed)
    jobs = {name: [Job(queues.workload(f"{name}-{queue}-{index}", queue, kind.cpu, kind.priority),
                       arrives=dice.uniform(0, kind.per_queue * kind.interval), seconds=kind.seconds)
                   for queue in range(size.queues) for index in range(kind.per_queue)]
            for name, kind in size.classes.items()}
    work = sum(size.queues * kind.per_queue * kind.cpu * kind.seconds for kind in size.classes.values())

    with stage_for(peer) as stage, stage.running() as meter:
        quota = objects.quota(NOMINAL_CPU, borrow=BORROWING_LIMIT)
        stage.api.create_all(*queues.scene(size.cohorts, size.queues, quota, preemption=queues.PREEMPTION))
        stage.wait(lambda: all(workloads.holds(queue, "Active") for queue in stage.api.list("ClusterQueue")),
                   "the queues to be active")
        before, cpu = stage.wait_until_quiet(1), meter.cpu_seconds()
        with Owner(stage.api, [job for of_class in jobs.values() for job in of_class]) as owner:
            stage.wait(owner.is_done, "every Workload to finish")
        cpu, writes = meter.cpu_seconds() - cpu, stage.writes().since(before)

        finished = sum(workloads.state(workload) == "Finished" for workload in stage.api.list("Workload"))
        lost = sum(size.classes[name].cpu * job.lost for name, of_class in jobs.items() for job in of_class)
        return Run(finished, owner.evictions, lost, owner.seconds,
                   100 * work / (size.queues * NOMINAL_CPU * owner.seconds),
                   {name: statistics.mean(job.waited for job in of_class) for name, of_class in jobs.items()},
                   cpu, meter.peak_mib(), sum(writes) - owner.writes)
