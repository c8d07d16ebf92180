"""What must hold before a job leaves the manager, of the copies that go out, and of the end that comes back."""

import contextlib

import pytest

from testbed import ApiError, dispatch, eventually, job_objects, jobs, objects, workloads
from testbed.dispatch import PATIENCE, check, expect_clean, expect_running
from testbed.fault_proxy import Answer
from testbed.fleet import CHECK, GPU

pytestmark = pytest.mark.xdist_group("multikueue")

POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
HAS_SUSPENDED_CONDITION = ("has(oldObject.status.conditions) && "
                           "oldObject.status.conditions.exists(c, c.type == 'Suspended' && c.status == 'True')")


@contextlib.contextmanager
def unsuspending_needs(api, expression):
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["jobs"]}
    metadata = {"name": "unsuspending"}
    api.request("POST", f"{POLICIES}ies", {"metadata": metadata, "spec": {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": f"!oldObject.spec.suspend || object.spec.suspend || ({expression})"}]}})
    api.request("POST", f"{POLICIES}ybindings", {"metadata": metadata, "spec": {
        "policyName": "unsuspending", "validationActions": ["Deny"]}})
    api.create(job_objects.job("probe", 0, queue=None, suspend=True, managedBy="example.com/nobody"))

    def is_refused():
        try:
            api.request("PATCH", "/apis/batch/v1/namespaces/default/jobs/probe", {"spec": {"suspend": False}},
                        query={"dryRun": "All"}, content_type="application/merge-patch+json")
        except ApiError:
            return True
        return False

    try:
        eventually(is_refused)
        yield
    finally:
        api.request("DELETE", f"{POLICIES}ybindings/unsuspending")
        api.request("DELETE", f"{POLICIES}ies/unsuspending")
        eventually(is_refused, False)


def name_of_workload(api, job):
    return jobs.workload(api, job)["metadata"]["name"]


def test_nothing_is_dispatched_until_the_other_checks_are_ready(fleet, api, manage):
    api.create(objects.admission_check("approval"))
    api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": {
        "admissionChecks": [{"name": CHECK}, {"name": "approval"}]}}})
    for worker in fleet.workers:
        worker.api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "Hold"}})
    manage("--dispatch", "all-at-once", wait=False)
    api.create(dispatch.job("train"))
    name = name_of_workload(api, "train")

    def expect_held():
        eventually(lambda: workloads.checks(api, name)[CHECK]["message"],
                   "No worker is asked until the check approval is Ready", timeout=PATIENCE)

    expect_held()
    assert not [request for worker in fleet.workers for request in worker.proxy.requests if request.is_write]

    workloads.answer_check(api, name, "approval", "Ready")
    eventually(lambda: [dispatch.leftovers(worker) for worker in fleet.workers], [[name], [name]], timeout=PATIENCE)
    workloads.answer_check(api, name, "approval", "Pending")
    expect_held()
    expect_clean(*fleet.workers)

    fleet.workers[0].api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "None"}})
    workloads.answer_check(api, name, "approval", "Ready")
    expect_running(fleet, "train")


def test_the_copies_hold_the_users_values_and_follow_the_priority(fleet, api, manage):
    api.create(objects.manifest("WorkloadPriorityClass", "class", value=10))
    manage()
    toleration = {"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 2**53 + 1}
    job = dispatch.job("train", activeDeadlineSeconds=2**33 + 1, pod_spec={"tolerations": [toleration]})
    job["spec"]["template"]["spec"]["containers"][0]["args"] = ["a\0b"]
    api.create(job_objects.labelled(job, priority_class="class"))
    worker = expect_running(fleet, "train")
    name = name_of_workload(api, "train")

    assert worker.api.get("Job", "train")["spec"]["template"]["spec"] == \
        api.get("Job", "train")["spec"]["template"]["spec"]
    assert worker.api.get("Job", "train")["spec"]["template"]["spec"]["tolerations"] == [toleration]
    assert worker.api.get("Workload", name)["spec"] == api.get("Workload", name)["spec"]
    # Kueue takes a Workload with that label and no owner for an orphan.
    [posted] = [request.body for request in worker.proxy.requests
                if request.method == "POST" and request.path.endswith("/workloads")]
    assert b"job-uid" not in posted

    worker.proxy.rule = lambda request: Answer(403) if request.method == "PATCH" else None
    api.patch("WorkloadPriorityClass", "class", {"value": 100})
    eventually(lambda: check(api, "train")["message"], lambda text: f"{worker.name} keeps its old priority" in text)
    worker.proxy.heal()
    eventually(lambda: worker.api.get("Workload", name)["spec"]["priority"], 100)
    eventually(lambda: check(api, "train")["message"], f"The job is on worker {worker.name}")


def test_a_worker_runs_no_more_pods_than_the_manager_admitted(fleet, api, manage):
    api.patch("ClusterQueue", "main", {"spec": {"resourceGroups": objects.resource_groups(
        {"default": {"cpu": 2, GPU: 8}})}})
    manage()
    job = job_objects.job("train", 4, suspend=True, managedBy=dispatch.MANAGED_BY)
    api.create(job_objects.annotated(job, job_min_parallelism=1))
    eventually(lambda: api.status("Job", "train").get("ready"), 2, timeout=PATIENCE)
    [remote] = [found["spec"] for worker in fleet.workers for found in worker.api.list("Job")]
    assert (remote["parallelism"], remote["completions"]) == (2, 4)


def test_a_job_that_must_be_marked_suspended_starts(fleet, api, manage):
    with unsuspending_needs(api, HAS_SUSPENDED_CONDITION):
        manage()
        api.create(dispatch.job("train"))
        expect_running(fleet, "train")
        assert api.get("Job", "train")["spec"]["suspend"] is False


def test_the_end_is_mirrored_to_a_job_that_cannot_be_unsuspended(fleet, api, manage):
    with unsuspending_needs(api, "false"):
        manage()
        api.create(dispatch.job("train"))
        [where] = eventually(lambda: [worker for worker in fleet.workers if jobs.pod_names(worker.api, "train")])
        jobs.expect_event(api, "Job", "train", "FailedUpdate")
        dispatch.finish(fleet, where, "train")
        expect_clean(*fleet.workers)
        eventually(lambda: api.status("ClusterQueue", "main")["reservingWorkloads"], 0)


def test_only_the_end_of_our_own_job_counts_and_an_eviction_does_not_lose_it(fleet, api, manage):
    manager = manage()
    api.create(dispatch.job("train"))
    worker = expect_running(fleet, "train")
    name = name_of_workload(api, "train")

    impostor = job_objects.labelled(dispatch.job("impostor"), multikueue_origin="multikueue",
                                    prebuilt_workload_name=name)
    worker.api.create({**impostor, "status": {"failed": 7}})
    api.create(dispatch.job("later"))
    expect_running(fleet, "later")
    assert "failed" not in api.status("Job", "train")

    manager.stop()
    worker.kubelet.finish(*jobs.pod_names(worker.api, "train"))
    eventually(lambda: worker.api.reason("Job", "train", "Complete")[0], "True")
    api.patch("Workload", name, {"spec": {"active": False}})
    manage()
    eventually(lambda: api.reason("Job", "train", "Complete")[0], "True")
