"""Turns an object as cohortd accepts it into the same object as Kueue's v1beta2 wants it."""

import copy
from typing import Callable

from migration.cluster import Object
from migration.crds import GROUP, VERSION

RETRY_DELAY_ANNOTATION = "cohortd.io/retry-delay-minutes"
KUEUE_MANAGER = "kueue-admission"
CLEARED_BY_OMISSION = ("f:admission", "f:requeueState", "f:resourceRequests", "f:clusterName",
                       "f:nominatedClusterNames")

# Status that a controller works out from other objects, and that Kueue's v1beta2 has no place for.
REPORTS = {
    "ClusterQueue": ("observedGeneration", "flavors", "pods", "summary", "inactive", "pendingWorkloadsStatus"),
    "Cohort": ("observedGeneration", "flavors", "pods", "workloads", "summary", "conditions"),
    "LocalQueue": ("flavors",),
    "MultiKueueCluster": ("serverVersion", "nodes", "resources"),
}
# In Kueue these have no status, so whatever is in it is cohortd's report.
KINDS_WITHOUT_STATUS = ("MultiKueueConfig", "ResourceFlavor")


def for_kueue(original: Object) -> Object:
    obj = copy.deepcopy(original)
    if obj["kind"] in _RESPELLERS:
        _RESPELLERS[obj["kind"]](obj, obj.get("spec", {}), obj.get("status", {}))
    _drop_reports(obj["kind"], obj.get("status", {}))
    return obj


def _drop_reports(kind: str, status: Object) -> None:
    for name in list(status) if kind in KINDS_WITHOUT_STATUS else REPORTS.get(kind, ()):
        status.pop(name, None)
    if kind in ("ClusterQueue", "Cohort"):
        status.get("fairSharing", {}).pop("admissionFairSharingStatus", None)
    # Kueue would keep this one, and never bring it up to date.
    if kind == "ClusterQueue" and "conditions" in status:
        status["conditions"] = [condition for condition in status["conditions"] if condition["type"] != "WithinLimits"]


def _rename(parent: Object, old: str, new: str) -> None:
    if old in parent:
        parent.setdefault(new, parent.pop(old))


def _admission_check(obj: Object, spec: Object, status: Object) -> None:
    if "retryDelayMinutes" in spec:
        obj["metadata"].setdefault("annotations", {})[RETRY_DELAY_ANNOTATION] = str(spec.pop("retryDelayMinutes"))


def _cluster_queue(obj: Object, spec: Object, status: Object) -> None:
    _rename(spec, "cohort", "cohortName")
    if checks := spec.pop("admissionChecks", None):
        spec.setdefault("admissionChecksStrategy", {}).setdefault("admissionChecks", [{"name": n} for n in checks])
    fungibility = spec.get("flavorFungibility", {})
    for field, old in (("whenCanBorrow", "Borrow"), ("whenCanPreempt", "Preempt")):
        if fungibility.get(field) == old:
            fungibility[field] = "MayStopSearch"


def _cohort(obj: Object, spec: Object, status: Object) -> None:
    _rename(spec, "parent", "parentName")


def _local_queue(obj: Object, spec: Object, status: Object) -> None:
    _rename(status, "flavorUsage", "flavorsUsage")


def _multikueue_cluster(obj: Object, spec: Object, status: Object) -> None:
    for field in ("kubeConfig", "clusterProfileRef"):
        if field in spec:
            spec.setdefault("clusterSource", {}).setdefault(field, spec.pop(field))


def _workload(obj: Object, spec: Object, status: Object) -> None:
    of_workloads = spec.pop("priorityClassSource", "") == f"{GROUP}/workloadpriorityclass"
    if name := spec.pop("priorityClassName", None):
        group, kind = (GROUP, "WorkloadPriorityClass") if of_workloads else ("scheduling.k8s.io", "PriorityClass")
        spec.setdefault("priorityClassRef", {"group": group, "kind": kind, "name": name})
    _rename(status, "accumulatedPastExexcutionTimeSeconds", "accumulatedPastExecutionTimeSeconds")
    for assigned in status.get("admission", {}).get("podSetAssignments", []):
        _slice_domains(assigned.get("topologyAssignment", {}))
    _hand_over_admission(obj["metadata"].get("managedFields", []))


def _slice_domains(assignment: Object) -> None:
    """v1beta1 has a row for each domain, and v1beta2 a column for each level."""
    if domains := assignment.pop("domains", None):
        columns = zip(*(domain["values"] for domain in domains))
        assignment.setdefault("slices", [{
            "domainCount": len(domains), "podCounts": {"individual": [domain["count"] for domain in domains]},
            "valuesPerLevel": [{"individual": {"roots": list(column)}} for column in columns]}])


def _hand_over_admission(entries: list[Object]) -> None:
    """Kueue evicts by leaving `admission` out of a server-side apply, which clears it only if no one else owns it."""
    identity = {"manager": KUEUE_MANAGER, "operation": "Apply", "subresource": "status"}
    heir = next((entry for entry in entries if identity.items() <= entry.items()), None)
    taken: Object = {}
    for entry in entries:
        owned = {} if entry is heir else entry.get("fieldsV1", {}).get("f:status", {})
        _unite(taken, {field: owned.pop(field) for field in CLEARED_BY_OMISSION if field in owned})
    if not taken:
        return
    if heir is None:
        heir = {**identity, "apiVersion": f"{GROUP}/{VERSION}", "fieldsType": "FieldsV1"}
        entries.append(heir)
    _unite(heir, {"fieldsV1": {"f:status": taken}})


def _unite(into: Object, more: Object) -> None:
    for key, value in more.items():
        _unite(into.setdefault(key, {}), value)


_RESPELLERS: dict[str, Callable[[Object, Object, Object], None]] = {
    "AdmissionCheck": _admission_check,
    "ClusterQueue": _cluster_queue,
    "Cohort": _cohort,
    "LocalQueue": _local_queue,
    "MultiKueueCluster": _multikueue_cluster,
    "Workload": _workload,
}
