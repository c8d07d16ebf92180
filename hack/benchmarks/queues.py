"""The queues and Workloads that the admission cases share. Names have a fixed length, for the sake of `clone`."""

from typing import Any, Iterator

from testbed import Object, objects

FLAVOR = "default"
PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


def team(index: int) -> str:
    """The name of a ClusterQueue, and of the namespace that uses it."""
    return f"team-{index:04}"


def team_objects(index: int, cohort: str, cpu: Object, **spec: Any) -> Iterator[Object]:
    yield objects.namespace(team(index))
    yield objects.cluster_queue(team(index), {FLAVOR: {"cpu": cpu}}, cohort=cohort, **spec)
    yield objects.local_queue("main", team(index), namespace=team(index))


def scene(cohorts: int, queues: int, cpu: Object, **spec: Any) -> Iterator[Object]:
    """In an order in which they can be created."""
    yield objects.resource_flavor(FLAVOR)
    for index in range(cohorts):
        yield objects.cohort(f"cohort-{index}")
    for index in range(queues):
        yield from team_objects(index, f"cohort-{index % cohorts}", cpu, **spec)


def workload(name: str, team_index: int, cpu: int = 1, priority: int = 0) -> Object:
    return objects.workload(name, objects.pod_set({"cpu": cpu}, restartPolicy="Never"), namespace=team(team_index),
                            priority=priority)
