"""Who cohortd runs as in the demo and the tests: the chart's ServiceAccount, with the chart's roles."""

import json
from pathlib import Path
from typing import Any

from testbed import chart, kinds, objects
from testbed.control_plane import ControlPlane
from testbed.waiting import eventually

NAMESPACE = chart.NAMESPACE
IDENTITY_KINDS = {"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding",
                  "MutatingWebhookConfiguration"}


def service_account(mode: str = "enforce") -> str:
    """Each mode is a release of its own, so that all can be on one control plane."""
    return "cohortd" if mode == "enforce" else f"cohortd-{mode}"


def user(mode: str = "enforce") -> str:
    return f"system:serviceaccount:{NAMESPACE}:{service_account(mode)}"


SERVICE_ACCOUNT = service_account()
USER = user()


def controller_kubeconfig(plane: ControlPlane, mode: str = "enforce", **values: Any) -> Path:
    """Applies the ServiceAccount and the roles that the chart makes for `mode`, and returns a kubeconfig for them."""
    name = service_account(mode)
    items = [objects.namespace(NAMESPACE),
             *(obj for obj in chart.render(name, mode=mode, **values) if obj["kind"] in IDENTITY_KINDS)]
    plane.kubectl("apply", "--validate=false", "-f", "-",
                  stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    wait_for_roles(plane, user(mode), mode)
    return plane.write_kubeconfig(name, {"token": plane.service_account_token(NAMESPACE, name)})


def wait_for_roles(plane: ControlPlane, who: str, mode: str = "enforce") -> None:
    """The authorizer learns of a binding through a watch, a moment after it is written."""
    eventually(lambda: may(plane, who, "list", "cohorts", kinds.KUEUE_GROUP)
               and (mode == "shadow" or may(plane, who, "list", "secrets", namespace=NAMESPACE)),
               what="cohortd's roles to take effect")


def may(plane: ControlPlane, who: str, verb: str, resource: str, group: str = "", *, namespace: str = "",
        name: str = "") -> bool:
    """`resource` is as in RBAC: "pods", "cohorts/status"."""
    resource, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource,
                  "namespace": namespace, "name": name}
    review = plane.client.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                  {"spec": {"user": who, "resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
