"""make dist, make install and make uninstall."""

import os
import shutil
import subprocess

import pytest

from testbed import eventually, objects
from testbed.figures import figures
from testbed.paths import ROOT


def make(folder, *args, **env):
    # The make that runs the tests must not pass its own settings down.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    return subprocess.run(["make", "-s", "-C", folder, *args], env={**inherited, **env}, capture_output=True, text=True)


def succeed(result):
    assert result.returncode == 0, result.stderr


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    succeed(make(ROOT, "dist", f"BUILD={tmp_path}/dist"))
    [tarball] = (tmp_path / "dist").iterdir()
    subprocess.run(["tar", "-xzf", tarball, "-C", tmp_path], check=True)
    return tmp_path / tarball.name.removesuffix(".tar.gz")


@pytest.mark.tools
def test_a_build_from_the_tarball_installs_and_runs_elsewhere(source, tmp_path, monkeypatch, private_plane,
                                                              start_controller):
    stage = tmp_path / "a stage"
    places = [f"DESTDIR={stage}", "PREFIX=/opt/quota"]
    succeed(make(source, "-j2", "install", "CFLAGS=-O0", *places))
    shutil.rmtree(source / "build")
    source = source.rename(tmp_path / "moved")
    monkeypatch.chdir(stage)
    monkeypatch.setenv("COHORTD", str(stage / "opt/quota/bin/cohortd"))

    plane = private_plane(crds=False)
    plane.install_crds(stage / "opt/quota/share/cohortd/crds")
    plane.client.create_all(objects.cohort("team", {"default": {"cpu": 4}}), objects.namespace("team", cohort="team"),
                            objects.pod("p", {"cpu": 3}, namespace="team", node="n"))
    controller = start_controller(plane=plane)
    eventually(lambda: figures(plane.client, "team", "used", "nominal"), ("3", "4"))
    controller.stop()

    (stage / "opt/quota/bin/unrelated").touch()
    succeed(make(source, "uninstall", *places))
    assert files(stage) == {"opt/quota/bin/unrelated"}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_tarball_lacks_nothing_that_is_committed(source):
    tracked = subprocess.run(["git", "-C", ROOT, "ls-files"], capture_output=True, text=True, check=True).stdout
    assert {name for name in tracked.splitlines() if (ROOT / name).exists()} - files(source) == set()


def test_make_says_what_to_install(tmp_path):
    result = make(ROOT, f"BUILD={tmp_path}/build", PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    assert result.returncode != 0 and "error:" not in result.stderr
    assert "Cannot find: libuv libcurl" in result.stderr and "run hack/deps.sh build" in result.stderr
