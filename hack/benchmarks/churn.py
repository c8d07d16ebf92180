"""Workloads of three sizes and priorities keep arriving, borrow, preempt each other, run and finish.

The proportions are those of Kueue's baseline benchmark, with a tenth of the Workloads and ten times the times. At its
own pace a small control plane is the bottleneck, and the quota never is.
"""

import dataclasses
import statistics
from typing import NamedTuple, Optional

from benchmarks import queues
from benchmarks.owner import Job, Owner
from benchmarks.result import Figure, Goal, Result, tenfold
from benchmarks.stage import Options, Peer, for_each_peer, progress, stage_for
from testbed import objects, workloads

NOMINAL_CPU, BORROWING_LIMIT = 20, 100


class Class(NamedTuple):
    per_queue: int
    interval: float
    seconds: float
    cpu: int
    priority: int


class Size(NamedTuple):
    cohorts: int
    queues: int
    classes: dict[str, Class]


CLASSES = {"small": Class(35, 1, 2, cpu=1, priority=50), "medium": Class(10, 5, 5, cpu=5, priority=100),
           "large": Class(5, 12, 10, cpu=20, priority=200)}
FULL, TENTH = Size(5, 30, CLASSES), Size(1, 3, CLASSES)
TINY = Size(1, 2, {"small": Class(2, 0.1, 1, 1, 50), "medium": Class(1, 0.1, 1, 5, 100),
                   "large": Class(1, 0.5, 0.2, 20, 200)})


@dataclasses.dataclass
class Run:
    finished: int
    evictions: int
    seconds: float
    quota_used: float  # in percent; work that was lost to an eviction does not count
    mean_wait: dict[str, float]
    cpu_seconds: float
    peak_mib: float
    writes: int
    events: int


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    ours = _measure(None, size)
    tenth = ours if options.tiny else _measure(None, TENTH)
    notes: list[str] = []
    peers = for_each_peer(options, lambda peer: _measure(peer, size), notes)

    figures = [tenfold("CPU", ours.cpu_seconds, "s", tenth.cpu_seconds),
               tenfold("peak memory", ours.peak_mib, "MiB", tenth.peak_mib),
               Figure("quota used", ours.quota_used, "%", "a tenth of the size", tenth.quota_used)]
    for name, peer in peers.items():
        figures += [
            Figure("quota used", ours.quota_used, "%", name, peer.quota_used, Goal("ratio", ">=", 1)),
            *(Figure(f"mean wait, {kind}", wait, "s", name, peer.mean_wait[kind], Goal("ratio", "<", 1))
              for kind, wait in ours.mean_wait.items()),
            Figure("CPU", ours.cpu_seconds, "s", name, peer.cpu_seconds, Goal("ratio", "<=", 1 / 20)),
            Figure("peak memory", ours.peak_mib, "MiB", name, peer.peak_mib, Goal("ratio", "<=", 1 / 5)),
            Figure("evictions", ours.evictions, "", name, peer.evictions),
            Figure("writes to Kueue kinds", ours.writes, "", name, peer.writes),
            Figure("Events", ours.events, "", name, peer.events),
        ]
    runs = {"cohortd": ours, "a tenth": tenth, **peers}
    return [Result("churn", {"queues": size.queues, "finished": ours.finished}, figures,
                   {name: dataclasses.asdict(run) for name, run in runs.items()}, notes)]


def _measure(peer: Optional[Peer], size: Size) -> Run:
    progress(f"churn in {size.queues} queues", peer)
    jobs = {name: [Job(queues.workload(f"{name}-{queue}-{index}", queue, kind.cpu, kind.priority),
                       arrives=(index + 1) * kind.interval, seconds=kind.seconds)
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
        return Run(finished, owner.evictions, owner.seconds, 100 * work / (size.queues * NOMINAL_CPU * owner.seconds),
                   {name: statistics.mean(job.waited for job in of_class) for name, of_class in jobs.items()},
                   cpu, meter.peak_mib(), writes.kueue - owner.writes, writes.events)
