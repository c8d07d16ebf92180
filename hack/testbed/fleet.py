"""A manager and its MultiKueue workers, each a real control plane."""

import contextlib
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Optional

from testbed import cleanup, identity, objects, paths, webhook
from testbed.client import Client, Object
from testbed.control_plane import ControlPlane
from testbed.controller import Controller
from testbed.kubelet import Kubelet
from testbed.waiting import eventually

GPU = "nvidia.com/gpu"
CHECK = "multikueue"


class Cluster:
    def __init__(self, name: str, *, scheduler: bool) -> None:
        self.name = name
        self.plane = ControlPlane(controller_manager=True, scheduler=scheduler)

    @property
    def api(self) -> Client:
        return self.plane.client

    def create_queue(self, gpus: int, checks: Optional[list[str]] = None) -> None:
        """The LocalQueue "main" in "default"."""
        spec: Object = {"admissionChecksStrategy": {"admissionChecks": [{"name": name} for name in checks]}} \
            if checks else {}
        self.api.create_all(
            objects.resource_flavor("default"),
            objects.cluster_queue("main", {"default": {"cpu": 64, "memory": "64Gi", GPU: gpus}}, **spec),
            objects.local_queue("main", "main"))


class Worker(Cluster):
    kubelet: Kubelet

    def add_node(self, gpus: int) -> None:
        self.api.create(objects.node(f"{self.name}-node", {"cpu": 64, "memory": "64Gi", GPU: gpus}))

    def secret(self, server: str = "") -> str:
        """Applies deploy/worker/, and returns what hack/worker_secret.sh prints."""
        self.plane.kubectl("apply", "--validate=false", "-f", str(paths.ROOT / "deploy" / "worker"))
        with tempfile.TemporaryDirectory() as home:
            tools = Path(paths.tool("kubectl")).parent
            env = {"PATH": f"{tools}:{os.environ['PATH']}", "HOME": home, "SERVER": server,
                   "KUBECONFIG": str(self.plane.admin_kubeconfig)}
            return subprocess.run([str(paths.ROOT / "hack" / "worker_secret.sh"), self.name], env=env, check=True,
                                  capture_output=True, text=True).stdout


class Fleet:
    """Use it in a `with`. The workers run cohortd; the manager's is for the caller to start."""

    def __init__(self, logs: Path, *names: str) -> None:
        self.manager = Cluster("manager", scheduler=False)
        self.workers = [Worker(name, scheduler=True) for name in names]
        self._logs = logs
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> "Fleet":
        with contextlib.ExitStack() as stack:
            clusters = [self.manager, *self.workers]
            for cluster in clusters:
                stack.callback(cluster.plane.stop)
            with ThreadPoolExecutor() as pool:
                list(pool.map(ControlPlane.start, [cluster.plane for cluster in clusters]))
            self.kubeconfig = identity.controller_kubeconfig(self.manager.plane)
            for worker in self.workers:
                worker.kubelet = stack.enter_context(Kubelet(worker.api))
                stack.enter_context(Controller(identity.controller_kubeconfig(worker.plane),
                                               log_path=self._logs / f"{worker.name}.log")).wait_ready()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def connect(self, gpus: int, secrets: list[str]) -> None:
        """Gives the manager a queue whose jobs go to the workers."""
        self.manager.plane.kubectl("apply", "--validate=false", "-f", "-", stdin="---\n".join(secrets))
        names = [worker.name for worker in self.workers]
        self.manager.api.create_all(
            *(objects.multikueue_cluster(name, name) for name in names),
            objects.multikueue_config("workers", *names),
            objects.manifest("AdmissionCheck", CHECK, spec={
                "controllerName": "kueue.x-k8s.io/multikueue",
                "parameters": {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "workers"}}))
        self.manager.create_queue(gpus, [CHECK])

    def wait_for_queues(self) -> None:
        for cluster in [self.manager, *self.workers]:
            eventually(lambda: cluster.api.reason("ClusterQueue", "main", "Active"), ("True", "Ready"), timeout=30)

    def reset(self) -> None:
        """Stop the manager's cohortd first."""
        webhook.unregister(self.manager.api)
        for cluster in [self.manager, *self.workers]:
            cleanup.reset_with_controllers(cluster.plane)
        for worker in self.workers:
            worker.kubelet.release()
