"""Empties a control plane, which is far quicker than starting another."""

import contextlib

from testbed import identity, kinds
from testbed.client import Client, NotFound
from testbed.control_plane import ControlPlane
from testbed.waiting import eventually

KEPT_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease", identity.NAMESPACE}
POD_MAKERS = ["CronJob", "Job", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"]
# Objects outlive a namespace that is finalized by hand, and cohortd would go on acting on them.
EMPTIED_KINDS = [*POD_MAKERS, *kinds.OWN_KINDS, "Pod", "Node", "LimitRange", "Secret", "Event",
                 *(name for name, kind in kinds.KINDS.items() if kind.api_version == kinds.DRA)]


def reset(plane: ControlPlane) -> None:
    """Removes all objects of EMPTIED_KINDS, added namespaces, and labels on the kept ones."""
    client = plane.client
    for kind in plane.stored_kinds(EMPTIED_KINDS):
        _delete_every(client, kind)
    client.delete_all("ConfigMap", "kube-public")  # where cohortd publishes its settings
    for namespace in client.list("Namespace"):
        name = namespace["metadata"]["name"]
        if name not in KEPT_NAMESPACES:
            _delete_namespace(client, name)
            continue
        added = {key: None for key in namespace["metadata"]["labels"] if key != "kubernetes.io/metadata.name"}
        if added:
            client.patch("Namespace", name, {"metadata": {"labels": added}})


def reset_with_controllers(plane: ControlPlane) -> None:
    """As reset, for a plane whose kube-controller-manager may be making pods. Namespaces are left as they are."""
    def sweep() -> int:
        return sum(_delete_every(plane.client, kind) for kind in plane.stored_kinds(EMPTIED_KINDS) if kind != "Event")

    eventually(sweep, 0, timeout=60, what="the control plane to be empty")
    _delete_every(plane.client, "Event")


def _delete_every(client: Client, kind: str) -> int:
    found = [obj["metadata"] for obj in client.list(kind)]
    for metadata in found:
        if metadata.get("finalizers"):
            with contextlib.suppress(NotFound):
                client.patch(kind, metadata["name"], {"metadata": {"finalizers": None}}, metadata.get("namespace"))
    for namespace in {metadata.get("namespace") for metadata in found}:
        client.delete_all(kind, namespace)
    return len(found)


def _delete_namespace(client: Client, name: str) -> None:
    # No namespace controller runs, so take its last step ourselves.
    client.delete("Namespace", name)
    namespace = client.get("Namespace", name)
    namespace["spec"]["finalizers"] = []
    client.request("PUT", kinds.path("Namespace", name) + "/finalize", namespace)
