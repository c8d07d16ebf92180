"""kubectl cohort finds a cluster, and says who it is there, as the real kubectl does."""

import json
import os
import pty
import shutil
import subprocess

import pytest
import yaml

from testbed import mounts, objects, paths
from testbed.fault_proxy import Answer, FaultProxy
from testbed.kubeconfigs import cluster_of, document
from testbed.plugin import Plugin

V1 = "client.authentication.k8s.io/v1"


class Pair:
    """Lists pods with each of the two programs, through a proxy that shows what they ask for and as whom."""

    def __init__(self, plane, proxy, home):
        self.proxy, self.home = proxy, home
        self.cluster = {**cluster_of(plane), "server": proxy.url}
        self.env = {**Plugin().env, "HOME": str(home), "KUBECONFIG": "", "KUBERC": "off"}
        self.programs = [[paths.tool("kubectl"), "get", "pods"], [Plugin().binary, "pods"]]
        proxy.rule = self.answer

    @staticmethod
    def answer(request):
        """So that any credentials will do."""
        pods = {"name": "pods", "singularName": "pod", "kind": "Pod", "namespaced": True, "verbs": ["list"]}
        body = {"/api": {"kind": "APIVersions", "versions": ["v1"]}, "/apis": {"kind": "APIGroupList", "groups": []},
                "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [pods]}}
        empty = {"apiVersion": "v1", "kind": "PodList", "metadata": {}, "items": []}
        return Answer(200, body=json.dumps(body.get(request.path, empty)).encode())

    def save(self, content, name=".kube/config"):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(yaml.safe_dump(content))

    def request_of(self, program, *flags, launcher=(), typed=None, **env):
        """The path and the headers of identity, or None if it fails."""
        self.proxy.requests.clear()
        keyboard, terminal = pty.openpty()
        os.write(keyboard, (typed or "").encode())
        done = subprocess.run([*launcher, *program, *flags], env={**self.env, **env}, cwd=self.home, timeout=60,
                              stdin=terminal if typed else subprocess.DEVNULL, capture_output=True, text=True)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode in (0, 1), done.stderr
        if done.returncode:
            return None
        request = next(each for each in self.proxy.requests if each.reads_pods and each.path.startswith("/api/"))
        return request.path, sorted((name.lower(), value) for name, value in request.headers.items()
                                    if name.lower().startswith(("authorization", "impersonate")))

    def agreed(self, *flags, **options):
        theirs, ours = (self.request_of(program, *flags, **options) for program in self.programs)
        assert ours == theirs, flags
        return ours

    def with_exec(self, script, cluster=None, **fields):
        """The script sets $token."""
        reply = json.dumps({"apiVersion": V1, "kind": "ExecCredential", "status": {"token": "%s"}})
        plugin = {"apiVersion": V1, "command": "/bin/sh", "interactiveMode": "IfAvailable", **fields,
                  "args": ["-c", f"{script}; printf '{reply}' \"$token\" >/dev/stdout"]}
        self.save(document({**self.cluster, **(cluster or {})}, {"exec": plugin}))


@pytest.fixture
def pair(plane, tmp_path):
    with FaultProxy(plane) as proxy:
        yield Pair(plane, proxy, tmp_path)


def bearer(token, namespace="default"):
    return f"/api/v1/namespaces/{namespace}/pods", [("authorization", f"Bearer {token}")]


def test_flags_go_on_top_of_the_kubeconfig(plane, pair):
    config = document(pair.cluster, {"token": "main"})
    config["users"] += [
        {"name": "spare", "user": {"token": "spare", "tokenFile": "absent"}}, {"name": "nobody", "user": {}},
        {"name": "actor", "user": {"token": "t", "as": "ann", "as-uid": "7", "as-groups": ["a", "b"],
                                   "as-user-extra": {"example.com/scope": ["x", "z"]}}}]
    config["clusters"] += [{"name": "misnamed", "cluster": {**pair.cluster, "tls-server-name": "wrong.invalid"}},
                           {"name": "unknown", "cluster": {"server": pair.proxy.url}}]
    pair.save(config)
    shutil.copy(plane.ca.certificate, pair.home / "ca.crt")

    assert len(pair.agreed("--user=actor")[1]) == 7
    for flags in ["--user spare", "--token=given", "--as ann --as-uid 1 --as-group g --as-group h,i",
                  "--user actor --as bob --as-group c", "--context= --namespace= --kubeconfig= --as=",
                  "--request-timeout 0", "--request-timeout=20 -n other", "--request-timeout 0.5m500ms",
                  "--user nobody --username u --password p", "--cluster unknown --insecure-skip-tls-verify",
                  "--cluster unknown --certificate-authority ca.crt", f"--cluster misnamed -s {pair.proxy.url}",
                  "--cluster misnamed --tls-server-name localhost", "--cache-dir cache --disable-compression",
                  f"--kubeconfig /dev/null --server {pair.proxy.url} --certificate-authority ca.crt --token t"]:
        assert pair.agreed(*flags.split())
    for flags in ["--as-group g", "--user absent", "--cluster absent", "--cluster unknown", "--cluster misnamed"]:
        assert pair.agreed(*flags.split()) is None


def test_an_exec_plugin_is_told_the_same(pair):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a", "more": [1, {"b": True}]}}
    for cluster in ({}, {"extensions": [{"name": "other", "extension": {}}, extension], "disable-compression": True}):
        pair.with_exec('printf %s "$KUBERNETES_EXEC_INFO" >info; token=t', cluster, provideClusterInfo=True)
        told = []
        for program in pair.programs:
            assert pair.request_of(program) == bearer("t")
            told.append(json.loads((pair.home / "info").read_text()))
        assert told[0] == told[1]
    assert told[1]["spec"]["cluster"]["config"] == extension["extension"]


@pytest.mark.parametrize("mode, on_terminal, on_pipe", [
    ("IfAvailable", "typed-true", "-false"), ("Always", "typed-true", None), ("Never", "-false", "-false")])
def test_an_exec_plugin_may_prompt(pair, mode, on_terminal, on_pipe):
    pair.with_exec('read word; token=$word-$(echo "$KUBERNETES_EXEC_INFO" | grep -o "true\\|false")',
                   interactiveMode=mode)
    assert pair.agreed(typed="typed\n") == bearer(on_terminal)
    assert pair.agreed() == (on_pipe and bearer(on_pipe))


def test_an_exec_plugin_keeps_the_controlling_terminal(pair):
    pair.with_exec("read token </dev/tty", interactiveMode="Never")
    assert pair.agreed(typed="typed\n", launcher=["setsid", "--ctty", "--wait"]) == bearer("typed")


@pytest.mark.skipif(not mounts.allowed(), reason="a private mount namespace is not allowed here")
def test_in_a_pod_a_kubeconfig_goes_before_the_service_account(plane, pair):
    volume = pair.home / "volume"
    volume.mkdir()
    shutil.copy(plane.ca.certificate, volume / "ca.crt")
    (volume / "token").write_text("pod")
    (volume / "namespace").write_text("own")
    in_pod = {"launcher": mounts.service_account(volume), "KUBERNETES_SERVICE_HOST": "127.0.0.1",
              "KUBERNETES_SERVICE_PORT": str(pair.proxy.port)}

    assert pair.agreed(**in_pod) == pair.agreed(**in_pod, KUBECONFIG="absent") == bearer("pod", "own")
    assert pair.agreed(**in_pod, POD_NAMESPACE="given") == bearer("pod", "given")
    config = document(pair.cluster, {"token": "home"})
    pair.save({**config, "current-context": ""})
    assert pair.agreed(**in_pod) == bearer("pod", "own")
    pair.save(config)
    assert pair.agreed(**in_pod) == bearer("home", "own")
    config["contexts"][0]["context"]["namespace"] = "default"
    pair.save(config)
    assert pair.agreed(**in_pod) == bearer("home")


def test_a_list_whose_pages_expire_shows_each_object_once(plane, api):
    api.create_all(objects.namespace("a"), objects.namespace("a-b"),
                   *(objects.pod(f"p{i}", {}, namespace=namespace) for namespace in ("a", "a-b") for i in range(2)))

    def expire(request):
        request.target = request.target.replace("limit=500", "limit=3")
        return Answer(410) if "continue" in request.query else None

    with FaultProxy(plane) as proxy:
        proxy.rule = expire
        items = Plugin(proxy.kubeconfig(plane.admin_kubeconfig)).items("pods", "-A")
    assert proxy.faults() and [(item["namespace"], item["name"]) for item in items] == [
        ("a", "p0"), ("a", "p1"), ("a-b", "p0"), ("a-b", "p1")]
