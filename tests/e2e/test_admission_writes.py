"""How many writes admission takes, and that they overlap."""

import threading
import time

from benchmarks.clones import clone
from testbed import eventually, identity
from testbed.figures import figures
from testbed.objects import admission_check, cohort, workload
from testbed.queues import counts, create_queue, open_queue, set_quotas
from testbed.workloads import MARKER, catch_up, expect, finish, message, states, submit


def to_workloads(writes):
    return [write for write in writes if write.resource.startswith("workloads") and not write.name.startswith(MARKER)]


def test_an_admission_that_fits_at_once_is_one_write(api, controller, controller_writes):
    open_queue(api, cpu=20)
    names = [f"w{index:02}" for index in range(20)]
    api.create_many(workload(name) for name in names)
    eventually(lambda: counts(api, "ClusterQueue"), (0, 20, 20))
    catch_up(api)
    assert sorted((write.name, write.resource, write.code) for write in to_workloads(controller_writes())) == [
        (name, "workloads/status", 200) for name in names]


def test_a_backlog_longer_than_the_write_queue_is_explained_once_and_holds_up_no_admission(private_plane,
                                                                                           start_controller):
    plane, size = private_plane(), 700
    api = plane.client
    create_queue(api, cpu=1)
    clone(plane, api.create(workload("huge-0000", cpu=2)), ({"huge-0000": f"huge-{n:04}"} for n in range(1, size)))
    api.create(workload("small"))
    start_controller(plane=plane)

    def explained():
        time.sleep(1)  # reading the audit log is dear
        return [write.name for write in to_workloads(plane.writes(identity.USER)) if write.code == 200]

    names = eventually(explained, lambda found: len(found) > size, timeout=180)
    assert len(set(names)) == len(names) == size + 1
    assert names.index("small") < size / 2
    assert set(states(api).values()) == {"ExceedsMaxQuota", "Admitted"}


def test_writes_are_pipelined(plane, api, proxy, controller_kubeconfig, start_controller):
    held, let_go = set(), threading.Event()

    def hold(request):
        if request.is_write and "/workloads/" in request.path and not let_go.is_set():
            held.add(request.path)
            let_go.wait(30)

    create_queue(api, cpu=40)
    api.create_many(workload(f"w{index}") for index in range(40))
    proxy.rule = hold
    start_controller(kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))
    try:
        # One at a time, each would first have to time out, and three at most would come in this time.
        eventually(lambda: len(held) >= 8, timeout=15)
    finally:
        let_go.set()
    eventually(lambda: set(states(api).values()), {"Admitted"})
    sent = [request for request in proxy.requests if request.is_write and "/workloads/" in request.path]
    assert all(b'"resourceVersion"' in request.body and "timeout" in request.query for request in sent)


def test_a_waiting_workload_is_rewritten_for_a_new_cause_and_not_for_a_new_shortfall(
        api, controller, controller_writes):
    def writes():
        return sum(write.name == "large" for write in to_workloads(controller_writes()))

    open_queue(api)
    for name in "abc":
        submit(api, workload(name))
    submit(api, workload("large", cpu=4), "WaitingForQuota")
    finish(api, "a")
    api.delete("Workload", "b")
    submit(api, workload("d", cpu="500m"))
    eventually(lambda: figures(api, "main", "used", kind="ClusterQueue"), ("1500m",))
    catch_up(api)
    assert writes() == 1 and "short by 3," in message(api, "large")

    set_quotas(api, "main", {"default": {"cpu": 3}})
    expect(api, large="ExceedsMaxQuota")
    assert writes() == 2


def test_a_restart_writes_nothing_and_admits_nothing_that_has_ended(api, start_controller, controller_writes):
    def writes():
        return [write[:-1] for write in controller_writes()
                if not write.name.startswith(MARKER) and write.resource != "events"]

    def events():
        return {event["metadata"]["name"] for event in api.list("Event")
                if not event["regarding"]["name"].startswith(MARKER)}

    api.create_all(cohort("org"), admission_check("budget"))
    first = start_controller("--fair-sharing")
    open_queue(api, "done")
    open_queue(api, cohort="org", preemption={"withinClusterQueue": "LowerPriority"})
    open_queue(api, "checked", admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    for name, reason in ("succeeded", "Succeeded"), ("failed", "Failed"):
        submit(api, workload(name, queue="done"))
        finish(api, name, reason)
    submit(api, workload("running", cpu=2, priority=5))
    submit(api, workload("victim", cpu=2))
    submit(api, workload("urgent", cpu=2, priority=3), "WaitingForPreemptedWorkloads")
    submit(api, workload("waiting", cpu=2), "WaitingForQuota")
    submit(api, workload("reserved", queue="checked"), "QuotaReserved")
    submit(api, workload("lost", queue="absent"), "Misconfigured")
    submit(api, workload("dormant", active=False), "Deactivated")
    expect(api, victim="Evicted")
    for kind in "ClusterQueue", "LocalQueue":
        eventually(lambda: [counts(api, kind, name) for name in ("main", "done", "checked")],
                   [(2, 2, 2), (0, 0, 0), (0, 1, 0)])
    eventually(lambda: api.status("Cohort", "org")["workloads"], {"admitted": 2, "pending": 2})
    eventually(lambda: api.status("ResourceFlavor", "default")["resources"][0]["promised"], "12")
    first.stop()
    before = writes(), events(), states(api)

    start_controller("--fair-sharing")
    catch_up(api)
    time.sleep(0.5)  # figures yield to the marker
    assert (writes(), events(), states(api)) == before
    assert figures(api, "done", "used", kind="ClusterQueue") == ("0",)


def test_audit_mode_counts_workloads_and_writes_nothing_to_them(plane, api, controller_kubeconfig, start_controller):
    enforcing = start_controller()
    open_queue(api, preemption={"withinClusterQueue": "LowerPriority"})
    submit(api, workload("running", cpu=3))
    enforcing.stop()
    api.patch("Workload", "running", {"spec": {"active": False}})
    api.create_all(workload("fits"), workload("urgent", cpu=4, priority=9), workload("lost", queue="absent"))
    before, earlier = api.list("Workload"), len(plane.writes(identity.user("audit")))

    auditing = start_controller("--mode=audit", kubeconfig=controller_kubeconfig(plane, "audit"))
    for kind in "ClusterQueue", "LocalQueue":
        eventually(lambda: counts(api, kind), (2, 1, 1))
    auditing.stop()
    writes = plane.writes(identity.user("audit"))[earlier:]
    assert writes and to_workloads(writes) == [] and api.list("Workload") == before
