"""Ray's kinds grow and shrink. The test plays KubeRay, and Ray's autoscaler, which edits the RayCluster."""

import pytest

from testbed import custom_jobs, eventually, job_objects, jobs, objects, workloads
from testbed.custom_jobs import is_suspended, owned_by, pod_from
from testbed.elastic import expect_slices

pytestmark = pytest.mark.xdist_group("kinds")

CLUSTER_AT = {"RayCluster": None, "RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}


def cluster_spec(job):
    field = CLUSTER_AT[job["kind"]]
    return job["spec"][field] if field else job["spec"]


def scale(api, cluster, replicas):
    """Each replica has two hosts."""
    groups = [{**cluster["spec"]["workerGroupSpecs"][0], "replicas": replicas}]
    api.patch("RayCluster", cluster["metadata"]["name"], {"spec": {"workerGroupSpecs": groups}})


def add_workers(api, cluster, numbers):
    for number in numbers:
        api.create(pod_from(cluster, f"worker-{number}", cluster["spec"]["workerGroupSpecs"][0]["template"]))


@pytest.mark.parametrize("kind", CLUSTER_AT)
def test_the_autoscaler_gets_what_the_quota_allows(api, serve, kind):
    serve()
    submitter = " 1" if kind == "RayJob" else ""
    job = job_objects.annotated(custom_jobs.job(kind), elastic_job="true")
    cluster_spec(job)["enableInTreeAutoscaling"] = True
    workloads.submit(api, objects.workload("other", cpu=1))
    api.create(job)
    cluster = job = eventually(lambda: api.get(kind, "sample"), lambda found: not is_suspended(found))
    if kind != "RayCluster":
        cluster = api.create(owned_by(objects.manifest("RayCluster", "inner", "default", spec=cluster_spec(job)), job))
    add_workers(api, cluster, range(4))
    jobs.expect_pods(api, worker="Pending " * 4)

    scale(api, cluster, 4)
    add_workers(api, cluster, range(4, 8))
    expect_slices(api, "sample", f"Admitted 1 4{submitter}", f"WaitingForQuota 1 8{submitter}")
    jobs.expect_pods(api, worker="Pending " * 4 + "Gated " * 4)
    api.delete("Workload", "other")
    jobs.expect_pods(api, worker="Pending " * 8)

    scale(api, cluster, 1)
    workloads.catch_up(api)
    expect_slices(api, "sample", f"WorkloadSliceReplaced 1 4{submitter}", f"Admitted 1 8{submitter}")
    for number in range(2, 8):
        api.delete("Pod", f"worker-{number}")
    expect_slices(api, "sample", f"WorkloadSliceReplaced 1 4{submitter}", f"Admitted 1 2{submitter}")
    assert not jobs.notes(api, kind, "sample", "Stopped") and not is_suspended(api.get(kind, "sample"))
