"""What devices cost in memory: one cluster, without and with a ResourceSlice a node and a ResourceClaim a pod."""

import dataclasses
from typing import NamedTuple

from benchmarks.clones import clone
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, Stage, progress, stage_for
from testbed import configuration, devices, objects

NODE, PLACE = "node-00000", "gpu-0"


class Size(NamedTuple):
    nodes: int
    devices_each: int


FULL, TINY = Size(5000, 8), Size(2, 2)


@dataclasses.dataclass
class Run:
    used: int
    capacity: int
    cpu_seconds: float
    peak_mib: float


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    total = size.nodes * size.devices_each
    nodes = [f"node-{index:05}" for index in range(size.nodes)]
    places = [{NODE: node, PLACE: f"gpu-{index}"} for node in nodes for index in range(size.devices_each)][1:]
    progress(f"{total} devices")
    with stage_for(None) as stage:
        api = stage.api
        api.create_all(objects.namespace("team", cohort="lab"), objects.resource_flavor("default"),
                       objects.cohort("lab", {"default": {"cpu": total, devices.RESOURCE: total}}))
        clone(stage.plane, api.create(objects.node(NODE, {"cpu": 64})), ({NODE: node} for node in nodes[1:]))
        pod = api.create(objects.pod(f"train-{NODE}-{PLACE}", {"cpu": 1}, namespace="team", node=NODE))
        clone(stage.plane, pod, places)
        bare = _measure(stage, total, 0)

        api.create(devices.device_class())
        clone(stage.plane, api.create(devices.resource_slice(NODE, size.devices_each)),
              ({NODE: node} for node in nodes[1:]))
        result = {"request": "gpu", "driver": devices.DRIVER, "pool": NODE, "device": PLACE}
        clone(stage.plane, api.create({**devices.claim(f"{pod['metadata']['name']}-gpu-x7k2p", 1, "team"), "status": {
            "allocation": {"devices": {"results": [result]}},
            "reservedFor": [{"resource": "pods", **{key: pod["metadata"][key] for key in ("name", "uid")}}]}}), places)
        claimed = _measure(stage, total, total)
    return [Result("devices", {"devices": claimed.capacity, "claimed": claimed.used}, [
        Figure("peak memory with devices and claims", claimed.peak_mib, "MiB", "without", bare.peak_mib,
               Goal("excess", "<=", 20)),
        Figure("CPU to get in sync", claimed.cpu_seconds, "s", "without", bare.cpu_seconds),
    ], {"without": dataclasses.asdict(bare), "with": dataclasses.asdict(claimed)})]


def _measure(stage: Stage, pods: int, claims: int) -> Run:
    def figures() -> tuple[int, int, int]:
        status = stage.api.status("Cohort", "lab")
        [found] = [entry for entry in status["flavors"][0]["resources"] if entry["name"] == devices.RESOURCE]
        used, capacity = (int(found[name].replace("k", "000")) for name in ("used", "capacity"))
        return status["pods"]["live"], used, capacity

    with stage.running(configuration.flag(stage.plane.dir, resources={"deviceClassMappings": [devices.MAPPING]},
                                          leaderElection={"leaderElect": False})) as meter:
        stage.wait(lambda: figures() == (pods, claims, claims), "the cohort to count everything")
        return Run(*figures()[1:], meter.cpu_seconds(), meter.peak_mib())
