"""Each kind waits, starts on its flavor, is preempted, resumes and ends."""

import pytest

from testbed import ApiError, custom_jobs, eventually, job_objects, jobs, objects, workloads
from testbed.custom_jobs import SAMPLES, group_pods, is_suspended, owned_by, report, run_pods

pytestmark = pytest.mark.xdist_group("kinds")


def take_all_quota(api, wanted):
    workloads.submit(api, objects.workload("urgent", cpu=4, priority=100), wanted)


def started(api, kind):
    return eventually(lambda: api.get(kind, "sample"), lambda found: not is_suspended(found))


def assignments(workload):
    return {assigned["name"]: (assigned["count"], assigned["resourceUsage"]["cpu"])
            for assigned in workload["status"]["admission"]["podSetAssignments"]}


@pytest.mark.parametrize("kind", SAMPLES)
def test_life_cycle(api, serve, plugin, kind):
    sample = SAMPLES[kind]
    serve("--pods-ready-timeout=10m")
    take_all_quota(api, "Admitted")
    assert {item["change"] for item in plugin.plan(custom_jobs.job(kind)) if item["kind"] == kind} == {"create", "wait"}
    created = api.create(custom_jobs.job(kind))
    assert is_suspended(created)
    jobs.expect_workloads(api, sample="WaitingForQuota")
    assert "WaitingForQuota" in plugin.text("why", f"{kind.lower()}/sample")
    assert [(item["state"], item["scale"]) for item in plugin.items("workloads")] == [
        ("Queued", sum(count for count, _ in sample.charge.values()))]

    api.delete("Workload", "urgent")
    pods = run_pods(api, started(api, kind))
    workload = eventually(lambda: jobs.workload(api, "sample"), lambda found: workloads.holds(found, "PodsReady"))
    assert list(assignments(workload).items()) == list(sample.charge.items())
    for pod in pods:
        assert pod["spec"]["nodeSelector"] == {"pool": "general"} and not pod["spec"].get("schedulingGates")
        assert {"key": "reserved", "operator": "Exists"} in pod["spec"]["tolerations"]
        assert pod["metadata"]["annotations"]["kueue.x-k8s.io/workload"] == workload["metadata"]["name"]

    take_all_quota(api, "WaitingForPreemptedWorkloads")
    eventually(lambda: is_suspended(api.get(kind, "sample")))
    report(api, created, sample.suspended)
    eventually(lambda: str(api.get(kind, "sample")["spec"]),
               lambda text: "general" not in text and "podset" not in text)
    workloads.catch_up(api)
    jobs.expect_workloads(api, sample="Evicted", urgent="WaitingForPreemptedWorkloads")
    api.delete_all("Pod", "default")
    jobs.expect_workloads(api, sample="WaitingForQuota", urgent="Admitted")

    api.delete("Workload", "urgent")
    run_pods(api, started(api, kind))
    assert jobs.workload(api, "sample")["metadata"]["uid"] == workload["metadata"]["uid"]
    api.delete_all("Pod", "default")
    if sample.succeeded:
        report(api, created, sample.succeeded)
        jobs.expect_workloads(api, sample="Finished")
        jobs.expect_used(api, 0)
    api.delete(kind, "sample")
    jobs.expect_nothing_left(api)


def test_a_fraction_becomes_the_string_that_real_crds_require(api, serve):
    serve()
    service = custom_jobs.job("RayService")
    service["spec"]["rayClusterConfig"]["headGroupSpec"]["template"] = custom_jobs.template(0.5)
    created = api.create(service, dryRun="All")
    assert created["spec"]["rayClusterConfig"]["headGroupSpec"]["template"] == custom_jobs.template("0.5")
    assert is_suspended(created)


def test_descendants_are_not_charged_again(api, serve):
    """Also through one that has no queue label, as the JobSet of a TrainJob has none."""
    serve()
    api.create(custom_jobs.job("TrainJob"))
    middle = api.create(owned_by(objects.manifest("JobSet", "sample", "default", spec={}), started(api, "TrainJob")))
    api.create(owned_by(custom_jobs.job("RayCluster", "labelled"), started(api, "TrainJob")))
    workloads.catch_up(api)
    grandchild = api.create(owned_by(job_objects.job("sample-node-0"), middle))
    assert not grandchild["spec"]["suspend"] and not is_suspended(api.get("RayCluster", "labelled"))
    workloads.catch_up(api)
    assert list(workloads.states(api).values()) == ["Admitted"]


def test_the_cluster_of_a_ray_service_is_stopped_and_replaced(api, serve):
    """KubeRay passes rayClusterConfig.suspend on only when it creates the cluster."""
    def create_cluster(name, service):
        cluster = {**custom_jobs.job("RayCluster", name), "spec": service["spec"]["rayClusterConfig"]}
        api.create(owned_by(cluster, service))

    serve()
    waiting = api.create(custom_jobs.job("RayService"))
    create_cluster("active", started(api, "RayService"))
    create_cluster("with-no-flavor", waiting)
    eventually(lambda: [found["metadata"]["name"] for found in api.list("RayCluster")], ["active"])
    take_all_quota(api, "Admitted")
    eventually(lambda: is_suspended(api.get("RayCluster", "active")))
    api.delete("Workload", "urgent")
    eventually(lambda: api.list("RayCluster"), [])


def test_a_train_job_waits_for_its_runtime(api, serve):
    serve()
    job = custom_jobs.job("TrainJob")
    job["spec"]["runtimeRef"] = {"name": "late", "kind": "TrainingRuntime"}
    api.create(job)
    assert jobs.expect_event(api, "TrainJob", "sample", "Misconfigured") == "TrainingRuntime late does not exist"
    api.create(objects.manifest("TrainingRuntime", "late", "default", spec=custom_jobs.runtime()["spec"]))
    running = started(api, "TrainJob")

    # What runs was made from the runtime as it was.
    api.delete("TrainingRuntime", "late")
    workloads.catch_up(api)
    assert api.get("TrainJob", "sample")["spec"] == running["spec"]
    jobs.expect_workloads(api, sample="Admitted")


def start_group(api, index):
    for pod in group_pods(api.get("LeaderWorkerSet", "sample"), index):
        assert api.create(pod)["spec"]["schedulingGates"]


def test_each_group_of_a_leader_worker_set_has_a_workload(api, serve, plugin):
    serve()
    planned = [item["change"] for item in plugin.plan(custom_jobs.leader_worker_set(replicas=3))
               if item["kind"] == "LeaderWorkerSet"]
    assert planned == ["create", "admit", "admit", "wait"]
    api.create(custom_jobs.leader_worker_set(replicas=2))
    jobs.expect_workloads(api, sample="Admitted Admitted")
    assert assignments(jobs.workload(api, "sample-0")) == {"leader": (1, "1"), "worker": (2, "1")}
    api.patch("LeaderWorkerSet", "sample", {"spec": {"replicas": 3}})
    for index in range(3):
        start_group(api, index)
    jobs.expect_pods(api, **{"sample-1": "Pending Pending Pending", "sample-2": "Gated Gated Gated"})
    assert api.get("Pod", "sample-1-2")["spec"]["nodeSelector"] == {"pool": "general"}
    assert "WaitingForQuota" in plugin.text("why", "lws/sample")
    with pytest.raises(ApiError, match="size, the resources"):
        api.patch("LeaderWorkerSet", "sample", {"spec": {"leaderWorkerTemplate": {"size": 4}}})

    take_all_quota(api, "Admitted")
    jobs.expect_pods(api, sample="Gated Gated Gated")
    start_group(api, 0)
    api.patch("LeaderWorkerSet", "sample", {"spec": {"replicas": 1}})
    jobs.expect_workloads(api, sample="WaitingForQuota")
    api.delete("Workload", "urgent")
    jobs.expect_pods(api, **{"sample-0": "Pending Pending Pending", "sample-2": "Gated Gated Gated"})

    api.delete("LeaderWorkerSet", "sample")
    api.delete_all("Pod", "default")
    jobs.expect_nothing_left(api)


def test_an_external_framework_covers_its_children_before_it_has_a_workload(api, serve):
    serve(integrations={"externalFrameworks": ["Pipeline.v1.example.com"]})
    parent = api.create(objects.manifest("Pipeline", "flow", "default", {objects.QUEUE_LABEL: "main"}))
    other = api.create(objects.manifest("Pipeline", "unqueued", "default"))
    step = owned_by(job_objects.job("step"), parent)
    eventually(lambda: not api.create(step, dryRun="All")["spec"]["suspend"], what="the webhook to know the parent")
    api.create_all(step, owned_by(job_objects.job("alone"), other))
    jobs.expect_workloads(api, step="", alone="Admitted")
    assert jobs.expect_event(api, "Job", "step", "Suspended") == "The Workload of its owner is not admitted"

    workloads.submit(api, owned_by(objects.workload("any-name"), parent))
    workloads.catch_up(api)
    api.patch("Job", "step", {"spec": {"suspend": False}})
    workloads.catch_up(api)
    assert not api.get("Job", "step")["spec"]["suspend"]
    jobs.expect_workloads(api, step="")
