"""Manifests written for v1beta1 lead to the same decisions."""

from testbed import eventually
from testbed.objects import admission_check, cluster_queue, local_queue, manifest, resource_flavor, workload
from testbed.queues import wait_until_active
from testbed.workloads import checks, expect, submit


def old(obj):
    return {**obj, "apiVersion": "kueue.x-k8s.io/v1beta1"}


def create_old_queue(api, name, quotas, **spec):
    queue = cluster_queue(name, quotas)
    queue["spec"].update(spec)
    api.create_all(old(queue), old(local_queue(name, name)))
    wait_until_active(api, name)


def flavor_of(found):
    return found["status"]["admission"]["podSetAssignments"][0]["flavors"]["cpu"]


def test_cohort_admission_checks_and_when_can_borrow(api, controller):
    api.create_all(old(resource_flavor("first")), old(resource_flavor("second")), old(admission_check("budget")))
    create_old_queue(api, "lender", {"first": {"cpu": 4}}, cohort="org")
    quotas = {"first": {"cpu": 0}, "second": {"cpu": 1}}
    create_old_queue(api, "eager", quotas, cohort="org", flavorFungibility={"whenCanBorrow": "Borrow"},
                     admissionChecks=["budget"])
    create_old_queue(api, "modest", quotas, cohort="org", flavorFungibility={"whenCanBorrow": "TryNextFlavor"})

    assert flavor_of(submit(api, old(workload("a", queue="eager")), "QuotaReserved")) == "first"
    assert list(checks(api, "a")) == ["budget"]
    assert flavor_of(submit(api, old(workload("b", queue="modest")))) == "second"


def test_when_can_preempt_and_priority_class_name(api, start_controller):
    api.create_all(resource_flavor("first"), resource_flavor("second"),
                   old(manifest("WorkloadPriorityClass", "urgent", value=9)))
    start_controller()
    create_old_queue(api, "main", {"first": {"cpu": 1}, "second": {"cpu": 1}},
                     flavorFungibility={"whenCanPreempt": "Preempt"},
                     preemption={"withinClusterQueue": "LowerPriority"})
    assert flavor_of(submit(api, old(workload("low")))) == "first"
    submit(api, old(workload("high", priority=9, priorityClassName="urgent",
                             priorityClassSource="kueue.x-k8s.io/workloadpriorityclass")),
           "WaitingForPreemptedWorkloads")
    expect(api, low="Evicted")
    api.patch("WorkloadPriorityClass", "urgent", {"value": 10})
    eventually(lambda: api.get("Workload", "high")["spec"]["priority"], 10)
