"""A change reaches all that depends on it, and nothing else. The test plays the Job controller."""

import pytest

from testbed import configuration, custom_kinds, eventually, jobs, monitoring, objects, queues, workloads
from testbed.job_objects import job, labelled
from testbed.jobs import expect_event, expect_workloads
from testbed.objects import QUEUE_LABEL, workload


@pytest.fixture(autouse=True)
def scene(api):
    api.create_all(*(objects.manifest("WorkloadPriorityClass", f"p{value}", value=value) for value in (10, 50, 100)))
    queues.create_queue(api, cpu=2, preemption={"withinClusterQueue": "LowerPriority"})


def start(api, new_job):
    name = api.create(new_job)["metadata"]["name"]
    eventually(lambda: api.get("Job", name)["spec"]["suspend"], False)
    return jobs.workload(api, name)["metadata"]["name"]


def owned_by(owner, obj):
    obj["metadata"]["ownerReferences"] = [{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"], "controller": True}]
    return obj


def test_a_running_job_takes_the_priority_of_its_new_label(api, controller):
    name = start(api, labelled(job("train", 2, suspend=True), priority_class="p10"))
    api.patch("Job", "train", labelled({"metadata": {}}, priority_class="p100"))
    eventually(lambda: api.get("Workload", name)["spec"]["priority"], 100)
    api.create(labelled(job("rival", 2, suspend=True), priority_class="p50"))
    expect_workloads(api, train="Admitted", rival="WaitingForQuota")


def test_a_label_and_a_class_that_changed_during_downtime_are_followed(api, start_controller):
    first = start_controller()
    names = [start(api, labelled(job(name, suspend=True), priority_class=label))
             for name, label in [("relabelled", "p10"), ("revalued", "p50")]]
    first.stop()
    api.patch("Job", "relabelled", labelled({"metadata": {}}, priority_class="p100"))
    api.patch("WorkloadPriorityClass", "p50", {"value": 55})
    start_controller()
    eventually(lambda: [api.get("Workload", name)["spec"]["priority"] for name in names], [100, 55])
    expect_workloads(api, relabelled="Admitted", revalued="Admitted")


def test_a_preemptor_is_told_of_its_victim(api, controller):
    victim = start(api, job("victim", 2, suspend=True))
    preemptor = start(api, labelled(job("urgent", suspend=True), priority_class="p10"))
    assert victim in expect_event(api, "Workload", preemptor, "PreemptedWorkload")


def test_a_deactivated_job_that_is_edited_while_its_pods_end_stays_inactive(api, controller):
    name = start(api, job("train", 2, suspend=True))
    api.patch_status("Job", "train", {"active": 2, "startTime": objects.now()})
    api.patch("Workload", name, {"spec": {"active": False}})
    eventually(lambda: api.get("Job", "train")["spec"]["suspend"])
    api.patch("Job", "train", {"spec": {"parallelism": 1}})
    workloads.catch_up(api)
    api.patch_status("Job", "train", {"active": 0})
    eventually(lambda: api.get("Workload", name)["spec"]["podSets"][0]["count"], 1)
    expect_workloads(api, train="Deactivated")
    assert api.get("Job", "train")["spec"]["suspend"]


def test_a_workload_of_another_controller_times_out_too(api, start_controller):
    start_controller("--pods-ready-timeout=1s")
    api.create(workload("theirs"))
    eventually(lambda: api.reason("Workload", "theirs", "Evicted"), ("True", "PodsReadyTimeout"))


def test_pods_are_not_ready_once_the_admission_is_cleared_from_outside(api, start_controller):
    start_controller("--pods-ready-timeout=1h")
    name = start(api, job("train", suspend=True))
    api.patch_status("Job", "train", {"active": 1, "ready": 1, "startTime": objects.now()})
    eventually(lambda: api.reason("Workload", name, "PodsReady"), ("True", "Started"))
    queues.set_quotas(api, "main", {"default": {"cpu": 0}})
    workloads.edit_status(api, name, lambda _: {"admission": None})
    eventually(lambda: api.reason("Workload", name, "PodsReady"), ("False", "WaitForStart"))


def test_the_workloads_of_a_held_local_queue_are_not_pending_in_the_cluster_queue(api, controller):
    workloads.submit(api, workload("large", cpu=3), "ExceedsMaxQuota")
    eventually(lambda: queues.counts(api, "ClusterQueue"), (1, 0, 0))
    api.patch("LocalQueue", "main", {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: queues.counts(api, "ClusterQueue"), (0, 0, 0))
    api.patch("LocalQueue", "main", {"spec": {"stopPolicy": "None"}})
    eventually(lambda: queues.counts(api, "ClusterQueue"), (1, 0, 0))


def test_a_prebuilt_workload_gets_the_queue_of_its_job(api, controller):
    prebuilt = workload("prebuilt", cpu="0.5")
    del prebuilt["spec"]["queueName"]
    api.create(prebuilt)
    api.create(labelled(job("train", 1, {"cpu": "500m"}, suspend=True, pod_spec={"nodeSelector": {"a": "b"}}),
                        prebuilt_workload_name="prebuilt"))
    eventually(lambda: api.get("Job", "train")["spec"]["suspend"], False)
    assert workloads.states(api) == {"prebuilt": "Admitted"}


def test_a_restart_leaves_the_child_of_an_admitted_owner_running(api, start_controller, controller_writes):
    with custom_kinds.installed(api, "PyTorchJob"):
        first = start_controller()
        owner = api.create(objects.manifest("PyTorchJob", "owner", "default"))
        workloads.submit(api, owned_by(owner, workload("zz-of-the-owner")))
        api.create(owned_by(owner, job("child")))
        first.stop()
        api.create_many(workload(f"waiting-{number}", cpu=3) for number in range(400))
        start_controller()
        workloads.catch_up(api)
        assert not api.get("Job", "child")["spec"]["suspend"] and not jobs.workloads_of(api, "child")
        assert not [write for write in controller_writes() if "/jobs/" in str(write)]


def test_a_labelled_job_of_a_kind_that_is_not_queued_is_warned_of(api, start_controller, tmp_path):
    def create(name, labels):
        return api.create(objects.manifest("PyTorchJob", name, "default", labels))

    with custom_kinds.installed(api, "PyTorchJob"):
        create("unlabelled", None)
        api.create(owned_by(create("queued-by-another", {QUEUE_LABEL: "main"}), workload("theirs")))
        create("unqueued", {QUEUE_LABEL: "main"})
        monitor = monitoring.Monitor(start_controller(monitoring.FLAG, configuration.flag(tmp_path)))
        assert "PyTorchJob is not among" in expect_event(api, "PyTorchJob", "unqueued", "KindNotManaged")
        assert monitor.value("cohortd_unqueued_jobs", kind="PyTorchJob") == 1
        assert not api.events("PyTorchJob", "queued-by-another") + api.events("PyTorchJob", "unlabelled")
        api.delete("PyTorchJob", "unqueued")
        eventually(lambda: monitor.value("cohortd_unqueued_jobs", kind="PyTorchJob"), 0)
