"""Status as the shape of a tree changes."""

import pytest

from testbed import eventually
from testbed.churn import Churn
from testbed.figures import figures
from testbed.objects import cluster_queue, cohort, local_queue, namespace, pod
from testbed.truth import differences, wait_for_truth


def cpu(amount):
    return {"default": {"cpu": amount}}


def summary(api, name, *columns):
    return tuple(api.status("Cohort", name)["summary"][column] for column in columns)


def test_a_cycle_is_reported_and_recovers(api, controller):
    api.create_all(cohort("a", cpu(1), parent="b"), cohort("b", cpu(2), parent="a"),
                   cluster_queue("q", cpu(4), cohort="a"), local_queue("lq", "q"),
                   pod("p", {"cpu": 3}, node="n", queue="lq"))
    for name, cycle in ("a", "a -> b -> a"), ("b", "b -> a -> b"):
        eventually(lambda: api.reason("Cohort", name, "Active"), ("False", "CycleDetected"))
        assert cycle in api.condition("Cohort", name, "Active")["message"]
        assert summary(api, name, "state") == ("Invalid",)
    api.create(cohort("other", cpu(5)))
    eventually(lambda: summary(api, "other", "state", "cpu"), ("OK", "0/5"))

    api.patch("Cohort", "b", {"spec": {"parentName": None}})
    eventually(lambda: [summary(api, name, "state", "cpu") for name in "ab"], [("OK", "3/5"), ("OK", "3/7")])
    assert [api.reason("Cohort", name, "Active")[0] for name in "ab"] == ["True", "True"]


@pytest.mark.parametrize("child", [cohort("child", cpu(10), parent="middle"),
                                   cluster_queue("child", cpu(10), cohort="middle")], ids=lambda obj: obj["kind"])
def test_a_deleted_member_takes_its_quota_from_every_ancestor(api, controller, child):
    def ancestors():
        return [figures(api, name, "nominal", "available") for name in ("root", "middle")]

    api.create_all(cohort("root", cpu(1)), cohort("middle", cpu(2), parent="root"), child)
    eventually(ancestors, [("13", "13"), ("12", "13")])
    api.delete(child["kind"], "child")
    eventually(ancestors, [("3", "3"), ("2", "3")])


def test_children_share_through_an_implicit_parent_and_carry_its_failure(api, controller):
    def limits():
        return [api.reason("Cohort", name, "WithinLimits") for name in "ab"]

    api.create_all(cohort("a", cpu(2), parent="org"), cohort("b", cpu(4), parent="org"), namespace("t", cohort="a"),
                   pod("five", {"cpu": 5}, namespace="t", node="n"))
    eventually(lambda: [figures(api, name, "borrowed", "lent", "available") for name in "ab"],
               [("3", "0", "1"), ("0", "3", "1")])

    api.create(pod("two", {"cpu": 2}, namespace="t", node="n"))
    eventually(limits, [("False", "QuotaExceeded")] * 2)
    assert [obj["metadata"]["name"] for obj in api.list("Cohort")] == ["a", "b"]

    # Once the root has an object, the failure is its own.
    api.create(cohort("org"))
    eventually(lambda: api.reason("Cohort", "org", "WithinLimits"), ("False", "QuotaExceeded"))
    eventually(lambda: [status for status, _ in limits()], ["True", "True"])
    api.delete("Cohort", "org")
    eventually(limits, [("False", "QuotaExceeded")] * 2)


def test_a_subtree_takes_its_quota_and_usage_to_a_new_parent(api, controller):
    def columns():
        return [summary(api, name, "parent", "cpu", "borrowed") for name in ("old", "new", "team")]

    api.create_all(cohort("old", cpu(10)), cohort("new", cpu(20)), cohort("team", cpu(1), parent="old"),
                   cluster_queue("q", cpu(2), cohort="team"), local_queue("lq", "q"),
                   pod("p", {"cpu": 5}, node="n", queue="lq"))
    eventually(columns, [("", "5/13", ""), ("", "0/20", ""), ("old", "5/3", "cpu 2")])
    api.patch("Cohort", "team", {"spec": {"parentName": "new"}})
    eventually(columns, [("", "0/10", ""), ("", "5/23", ""), ("new", "5/3", "cpu 2")])
    eventually(lambda: figures(api, "q", "available", kind="ClusterQueue"), ("18",))


def test_old_spellings_build_the_same_tree(api, controller):
    def old(obj, version, **spec):
        return {**obj, "apiVersion": f"kueue.x-k8s.io/{version}", "spec": {**obj["spec"], **spec}}

    api.create_all(old(cohort("root"), "v1alpha1"), old(cohort("alpha", cpu(1)), "v1alpha1", parent="root"),
                   old(cohort("beta", cpu(2)), "v1beta1", parentName="alpha"),
                   old(cluster_queue("q", cpu(4)), "v1beta1", cohort="beta",
                       flavorFungibility={"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}),
                   old(local_queue("lq", "q"), "v1beta1"), pod("p", {"cpu": 3}, node="n", queue="lq"))
    eventually(lambda: [summary(api, name, "parent", "cpu") for name in ("root", "alpha", "beta")],
               [("", "3/7"), ("root", "3/7"), ("alpha", "3/6")])
    through_v1alpha1 = api.request("GET", "/apis/kueue.x-k8s.io/v1alpha1/cohorts/alpha")
    assert through_v1alpha1["status"]["summary"]["cpu"] == "3/7"


@pytest.mark.parametrize("seed", [1, 2])
def test_status_follows_random_changes(api, start_controller, seed):
    churn = Churn(api, seed)
    assert differences(api), "the reference must notice a missing status"
    start_controller()
    for _ in range(3):
        churn.step(25)
        wait_for_truth(api)
