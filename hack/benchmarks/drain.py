"""A controller starts on a backlog of Workloads that all fit, and admits them as fast as it can."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, NamedTuple, Optional

from benchmarks import queues
from benchmarks.clones import clone
from benchmarks.follower import Admissions, Firsts
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result, median_of, tenfold
from benchmarks.stage import Options, Stage, for_each_peer, progress, stage_for
from testbed import Object, kinds, objects

BARE_CLIENTS = 8
MERGE_PATCH = "application/merge-patch+json"


class Size(NamedTuple):
    cohorts: int
    queues: int
    workloads: int
    rounds: int


FULL, TENTH = Size(5, 30, 1500, rounds=3), Size(1, 3, 150, rounds=1)
TINY = Size(1, 2, 12, rounds=1)


@dataclasses.dataclass
class Run:
    admitted: float
    seconds: float  # from the first admission to the last
    rate: float
    bare_rate: float
    rate_over_bare: float
    cpu_ms: float  # for each admission, from the start of the process to the last admission
    total_cpu_ms: float  # the same, until its last write
    steady_cpu_ms: float  # the same, once a tenth are admitted: without starting, connecting and listing
    writes: float  # for each admission, like the Events
    events: float
    peak_mib: float


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    ours = _median_run(None, size)
    tenth = ours if options.tiny else _median_run(None, TENTH)
    notes: list[str] = []
    peers = for_each_peer(options, lambda peer: _median_run(peer, size), notes)

    figures = [
        Figure("admissions a second", ours.rate, "", "eight bare clients", ours.rate / ours.rate_over_bare,
               Goal("ratio", ">=", 0.8)),
        Figure("writes to Kueue kinds", ours.writes * size.workloads, "", "admissions", size.workloads,
               Goal("ratio", "<=", 1.3)),
        Figure("peak memory", ours.peak_mib, "MiB", "a tenth of the size", tenth.peak_mib, Goal("value", "<=", 25)),
        tenfold("time", ours.seconds, "s", tenth.seconds),
        tenfold("CPU", ours.total_cpu_ms * ours.admitted, "ms", tenth.total_cpu_ms * tenth.admitted),
    ]
    for name, peer in peers.items():
        figures += [
            Figure("CPU per admission", ours.cpu_ms, "ms", name, peer.cpu_ms, Goal("ratio", "<=", 1 / 20)),
            Figure("CPU per admission, until quiet", ours.total_cpu_ms, "ms", name, peer.total_cpu_ms),
            Figure("CPU per admission, once under way", ours.steady_cpu_ms, "ms", name, peer.steady_cpu_ms),
            Figure("peak memory", ours.peak_mib, "MiB", name, peer.peak_mib),
            Figure("admissions a second", ours.rate, "", name, peer.rate),
            Figure("share of the bare rate", ours.rate_over_bare, "", name, peer.rate_over_bare),
            Figure("writes per admission", ours.writes, "", name, peer.writes),
            Figure("Events per admission", ours.events, "", name, peer.events),
        ]
    runs = {"cohortd": ours, "a tenth": tenth, **peers}
    return [Result("drain", {"queues": size.queues, "admitted": int(ours.admitted)}, figures,
                   {name: dataclasses.asdict(run) for name, run in runs.items()}, notes)]


def _median_run(peer: Optional[Peer], size: Size) -> Run:
    return median_of([_measure(peer, size) for _ in range(size.rounds)])


def _measure(peer: Optional[Peer], size: Size) -> Run:
    progress(f"drain of {size.workloads} Workloads", peer)
    with stage_for(peer) as stage:
        stage.api.create_all(*queues.scene(size.cohorts, size.queues, objects.quota(size.workloads)))
        return measure(stage, size.workloads, lambda prefix: _submit(stage, size, prefix))


def measure(stage: Stage, count: int, submit: Callable[[str], None]) -> Run:
    """`submit(prefix)` makes the `count` Workloads, with names that start so."""
    submit("job")
    before = stage.writes()
    with Admissions(stage.api) as admissions, stage.running() as meter:
        stage.wait(lambda: len(admissions.times) >= count // 10, "the first admissions")
        early, early_cpu = len(admissions.times), meter.cpu_seconds()
        stage.wait(lambda: len(admissions.times) == count, "every admission")
        cpu = meter.cpu_seconds()
        writes = stage.wait_until_quiet().since(before)
        total_cpu, peak = meter.cpu_seconds(), meter.peak_mib()

    submit("twin")
    rate, bare_rate = _rate(admissions), _bare_rate(stage, admissions.objects)
    return Run(len(admissions.times), (count - 1) / rate, rate, bare_rate, rate / bare_rate, cpu * 1000 / count,
               total_cpu * 1000 / count, (cpu - early_cpu) * 1000 / max(1, count - early), writes.kueue / count,
               writes.events / count, peak)


def _submit(stage: Stage, size: Size, prefix: str) -> None:
    first = stage.api.create(queues.workload(f"{prefix}-00000", 0))
    clone(stage.plane, first, ({f"{prefix}-00000": f"{prefix}-{index:05}",
                                queues.team(0): queues.team(index % size.queues)}
                               for index in range(1, size.workloads)))


def _rate(admissions: Firsts) -> float:
    times = list(admissions.times.values())
    return (len(times) - 1) / (times[-1] - times[0])


def _bare_rate(stage: Stage, admitted: dict[str, Object]) -> float:
    """Gives a twin of each Workload the status that the controller gave it, with every request made ready before."""
    requests = []
    for metadata in (workload["metadata"] for workload in stage.api.list("Workload")):
        if metadata["name"].startswith("twin"):
            patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]},
                     "status": admitted[metadata["name"].replace("twin", "job")]["status"]}
            requests.append((kinds.path("Workload", metadata["name"], metadata["namespace"]) + "/status",
                             json.dumps(patch).encode()))

    client = stage.controller_client()
    with Admissions(stage.api) as admissions, ThreadPoolExecutor(BARE_CLIENTS) as pool:
        list(pool.map(lambda path, body: client.send("PATCH", path, body, MERGE_PATCH), *zip(*requests)))
        stage.wait(lambda: len(admissions.times) == len(admitted), "the bare writes to show")
    return _rate(admissions)
