"""Kueue's metrics on Workloads, under its names and labels."""

import math

from testbed import eventually, monitoring
from testbed.fault_proxy import Answer
from testbed.objects import admission_check, cohort, workload
from testbed.queues import open_queue
from testbed.workloads import answer_check, expect, submit

QUEUE = {"cluster_queue": "main"}
LOCAL = {"name": "main", "namespace": "default"}
CELL = {"flavor": "default", "resource": "cpu"}
BATCH = {**QUEUE, "priority_class": "batch"}

EXPECTED = [
    ("kueue_quota_reserved_workloads_total", BATCH, 3),
    ("kueue_quota_reserved_wait_time_seconds_count", BATCH, 3),
    ("kueue_admitted_workloads_total", BATCH, 2),
    ("kueue_admission_wait_time_seconds_count", BATCH, 2),
    ("kueue_admission_wait_time_seconds_bucket", {**BATCH, "le": "160"}, 2),
    ("kueue_admission_checks_wait_time_seconds_count", BATCH, 2),
    ("kueue_evicted_workloads_total", {**BATCH, "reason": "Preempted", "underlying_cause": ""}, 1),
    ("kueue_evicted_workloads_total", {**BATCH, "reason": "Deactivated", "underlying_cause": "AdmissionCheck"}, 1),
    ("kueue_preempted_workloads_total", {"preempting_cluster_queue": "main", "reason": "InClusterQueue"}, 1),
    ("kueue_pending_workloads", {**QUEUE, "status": "active"}, 0),
    ("kueue_pending_workloads", {**QUEUE, "status": "inadmissible"}, 1),
    ("kueue_reserving_active_workloads", QUEUE, 2),
    ("kueue_admitted_active_workloads", QUEUE, 1),
    ("kueue_cohort_subtree_admitted_active_workloads", {"cohort": "org"}, 1),
    ("kueue_cluster_queue_resource_reservation", {**QUEUE, **CELL, "cohort": "org"}, 3.5),
    ("kueue_cluster_queue_resource_usage", {**QUEUE, **CELL, "cohort": "org"}, 1.5),
    ("kueue_cluster_queue_weighted_share", {**QUEUE, "cohort": "org"}, 375),
    ("kueue_cohort_weighted_share", {"cohort": "org"}, 0),
    ("kueue_local_queue_pending_workloads", {**LOCAL, "status": "inadmissible"}, 1),
    ("kueue_local_queue_reserving_active_workloads", LOCAL, 2),
    ("kueue_local_queue_admitted_active_workloads", LOCAL, 1),
    ("kueue_local_queue_resource_reservation", {**LOCAL, **CELL}, 3.5),
    ("kueue_local_queue_resource_usage", {**LOCAL, **CELL}, 1.5),
]


def batch(name, cpu, priority):
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "batch"}
    return workload(name, cpu=cpu, priority=priority, priorityClassRef=reference)


def missing(monitor):
    samples = monitor.samples()
    return [(name, labels, value) for name, labels, value in EXPECTED
            if (name, {**labels, "replica_role": "standalone"}, value) not in samples]


def test_they_count_what_happened_and_go_with_their_queue(api, start_controller):
    api.create_all(cohort("org", {"default": {"cpu": 2}}), admission_check("budget"))
    monitor = monitoring.Monitor(start_controller("--fair-sharing", monitoring.FLAG))
    open_queue(api, cpu=2, cohort="org", preemption={"withinClusterQueue": "LowerPriority"},
               admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    for name, cpu, priority in ("victim", 2, 1), ("running", "1500m", 5):
        submit(api, batch(name, cpu, priority), "QuotaReserved")
        answer_check(api, name, "budget", "Ready")
        expect(api, **{name: "Admitted"})
    api.create(batch("urgent", 2, 9))
    expect(api, victim="Evicted")
    api.delete("Workload", "victim")
    expect(api, urgent="QuotaReserved")
    answer_check(api, "urgent", "budget", "Rejected")
    submit(api, batch("large", 9, 0), "ExceedsMaxQuota")

    eventually(lambda: missing(monitor), [])
    assert monitoring.promtool("check", "metrics", stdin=monitor.get("/metrics")[1]) == (0, "")

    for kind in "Workload", "LocalQueue":
        api.delete_all(kind, "default")
    api.delete("ClusterQueue", "main")
    eventually(lambda: [sample for sample in monitor.samples() if "main" in sample.labels.values()], [])


def test_waiters_and_shares_are_as_kueue_reports_them(api, start_controller):
    api.create(cohort("org", {"default": {"cpu": 3}}))
    monitor = monitoring.Monitor(start_controller("--fair-sharing", monitoring.FLAG))
    open_queue(api, "strict", cpu=0, cohort="org", queueingStrategy="StrictFIFO")
    open_queue(api, "weightless", cpu=0, cohort="org", fairSharing={"weight": 0},
               preemption={"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "LowerPriority"})
    submit(api, workload("first", queue="strict", cpu=1), "Admitted")
    submit(api, workload("victim", queue="weightless", cpu=2), "Admitted")
    submit(api, workload("preemptor", queue="weightless", cpu=2, priority=9), "WaitingForPreemptedWorkloads")
    submit(api, workload("small", queue="weightless", cpu=1), "WaitingForQuota")
    submit(api, workload("head", queue="strict", cpu=3), "WaitingForQuota")
    submit(api, workload("later", queue="strict", cpu=1), "PendingEvaluation")

    for queue, status, count in [("strict", "active", 2), ("strict", "inadmissible", 0),
                                 ("weightless", "active", 1), ("weightless", "inadmissible", 1)]:
        assert monitor.value("kueue_pending_workloads", cluster_queue=queue, status=status) == count
        assert monitor.value("kueue_local_queue_pending_workloads", name=queue, status=status) == count
    assert monitor.value("kueue_cluster_queue_weighted_share", cluster_queue="strict") == 1000 / 3
    assert math.isnan(monitor.value("kueue_cluster_queue_weighted_share", cluster_queue="weightless"))


def test_an_admission_counts_though_the_workload_has_gone_when_the_answer_comes(api, proxy, start_proxied):
    monitor = monitoring.Monitor(start_proxied(monitoring.FLAG))
    open_queue(api)

    def answer_late(request):
        if not request.path.endswith("/workloads/brief/status"):
            return None
        _, body = api.send("PATCH", request.target, request.body, request.headers["Content-Type"])
        api.delete("Workload", "brief")
        eventually(lambda: monitor.value("cohortd_cached_objects", kind="Workload"), 0)
        return Answer(200, body=body)

    proxy.rule = answer_late
    api.create(workload("brief"))
    eventually(lambda: monitor.value("kueue_admitted_workloads_total", **QUEUE), 1)
