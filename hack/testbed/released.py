"""Deployments and StatefulSets as the first release of cohortd left them: with the queue and group in the template."""

from typing import Any

from testbed import identity, job_objects
from testbed.client import Client


def create(api: Client, kind: str, name: str, replicas: int, namespace: str = "default", **spec: Any) -> None:
    """The webhook would give it today's shape, but lets cohortd's own writes pass."""
    obj = job_objects.replicated(kind, name, replicas, template_queue="main", namespace=namespace, **spec)
    if kind == "StatefulSet":
        job_objects.labelled(obj["spec"]["template"], pod_group_name=f"statefulset-{name}-00000000")
        job_objects.annotated(obj["spec"]["template"], pod_group_fast_admission="true", pod_group_serving="true")
    created = api.impersonating(identity.USER).create(obj, fieldManager="cohortd")
    assert "pod-suspending-parent" not in str(created["spec"])
