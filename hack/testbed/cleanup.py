"""Empties a control plane, which is far quicker than starting another."""

from testbed import identity, kinds
from testbed.client import Client

KEPT_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease", identity.NAMESPACE}
EMPTIED_KINDS = [*kinds.KUEUE_KINDS, "Pod", "Node", "Secret", "Event"]


def reset(client: Client) -> None:
    """Removes all Kueue objects, pods, nodes, Secrets, Events and added namespaces, and labels on the kept ones."""
    for kind in EMPTIED_KINDS:
        _delete_every(client, kind)
    for namespace in client.list("Namespace"):
        name = namespace["metadata"]["name"]
        if name not in KEPT_NAMESPACES:
            _delete_namespace(client, name)
            continue
        added = {key: None for key in namespace["metadata"]["labels"] if key != "kubernetes.io/metadata.name"}
        if added:
            client.patch("Namespace", name, {"metadata": {"labels": added}})


def _delete_every(client: Client, kind: str) -> None:
    found = [obj["metadata"] for obj in client.list(kind)]
    for metadata in found:
        if metadata.get("finalizers"):
            client.patch(kind, metadata["name"], {"metadata": {"finalizers": None}}, metadata.get("namespace"))
    for namespace in {metadata.get("namespace") for metadata in found}:
        client.delete_all(kind, namespace)


def _delete_namespace(client: Client, name: str) -> None:
    # No namespace controller runs, so take its last step ourselves.
    client.delete("Namespace", name)
    namespace = client.get("Namespace", name)
    namespace["spec"]["finalizers"] = []
    client.request("PUT", kinds.path("Namespace", name) + "/finalize", namespace)
