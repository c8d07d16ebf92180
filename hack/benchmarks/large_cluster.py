"""A controller starts on a cluster of the largest size that Kubernetes supports, hands over, and lists it again."""

import dataclasses
from typing import NamedTuple, Optional

from benchmarks import company, failover, freshness, machine, queues, relist
from benchmarks.clones import wipe
from benchmarks.company import Company
from benchmarks.download import download
from benchmarks.follower import Admissions
from benchmarks.meter import Meter
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result, median_of, tenfold
from benchmarks.stage import PATIENCE, Options, Stage, control_plane, for_each_peer, progress
from testbed import ControlPlane, eventually, kinds, monitoring, objects, webhook

FULL = Company((4, 20, 100, 875), nodes=5000, pods=150_000)
TENTH = Company((2, 4, 10, 83), nodes=500, pods=15_000)
TINY = Company((1, 1, 2, 4), nodes=4, pods=40)

GIB_NEEDED = 12  # by etcd and the API server, at the full size
LARGE_LISTS = ["Pod", "Node", "Namespace", "Cohort"]
STARTS = 3


@dataclasses.dataclass
class Start:
    seconds: float  # until it has admitted a Workload, which it does only once it is in sync
    cpu_seconds: float
    server_cpu_seconds: float
    peak_mib: float


class PeerRun(NamedTuple):
    start: Start
    failover: failover.Run


class Run(NamedTuple):
    download_seconds: float
    download_mib: float
    start: Start
    failover: failover.Run
    counts: dict[str, int]
    freshness: freshness.Run
    relist: relist.Run
    peak_mib: float


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    if size is FULL and machine.available_gib() < GIB_NEEDED:
        raise SystemExit(f"The large cluster's control plane needs {GIB_NEEDED} GiB of free memory.")
    notes: list[str] = []
    with control_plane() as plane:
        ours = _measure(plane, size)
        peers = for_each_peer(options, lambda peer: _measure_peer(plane, size, peer), notes)
    tenth = ours
    if not options.tiny:
        with control_plane() as plane:
            tenth = _measure(plane, TENTH)

    figures = [
        Figure("start to in sync", ours.start.seconds, "s", "curl's download", ours.download_seconds,
               Goal("ratio", "<=", 1.5)),
        Figure("peak memory, with a relist", ours.peak_mib, "MiB", "the lists", ours.download_mib,
               Goal("value", "<=", 80)),
        Figure("the same at a tenth of the size", tenth.peak_mib, "MiB", "the lists", tenth.download_mib,
               Goal("value", "<=", 25)),
        tenfold("start to in sync", ours.start.seconds, "s", tenth.start.seconds),
        tenfold("CPU for that", ours.start.cpu_seconds, "s", tenth.start.cpu_seconds),
        tenfold("peak memory", ours.peak_mib, "MiB", tenth.peak_mib),
    ]
    for name, (peer, _) in peers.items():
        figures += [Figure("start to in sync", ours.start.seconds, "s", name, peer.seconds, Goal("ratio", "<", 1)),
                    Figure("CPU for that", ours.start.cpu_seconds, "s", name, peer.cpu_seconds),
                    Figure("the API server's CPU for that", ours.start.server_cpu_seconds, "s", name,
                           peer.server_cpu_seconds, Goal("ratio", "<=", 1)),
                    Figure("peak memory by then", ours.start.peak_mib, "MiB", name, peer.peak_mib)]
    starts = {"cohortd": ours.start, "a tenth": tenth.start, **{name: peer.start for name, peer in peers.items()}}
    return [Result("large-cluster", ours.counts, figures,
                   {name: dataclasses.asdict(start) for name, start in starts.items()}, notes),
            failover.result(ours.failover, {name: peer.failover for name, peer in peers.items()}),
            freshness.result(ours.freshness, tenth.freshness), relist.result(ours.relist, tenth.relist)]


def _measure(plane: ControlPlane, size: Company) -> Run:
    progress(f"large cluster of {size.pods} pods")
    size.populate(plane)
    stage = _set_stage(plane, size, None)
    api = stage.api
    download_seconds, download_mib = download(plane, LARGE_LISTS)
    start = _median_start(stage, size)
    handover = failover.measure(stage, tiny=size is not FULL)
    wipe(plane, f"{kinds.KUEUE_GROUP}/workloads")

    with stage.running(monitoring.FLAG, hooked=True) as meter:
        stage.controller.wait_ready(PATIENCE)
        stage.wait(lambda: company.live_pods(api.get("Cohort", company.ROOT)) == size.pods, "the root's status")
        stage.wait_until_quiet()
        counts = {"cohorts": sum("status" in cohort for cohort in api.list("Cohort")),
                  "nodes": api.status("ResourceFlavor", company.FLAVOR)["nodes"],
                  "pods": company.live_pods(api.get("Cohort", company.ROOT))}

        progress("freshness")
        fresh = freshness.measure(stage, size, meter, tiny=size is TINY)
        progress("the webhook during a relist")
        relisted = relist.measure(stage, tiny=size is TINY)
        peak = meter.peak_mib()
    webhook.unregister(api)
    return Run(download_seconds, download_mib, start, handover, counts, fresh, relisted, peak)


def _measure_peer(plane: ControlPlane, size: Company, peer: Peer) -> PeerRun:
    progress(f"large cluster of {size.pods} pods", peer)
    api = plane.client
    wipe(plane, kinds.KUEUE_GROUP)
    api.delete_all("CustomResourceDefinition")
    eventually(lambda: api.list("CustomResourceDefinition"), [], timeout=300, what="the last CRDs to go")

    stage = _set_stage(plane, size, peer)
    return PeerRun(_median_start(stage, size), failover.measure(stage, tiny=size is TINY))


def _set_stage(plane: ControlPlane, size: Company, peer: Optional[Peer]) -> Stage:
    stage = Stage(plane, peer)
    stage.api.create_many(size.quotas())
    stage.api.create_all(objects.cluster_queue("batch", {company.FLAVOR: {"cpu": 10_000}}),
                         objects.local_queue("main", "batch", namespace=queues.team(0)))
    return stage


def _median_start(stage: Stage, size: Company) -> Start:
    return median_of([_time_start(stage, f"first-{index}") for index in range(1 if size is TINY else STARTS)])


def _time_start(stage: Stage, name: str) -> Start:
    stage.api.create(queues.workload(name, 0))
    server = Meter(stage.plane.pid("kube-apiserver"))
    server_cpu = server.cpu_seconds()
    with Admissions(stage.api) as admissions, stage.running() as meter:
        seconds = stage.wait(lambda: admissions.times[name], "a first admission") - meter.started
        return Start(seconds, meter.cpu_seconds(), server.cpu_seconds() - server_cpu, meter.peak_mib())
