"""The figures and conditions of a Cohort, on a cluster that holds still or changes one thing."""

import pytest

from testbed import eventually
from testbed.figures import amount, cells, figures
from testbed.objects import (GPU, cluster_queue, cohort, container, local_queue, namespace, node, pod, quota,
                             resource_flavor)

pytestmark = pytest.mark.usefixtures("controller")


def cpu(amount):
    return {"default": {"cpu": amount}}


def test_kubectl_prints_the_table(plane, api):
    api.create_all(
        node("n", {"cpu": 64, "memory": "256Gi", GPU: 24}), cohort("org"),
        cohort("research", {"a100": {"cpu": 16, "memory": "64Gi", GPU: 16}}, parent="org"),
        cohort("serving", {"a100": {"cpu": 32, "memory": "128Gi", GPU: 8}}, parent="org"),
        namespace("research", cohort="research"), namespace("serving", cohort="serving"),
        pod("train", {"cpu": 12, "memory": "40Gi", GPU: 18}, namespace="research", node="n"),
        pod("serve", {"cpu": 8, "memory": "32Gi", GPU: 2}, namespace="serving", node="n"))

    def table_without_age():
        header, *rows = plane.kubectl("get", "cohorts").splitlines()
        return [line[:header.index("AGE")].rstrip() for line in [header, *rows]]

    eventually(table_without_age, [
        "NAME       PARENT   STATE       CPU     MEMORY       GPU     BORROWED   LENT",
        "org                 OK          20/48   72Gi/192Gi   20/24",
        "research   org      Borrowing   12/16   40Gi/64Gi    18/16   gpu 2",
        "serving    org      Lending     8/32    32Gi/128Gi   2/8                gpu 2",
    ])


def test_every_figure_of_a_borrowing_cohort(api):
    api.create_all(
        resource_flavor("a100", {"gpu": "a100"}), node("a", {GPU: 24}, labels={"gpu": "a100"}), node("other", {GPU: 8}),
        cohort("org"), cohort("research", {"a100": {GPU: 16}}, parent="org"),
        cohort("serving", {"a100": {GPU: quota(8, lend=6)}}, parent="org"), namespace("r", cohort="research"),
        pod("runs", {GPU: 17, "cpu": 1}, namespace="r", node="a"), pod("ends", {GPU: 1}, namespace="r", node="a"),
        pod("waits", {GPU: 4}, namespace="r"), pod("strays", {GPU: 2}, namespace="r", node="other"))
    api.delete("Pod", "ends", "r", grace_seconds=600)

    # The tree has no quota for cpu, so that is not charged.
    eventually(lambda: cells(api.status("Cohort", "research")), {("a100", GPU): {
        "nominal": "16", "used": "18", "allocated": "18", "releasing": "1", "borrowed": "2", "lent": "0",
        "available": "4", "capacity": "24"}})
    eventually(lambda: api.status("Cohort", "research")["pods"], {"live": 3, "pending": 1, "unmatched": 1})
    eventually(lambda: figures(api, "serving", "lent", "available", flavor="a100", resource=GPU), ("2", "6"))
    status = api.status("Cohort", "research")
    assert status["observedGeneration"] == 1
    assert {c["type"]: (c["status"], c["observedGeneration"]) for c in status["conditions"]} == {
        "Active": ("True", 1), "WithinLimits": ("True", 1), "Backed": ("True", 1)}


def test_a_failed_gpu_changes_only_backed(api):
    api.create_all(*(node(f"n{i}", {GPU: 8}) for i in range(4)), cohort("c", {"default": {GPU: 32}}),
                   namespace("t", cohort="c"), pod("p", {GPU: 4}, namespace="t", node="n0"))
    eventually(lambda: figures(api, "c", "used", "capacity", resource=GPU), ("4", "32"))
    before = api.status("Cohort", "c")
    assert api.reason("Cohort", "c", "Backed")[0] == "True"

    api.patch_status("Node", "n3", {"allocatable": {GPU: "7"}})
    eventually(lambda: api.reason("Cohort", "c", "Backed"), ("False", "InsufficientCapacity"))
    assert "short by 1" in api.condition("Cohort", "c", "Backed")["message"]
    after = api.status("Cohort", "c")
    before["flavors"][0]["resources"][0]["capacity"] = "31"
    for status in before, after:
        status["conditions"] = [condition for condition in status["conditions"] if condition["type"] != "Backed"]
    assert after == before


def test_a_lone_queue_whose_quota_drops_exceeds_it_and_borrows_nothing(api):
    api.create_all(cluster_queue("q", cpu(4)), local_queue("lq", "q"), pod("p", {"cpu": 3}, node="n", queue="lq"))
    eventually(lambda: figures(api, "q", "used", "available", kind="ClusterQueue"), ("3", "1"))
    api.patch("ClusterQueue", "q", {"spec": cluster_queue("q", cpu(1))["spec"]})
    eventually(lambda: api.reason("ClusterQueue", "q", "WithinLimits"), ("False", "QuotaExceeded"))
    assert figures(api, "q", "nominal", "used", "borrowed", "available", kind="ClusterQueue") == ("1", "3", "0", "0")


def test_usage_inside_kept_quota_frees_nothing_for_the_parent(api):
    api.create_all(cohort("root"), cohort("child", cpu(quota(10, lend=4)), parent="root"),
                   namespace("t", cohort="child"),
                   pod("three", {"cpu": 3}, namespace="t", node="n"), pod("five", {"cpu": 5}, namespace="t", node="n"))
    eventually(lambda: figures(api, "root", "used", "available"), ("8", "2"))
    api.delete("Pod", "five", "t")
    eventually(lambda: figures(api, "root", "used", "available"), ("3", "4"))


def test_an_unset_borrowing_limit_is_not_zero(api):
    api.create_all(cohort("root", cpu(10)), cohort("unset", cpu(2), parent="root"),
                   cohort("zero", cpu(quota(2, borrow=0)), parent="root"))
    for name in "unset", "zero":
        api.create_all(namespace(name, cohort=name), pod("p", {"cpu": 3}, namespace=name, node="n"))
    eventually(lambda: figures(api, "unset", "borrowed", "available"), ("1", "8"))
    eventually(lambda: figures(api, "zero", "borrowed", "available"), ("1", "0"))
    assert api.reason("Cohort", "unset", "WithinLimits")[0] == "True"
    assert api.reason("Cohort", "zero", "WithinLimits") == ("False", "BorrowingLimitExceeded")


def test_an_unset_lending_limit_is_not_zero(api):
    api.create_all(cohort("root"), cohort("unset", cpu(4), parent="root"),
                   cohort("zero", cpu(quota(4, lend=0)), parent="root"), cohort("taker", cpu(0), parent="root"),
                   namespace("t", cohort="taker"))
    eventually(lambda: figures(api, "taker", "nominal", "available"), ("0", "4"))

    api.create(pod("five", {"cpu": 5}, namespace="t", node="n"))
    eventually(lambda: api.reason("Cohort", "root", "WithinLimits"), ("False", "LendingLimitExceeded"))
    eventually(lambda: [figures(api, name, "lent") for name in ("unset", "zero")], [("4",), ("0",)])

    api.create(pod("four", {"cpu": 4}, namespace="t", node="n"))
    eventually(lambda: api.reason("Cohort", "root", "WithinLimits"), ("False", "QuotaExceeded"))


def test_huge_quotas_saturate(api):
    api.create_all(cohort("root"), cohort("a", cpu("1E"), parent="root"), cohort("b", cpu("1E"), parent="root"),
                   namespace("t", cohort="a"), pod("p", {"cpu": 3}, namespace="t", node="n"))
    most = f"{2 ** 63 - 1}m"
    for name in "root", "a":
        eventually(lambda: figures(api, name, "nominal", "used", "borrowed", "available"), (most, "3", "0", most))
        assert api.status("Cohort", name)["summary"]["state"] == "OK"


def test_quantities_are_read_by_value(api):
    spellings = {"220M": 220_000_000, "0.5Gi": 1 << 29, "1e3": 1000, ".5": 1, "100m": 1, 12345: 12345,
                 5000000000000001: 5000000000000001}
    for index, spelling in enumerate(spellings):
        api.create(cohort(f"c{index}", {"default": {"memory": spelling}}))
    eventually(lambda: [amount("memory", *figures(api, f"c{index}", "nominal", resource="memory"))
                        for index in range(len(spellings))], list(spellings.values()))
    assert figures(api, "c1", "nominal", resource="memory") == ("512Mi",)


def test_an_init_container_runs_beside_the_sidecars_before_it(api):
    init = [container("sidecar", {"cpu": "100m"}, restartPolicy="Always"), container("init", {"cpu": "200m"})]
    api.create_all(cohort("c", cpu(1)), namespace("t", cohort="c"),
                   pod("p", {"cpu": "100m"}, namespace="t", node="n", initContainers=init))
    eventually(lambda: figures(api, "c", "used"), ("300m",))


def test_a_pod_resized_in_place_breaks_the_limit(api):
    # The API server resizes only a pod whose kubelet has reported its resources.
    running = {"name": "main", "image": "i", "imageID": "i", "ready": True, "restartCount": 0, "state": {"running": {}},
               "resources": {"requests": {"cpu": "1"}}, "allocatedResources": {"cpu": "1"}}
    api.create_all(cohort("c", cpu(4)), namespace("t", cohort="c"), node("n", {"cpu": 16}),
                   {**pod("p", {"cpu": 1}, namespace="t", node="n"),
                    "status": {"phase": "Running", "containerStatuses": [running]}})
    eventually(lambda: figures(api, "c", "used"), ("1",))
    api.patch("Pod", "p", {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "8"}}}]}}, "t",
              subresource="resize", content_type="application/strategic-merge-patch+json")
    eventually(lambda: figures(api, "c", "used"), ("8",))
    assert api.reason("Cohort", "c", "WithinLimits") == ("False", "QuotaExceeded")


def test_finished_pods_count_nowhere(api):
    api.create_all(resource_flavor("default"), node("n", {"cpu": 16}), cohort("c", cpu(16)), namespace("t", cohort="c"),
                   pod("succeeded", {"cpu": 4}, namespace="t", node="n", phase="Succeeded"),
                   pod("failed", {"cpu": 2}, namespace="t", node="n", phase="Failed"),
                   pod("running", {"cpu": 1}, namespace="t", node="n", phase="Running"))
    eventually(lambda: figures(api, "c", "used", "allocated"), ("1", "1"))
    assert api.status("Cohort", "c")["pods"] == {"live": 1, "pending": 0, "unmatched": 0}
    eventually(lambda: {r["name"]: r["allocated"] for r in api.status("ResourceFlavor", "default")["resources"]},
               {"cpu": "1", "pods": "1"})


def test_a_fraction_of_a_core_is_not_rounded(api):
    api.create_all(node("n", {"cpu": "1900m"}), cohort("one", cpu(1)), cohort("two", cpu(2)))
    eventually(lambda: [figures(api, name, "capacity") for name in ("one", "two")], [("1900m",)] * 2)
    assert [api.reason("Cohort", name, "Backed")[0] for name in ("one", "two")] == ["True", "False"]
