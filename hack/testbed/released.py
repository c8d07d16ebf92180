"""Deployments and StatefulSets as the first release of cohortd left them: with the queue and group in the template."""

from typing import Any

from testbed import job_objects, objects
from testbed.client import Client


def create(api: Client, kind: str, name: str, replicas: int, namespace: str = "default", **spec: Any) -> None:
    """The queue label comes last, since the webhook would give a new object today's shape."""
    obj = job_objects.replicated(kind, name, 0, queue=None, template_queue="main", namespace=namespace, **spec)
    if kind == "StatefulSet":
        job_objects.labelled(obj["spec"]["template"], pod_group_name=f"statefulset-{name}-00000000")
        job_objects.annotated(obj["spec"]["template"], pod_group_fast_admission="true", pod_group_serving="true")
    api.create(obj)
    api.patch(kind, name, {"metadata": {"labels": {objects.QUEUE_LABEL: "main"}}}, namespace)
    api.patch(kind, name, {"spec": {"replicas": replicas}}, namespace)
    annotations = api.get(kind, name, namespace)["spec"]["template"]["metadata"].get("annotations", {})
    assert f"{job_objects.PREFIX}pod-suspending-parent" not in annotations
