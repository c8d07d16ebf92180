"""Registers the visibility APIs as the chart does, with a Service that leads to a cohortd on loopback."""

import contextlib
import json
from typing import Iterator

from testbed import chart, identity, objects, webhook
from testbed.client import Client, Object
from testbed.control_plane import ControlPlane, free_port
from testbed.waiting import eventually

KUEUES = "/apis/visibility.kueue.x-k8s.io/v1beta2"
ANSWERS = "/apis/visibility.cohortd.io/v1alpha1"
APIS = [KUEUES, KUEUES.replace("v1beta2", "v1beta1"), ANSWERS]
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


def flags(port: int) -> list[str]:
    return [*webhook.flags(), "--visibility", f"127.0.0.1:{port}"]


@contextlib.contextmanager
def registered(plane: ControlPlane) -> Iterator[int]:
    """Gives the port. While no cohortd serves it, no namespace can be deleted."""
    api, port = plane.client, free_port()
    added = [obj for obj in chart.render(visibility={"enabled": True, "port": port}) if _is_for_visibility(obj)]
    added.insert(0, objects.manifest("Service", identity.SERVICE_ACCOUNT, identity.NAMESPACE,
                                     spec={"type": "ExternalName", "externalName": "localhost"}))
    api.create_all(*added)
    try:
        eventually(lambda: identity.may(plane, identity.USER, "create", "subjectaccessreviews", "authorization.k8s.io"),
                   what="cohortd's roles to take effect")
        yield port
    finally:
        for obj in reversed(added):
            api.delete(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace"))


def wait_until_served(api: Client) -> None:
    """Until the API server's own discovery has them, which is what kubectl and the namespace controller read."""
    def served() -> set[str]:
        groups = json.loads(api.send("GET", "/apis", accept=AGGREGATED)[1])["items"]
        return {f"/apis/{group['metadata']['name']}/{version['version']}" for group in groups
                for version in group["versions"] if version["freshness"] == "Current"}

    eventually(lambda: served() >= set(APIS), timeout=90, what="the API server to discover the visibility APIs")


def _is_for_visibility(obj: Object) -> bool:
    name: str = obj["metadata"]["name"]
    return obj["kind"] == "APIService" or name.endswith(("-visibility", "-answers", "-viewer"))
