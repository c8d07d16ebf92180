"""A pod of the size that real clusters hold, about 6 KB of JSON, of which cohortd needs very little."""

import hashlib
from typing import Any, Optional

from testbed import objects
from testbed.client import Object

_TIME = "2025-01-01T00:00:00Z"
_CONDITIONS = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
_MERGE_KEYS = {"containers": "name", "env": "name", "volumes": "name", "volumeMounts": "mountPath",
               "conditions": "type"}


def realistic_pod(name: str, requests: objects.Resources, *, namespace: str = "default", node: Optional[str] = None,
                  queue: Optional[str] = None) -> Object:
    """Returns a pod with env, volumes and managedFields; if it has a node, with a Running status too."""
    digest = hashlib.sha256(f"{namespace}/{name}".encode()).hexdigest()
    labels = {"app.kubernetes.io/name": "worker", "app.kubernetes.io/instance": name, "pod-template-hash": digest[:10]}
    pod = objects.pod(name, requests, namespace=namespace, node=node, queue=queue, labels=labels, volumes=[
        {"name": "config", "configMap": {"name": "worker-config"}},
        {"name": "scratch", "emptyDir": {}},
    ])
    pod["metadata"]["annotations"] = {"checksum/config": digest, "prometheus.io/port": "9090"}
    pod["spec"]["containers"][0].update(
        args=["--config=/etc/worker/config.yaml", f"--run-id={digest[:16]}"],
        env=[{"name": "POD_NAME", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
             *({"name": f"WORKER_SETTING_{index}", "value": digest[index:index + 24]} for index in range(8))],
        volumeMounts=[{"name": "config", "mountPath": "/etc/worker", "readOnly": True},
                      {"name": "scratch", "mountPath": "/scratch"}])
    managed = [_manager("kube-controller-manager", {"metadata": {key: pod["metadata"][key] for key in
                                                                 ("labels", "annotations")}, "spec": pod["spec"]})]
    if node:
        pod["status"] = _running_status(digest)
        managed.append({**_manager("kubelet", {"status": pod["status"]}), "subresource": "status"})
    pod["metadata"]["managedFields"] = managed
    return pod


def _running_status(digest: str) -> Object:
    return {
        "phase": "Running",
        "startTime": _TIME,
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": _TIME} for kind in _CONDITIONS],
        "containerStatuses": [{
            "name": "main", "ready": True, "started": True, "restartCount": 0,
            "image": objects.IMAGE, "imageID": f"{objects.IMAGE}@sha256:{digest[::-1]}",
            "containerID": f"containerd://{digest}", "state": {"running": {"startedAt": _TIME}},
        }],
    }


def _manager(name: str, owned: Object) -> Object:
    return {"manager": name, "operation": "Update", "apiVersion": "v1", "time": _TIME, "fieldsType": "FieldsV1",
            "fieldsV1": _field_set(owned)}


def _field_set(value: Any, field: str = "") -> Object:
    if isinstance(value, dict):
        return {f"f:{key}": _field_set(child, key) for key, child in value.items()}
    if field in _MERGE_KEYS:
        key = _MERGE_KEYS[field]
        return {f'k:{{"{key}":"{item[key]}"}}': {".": {}, **_field_set(item)} for item in value}
    return {}
