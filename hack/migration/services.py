"""Gives Deployments and StatefulSets the shape that Kueue expects, and restarts no pod.

cohortd must have stopped, and its webhook must be off.
"""

import copy
import json
from typing import Iterator, NamedTuple

from migration import stateful_sets, templates
from migration.cluster import Cluster, Object, path_of
from migration.crds import GROUP, describe
from migration.features import at
from migration.report import Report
from migration.stateful_sets import PARENT, WORKLOAD_UID, Plan
from migration.templates import annotations_of

# Holds the plan while Workloads are replaced, since the old ones are the only record of the quota.
UNFINISHED = "cohortd.io/unfinished-hand-over"


class Changes(NamedTuple):
    deployments: list[Object]
    stateful_sets: list[tuple[Object, Plan]]

    def __bool__(self) -> bool:
        return bool(self.deployments or self.stateful_sets)

    def any(self) -> Object:
        return self.deployments[0] if self.deployments else self.stateful_sets[0][0]


def find_changes(cluster: Cluster, workloads: list[Object], exempt_namespaces: set[str]) -> Changes:
    def queued(kind: str) -> Iterator[Object]:
        """Not one that is part of another kind of job, or a manager's copy."""
        for obj in cluster.items(f"/apis/apps/v1/{kind}s",
                                 labelSelector=f"{GROUP}/queue-name,!{GROUP}/multikueue-origin"):
            if obj["metadata"]["namespace"] not in exempt_namespaces and "deletionTimestamp" not in obj["metadata"] \
                    and annotations_of(obj["spec"]["template"]).get(PARENT, kind) == kind:
                yield obj

    by_namespace: dict[str, list[Object]] = {}
    for workload in workloads:
        by_namespace.setdefault(workload["metadata"]["namespace"], []).append(workload)

    changes = Changes([obj for obj in queued("deployment") if templates.needs_change(obj, _edit_deployment)], [])
    for obj in queued("statefulset"):
        pods = templates.children(cluster, obj, "/api/v1", "pods")
        if saved := annotations_of(obj).get(UNFINISHED):
            plan = Plan(*json.loads(saved))
        else:
            plan = stateful_sets.plan(obj, pods, by_namespace.get(obj["metadata"]["namespace"], []))
        if saved or plan.workload or plan.outdated or plan.obstacle \
                or templates.needs_change(obj, stateful_sets.edit_template) \
                or any(_pod_differs(pod, obj, plan) for pod in pods):
            changes.stateful_sets.append((obj, plan))
    return changes


def check(changes: Changes, report: Report) -> None:
    report.add_if_any(
        "stateful-sets", "Kueue admits all the replicas of a StatefulSet as one, so it may stop the pods of these. Let "
        "a rollout end, or scale down to what runs:",
        (f"{describe(obj)}: {plan.obstacle}" for obj, plan in changes.stateful_sets if plan.obstacle))
    if changes:
        report.note(f"{len(changes.deployments)} Deployments and {len(changes.stateful_sets)} StatefulSets get the "
                    "labels, annotations and Workloads that Kueue expects. That restarts no pod.")


def hand_over(cluster: Cluster, changes: Changes, timeout: float) -> None:
    for obj in changes.deployments:
        print(f"Reshaping {describe(obj)}")
        templates.change_deployment(cluster, path_of(obj), _edit_deployment, timeout)
    for obj, plan in changes.stateful_sets:
        print(f"Reshaping {describe(obj)}")
        _hand_over_stateful_set(cluster, obj, plan, timeout)


def _edit_deployment(metadata: Object) -> None:
    """Kueue's webhook leaves a Deployment's pods ungated unless they name their parent."""
    metadata.setdefault("annotations", {})[PARENT] = "deployment"
    metadata["labels"][f"{GROUP}/managed"] = "true"


def _pod_differs(pod: Object, stateful_set: Object, plan: Plan) -> bool:
    edited = copy.deepcopy(pod)
    stateful_sets.edit_pod(edited, stateful_set, plan.name)
    return edited != pod


def _hand_over_stateful_set(cluster: Cluster, stateful_set: Object, plan: Plan, timeout: float) -> None:
    def begin(obj: Object) -> None:
        outdated = [{**{key: workload[key] for key in ("apiVersion", "kind")},
                     "metadata": {key: workload["metadata"][key] for key in ("namespace", "name", "uid")}}
                    for workload in plan.outdated]
        obj["metadata"].setdefault("annotations", {})[UNFINISHED] = json.dumps(plan._replace(outdated=outdated))

    def edit_pod(pod: Object) -> None:
        stateful_sets.edit_pod(pod, stateful_set, plan.name)
        annotations_of(pod).pop(WORKLOAD_UID, None)

    def end(obj: Object) -> None:
        annotations_of(obj).pop(UNFINISHED, None)

    path = path_of(stateful_set)
    cluster.update(path, begin)
    if templates.needs_change(stateful_set, stateful_sets.edit_template):
        templates.change_stateful_set(cluster, path, stateful_sets.edit_template, timeout)
    for workload in plan.outdated:
        _delete(cluster, workload)
    if plan.workload:
        _create(cluster, plan.workload)
    cluster.update_all(templates.children(cluster, stateful_set, "/api/v1", "pods"), edit_pod)
    cluster.update(path, end)


def _delete(cluster: Cluster, workload: Object) -> None:
    path = path_of(workload)
    if at(cluster.find(path), "metadata", "uid") == workload["metadata"]["uid"]:
        cluster.update(path, lambda obj: obj["metadata"].pop("finalizers", None))
        if cluster.find(path):
            cluster.delete(path)


def _create(cluster: Cluster, workload: Object) -> None:
    path = path_of(workload)
    if not cluster.find(path):
        cluster.create(path.rpartition("/")[0], workload)
    if "status" in workload:
        cluster.update(f"{path}/status", lambda obj: obj.update(status=workload["status"]))
