"""A stand-in for the kubelets of all nodes: it runs nothing, and moves pods through their phases."""

import http.client
import threading
from typing import Optional

from testbed import objects
from testbed.client import ApiError, Client, Object

WATCH_SECONDS = 600


class Kubelet:
    """Makes each pod that has a node Running and Ready, and ends it when it is deleted. Use it in a `with`.

    The methods that take a `prefix` apply to the pods, present and future, whose names start with it.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._unready: set[str] = set()
        self._lingering: set[str] = set()
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)

    def __enter__(self) -> "Kubelet":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:  # its thread ends with its watch, and writes nothing until then
            self._stopping.set()

    def hold_back(self, prefix: str = "") -> None:
        """Pods that start from now on run, but do not become Ready."""
        with self._lock:
            self._unready.add(prefix)

    def keep_terminating(self, prefix: str = "") -> None:
        """Pods that are deleted from now on stay, as if they were slow to shut down."""
        with self._lock:
            self._lingering.add(prefix)

    def release(self) -> None:
        """Undoes every hold_back and keep_terminating."""
        with self._lock:
            self._unready.clear()
            self._lingering.clear()
        self._sync_all()

    def finish(self, name: str, namespace: Optional[str] = None) -> None:
        self._client.patch_status("Pod", name, _status("Succeeded", ready=False), namespace)

    def fail(self, name: str, namespace: Optional[str] = None) -> None:
        self._client.patch_status("Pod", name, _status("Failed", ready=False), namespace)

    def _run(self) -> None:
        version = ""
        while not self._stopping.is_set():
            try:
                version = self._follow(version or self._sync_all())
            except (OSError, http.client.HTTPException, ApiError):
                version = ""  # the API server may be restarting
                self._stopping.wait(0.2)

    def _sync_all(self) -> str:
        pods = self._client.request("GET", "/api/v1/pods")
        for pod in pods["items"]:
            self._sync(pod)
        return str(pods["metadata"]["resourceVersion"])

    def _follow(self, version: str) -> str:
        """Returns the version to go on from, or "" if a new list is needed."""
        for event in self._client.watch("Pod", resource_version=version, timeout=WATCH_SECONDS):
            if event["type"] == "ERROR":
                return ""
            version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] != "DELETED":
                self._sync(event["object"])
        return version

    def _sync(self, pod: Object) -> None:
        if not pod["spec"].get("nodeName"):
            return
        try:
            with self._lock:
                if not self._stopping.is_set():
                    self._advance(pod)
        except ApiError as error:
            if error.code not in (404, 409):  # in both cases a newer event follows
                raise

    def _advance(self, pod: Object) -> None:
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        name, has_ended = metadata["name"], phase in ("Succeeded", "Failed")
        if "deletionTimestamp" not in metadata:
            becomes_ready = not is_ready(pod) and not name.startswith(tuple(self._unready))
            if phase == "Pending" or (phase == "Running" and becomes_ready):
                self._set_status(pod, _status("Running", ready=becomes_ready))
        elif not name.startswith(tuple(self._lingering)):
            # As a real kubelet does, since the Job controller waits for the final phase.
            if not has_ended:
                self._set_status(pod, _status("Failed", ready=False))
            elif metadata.get("deletionGracePeriodSeconds"):
                self._client.request("DELETE", f"/api/v1/namespaces/{metadata['namespace']}/pods/{name}",
                                     {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})

    def _set_status(self, pod: Object, status: Object) -> None:
        metadata = pod["metadata"]
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        self._client.patch("Pod", metadata["name"], patch, metadata["namespace"], subresource="status",
                           content_type="application/strategic-merge-patch+json")


def is_ready(pod: Object) -> bool:
    return any(found["type"] == "Ready" and found["status"] == "True" for found in pod["status"].get("conditions", []))


def _status(phase: str, *, ready: bool) -> Object:
    return {"phase": phase, "conditions": [objects.condition("Ready", ready, phase)]}
