"""hack/uninstall.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from testbed import jobs, kinds, objects, webhook
from testbed.job_objects import job, pod
from testbed.jobs import expect_pods, expect_workloads
from testbed.paths import ROOT, tool

ANYWHERE = {"tolerations": [{"operator": "Exists"}]}


@pytest.fixture
def uninstall(tmp_path):
    def run(plane, *flags):
        env = {**os.environ, "PATH": str(Path(tool("kubectl")).parent), "HOME": str(tmp_path)}
        result = subprocess.run([sys.executable, ROOT / "hack/uninstall.py", f"--kubeconfig={plane.admin_kubeconfig}",
                                 *flags], env=env, capture_output=True, text=True)
        assert result.returncode == 0 and "Traceback" not in result.stderr, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.fixture
def restore_configuration(api):
    yield
    if not api.list(webhook.KIND):
        api.create(objects.manifest(webhook.KIND, webhook.NAME))


def with_finalizers(api):
    return {kind for kind in kinds.KUEUE_KINDS for found in api.list(kind) if found["metadata"].get("finalizers")}


def test_everything_is_released(plane, api, cohortd, uninstall, restore_configuration):
    api.create_all(job("running"), job("waiting", 3, pod_spec=ANYWHERE), job("stopped", 3), pod("gated", 3, **ANYWHERE),
                   pod("foreign", 3, schedulingGates=[{"name": "example.com/gate"}]),
                   job("paused", queue=None, suspend=True))
    expect_pods(api, running="Running")
    expect_workloads(api, **dict.fromkeys(("waiting", "stopped", "gated", "foreign"), "ExceedsMaxQuota"))
    api.patch("Workload", jobs.workload(api, "stopped")["metadata"]["name"], {"spec": {"active": False}})
    cohortd.kill()

    assert "2 pods, 1 jobs" in uninstall(plane, "--dry-run", "--unsuspend")
    assert with_finalizers(api) == {"Workload", "ClusterQueue", "ResourceFlavor"}

    uninstall(plane)
    assert with_finalizers(api) == set() and api.list(webhook.KIND) == []
    expect_pods(api, running="Running", gated="Running", waiting="")
    assert api.get("Pod", "foreign")["spec"]["schedulingGates"] == [{"name": "example.com/gate"}]

    uninstall(plane, "--unsuspend")
    expect_pods(api, waiting="Running Running Running")
    assert {found["metadata"]["name"] for found in api.list("Job") if found["spec"]["suspend"]} == {"stopped", "paused"}
    assert webhook.probe(api) == "untouched"
