"""hack/deps.sh on a machine with no conda and no apt-get, against a loopback file server."""

import functools
import hashlib
import http.server
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading

import pytest

from testbed.paths import ROOT

SCRIPT = ROOT / "hack" / "deps.sh"
KUBERNETES_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"]
BASIC_PROGRAMS = "bash chmod curl dirname gzip mkdir mktemp mv openssl python3 rm sha256sum tar touch tr".split()


def pinned(name):
    return re.search(rf"^{name}_VERSION=(\S+)", SCRIPT.read_text(), re.M)[1]


class Machine:
    def __init__(self, folder, url):
        self.path = folder / "path"
        self.cache = folder / "cache/cohortd/tools/bin"
        self.releases = folder / f"served/v{pinned('KUBERNETES')}/bin/linux/arm64"
        self.env = {"PATH": str(self.path), "HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache"),
                    "PYTHON": sys.executable, "KUBERNETES_BASE_URL": url, "HELM_BASE_URL": url}
        self.path.mkdir()
        for program in BASIC_PROGRAMS:
            (self.path / program).symlink_to(shutil.which(program))
        self.add_program("etcd")
        self.add_program("uname", 'if [ "$1" = -s ]; then echo Linux; else echo aarch64; fi')
        self.publish_kubernetes()
        self.publish_helm(folder / f"served/helm-v{pinned('HELM')}-linux-arm64.tar.gz")

    def add_program(self, name, script=""):
        (self.path / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.path / name).chmod(0o755)

    def publish_kubernetes(self):
        self.releases.mkdir(parents=True)
        for program in KUBERNETES_PROGRAMS:
            (self.releases / program).write_text(program)
            (self.releases / f"{program}.sha256").write_text(hashlib.sha256(program.encode()).hexdigest())

    def publish_helm(self, archive):
        with tarfile.open(archive, "w:gz") as tar:
            member = tarfile.TarInfo("linux-arm64/helm")
            member.size = len(b"helm")
            tar.addfile(member, io.BytesIO(b"helm"))
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        archive.with_name(f"{archive.name}.sha256sum").write_text(f"{checksum}  {archive.name}\n")

    def deps(self, *groups):
        return subprocess.run([SCRIPT, *groups], env=self.env, capture_output=True, text=True)

    def installed(self):
        return {path.name: path.read_text() for path in self.cache.glob("*") if os.access(path, os.X_OK)}


@pytest.fixture
def machine(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Machine(tmp_path, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_downloads_what_is_missing_and_then_is_silent(machine):
    first = machine.deps("cluster")
    assert first.returncode == 0, first.stderr
    assert machine.installed() == {name: name for name in [*KUBERNETES_PROGRAMS, "helm"]}
    second = machine.deps("cluster")
    assert (second.returncode, second.stdout, second.stderr) == (0, "", "")


def test_programs_on_path_or_in_kubebuilder_assets_are_not_downloaded(machine):
    machine.add_program("helm")
    machine.env["KUBEBUILDER_ASSETS"] = str(machine.releases)
    (machine.releases / "kube-apiserver").chmod(0o755)
    assert machine.deps("cluster").returncode == 0
    assert machine.installed().keys() == {"kube-controller-manager", "kube-scheduler", "kubectl"}


def test_a_corrupt_download_is_not_installed(machine):
    (machine.releases / "kube-apiserver").write_text("corrupt")
    result = machine.deps("cluster")
    assert result.returncode == 1 and "kube-apiserver does not match its published checksum" in result.stderr
    assert [path for path in machine.cache.parents[1].rglob("*") if path.is_file()] == []


def test_a_download_with_no_checksum_is_not_installed(machine):
    (machine.releases / "kube-apiserver.sha256").unlink()
    result = machine.deps("cluster")
    assert result.returncode == 1 and "cannot download" in result.stderr
    assert machine.installed() == {}


def test_conda_forge_goes_first_and_downloads_follow_if_it_fails(machine):
    machine.add_program("micromamba", 'echo "micromamba $*"; exit 1')
    result = machine.deps("cluster")
    assert "--override-channels --channel conda-forge kubernetes-server=" in result.stderr
    assert result.returncode == 0 and "kube-apiserver" in machine.installed()


def test_without_apt_it_lists_what_is_missing(machine):
    machine.add_program("make")
    result = machine.deps("build")
    assert result.returncode == 1 and "packages: gcc pkg-config libuv1-dev" in result.stderr


def test_an_unknown_group_is_named(machine):
    result = machine.deps("biuld")
    assert result.returncode == 2 and "biuld" in result.stderr
