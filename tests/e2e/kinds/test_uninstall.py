"""hack/uninstall.py, on kinds other than Job."""

import subprocess

import pytest

from testbed import custom_jobs, eventually, objects, scripts, webhook, workloads
from testbed.custom_jobs import SAMPLES, is_suspended, owned_by

pytestmark = pytest.mark.xdist_group("kinds")


def test_every_kind_that_waits_is_started(api, plane, serve, tmp_path):
    controller = serve()
    workloads.submit(api, objects.workload("urgent", cpu=4, priority=100))
    created = {kind: api.create(custom_jobs.job(kind)) for kind in SAMPLES}
    for name, parent in [("of-a-job", "RayJob"), ("of-a-service", "RayService")]:
        cluster = custom_jobs.job("RayCluster", name)
        api.create(owned_by({**cluster, "spec": {**cluster["spec"], "suspend": True}}, created[parent]))
    eventually(lambda: len(api.list("Workload")), len(SAMPLES) + 1)
    eventually(lambda: api.get("ConfigMap", "cohortd-settings", "kube-public"))
    controller.stop()

    try:
        subprocess.run(scripts.command("uninstall.py", plane, "--unsuspend"), env=scripts.environment(tmp_path),
                       check=True)
    finally:
        api.create(objects.manifest(webhook.KIND, webhook.NAME))
    assert [job["metadata"]["name"] for kind in SAMPLES for job in api.list(kind) if is_suspended(job)] == ["of-a-job"]
    assert api.list("ConfigMap", "kube-public") == []
