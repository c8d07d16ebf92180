"""What the status, the metrics and the plugin say of a topology."""

import pytest

from testbed import eventually, monitoring, objects, queues, racks, workloads
from testbed.objects import GPU
from testbed.plugin import Plugin
from testbed.racks import BLOCK, HOST, RACK


def workload(name, pods, gpus, **pod_spec):
    pod_set = objects.pod_set({GPU: gpus}, count=pods, **pod_spec)
    return objects.workload(name, {**pod_set, "topologyRequest": {"required": RACK}})


@pytest.fixture
def plugin(plane):
    return Plugin(plane.admin_kubeconfig)


@pytest.fixture
def fragmented(api, start_controller):
    """28 of 40 GPUs are free, and no rack has more than 12."""
    api.create_all(racks.topology(), racks.flavor(), *racks.nodes(r1=2, r2=2), racks.node("b2-r1-n1"),
                   racks.node("b2-r1-n2", ready=False), objects.node("bare", {GPU: 8}, labels=racks.POOL),
                   objects.pod("stranger", {GPU: 1}, node="b1-r2-n1"), objects.pod("hog", {GPU: 8}, node="b1-r1-n1"))
    queues.create_queue(api, quotas={"default": {GPU: 99}})
    controller = start_controller(monitoring.FLAG)
    workloads.submit(api, workload("small", 1, 3, nodeSelector={HOST: "b1-r2-n1"}))
    return controller


def test_fragmentation_shows_in_the_status_the_metrics_and_the_tree(api, fragmented, plugin):
    def largest():
        status = api.status("ResourceFlavor", "default")["topology"]
        return status["unlabelledNodes"], [(level["nodeLabel"], level["domains"], level["largestFree"][GPU])
                                           for level in status["levels"]]

    eventually(largest, (1, [(BLOCK, 2, "20"), (RACK, 3, "12"), (HOST, 6, "8")]))
    monitor = monitoring.Monitor(fragmented)
    assert monitor.value("cohortd_flavor_largest_free_domain", flavor="default", level=RACK, resource=GPU) == 12
    assert monitor.value("cohortd_flavor_unlabelled_nodes", flavor="default") == 1

    [item] = plugin.items("topology")
    assert (item["free"][GPU], item["capacity"][GPU], item["nodes"], item["usableNodes"]) == (28, 40, 6, 5)
    assert item["levels"][1]["largestGang"][GPU] == {"amount": 12, "domain": "b1/r2", "wholeNodes": 1}
    assert [node["free"][GPU] for node in item["domains"][0]["domains"][1]["domains"]] == [4, 8]
    lines = [" ".join(line.split()) for line in plugin.text("topology", "default").splitlines()]
    assert "│ └─ r2 2/2 ██░░░░░░░░ 12/16" in lines and f"{RACK} {GPU} 12 b1/r2 1" in lines
    assert lines[-1] == f"! default: 1 of its nodes cannot be used, for lack of a label such as {BLOCK}"
    assert 'no ResourceFlavor "other"' in plugin.run("topology", "other").err


def test_why_names_the_best_rack_and_its_holders_and_plan_the_landing(api, fragmented, plugin):
    workloads.submit(api, workload("large", 2, 8), "TopologyPlacementFailed")
    [obstacle] = plugin.items("why", "workload/large")[0]["obstacles"]
    assert obstacle["message"] == workloads.message(api, "large")
    assert f"({GPU} 16) in one {RACK}" in obstacle["message"]
    assert (obstacle["limit"], obstacle["domain"], obstacle["free"], obstacle["roomForPods"]) == (
        "topology", "b1/r2", 12, 1)
    assert [(holder.get("name"), holder["amount"]) for holder in obstacle["holders"]] == [("small", 3), (None, 1)]
    assert obstacle["remedies"] == ["Run only 1 of its 2 pods at a time", f"Prefer one {RACK} instead of requiring it"]
    assert f"In b1/r2, 12 of 16 {GPU} is free" in plugin.text("why", "workload/large")
    assert f"in {RACK} b1/r2, on b1-r2-n1" in plugin.text("why", "workload/small")

    [admission] = [item for item in plugin.plan(racks.gang("new", 3, 4)) if item["change"] == "admit"]
    assert admission["detail"].endswith(f"in {RACK} b1/r2, on b1-r2-n1, b1-r2-n2")


def test_a_queue_waits_for_its_topology_which_then_outlasts_its_flavor(api, controller, plugin):
    api.create_all(racks.flavor(), *racks.nodes(r1=1))
    queues.create_queue(api, quotas={"default": {GPU: 8}})
    api.create(workload("early", 1, 8))
    eventually(lambda: api.reason("ClusterQueue", "main", "Active"), ("False", "TopologyNotFound"))
    eventually(lambda: api.reason("ResourceFlavor", "default", "Active"), ("False", "TopologyNotFound"))
    assert "TopologyNotFound" in plugin.text("topology")

    api.create(racks.topology())
    workloads.expect(api, early="Admitted")
    eventually(lambda: api.get("Topology", "hall")["metadata"]["finalizers"])
    api.delete("Topology", "hall")
    workloads.catch_up(api)
    assert api.list("Topology")
    for kind, name in [("Workload", "early"), ("ClusterQueue", "main"), ("ResourceFlavor", "default")]:
        api.delete(kind, name)
    eventually(lambda: api.list("Topology"), [])
