"""Changes the labels and annotations in a pod template without starting a rollout.

The rollout is switched off, what exists is made to look as if it came from the new template, and the rollout is
switched on again. An annotation keeps what must be restored, so a run that was cut short can be finished.
"""

import copy
import json
from typing import Callable

from migration.cluster import Cluster, Object, path_of

UNFINISHED = "cohortd.io/unfinished-template-change"
REVISION_LABEL = "controller-revision-hash"

Edit = Callable[[Object], None]  # of a template's metadata


def annotations_of(obj: Object) -> dict[str, str]:
    found: dict[str, str] = obj["metadata"].get("annotations") or {}
    return found


def needs_change(obj: Object, edit: Edit) -> bool:
    metadata = copy.deepcopy(obj["spec"]["template"]["metadata"])
    edit(metadata)
    return UNFINISHED in annotations_of(obj) or metadata != obj["spec"]["template"]["metadata"]


def controlled_by(owner: Object, candidates: list[Object]) -> list[Object]:
    return [obj for obj in candidates
            if any(found.get("controller") and found["uid"] == owner["metadata"]["uid"]
                   for found in obj["metadata"].get("ownerReferences", []))]


def children(cluster: Cluster, owner: Object, group_version: str, plural: str) -> list[Object]:
    selector = ",".join(map("=".join, owner["spec"]["selector"].get("matchLabels", {}).items()))
    return controlled_by(owner, cluster.items(f"{group_version}/namespaces/{owner['metadata']['namespace']}/{plural}",
                                              labelSelector=selector))


def change_stateful_set(cluster: Cluster, path: str, edit: Edit, timeout: float) -> None:
    def hold(obj: Object) -> None:
        _remember(obj, updateStrategy=obj["spec"]["updateStrategy"], revision=obj["status"].get("updateRevision"))
        obj["spec"]["updateStrategy"] = {"type": "OnDelete"}
        edit(obj["spec"]["template"]["metadata"])

    def pods_at(revision: str) -> list[Object]:
        return [pod for pod in children(cluster, held, "/api/v1", "pods")
                if pod["metadata"]["labels"].get(REVISION_LABEL) == revision
                and "deletionTimestamp" not in pod["metadata"]]

    _wait_until_observed(cluster, path, timeout)
    cluster.update(path, hold)
    held = _wait_until_observed(cluster, path, timeout)
    saved, revision = json.loads(annotations_of(held)[UNFINISHED]), held["status"]["updateRevision"]
    cluster.update_all(pods_at(saved["revision"]),
                       lambda pod: pod["metadata"]["labels"].update({REVISION_LABEL: revision}))
    # Until its controller has seen the new labels, it would still replace those pods.
    cluster.wait_for(path, lambda obj: obj["status"].get("updatedReplicas", 0) >= len(pods_at(revision)), timeout)
    cluster.update(path, lambda obj: _restore(obj, "updateStrategy"))


def change_deployment(cluster: Cluster, path: str, edit: Edit, timeout: float) -> None:
    """A Deployment finds its ReplicaSet by comparing templates. The older ones are changed too, for a rollback."""
    def hold(obj: Object) -> None:
        _remember(obj, paused=obj["spec"].get("paused", False))
        obj["spec"]["paused"] = True

    def edit_template(obj: Object) -> None:
        edit(obj["spec"]["template"]["metadata"])

    cluster.update(path, hold)
    held = _wait_until_observed(cluster, path, timeout)
    for replica_set in children(cluster, held, "/apis/apps/v1", "replicasets"):
        cluster.update(path_of(replica_set), edit_template)
        _wait_until_observed(cluster, path_of(replica_set), timeout)
        cluster.update_all(children(cluster, replica_set, "/api/v1", "pods"), lambda pod: edit(pod["metadata"]))
    cluster.update(path, edit_template)
    cluster.update(path, lambda obj: _restore(obj, "paused"))


def _remember(obj: Object, **values: object) -> None:
    obj["metadata"].setdefault("annotations", {}).setdefault(UNFINISHED, json.dumps(values))


def _restore(obj: Object, field: str) -> None:
    if saved := annotations_of(obj).pop(UNFINISHED, None):
        obj["spec"][field] = json.loads(saved)[field]


def _wait_until_observed(cluster: Cluster, path: str, timeout: float) -> Object:
    return cluster.wait_for(path, lambda obj: obj["status"].get("observedGeneration") == obj["metadata"]["generation"],
                            timeout)
