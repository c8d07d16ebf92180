"""Works out what a StatefulSet must look like for Kueue to keep it running. Nothing here does I/O.

Kueue knows one shape: a template that names its parent, one Workload of a fixed name for all the replicas, and pods
that name that Workload. Under cohortd a set can also be scaled, get a new group, or have its group in its template.
"""

import copy
import hashlib
import math
import re
from fractions import Fraction
from typing import NamedTuple, Optional

from migration import templates
from migration.cluster import MigrationError, Object
from migration.crds import GROUP
from migration.features import at, is_unfinished
from migration.templates import annotations_of

PARENT = f"{GROUP}/pod-suspending-parent"
GROUP_NAME = f"{GROUP}/pod-group-name"
GROUP_SIZE = f"{GROUP}/pod-group-total-count"
GROUP_TRAITS = {f"{GROUP}/pod-group-fast-admission": "true", f"{GROUP}/pod-group-serving": "true"}
WORKLOAD = f"{GROUP}/workload"
REVISION = "cohortd.io/pod-group-revision"
REVISIONS = (REVISION, "cohortd.io/first-pod-group-revision")
WORKLOAD_UID = "cohortd.io/workload-uid"
LABEL_VALUE_MAX = 63
SUFFIXES = {**{unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
            **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)}}


class Plan(NamedTuple):
    name: str  # of its Workload under Kueue
    workload: Optional[Object]  # to be created
    outdated: list[Object]  # Workloads to be deleted
    obstacle: Optional[str]  # why its pods cannot all keep running


def workload_name(stateful_set: Object, *, with_uid: bool = True) -> str:
    name, uid = stateful_set["metadata"]["name"], stateful_set["metadata"]["uid"] if with_uid else ""
    digest = hashlib.sha1(f"StatefulSet\napps\n{name}\n{uid}".encode(), usedforsecurity=False).hexdigest()
    return f"{f'statefulset-{name}'[:247].rstrip('.')}-{digest[:5]}"


def edit_template(metadata: Object) -> None:
    annotations = metadata.setdefault("annotations", {})
    annotations[PARENT] = "statefulset"
    for key in REVISIONS:
        annotations.pop(key, None)
    # Kueue refuses a pod that has a group and no size. Older versions of Kueue put both in the template.
    if GROUP_SIZE not in annotations and metadata["labels"].pop(GROUP_NAME, None):
        for trait in GROUP_TRAITS:
            annotations.pop(trait, None)


def edit_pod(pod: Object, stateful_set: Object, workload: str) -> None:
    labels, annotations = pod["metadata"]["labels"], pod["metadata"].setdefault("annotations", {})
    for key in (GROUP_NAME, f"{GROUP}/prebuilt-workload-name"):
        if {labels.get(key), annotations.get(key)} - {None} != {workload}:
            labels.pop(key, None)
            annotations.pop(key, None)
            (labels if len(workload) <= LABEL_VALUE_MAX else annotations)[key] = workload
    labels.update({f"{GROUP}/managed": "true", f"{GROUP}/queue-name": _queue_of(stateful_set)})
    annotations.update({**GROUP_TRAITS, PARENT: "statefulset", GROUP_SIZE: str(stateful_set["spec"]["replicas"]),
                        f"{GROUP}/role-hash": "main"})
    for key in REVISIONS:
        annotations.pop(key, None)
    if WORKLOAD in annotations:
        annotations[WORKLOAD] = workload


def plan(stateful_set: Object, pods: list[Object], workloads: list[Object]) -> Plan:
    """`workloads` are those of its namespace."""
    replicas = stateful_set["spec"]["replicas"]
    live = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    name = workload_name(stateful_set)
    names = {workload["metadata"]["name"] for workload in workloads}
    if name not in names and workload_name(stateful_set, with_uid=False) in names:
        name = workload_name(stateful_set, with_uid=False)

    current = _current_group(stateful_set, name)
    groups = [workload for workload in workloads
              if _is_group_of(workload, stateful_set, {name, current, *map(_group_of, pods)})]
    singles = [workload for pod in pods for workload in templates.controlled_by(pod, workloads)]
    main = next((group for group in groups if group["metadata"]["name"] == current and is_unfinished(group)), None)
    if not replicas:
        return Plan(name, None, groups + singles, None)

    beside = [workload for pod in live for workload in templates.controlled_by(pod, singles)]
    covered = _places(main) + sum(_places(single) for single in beside if main and _is_placed_alike(single, main))
    obstacle = None
    if any(_group_of(pod) not in (None, current) for pod in live) or _is_rolling_out_old_shape(stateful_set, live):
        obstacle = "its rollout has not ended"
    elif covered < replicas and any(not pod["spec"].get("schedulingGates") for pod in live):
        obstacle = f"only {covered} of its {replicas} replicas have quota in one queue and flavor"

    if not main:
        return Plan(name, None, groups + singles, obstacle)
    if current == name and main["spec"]["podSets"][0]["count"] == replicas \
            and not at(main, "status", "reclaimablePods"):
        return Plan(name, None, [other for other in groups + singles if other is not main], obstacle)
    return Plan(name, _make_workload(stateful_set, name, main, keeps_quota=covered >= replicas), groups + singles,
                obstacle)


def _queue_of(stateful_set: Object) -> str:
    return str(stateful_set["metadata"]["labels"][f"{GROUP}/queue-name"])


def _group_of(obj: Object) -> Optional[str]:
    group: Optional[str] = annotations_of(obj).get(GROUP_NAME) or at(obj, "metadata", "labels", GROUP_NAME)
    return group


def _current_group(stateful_set: Object, name: str) -> str:
    template = stateful_set["spec"]["template"]
    revision = annotations_of(template).get(REVISION)
    return f"{workload_name(stateful_set)}-{revision}" if revision else _group_of(template) or name


def _is_group_of(workload: Object, stateful_set: Object, names: set[Optional[str]]) -> bool:
    """A pod can name any group, so a Workload that has another owner is left alone."""
    owners = [owner for owner in workload["metadata"].get("ownerReferences", [])
              if owner.get("controller") or owner["kind"] == "StatefulSet"]
    if owners:
        return any(owner["uid"] == stateful_set["metadata"]["uid"] for owner in owners)
    return workload["metadata"]["name"] in names and f"{GROUP}/is-group-workload" in annotations_of(workload)


def _is_rolling_out_old_shape(stateful_set: Object, pods: list[Object]) -> bool:
    """Then a lost pod can come back from an earlier template, which cannot be changed."""
    latest = stateful_set["status"].get("updateRevision")
    return (templates.needs_change(stateful_set, edit_template)
            and stateful_set["spec"]["updateStrategy"]["type"] == "RollingUpdate"
            and any(pod["metadata"]["labels"].get(templates.REVISION_LABEL) != latest for pod in pods))


def _assignment(workload: Object) -> Object:
    assignment: Object = workload["status"]["admission"]["podSetAssignments"][0]
    return assignment


def _places(workload: Optional[Object]) -> int:
    """How many pods it holds quota for."""
    if not workload or not is_unfinished(workload) or not at(workload, "status", "admission"):
        return 0
    reclaimable = sum(entry["count"] for entry in workload["status"].get("reclaimablePods", []))
    return int(workload["spec"]["podSets"][0]["count"] - reclaimable)


def _is_placed_alike(one: Object, other: Object) -> bool:
    def place(workload: Object) -> object:
        holds = {condition["type"] for condition in workload["status"].get("conditions", [])
                 if condition["status"] == "True" and condition["type"] in ("Admitted", "Evicted")}
        return workload["status"]["admission"]["clusterQueue"], _assignment(workload).get("flavors"), holds

    return bool(_places(one) and _places(other)) and place(one) == place(other)


def _make_workload(stateful_set: Object, name: str, model: Object, *, keeps_quota: bool) -> Object:
    own, replicas = stateful_set["metadata"], stateful_set["spec"]["replicas"]
    workload = copy.deepcopy(model)
    workload["metadata"] = {
        "name": name, "namespace": own["namespace"], "finalizers": [f"{GROUP}/resource-in-use"],
        "labels": {**model["metadata"].get("labels", {}), f"{GROUP}/job-uid": own["uid"]},
        "annotations": annotations_of(model),
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": own["name"], "uid": own["uid"]}]}
    [pod_set] = workload["spec"]["podSets"]
    if keeps_quota:
        assignment = _assignment(workload)
        admitted = assignment.get("count", pod_set["count"])
        assignment.update(count=replicas, resourceUsage={
            resource: scale_quantity(usage, replicas, admitted)
            for resource, usage in assignment.get("resourceUsage", {}).items()})
        for field in ("reclaimablePods", "resourceRequests"):
            workload["status"].pop(field, None)
    else:
        workload.pop("status", None)
    pod_set["count"] = replicas
    return workload


def scale_quantity(quantity: object, numerator: int, denominator: int) -> str:
    match = re.fullmatch(r"\+?([\d.]+(?:[eE][-+]?\d+)?)(\D*)", str(quantity))
    if not match or match[2] not in SUFFIXES:
        raise MigrationError(f"{quantity!r} is not a quantity")
    value = Fraction(match[1]) * SUFFIXES[match[2]] * numerator / denominator
    return str(value) if value.denominator == 1 else f"{math.ceil(value * 1000)}m"
