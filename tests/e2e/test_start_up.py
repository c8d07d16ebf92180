"""The command line, the log, and the one message that each reason not to start gives."""

import json
import re
import signal
import subprocess

import pytest
import yaml

from testbed import objects, paths
from testbed.fault_proxy import Answer, FaultProxy
from testbed.kubeconfigs import cluster_of, data, document, user_of
from testbed.outcomes import assert_working, refusal
from testbed.relay import Relay

SECRET = "hunter2"


def run(tmp_path, *flags):
    # An empty home and no other variable, so that it can find no cluster.
    return subprocess.run([paths.cohortd(), *flags], env={"HOME": str(tmp_path)}, capture_output=True, text=True,
                          timeout=30)


def test_help(tmp_path):
    result = run(tmp_path, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Usage: cohortd")
    assert {"--kubeconfig", "--context", "--namespace", "--namespace-label", "--kubeconfig-dir", "--log-level",
            "--log-format"} <= set(re.findall(r"--[a-z-]+", result.stdout))


def test_version(tmp_path):
    result = run(tmp_path, "--version")
    assert result.returncode == 0
    assert re.fullmatch(r"cohortd \d+\.\d+\.\d+\S*\n", result.stdout)


@pytest.mark.parametrize("flags, named", [
    (["--kubekonfig", "x"], "--kubekonfig"),
    (["-z"], "-z"),
    (["--kubeconfig"], "--kubeconfig"),
    (["--kubeconfig="], "--kubeconfig"),
    (["--log-level", "loud"], "debug, info, warn, error"),
    (["--watch-timeout", "0s"], "--watch-timeout"),
    (["--status-qps", "-1"], "--status-qps"),
    (["stray"], "only flags"),
])
def test_a_wrong_flag_is_named(tmp_path, flags, named):
    result = run(tmp_path, *flags)
    assert (result.returncode, result.stdout) == (2, "")
    message, = result.stderr.splitlines()
    assert named in message and "--help" in message


def test_no_kubeconfig_at_all(start_controller):
    message = refusal(start_controller(kubeconfig=False, wait=False))
    assert "--kubeconfig" in message and "$KUBECONFIG" in message


def test_a_kubeconfig_that_is_not_a_file(start_controller, tmp_path):
    missing = tmp_path / "missing"
    assert f"{missing}: No such file" in refusal(start_controller(kubeconfig=missing, wait=False))
    assert f"{tmp_path}: Is a directory" in refusal(start_controller(kubeconfig=tmp_path, wait=False))
    assert str(missing) in refusal(start_controller(kubeconfig=False, env={"KUBECONFIG": str(missing)}, wait=False))


def test_each_wrong_kubeconfig_is_named_without_its_secret(plane, start_controller, tmp_path):
    def config(cluster=None, user=None, **top):
        return yaml.safe_dump({**document({**cluster_of(plane), **(cluster or {})}, user or {"token": SECRET}), **top})

    aliases = "".join(f"a{level}: &a{level} [{f'*a{level - 1},' * 9}]\n" for level in range(1, 12))
    cases = [
        ("", "current-context is not set"),
        (f"users:\n- token: {SECRET}\n\tname: x\n", "line 3"),
        (SECRET, "not a kubeconfig"),
        ("[" * 100_000, "limit of 100 levels"),
        (f"a0: &a0 {SECRET}\n{aliases}", "limit of 64 MiB"),
        ("#" * (17 << 20), "larger than the limit"),
        (config(contexts=[]), r'context \"main\" is not defined'),
        (config(users=[]), r'user \"main\" is not defined'),
        (config(users=[{"name": "main", "user": {"token": SECRET}}] * 2), "defined twice"),
        (config({"server": None}), "no server"),
        (config({"server": f"https://me:{SECRET}@127.0.0.1:{plane.port}"}), "server must be"),
        (config({"certificate-authority-data": SECRET}), "certificate-authority-data must be PEM"),
        (config({"certificate-authority": "ca.crt"}), "not both"),
        (config({"insecure-skip-tls-verify": True}), "insecure-skip-tls-verify"),
        (config({"proxy-url": f"ftp://me:{SECRET}@127.0.0.1:{plane.port}"}), "proxy-url"),
        (config(user={"token": [SECRET]}), "token"),
        (config(user={"tokenFile": "gone"}), f"{tmp_path}/gone"),
        (config(user={"client-certificate-data": data(plane.ca.certificate)}), "client key"),
        (config(user={"auth-provider": {"name": "oidc", "config": {"id-token": SECRET}}}), "exec plugin"),
    ]
    path = tmp_path / "kubeconfig"
    for text, cause in cases:
        path.write_text(text)
        controller = start_controller("--log-level", "debug", kubeconfig=path, wait=False)
        message = refusal(controller)
        assert cause in message and str(path) in message
        assert SECRET not in controller.log()


def test_a_rejected_token(plane, start_controller):
    controller = start_controller(kubeconfig=plane.write_kubeconfig("user", {"token": SECRET}), wait=False)
    assert "rejects the credentials" in refusal(controller)
    assert SECRET not in controller.log()


def test_a_key_that_does_not_fit_its_certificate(plane, start_controller):
    user = {"client-certificate-data": data(plane.ca.issue_client("a").certificate),
            "client-key-data": data(plane.ca.issue_client("b").key)}
    assert "key" in refusal(start_controller(kubeconfig=plane.write_kubeconfig("user", user), wait=False))


def test_a_denied_permission(plane, start_controller):
    message = refusal(start_controller(kubeconfig=plane.user_kubeconfig("powerless"), wait=False))
    assert re.search(r"permission denied: grant this user list and watch on \w+", message)
    assert "powerless" in message


def test_a_denied_write_says_what_to_grant(plane, api, start_controller, controller_kubeconfig):
    with FaultProxy(plane) as proxy:
        proxy.rule = lambda request: Answer(403) if request.is_write else None
        controller = start_controller(kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))
        api.create(objects.cohort("c"))
        assert "grant" in controller.wait_for_log("kind=Cohort object=c")


def test_missing_crds(private_plane, start_controller):
    bare = private_plane(crds=False)
    assert "kubectl apply -f crds/" in refusal(start_controller(kubeconfig=bare.admin_kubeconfig, wait=False))


def test_a_server_that_is_not_up_yet_is_told_once_and_waited_for(plane, api, start_controller, controller_kubeconfig):
    with Relay(plane.port) as relay:
        relay.cut_after = lambda: 0
        kubeconfig = plane.write_kubeconfig("user", user_of(controller_kubeconfig(plane)), {"server": relay.url})
        controller = start_controller(kubeconfig=kubeconfig, wait=False)
        assert relay.url in controller.wait_for_log("check that the API server is up")
        relay.cut_after = lambda: None
        assert_working(api)
        assert controller.log().count("level=error") == 1


def test_json_logs_and_a_clean_stop_on_sigint(api, start_controller):
    controller = start_controller("--log-format", "json")
    api.create(objects.cluster_queue("q", {"f": {"cpu": objects.quota(1, lend=2)}}, cohort="c"))
    controller.wait_for_log("invalid object")
    controller.send_signal(signal.SIGINT)
    assert controller.wait_exit() == 0

    records = [json.loads(line) for line in controller.log().splitlines()]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", record["time"]) and record["msg"] for record in records)
    assert {record["level"] for record in records} == {"info", "warn"}
    assert [(r["kind"], r["object"]) for r in records if r["msg"] == "invalid object"] == [("ClusterQueue", "q")]


def test_json_logs_escape_odd_text(tmp_path):
    odd = tmp_path / 'a "b" \\ \n \x1b é'
    record = json.loads(run(tmp_path, "--log-format=json", "--log-level=error", "--kubeconfig", odd).stderr)
    assert record["level"] == "error" and str(odd) in record["error"]
