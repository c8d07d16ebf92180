"""Jobs and CronJobs: sizes, edits, priorities, admission checks and bad input."""

import pytest

from testbed import eventually, jobs, objects, queues, workloads
from testbed.job_objects import PREFIX, annotated, job, labelled, pod
from testbed.jobs import expect_event, expect_pods, expect_used, expect_workloads
from testbed.objects import QUEUE_LABEL, manifest


def size(api, name):
    spec = api.get("Job", name)["spec"]
    return spec["parallelism"], spec["completions"]


def test_a_job_that_is_created_suspended_needs_no_webhook(api, scene, controller):
    api.create(job("train", suspend=True))
    expect_pods(api, train="Running")


def test_without_the_webhook_a_job_that_does_not_fit_is_suspended(api, scene, controller):
    assert not api.create(job("train", 3))["spec"]["suspend"]
    expect_event(api, "Job", "train", "Suspended")
    expect_workloads(api, train="ExceedsMaxQuota")
    expect_pods(api, train="")


@pytest.mark.parametrize("indexed", [False, True], ids=["plain", "indexed"])
def test_partial_admission_shrinks_a_job_until_it_is_evicted(api, cohortd, take_all_quota, indexed):
    wide = annotated(job("wide", 5, completionMode="Indexed" if indexed else "NonIndexed"), job_min_parallelism=1)
    api.create(annotated(wide, job_completions_equal_parallelism="true") if indexed else wide)
    expect_pods(api, wide="Running Running")
    assert size(api, "wide") == (2, 2 if indexed else 5)
    uid = jobs.workload(api, "wide")["metadata"]["uid"]

    take_all_quota()
    expect_pods(api, wide="", urgent="Running")
    assert size(api, "wide") == (5, 5)
    assert jobs.workload(api, "wide")["metadata"]["uid"] == uid


def test_pods_that_are_no_longer_needed_give_their_quota_back(api, cohortd, kubelet):
    api.create(job("train", 2, completions=3, completionMode="Indexed"))
    expect_pods(api, train="Running Running")
    api.create(pod("next"))
    kubelet.finish(jobs.pod_names(api, "train")[0])
    expect_pods(api, train="Running Running Succeeded", next="Gated")

    kubelet.finish(jobs.pod_names(api, "train")[0])
    expect_pods(api, train="Running Succeeded Succeeded", next="Running")
    assert jobs.workload(api, "train")["status"]["reclaimablePods"] == [{"name": "main", "count": 1}]


def test_a_job_that_fails_frees_its_quota(api, cohortd, kubelet):
    api.create(job("train", 2, backoffLimit=0))
    expect_pods(api, train="Running Running")
    expect_used(api, 2)
    kubelet.fail(jobs.pod_names(api, "train")[0])
    expect_workloads(api, train="Finished")
    assert workloads.conditions(jobs.workload(api, "train"))["Finished"]["reason"] == "Failed"
    expect_used(api, 0)


def test_the_jobs_of_a_cron_job_are_queued(api, cohortd):
    made = job("unused")
    api.create(manifest("CronJob", "nightly", "default", spec={
        "schedule": "* * * * *", "concurrencyPolicy": "Forbid",
        "jobTemplate": {"metadata": {"labels": made["metadata"]["labels"]}, "spec": made["spec"]}}))
    # A run that it has missed starts at once, which saves waiting for the next minute.
    api.patch_status("CronJob", "nightly", {"lastScheduleTime": "2020-01-01T00:00:00Z"})
    eventually(lambda: jobs.pods(api, "nightly", "Running"), timeout=90)
    expect_workloads(api, nightly="Admitted")


def test_edits_to_a_waiting_job_reach_its_workload(api, cohortd):
    api.create(job("train", 3, queue="typo"))
    expect_workloads(api, train="Misconfigured")
    assert "typo" in expect_event(api, "Job", "train", "Misconfigured")
    assert api.get("Job", "train")["spec"]["suspend"]
    uid = jobs.workload(api, "train")["metadata"]["uid"]

    api.patch("Job", "train", {"metadata": {"labels": {QUEUE_LABEL: "main"}}})
    expect_workloads(api, train="ExceedsMaxQuota")
    for label, value, field, wanted in [("priority-class", "high", "priority", 100),
                                        ("priority-class", None, "priority", 0),
                                        ("max-exec-time-seconds", "600", "maximumExecutionTimeSeconds", 600),
                                        ("max-exec-time-seconds", None, "maximumExecutionTimeSeconds", None)]:
        api.patch("Job", "train", {"metadata": {"labels": {PREFIX + label: value}}})
        eventually(lambda: jobs.workload(api, "train")["spec"].get(field) == wanted, what=f"{field} to be {wanted}")
    api.patch("Job", "train", {"spec": {"parallelism": 1}})
    expect_pods(api, train="Running")
    assert jobs.workload(api, "train")["metadata"]["uid"] == uid


def test_a_running_job_that_grows_is_queued_again(api, cohortd):
    api.create(job("train", 1, completions=9))
    expect_pods(api, train="Running")
    api.patch("Job", "train", {"spec": {"parallelism": 3}})
    expect_workloads(api, train="ExceedsMaxQuota")
    expect_pods(api, train="")
    api.patch("Job", "train", {"spec": {"parallelism": 2}})
    expect_pods(api, train="Running Running")
    expect_used(api, 2)


def test_admission_gated_by_keeps_a_job_out_of_its_queue(api, cohortd):
    api.create(annotated(job("train"), admission_gated_by="example.com/approval"))
    expect_workloads(api, train="AdmissionGated")
    api.patch("Job", "train", {"metadata": {"annotations": {PREFIX + "admission-gated-by": None}}})
    expect_pods(api, train="Running")


def test_a_job_that_runs_too_long_is_stopped(api, cohortd):
    api.create(labelled(job("train"), max_exec_time_seconds=3))
    expect_event(api, "Job", "train", "Stopped")
    eventually(lambda: "admission" not in jobs.workload(api, "train")["status"], timeout=jobs.TIMEOUT)
    assert jobs.workload(api, "train")["spec"]["active"] is False
    expect_pods(api, train="")


def test_an_unknown_priority_class_is_named_and_then_awaited(api, cohortd):
    api.create(labelled(job("train"), priority_class="gold"))
    assert "WorkloadPriorityClass gold" in expect_event(api, "Job", "train", "Misconfigured")
    assert api.get("Job", "train")["spec"]["suspend"]
    api.create(manifest("WorkloadPriorityClass", "gold", value=7))
    expect_pods(api, train="Running")
    assert jobs.workload(api, "train")["spec"]["priority"] == 7


def test_without_a_label_the_priority_is_that_of_the_pods(api, cohortd):
    api.create(job("train", pod_spec={"priorityClassName": "silver"}))
    assert expect_event(api, "Job", "train", "Misconfigured").startswith("PriorityClass silver")
    api.create(manifest("PriorityClass", "silver", value=5))
    try:
        spec = jobs.workload(api, "train")["spec"]
        assert (spec["priority"], spec["priorityClassRef"]["kind"]) == (5, "PriorityClass")
    finally:
        api.delete("PriorityClass", "silver")


def test_a_checked_job_of_220m_gets_its_updates_and_loses_them_when_preempted(api, cohortd, take_all_quota):
    api.create(objects.admission_check("check"))
    api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}})
    eventually(lambda: api.status("ClusterQueue", "main")["observedGeneration"], 2)
    created = api.create(job("train", requests={"cpu": 1, "memory": "220M"}))
    expect_workloads(api, train="QuotaReserved")
    assert api.get("Job", "train")["spec"]["suspend"]

    toleration = {"key": "booked", "operator": "Exists"}
    workloads.answer_check(api, jobs.workload(api, "train")["metadata"]["name"], "check", "Ready", podSetUpdates=[{
        "name": "main", "labels": {"booking": "b1"}, "annotations": {"note": "n"}, "tolerations": [toleration],
        "nodeSelector": {"kubernetes.io/hostname": "node"}}])
    expect_pods(api, train="Running")
    [running] = jobs.pods(api, "train")
    assert (running["metadata"]["labels"]["booking"], running["metadata"]["annotations"]["note"]) == ("b1", "n")
    assert running["spec"]["nodeSelector"] == {"pool": "general", "kubernetes.io/hostname": "node"}
    assert toleration in running["spec"]["tolerations"]

    take_all_quota()
    expect_workloads(api, train="WaitingForQuota", urgent="QuotaReserved")
    assert api.get("Job", "train")["spec"] == created["spec"]


def test_a_job_with_only_limits_is_admitted_once(api, cohortd, controller_writes):
    limited = job("train")
    limited["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"cpu": 2}}
    api.create(limited)
    expect_pods(api, train="Running")
    expect_used(api, 2)
    workloads.catch_up(api)
    done = [write for write in controller_writes() if write.code != 409]
    assert [write.verb for write in done if write.resource == "workloads" and write.verb != "patch"] == ["create"]
    assert [write.verb for write in done if write.resource == "jobs"] == ["patch"]


@pytest.mark.parametrize("name", ["team.example", "q" * 70], ids=["dot", "long"])
def test_a_queue_whose_name_is_no_label_value_runs_jobs(api, cohortd, name):
    api.create_all(objects.cluster_queue(name, {"default": {"cpu": 2}}), objects.local_queue("odd", name))
    api.create_all(job("train", queue="odd"), pod("solo", queue="odd"))
    expect_pods(api, train="Running", solo="Running")
    eventually(lambda: api.status("ClusterQueue", name)["flavors"][0]["resources"][0]["allocated"], "2")
    expect_used(api, 2, name)


def prebuilt(name, made_for):
    return objects.workload(name, {"name": "main", "count": made_for["spec"]["parallelism"],
                                   "template": made_for["spec"]["template"]})


def test_a_prebuilt_workload_is_used_and_goes_with_its_job(api, cohortd):
    created = api.create(labelled(job("train"), prebuilt_workload_name="mine"))
    assert "mine" in expect_event(api, "Job", "train", "Misconfigured")
    api.create(prebuilt("mine", created))
    expect_pods(api, train="Running")
    assert workloads.states(api) == {"mine": "Admitted"}
    jobs.delete(api, "Job", "train")
    jobs.expect_nothing_left(api)


def test_a_prebuilt_workload_that_is_too_small_starts_nothing(api, cohortd):
    queues.wait_until_active(api, "main")
    workloads.submit(api, prebuilt("mine", job("train", 1)))
    api.create(labelled(job("train", 2), prebuilt_workload_name="mine"))
    eventually(lambda: api.reason("Workload", "mine", "Finished"), ("True", "OutOfSync"))
    assert api.get("Job", "train")["metadata"]["generation"] == 1


def test_a_job_resumes_on_another_flavor_without_the_first_ones_nodes(api, cohortd, take_all_quota):
    api.create(job("train", 2, pod_spec={"nodeSelector": {"disk": "any"}}))
    api.patch("Node", "node", {"metadata": {"labels": {"disk": "any"}}})
    expect_pods(api, train="Running Running")
    take_all_quota()
    expect_pods(api, train="", urgent="Running")
    api.create_all(objects.node("spot", {"cpu": 8}, labels={"spot": "yes", "disk": "any"}),
                   objects.resource_flavor("spot", {"spot": "yes"}))
    queues.set_quotas(api, "main", {"default": {"cpu": 2}, "spot": {"cpu": 2}})
    expect_pods(api, train="Running Running")
    assert [found["spec"]["nodeSelector"] for found in jobs.pods(api, "train")] == [{"disk": "any", "spot": "yes"}] * 2


@pytest.mark.parametrize("kind, stop, resume", [
    ("Workload", {"active": False}, {"active": True}),
    ("ClusterQueue", {"stopPolicy": "HoldAndDrain"}, {"stopPolicy": "None"}),
    ("LocalQueue", {"stopPolicy": "HoldAndDrain"}, {"stopPolicy": "None"}),
], ids=["deactivated", "cluster-queue-drained", "local-queue-drained"])
def test_a_job_that_an_admin_stops_can_be_resumed(api, cohortd, kind, stop, resume):
    api.create(job("train"))
    expect_pods(api, train="Running")
    name = jobs.workload(api, "train")["metadata"]["name"] if kind == "Workload" else "main"
    api.patch(kind, name, {"spec": stop})
    eventually(lambda: "admission" not in jobs.workload(api, "train")["status"], timeout=jobs.TIMEOUT)
    expect_pods(api, train="")
    api.patch(kind, name, {"spec": resume})
    expect_pods(api, train="Running")


def test_a_job_of_no_pods_can_grow_later(api, cohortd):
    api.create(job("train", 0, completions=2))
    expect_workloads(api, train="Admitted")
    api.patch("Job", "train", {"spec": {"parallelism": 2}})
    expect_pods(api, train="Running Running")
    expect_used(api, 2)


def test_the_longest_names_run(api, cohortd):
    api.create_all(job("j" * 63), pod("p" * 240 + "." + "p" * 12))
    expect_pods(api, jjj="Running", ppp="Running")


def test_a_copy_of_a_running_job_is_queued_afresh(api, cohortd):
    original = job("train", 2)
    api.create(original)
    expect_pods(api, train="Running Running")
    started = api.get("Job", "train")["spec"]["template"]
    started["metadata"]["labels"] = {key: value for key, value in started["metadata"]["labels"].items()
                                     if key.startswith(PREFIX)}
    api.create(job("copy", 2, template=started))
    expect_workloads(api, copy="WaitingForQuota")
    jobs.delete(api, "Job", "train")
    expect_pods(api, copy="Running Running")
    assert {found["metadata"]["annotations"][PREFIX + "workload"] for found in jobs.pods(api, "copy")} == {
        jobs.workload(api, "copy")["metadata"]["name"]}
    expect_used(api, 2)
