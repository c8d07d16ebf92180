"""Kueue's fields, conditions, reasons and Events, on Workloads and on what is above them."""

from testbed import eventually
from testbed.figures import figures
from testbed.job_objects import job
from testbed.jobs import expect_workloads
from testbed.objects import (GPU, admission_check, cluster_queue, cohort, local_queue, pod_set, resource_flavor,
                             workload)
from testbed.queues import counts, open_queue
from testbed.workloads import answer_check, conditions, expect, finish, message, submit


def summary(found):
    return {name: (entry["status"], entry["reason"]) for name, entry in conditions(found).items()}


def events(api, name):
    return [(event["type"], event["reason"]) for event in api.events("Workload", name)]


def test_an_admitted_workload(api, controller):
    open_queue(api, quotas={"default": {"cpu": 8, "memory": "8Gi"}, "a100": {GPU: 4}})
    found = submit(api, workload("job", pod_set({"cpu": "500m", "memory": "512Mi"}, "driver"),
                                 pod_set({"cpu": 2, GPU: 1}, "workers", count=3)))

    assert found["status"]["admission"] == {"clusterQueue": "main", "podSetAssignments": [
        {"name": "driver", "count": 1, "flavors": {"cpu": "default", "memory": "default"},
         "resourceUsage": {"cpu": "500m", "memory": "512Mi"}},
        {"name": "workers", "count": 3, "flavors": {"cpu": "default", GPU: "a100"},
         "resourceUsage": {"cpu": "6", GPU: "3"}}]}
    assert summary(found) == {"QuotaReserved": ("True", "QuotaReserved"), "Admitted": ("True", "Admitted")}
    assert {entry["observedGeneration"] for entry in conditions(found).values()} == {1}
    assert "finalizers" not in found["metadata"]
    eventually(lambda: sorted(events(api, "job")), [("Normal", "Admitted"), ("Normal", "QuotaReserved")])


def test_a_waiting_workload(api, controller):
    open_queue(api, quotas={"default": {"cpu": 4, "memory": "8Gi"}})
    submit(api, workload("first", cpu=3))
    found = submit(api, workload("second", pod_set({"cpu": 1, "memory": "1Gi"}, count=3)), "WaitingForQuota")

    assert "admission" not in found["status"]
    assert summary(found) == {"QuotaReserved": ("False", "WaitingForQuota"), "Admitted": ("False", "NoReservation")}
    assert found["status"]["resourceRequests"] == [{"name": "main", "resources": {"cpu": "3", "memory": "3Gi"}}]
    eventually(lambda: events(api, "second"), [("Warning", "WaitingForQuota")])
    assert api.events("Workload", "second")[0]["note"] == message(api, "second")

    finish(api, "first")
    expect(api, second="Admitted")


def test_queues_and_cohorts_tell_reserved_from_admitted(api, controller):
    def totals(kind, field):
        flavor, = api.status(kind, "main")[field]
        return flavor["name"], flavor["resources"]

    api.create_all(cohort("org", {"default": {"cpu": 3}}), admission_check("budget"))
    open_queue(api, cpu=2, cohort="org", admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    submit(api, workload("running", cpu="2500m"), "QuotaReserved")
    answer_check(api, "running", "budget", "Ready")
    submit(api, workload("reserved", cpu=2), "QuotaReserved")
    submit(api, workload("waiting", cpu=2), "WaitingForQuota")

    for kind in "ClusterQueue", "LocalQueue":
        eventually(lambda: counts(api, kind), (1, 2, 1))
    assert totals("ClusterQueue", "flavorsReservation") == (
        "default", [{"name": "cpu", "total": "4500m", "borrowed": "2500m"}])
    assert totals("ClusterQueue", "flavorsUsage") == (
        "default", [{"name": "cpu", "total": "2500m", "borrowed": "500m"}])
    assert totals("LocalQueue", "flavorsReservation") == ("default", [{"name": "cpu", "total": "4500m"}])
    assert totals("LocalQueue", "flavorsUsage") == ("default", [{"name": "cpu", "total": "2500m"}])
    eventually(lambda: api.status("Cohort", "org")["workloads"], {"admitted": 1, "pending": 1})
    assert figures(api, "org", "used", "allocated", "available") == ("4500m", "0", "500m")
    assert "fairSharing" not in api.status("ClusterQueue", "main")

    api.delete_all("Workload", "default")
    for kind in "ClusterQueue", "LocalQueue":
        eventually(lambda: counts(api, kind), (0, 0, 0))
    assert totals("LocalQueue", "flavorsUsage") == ("default", [{"name": "cpu", "total": "0"}])


def test_a_queue_says_what_it_lacks_and_admits_once_it_has_it(api, controller):
    api.create(local_queue("main", "main"))
    submit(api, workload("job"), "Misconfigured")
    eventually(lambda: api.reason("LocalQueue", "main", "Active"), ("False", "ClusterQueueDoesNotExist"))

    api.create(cluster_queue("main", {"default": {"cpu": 1}}))
    eventually(lambda: api.reason("ClusterQueue", "main", "Active"), ("False", "FlavorNotFound"))
    eventually(lambda: api.reason("LocalQueue", "main", "Active"), ("False", "ClusterQueueIsInactive"))
    expect(api, job="Suspended")
    assert "ResourceFlavor default does not exist" in message(api, "job")

    api.create(resource_flavor("default"))
    expect(api, job="Admitted")
    for kind in "ClusterQueue", "LocalQueue":
        eventually(lambda: api.reason(kind, "main", "Active"), ("True", "Ready"))


def test_weighted_share(api, start_controller):
    def share(kind, name):
        return api.status(kind, name)["fairSharing"]["weightedShare"]

    api.create_all(cohort("org", {"default": {"cpu": 10}}), cohort("team", parent="org", fairSharing={"weight": 3}))
    start_controller("--fair-sharing")
    open_queue(api, "heavy", cpu=2, cohort="team", fairSharing={"weight": 2})
    open_queue(api, "weightless", cpu=0, cohort="org", fairSharing={"weight": 0})
    eventually(lambda: share("ClusterQueue", "weightless"), 0)
    submit(api, workload("a", cpu=6, queue="heavy"))
    submit(api, workload("b", cpu=1, queue="weightless"))

    # Each borrows 4 of the 12 that there are: 333.3 thousandths, divided by the weight and rounded up.
    eventually(lambda: (share("ClusterQueue", "heavy"), share("Cohort", "team"), share("Cohort", "org")), (167, 112, 0))
    eventually(lambda: share("ClusterQueue", "weightless"), 2 ** 63 - 1)


def test_a_queue_lists_flavors_in_its_own_order_and_shows_that_it_is_stopped(plane, api, controller):
    def states():
        rows = plane.kubectl("get", "cq/main", "lq/main", "--no-headers").splitlines()
        return [word for row in rows for word in row.split() if word in ("OK", "Lending", "Stopped", "Ready")]

    open_queue(api, quotas={"spot": {"cpu": 4}, "on-demand": {"cpu": 4}, "a100": {GPU: 1}}, cohort="org")
    for kind in "ClusterQueue", "LocalQueue":
        for field in "flavorsReservation", "flavorsUsage":
            eventually(lambda: [flavor["name"] for flavor in api.status(kind, "main")[field]],
                       ["spot", "on-demand", "a100"])

    open_queue(api, "borrower", quotas={"spot": {"cpu": 0}}, cohort="org")
    submit(api, workload("guest", queue="borrower"))
    eventually(states, ["Lending", "Ready"])
    api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually(states, ["Stopped"])
    api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "None"}})
    eventually(states, ["Lending", "Ready"])


def test_one_job_is_no_backlog(api, controller):
    open_queue(api)
    for number in 1, 2, 3:
        api.create(job(f"job-{number}", suspend=True))
        expect_workloads(api, **{f"job-{number}": "Admitted"})
        # During a backlog this takes 5 s.
        eventually(lambda: counts(api, "ClusterQueue"), (0, number, number), timeout=3.5)
