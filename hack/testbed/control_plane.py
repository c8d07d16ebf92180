"""etcd and kube-apiserver as plain processes on loopback. There is no kubelet and no Service network."""

import base64
import functools
import http.client
import json
import os
import random
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Optional, Sequence

import yaml

from testbed import audit, custom_kinds, kinds, reaper
from testbed.client import ApiError, Client, Object
from testbed.paths import ROOT, tool
from testbed.pki import Authority
from testbed.process import Process
from testbed.waiting import eventually

START_TIMEOUT = 90
START_ATTEMPTS = 3
FRONT_PROXY = "front-proxy-client"
SERVER_NAMES = ("IP:127.0.0.1", "DNS:localhost", "DNS:kubernetes.default.svc")


def free_port() -> int:
    """Picks below the kernel's ephemeral range, so that no outgoing connection takes the port during a restart."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue


def _make_data_dir() -> Path:
    tmpfs = "/dev/shm"
    # A container's /dev/shm is often 64 MiB, and etcd preallocates twice that.
    roomy = os.access(tmpfs, os.W_OK) and shutil.disk_usage(tmpfs).free > 1 << 30
    return Path(tempfile.mkdtemp(prefix="cohortd-testbed-", dir=tmpfs if roomy else None))


@functools.cache
def own_crds() -> list[Object]:
    """They are shared, so copy one to change it."""
    return [yaml.load(path.read_text(), yaml.CSafeLoader) for path in sorted((ROOT / "crds").glob("*.yaml"))]


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


class ControlPlane:
    """Use it in a `with`, or call start() and stop(). Any number can run at once."""

    dir: Path  # holds its data and logs until stop()
    ca: Authority  # signs the server's certificate and the clients'
    front_proxy_ca: Authority  # signs the certificate that it shows to aggregated APIs
    port: int
    admin_token: str
    admin_kubeconfig: Path
    client: Client  # acts as the admin

    def __init__(self, *, crds: bool = True, controller_manager: bool = False, scheduler: bool = False,
                 audit_log: bool = True, apiserver_flags: Sequence[str] = (), etcd_flags: Sequence[str] = (),
                 stand_ins: Sequence[str] = (), feature_gates: Sequence[str] = (), thrifty: bool = True) -> None:
        """`stand_ins` are kinds whose CRDs are there from the start, which the garbage collector sees at once.

        With `thrifty` each program keeps to one core and collects garbage less often, which saves a fifth of its CPU.
        """
        self._env = {"GOMAXPROCS": "1", "GOGC": "400"} if thrifty else {}
        self._stand_ins = stand_ins
        self._crds = crds
        self._controller_manager = controller_manager
        self._scheduler = scheduler
        self._audit_log = audit_log
        self._gate_flags = [f"--feature-gates={gate}=true" for gate in feature_gates]
        self._apiserver_flags = [*apiserver_flags, *self._gate_flags]
        self._etcd_flags = etcd_flags
        self._processes: dict[str, Process] = {}

    def __enter__(self) -> "ControlPlane":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    def start(self) -> "ControlPlane":
        self.dir = _make_data_dir()
        reaper.guard(str(self.dir))
        try:
            self._write_configuration()
            self._start_servers()
            self.admin_kubeconfig = self.write_kubeconfig("admin", {"token": self.admin_token})
            if self._crds:
                self.client.create_all(*own_crds())  # kubectl would take twice as long
                self._wait_for_crds()
            custom_kinds.install(self.client, *self._stand_ins)
            self._start_components()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        self._kill_all()
        shutil.rmtree(self.dir, ignore_errors=True)
        reaper.release(str(self.dir))

    def start_apiserver(self) -> None:
        """Starts it, or starts it again, with the same port and certificate, and waits until it is ready."""
        flags = [
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={self._serving.certificate}", f"--tls-private-key-file={self._serving.key}",
            f"--client-ca-file={self.ca.certificate}", f"--token-auth-file={self.dir}/tokens.csv",
            "--authorization-mode=RBAC", "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._token_signer.certificate}",
            f"--service-account-signing-key-file={self._token_signer.key}",
            f"--requestheader-client-ca-file={self.front_proxy_ca.certificate}",
            f"--requestheader-allowed-names={FRONT_PROXY}", "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={self._front_proxy.certificate}",
            f"--proxy-client-key-file={self._front_proxy.key}",
            # Both wait for controllers that do not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            # etcd 3.4 is too old for streaming lists.
            "--feature-gates=WatchList=false",
            # Otherwise an open watch holds up a clean stop for a minute.
            "--shutdown-watch-termination-grace-period=1s",
        ]
        if self._audit_log:
            flags += [f"--audit-policy-file={self.dir}/audit-policy.json", f"--audit-log-path={self.dir}/audit.log",
                      "--audit-log-mode=blocking", "--audit-log-maxsize=100000"]
        self._spawn("kube-apiserver", *flags, *self._apiserver_flags)
        eventually(self._is_ready, timeout=START_TIMEOUT, what="kube-apiserver to be ready")

    def stop_apiserver(self) -> None:
        self._processes.pop("kube-apiserver").terminate()

    def kill_apiserver(self) -> None:
        self._processes.pop("kube-apiserver").kill()

    def restart_apiserver(self) -> None:
        self.kill_apiserver()
        self.start_apiserver()

    def compact_etcd(self) -> None:
        """Drops etcd's history, so that older watches and continue tokens get 410.

        The API server's watch cache has a history of its own: restart it too, or run it with --watch-cache=false.
        """
        revision = self.etcd("/v3/kv/range", {"key": "AA=="})["header"]["revision"]
        self.etcd("/v3/kv/compaction", {"revision": revision, "physical": True})

    def etcd(self, path: str, body: Object) -> Object:
        """Calls etcd's JSON gateway, past the API server."""
        connection = http.client.HTTPConnection("127.0.0.1", self._etcd_port, timeout=30)
        try:
            connection.request("POST", path, json.dumps(body))
            answer: Object = json.load(connection.getresponse())
        finally:
            connection.close()
        if "header" not in answer and "has been compacted" not in answer.get("message", ""):
            raise RuntimeError(f"etcd refused {path}: {answer}")
        return answer

    def store(self, obj: Object) -> None:
        """Writes an object into etcd, past the API server's checks and with the UID that it has."""
        key = kinds.etcd_key(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace"))
        self.etcd("/v3/kv/put", {name: base64.b64encode(text.encode()).decode()
                                 for name, text in {"key": key, "value": json.dumps(obj)}.items()})

    def stored_kinds(self, names: Sequence[str]) -> list[str]:
        """Those of which there may be an object. One call to etcd is far cheaper than a list of each."""
        found = self.etcd("/v3/kv/range", {"key": "AA==", "range_end": "AA==", "keys_only": True})["kvs"]
        words = {word for entry in found for word in base64.b64decode(entry["key"]).decode().split("/")[2:4]}
        return [name for name in names if kinds.etcd_name(name) in words]

    def pid(self, program: str) -> int:
        return self._processes[program].pid

    def log(self, program: str) -> str:
        return (self.dir / f"{program}.log").read_text(errors="replace")

    def writes(self, user: str) -> list[audit.Write]:
        """Returns every write that `user` has tried, refused ones included. The admin's are not recorded."""
        return [write for write in audit.read_writes(self.dir / "audit.log") if write.user == user]

    def user_kubeconfig(self, user: str, groups: Sequence[str] = ()) -> Path:
        """Writes a kubeconfig with a client certificate. The user has no rights until a role is bound to it."""
        pair = self.ca.issue_client(user, groups)
        return self.write_kubeconfig(
            user, {"client-certificate-data": _base64(pair.certificate), "client-key-data": _base64(pair.key)})

    def service_account_token(self, namespace: str, name: str, seconds: int = 86400) -> str:
        path = kinds.path("ServiceAccount", name, namespace) + "/token"
        return str(self.client.request("POST", path, {"spec": {"expirationSeconds": seconds}})["status"]["token"])

    def write_kubeconfig(self, user: str, credentials: Object, cluster: Optional[Object] = None) -> Path:
        """Writes a new, self-contained kubeconfig. The fields of `cluster` go on top of the server and its CA."""
        entry = {"server": self.url, "certificate-authority-data": _base64(self.ca.certificate), **(cluster or {})}
        path = self.dir / f"{secrets.token_hex(4)}.kubeconfig"
        path.write_text(yaml.safe_dump({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": entry}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": user}}],
            "current-context": "testbed",
        }))
        path.chmod(0o600)
        return path

    def kubectl(self, *args: str, stdin: str = "") -> str:
        """Runs kubectl as the admin and returns its output. The user's kubeconfig, kuberc and cache stay out of it."""
        env = {**os.environ, "KUBECONFIG": str(self.admin_kubeconfig), "KUBERC": "off", "HOME": str(self.dir),
               "KUBECACHEDIR": str(self.dir / "kubectl-cache")}
        result = subprocess.run([tool("kubectl"), *args], input=stdin, env=env, capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"kubectl {' '.join(args)} failed:\n{result.stderr}")
        return result.stdout

    def install_crds(self, folder: Path = ROOT / "crds", *flags: str) -> None:
        """Applies the CRDs as a user would, and waits until each of their versions is served."""
        self.kubectl("apply", *flags, "-f", str(folder))
        self._wait_for_crds()

    def _wait_for_crds(self) -> None:
        for crd in self.client.list("CustomResourceDefinition"):
            spec = crd["spec"]
            for version in spec["versions"]:
                if version["served"]:
                    self._wait_until_served(f"/apis/{spec['group']}/{version['name']}", spec["names"]["plural"])

    def _wait_until_served(self, prefix: str, plural: str) -> None:
        def served() -> bool:
            discovered = [resource["name"] for resource in self.client.request("GET", prefix)["resources"]]
            return plural in discovered and self._answers(f"{prefix}/{plural}")

        eventually(served, timeout=START_TIMEOUT, what=f"{prefix}/{plural} to be served")

    def _write_configuration(self) -> None:
        self.ca = Authority(self.dir / "pki")
        self._serving = self.ca.issue_server(SERVER_NAMES)
        self._token_signer = self.ca.issue_client("service-account-signer")
        self.front_proxy_ca = Authority(self.dir / "front-proxy")
        self._front_proxy = self.front_proxy_ca.issue_client(FRONT_PROXY)
        self.admin_token = secrets.token_hex(16)
        (self.dir / "tokens.csv").write_text(f'{self.admin_token},admin,1,"system:masters"\n')
        (self.dir / "audit-policy.json").write_text(json.dumps(audit.POLICY))

    def _start_servers(self) -> None:
        # Another process may take a port between our choosing it and the server binding it.
        for attempt in range(1, START_ATTEMPTS + 1):
            self.port, self._etcd_port = free_port(), free_port()
            self.client = Client(self.port, self.ca.certificate, self.admin_token)
            try:
                self._start_etcd(self.dir / f"etcd-{attempt}")
                self.start_apiserver()
                return
            except RuntimeError as error:
                if attempt == START_ATTEMPTS or "address already in use" not in str(error):
                    raise
                self._kill_all()

    def _start_etcd(self, data_dir: Path) -> None:
        clients, peers = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._spawn("etcd", f"--data-dir={data_dir}", f"--listen-client-urls={clients}",
                    f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
                    f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}", *self._etcd_flags)

    def _start_components(self) -> None:
        common = [f"--kubeconfig={self.admin_kubeconfig}", "--secure-port=0", "--leader-elect=false",
                  "--kube-api-qps=500", "--kube-api-burst=1000", *self._gate_flags]
        if self._controller_manager:
            # With no kubelet, the node lifecycle controller would mark every node as lost.
            self._spawn("kube-controller-manager", *common, "--controllers=*,-node-lifecycle-controller",
                        f"--service-account-private-key-file={self._token_signer.key}",
                        f"--flex-volume-plugin-dir={self.dir}/volume-plugins")
        if self._scheduler:
            self._spawn("kube-scheduler", *common)
        if self._controller_manager:
            eventually(lambda: self._is_ready() and self.client.get("ServiceAccount", "default"),
                       timeout=START_TIMEOUT, what="kube-controller-manager to start")

    def _spawn(self, program: str, *flags: str) -> None:
        # etcd 3.4 starts on Arm only when told to, and this has no effect elsewhere.
        env = {**self._env, **({"ETCD_UNSUPPORTED_ARCH": "arm64"} if program == "etcd" else {})}
        self._processes[program] = Process([tool(program), *flags], self.dir / f"{program}.log", env)

    def _kill_all(self) -> None:
        while self._processes:
            self._processes.popitem()[1].kill()

    def _is_ready(self) -> bool:
        for process in self._processes.values():
            process.require_running()
        return self._answers("/readyz") and self._answers(kinds.path("Namespace", "default"))

    def _answers(self, path: str) -> bool:
        try:
            self.client.request("GET", path)
            return True
        except (OSError, http.client.HTTPException, ApiError):
            return False
