"""A large cluster: a tree of cohorts five deep, a namespace for each leaf, and nodes and pods of a realistic size."""

import hashlib
from typing import Iterator, NamedTuple

from benchmarks.clones import clone
from testbed import ControlPlane, Object, objects
from testbed.realistic_pod import realistic_pod

ROOT = "company"
FLAVOR = "general"
REQUESTS = {"cpu": "500m", "memory": "1Gi"}


class Company(NamedTuple):
    levels: tuple[int, ...]  # how many cohorts there are at each depth below the root
    nodes: int
    pods: int

    @property
    def teams(self) -> int:
        return self.levels[-1]

    @property
    def cohorts(self) -> int:
        return 1 + sum(self.levels)

    def pod_place(self, index: int) -> tuple[str, str]:
        """Its namespace and its node."""
        return team(index % self.teams), node_name(index % self.nodes)

    def pod_changes(self, index: int) -> dict[str, str]:
        """What makes a copy of the first pod this one."""
        return dict(zip([pod_name(0), *self.pod_place(0)], [pod_name(index), *self.pod_place(index)]))

    def populate(self, plane: ControlPlane) -> None:
        """Makes all but the objects of Kueue's kinds."""
        api = plane.client
        api.create_many(objects.namespace(team(index), cohort=team(index)) for index in range(self.teams))
        clone(plane, api.create(_node()), ({node_name(0): node_name(index)} for index in range(1, self.nodes)))
        first = realistic_pod(pod_name(0), REQUESTS, namespace=team(0), node=node_name(0))
        clone(plane, api.create(first), map(self.pod_changes, range(1, self.pods)))

    def quotas(self) -> Iterator[Object]:
        yield objects.resource_flavor(FLAVOR, {"pool": FLAVOR})
        yield objects.cohort(ROOT)
        parents = [ROOT]
        for depth, count in enumerate(self.levels[:-1], 1):
            names = [f"level{depth}-{index}" for index in range(count)]
            yield from (objects.cohort(name, parent=parents[index % len(parents)]) for index, name in enumerate(names))
            parents = names

        share = self.pods // self.teams
        for index in range(self.teams):
            # Every other team has less than it uses, so that there is borrowing and lending all over the tree.
            cpu = share if index % 2 else share // 4
            yield objects.cohort(team(index), {FLAVOR: {"cpu": cpu, "memory": f"{2 * cpu}Gi"}},
                                 parent=parents[index % len(parents)])


def team(index: int) -> str:
    return f"team-{index:04}"


def node_name(index: int) -> str:
    return f"pool-general-{index:05}.compute.example"


def pod_name(index: int) -> str:
    return f"feature-pipeline-7c9d5b8f64-{index:07}"


def live_pods(cohort: Object) -> int:
    return int(cohort["status"]["pods"]["live"])


def _node() -> Object:
    labels = {"pool": FLAVOR, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
              "beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64",
              "node.kubernetes.io/instance-type": "standard-32", "topology.kubernetes.io/region": "region-1",
              "topology.kubernetes.io/zone": "region-1a"}
    node = objects.node(node_name(0), {"cpu": 32, "memory": "128Gi", "ephemeral-storage": "500Gi", "hugepages-1Gi": 0,
                                       "hugepages-2Mi": 0}, labels=labels)
    node["status"]["conditions"] += [{"type": kind, "status": "False", "reason": f"KubeletHasNo{kind}"}
                                     for kind in ("MemoryPressure", "DiskPressure", "PIDPressure")]
    node["status"]["images"] = [
        {"names": [f"registry.example/app-{index}@sha256:{hashlib.sha256(bytes(index)).hexdigest()}",
                   f"registry.example/app-{index}:1"], "sizeBytes": 100_000_000} for index in range(20)]
    return node
