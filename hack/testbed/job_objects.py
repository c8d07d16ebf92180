"""Builders of the things that users put in a queue. Each pod asks for one CPU unless told otherwise."""

from typing import Any, Optional

from testbed import objects
from testbed.client import Object
from testbed.objects import QUEUE_LABEL, Labels, Resources

PREFIX = "kueue.x-k8s.io/"


def labelled(obj: Object, **labels: Any) -> Object:
    """Adds labels under Kueue's prefix: priority_class="high" is kueue.x-k8s.io/priority-class."""
    return _add(obj, "labels", labels)


def annotated(obj: Object, **annotations: Any) -> Object:
    """As `labelled`, for annotations."""
    return _add(obj, "annotations", annotations)


def template(requests: Optional[Resources] = None, labels: Labels = None, **spec: Any) -> Object:
    return {"metadata": {"labels": dict(labels or {})},
            "spec": {"containers": [objects.container("main", requests or {"cpu": 1})], **spec}}


def job(name: str, pods: int = 1, requests: Optional[Resources] = None, *, queue: Optional[str] = "main",
        namespace: str = "default", pod_spec: Optional[Object] = None, **spec: Any) -> Object:
    base = {"parallelism": pods, "completions": pods,
            "template": template(requests, restartPolicy="Never", **(pod_spec or {}))}
    return objects.manifest("Job", name, namespace, _queue(queue), spec={**base, **spec})


def pod(name: str, cpu: int = 1, *, queue: Optional[str] = "main", **options: Any) -> Object:
    return objects.pod(name, {"cpu": cpu}, queue=queue, restartPolicy="Never", **options)


def group_pod(group: str, suffix: object, size: int, cpu: int = 1, **options: Any) -> Object:
    member = labelled(pod(f"{group}-{suffix}", cpu, **options), pod_group_name=group)
    return annotated(member, pod_group_total_count=size)


def replicated(kind: str, name: str, replicas: Optional[int] = None, *, queue: Optional[str] = "main",
               template_queue: Optional[str] = None, namespace: str = "default", **spec: Any) -> Object:
    """A Deployment, StatefulSet, ReplicaSet or DaemonSet."""
    base: Object = {"selector": {"matchLabels": {"app": name}},
                    "template": template(labels={"app": name, **_queue(template_queue)}),
                    **({} if replicas is None else {"replicas": replicas})}
    return objects.manifest(kind, name, namespace, _queue(queue), spec={**base, **spec})


def _queue(name: Optional[str]) -> dict[str, str]:
    return {QUEUE_LABEL: name} if name else {}


def _add(obj: Object, field: str, entries: dict[str, Any]) -> Object:
    obj["metadata"].setdefault(field, {}).update(
        {PREFIX + key.replace("_", "-"): str(value) for key, value in entries.items()})
    return obj
