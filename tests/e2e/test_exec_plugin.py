"""Credential plugins, as EKS, GKE and AKS use them."""

import json
import time
from pathlib import Path

import pytest

from testbed import eventually, identity
from testbed.fault_proxy import Answer, FaultProxy
from testbed.kubeconfigs import user_of
from testbed.outcomes import assert_working, refusal
from testbed.pki import Authority

V1 = "client.authentication.k8s.io/v1"


class Plugin:
    """A shell script that records each run, and by default prints what reply() last set."""

    def __init__(self, plane, folder):
        self.plane, self.folder = plane, folder
        (folder / "runs").touch()

    def kubeconfig(self, script="cat reply", cluster=None, **fields):
        path = self.folder / "plugin"
        path.write_text(f'#!/bin/sh\ncd "$(dirname "$0")"\necho $$ >>runs\n{script}\n')
        path.chmod(0o755)
        plugin = {"apiVersion": V1, "command": str(path), "interactiveMode": "Never", **fields}
        return self.plane.write_kubeconfig("user", {"exec": plugin}, cluster)

    def reply(self, version=V1, **status):
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": status}
        (self.folder / "next").write_text(json.dumps(credential))
        (self.folder / "next").replace(self.folder / "reply")

    def runs(self):
        return [int(pid) for pid in (self.folder / "runs").read_text().split()]


@pytest.fixture
def plugin(plane, tmp_path):
    return Plugin(plane, tmp_path)


@pytest.fixture
def token(plane, controller_kubeconfig):
    return user_of(controller_kubeconfig(plane))["token"]


@pytest.fixture
def next_token(plane, token):
    return plane.service_account_token(identity.NAMESPACE, identity.SERVICE_ACCOUNT, seconds=3600)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("version", [V1, V1 + "beta1"])
def test_a_token_is_fetched_once(plane, api, start_controller, plugin, token, version):
    plugin.reply(version, token=token)
    kubeconfig = plugin.kubeconfig('printf "%s\\n" "$@" "$REGION" "$KEPT" "$KUBERNETES_EXEC_INFO" >given; cat reply',
                                   apiVersion=version, args=["get-token", "two words", ""], provideClusterInfo=True,
                                   env=[{"name": "REGION", "value": "of-kubeconfig"}])
    controller = start_controller("--log-level", "debug", kubeconfig=kubeconfig, env={"REGION": "own", "KEPT": "own"})
    assert_working(api)

    *words, info = (plugin.folder / "given").read_text().splitlines()
    assert words == ["get-token", "two words", "", "of-kubeconfig", "own"]
    info = json.loads(info)
    assert (info["apiVersion"], info["kind"], info["spec"]["interactive"]) == (version, "ExecCredential", False)
    assert info["spec"]["cluster"]["server"] == plane.url
    assert len(plugin.runs()) == 1
    assert token not in controller.log()


@pytest.mark.usefixtures("token")
def test_a_certificate_replaces_one_that_was_rejected(plane, api, start_controller, plugin, tmp_path):
    def reply_with(pair):
        plugin.reply(clientCertificateData=pair.certificate.read_text(), clientKeyData=pair.key.read_text())

    reply_with(Authority(tmp_path / "pki").issue_client(identity.USER))
    (tmp_path / "reply").replace(tmp_path / "rejected")
    reply_with(plane.ca.issue_client(identity.USER))
    start_controller(kubeconfig=plugin.kubeconfig('if [ "$(wc -l <runs)" = 1 ]; then cat rejected; else cat reply; fi'))
    assert_working(api)
    assert len(plugin.runs()) == 2


def test_it_runs_again_when_the_token_expires(plane, api, start_controller, plugin, token, next_token):
    expiry = int(time.time()) + 2
    plugin.reply(token=token, expirationTimestamp=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(expiry)))
    with FaultProxy(plane) as proxy:
        start_controller(kubeconfig=plugin.kubeconfig(cluster={"server": proxy.url}))
        plugin.reply(token=next_token)
        eventually(lambda: time.time() > expiry)
        assert_working(api)
    assert proxy.requests[0].token == token
    assert {request.token for request in proxy.requests if request.is_write} == {next_token}


def test_many_rejections_cause_one_new_run(plane, api, start_controller, plugin, token, next_token):
    plugin.reply(token=token)
    with FaultProxy(plane) as proxy:
        start_controller(kubeconfig=plugin.kubeconfig(cluster={"server": proxy.url}))
        plugin.reply(token=next_token)
        proxy.rule = lambda request: Answer(401) if request.token == token else None
        proxy.cut_all()
        assert_working(api)
    assert len(plugin.runs()) == 2


def test_a_plugin_that_fails_for_a_while_does_not_end_cohortd(plane, api, start_controller, plugin, token, next_token):
    plugin.reply(token=token)
    with FaultProxy(plane) as proxy:
        controller = start_controller(kubeconfig=plugin.kubeconfig("cat reply 2>&-", cluster={"server": proxy.url}))
        (plugin.folder / "reply").unlink()
        proxy.rule = lambda request: Answer(401) if request.token == token else None
        proxy.cut_all()
        controller.wait_for_log("exit status 1")
        plugin.reply(token=next_token)
        assert_working(api)


def test_a_slow_plugin_is_waited_for(api, start_controller, plugin, token):
    plugin.reply(token=token)
    start_controller(kubeconfig=plugin.kubeconfig("head -c 20 reply; sleep 1; tail -c +21 reply"))
    assert_working(api)
    assert len(plugin.runs()) == 1


def test_a_stop_ends_a_plugin_that_hangs_and_its_children(start_controller, plugin):
    controller = start_controller(kubeconfig=plugin.kubeconfig("sleep 60 & echo $! >>runs; wait"), wait=False)
    processes = eventually(plugin.runs, lambda pids: len(pids) == 2)
    assert all(map(is_running, processes))
    controller.stop()
    eventually(lambda: list(filter(is_running, processes)), [], timeout=5)


@pytest.mark.parametrize("script, cause", [
    ("echo 'please log in' >&2; exit 3", "exit status 3"),
    ("echo hunter2", "not an ExecCredential"),
    ("""echo '{"apiVersion": "v0", "status": {"token": "hunter2"}}'""", f"must have apiVersion {V1}"),
    (f"""echo '{{"apiVersion": "{V1}", "status": {{"clientKeyData": "hunter2"}}}}'""", "neither a token nor"),
    ("exec yes hunter2", "more than 1 MiB"),
], ids=["fails", "not-json", "wrong-version", "half-a-pair", "endless"])
def test_a_broken_plugin_is_named(start_controller, plugin, script, cause):
    controller = start_controller("--log-level", "debug", kubeconfig=plugin.kubeconfig(script), wait=False)
    message = refusal(controller)
    assert cause in message and str(plugin.folder / "plugin") in message
    assert "hunter2" not in controller.log()


def test_a_missing_plugin_shows_its_install_hint(start_controller, plugin):
    kubeconfig = plugin.kubeconfig(command="no-such-auth-plugin", installHint="Install it with your cloud's SDK")
    message = refusal(start_controller(kubeconfig=kubeconfig, wait=False))
    assert "no-such-auth-plugin" in message and "Install it with your cloud's SDK" in message
