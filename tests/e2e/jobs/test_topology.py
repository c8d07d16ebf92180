"""Topology-aware scheduling, with the real Job controller and kube-scheduler."""

import pytest

from testbed import autoscaler, eventually, job_objects, jobs, objects, queues, racks
from testbed.client import ApiError
from testbed.jobs import expect_pods
from testbed.objects import GPU
from testbed.racks import RACK, gang


@pytest.fixture
def start(api, serve):
    """start(*nodes, **queue_spec): quota is ample, so only the nodes can hold a job back."""
    def run(*nodes, **spec):
        api.create_all(racks.topology(), racks.flavor(), *nodes)
        queues.create_queue(api, quotas={"default": {"cpu": 999, GPU: 999}}, **spec)
        return serve()

    return run


def expect_ranks(api, name, wanted):
    """Both the assignment and the pods themselves."""
    eventually(lambda: (racks.places(jobs.workload(api, name)), sorted(racks.nodes_by_rank(api, name))),
               (wanted, sorted(wanted)), timeout=jobs.TIMEOUT)
    return racks.nodes_by_rank(api, name)


def lose_node(api, kubelet, name):
    """As when its kubelet dies: it is not Ready, and in time its pods are failed."""
    api.patch_status("Node", name, {"conditions": [objects.node_ready(False)]})
    for pod in api.list("Pod"):
        if pod["spec"].get("nodeName") == name:
            kubelet.fail(pod["metadata"]["name"])


def test_pods_land_in_rank_order_and_lost_nodes_are_mended(api, start, kubelet):
    start(*racks.nodes(r1=2, r2=4))
    api.create(gang("train", 6, 4, backoffLimitPerIndex=9, maxFailedIndexes=0))
    first = ["b1-r2-n1"] * 2 + ["b1-r2-n2"] * 2 + ["b1-r2-n3"] * 2
    assert expect_ranks(api, "train", first) == first
    survivors = {pod["metadata"]["uid"] for pod in jobs.pods(api, "train") if pod["spec"]["nodeName"] != "b1-r2-n3"}

    lose_node(api, kubelet, "b1-r2-n3")
    mended = first[:4] + ["b1-r2-n4"] * 2
    assert expect_ranks(api, "train", mended) == mended
    assert survivors < {pod["metadata"]["uid"] for pod in jobs.pods(api, "train", "Running")}
    assert "b1-r2-n4" in jobs.expect_event(api, "Workload", jobs.workload(api, "train")["metadata"]["name"],
                                           "NodeReplaced")

    # The rack has no node left to offer, and the other is too small until it grows.
    lose_node(api, kubelet, "b1-r2-n1")
    eventually(lambda: [entry["reason"] for entry in jobs.workload(api, "train")["status"]["schedulingStats"][
        "evictions"]], ["NodeFailures"], timeout=jobs.TIMEOUT)
    jobs.expect_workloads(api, train="TopologyPlacementFailed")
    api.create(racks.node("b1-r1-n3"))
    eventually(lambda: set(racks.places(jobs.workload(api, "train"))), {"b1-r1-n1", "b1-r1-n2", "b1-r1-n3"})


def test_a_pod_group_and_a_job_that_asks_for_nothing_are_placed_too(api, start):
    start(*racks.nodes(r1=1, r2=2))
    for rank in (1, 0):
        pod = job_objects.labelled(job_objects.group_pod("group", rank, 2, cpu=40), pod_group_pod_index=rank)
        api.create(racks.asking(pod, required_topology=RACK))
    expect_pods(api, group="Running Running")
    assert [api.get("Pod", f"group-{rank}")["spec"]["nodeName"] for rank in (0, 1)] == ["b1-r2-n1", "b1-r2-n2"]

    api.create(job_objects.job("plain", 1, {"cpu": 30}))
    expect_pods(api, plain="Running")
    assert jobs.pods(api, "plain")[0]["spec"]["nodeSelector"][racks.HOST] == "b1-r1-n1"

    with pytest.raises(ApiError, match="only one of the annotations"):
        api.create(racks.asking(gang("torn", 1), preferred_topology=RACK))


def test_preemption_frees_one_rack(api, start):
    start(*racks.nodes(r1=2, r2=2), preemption={"withinClusterQueue": "LowerPriority"})
    api.create_all(objects.manifest("WorkloadPriorityClass", "high", value=100),
                   objects.pod("stranger", {GPU: 1}, node="b1-r1-n1"))
    expect_pods(api, stranger="Running")
    api.create(gang("stays", 1, 7))
    expect_pods(api, stays="Running")
    api.create(gang("goes", 2, 5))
    expect_ranks(api, "goes", ["b1-r2-n1", "b1-r2-n2"])

    api.create(job_objects.labelled(gang("urgent", 2), priority_class="high"))
    expect_ranks(api, "urgent", ["b1-r2-n1", "b1-r2-n2"])
    jobs.expect_workloads(api, stays="Admitted", goes="TopologyPlacementFailed")


def test_after_provisioning_the_pods_are_placed_on_the_nodes_that_came(api, start):
    start(autoscaler.config(), autoscaler.check(), admissionChecksStrategy=autoscaler.STRATEGY)
    api.create(gang("train", 2))
    jobs.expect_workloads(api, train="QuotaReserved")
    workload = jobs.workload(api, "train")
    assert workload["status"]["admission"]["podSetAssignments"][0]["delayedTopologyRequest"] == "Pending"

    api.create(racks.node("b1-r1-n1"))
    autoscaler.answer(api, autoscaler.next_request(api), "Provisioned")
    eventually(lambda: api.condition("Workload", workload["metadata"]["name"], "Admitted")["message"],
               lambda text: "the best is b1/r1, with room for 1" in text)
    api.create(racks.node("b1-r1-n2"))
    expect_ranks(api, "train", ["b1-r1-n1", "b1-r1-n2"])
