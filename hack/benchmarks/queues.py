"""The queues, Workloads and Jobs that the admission cases share. Names have a fixed length, for `clone`."""

from typing import Any, Iterator, Optional

from testbed import Object, job_objects, objects
from testbed.realistic_pod import realistic_pod

FLAVOR = "default"
PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


def team(index: int) -> str:
    """The name of a ClusterQueue, and of the namespace that uses it."""
    return f"team-{index:04}"


def team_objects(index: int, cohort: str, cpu: Object, for_jobs: bool = False, **spec: Any) -> Iterator[Object]:
    """Jobs ask for memory too, which is never short."""
    quota: Object = {"cpu": cpu, **({"memory": "1Pi"} if for_jobs else {})}
    yield objects.namespace(team(index))
    yield objects.cluster_queue(team(index), {FLAVOR: quota}, cohort=cohort, **spec)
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


def memory(index: int) -> str:
    """Each is different, of one length, and as the API server would spell it."""
    return f"{1_000_001 + 2 * index}Ki"


def job(name: str, team_index: int, index: int, queue: Optional[str] = "main", **spec: Any) -> Object:
    """With the arguments, environment and volumes of a real one. `index` gives it a size of its own."""
    pod = realistic_pod(name, {"cpu": 1, "memory": memory(index)})
    template = {"metadata": {key: pod["metadata"][key] for key in ("labels", "annotations")},
                "spec": {**pod["spec"], "restartPolicy": "Never"}}
    return job_objects.job(name, queue=queue, namespace=team(team_index), template=template, **spec)
