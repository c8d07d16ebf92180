"""A backlog of gangs of all sizes, which are placed on racks of GPU nodes."""

import dataclasses
import functools
from typing import NamedTuple, Optional

from benchmarks import drain, queues
from benchmarks.clones import clone
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, Stage, for_each_peer, progress, stage_for
from testbed import Object, objects, racks
from testbed.objects import GPU
from testbed.racks import BLOCK, HOST, RACK

NODES_PER_RACK, RACKS_PER_BLOCK = 20, 25


class Size(NamedTuple):
    nodes: int
    queues: int
    gangs: int


class Gang(NamedTuple):
    share: int  # of 100 Workloads
    pods: int
    gpus: int  # for each pod
    request: Object


FULL, TINY = Size(5000, 10, 1000), Size(2, 1, 4)
MIX = [Gang(35, 1, 1, {"unconstrained": True}), Gang(25, 2, 4, {"required": RACK}), Gang(20, 4, 8, {"required": RACK}),
       Gang(10, 8, 8, {"preferred": RACK}),
       Gang(6, 16, 4, {"required": BLOCK, "podSetSliceRequiredTopology": HOST, "podSetSliceSize": 2}),
       Gang(3, 32, 8, {"required": BLOCK}), Gang(1, 128, 8, {"preferred": RACK})]


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    ours = _measure(None, size)
    plain = ours if options.tiny else _measure(None, size, has_topology=False)
    notes: list[str] = []
    peers = for_each_peer(options, lambda peer: _measure(peer, size), notes)

    figures = [
        Figure("admissions a second", ours.rate, "", "eight bare clients", ours.bare_rate, Goal("ratio", ">=", 0.8)),
        Figure("peak memory", ours.peak_mib, "MiB", "with no topology", plain.peak_mib, Goal("excess", "<=", 10)),
        Figure("CPU per admission", ours.cpu_ms, "ms", "with no topology", plain.cpu_ms),
    ]
    for name, peer in peers.items():
        figures += [
            Figure("admissions a second", ours.rate, "", name, peer.rate, Goal("ratio", ">=", 3)),
            Figure("CPU per admission", ours.cpu_ms, "ms", name, peer.cpu_ms, Goal("ratio", "<=", 1 / 20)),
            Figure("CPU per admission, once under way", ours.steady_cpu_ms, "ms", name, peer.steady_cpu_ms),
            Figure("peak memory", ours.peak_mib, "MiB", name, peer.peak_mib),
        ]
    runs = {"cohortd": ours, "no topology": plain, **peers}
    return [Result("topology", {"nodes": size.nodes, "admitted": int(ours.admitted)}, figures,
                   {name: dataclasses.asdict(run) for name, run in runs.items()}, notes)]


def _measure(peer: Optional[Peer], size: Size, has_topology: bool = True) -> drain.Run:
    progress(f"{size.gangs} gangs on {size.nodes} nodes{'' if has_topology else ', with no topology'}", peer)
    with stage_for(peer) as stage:
        stage.api.create_all(racks.topology(), racks.flavor(queues.FLAVOR) if has_topology
                             else objects.resource_flavor(queues.FLAVOR, racks.POOL))
        for team in map(queues.team, range(size.queues)):
            stage.api.create_all(objects.namespace(team), objects.local_queue("main", team, namespace=team),
                                 objects.cluster_queue(team, {queues.FLAVOR: {"cpu": "1M", GPU: "1M"}}, cohort="all"))
        _add_nodes(stage, size.nodes)
        return drain.measure(stage, size.gangs, functools.partial(_submit, stage, size, has_topology))


def _place(index: int) -> list[str]:
    rack = index // NODES_PER_RACK
    return [f"block{rack // RACKS_PER_BLOCK:02}", f"rack{rack:03}", f"node{index:04}"]


def _add_nodes(stage: Stage, count: int) -> None:
    first = stage.api.create(racks.node("-".join(_place(0))))
    clone(stage.plane, first, (dict(zip(_place(0), _place(index))) for index in range(1, count)))


def _submit(stage: Stage, size: Size, has_topology: bool, prefix: str) -> None:
    hundred = [gang for gang in MIX for _ in range(gang.share)]
    stage.api.create_many(
        _workload(f"{prefix}-{index:05}", queues.team(index % size.queues),
                  hundred[index * 37 % 100 if size is FULL else index], has_topology)
        for index in range(size.gangs))


def _workload(name: str, namespace: str, gang: Gang, has_topology: bool) -> Object:
    pod_set = objects.pod_set({"cpu": 4 * gang.gpus, GPU: gang.gpus}, count=gang.pods, restartPolicy="Never")
    return objects.workload(name, {**pod_set, "topologyRequest": gang.request} if has_topology else pod_set,
                            namespace=namespace)
