"""Features that show in objects, and that only one of the two controllers has. They matter on a move either way."""

from typing import Any, Callable, NamedTuple
from urllib.parse import quote

from migration.cluster import Cluster, Object
from migration.crds import GROUP, describe
from migration.report import Report

Objects = dict[str, list[Object]]  # by kind

MULTIKUEUE = f"{GROUP}/multikueue"
PROVISIONING = f"{GROUP}/provisioning-request"


class Feature(NamedTuple):
    topic: str
    kind: str
    is_used_by: Callable[[Object], Any]
    text: str


def at(obj: Any, *path: str) -> Any:
    for name in path:
        obj = obj.get(name) if isinstance(obj, dict) else None
    return obj


def is_unfinished(workload: Object) -> bool:
    return not any(condition["type"] == "Finished" and condition["status"] == "True"
                   for condition in at(workload, "status", "conditions") or [])


def from_source(worker: Object, name: str) -> Any:
    """A member of a MultiKueueCluster's source, in either spelling."""
    return at(worker, "spec", "clusterSource", name) or at(worker, "spec", name)


def _field(*path: str) -> Callable[[Object], Any]:
    return lambda obj: at(obj, *path)


def _equals(value: str, *path: str) -> Callable[[Object], Any]:
    return lambda obj: at(obj, *path) == value


def _annotation(name: str) -> Callable[[Object], Any]:
    return _field("metadata", "annotations", name)


def _in_pod_sets(*paths: tuple[str, ...]) -> Callable[[Object], Any]:
    return lambda workload: any(at(pod_set, *path) for pod_set in at(workload, "spec", "podSets") or []
                                for path in paths)


FEATURES = [
    Feature("defaults", "LocalQueue", _equals("default", "metadata", "name"),
            "Kueue puts jobs with no queue label into a LocalQueue named default. cohortd needs --config"),
    Feature("defaults", "WorkloadPriorityClass", _equals("default", "metadata", "name"),
            "Kueue gives a class named default to jobs that name none. cohortd needs --config"),
    Feature("dra", "Workload", _in_pod_sets(("template", "spec", "resourceClaims")),
            "These claim devices through DRA. cohortd needs --config to charge them, and evaluates no selectors"),
    Feature("elastic", "Workload", lambda workload: _annotation(f"{GROUP}/elastic-job")(workload) and (
                at(workload, "status", "clusterName") or _in_pod_sets(("topologyRequest", "unconstrained"))(workload)),
            "These elastic jobs run on a worker or ask for a topology. cohortd requeues the first when they are "
            "resized, and does not place the second"),
    Feature("fields", "ClusterQueue", _equals("UsageBasedAdmissionFairSharing", "spec", "admissionScope",
                                              "admissionMode"),
            "Kueue orders LocalQueues by past usage. cohortd needs --config"),
    Feature("fields", "ClusterQueue", _field("spec", "concurrentAdmissionPolicy"),
            "Kueue tries several flavors at once. cohortd ignores spec.concurrentAdmissionPolicy"),
    Feature("fields", "LocalQueue", _field("spec", "fairSharing"),
            "Kueue weighs these LocalQueues. cohortd needs --config"),
    Feature("fields", "Workload", _field("spec", "preemptionGates"),
            "Kueue keeps these from preempting. cohortd ignores spec.preemptionGates"),
    Feature("fields", "Workload", _annotation(f"{GROUP}/priority-boost"),
            f"Kueue can add the annotation {GROUP}/priority-boost to a priority. cohortd ignores it"),
    Feature("fields", "Workload",
            _in_pod_sets(("template", "metadata", "annotations", f"{GROUP}/safe-to-forcefully-delete")),
            f"Kueue can delete stuck pods that are marked {GROUP}/safe-to-forcefully-delete. cohortd does not"),
    Feature("fields", "MultiKueueConfig", _equals("Automated", "spec", "quotaManagement"),
            "Kueue sets the manager's quota from its workers'. cohortd ignores spec.quotaManagement"),
    Feature("fields", "ClusterQueue", _equals("true", "metadata", "annotations", "cohortd.io/require-node-fit"),
            "cohortd admits only what the nodes can hold. Kueue ignores cohortd.io/require-node-fit"),
    Feature("multikueue", "MultiKueueCluster", lambda worker: from_source(worker, "clusterProfileRef"),
            "Only Kueue reaches a worker through a ClusterProfile. Under cohortd these are inactive"),
    Feature("multikueue", "MultiKueueCluster",
            lambda worker: at(from_source(worker, "kubeConfig"), "locationType") == "Path",
            "These name a file, which the new controller must have mounted at the same path"),
]


def check(objects: Objects, report: Report) -> None:
    for feature in FEATURES:
        report.add_if_any(feature.topic, f"{feature.text}:", (
            describe(obj) for obj in objects.get(feature.kind, []) if is_unfinished(obj) and feature.is_used_by(obj)))


def check_secrets(cluster: Cluster, objects: Objects, old_namespace: str, new_namespace: str, report: Report) -> None:
    def exists(namespace: str, name: str) -> bool:
        return cluster.find(f"/api/v1/namespaces/{namespace}/secrets/{quote(name, safe='')}") is not None

    sources = [from_source(worker, "kubeConfig") or {} for worker in objects.get("MultiKueueCluster", [])]
    names = {source["location"] for source in sources if source.get("locationType") == "Secret"}
    with report.checking("the Secrets of workers"):
        report.add_if_any("multikueue", f"Copy these Secrets to the namespace {new_namespace}, or their workers are "
                          "lost:", (f"Secret {old_namespace}/{name}" for name in names
                                    if exists(old_namespace, name) and not exists(new_namespace, name)))


def check_bypassing_pods(cluster: Cluster, namespace_label: str, report: Report) -> None:
    def is_charged_without_workload(pod: Object) -> bool:
        return bool(at(pod, "spec", "nodeName") and at(pod, "status", "phase") not in ("Succeeded", "Failed")
                    and not at(pod, "metadata", "annotations", f"{GROUP}/workload"))

    with report.checking("for pods that bypass the queues"):
        pods = cluster.items("/api/v1/pods", labelSelector=f"{GROUP}/queue-name,!{GROUP}/managed")
        report.add_if_any("pods", "These pods name a queue and have no Workload. cohortd charges them to it, and Kueue "
                          "does not:", map(describe, filter(is_charged_without_workload, pods)))
        report.add_if_any("pods", f"cohortd charges the unqueued pods of a namespace with the label {namespace_label} "
                          "to that cohort, and Kueue does not:",
                          map(describe, cluster.items("/api/v1/namespaces", labelSelector=namespace_label)))
