"""A worker's kubeconfig is untrusted: what it must not ask for is refused before anything is run, read or contacted."""

import json
import os
import shutil

import yaml

from testbed import eventually, identity
from testbed.file_spy import FileSpy
from testbed.kubeconfigs import cluster_of, data, document
from testbed.objects import multikueue_cluster, secret
from testbed.relay import Relay


def condition(api, name):
    return api.condition("MultiKueueCluster", name, "Active")


def reasons(api):
    return {obj["metadata"]["name"]: (found["status"], found["reason"]) for obj in api.list("MultiKueueCluster")
            for found in obj["status"]["conditions"] if found["type"] == "Active"}


def test_what_a_kubeconfig_must_not_ask_for(plane, api, controller, tmp_path):
    pair = plane.ca.issue_client("worker")
    authority, token_file, ran = tmp_path / "ca.crt", tmp_path / "token", tmp_path / "ran"
    shutil.copy(plane.ca.certificate, authority)
    token_file.write_text(plane.admin_token)
    token = {"token": plane.admin_token}
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [str(ran)]}
    certificate, key = data(pair.certificate), data(pair.key)

    with Relay(plane.port) as worker, FileSpy(authority, token_file, *pair) as spy:
        def config(user=token, cluster=None):
            return document({**cluster_of(plane), "server": worker.url, **(cluster or {})}, user)

        def twice(content, field, harmless):
            """JSON may repeat a key, and readers differ on which one counts."""
            return json.dumps(content).replace(f'"{field}":', f'"{field}": {json.dumps(harmless)}, "{field}":')

        no_authority = {"certificate-authority-data": None}
        asks = {
            "exec": config({"exec": plugin}),
            "auth-provider": config({"auth-provider": {"name": "gcp", "config": {"cmd-path": "touch"}}}),
            "tokenFile": config({**token, "tokenFile": str(token_file)}),
            "client-certificate": config({"client-certificate": str(pair.certificate), "client-key-data": key}),
            "client-key": config({"client-certificate-data": certificate, "client-key": str(pair.key)}),
            "username": config({**token, "username": "admin"}),
            "certificate-authority": config(cluster={**no_authority, "certificate-authority": str(authority)}),
            "insecure-skip-tls-verify": config(cluster={**no_authority, "insecure-skip-tls-verify": True}),
            "proxy-url": config(cluster={"proxy-url": f"http://127.0.0.1:{worker.port}"}),
        }
        plain = config(cluster={"server": f"http://127.0.0.1:{worker.port}"})
        unused = config()
        unused["users"].append({"name": "unused", "user": {"exec": plugin}})
        cases = [
            *((field, yaml.safe_dump(content)) for field, content in asks.items()),
            *((field, twice(content, field, None)) for field, content in asks.items()),
            ("http://", yaml.safe_dump(plain)),
            ("http://", yaml.safe_dump(plain).replace("http://", "HTTP://")),
            ("http://", twice(plain, "server", worker.url)),
            ("exec", yaml.safe_dump(unused)),
            ("tokenFile", f"x: &x {{tokenFile: {token_file}}}\n" + yaml.safe_dump(config({"MERGE": 0})).replace(
                "MERGE: 0", "<<: *x")),
        ]
        for index, (_, text) in enumerate(cases):
            api.create_all(secret(f"w{index}", identity.NAMESPACE, kubeconfig=text),
                           multikueue_cluster(f"w{index}", f"w{index}"))

        eventually(lambda: reasons(api), {f"w{index}": ("False", "InsecureKubeConfig") for index in range(len(cases))})
        for index, (field, _) in enumerate(cases):
            assert field in condition(api, f"w{index}")["message"]
        assert (ran.exists(), spy.opened(), worker.connections) == (False, False, 0)

        # Without such a request the same kubeconfig connects.
        api.patch("Secret", "w0", {"stringData": {"kubeconfig": yaml.safe_dump(config())}}, identity.NAMESPACE)
        eventually(lambda: condition(api, "w0")["status"], "True")
        assert worker.connections


def test_where_a_path_must_not_lead(plane, api, start_controller, tmp_path):
    inside, outside = tmp_path / "k", tmp_path / "k-outside"
    inside.mkdir()
    outside.mkdir()
    with Relay(plane.port) as worker:
        (outside / "w").write_text(yaml.safe_dump(
            document({**cluster_of(plane), "server": worker.url}, {"token": plane.admin_token})))
        os.mkfifo(inside / "fifo")
        (inside / "folder").mkdir()
        (inside / "link").symlink_to(outside / "w")
        (inside / "folder-link").symlink_to(outside)
        paths = {"fifo": inside / "fifo", "folder": inside / "folder", "link": inside / "link",
                 "folder-link": inside / "folder-link/w", "dots": inside / "../k-outside/w",
                 "relative": "../k-outside/w", "same-prefix": outside / "w", "missing": outside / "missing"}

        with FileSpy(outside / "w", inside / "fifo") as spy:
            start_controller("--kubeconfig-dir", str(inside))
            api.create_all(*(multikueue_cluster(name, str(path), "Path") for name, path in paths.items()))
            eventually(lambda: reasons(api), dict.fromkeys(paths, ("False", "InsecureKubeConfigPath")))
            assert (spy.opened(), worker.connections) == (False, 0)

            # The same file is read once it lies inside.
            (outside / "w").replace(inside / "link")
            eventually(lambda: condition(api, "link")["status"], "True")
            assert spy.opened() and worker.connections
