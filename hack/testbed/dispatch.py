"""What tests of MultiKueue submit and look at."""

from typing import Any

from testbed import job_objects, jobs
from testbed.client import Client, Object
from testbed.fleet import GPU, Fleet, Worker
from testbed.waiting import eventually

MANAGED_BY = "kueue.x-k8s.io/multikueue"
ORIGIN = "kueue.x-k8s.io/multikueue-origin"
PATIENCE = 45


def job(name: str, gpus: int = 1, **options: Any) -> Object:
    """As the webhook would leave it."""
    return job_objects.job(name, 1, {"cpu": 1, GPU: gpus}, suspend=True, managedBy=MANAGED_BY, **options)


def check(api: Client, name: str) -> Object:
    """The state of MultiKueue's admission check on the job's Workload, or {}."""
    found = jobs.workloads_of(api, name)
    checks: list[Object] = found[0].get("status", {}).get("admissionChecks", []) if found else []
    return checks[0] if checks else {}


def running_on(fleet: Fleet, name: str) -> list[str]:
    return [worker.name for worker in fleet.workers if jobs.pod_names(worker.api, name)]


def expect_running(fleet: Fleet, name: str) -> Worker:
    """Waits until the job runs on exactly one worker, and the manager shows that."""
    [where] = eventually(lambda: running_on(fleet, name), lambda found: len(found) == 1, timeout=PATIENCE)
    eventually(lambda: fleet.manager.api.status("Job", name).get("ready"), 1, timeout=PATIENCE)
    assert jobs.workload(fleet.manager.api, name)["status"]["clusterName"] == where
    return next(worker for worker in fleet.workers if worker.name == where)


def leftovers(worker: Worker) -> list[str]:
    return [obj["metadata"]["name"] for kind in ("Job", "Workload", "Pod") for obj in worker.api.list(kind)]


def expect_clean(*workers: Worker) -> None:
    eventually(lambda: [name for worker in workers for name in leftovers(worker)], [], timeout=PATIENCE)


def finish(fleet: Fleet, worker: Worker, name: str) -> None:
    for pod in jobs.pod_names(worker.api, name):
        worker.kubelet.finish(pod)
    eventually(lambda: fleet.manager.api.reason("Job", name, "Complete")[0], "True", timeout=PATIENCE)


def idle_gpus(api: Client, worker: str) -> list[str]:
    resources = api.status("MultiKueueCluster", worker).get("resources", [])
    return [resource["idle"] for resource in resources if resource["name"] == GPU]
