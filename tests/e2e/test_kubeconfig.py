"""The ways in which a kubeconfig is found, names a server and proves who cohortd is."""

import json
import shutil

import pytest
import yaml

from testbed import eventually, identity
from testbed.fault_proxy import Answer, FaultProxy
from testbed.kubeconfigs import cluster_of, data, document, user_of
from testbed.outcomes import assert_working, refusal
from testbed.pki import Authority
from testbed.relay import Relay

REJECTED = {"token": "a-token-that-nobody-knows"}


@pytest.fixture
def user(plane, controller_kubeconfig):
    return user_of(controller_kubeconfig(plane))


@pytest.fixture
def save(tmp_path):
    def save(content, name="kubeconfig"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(content))
        return path

    return save


def test_a_token_works_and_is_never_logged(plane, api, start_controller, user, save):
    with FaultProxy(plane) as proxy:
        # Failures are what gets logged, so each kind of request has one.
        proxy.rule = lambda request: Answer(401) if proxy.faults() < 3 else None
        kubeconfig = save(document({**cluster_of(plane), "server": proxy.url}, user))
        controller = start_controller("--log-level", "debug", kubeconfig=kubeconfig)
        proxy.requests.clear()
        proxy.rule = lambda request: Answer(500) if request.is_write and proxy.faults() < 2 else None
        assert_working(api)
        controller.stop()
    assert "level=debug" in controller.log() and "write failed" in controller.log()
    assert not any(part in controller.log() for part in user["token"].split("."))


def test_a_token_file_beats_a_token_and_is_read_again_when_rejected(plane, api, start_controller, user, save, tmp_path):
    (tmp_path / "token").write_text(user["token"] + "\n")
    with FaultProxy(plane) as proxy:
        cluster = {**cluster_of(plane), "server": proxy.url}
        start_controller(kubeconfig=save(document(cluster, {**REJECTED, "tokenFile": "token"})))
        rotated = plane.service_account_token(identity.NAMESPACE, identity.SERVICE_ACCOUNT, seconds=3600)
        (tmp_path / "token").write_text(rotated)
        proxy.rule = lambda request: None if request.token == rotated else Answer(401)
        assert_working(api)
    assert {request.token for request in proxy.requests} == {user["token"], rotated}


@pytest.mark.usefixtures("user")
@pytest.mark.parametrize("form", ["files", "data"])
def test_a_client_certificate(plane, api, start_controller, save, tmp_path, form):
    pair = plane.ca.issue_client(identity.USER)
    if form == "files":
        for source, name in (plane.ca.certificate, "ca.crt"), (pair.certificate, "tls.crt"):
            shutil.copy(source, tmp_path / name)
        content = document({"server": plane.url, "certificate-authority": "ca.crt"},
                           {"client-certificate": "./tls.crt", "client-key": str(pair.key)})
    else:
        content = document(cluster_of(plane),
                           {"client-certificate-data": data(pair.certificate), "client-key-data": data(pair.key)})
    controller = start_controller("--log-level", "debug", kubeconfig=save(content))
    assert_working(api)
    assert pair.key.read_text().splitlines()[1] not in controller.log()
    assert data(pair.key)[40:80] not in controller.log()


def test_the_first_file_in_the_variable_wins_each_entry(plane, api, start_controller, user, save, tmp_path):
    first = save({"current-context": "main", "users": [{"name": "main", "user": user}]}, "first")
    second = document({"server": plane.url, "certificate-authority": "ca.crt"}, REJECTED)
    second = save({**second, "current-context": "absent"}, "elsewhere/second")
    shutil.copy(plane.ca.certificate, second.with_name("ca.crt"))
    (tmp_path / "empty").touch()
    start_controller(kubeconfig=False, env={"KUBECONFIG": f"{tmp_path}/missing:{tmp_path}/empty:{first}::{second}"})
    assert_working(api)


def test_the_flag_goes_before_the_variable_and_that_before_the_home_folder(plane, start_controller, save):
    # Each file has its own fault, which tells which was read.
    flag, variable, home = (save({"current-context": name}, path) for name, path in
                            [("of-flag", "flag"), ("of-variable", "variable"), ("of-home", ".kube/config")])
    env = {"KUBECONFIG": str(variable)}
    assert "of-flag" in refusal(start_controller(kubeconfig=flag, env=env, wait=False))
    assert "of-variable" in refusal(start_controller(kubeconfig=False, env=env, wait=False))
    assert "of-home" in refusal(start_controller(kubeconfig=False, env={"HOME": str(home.parents[1])}, wait=False))


def test_context_picks_another_than_the_current_one(plane, api, start_controller, user, save):
    current, other = document(cluster_of(plane), REJECTED, "current"), document(cluster_of(plane), user, "other")
    both = {**current, **{key: current[key] + other[key] for key in ("clusters", "users", "contexts")}}
    start_controller("--context", "other", kubeconfig=save(both))
    assert_working(api)


@pytest.mark.parametrize("encode", [
    lambda content: json.dumps(content, indent="\t").encode(),
    lambda content: yaml.safe_dump(content).replace("\n", "\r\n").encode("utf-8-sig"),
    lambda content: yaml.safe_dump(content).replace("\n", "\r\n").encode("utf-16"),
], ids=["json", "notepad", "powershell"])
def test_a_file_as_other_programs_save_it(plane, api, start_controller, user, tmp_path, encode):
    (tmp_path / "kubeconfig").write_bytes(encode(document(cluster_of(plane), user, "naïve 🚀")))
    start_controller(kubeconfig=tmp_path / "kubeconfig")
    assert_working(api)


def test_tls_server_name_is_the_name_that_is_verified(plane, api, start_controller, user, save):
    def named(name):
        return save(document({**cluster_of(plane), "tls-server-name": name}, user), name)

    wrong = start_controller(kubeconfig=named("wrong.invalid"), wait=False)
    assert "certificate does not match" in refusal(wrong)
    start_controller(kubeconfig=named("kubernetes.default.svc"))
    assert_working(api)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("extra", [{}, {"tls-server-name": "kubernetes.default.svc"}], ids=["plain", "server-name"])
def test_proxy_url_carries_every_connection(plane, api, start_controller, user, save, scheme, extra):
    with Relay(plane.port) as proxy, Relay(plane.port) as direct:
        cluster = {**cluster_of(plane), "server": direct.url, "proxy-url": f"{scheme}://127.0.0.1:{proxy.port}"}
        start_controller(kubeconfig=save(document({**cluster, **extra}, user)), env={"no_proxy": "*"})
        assert_working(api)
    assert set(proxy.tunnels) == {f"127.0.0.1:{direct.port}"}
    assert direct.connections == 0


def test_a_server_path_prefixes_every_request(plane, api, start_controller, user, save):
    with FaultProxy(plane, prefix="/k8s/clusters/c-xyz") as proxy:
        cluster = {**cluster_of(plane), "server": f"{proxy.url}/k8s/clusters/c-xyz/"}
        start_controller(kubeconfig=save(document(cluster, user)))
        assert_working(api)
    assert all(request.path.startswith("/k8s/clusters/c-xyz/api") for request in proxy.requests)


def test_a_server_of_another_authority_gets_no_request(plane, start_controller, user, save, tmp_path):
    with FaultProxy(plane) as proxy:
        cluster = {"server": proxy.url, "certificate-authority": str(Authority(tmp_path / "pki").certificate)}
        message = refusal(start_controller(kubeconfig=save(document(cluster, user)), wait=False))
        eventually(lambda: proxy.connections)
    assert "certificate authority" in message
    assert proxy.requests == []
