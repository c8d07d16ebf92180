"""Pods and nodes are listed as protobuf. What the real server sends must mean what its JSON does."""

import random

from testbed import eventually, objects
from testbed.figures import figures

GPU = objects.GPU
PODS = 40
SIDECAR = {"restartPolicy": "Always"}


def random_requests(dice):
    return {name: dice.choice(amounts) for name, amounts in
            {"cpu": ["250m", 1, 3], "memory": ["100M", "1536Mi"], GPU: [1, 2]}.items() if dice.random() < 0.8}


def random_pod(dice, index):
    """Its containers have been given more than they ask for, as during a resize."""
    starters = [objects.container(f"init-{place}", random_requests(dice), **dice.choice([{}, SIDECAR]))
                for place in range(dice.randrange(3))]
    node = dice.choice([None, "node-0", "node-1", "node-2", "node-3"])
    pod = objects.pod(f"pod-{index}", random_requests(dice), namespace="team", node=node, initContainers=starters,
                      **({"schedulingGates": [{"name": "example.com/gate"}]} if not node and index % 2 else {}),
                      **({"resources": {"requests": {"cpu": 20}}} if index % 7 == 0 else {}))
    pod["metadata"]["annotations"] = {"note": 'say "naïve"\n'}
    if node:
        given = {"allocatedResources": {"cpu": 4}, "resources": {"requests": {"memory": "2Gi"}}}
        pod["status"] = {"phase": dice.choice(["Running", "Running", "Succeeded"]), **{
            field: [{"name": container["name"], "image": "", "imageID": "", "ready": True, "restartCount": 0, **given}
                    for container in pod["spec"][of]]
            for field, of in {"containerStatuses": "containers", "initContainerStatuses": "initContainers"}.items()}}
    return pod


def test_protobuf_gives_the_status_that_json_gave(api, proxy, start_proxied):
    dice = random.Random(1)
    ways = [{}, {"ready": False}, {"unschedulable": True}, {"taints": [{"key": "a", "effect": "NoSchedule"}]}]
    api.create_all(objects.namespace("team", cohort="team"), objects.resource_flavor("default", {"pool": "a"}),
                   objects.cohort("team", {"default": {"cpu": 100, "memory": "100Gi", GPU: 50}}),
                   *(objects.node(f"node-{index}", {"cpu": 64, "memory": "1Ti", GPU: 8}, labels={"pool": "a"}, **way)
                     for index, way in enumerate(ways)),
                   *(random_pod(dice, index) for index in range(PODS)))

    def run():
        api.patch_status("Cohort", "team", None)
        api.patch_status("ResourceFlavor", "default", None)
        with start_proxied() as controller:
            eventually(lambda: figures(api, "team", "used") and api.status("ResourceFlavor", "default")["nodes"])
        assert "instead of protobuf" not in controller.log()
        return [{**api.status(*which), "conditions": None}
                for which in [("Cohort", "team"), ("ResourceFlavor", "default")]]

    from_protobuf = run()
    assert {request.path for request in proxy.requests if "protobuf" in request.answer_type} == {
        "/api/v1/pods", "/api/v1/nodes"}

    proxy.requests.clear()
    proxy.rule = lambda request: request.headers.replace_header("Accept", "application/json")
    assert run() == from_protobuf
    assert not any("protobuf" in request.answer_type for request in proxy.requests)
    assert from_protobuf[0]["pods"]["live"] > PODS / 3
