"""What cohortd reads at fixed paths: a pod's service account, and the system's certificate authorities."""

import shutil
import subprocess
from pathlib import Path

import pytest

from testbed import Controller, eventually, identity, mounts, objects
from testbed.fault_proxy import Answer, FaultProxy
from testbed.kubeconfigs import data, user_of
from testbed.outcomes import assert_working, refusal
from testbed.pki import Authority

pytestmark = pytest.mark.skipif(not mounts.allowed(), reason="a private mount namespace is not allowed here")


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    return tmp_path / "volume"


def in_pod(volume, port):
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(port)}
    return Controller(None, env=env, launcher=mounts.service_account(volume), log_path=volume.with_name("cohortd.log"))


def test_a_service_account_with_its_namespace_and_a_rotated_token(plane, api, controller_kubeconfig, volume):
    shutil.copy(plane.ca.certificate, volume / "ca.crt")
    (volume / "namespace").write_text("own-namespace")
    (volume / "token").write_text(user_of(controller_kubeconfig(plane))["token"])
    with FaultProxy(plane) as proxy, in_pod(volume, proxy.port) as controller:
        controller.wait_ready()
        assert_working(api)

        rotated = plane.service_account_token(identity.NAMESPACE, identity.SERVICE_ACCOUNT, seconds=3600)
        (volume / "next").write_text(rotated)
        (volume / "next").replace(volume / "token")
        proxy.rule = lambda request: None if request.token == rotated else Answer(401)
        proxy.cut_all()
        assert_working(api)
        assert proxy.faults()

        api.create(objects.multikueue_cluster("worker", "its-secret"))
        eventually(lambda: {request.path for request in proxy.requests if "secrets" in request.path},
                   {"/api/v1/namespaces/own-namespace/secrets"})


def test_a_pod_without_its_token(plane, volume):
    shutil.copy(plane.ca.certificate, volume / "ca.crt")
    with in_pod(volume, plane.port) as controller:
        message = refusal(controller)
    assert f"{mounts.SERVICE_ACCOUNT}/token" in message and "mounted" in message


@pytest.mark.skipif(not Path("/etc/ssl/certs/ca-certificates.crt").is_file(), reason="the system keeps them elsewhere")
def test_a_given_authority_replaces_those_of_the_system(plane, controller_kubeconfig, volume, tmp_path):
    shutil.copy(plane.ca.certificate, volume / "ca-certificates.crt")
    subprocess.run(["openssl", "rehash", str(volume)], check=True)

    def trusting(authority):
        kubeconfig = plane.write_kubeconfig("user", user_of(controller_kubeconfig(plane)),
                                            {"certificate-authority-data": authority})
        return Controller(kubeconfig, launcher=mounts.system_authorities(volume), log_path=tmp_path / "cohortd.log")

    with trusting(None) as controller:
        controller.wait_ready()
    with trusting(data(Authority(tmp_path / "pki").certificate)) as controller:
        assert "certificate authority" in refusal(controller)
