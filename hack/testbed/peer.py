"""Runs a Kueue that the user supplies, with its default behaviour and all its webhooks, on loopback.

$PEER is its command and $PEER_CRDS the folder of its CRDs, as for the benchmarks.
"""

import base64
import json
import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple, Optional

import yaml

from testbed import custom_jobs, job_objects, kinds, objects
from testbed.client import ApiError, Object
from testbed.control_plane import ControlPlane, free_port
from testbed.kueue_like import NAMESPACE, installation
from testbed.pki import Authority, KeyPair
from testbed.process import Process
from testbed.waiting import eventually

START_TIMEOUT = 180
CERTIFICATE_SECRET = "kueue-webhook-server-cert"
CUSTOM_KINDS = [*(kind for kind in custom_jobs.SAMPLES if kind != "RenderJob"), "JobSet", "LeaderWorkerSet"]
FRAMEWORKS = ["batch/job", "pod", "deployment", "statefulset",
              *(f"{kinds.KINDS[kind].api_version.partition('/')[0]}/{kind.lower()}" for kind in CUSTOM_KINDS)]
CONVERTED = {"ClusterQueue", "Cohort", "LocalQueue", "MultiKueueCluster", "Workload"}

CREATE, WRITE = ["CREATE"], ["CREATE", "UPDATE"]
HOOKS = {
    "mutate": {**dict.fromkeys(["ClusterQueue", "ResourceFlavor", "Workload", "Job", "Pod", *CUSTOM_KINDS], CREATE),
               "Deployment": WRITE, "StatefulSet": WRITE, "LeaderWorkerSet": WRITE},
    "validate": dict.fromkeys(["ClusterQueue", "Cohort", "ResourceFlavor", "Workload", "Job", "Pod", "Deployment",
                               "StatefulSet", *CUSTOM_KINDS], WRITE),
}


class Release(NamedTuple):
    command: list[str]
    crds: list[Object]


def release_from_environment() -> Release:
    """Raises ValueError, with what to do about it."""
    command, folder = shlex.split(os.environ.get("PEER", "")), os.environ.get("PEER_CRDS", "")
    if not command or not folder:
        raise ValueError("set PEER to the command of a Kueue controller, and PEER_CRDS to the folder of its CRDs")
    if not shutil.which(command[0]):
        raise ValueError(f"PEER: {command[0]!r} is not a program")
    crds = [obj for path in sorted(Path(folder).glob("*.yaml")) for obj in yaml.safe_load_all(path.read_text())
            if obj and obj.get("kind") == "CustomResourceDefinition"]
    missing = set(kinds.KUEUE_KINDS) - {crd["spec"]["names"]["kind"] for crd in crds}
    if missing:
        raise ValueError(f"PEER_CRDS: {folder} has no *.yaml with a CRD for {', '.join(sorted(missing))}")
    return Release(command, crds)


def webhook_configurations(url: str, **client_config: str) -> list[Object]:
    return [objects.manifest(f"{name.title()}WebhookConfiguration", f"kueue-{name}-webhook-configuration",
                             webhooks=[_webhook(url, client_config, verb, *hook) for hook in HOOKS[verb].items()])
            for verb, name in {"mutate": "mutating", "validate": "validating"}.items()]


def _webhook(url: str, client_config: Object, verb: str, kind: str, operations: list[str]) -> Object:
    known = kinds.KINDS[kind]
    group, _, version = known.api_version.rpartition("/")
    resources = [known.plural, *(["workloads/status"] if (verb, kind) == ("validate", "Workload") else [])]
    exempt = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", NAMESPACE]}
    return {
        "name": f"{verb}-{known.plural}.peer.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Fail", "timeoutSeconds": 30,
        "clientConfig": {"url": f"{url}/{verb}-{group.replace('.', '-')}-{version}-{kind.lower()}", **client_config},
        "rules": [{"apiGroups": [group], "apiVersions": [version], "operations": operations, "resources": resources}],
        "namespaceSelector": {} if group == kinds.KUEUE_GROUP else {"matchExpressions": [exempt]},
    }


class Peer:
    """One installation on one control plane. It can be started again after it was stopped."""

    def __init__(self, release: Release, plane: ControlPlane, log_path: Path,
                 settings: Optional[Object] = None) -> None:
        self._release = release
        self._more_settings = settings or {}
        self._plane = plane
        self._log_path = log_path
        self._port = free_port()
        self._folder = plane.dir / "peer"
        self._process: Optional[Process] = None
        self._folder.mkdir()
        self._configuration = self._folder / "configuration.json"
        self._configuration.write_text(json.dumps(self._settings()))
        self.manifests = self._folder / "manifests.json"  # what its release manifest would be
        self.manifests.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": self._objects()}))

    def start(self) -> None:
        """Applies its manifests, and returns once its webhooks answer."""
        self._plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", str(self.manifests))
        self._plane.kubectl("wait", "--for=condition=Established", "--all", "customresourcedefinitions")
        # The visibility server keeps its certificate in a fixed folder, which only root could make.
        gates = "VisibilityOnDemand=false,SparkApplicationIntegration=true"
        argv = [*self._release.command, f"--config={self._configuration}", f"--feature-gates={gates}"]
        kubeconfig = self._plane.user_kubeconfig("peer", ["system:masters"])
        self._process = Process(argv, self._log_path, {"KUBECONFIG": str(kubeconfig)})
        self._mount_certificate()
        eventually(self._webhooks_answer, timeout=START_TIMEOUT, what="the peer's webhooks to answer")

    def stop(self) -> None:
        if self._process:
            self._process.terminate(30)
            self._process = None

    def require_running(self) -> None:
        assert self._process
        self._process.require_running()

    def _settings(self) -> Object:
        return {
            "apiVersion": f"config.{kinds.KUEUE}", "kind": "Configuration", "namespace": NAMESPACE,
            "health": {"healthProbeBindAddress": "0"}, "metrics": {"bindAddress": "0"},
            "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(self._folder / "serving")},
            "leaderElection": {"leaderElect": True, "resourceNamespace": NAMESPACE},
            "integrations": {"frameworks": FRAMEWORKS}, **self._more_settings,
        }

    def _objects(self) -> list[Object]:
        """The peer fills in each caBundle itself. The Deployment only stands for the process."""
        url = f"https://127.0.0.1:{self._port}"
        conversion = {"strategy": "Webhook", "webhook": {
            "conversionReviewVersions": ["v1"], "clientConfig": {"url": f"{url}/convert"}}}
        crds = [{**crd, "spec": {**crd["spec"], "conversion": conversion}}
                if crd["spec"]["names"]["kind"] in CONVERTED else crd for crd in self._release.crds]
        return [objects.namespace(NAMESPACE), *crds, objects.manifest("Secret", CERTIFICATE_SECRET, NAMESPACE),
                *installation(self._settings()), *webhook_configurations(url)]

    def _mount_certificate(self) -> None:
        """The peer makes a CA, and waits for a kubelet to mount a certificate. This one is valid for loopback."""
        serving = self._folder / "serving"
        if serving.exists():
            return

        def made_by_the_peer() -> Object:
            self.require_running()
            data: Object = self._plane.client.get("Secret", CERTIFICATE_SECRET, NAMESPACE)["data"]
            return data

        data = eventually(made_by_the_peer, timeout=START_TIMEOUT, what="the peer to make its CA")
        ca = KeyPair(self._folder / "ca.crt", self._folder / "ca.key")
        for path in ca:
            path.write_bytes(base64.b64decode(data[path.name]))
        pair = Authority(self._folder, ca).issue_server()
        serving.mkdir()
        pair.key.rename(serving / "tls.key")
        pair.certificate.rename(serving / "tls.crt")

    def _webhooks_answer(self) -> bool:
        self.require_running()
        api = self._plane.client
        try:
            api.request("GET", kinds.path("ClusterQueue", api_version=f"{kinds.KUEUE_GROUP}/v1beta1"))
            api.create(objects.workload("probe"), dryRun="All")
            return bool(api.create(job_objects.job("probe"), dryRun="All")["spec"]["suspend"])
        except ApiError as error:
            raise AssertionError(str(error)) from None
