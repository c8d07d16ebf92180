"""Where a job goes, and what comes back."""

import pytest

from testbed import dispatch, eventually, job_objects, job_sets, jobs, objects, queues, racks
from testbed.dispatch import PATIENCE, check, expect_clean, expect_running, idle_gpus
from testbed.fault_proxy import Answer
from testbed.fleet import GPU

pytestmark = pytest.mark.xdist_group("multikueue")


def expect_message(api, name, *parts):
    eventually(lambda: check(api, name).get("message", ""), lambda text: all(part in text for part in parts),
               timeout=PATIENCE)


def copies_posted(worker):
    return [request for request in worker.proxy.requests
            if request.method == "POST" and request.path.endswith("/workloads")]


@pytest.mark.parametrize("policy", ["capacity", "all-at-once"])
def test_a_job_runs_on_one_worker_and_leaves_nothing_behind(fleet, api, manage, policy):
    manage("--dispatch", policy, hook=True)
    created = api.create(job_objects.job("train", 1, {"cpu": 1, GPU: 2}, ttlSecondsAfterFinished=3600))
    assert created["spec"]["managedBy"] == dispatch.MANAGED_BY

    worker = expect_running(fleet, "train")
    remote = worker.api.get("Job", "train")
    assert remote["metadata"]["labels"][dispatch.ORIGIN] == "multikueue"
    assert "ttlSecondsAfterFinished" not in remote["spec"]
    assert check(api, "train")["state"] == "Ready"
    expect_clean(*(other for other in fleet.workers if other is not worker))

    dispatch.finish(fleet, worker, "train")
    expect_clean(*fleet.workers)
    assert api.status("Job", "train")["succeeded"] == 1 and api.list("Pod") == []
    eventually(lambda: api.status("ClusterQueue", "main")["reservingWorkloads"], 0)


def test_a_job_goes_where_gpus_are_idle(fleet, api, manage, east, west):
    east.api.create(objects.pod("squatter", {GPU: 7}, node="east-node"))
    manage()
    eventually(lambda: (idle_gpus(api, "east"), idle_gpus(api, "west")), (["1"], ["8"]))
    assert api.status("MultiKueueCluster", "west")["nodes"] == 1

    api.create(dispatch.job("train", 4))
    assert expect_running(fleet, "train") is west
    assert copies_posted(east) == []
    eventually(lambda: idle_gpus(api, "west"), ["4"])


def test_a_gang_goes_where_one_rack_holds_it(fleet, api, manage, east, west):
    """East comes first, and has more idle GPUs."""
    for worker, nodes in ((east, racks.nodes(r1=1, r2=1, r3=1)), (west, racks.nodes(r1=2))):
        worker.api.create_all(racks.topology(), racks.flavor("racked"), *nodes)
        queues.set_quotas(worker.api, "main", {"racked": {GPU: 99}})
    api.create_all(racks.topology(), racks.flavor("racked"))
    api.patch("ClusterQueue", "main", {"spec": {"resourceGroups": objects.resource_groups({"racked": {GPU: 99}})}})
    manage()
    eventually(lambda: (idle_gpus(api, "east"), idle_gpus(api, "west")), (["32"], ["24"]))

    api.create(racks.gang("train", 2, suspend=True, managedBy=dispatch.MANAGED_BY))
    eventually(lambda: racks.nodes_by_rank(west.api, "train"), ["b1-r1-n1", "b1-r1-n2"], timeout=PATIENCE)
    jobs.expect_workloads(api, train="Admitted")
    assert copies_posted(east) == []


def test_a_burst_is_not_sent_to_the_same_idle_gpus(fleet, api, manage):
    for worker in fleet.workers:
        worker.api.patch("ClusterQueue", "main", {"spec": {"resourceGroups": objects.resource_groups(
            {"default": {"cpu": 64, GPU: 99}})}})
    manage()
    eventually(lambda: (idle_gpus(api, "east"), idle_gpus(api, "west")), (["8"], ["8"]))
    api.create_all(dispatch.job("one", 8), dispatch.job("two", 8))
    assert expect_running(fleet, "one") is not expect_running(fleet, "two")


def test_the_offer_widens_when_the_first_worker_does_not_admit(fleet, api, manage, east, west):
    east.proxy.rule = lambda request: Answer(500) if request.method == "POST" else None
    manage("--dispatch-timeout", "2s")
    eventually(lambda: (idle_gpus(api, "east"), idle_gpus(api, "west")), (["8"], ["8"]))
    api.create(dispatch.job("train"))
    assert expect_running(fleet, "train") is west
    assert east.proxy.faults() > 0


def test_a_worker_whose_nodes_cannot_be_read_says_so_and_still_gets_jobs(fleet, api, manage, east, west):
    west.proxy.rule = lambda request: Answer(403) if request.path.endswith("/nodes") else None
    east.api.delete("LocalQueue", "main")
    manage()
    eventually(lambda: api.reason("MultiKueueCluster", "west", "CapacityKnown"), ("False", "Unreadable"))
    assert "nodes" not in api.status("MultiKueueCluster", "west")
    api.create(dispatch.job("train"))
    assert expect_running(fleet, "train") is west
    expect_message(api, "train", "east is skipped", "LocalQueue main does not exist")


def test_a_job_that_fits_no_workers_quota_says_so(api, manage):
    manage()
    api.create(dispatch.job("huge", 9))
    expect_message(api, "huge", "No worker can ever admit it", "on east (ExceedsMaxQuota)", "on west (ExceedsMaxQuota)")


def test_workers_that_cannot_take_a_job_are_skipped_with_the_reason(api, manage, east, west):
    foreign = east.api.create(job_objects.job("train", queue=None, suspend=True))
    west.proxy.rule = lambda request: (
        Answer(404, body=b'{"message": "namespaces \\"default\\" not found"}') if request.method == "POST" else None)
    manage("--dispatch", "all-at-once")
    api.create(dispatch.job("train"))
    expect_message(api, "train", "east is skipped, as it has a Job named train that is not ours",
                   'namespaces "default" not found')

    jobs.delete(api, "Job", "train")
    eventually(lambda: api.list("Workload"), [])
    kept = east.api.get("Job", "train")["metadata"]
    assert (kept["uid"], kept["generation"]) == (foreign["metadata"]["uid"], 1) and east.api.list("Workload") == []


def test_a_missing_namespace_is_named(api, manage):
    api.create_all(objects.namespace("only-here"), objects.local_queue("main", "main", namespace="only-here"))
    manage("--dispatch", "all-at-once")
    api.create(dispatch.job("train", namespace="only-here"))
    eventually(lambda: api.list("Workload")[0]["status"]["admissionChecks"][0]["message"],
               lambda text: text.count('namespaces "only-here" not found') == 2, timeout=PATIENCE)


def test_a_job_that_would_also_run_here_is_rejected(api, manage):
    manage()
    api.create(job_objects.job("train", suspend=True))
    eventually(lambda: jobs.workload(api, "train")["spec"]["active"], False)
    eventually(lambda: jobs.notes(api, "Workload", jobs.workload(api, "train")["metadata"]["name"], "MultiKueue"),
               lambda notes: "spec.managedBy" in " ".join(notes))
    assert api.get("Job", "train")["spec"]["suspend"]


def test_a_job_set_goes_to_the_worker_that_has_its_crd(fleet, api, manage, east, west):
    with job_sets.installed(api), job_sets.installed(west.api):
        manage("--dispatch", "all-at-once", hook=True)
        api.create(job_sets.job_set("set"))
        eventually(lambda: west.api.get("JobSet", "set")["spec"]["suspend"], False, timeout=PATIENCE)
        assert "managedBy" not in west.api.get("JobSet", "set")["spec"]
        expect_message(api, "set", "The job is on worker west")
        assert copies_posted(east) == []

        west.api.patch_status("JobSet", "set", {"conditions": [objects.condition("Completed", True, "AllDone")]})
        eventually(lambda: api.reason("JobSet", "set", "Completed"), ("True", "AllDone"), timeout=PATIENCE)
        eventually(lambda: west.api.list("JobSet") + west.api.list("Workload"), [], timeout=PATIENCE)


def test_a_worker_without_the_crd_is_named(api, manage):
    with job_sets.installed(api):
        manage("--dispatch", "all-at-once", hook=True)
        api.create(job_sets.job_set("set"))
        expect_message(api, "set", "east is skipped, as it has no CRD for JobSet")
