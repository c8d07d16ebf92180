"""kubectl cohort gives no verdict from part of the cluster, whichever part a user may read."""

import json
import random

import pytest

from testbed import eventually, identity, kinds, objects, queues, workloads
from testbed.fault_proxy import Answer
from testbed.objects import GPU, manifest, pod_set, workload
from testbed.plugin import Plugin

QUOTA_KINDS = ["cohorts", "clusterqueues", "localqueues", "resourceflavors", "admissionchecks",
               "workloadpriorityclasses"]
READ = [*QUOTA_KINDS, "workloads", "namespaces", "nodes", "pods", "priorityclasses", "limitranges", "runtimeclasses"]
NEW = workload("new", pod_set({GPU: 8}))


@pytest.fixture
def full_cluster(api, controller):
    """Another namespace holds all 32 GPUs, 8 of them with no Workload, and "mine" waits."""
    api.create_all(objects.cohort("org"), objects.node("n", {GPU: 32}), objects.namespace("them", cohort="org"),
                   objects.local_queue("main", "main", namespace="them"))
    api.patch("Namespace", "default", {"metadata": {"labels": {"team": "ml"}}})
    api.patch("Namespace", "them", {"metadata": {"labels": {"team": "ml"}}})
    queues.open_queue(api, quotas={"a100": {GPU: 32}}, cohort="org", namespaceSelector={"matchLabels": {"team": "ml"}})
    api.create(objects.pod("plain", {GPU: 8}, namespace="them", node="n"))
    workloads.submit(api, workload("theirs", pod_set({GPU: 24}), namespace="them"))
    eventually(lambda: api.status("Cohort", "org")["flavors"][0]["resources"][0]["used"], "32")
    workloads.submit(api, workload("mine", pod_set({GPU: 8})), "WaitingForQuota")
    eventually(lambda: queues.counts(api, "ClusterQueue"), (1, 1, 1))


@pytest.fixture
def grant(plane, request):
    def grant(user, namespace, resources):
        kind = "Role" if namespace else "ClusterRole"
        rules = [{"apiGroups": [kinds.KUEUE_GROUP], "resources": resources, "verbs": ["get", "list"]}]
        plane.client.create_all(manifest(kind, user, namespace, rules=rules), manifest(
            f"{kind}Binding", user, namespace, subjects=[{"kind": "User", "name": user}],
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": user}))
        request.addfinalizer(lambda: [plane.client.delete(each, user, namespace) for each in (kind, f"{kind}Binding")])
        eventually(lambda: identity.may(plane, user, "list", resources[0], kinds.KUEUE_GROUP, namespace="default"))

    return grant


def test_a_tenant_is_told_what_the_controller_wrote(plane, api, full_cluster, grant):
    plugin = Plugin(plane.user_kubeconfig("tenant"))
    grant("tenant", "default", ["workloads"])
    for may_read_quotas in (False, True):
        if may_read_quotas:
            grant("tenant", None, QUOTA_KINDS)
        first, message, *_, last = plugin.text("why", "workload/mine").splitlines()
        assert first == "Workload default/mine: Waiting (WaitingForQuota)"
        assert message == workloads.message(api, "mine") and "from the Workload's status" in last

    template = {"spec": {"restartPolicy": "Never", "containers": [objects.container("main", {GPU: 8})]}}
    api.create(manifest("Job", "train", "default", {objects.QUEUE_LABEL: "main"},
                        spec={"suspend": True, "template": template}))
    eventually(lambda: "Waiting (WaitingForQuota)" in plugin.run("why", "job/train").out)

    tree = plugin.text("tree").splitlines()
    assert "32/32" in tree[1] and "24/32" in tree[2] and "from the status that the controller wrote" in tree[-1]
    plan = plugin.plan(NEW)
    assert [item["change"] for item in plan] == ["create", "unknown", "unknown"]
    assert plan[1]["detail"].endswith(f"{GPU} in a100: 0 available")


def test_whatever_is_denied_each_answer_is_true_or_unknown(plane, full_cluster, proxy):
    plugin = Plugin(proxy.kubeconfig(plane.admin_kubeconfig))

    def facts():
        """A command may also fail, as long as it names the missing right."""
        found = {}
        for words in (["why", "workload/mine"], ["tree"], ["plan", "-f", "-"], ["pods", "-A"], ["nodes"]):
            result = plugin.run(*words, "-o", "json", stdin=json.dumps(NEW))
            assert result.status == 0 or "403" in result.err or "denied" in result.err, (denied, result.err)
            for item in json.loads(result.out)["items"] if result.status == 0 else []:
                figures = item["resources"][0] if words == ["tree"] and item["resources"] else item
                if item.get("source") == "partial":
                    figures = {**figures, "used": None}  # a lower bound
                for name in ("state", "reason", "member", "flavor", "idle", "used", "nominal", "available", "borrowed"):
                    if (words, name) != (["nodes"], "used"):
                        found[words[0], item["name"], name] = {**item, **figures}.get(name)
                found[words[0], item["name"], item.get("change")] = item.get("change") not in ("unknown", None) or None
        return {key: value for key, value in found.items() if value not in (None, "Unknown")}

    denied = []
    truth = facts()
    assert truth["why", "mine", "reason"] == "WaitingForQuota" and truth["plan", "new", "wait"]
    proxy.rule = lambda request: Answer(403) if {*request.path.split("/")[-2:]} & {*denied} else None
    for denied in [[name] for name in READ] + [random.Random(seed).sample(READ, 4) for seed in range(3)]:
        assert {key: value for key, value in facts().items() if truth.get(key) != value} == {}, denied
