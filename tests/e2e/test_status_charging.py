"""Which member and which flavor a pod is charged to, as the objects around it change."""

from testbed import eventually
from testbed.figures import figures
from testbed.objects import COHORT_LABEL, cluster_queue, cohort, local_queue, namespace, node, pod, resource_flavor

QUOTA = {"default": {"cpu": 16}}


def used(api):
    """The cpu that each Cohort and ClusterQueue uses, by name."""
    return {obj["metadata"]["name"]: obj["status"]["summary"]["cpu"].split("/")[0]
            for kind in ("Cohort", "ClusterQueue") for obj in api.list(kind)}


def relabel(api, kind, name, labels):
    api.patch(kind, name, {"metadata": {"labels": labels}})


def test_a_queue_is_charged_only_for_namespaces_that_it_selects(api, controller):
    api.create_all(cluster_queue("q", QUOTA, namespaceSelector={"matchLabels": {"tier": "gold"}}), cohort("own", QUOTA),
                   namespace("tenant", cohort="own"), local_queue("lq", "q", namespace="tenant"),
                   pod("p", {"cpu": 2}, namespace="tenant", node="n", queue="lq"))
    eventually(lambda: used(api), {"q": "0", "own": "2"})
    relabel(api, "Namespace", "tenant", {"tier": "gold"})
    eventually(lambda: used(api), {"q": "2", "own": "0"})
    api.patch("ClusterQueue", "q", {"spec": {"namespaceSelector": None}})  # which selects none
    eventually(lambda: used(api), {"q": "0", "own": "2"})


def test_pods_follow_a_queue_that_comes_and_goes(api, controller):
    api.create_all(cohort("own", QUOTA), namespace("t", cohort="own"),
                   pod("by-name", {"cpu": 1}, namespace="t", node="n", queue="lq"),
                   pod("by-local-name", {"cpu": 2}, namespace="t", node="n",
                       labels={"kueue.x-k8s.io/local-queue-name": "lq"}),
                   local_queue("lq", "q", namespace="t"))
    eventually(lambda: used(api), {"own": "3"})
    api.create(cluster_queue("q", QUOTA))
    eventually(lambda: used(api), {"own": "0", "q": "3"})
    api.delete("LocalQueue", "lq", "t")
    eventually(lambda: used(api), {"own": "3", "q": "0"})


def test_a_relabelled_namespace_moves_its_pods_and_a_pod_label_does_not(api, controller):
    api.create_all(cohort("a", QUOTA), cohort("b", QUOTA), namespace("t", cohort="a"),
                   pod("p", {"cpu": 2}, namespace="t", node="n", labels={COHORT_LABEL: "b"}))
    eventually(lambda: used(api), {"a": "2", "b": "0"})
    relabel(api, "Namespace", "t", {COHORT_LABEL: "b"})
    eventually(lambda: used(api), {"a": "0", "b": "2"})
    relabel(api, "Namespace", "t", {COHORT_LABEL: None})
    eventually(lambda: used(api), {"a": "0", "b": "0"})


def test_namespace_label_replaces_the_default_key(api, start_controller):
    key = "field.cattle.io/projectId"
    api.create_all(cohort("p-x7k2", QUOTA), cohort("other", QUOTA),
                   namespace("rancher", cohort="other", labels={key: "p-x7k2"}), namespace("plain", cohort="other"),
                   pod("p", {"cpu": 1}, namespace="rancher", node="n"),
                   pod("p", {"cpu": 2}, namespace="plain", node="n"))
    start_controller("--namespace-label", key)
    eventually(lambda: used(api), {"p-x7k2": "1", "other": "0"})


def test_a_relabelled_node_moves_its_pods_and_capacity(api, controller):
    def state():
        return (*(figures(api, "c", "used", "capacity", flavor=flavor) for flavor in ("spot", "reserved")),
                api.status("Cohort", "c")["pods"]["unmatched"])

    api.create_all(resource_flavor("spot", {"pool": "spot"}), resource_flavor("reserved", {"pool": "reserved"}),
                   cohort("c", {"spot": {"cpu": 8}, "reserved": {"cpu": 8}}), namespace("t", cohort="c"),
                   pod("p", {"cpu": 2}, namespace="t", node="n"))
    eventually(state, (("0", "0"), ("0", "0"), 1))  # a missing node has no labels
    api.create(node("n", {"cpu": 8}, labels={"pool": "spot"}))
    eventually(state, (("2", "8"), ("0", "0"), 0))
    relabel(api, "Node", "n", {"pool": "reserved"})
    eventually(state, (("0", "0"), ("2", "8"), 0))
    api.patch("ResourceFlavor", "reserved", {"spec": {"nodeLabels": {"pool": "elsewhere"}}})
    eventually(state, (("0", "0"), ("0", "0"), 1))
