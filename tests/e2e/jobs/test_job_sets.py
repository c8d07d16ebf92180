"""JobSet, against a CRD of its shape. The test plays its operator, and the Jobs that it makes are real."""

import pytest

from testbed import ApiError, eventually, job_sets, jobs, objects, workloads
from testbed.job_objects import job
from testbed.jobs import expect_pods, expect_used, expect_workloads
from testbed.objects import QUEUE_LABEL


@pytest.fixture
def crd(api, cohortd):
    """Installed while cohortd runs."""
    with job_sets.installed(api):
        yield


def report(api, **counts):
    """counts: a part's name, and its Jobs that are not at zero."""
    zero = dict.fromkeys(("ready", "succeeded", "failed", "active", "suspended"), 0)
    api.patch_status("JobSet", "set", {"replicatedJobsStatus": [
        {"name": name, **zero, **counts.get(name, {})} for name in ("driver", "workers")]})


def start_children(api):
    """They carry the queue label, as they do when a user puts it in the templates too."""
    parent = eventually(lambda: api.get("JobSet", "set"), lambda found: not found["spec"]["suspend"], timeout=60)
    owner = {"apiVersion": parent["apiVersion"], "kind": "JobSet", "name": "set", "uid": parent["metadata"]["uid"],
             "controller": True}
    for part in parent["spec"]["replicatedJobs"]:
        for index in range(part["replicas"]):
            child = {**job(f"set-{part['name']}-{index}"), "spec": part["template"]["spec"]}
            child["metadata"]["ownerReferences"] = [owner]
            child["spec"]["template"]["metadata"]["labels"][QUEUE_LABEL] = "main"
            assert not api.create(child)["spec"]["suspend"]
    report(api, driver={"active": 1, "ready": 1}, workers={"active": 2, "ready": 2})
    expect_pods(api, set="Running Running Running")


def test_life_cycle(api, crd, kubelet, take_all_quota):
    take_all_quota()
    expect_pods(api, urgent="Running")
    created = api.create(job_sets.job_set("set"))
    assert created["spec"]["suspend"]
    expect_workloads(api, set="WaitingForQuota")
    workload = jobs.workload(api, "set")
    assert [(part["name"], part["count"]) for part in workload["spec"]["podSets"]] == [("driver", 1), ("workers", 2)]
    with pytest.raises(ApiError, match="cannot be unsuspended"):
        api.patch("JobSet", "set", {"spec": {"suspend": False}})

    api.delete("Pod", "urgent")
    start_children(api)
    assert workloads.states(api) == {workload["metadata"]["name"]: "Admitted"}
    expect_used(api, 2)

    kubelet.keep_terminating("set")
    take_all_quota()
    eventually(lambda: api.get("JobSet", "set")["spec"]["suspend"])
    api.delete_all("Job", "default")
    report(api)
    expect_pods(api, set="Terminating Terminating Terminating")
    workloads.catch_up(api)
    expect_pods(api, urgent="Gated")
    kubelet.release()
    expect_pods(api, set="", urgent="Running")
    restored = api.get("JobSet", "set")["spec"]["replicatedJobs"]
    assert [part["template"]["spec"]["template"]["spec"] for part in restored] == [
        part["template"]["spec"]["template"]["spec"] for part in created["spec"]["replicatedJobs"]]

    api.delete("Pod", "urgent")
    start_children(api)
    for name in jobs.pod_names(api, "set-workers"):
        kubelet.finish(name)
    report(api, driver={"active": 1, "ready": 1}, workers={"succeeded": 2})
    expect_used(api, 1)
    kubelet.finish(*jobs.pod_names(api, "set-driver"))
    api.patch_status("JobSet", "set", {"conditions": [objects.condition("Completed", True, "AllJobsCompleted")]})
    expect_workloads(api, set="Finished")
    expect_used(api, 0)

    # The garbage collector may take 30 s to learn of a new kind.
    api.delete("JobSet", "set")
    api.delete_all("Job", "default")
    jobs.expect_nothing_left(api)
