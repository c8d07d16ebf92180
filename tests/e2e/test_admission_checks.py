"""Two-phase admission, with the test as the check's controller."""

from datetime import datetime

import pytest

from testbed import eventually
from testbed.objects import admission_check, condition, now, workload
from testbed.queues import create_queue, open_queue
from testbed.workloads import answer_check, catch_up, checks, expect, give_back, message, states, submit

RESERVED = "QuotaReserved"


def strategy(*rules):
    return {"admissionChecks": [{"name": rule} if isinstance(rule, str) else rule for rule in rules]}


def verdicts(api, name):
    return {check: entry["state"] for check, entry in checks(api, name).items()}


def seconds(timestamp):
    return datetime.strptime(timestamp, "%Y-%m-%dT%H:%M:%S%z").timestamp()


@pytest.fixture
def reserved(api, controller):
    """The Workload "job" holds all the quota, and waits for two checks."""
    api.create_all(admission_check("budget"), admission_check("nodes"))
    open_queue(api, cpu=1, admissionChecksStrategy=strategy("budget", "nodes"))
    submit(api, workload("job"), RESERVED)


def test_it_is_admitted_when_all_are_ready_and_their_updates_are_kept(api, reserved):
    assert verdicts(api, "job") == {"budget": "Pending", "nodes": "Pending"}
    assert api.reason("Workload", "job", "Admitted") == ("False", "UnsatisfiedAdmissionChecks")
    submit(api, workload("next"), "WaitingForQuota")

    updates = [{"name": "main", "labels": {"a": "b"}, "annotations": {"note": 'a "quoted" é'},
                "nodeSelector": {"pool": "new"}, "tolerations": [{"key": "new", "operator": "Exists"}]}]
    answer_check(api, "job", "nodes", "Ready", podSetUpdates=updates, message="provisioned")
    answered = checks(api, "job")["nodes"]
    catch_up(api)
    assert states(api)["job"] == RESERVED

    # A new check makes cohortd write the whole list.
    api.create(admission_check("third"))
    api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": strategy("third", "nodes")}})
    eventually(lambda: verdicts(api, "job"), {"third": "Pending", "nodes": "Ready"})
    answer_check(api, "job", "third", "Ready")
    expect(api, job="Admitted", next="WaitingForQuota")
    assert checks(api, "job")["nodes"] == answered and answered["podSetUpdates"] == updates


def test_retry_evicts_and_requeues_after_the_delay(api, reserved):
    answer_check(api, "job", "nodes", "Ready", podSetUpdates=[{"name": "main", "labels": {"a": "b"}}])
    answer_check(api, "job", "budget", "Retry", requeueAfterSeconds=3600, message="spent")
    expect(api, job="Evicted")
    evicted = api.condition("Workload", "job", "Evicted")
    assert evicted["reason"] == "AdmissionCheck" and "spent" in evicted["message"]
    assert verdicts(api, "job") == {"budget": "Pending", "nodes": "Pending"}
    assert checks(api, "job")["budget"]["retryCount"] == 1 and "podSetUpdates" not in checks(api, "job")["nodes"]
    delay = seconds(api.status("Workload", "job")["requeueState"]["requeueAt"]) - seconds(evicted["lastTransitionTime"])
    assert 3570 <= delay <= 3600

    give_back(api, "job")
    expect(api, job="PendingEvaluation")
    submit(api, workload("next", priority=-1), RESERVED)


def test_the_delay_ends_with_no_further_event(api, reserved):
    asked = now()
    answer_check(api, "job", "budget", "Retry", requeueAfterSeconds=2, lastTransitionTime=asked)
    expect(api, job="Evicted")
    give_back(api, "job")
    expect(api, job=RESERVED)
    assert seconds(api.condition("Workload", "job", RESERVED)["lastTransitionTime"]) >= seconds(asked) + 2
    assert api.reason("Workload", "job", "Requeued") == ("True", "BackoffFinished")
    assert "requeueAt" not in api.status("Workload", "job").get("requeueState", {})

    for check in "budget", "nodes":
        answer_check(api, "job", check, "Ready")
    expect(api, job="Admitted")


def test_rejected_deactivates_even_after_admission(api, reserved):
    for check in "budget", "nodes":
        answer_check(api, "job", check, "Ready")
    expect(api, job="Admitted")
    answer_check(api, "job", "budget", "Rejected", message="no such account")
    expect(api, job="Evicted")
    evicted = api.condition("Workload", "job", "Evicted")
    assert evicted["reason"] == "DeactivatedDueToAdmissionCheck" and "no such account" in evicted["message"]
    assert api.get("Workload", "job")["spec"]["active"] is False
    eventually(lambda: [event["reason"] for event in api.events("Workload", "job") if event["type"] == "Warning"],
               ["AdmissionCheckRejected"])

    give_back(api, "job")
    expect(api, job="Deactivated")
    api.patch("Workload", "job", {"spec": {"active": True}})
    expect(api, job=RESERVED)
    assert verdicts(api, "job") == {"budget": "Pending", "nodes": "Pending"}


def test_a_stopped_queue_takes_back_a_reservation_that_is_not_admitted(api, reserved):
    api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "Hold"}})
    expect(api, job="Suspended")
    assert "admission" not in api.status("Workload", "job")


def test_on_flavors(api, controller):
    api.create(admission_check("nodes"))
    open_queue(api, quotas={"owned": {"cpu": 1}, "rented": {"cpu": 1}},
               admissionChecksStrategy=strategy({"name": "nodes", "onFlavors": ["rented"]}))
    submit(api, workload("first"), "Admitted")
    submit(api, workload("second"), RESERVED)
    assert (verdicts(api, "first"), verdicts(api, "second")) == ({}, {"nodes": "Pending"})


def test_a_missing_or_inactive_check_stops_its_queue(api, controller):
    create_queue(api, admissionChecksStrategy=strategy("budget"))
    eventually(lambda: api.reason("ClusterQueue", "main", "Active"), ("False", "AdmissionCheckNotFound"))
    submit(api, workload("job"), "Suspended")
    api.create(admission_check("budget", active=False))
    eventually(lambda: api.reason("ClusterQueue", "main", "Active"), ("False", "AdmissionCheckInactive"))
    eventually(lambda: "AdmissionCheck budget is not Active" in message(api, "job"))

    api.patch_status("AdmissionCheck", "budget", {"conditions": [condition("Active", True, "Active")]})
    expect(api, job=RESERVED)


def test_a_waiting_workload_follows_the_checks_of_its_queue(api, controller):
    def use(*names):
        api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": strategy(*names)}})
        eventually(lambda: list(checks(api, "large")), list(names))

    api.create_all(*map(admission_check, "abc"))
    open_queue(api, cpu=1)
    submit(api, workload("large", cpu=2), "ExceedsMaxQuota")
    use("a", "b")
    use("b", "c")
