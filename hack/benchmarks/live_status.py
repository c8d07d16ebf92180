"""On a full but quiet cluster: cohortd's peak memory, and how soon one pod's change shows in its cohort's status.

A time runs from just before a write is sent until a watch on Cohorts shows its effect. So a pod change holds two
writes, the pod's and cohortd's. The bare status write, timed the same way between them, is what one write costs.
"""

import statistics
import time
from typing import Callable, Iterator, NamedTuple

from benchmarks.result import Measure, Result
from testbed import Client, Controller, ControlPlane, Object, eventually, identity, objects
from testbed.realistic_pod import realistic_pod

ROOT = "company"
# Twice this is above the second that cohortd leaves between two writes of an object, so each change is a lone one.
PAUSE = 0.75


class Size(NamedTuple):
    teams: int
    nodes: int
    pods: int
    samples: int


FULL = Size(teams=20, nodes=500, pods=10_000, samples=40)
TINY = Size(teams=2, nodes=4, pods=20, samples=2)


def run(tiny: bool) -> Result:
    size = TINY if tiny else FULL
    with ControlPlane(audit_log=False) as plane:
        api = plane.client
        kubeconfig = identity.controller_kubeconfig(plane)
        api.create_many(_company(size))
        api.create_many(_pods(size))

        started = time.perf_counter()
        with Controller(kubeconfig, log_path=plane.dir / "cohortd.log") as controller:
            eventually(lambda: _live_pods(api.get("Cohort", ROOT)), size.pods, timeout=300, what="the first status")
            start_up = time.perf_counter() - started
            eventually(lambda: sum(map(_live_pods, api.list("Cohort"))), 2 * size.pods, what="every team's status")

            time.sleep(PAUSE)
            changes, bare_writes = [], []
            for index in range(size.samples):
                changes.append(_time_pod_change(api, size, index))
                bare_writes.append(_time_bare_write(api, _team(size, index), index))

            eventually(lambda: _live_pods(api.get("Cohort", ROOT)), size.pods - size.samples)
            counts = {"nodes": api.status("ResourceFlavor", "default")["nodes"], "pods": size.pods,
                      "pod changes": len(changes), "pods left": _live_pods(api.get("Cohort", ROOT))}
            peak = controller.peak_memory_kib() / 1024

    return Result(counts, [
        Measure("peak memory", peak, "MiB", goal=25),
        Measure("start to first status", start_up, "s"),
        Measure("pod change to status, median", statistics.median(changes), "ms", goal=100),
        Measure("pod change to status, slowest", max(changes), "ms"),
        Measure("bare status write, median", statistics.median(bare_writes), "ms"),
        Measure("bare status write, slowest", max(bare_writes), "ms"),
    ], {"pod change ms": changes, "bare status write ms": bare_writes})


def _team(size: Size, index: int) -> str:
    return f"team-{index % size.teams}"


def _company(size: Size) -> Iterator[Object]:
    share = size.pods // size.teams
    yield objects.resource_flavor("default", {"pool": "general"})
    yield objects.cohort(ROOT)
    for index in range(size.teams):
        team = _team(size, index)
        yield objects.cohort(team, {"default": {"cpu": share, "memory": f"{2 * share}Gi"}}, parent=ROOT)
        yield objects.namespace(team, cohort=team)
    for index in range(size.nodes):
        labels = {"pool": "general", "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": f"zone-{index % 3}"}
        yield objects.node(f"node-{index}", {"cpu": 32, "memory": "128Gi", "ephemeral-storage": "500Gi"}, labels=labels)


def _pods(size: Size) -> Iterator[Object]:
    for index in range(size.pods):
        yield realistic_pod(f"worker-{index}", {"cpu": "500m", "memory": "1Gi"}, namespace=_team(size, index),
                            node=f"node-{index % size.nodes}")


def _live_pods(cohort: Object) -> int:
    return int(cohort["status"]["pods"]["live"])


def _time_pod_change(api: Client, size: Size, index: int) -> float:
    team = _team(size, index)
    before = _live_pods(api.get("Cohort", team))
    return _time(api, team, lambda: api.patch_status("Pod", f"worker-{index}", {"phase": "Succeeded"}, team),
                 lambda cohort: _live_pods(cohort) == before - 1)


def _time_bare_write(api: Client, team: str, index: int) -> float:
    # A condition of our own, which cohortd leaves alone.
    mark = {"type": "Benchmarked", "status": "True", "reason": "Sampled", "message": str(index),
            "lastTransitionTime": "2025-01-01T00:00:00Z"}
    others = [condition for condition in api.status("Cohort", team)["conditions"] if condition["type"] != mark["type"]]
    return _time(api, team, lambda: api.patch_status("Cohort", team, {"conditions": [*others, mark]}),
                 lambda cohort: mark in cohort["status"]["conditions"])


def _time(api: Client, team: str, write: Callable[[], object], shows: Callable[[Object], bool]) -> float:
    events = api.watch("Cohort", fieldSelector=f"metadata.name={team}")
    time.sleep(PAUSE)
    started = time.perf_counter()
    write()
    for event in events:
        if shows(event["object"]):
            return (time.perf_counter() - started) * 1000
    raise TimeoutError(f"the status of {team} never showed the change")
