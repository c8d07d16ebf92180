"""A Kueue that cohortd is compared with. It is set up as it ships, but with no limit on its requests."""

import base64
import dataclasses
import json
import shutil
from pathlib import Path

from testbed import ControlPlane, Object, identity, kinds, objects
from testbed.control_plane import free_port
from testbed.peer import webhook_configurations

WORKERS = {"Job.batch": 5, "Pod": 5, **{f"{kind}.{kinds.KUEUE_GROUP}": count for kind, count in
                                        {"Workload": 10, "LocalQueue": 5, "ClusterQueue": 5}.items()}}


@dataclasses.dataclass(frozen=True)
class Peer:
    name: str
    command: list[str]
    crds: Path

    def __post_init__(self) -> None:
        if not self.command or not shutil.which(self.command[0]):
            raise ValueError(f"{' '.join(self.command[:1])!r} is not a program")

    def prepare(self, plane: ControlPlane, elected: bool, hooked: bool) -> list[str]:
        """Returns the command for one replica. With `hooked`, the API server calls its webhooks from now on."""
        port = free_port()
        folder = plane.dir / f"peer-{port}"
        folder.mkdir()
        for path, name in zip(plane.ca.issue_server(), ["tls.crt", "tls.key"]):
            path.rename(folder / name)
        if hooked:
            bundle = base64.b64encode(plane.ca.certificate.read_bytes()).decode()
            plane.client.create_all(*webhook_configurations(f"https://127.0.0.1:{port}", caBundle=bundle))
        (folder / "configuration").write_text(json.dumps(_settings(port, folder, elected)))
        return [*self.command, f"--config={folder / 'configuration'}"]


def _settings(port: int, certificates: Path, elected: bool) -> Object:
    return {
        "apiVersion": f"config.{kinds.KUEUE}", "kind": "Configuration", "namespace": "default",
        "clientConnection": {"qps": -1}, "controller": {"groupKindConcurrency": WORKERS},
        "integrations": {"frameworks": ["batch/job", "pod", "deployment", "statefulset"]},
        "managedJobsNamespaceSelector": {"matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", "default"]}]},
        "leaderElection": {"leaderElect": elected, "resourceNamespace": "default"},
        "health": {"healthProbeBindAddress": "0"}, "metrics": {"bindAddress": "0"},
        "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(certificates)},
        "internalCertManagement": {"enable": False}, "featureGates": {"VisibilityOnDemand": False},
    }


def token(plane: ControlPlane) -> str:
    """A ServiceAccount's, like cohortd's: an admin's requests would pass by the server's fair queueing."""
    account = {"kind": "ServiceAccount", "name": "peer", "namespace": "default"}
    if not plane.client.list("ServiceAccount", "default", fieldSelector="metadata.name=peer"):
        plane.client.create_all(
            objects.manifest("ServiceAccount", "peer", "default"),
            objects.manifest("ClusterRoleBinding", "peer", subjects=[account],
                             roleRef={"kind": "ClusterRole", "name": "cluster-admin"}))
    identity.wait_for_roles(plane, "system:serviceaccount:default:peer")
    return plane.service_account_token("default", "peer")
