"""Who cohortd runs as in the demo and the tests: a ServiceAccount with only the rights that it needs."""

from pathlib import Path

from testbed import kinds
from testbed.control_plane import ControlPlane
from testbed.waiting import eventually

NAMESPACE = "cohortd-system"
SERVICE_ACCOUNT = "cohortd"
USER = f"system:serviceaccount:{NAMESPACE}:{SERVICE_ACCOUNT}"


def controller_kubeconfig(plane: ControlPlane) -> Path:
    """Applies rbac.yaml, and returns a kubeconfig for its ServiceAccount."""
    plane.kubectl("apply", "-f", str(Path(__file__).with_name("rbac.yaml")))
    # The authorizer learns of a binding through a watch, a moment after it is written.
    eventually(lambda: _may_list(plane, kinds.KUEUE_GROUP, "cohorts") and _may_list(plane, "", "secrets", NAMESPACE),
               what="cohortd's roles to take effect")
    return plane.write_kubeconfig(SERVICE_ACCOUNT, {"token": plane.service_account_token(NAMESPACE, SERVICE_ACCOUNT)})


def _may_list(plane: ControlPlane, group: str, resource: str, namespace: str = "") -> bool:
    attributes = {"verb": "list", "group": group, "resource": resource, "namespace": namespace}
    review = plane.client.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                  {"spec": {"user": USER, "resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
