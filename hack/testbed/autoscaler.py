"""Plays the cluster autoscaler, and builds the checks that ask it for nodes.

Its conditions come as the real one's do: each is added to the earlier ones, so that Provisioned stays True when the
booking expires, and a request that cannot be met yet has Provisioned False. Only some clouds set CapacityRevoked.
"""

from typing import Any, Optional

from testbed import jobs, kinds, objects
from testbed.client import Client, Object
from testbed.waiting import eventually

CLASS = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"
STRATEGY = {"admissionChecks": [{"name": "nodes"}]}  # for a ClusterQueue


def config(name: str = "nodes", **spec: Any) -> Object:
    return objects.manifest("ProvisioningRequestConfig", name, spec={"provisioningClassName": CLASS, **spec})


def check(name: str = "nodes") -> Object:
    """With the config of the same name."""
    return objects.manifest("AdmissionCheck", name, spec={
        "controllerName": f"{kinds.KUEUE_GROUP}/provisioning-request",
        "parameters": {"apiGroup": kinds.KUEUE_GROUP, "kind": "ProvisioningRequestConfig", "name": name}})


def templates(api: Client, request: Object) -> list[Object]:
    """Raises NotFound if one is missing, for which the real autoscaler would pass the request over."""
    return [api.get("PodTemplate", pod_set["podTemplateRef"]["name"], request["metadata"]["namespace"])
            for pod_set in request["spec"]["podSets"]]


def next_request(api: Client, ending: str = "", namespace: Optional[str] = None) -> Object:
    """Waits until the only request is an unanswered one whose name ends so."""
    def find() -> Object:
        found = api.list("ProvisioningRequest", namespace)
        assert [(one["metadata"]["name"].endswith(ending), "status" in one) for one in found] == [(True, False)], found
        return found[0]

    request = eventually(find, timeout=jobs.TIMEOUT, what="a ProvisioningRequest")
    templates(api, request)
    return request


def answer(api: Client, request: Object, condition_type: str, message: str = "", status: bool = True,
           **details: str) -> None:
    name, namespace = request["metadata"]["name"], request["metadata"]["namespace"]
    conditions = {found["type"]: found for found in api.status("ProvisioningRequest", name, namespace).get(
        "conditions", [objects.condition("Accepted", True, "Accepted")])}
    conditions[condition_type] = {**objects.condition(condition_type, status, condition_type), "message": message}
    api.patch_status("ProvisioningRequest", name,
                     {"conditions": list(conditions.values()), "provisioningClassDetails": details}, namespace)


def leftovers(api: Client) -> list[str]:
    return [found["metadata"]["name"] for kind in ("ProvisioningRequest", "PodTemplate") for found in api.list(kind)]
