"""What evicts a Workload and what does not. An evicted one holds its quota until its owner gives it back."""

from datetime import datetime

import pytest

from testbed import eventually
from testbed.objects import workload
from testbed.queues import counts, open_queue, set_quotas
from testbed.workloads import catch_up, conditions, expect, finish, give_back, states, submit

PREEMPTING = "WaitingForPreemptedWorkloads"


def expect_event(api, name, event_type, reason):
    eventually(lambda: [(event["type"], event["reason"]) for event in api.events("Workload", name)],
               lambda found: (event_type, reason) in found, what=f"the Event {reason}")


def since(api, name, condition_type):
    text = api.condition("Workload", name, condition_type)["lastTransitionTime"]
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp()


def test_a_victim_holds_its_quota_until_its_owner_gives_it_back(api, start_controller):
    controller = start_controller()
    open_queue(api, preemption={"withinClusterQueue": "LowerPriority"})
    submit(api, workload("victim", cpu=2, priority=1))
    submit(api, workload("spared", cpu=2, priority=2))
    submit(api, workload("urgent", cpu=2, priority=9), PREEMPTING)
    expect(api, victim="Evicted")
    assert api.reason("Workload", "victim", "Evicted") == ("True", "Preempted")
    assert api.reason("Workload", "victim", "Preempted") == ("True", "InClusterQueue")
    assert api.status("Workload", "victim")["schedulingStats"] == {
        "evictions": [{"reason": "Preempted", "underlyingCause": "", "count": 1}]}
    expect_event(api, "victim", "Normal", "Preempted")
    expect_event(api, "victim", "Normal", "EvictedDueToPreempted")

    # Nor does a new process take the quota as free, or look for another victim.
    controller.kill()
    start_controller()
    catch_up(api)
    assert states(api) == {"victim": "Evicted", "spared": "Admitted", "urgent": PREEMPTING}
    eventually(lambda: counts(api, "ClusterQueue"), (1, 2, 2))

    give_back(api, "victim")
    expect(api, victim="WaitingForQuota", spared="Admitted", urgent="Admitted")
    finish(api, "urgent")
    expect(api, victim="Admitted")
    found = conditions(api.get("Workload", "victim"))
    for condition in found["Evicted"], found["Preempted"]:
        assert (condition["status"], condition["reason"]) == ("False", "QuotaReserved")
        assert condition["message"].startswith("Previously: ")


def test_an_owner_need_clear_nothing_but_the_admission(api, controller):
    open_queue(api, "lender", cpu=2, cohort="org", preemption={"reclaimWithinCohort": "Any"})
    open_queue(api, cpu=0, cohort="org")
    submit(api, workload("borrower", cpu=2, priority=9))
    submit(api, workload("owner", cpu=2, queue="lender"), PREEMPTING)
    eventually(lambda: api.reason("Workload", "borrower", "Preempted"), ("True", "InCohortReclamation"))

    api.patch_status("Workload", "borrower", {"admission": None})
    expect(api, owner="Admitted", borrower="WaitingForQuota")
    assert api.reason("Workload", "borrower", "Admitted") == ("False", "NoReservation")


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
def test_stop_policy(api, controller, kind):
    def set_policy(policy):
        api.patch(kind, "main", {"spec": {"stopPolicy": policy}})

    open_queue(api)
    submit(api, workload("running"))
    set_policy("Hold")
    eventually(lambda: api.reason(kind, "main", "Active"), ("False", "Stopped"))
    submit(api, workload("held"), "Suspended")
    catch_up(api)
    assert states(api) == {"running": "Admitted", "held": "Suspended"}

    set_policy("HoldAndDrain")
    expect(api, running="Evicted")
    assert api.reason("Workload", "running", "Evicted") == ("True", f"{kind}Stopped")
    expect_event(api, "running", "Normal", f"EvictedDueTo{kind}Stopped")
    give_back(api, "running")
    expect(api, running="Suspended")

    set_policy("None")
    expect(api, running="Admitted", held="Admitted")
    assert api.reason("Workload", "running", "Requeued") == ("True", f"{kind}Restarted")


def test_spec_active(api, controller):
    open_queue(api, cpu=1)
    submit(api, workload("dormant", active=False, priority=9), "Deactivated")
    submit(api, workload("running"))
    submit(api, workload("next"), "WaitingForQuota")
    api.patch("Workload", "running", {"spec": {"active": False}})
    expect(api, running="Evicted", next="WaitingForQuota")
    assert api.reason("Workload", "running", "Evicted") == ("True", "Deactivated")
    expect_event(api, "running", "Normal", "EvictedDueToDeactivated")

    give_back(api, "running")
    expect(api, running="Deactivated", next="Admitted", dormant="Deactivated")
    eventually(lambda: counts(api, "LocalQueue"), (0, 1, 1))

    api.patch("Workload", "running", {"spec": {"active": True}})
    expect(api, running="WaitingForQuota")
    assert api.reason("Workload", "running", "Requeued") == ("True", "Reactivated")
    finish(api, "next")
    expect(api, running="Admitted")


def test_maximum_execution_time(api, controller):
    open_queue(api)
    submit(api, workload("long", maximumExecutionTimeSeconds=3600))
    api.create(workload("brief", maximumExecutionTimeSeconds=2))
    expect(api, brief="Evicted", long="Admitted")
    found = api.get("Workload", "brief")
    assert found["spec"]["active"] is False and "DeactivationTarget" not in conditions(found)
    assert conditions(found)["Evicted"]["reason"] == "DeactivatedDueToMaximumExecutionTimeExceeded"
    assert since(api, "brief", "Evicted") - since(api, "brief", "Admitted") >= 2
    expect_event(api, "brief", "Warning", "MaximumExecutionTimeExceeded")


def test_time_from_earlier_admissions_counts_towards_the_maximum(api, start_controller):
    api.create({**workload("job", maximumExecutionTimeSeconds=3600),
                "status": {"accumulatedPastExecutionTimeSeconds": 3599}})
    start_controller()
    open_queue(api)
    expect(api, job="Evicted")
    assert api.reason("Workload", "job", "Evicted") == ("True", "DeactivatedDueToMaximumExecutionTimeExceeded")


def test_lowering_a_quota_evicts_nothing(api, controller):
    open_queue(api, preemption={"withinClusterQueue": "LowerPriority"})
    submit(api, workload("a", cpu=2, priority=1))
    submit(api, workload("b", cpu=2, priority=2))
    set_quotas(api, "main", {"default": {"cpu": 1}})
    assert api.reason("ClusterQueue", "main", "WithinLimits") == ("False", "QuotaExceeded")
    submit(api, workload("c"), "WaitingForQuota")
    finish(api, "a")
    catch_up(api)
    assert states(api) == {"a": "Finished", "b": "Admitted", "c": "WaitingForQuota"}

    finish(api, "b")
    expect(api, c="Admitted")
    eventually(lambda: api.reason("ClusterQueue", "main", "WithinLimits"), ("True", "WithinLimits"))
