"""A cluster that runs cohortd or a real Kueue, and moves from one to the other as docs/migration.md says."""

import contextlib
import json
import subprocess
import time
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

from testbed import identity, job_objects, kueue_like, objects, paths, scripts, webhook
from testbed.client import Client, Object
from testbed.control_plane import ControlPlane
from testbed.controller import Controller
from testbed.kubelet import Kubelet
from testbed.peer import Peer, Release

KUEUE, COHORTD = "kueue", "cohortd"
DEPLOYMENTS = {KUEUE: (kueue_like.DEPLOYMENT, kueue_like.NAMESPACE), COHORTD: ("cohortd", identity.NAMESPACE)}
ALWAYS_LISTED = "metrics,pods-ready"  # by the preflight, for a Kueue with its default settings
POOL = {"pool": "general"}
TAINT = {"key": "reserved", "value": "yes", "effect": "NoSchedule"}


class Site:
    """Use it in a `with`. Only pods that were given the flavor "default" can run on its one node."""

    api: Client
    kubelet: Kubelet

    def __init__(self, release: Release, runs: str, logs: Path, *cohortd_flags: str,
                 prepare: Callable[[ControlPlane], None] = lambda plane: None, settings: Optional[Object] = None,
                 feature_gates: Sequence[str] = ()) -> None:
        """`prepare` is called before either controller starts, to install CRDs. `settings` are for Kueue."""
        self._settings = settings or {}
        self.runs = runs
        self._prepare = prepare
        self.plane = ControlPlane(crds=False, controller_manager=True, scheduler=True, feature_gates=feature_gates)
        self._release = release
        self._logs = logs
        self._cohortd_flags = cohortd_flags
        self._controller: Optional[Union[Peer, Controller]] = None

    def __enter__(self) -> "Site":
        with contextlib.ExitStack() as stack:
            self.api = stack.enter_context(self.plane).client
            self.kubelet = stack.enter_context(Kubelet(self.api))
            self._prepare(self.plane)
            self._peer = Peer(self._release, self.plane, self._logs / "kueue.log", self._settings)
            stack.callback(self._stop)
            if self.runs == COHORTD:
                self.plane.install_crds()
            self._start()
            self.api.create_all(
                objects.node("node", {"cpu": 999, "pods": 999}, labels=POOL, taints=[TAINT]),
                objects.resource_flavor("default", POOL, tolerations=[{**TAINT, "operator": "Equal"}]),
                objects.manifest("WorkloadPriorityClass", "high", value=100))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def namespace(self) -> str:
        """Where the controller in charge looks for the Secrets of workers."""
        return DEPLOYMENTS[self.runs][1]

    def require_running(self) -> None:
        assert self._controller
        self._controller.require_running()

    def kubeconfig_for_manager(self) -> str:
        """Applies deploy/worker/, and returns a kubeconfig with those rights."""
        self.plane.kubectl("apply", "--validate=false", "-f", str(paths.ROOT / "deploy" / "worker"))
        token = self.plane.service_account_token(identity.NAMESPACE, "multikueue-manager")
        return self.plane.write_kubeconfig("manager", {"token": token}).read_text()

    def copy_secret(self, name: str) -> None:
        """To the namespace of the controller that is not in charge."""
        [target] = [namespace for _, namespace in DEPLOYMENTS.values() if namespace != self.namespace]
        data = self.api.get("Secret", name, self.namespace)["data"]
        self.plane.kubectl("apply", "-f", "-", stdin=json.dumps(objects.namespace(target)))
        self.api.create(objects.manifest("Secret", name, target, data=data))

    def move(self, *flags: str, meanwhile: Callable[[], None] = lambda: None) -> str:
        """Hands the cluster to the other controller, and returns what the script printed.

        `meanwhile` is called when neither runs.
        """
        if self.runs == KUEUE:
            output = self.run_script("migrate_from_kueue.py", f"--accept={ALWAYS_LISTED}", *flags)
        else:
            output = self.run_script("migrate_to_kueue.py", f"--crds={self._peer.manifests}", *flags)
        assert not self._controller, f"the script left {self.runs} running:\n{output}"
        meanwhile()
        self.runs = COHORTD if self.runs == KUEUE else KUEUE
        self._start()
        return output

    def run_script(self, name: str, *flags: str, status: int = 0) -> str:
        """The controller's process ends if the script scales its Deployment to 0."""
        argv = scripts.command(name, self.plane, f"--backup-dir={self._logs}", *flags)
        log = self._logs / "script.log"
        with log.open("w") as output, \
                subprocess.Popen(argv, stdout=output, stderr=output, env=scripts.environment(self._logs)) as script:
            while script.poll() is None:
                if not self.api.get("Deployment", *DEPLOYMENTS[self.runs])["spec"]["replicas"]:
                    self._stop()
                time.sleep(0.1)
        assert script.returncode == status, log.read_text()
        return log.read_text()

    def _start(self) -> None:
        if self.runs == KUEUE:
            self._controller = self._peer
            self._peer.start()
            return
        kubeconfig = identity.controller_kubeconfig(self.plane)
        name, namespace = DEPLOYMENTS[COHORTD]
        self.api.delete_all("Deployment", namespace)
        self.api.create(job_objects.replicated("Deployment", name, 1, queue=None, namespace=namespace))
        self._controller = Controller(kubeconfig, "--leader-elect", *webhook.flags(), *self._cohortd_flags,
                                      log_path=self._logs / "cohortd.log")
        self._controller.wait_ready(120)
        webhook.wait_until_called(self.api)

    def _stop(self) -> None:
        controller, self._controller = self._controller, None
        if controller:
            controller.stop()
