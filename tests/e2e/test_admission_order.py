"""Which Workloads a queue takes, and in which order."""

import itertools

from testbed import eventually, objects, pod_policies
from testbed.objects import cohort, local_queue, manifest, namespace, pod_set, workload
from testbed.queues import counts, create_queue, open_queue
from testbed.workloads import catch_up, expect, finish, message, states, submit

WAITING = "WaitingForQuota"


def of_class(name, priority_class, priority):
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": priority_class}
    return workload(name, priorityClassRef=reference, priority=priority)


def require_order(api, *names):
    """For a queue with room for one."""
    for index, name in enumerate(names):
        expect(api, **{name: "Admitted"}, **dict.fromkeys(names[index + 1:], WAITING))
        finish(api, name)


def test_priority_then_age_then_name(api, start_controller):
    create_queue(api, cpu=1)
    created = api.create(workload("z-old"))["metadata"]["creationTimestamp"]
    eventually(lambda: objects.now() > created)  # ages are in whole seconds
    api.create_all(workload("negative", priority=-1), workload("high", priority=5))
    for attempt in itertools.count():
        twins = [api.create(workload(f"{name}{attempt}"))["metadata"] for name in "ba"]
        if twins[0]["creationTimestamp"] == twins[1]["creationTimestamp"]:
            break
        for twin in twins:
            api.delete("Workload", twin["name"])
    start_controller()
    require_order(api, "high", "z-old", f"a{attempt}", f"b{attempt}", "negative")


def test_both_kinds_of_priority_class(api, start_controller):
    create_queue(api, cpu=1)
    with pod_policies.priority_class(api, "urgent", 30):
        reference = {"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "urgent"}
        api.create_all(
            manifest("WorkloadPriorityClass", "urgent", value=20), workload("plain", priority=10),
            of_class("by-workload-class", "urgent", 20), workload("by-ref", priorityClassRef=reference, priority=30),
            workload("by-template", pod_set({"cpu": 1}, priorityClassName="urgent")))
        start_controller()
        require_order(api, "by-ref", "by-template", "by-workload-class", "plain")


def test_a_changed_class_reorders_those_that_wait(api, start_controller):
    create_queue(api, cpu=1)
    api.create_all(manifest("WorkloadPriorityClass", "batch", value=1), workload("running", priority=9),
                   workload("plain", priority=5), of_class("raised", "batch", 1))
    start_controller()
    expect(api, running="Admitted", plain=WAITING, raised=WAITING)
    api.patch("WorkloadPriorityClass", "batch", {"value": 7})
    eventually(lambda: api.get("Workload", "raised")["spec"]["priority"], 7)
    require_order(api, "running", "raised", "plain")


def test_a_changed_class_reaches_admitted_workloads_too(api, start_controller):
    create_queue(api, cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    api.create_all(manifest("WorkloadPriorityClass", "batch", value=9), of_class("lowered", "batch", 9),
                   workload("plain", priority=5))
    start_controller()
    expect(api, lowered="Admitted", plain=WAITING)
    api.patch("WorkloadPriorityClass", "batch", {"value": 1})
    eventually(lambda: api.get("Workload", "lowered")["spec"]["priority"], 1)
    expect(api, lowered="Evicted", plain="WaitingForPreemptedWorkloads")


def test_lowering_the_priority_of_an_admitted_workload_makes_it_a_victim(api, controller):
    open_queue(api, cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    submit(api, workload("lowered", priority=9))
    submit(api, workload("plain", priority=5), WAITING)
    eventually(lambda: counts(api, "ClusterQueue"), (1, 1, 1))  # so that nothing else is about to start a pass
    api.patch("Workload", "lowered", {"spec": {"priority": 1}})
    expect(api, lowered="Evicted", plain="WaitingForPreemptedWorkloads")


def test_strict_fifo_lets_nothing_pass_and_best_effort_does(api, controller):
    open_queue(api, queueingStrategy="StrictFIFO")
    submit(api, workload("running", cpu=2))
    submit(api, workload("head", cpu=3, priority=1), WAITING)
    submit(api, workload("small"), "PendingEvaluation")
    assert "StrictFIFO" in message(api, "small")
    api.delete("Workload", "head")
    expect(api, small="Admitted")

    submit(api, workload("head", cpu=3, priority=1), WAITING)
    submit(api, workload("smaller"), "PendingEvaluation")
    api.patch("ClusterQueue", "main", {"spec": {"queueingStrategy": "BestEffortFIFO"}})
    expect(api, head=WAITING, smaller="Admitted")


def test_own_quota_goes_before_borrowing(api, start_controller):
    api.create(cohort("org"))
    create_queue(api, "owner", cpu=2, cohort="org")
    create_queue(api, "borrower", cpu=0, cohort="org")
    api.create_all(workload("borrows", cpu=2, queue="borrower", priority=100), workload("owns", cpu=2, queue="owner"))
    start_controller()
    require_order(api, "owns", "borrows")


def test_the_namespace_selector_follows_labels_and_evicts_nothing(api, controller):
    open_queue(api, namespaceSelector={"matchLabels": {"team": "a"}})
    api.create_all(namespace("inside", labels={"team": "a"}), local_queue("main", "main", namespace="inside"))
    submit(api, workload("member", namespace="inside"))
    submit(api, workload("stranger"), "Misconfigured")
    assert "does not select namespace default" in message(api, "stranger")

    api.patch("Namespace", "inside", {"metadata": {"labels": {"team": "b"}}})
    api.patch("Namespace", "default", {"metadata": {"labels": {"team": "a"}}})
    expect(api, stranger="Admitted")

    # As in Kueue, no selector at all selects nothing.
    changed = api.patch("ClusterQueue", "main", {"spec": {"namespaceSelector": None}})
    eventually(lambda: api.status("ClusterQueue", "main")["observedGeneration"], changed["metadata"]["generation"])
    submit(api, workload("late"), "Misconfigured")
    catch_up(api)
    assert states(api) == {"member": "Admitted", "stranger": "Admitted", "late": "Misconfigured"}
