"""Stops the controller that is being left, and makes sure that it has stopped."""

import time
from datetime import datetime, timezone
from typing import Optional

from migration.cluster import Cluster, MigrationError, Object


class Controller:
    def __init__(self, cluster: Cluster, namespace: str, deployment: str, lease: str) -> None:
        self._cluster = cluster
        self.namespace = namespace
        self._lease = lease
        self.name = f"{namespace}/{deployment}"
        self._path = f"/apis/apps/v1/namespaces/{namespace}/deployments/{deployment}"
        self.deployment = cluster.find(self._path)

    def container(self) -> Object:
        """Of the Deployment's containers, the controller's own."""
        assert self.deployment
        containers: list[Object] = self.deployment["spec"]["template"]["spec"]["containers"]
        return next((found for found in containers if found["name"] in ("manager", "cohortd")), containers[0])

    def arguments(self) -> list[str]:
        return [*self.container().get("command", []), *self.container().get("args", [])]

    def require_stoppable(self) -> None:
        lease = self._live_lease()
        if lease and (not self.deployment or lease["metadata"]["namespace"] != self.namespace):
            raise MigrationError(
                f"the Lease {lease['metadata']['namespace']}/{self._lease} is held, but not by a Deployment "
                f"{self.name}. Name the right one with --namespace and --deployment, or stop the holder yourself")

    def scale_down(self) -> None:
        if self.deployment and self.deployment["spec"]["replicas"]:
            print(f"Scaling the Deployment {self.name} from {self.deployment['spec']['replicas']} to 0")
            self._cluster.replace(f"{self._path}/scale", {
                "apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {"replicas": 0},
                "metadata": {key: self.deployment["metadata"][key] for key in ("namespace", "name")}})

    def wait_until_stopped(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while sign := self._sign_of_life():
            if time.monotonic() >= deadline:
                raise MigrationError(f"{sign} after {timeout:g} s. Does a GitOps tool scale {self.name} up again?")
            time.sleep(0.5)

    def _sign_of_life(self) -> Optional[str]:
        if self.deployment:
            labels = self.deployment["spec"]["selector"].get("matchLabels", {})
            for pod in self._cluster.items(f"/api/v1/namespaces/{self.namespace}/pods",
                                           labelSelector=",".join(map("=".join, labels.items()))):
                if pod["status"]["phase"] not in ("Succeeded", "Failed"):
                    return f"the pod {pod['metadata']['name']} still runs"
        return f"the Lease {self._lease} is still held" if self._live_lease() else None

    def _live_lease(self) -> Optional[Object]:
        leases = self._cluster.items("/apis/coordination.k8s.io/v1/leases",
                                     fieldSelector=f"metadata.name={self._lease}")
        return next((lease for lease in leases if _is_live(lease["spec"])), None)


def flag_value(arguments: list[str], name: str) -> Optional[str]:
    """Of the last --name=value or --name value. Go programs also take one dash."""
    value = None
    for argument, following in zip(arguments, [*arguments[1:], ""]):
        flag, equals, attached = argument.partition("=")
        if flag in (f"--{name}", f"-{name}"):
            value = attached if equals else following
    return value


def _is_live(spec: Object) -> bool:
    if not spec.get("holderIdentity") or not spec.get("renewTime"):
        return False
    age = datetime.now(timezone.utc) - datetime.fromisoformat(spec["renewTime"].replace("Z", "+00:00"))
    return bool(age.total_seconds() < spec.get("leaseDurationSeconds", 0))
