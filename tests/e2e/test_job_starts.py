"""Starts and stops of Jobs that are late, slow or refused. No Job controller runs, so no Job has pods."""

import json
import time

import pytest

from testbed import ApiError, eventually, jobs, objects, other_webhook, queues, workloads
from testbed.fault_proxy import Answer
from testbed.job_objects import job, labelled
from testbed.jobs import expect_event, expect_workloads


@pytest.fixture(autouse=True)
def scene(api):
    api.create(objects.manifest("WorkloadPriorityClass", "high", value=100))
    queues.create_queue(api, cpu=1, preemption={"withinClusterQueue": "LowerPriority"})


def urgent():
    return labelled(job("urgent", suspend=True), priority_class="high")


def expect_running(api, *names, timeout=30):
    eventually(lambda: [found["metadata"]["name"] for found in api.list("Job") if not found["spec"]["suspend"]],
               list(names), timeout=timeout, what="Jobs to be unsuspended")


def test_a_start_that_was_answered_504_cannot_land_once_its_quota_has_gone(api, proxy, start_proxied):
    def is_start(request):
        return request.path.endswith("/jobs/first") and b'"suspend":false' in request.body

    proxy.rule = lambda request: Answer(504) if is_start(request) else None
    start_proxied()
    api.create(job("first", suspend=True))
    eventually(proxy.faults)
    api.create(urgent())
    expect_running(api, "urgent")

    for late in filter(is_start, proxy.requests):
        with pytest.raises(ApiError) as refusal:
            api.request(late.method, late.path, json.loads(late.body), content_type=late.headers["Content-Type"])
        assert refusal.value.code == 409


def test_a_start_and_a_stop_go_through_a_slow_webhook(api, plane, controller):
    def dawdle(old, new):
        time.sleep(5.5 if new["metadata"]["name"] == "first" else 0)

    with other_webhook.on_jobs(plane, dawdle):
        api.create(job("first", suspend=True))
        expect_running(api, "first")
        api.create(urgent())
        expect_running(api, "urgent")


def test_a_start_that_is_always_refused_shows_and_gives_its_quota_back(api, plane, controller):
    with other_webhook.on_jobs(plane, lambda old, new: "not today" if new["metadata"]["name"] == "first" else None):
        api.create(job("first", suspend=True))
        assert "not today" in expect_event(api, "Job", "first", "FailedUpdate")
        api.create(job("second", suspend=True))
        expect_running(api, "second", timeout=60)
        assert "not today" in expect_event(api, "Job", "first", "FailedToStart")


def test_a_stop_that_is_refused_shows_and_keeps_its_quota(api, plane, controller):
    api.create(job("first", suspend=True))
    expect_running(api, "first")
    with other_webhook.on_jobs(plane, lambda old, new: "it must go on" if new["spec"]["suspend"] else None):
        api.create(urgent())
        assert "it must go on" in expect_event(api, "Job", "first", "FailedUpdate")
        expect_workloads(api, first="Evicted", urgent="WaitingForPreemptedWorkloads")
    expect_running(api, "urgent")


@pytest.mark.parametrize("update", [{"nodeSelector": {"zone": "west"}}, {"labels": {"k": "theirs"}}])
def test_a_check_cannot_overwrite_what_the_user_wrote(api, controller, update):
    api.create(objects.admission_check("check"))
    api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}})
    mine = job("mine", suspend=True, pod_spec={"nodeSelector": {"zone": "east"}})
    mine["spec"]["template"]["metadata"]["labels"] = {"k": "mine"}
    eventually(lambda: api.status("ClusterQueue", "main")["observedGeneration"], 2)
    created = api.create(mine)
    expect_workloads(api, mine="QuotaReserved")

    name = jobs.workload(api, "mine")["metadata"]["name"]
    workloads.answer_check(api, name, "check", "Ready", podSetUpdates=[{"name": "main", **update}])
    eventually(lambda: api.reason("Workload", name, "Finished"), ("True", "FailedToStart"))
    assert api.get("Job", "mine")["spec"] == created["spec"]
    jobs.expect_used(api, 0)


def test_the_users_own_values_survive_a_start_and_a_stop(api, controller):
    toleration = {"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 2**63 - 1}
    unusual = job("unusual", suspend=True, activeDeadlineSeconds=2**53 + 1, pod_spec={"tolerations": [toleration]})
    unusual["spec"]["template"]["spec"]["containers"][0]["args"] = ["a\0b"]
    api.patch("ResourceFlavor", "default", {"spec": {"tolerations": [{"key": "ours", "operator": "Exists"}]}})
    created = api.create(unusual)
    expect_running(api, "unusual")
    copied = jobs.workload(api, "unusual")["spec"]["podSets"][0]["template"]["spec"]
    assert copied == created["spec"]["template"]["spec"]
    assert toleration in api.get("Job", "unusual")["spec"]["template"]["spec"]["tolerations"]

    api.create(urgent())
    expect_running(api, "urgent")
    eventually(lambda: api.get("Job", "unusual")["spec"], created["spec"])
