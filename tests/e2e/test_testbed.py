"""The parts of the testbed that other tests rely on to prove something."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from testbed import Client, Controller, ControllerError, cleanup, eventually, identity, objects
from testbed.paths import ROOT
from testbed.realistic_pod import realistic_pod


def test_writes_are_counted_for_each_user(plane, api, controller_kubeconfig, controller_writes):
    api.create(objects.cohort("a"))
    user, = yaml.safe_load(controller_kubeconfig(plane).read_text())["users"]
    Client(plane.port, plane.ca.certificate, user["user"]["token"]).patch_status("Cohort", "a", {"pods": {"live": 1}})
    with pytest.raises(RuntimeError, match='User "nobody" cannot'):
        plane.kubectl("--kubeconfig", str(plane.user_kubeconfig("nobody")), "delete", "cohort", "a")
    eventually(controller_writes, [(identity.USER, "patch", "cohorts/status", "", "a", 200)])
    eventually(lambda: [write.code for write in plane.writes("nobody")], [403])


def test_reset_frees_every_name(plane, api):
    queue = objects.local_queue("q", "cq", namespace="team")
    queue["metadata"]["finalizers"] = ["example.com/hold"]
    scene = [objects.namespace("team", cohort="a"), queue, objects.node("n", {"cpu": 1}),
             objects.pod("p", {objects.GPU: 1}, namespace="team", node="n")]
    api.create_all(*scene)
    api.delete("Pod", "p", "team", grace_seconds=600)
    cleanup.reset(plane)
    assert api.list("Pod") == api.list("LocalQueue") == api.list("Node") == []
    api.create_all(*scene)


def test_reset_leaves_none_of_the_examples(plane, api):
    examples = ["--recursive", "-f", str(ROOT / "examples")]
    plane.kubectl("apply", *examples)
    cleanup.reset(plane)
    assert plane.kubectl("get", "--ignore-not-found", "-o", "name", *examples) == ""


def test_realistic_pod_is_about_6_kb(api):
    pod = api.create(realistic_pod("p", {"cpu": 1, "memory": "1Gi"}, node="n"))
    assert pod["status"]["phase"] == "Running"
    assert 5500 < len(json.dumps(pod, separators=(",", ":"))) < 7000


def test_compaction_and_a_restart_expire_a_watch(private_plane):
    plane = private_plane(crds=False)
    api = plane.client
    events = api.watch("Node")
    old = api.create(objects.node("a", {}))["metadata"]["resourceVersion"]
    assert next(events)["object"]["metadata"]["name"] == "a"
    api.create_all(objects.node("b", {}), objects.node("c", {}))
    plane.compact_etcd()
    plane.stop_apiserver()
    plane.start_apiserver()
    assert len(api.list("Node")) == 3
    assert next(api.watch("Node", resource_version=old))["object"]["code"] == 410


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_nothing_outlives_a_killed_parent(tmp_path):
    script = ("import os, pathlib, sys; from testbed import process, reaper; reaper.guard(sys.argv[1]);"
              "print(process.Process(['sleep', '60'], pathlib.Path(sys.argv[1], 'log')).pid, flush=True);"
              "os.kill(os.getpid(), 9)")
    pid = int(subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT / "hack", capture_output=True).stdout)
    eventually(lambda: (has_ended(pid), tmp_path.exists()), (True, False))


@pytest.mark.parametrize("on_sigterm, complaint", [
    ("exit 3", "exited with status 3"),
    ("echo ==1==ERROR: LeakSanitizer >&2; exit 0", "sanitizer report"),
])
def test_a_bad_end_of_the_controller_is_reported(tmp_path, monkeypatch, on_sigterm, complaint):
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntrap '{on_sigterm}' TERM\necho 'msg=\"caches synced\"' >&2\n"
                       "while :; do sleep 0.02; done\n")
    program.chmod(0o755)
    monkeypatch.setenv("COHORTD", str(program))
    controller = Controller(None, log_path=tmp_path / "log").wait_ready()
    with pytest.raises(ControllerError, match=complaint):
        controller.stop()


def test_eventually_shows_the_last_value():
    with pytest.raises(AssertionError, match="expected: 2\nlast value: 1"):
        eventually(lambda: 1, 2, timeout=0.01)
