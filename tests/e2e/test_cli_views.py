"""The views of kubectl cohort, with no controller running."""

import json
import pty
import re
import subprocess
import time

import pytest
import yaml

from testbed import eventually, identity, objects, paths
from testbed.fault_proxy import Answer, FaultProxy
from testbed.objects import GPU, QUEUE_LABEL, manifest, pod, quota
from testbed.plugin import Plugin

MI = 1 << 20


def container(name, requests, limits, **fields):
    return {"name": name, "image": objects.IMAGE, "resources": {"requests": requests, "limits": limits}, **fields}


def company(api):
    api.create_all(
        objects.node("n", {"cpu": 16, "memory": "8Gi"}), objects.resource_flavor("f"),
        objects.cohort("a", {"f": {"cpu": quota(2, borrow=1)}}, parent="org"),
        objects.cohort("b", {"f": {"cpu": 8}}, parent="org"),
        objects.namespace("a", cohort="a"), objects.namespace("b", cohort="b"),
        pod("big", {"cpu": 4}, namespace="a", node="n"), pod("small", {"cpu": 1}, namespace="b", node="n"))


def on_terminal(plugin, *words, **env):
    """What a terminal is sent."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as line:
        subprocess.run([plugin.binary, *words], env={**plugin.env, **env}, stdout=line, stderr=line, check=True)
        line.write(b"\0")
        return b"".join(iter(lambda: screen.read(1), b"\0")).decode()


def test_nodes_agrees_with_kubectl_describe(plane, api, plugin):
    overhead = {"cpu": "250m", "memory": "120Mi"}
    classes = "/apis/node.k8s.io/v1/runtimeclasses"
    api.request("POST", classes, {"metadata": {"name": "vm"}, "handler": "vm", "overhead": {"podFixed": overhead}})
    sidecar = container("side", {"cpu": "300m", "memory": "64Mi"}, {"cpu": 1}, restartPolicy="Always")
    setup = container("setup", {"cpu": 2, "memory": "10Mi"}, {"cpu": 3, "memory": "1Gi"})
    api.create_all(
        objects.node("n", {"cpu": 7, "memory": "9Gi", GPU: 4}, taints=[{"key": "k", "effect": "NoSchedule"}]),
        objects.node("empty", {"cpu": 1}, unschedulable=True),
        pod("sidecars", {"cpu": 1, "memory": "1Gi"}, node="n", initContainers=[sidecar, setup]),
        pod("unlimited", {"cpu": "100m"}, node="n", runtimeClassName="vm"),
        pod("limited", {}, node="n", runtimeClassName="vm", containers=[container("m", {"cpu": 1}, {"cpu": 6})]),
        pod("gpu", {GPU: 3}, node="n"), pod("leaving", {"cpu": "50m"}, node="n"), pod("unplaced", {"cpu": 5}),
        pod("done", {"cpu": 4}, node="n", phase="Succeeded"), pod("failed", {"cpu": 4}, node="n", phase="Failed"))
    api.request("DELETE", f"{classes}/vm")
    api.delete("Pod", "leaving", grace_seconds=600)

    described = plane.kubectl("describe", "node", "n").partition("Allocated resources:")[2]
    document = json.loads(plugin.text("nodes", "-o", "json"))
    empty, node = document["items"]
    for resource, units in [("cpu", {"m": 1, "": 1000}), ("memory", {"Mi": MI, "Gi": 1 << 30})]:
        line = re.search(rf"^ +{resource} .*", described, re.M)[0]
        assert [(int(number) * units[unit], int(share)) for number, unit, share in
                re.findall(r"(\d+)(\w*) \((\d+)%\)", line)] == [
            (node[resource + figure], int(node[f"{resource}{figure}Fraction"])) for figure in ("Requests", "Limits")]
    assert node["cpuLimitsFraction"] > 100 and node["cpuUsages"] is None
    assert (node["allocatedPods"], node["nvidiaGpuCountsRequestsFraction"], node["idle"][GPU]) == (5, 75, 1)
    assert (node["releasing"]["cpu"], node["info"]["memTotalKiB"]) == (50, 9 << 20)
    assert "k:NoSchedule" in node["taints"] and empty["unschedulable"]
    assert (document["total"]["cpuCapacity"], document["total"]["cpuRequests"]) == (8000, node["cpuRequests"])
    assert yaml.safe_load(plugin.text("nodes", "-o=yaml")) == document
    table = plugin.text("nodes", "--no-headers", "--sort-by=-cpuRequests")
    assert [line.split()[:3] for line in table.splitlines()] == [
        ["n", "Ready", "-"], ["empty", "Ready,SchedulingDisabled", "-"]]


def test_usage_comes_from_the_metrics_api(plane, api):
    api.create_all(objects.node("n", {"cpu": 2, "memory": "1Gi"}),
                   pod("p", {}, node="n", containers=[container("m", {}, {"cpu": 1, "memory": "100Mi"})]))
    sample = {"usage": {"cpu": "249999999n", "memory": "25600Ki"}}
    samples = {"nodes": {"metadata": {"name": "n"}, **sample},
               "pods": {"metadata": {"name": "p", "namespace": "default"}, "containers": [sample, sample]}}

    def metrics(request):
        if request.path.startswith("/apis/metrics.k8s.io/v1beta1/"):
            items = [samples[request.path.rpartition("/")[2]]]
            return Answer(200, body=json.dumps({"metadata": {}, "items": items}).encode())

    with FaultProxy(plane) as proxy:
        plugin = Plugin(proxy.kubeconfig(plane.admin_kubeconfig))
        proxy.rule = metrics
        node, one = plugin.named("nodes")["n"], plugin.named("pods")["p"]
        assert (node["cpuUsages"], node["cpuUsagesFraction"], node["memoryUsages"]) == (250, 12.5, 25 * MI)
        assert (one["cpuUsages"], one["cpuUsagesFraction"], one["memoryUsagesFraction"]) == (500, 50, 50)

        proxy.rule = lambda request: Answer(503) if "metrics" in request.path else None
        assert plugin.named("pods")["p"]["cpuUsages"] is None
        assert not any(request.is_write for request in proxy.requests)


def test_other_clusters_have_no_kueue_or_an_older_one(plane, api):
    company(api)
    with FaultProxy(plane) as proxy:
        plugin = Plugin(proxy.kubeconfig(plane.admin_kubeconfig))
        proxy.rule = lambda request: Answer(404) if "/v1beta2/" in request.path else None
        assert list(plugin.named("tree")) == ["org", "a", "b"]

        proxy.rule = lambda request: Answer(404) if "kueue" in request.path else None
        assert plugin.named("nodes")["n"]["cpuRequests"] == 5000
        assert list(plugin.named("pods", "-A")) == ["big", "small"] and plugin.items("workloads", "-n", "a") == []
        assert "does not serve kueue.x-k8s.io" in plugin.run("tree").err


def test_a_long_list_is_read_to_its_last_page_and_shows_progress(plane, api):
    api.create_many(pod(f"p{i}", {"cpu": 1}, labels={"odd": str(i % 2)}) for i in range(5))

    def small_pages(request):
        request.target = request.target.replace("limit=500", "limit=2")
        if request.path.startswith("/api/v1/") and request.path.endswith("/pods") and "continue" not in request.query:
            time.sleep(1.1)

    with FaultProxy(plane) as proxy:
        proxy.rule = small_pages
        plugin = Plugin(proxy.kubeconfig(plane.admin_kubeconfig))
        assert "Reading pods: 2" in on_terminal(plugin, "pods")
        result = plugin.run("pods", "-l", "odd=0", "--no-headers")
    assert ([line.split()[0] for line in result.out.splitlines()], result.err) == (["p0", "p2", "p4"], "")


def test_tree_and_pods_show_who_uses_the_quota(api, plugin):
    company(api)
    lines = plugin.text("tree").splitlines()
    assert [re.split(r" {2,}", line) for line in lines[1:4]] == [
        ["org (implicit)", "OK", "0", "f", "cpu", "5/10", "█████░░░░░"],
        ["├─ a", "OverLimit", "0", "f", "cpu", "4/2 !", "██████████+", "2"],
        ["└─ b", "Lending", "0", "f", "cpu", "1/8", "█░░░░░░░░░", "2"]]
    assert lines[5].startswith("! a: BorrowingLimitExceeded")
    assert [(item["name"], item["resources"][0]["lent"]) for item in plugin.items("tree", "b")] == [("b", 2000)]
    assert [(item["name"], item["member"], item["flavor"]) for item in plugin.items("pods", "--cohort", "a")] == [
        ("big", "a", "f")]
    assert list(plugin.named("pods", "--cohort", "org", "--sort-by", "{.cpuRequests}")) == ["small", "big"]
    assert plugin.run("tree", "absent").status == plugin.run("pods", "-A", "--sort-by", "nonsense").status == 1


def test_watch_keeps_the_tree_live(api, plugin, tmp_path):
    company(api)
    with (tmp_path / "out").open("w") as out:
        watcher = subprocess.Popen([plugin.binary, "tree", "--watch"], env=plugin.env, stdout=out)
    try:
        eventually(lambda: "5/10" in (tmp_path / "out").read_text(), timeout=60)
        api.delete("Pod", "big", "a")
        eventually(lambda: "1/10" in (tmp_path / "out").read_text(), timeout=60)
    finally:
        watcher.terminate()
    assert watcher.wait(60) == 0


def test_colour_is_only_for_a_terminal(api, plugin):
    company(api)
    assert "\x1b[31m" in on_terminal(plugin, "tree", "a")
    assert "\x1b" not in on_terminal(plugin, "tree", "a", NO_COLOR="1") + plugin.text("tree")


def test_workloads_counts_each_pod_under_its_top_owner(api, plugin, request):
    def owned_by(owner, obj):
        obj["metadata"]["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"],
                                               "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
                                               "controller": True}]
        return api.create(obj)

    main = container("m", {"cpu": "500m"}, {"memory": "1Gi"}, envFrom=[{"prefix": "X_", "configMapRef": {"name": "c"}}],
                     env=[{"name": "PLAIN", "value": "hunter2"},
                          {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k", "optional": True}}}])
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}]},
             {"matchExpressions": [{"key": "spot", "operator": "DoesNotExist"}]}]
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [main], "nodeSelector": {"disk": "ssd"},
                 "tolerations": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}],
                 "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
                     "nodeSelectorTerms": terms}}}}}}
    api.create_all(objects.namespace("shop", labels={"field.cattle.io/projectId": "p-1"}),
                   objects.cluster_queue("cq", cohort="org"), objects.local_queue("q", "cq", namespace="shop"))
    for kind in ("Deployment", "ReplicaSet"):
        request.addfinalizer(lambda kind=kind: api.delete_all(kind, "shop"))
    deployment = api.create(manifest("Deployment", "web", "shop", {QUEUE_LABEL: "q"}, spec=spec))
    api.create(manifest("ReplicaSet", "alone", "shop", spec=spec))
    for name in ("old", "new"):
        owned_by(owned_by(deployment, manifest("ReplicaSet", name, "shop", spec=spec)), pod(name, {}, namespace="shop"))

    alone, web = plugin.items("workloads", "--project", "c-1:p-1")
    assert (alone["name"], alone["pods"]) == ("alone", 0)
    assert [web[key] for key in ("kind", "scale", "pods", "queue", "cohort", "state")] == [
        "Deployment", 2, 2, "q", "org", "Progressing"]
    assert web["resources"] == {
        "cpu": {"request": "500m"}, "memory": {"request": "1Gi", "limit": "1Gi"}, "nvidiaGPU": {}}
    assert web["scheduling"]["node"] == {
        "requireAll": ["disk=ssd"], "requireAny": ["zone in (a,b)", "!spot"], "preferred": []}
    assert web["scheduling"]["tolerate"] == ["gpu=yes:NoSchedule"]
    assert web["environmentFrom"] == [
        {"source": "configMap", "sourceName": "c", "prefix": "X_", "optional": False, "container": "m"},
        {"source": "secret", "sourceName": "s", "sourceKey": "k", "optional": True, "targetKey": "KEY",
         "container": "m"}]
    assert "hunter2" not in json.dumps(web) and plugin.items("workloads", "--project", "p-2") == []


def test_clusters_shows_status_and_no_control_character(api, plugin):
    message = "\x1b]0;title\x07\r\x9b"
    api.create({**objects.multikueue_cluster("east", "s"), "status": {
        "conditions": [{**objects.condition("Active", True, "Active"), "message": message}], "nodes": 3,
        "serverVersion": "v1.34.0", "resources": [{"name": "cpu", "capacity": "8", "idle": "1500m"}]}})
    east, = plugin.items("clusters")
    assert (east["active"], east["nodes"], east["idle"], east["message"]) == (True, 3, {"cpu": 1500}, message)
    for output in ("wide", "json", "yaml"):
        text = plugin.text("clusters", "-o", output)
        assert "title" in text and text.replace("\n", "").isprintable()


def test_a_user_of_one_namespace_gets_that_and_is_told(plane, api, request):
    def grant(kind, namespace, groups, resources):
        rules = [{"apiGroups": groups, "resources": resources, "verbs": ["get", "list"]}]
        api.create_all(manifest(kind, "tenant", namespace, rules=rules), manifest(
            f"{kind}Binding", "tenant", namespace, subjects=[{"kind": "User", "name": "tenant"}],
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": "tenant"}))
        request.addfinalizer(lambda: [api.delete(each, "tenant", namespace) for each in (kind, f"{kind}Binding")])

    company(api)
    grant("Role", "a", [""], ["pods"])
    grant("ClusterRole", None, ["", "kueue.x-k8s.io"], ["namespaces", "cohorts"])
    eventually(lambda: identity.may(plane, "tenant", "list", "pods", namespace="a")
               and identity.may(plane, "tenant", "list", "namespaces"))
    plugin = Plugin(plane.user_kubeconfig("tenant"))

    result = plugin.run("tree", "-o", "json")
    document = json.loads(result.out)
    assert result.status == 0 and document["partial"] and document["items"][0]["resources"][0]["used"] == 4000
    assert "the totals are partial" in result.err and "pods" in result.err
    assert list(plugin.named("pods", "-A")) == ["big"]
    assert "forbidden" in plugin.run("pods", "-n", "b").err and plugin.run("nodes").status == 1


def test_kubectl_finds_the_plugin_and_completes_its_words(api, plugin, tmp_path):
    def kubectl(*words):
        return subprocess.run([paths.tool("kubectl"), *words], env={**plugin.env, "HOME": str(tmp_path)}, text=True,
                              capture_output=True, check=True, timeout=120).stdout

    api.create(objects.cohort("research"))
    assert "research" in kubectl("cohort", "tree")
    assert kubectl("__complete", "cohort", "w").split() == ["workloads", "why", ":4"]
    assert kubectl("__complete", "cohort", "tree", "res").split() == ["research", ":4"]
    assert kubectl("__complete", "cohort", "pods", "--co").split() == ["--cohort", "--context", ":4"]


@pytest.mark.parametrize("words", ["bogus", "tree a b", "nodes --watch", "check", "pods -o xml"])
def test_wrong_usage_exits_2(words):
    result = Plugin().run(*words.split())
    assert (result.status, result.out) == (2, "") and "--help" in result.err
