"""The status of MultiKueueClusters and MultiKueueConfigs. The manager's own API server stands in for each worker."""

import json
import socket
import time

import pytest
import yaml

from testbed import eventually, identity
from testbed.fault_proxy import Answer, FaultProxy
from testbed.kubeconfigs import cluster_of, data, document
from testbed.objects import manifest, multikueue_cluster, multikueue_config, secret
from testbed.outcomes import assert_working
from testbed.pki import Authority
from testbed.relay import Relay

ACTIVE = ("True", "Active")


def kubeconfig(plane, user=None, **cluster):
    return yaml.safe_dump(document({**cluster_of(plane), **cluster},
                                   {"token": plane.admin_token} if user is None else user))


def add_worker(api, name, text):
    api.create_all(secret(name, identity.NAMESPACE, kubeconfig=text), multikueue_cluster(name, name))


def state(api, name):
    return api.reason("MultiKueueCluster", name, "Active")


def message(api, name):
    return api.condition("MultiKueueCluster", name, "Active")["message"]


def test_a_worker_follows_its_secret(plane, api, controller):
    def set_secret(text):
        api.patch("Secret", "s", {"stringData": {"kubeconfig": text}}, identity.NAMESPACE)

    api.create_all(secret("s", "default", kubeconfig=kubeconfig(plane)), multikueue_cluster("w", "s"))
    eventually(lambda: state(api, "w"), ("False", "KubeConfigNotFound"))
    assert f"{identity.NAMESPACE}/s" in message(api, "w")

    api.create(secret("s", identity.NAMESPACE, config="under the wrong key"))
    eventually(lambda: state(api, "w"), ("False", "BadKubeConfig"))

    set_secret(kubeconfig(plane))
    eventually(lambda: state(api, "w"), ACTIVE)
    assert api.status("MultiKueueCluster", "w")["serverVersion"] == api.request("GET", "/version")["gitVersion"]

    set_secret(kubeconfig(plane, {"token": "revoked"}))
    eventually(lambda: state(api, "w"), ("False", "Unauthorized"))

    api.delete("Secret", "s", identity.NAMESPACE)
    eventually(lambda: state(api, "w"), ("False", "KubeConfigNotFound"))
    eventually(lambda: "Unauthorized" in [event["reason"] for event in api.events("MultiKueueCluster", "w")])


def test_a_worker_follows_its_path_and_its_spec(plane, api, start_controller, tmp_path):
    def mount(version, text):
        """Swaps a symlink, as the kubelet does to update a mounted Secret."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "w").write_text(text)
        (tmp_path / "..next").symlink_to(version)
        (tmp_path / "..next").replace(tmp_path / "..data")

    start_controller("--kubeconfig-dir", str(tmp_path))
    (tmp_path / "w").symlink_to("..data/w")
    api.create(multikueue_cluster("w", str(tmp_path / "w"), "Path"))
    eventually(lambda: state(api, "w"), ("False", "KubeConfigNotFound"))
    mount("..1", kubeconfig(plane))
    eventually(lambda: state(api, "w"), ACTIVE)
    mount("..2", kubeconfig(plane, {"token": "revoked"}))
    eventually(lambda: state(api, "w"), ("False", "Unauthorized"))

    api.create(secret("s", identity.NAMESPACE, kubeconfig=plane.user_kubeconfig("by-certificate").read_text()))
    api.patch("MultiKueueCluster", "w", {"spec": multikueue_cluster("w", "s")["spec"]})
    eventually(lambda: state(api, "w"), ACTIVE)


def test_the_old_spelling(plane, api, controller):
    api.create_all(secret("s", identity.NAMESPACE, kubeconfig=kubeconfig(plane)),
                   {**manifest("MultiKueueCluster", "w", spec={"kubeConfig": {"location": "s"}}),
                    "apiVersion": "kueue.x-k8s.io/v1alpha1"})
    eventually(lambda: state(api, "w"), ACTIVE)


def test_each_cause_has_its_own_reason(plane, api, controller, tmp_path):
    with socket.socket() as closed, FaultProxy(plane) as website:
        closed.bind(("127.0.0.1", 0))
        website.rule = lambda request: Answer(200, body=b"<html>Welcome</html>")
        other_authority = {"certificate-authority-data": data(Authority(tmp_path).certificate)}
        cases = {
            "not-yaml": ("token: hunter2\n\t- [", "BadKubeConfig"),
            "anonymous": (kubeconfig(plane, {}), "BadKubeConfig"),
            "rejected": (kubeconfig(plane, {"token": "hunter2"}), "Unauthorized"),
            "stranger": (kubeconfig(plane, **other_authority), "TLSVerificationFailed"),
            "closed": (kubeconfig(plane, server=f"https://127.0.0.1:{closed.getsockname()[1]}"),
                       "ClientConnectionFailed"),
            "website": (kubeconfig(plane, server=website.url), "UnexpectedResponse"),
        }
        for name, (text, _) in cases.items():
            add_worker(api, name, text)
        eventually(lambda: {name: state(api, name) for name in cases},
                   {name: ("False", reason) for name, (_, reason) in cases.items()})
    told = json.dumps([api.list("MultiKueueCluster"), api.list("Event"), controller.log()])
    assert "hunter2" not in told and plane.admin_token not in told


def test_odd_text_from_a_worker_is_written_once(plane, api, controller, controller_writes):
    with FaultProxy(plane) as worker:
        worker.rule = lambda request: Answer(500, body=b'{"message": "odd \\" \\n \x01 \xff \xed\xa0\x80 %s' +
                                             "é".encode() * 50_000 + b'"}')
        add_worker(api, "w", kubeconfig(plane, server=worker.url))
        eventually(lambda: state(api, "w"), ("False", "UnexpectedResponse"))
        assert 'odd " ' in message(api, "w") and message(api, "w").endswith(("é", "..."))
        eventually(lambda: [event["reason"] for event in api.events("MultiKueueCluster", "w")], ["UnexpectedResponse"])
        eventually(lambda: worker.faults() >= 2)
    assert [write.code for write in controller_writes() if write.name == "w"] == [200]


def test_a_config_counts_its_workers_and_names_the_absent(plane, api, controller):
    def config():
        status = api.status("MultiKueueConfig", "all")
        condition = api.condition("MultiKueueConfig", "all", "Active")
        named = [name for name in ("alpha", "beta", "gamma") if name in condition["message"]]
        return status["activeClusters"], status["totalClusters"], condition["status"], named

    api.create(multikueue_config("all", "alpha", "beta", "gamma"))
    eventually(config, (0, 3, "False", ["alpha", "beta", "gamma"]))
    add_worker(api, "alpha", kubeconfig(plane))
    add_worker(api, "beta", kubeconfig(plane, {"token": "revoked"}))
    eventually(config, (1, 3, "True", ["beta", "gamma"]))
    api.patch("MultiKueueConfig", "all", {"spec": {"clusters": ["alpha", "beta"]}})
    eventually(config, (1, 2, "True", ["beta"]))
    api.delete("MultiKueueCluster", "alpha")
    eventually(config, (0, 2, "False", ["alpha", "beta"]))


def test_a_config_that_changes_while_the_workers_cannot_be_watched(plane, api, start_controller, controller_kubeconfig):
    with FaultProxy(plane) as proxy:
        start_controller(kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))
        proxy.rule = lambda request: Answer(500) if request.path.endswith("/multikueueclusters") else None
        proxy.cut_all()
        eventually(proxy.faults)
        api.create(multikueue_config("all", "absent"))
        assert_working(api)
        eventually(lambda: proxy.faults() >= 4)
        proxy.heal()
        eventually(lambda: api.status("MultiKueueConfig", "all")["totalClusters"], 1)


def test_silent_workers_time_out_and_delay_nothing(plane, api, controller):
    with Relay(plane.port) as never, Relay(plane.port) as fades:
        add_worker(api, "fades", kubeconfig(plane, server=fades.url))
        eventually(lambda: state(api, "fades"), ACTIVE)
        never.mute = fades.mute = True
        fades.silence_all()
        silenced = time.monotonic()
        add_worker(api, "never", kubeconfig(plane, server=never.url))
        eventually(lambda: never.connections)

        add_worker(api, "answers", kubeconfig(plane))
        eventually(lambda: state(api, "answers"), ACTIVE)
        assert_working(api)
        with pytest.raises(KeyError):
            state(api, "never")  # so all that happened while cohortd was still waiting for it

        eventually(lambda: [state(api, name) for name in ("never", "fades")], [("False", "Timeout")] * 2,
                   timeout=silenced + 15 - time.monotonic())
        assert state(api, "answers") == ACTIVE
