"""What the settings of a Configuration do to jobs."""

import pytest

from testbed import ApiError, custom_jobs, eventually, job_objects, jobs, objects, queues, webhook, workloads
from testbed.monitoring import Monitor

pytestmark = pytest.mark.xdist_group("kinds")

BY_USAGE = {"admissionMode": "UsageBasedAdmissionFairSharing"}


def labels_after_review(api, obj):
    return api.create(obj, dryRun="All")["metadata"].get("labels", {})


def set_ready(api, name, count):
    api.patch_status("Job", name, {"active": 1, "ready": count})


def test_a_kind_that_is_left_out_is_told_so(api, serve, plugin):
    controller = serve(manageJobsWithoutQueueName=False)
    assert not custom_jobs.is_suspended(api.create(custom_jobs.job("RayCluster")))
    assert "not among cohortd's integrations.frameworks" in jobs.expect_event(api, "RayCluster", "sample",
                                                                              "KindNotManaged")
    assert "integrations.frameworks" in plugin.run("why", "raycluster/sample").err
    assert [item["change"] for item in plugin.plan(custom_jobs.job("RayJob"))] == ["skip"]
    assert api.list("Workload") == [] and controller.log().count("no meaning") == 0


def test_the_default_queue_and_class_and_where_an_outage_is_felt(api, serve, plugin):
    controller = serve(manageJobsWithoutQueueName=False)
    api.create_all(objects.namespace("other"), objects.manifest("WorkloadPriorityClass", "default", value=7))
    plain = job_objects.job("plain", queue=None)
    assert objects.QUEUE_LABEL not in labels_after_review(api, plain)

    api.create(objects.local_queue("default", "main"))
    eventually(lambda: labels_after_review(api, plain).get(objects.QUEUE_LABEL), "default")
    assert "admit" in [item["change"] for item in plugin.plan(plain)]
    parent = api.create(plain)
    assert jobs.workload(api, "plain")["spec"]["priority"] == 7
    jobs.expect_workloads(api, plain="Admitted")
    with pytest.raises(ApiError, match="cannot be removed in a namespace"):
        api.patch("Job", "plain", {"metadata": {"labels": {objects.QUEUE_LABEL: None}}})

    controller.stop()
    api.create(job_objects.job("elsewhere", queue=None, namespace="other"))
    api.create(custom_jobs.owned_by(objects.pod("of-a-job", {}), parent))
    with pytest.raises(ApiError, match="failed calling webhook"):
        api.create(job_objects.job("here", queue=None))


def test_jobs_without_a_queue_wait_in_the_selected_namespaces(api, serve):
    api.create(objects.namespace("free", labels={"queued": "no"}))
    serve(manageJobsWithoutQueueName=True,
          managedJobsNamespaceSelector={"matchExpressions": [{"key": "queued", "operator": "NotIn", "values": ["no"]}]})
    assert not api.create(job_objects.job("labelled", namespace="free"))["spec"]["suspend"]
    assert api.create(job_objects.job("plain", queue=None))["spec"]["suspend"]
    assert api.create(objects.pod("bare", {}))["spec"]["schedulingGates"]
    jobs.expect_workloads(api, plain="Misconfigured", bare="Misconfigured", labelled="")
    api.patch("Job", "plain", {"metadata": {"labels": {objects.QUEUE_LABEL: "main"}}})
    jobs.expect_workloads(api, plain="Admitted")

    api.patch("Namespace", "free", {"metadata": {"labels": {"queued": None}}})
    jobs.expect_workloads(api, labelled="Misconfigured")


def test_resources_are_transformed_for_workloads_pods_and_the_plugin(api, serve, plugin):
    serve(integrations={"labelKeysToCopy": ["team"]}, resources={
        "excludeResourcePrefixes": ["rdma/"],
        "transformations": [{"input": "example.com/slice", "strategy": "Replace", "outputs": {"cpu": "500m"}}]})
    requests = {"cpu": 1, "example.com/slice": 2, "rdma/hca": 1}
    job = job_objects.job("mixed", 1, requests)
    job["metadata"]["labels"].update(team="vision", other="x")
    eventually(lambda: [item["admission"]["podSetAssignments"][0]["resourceUsage"] for item in plugin.plan(job)
                        if item["change"] == "admit"], [{"cpu": "2"}])
    api.create(job)
    jobs.expect_used(api, 2)
    assert jobs.workload(api, "mixed")["metadata"]["labels"].keys() == {"team", "kueue.x-k8s.io/job-uid"}
    api.create(objects.pod("bypassing", requests, node="node", queue="main"))
    jobs.expect_used(api, 4)


def test_the_published_settings_go_with_the_file(api, serve, start_controller):
    controller = serve(resources={"quotaCheckStrategy": "IgnoreUndeclared"})
    api.create(job_objects.job("odd", 1, {"cpu": 1, "example.com/widget": 1}))
    jobs.expect_workloads(api, odd="Admitted")
    eventually(lambda: api.get("ConfigMap", "cohortd-settings", "kube-public")["data"]["configuration"],
               lambda text: "IgnoreUndeclared" in text)
    controller.stop()
    webhook.unregister(api)
    start_controller()
    eventually(lambda: api.list("ConfigMap", "kube-public"), [])


def test_admission_is_blocked_until_pods_are_ready_and_recovery_is_timed(api, serve):
    serve(waitForPodsReady={"timeout": "10m", "recoveryTimeout": "1s", "blockAdmission": True,
                            "requeuingStrategy": {"backoffBaseSeconds": 600}})
    api.create(job_objects.job("first"))
    jobs.expect_workloads(api, first="Admitted")
    api.create_all(job_objects.job("second"), job_objects.job("third"))
    jobs.expect_workloads(api, second="WaitingForPodsReady", third="WaitingForPodsReady")
    set_ready(api, "first", 1)
    jobs.expect_workloads(api, second="Admitted", third="WaitingForPodsReady")

    set_ready(api, "first", 0)
    jobs.expect_workloads(api, first="Evicted")
    assert jobs.workload(api, "first")["status"]["schedulingStats"]["evictions"] == [
        {"reason": "PodsReadyTimeout", "underlyingCause": "WaitForRecovery", "count": 1}]


def test_what_has_finished_or_was_deactivated_is_deleted_in_time(api, serve):
    serve(waitForPodsReady={"timeout": "1s", "requeuingStrategy": {"backoffLimitCount": 0}},
          integrations={"frameworks": ["pod", "batch/job", "ray.io/rayjob"]},
          objectRetentionPolicies={"workloads": {"afterFinished": "1s", "afterDeactivatedByKueue": "1s"}})
    api.create(job_objects.job("never-ready"))
    done = api.create(custom_jobs.job("RayJob"))
    jobs.workload(api, "sample")
    custom_jobs.report(api, done, custom_jobs.SAMPLES["RayJob"].succeeded)
    eventually(lambda: api.list("Job") + api.list("Workload"), [])
    assert api.get("RayJob", "sample")


def consumed(api, queue):
    return api.status("LocalQueue", queue)["fairSharing"]["admissionFairSharingStatus"]["consumedResources"]


def test_the_queue_that_has_used_less_goes_first_also_after_a_restart(api, serve):
    settings = {"admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "1h"}}
    api.patch("ClusterQueue", "main", {"spec": {"admissionScope": BY_USAGE, "preemption": None}})
    api.create(objects.local_queue("modest", "main"))
    controller = serve(**settings)
    workloads.submit(api, objects.workload("greedy", cpu=4))
    eventually(lambda: consumed(api, "main"), lambda found: found.get("cpu", "").startswith("2"))
    before = consumed(api, "main")
    controller.stop()

    api.create_all(objects.workload("again", cpu=4, priority=100), objects.workload("newcomer", cpu=4, queue="modest"))
    workloads.finish(api, "greedy")
    monitor = Monitor(serve("--http=127.0.0.1:0", **settings))
    workloads.expect(api, again="WaitingForQuota", newcomer="Admitted")
    assert consumed(api, "main") == before
    assert monitor.value("kueue_local_queue_admission_fair_sharing_usage", name="main") == pytest.approx(2, abs=0.01)
    assert "FieldsIgnored" not in str(api.status("ClusterQueue", "main"))


def test_metrics_follow_a_job_to_its_end(api, serve):
    queues.create_queue(api, "child", cohort="root")
    monitor = Monitor(serve("--http=127.0.0.1:0", manageJobsWithoutQueueName=False))
    api.create_all(job_objects.job("one", queue="child"), job_objects.job("large", 1, {"cpu": 9}, queue="child"))
    jobs.expect_workloads(api, one="Admitted", large="ExceedsMaxQuota")
    set_ready(api, "one", 1)
    eventually(lambda: workloads.holds(jobs.workload(api, "one"), "PodsReady"))
    api.patch("Workload", jobs.workload(api, "one")["metadata"]["name"], {"spec": {"active": False}})
    eventually(lambda: api.get("Job", "one")["spec"]["suspend"])
    api.patch_status("Job", "one", {"active": 0, "ready": 0})
    jobs.expect_workloads(api, one="Deactivated")
    workloads.submit(api, objects.workload("bare", queue="child"))
    workloads.finish(api, "bare")

    queue, local = {"cluster_queue": "child"}, {"name": "child", "namespace": "default"}
    for name, labels, value in [
            ("finished_workloads_total", queue, 1), ("finished_workloads", queue, 1),
            ("execution_time_seconds_count", queue, 1), ("ready_wait_time_seconds_count", queue, 1),
            ("admitted_until_ready_wait_time_seconds_count", queue, 1),
            ("evicted_workloads_once_total", {**queue, "reason": "Deactivated"}, 1),
            ("pods_ready_to_evicted_time_seconds_count", queue, 1),
            ("workload_eviction_latency_seconds_count", queue, 1),
            ("unadmitted_workloads", {**queue, "reason": "NoReservation", "underlying_cause": "ExceedsMaxQuota"}, 1),
            ("cluster_queue_resource_pending", {**queue, "resource": "cpu"}, 9),
            ("pending_scheduling_hashes", {**queue, "status": "inadmissible"}, 1),
            ("workload_creation_latency_seconds_count", {"job_kind": "Job"}, 2),
            ("cohort_subtree_admitted_workloads_total", {"cohort": "root"}, 2),
            ("admission_attempts_total", {"result": "success"}, 2),
            ("admission_attempt_duration_seconds_count", {"result": "success"}, 2),
            ("local_queue_admitted_workloads_total", local, 2), ("local_queue_evicted_workloads_total", local, 1),
            ("local_queue_finished_workloads", local, 1), ("local_queue_status", {**local, "active": "True"}, 1)]:
        eventually(lambda: monitor.value(f"kueue_{name}", **labels), value, what=name)
