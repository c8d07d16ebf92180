"""The status of ResourceFlavors and ClusterQueues, and of objects that are invalid or ask for what cohortd lacks."""

import pytest

from testbed import eventually
from testbed.figures import cells, figures
from testbed.objects import (cluster_queue, cohort, local_queue, multikueue_config, namespace, node, pod, quota,
                             resource_flavor, resource_groups)

pytestmark = pytest.mark.usefixtures("controller")


def cpu(amount):
    return {"default": {"cpu": amount}}


def test_a_flavor_sums_its_ready_schedulable_nodes(api):
    memory = "aliyun.com/gpu-mem"
    size, big = {"cpu": 8, memory: 16}, {"size": "big"}
    api.create_all(
        resource_flavor("big", big), node("a", size, labels=big), node("b", size, labels=big), node("small", size),
        node("down", size, labels=big, ready=False), node("cordoned", size, labels=big, unschedulable=True),
        cohort("tree", {"big": {"cpu": 5}}), cluster_queue("in-tree", {"big": {"cpu": 6}}, cohort="tree"),
        cluster_queue("alone", {"big": {"cpu": 7}}),
        pod("runs", {"cpu": 3, memory: 4}, node="a"), pod("ends", {"cpu": 2}, node="b"),
        *(pod(f"on-{name}", {"cpu": 1}, node=name) for name in ("small", "down", "cordoned")))
    api.delete("Pod", "ends", grace_seconds=600)

    def resources():
        return {r["name"]: (r["capacity"], r["allocated"], r["releasing"], r["idle"], r["promised"])
                for r in api.status("ResourceFlavor", "big")["resources"]}

    eventually(resources, {"cpu": ("16", "5", "2", "11", "18"), memory: ("32", "4", "0", "28", "0"),
                           "pods": ("220", "2", "1", "218", "0")})
    assert api.status("ResourceFlavor", "big")["nodes"] == 2

    api.patch("Node", "cordoned", {"spec": {"unschedulable": False}})
    eventually(lambda: resources()["cpu"], ("24", "6", "2", "18", "18"))
    api.delete("Node", "a")
    eventually(lambda: resources()["cpu"], ("16", "3", "2", "13", "18"))


def test_a_queue_over_its_borrowing_limit_shows_there_and_in_its_cohort(api):
    api.create_all(node("n", {"cpu": 32}), cohort("root"), cohort("team", cpu(10), parent="root"),
                   cluster_queue("q", cpu(quota(2, borrow=1)), cohort="team"), local_queue("lq", "q"),
                   pod("p", {"cpu": 4}, node="n", queue="lq"))
    eventually(lambda: cells(api.status("ClusterQueue", "q")), {("default", "cpu"): {
        "nominal": "2", "used": "4", "allocated": "4", "releasing": "0", "borrowed": "2", "lent": "0",
        "available": "0", "capacity": "32"}})
    for kind, name in ("ClusterQueue", "q"), ("Cohort", "team"):
        eventually(lambda: api.reason(kind, name, "WithinLimits"), ("False", "BorrowingLimitExceeded"))
    eventually(lambda: figures(api, "root", "used"), ("4",))
    assert api.reason("Cohort", "root", "WithinLimits")[0] == "True"


def test_a_queue_is_active_while_it_has_its_flavors_and_is_not_stopped(api):
    api.create(cluster_queue("q", cpu(1)))
    eventually(lambda: api.reason("ClusterQueue", "q", "Active"), ("False", "FlavorNotFound"))
    api.create(resource_flavor("default"))
    eventually(lambda: api.reason("ClusterQueue", "q", "Active"), ("True", "Ready"))
    api.patch("ClusterQueue", "q", {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: api.reason("ClusterQueue", "q", "Active"), ("False", "Stopped"))


def test_each_fault_that_the_schema_lets_through_is_named(api):
    group, = resource_groups(cpu(1))
    cases = [
        (cohort("mismatch", resourceGroups=[{**group, "coveredResources": ["memory"]}]),
         "spec.resourceGroups[0].flavors[0]"),
        (cohort("resource-twice", resourceGroups=[group, *resource_groups({"other": {"cpu": 1}})]),
         "spec.resourceGroups[1].coveredResources[0]"),
        (cohort("flavor-twice", resourceGroups=[group, *resource_groups({"default": {"memory": 1}})]),
         "spec.resourceGroups[1].flavors[0]"),
        (cluster_queue("lends-too-much", cpu(quota(1, lend=2)), cohort="root"), "lendingLimit"),
    ]
    for obj, field in cases:
        kind, name = obj["kind"], api.create(obj)["metadata"]["name"]
        eventually(lambda: api.reason(kind, name, "Active"), ("False", "InvalidSpec"))
        assert field in api.condition(kind, name, "Active")["message"]
        assert api.status(kind, name)["summary"]["state"] == "Invalid"


def test_an_invalid_member_gives_no_quota_and_keeps_its_charges(api):
    valid = resource_groups(cpu(4))
    api.create_all(cohort("root", cpu(10)), cohort("team", cpu(4), parent="root"), namespace("t", cohort="team"),
                   pod("p", {"cpu": 3}, namespace="t", node="n"))
    eventually(lambda: figures(api, "root", "nominal", "used", "available"), ("14", "3", "11"))
    api.patch("Cohort", "team", {"spec": {"resourceGroups": valid + resource_groups({"default": {"memory": 1}})}})
    eventually(lambda: figures(api, "root", "nominal", "used", "available"), ("10", "3", "7"))
    api.patch("Cohort", "team", {"spec": {"resourceGroups": valid}})
    eventually(lambda: figures(api, "root", "nominal", "used", "available"), ("14", "3", "11"))
    eventually(lambda: api.reason("Cohort", "team", "Active")[0], "True")


@pytest.mark.parametrize("obj, field", [
    (cluster_queue("x", admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}), "admissionScope"),
    (cluster_queue("x", concurrentAdmissionPolicy={"migration": {"mode": "TryPreferredFlavors"}}),
     "concurrentAdmissionPolicy"),
    (multikueue_config("x", "worker", quotaManagement="Automated"), "quotaManagement"),
], ids=lambda value: value if isinstance(value, str) else value["kind"])
def test_a_field_that_is_not_acted_on_is_named(api, obj, field):
    api.create(obj)
    condition = eventually(lambda: api.condition(obj["kind"], "x", "FieldsIgnored"))
    assert condition["status"] == "True"
    assert f"spec.{field}" in condition["message"]
    eventually(lambda: [event["type"] for event in api.events(obj["kind"], "x") if field in event["note"]], ["Warning"])


def test_fields_ignored_goes_with_the_field(api):
    def types():
        return {condition["type"] for condition in api.status("ClusterQueue", "q")["conditions"]}

    api.create(cluster_queue("q", admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}))
    eventually(lambda: "FieldsIgnored" in types())
    api.patch("ClusterQueue", "q", {"spec": {"admissionScope": None}})
    eventually(types, {"Active", "WithinLimits"})
