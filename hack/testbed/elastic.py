"""Elastic jobs, and the slices that their Workloads are."""

from testbed import job_objects, jobs, kinds, workloads
from testbed.client import Client, Object
from testbed.waiting import eventually

GATE = f"{kinds.KUEUE_GROUP}/elastic-job"


def job(name: str, pods: int) -> Object:
    """It has more work than any test lets it do."""
    return job_objects.annotated(job_objects.job(name, pods, completions=100), elastic_job="true")


def resize(api: Client, name: str, pods: int) -> None:
    api.patch("Job", name, {"spec": {"parallelism": pods}})


def expect_slices(api: Client, name: str, *wanted: str) -> None:
    """Each is a state or the reason for having finished, and the counts of the pod sets: "Admitted 1 4"."""
    __tracebackhide__ = True

    def describe(workload: Object) -> str:
        state = workloads.conditions(workload).get("Finished", {}).get("reason") or workloads.state(workload)
        return " ".join([state, *(str(pod_set["count"]) for pod_set in workload["spec"]["podSets"])])

    eventually(lambda: sorted(map(describe, jobs.workloads_of(api, name))), sorted(wanted), timeout=jobs.TIMEOUT,
               what=f"the slices of {name}")


def running(api: Client, name: str) -> set[str]:
    return {pod["metadata"]["uid"] for pod in jobs.pods(api, name, "Running")}
