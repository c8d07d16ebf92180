"""Swaps CRDs in place. Deleting one would delete all its objects, so nothing here can."""

from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional

from migration.cluster import Cluster, Conflict, Object

GROUP = "kueue.x-k8s.io"
VERSION = "v1beta2"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SHOWN_LOSSES = 20


class Swap(NamedTuple):
    live: Optional[Object]
    wanted: Object


def is_cohortds(crd: Object) -> bool:
    return "cohortd" in crd["spec"]["names"].get("categories", [])


def stored_version(crd: Object) -> Object:
    return next(version for version in crd["spec"]["versions"] if version["storage"])


def read(cluster: Cluster, path: Path) -> dict[str, Object]:
    """The group's CRDs in some manifests, by name."""
    return {obj["metadata"]["name"]: obj for obj in cluster.read_manifests(path)
            if obj["kind"] == "CustomResourceDefinition" and obj["spec"]["group"] == GROUP}


def find(cluster: Cluster, name: str) -> Optional[Object]:
    return cluster.find(f"{CRDS}/{name}")


def objects_of(cluster: Cluster, crd: Object) -> list[Object]:
    # At the stored version, which needs no conversion webhook.
    return cluster.items(f"/apis/{GROUP}/{stored_version(crd)['name']}/{crd['spec']['names']['plural']}")


def put(cluster: Cluster, wanted: Object, *, dry_run: bool = False) -> None:
    """Replaces the whole CRD: `kubectl apply` would keep parts of the old one, such as its conversion webhook."""
    metadata = {key: value for key, value in wanted["metadata"].items() if key in ("name", "labels", "annotations")}
    body = {"apiVersion": wanted["apiVersion"], "kind": wanted["kind"], "metadata": metadata, "spec": wanted["spec"]}
    query = "?dryRun=All" if dry_run else ""
    while live := find(cluster, metadata["name"]):
        metadata["resourceVersion"] = live["metadata"]["resourceVersion"]
        try:
            cluster.replace(f"{CRDS}/{metadata['name']}{query}", body)
            return
        except Conflict:
            continue
    cluster.create(CRDS + query, body)


def find_losses(wanted: Object, objects: list[Object]) -> list[str]:
    """The lines of a complaint if the API server, given this CRD, would prune a field from any of the objects."""
    schema = stored_version(wanted)["schema"]["openAPIV3Schema"]
    losses = [f"  {describe(obj)}: {path}" for obj in objects for path in _pruned(_content(obj), schema, "")]
    if not losses:
        return []
    more = [f"  and {len(losses) - SHOWN_LOSSES} more"] if len(losses) > SHOWN_LOSSES else []
    return [f"the new CRD {wanted['metadata']['name']} has no place for these fields. Remove them, or use a version "
            "that knows them:", *losses[:SHOWN_LOSSES], *more]


def kind_of(crd: Object) -> str:
    return str(crd["spec"]["names"]["kind"])


def describe(obj: Object) -> str:
    metadata = obj["metadata"]
    return f"{obj['kind']} {'/'.join(metadata[key] for key in ('namespace', 'name') if key in metadata)}"


def _content(obj: Object) -> Object:
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "metadata")}


def _pruned(value: Any, schema: Object, path: str) -> Iterator[str]:
    keeps_unknown = schema.get("x-kubernetes-preserve-unknown-fields")
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from _pruned(item, schema["items"], f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, member in value.items():
            known = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if isinstance(known, dict):
                yield from _pruned(member, known, f"{path}.{key}")
            elif not known and not keeps_unknown and member not in (None, {}, []):
                yield f"{path}.{key}"
