"""Devices that the real kube-scheduler allocates from ResourceSlices."""

import pytest

from testbed import configuration, devices, eventually, job_objects, jobs, objects, queues, workloads
from testbed.devices import RESOURCE, claiming
from testbed.jobs import expect_pods
from testbed.plugin import Plugin


@pytest.fixture
def gpus(api, serve, tmp_path):
    """Two nodes with two devices each, which are all that the cohort "lab" has."""
    api.create_all(devices.device_class(), devices.template("two", 2), objects.cohort("lab"),
                   objects.manifest("WorkloadPriorityClass", "high", value=100))
    for node in ("a", "b"):
        api.create_all(objects.node(node, {"cpu": 64}), devices.resource_slice(node, 2))
    queues.create_queue(api, quotas={"default": {"cpu": 64, RESOURCE: 4}}, cohort="lab",
                        preemption={"withinClusterQueue": "LowerPriority"})
    serve(configuration.flag(tmp_path, resources={"deviceClassMappings": [devices.MAPPING]},
                             integrations={"frameworks": ["batch/job", "pod"]}))


def expect_column(plane, text):
    def cell():
        header, row = plane.kubectl("get", "cohorts").splitlines()
        return row[header.index("GPU"):].split()[0]

    eventually(cell, text, timeout=jobs.TIMEOUT)


def flavor_figures(api):
    [found] = [entry for entry in api.status("ResourceFlavor", "default")["resources"] if entry["name"] == RESOURCE]
    return found["capacity"], found["idle"]


def test_devices_are_queued_preempted_and_shown(api, plane, gpus):
    api.create(job_objects.job("first", 2, pod_spec=claiming("two")))
    expect_pods(api, first="Running Running")
    api.create(job_objects.job("second", pod_spec=claiming("two")))
    jobs.expect_workloads(api, second="WaitingForQuota")
    assert RESOURCE in workloads.message(api, jobs.workload(api, "second")["metadata"]["name"])
    expect_column(plane, "4/4")
    eventually(lambda: flavor_figures(api), ("4", "0"))
    assert api.reason("Cohort", "lab", "Backed") == ("True", "Backed")

    plugin = Plugin(plane.admin_kubeconfig)
    node = plugin.named("nodes")["a"]
    assert (node["nvidiaGpuCountsRequests"], node["nvidiaGpuCountsCapacity"], node["idle"][RESOURCE]) == (2, 2, 0)
    assert [(entry["name"], entry["used"], entry["capacity"])
            for entry in plugin.named("tree")["lab"]["resources"]][1:] == [(RESOURCE, 4, 4)]
    assert RESOURCE in plugin.run("why", "job/second").out

    api.create(job_objects.labelled(job_objects.job("urgent", pod_spec=claiming("two")), priority_class="high"))
    expect_pods(api, first="", urgent="Running", second="Running")
    jobs.delete(api, "Job", "first")
    jobs.delete(api, "Job", "second")
    expect_column(plane, "2/4")

    api.delete("ResourceSlice", f"a-{devices.DRIVER}")
    eventually(lambda: api.reason("Cohort", "lab", "Backed"), ("False", "InsufficientCapacity"))


def test_a_shared_claim_that_bypasses_the_queue_is_charged_once(api, plane, gpus):
    api.patch("Namespace", "default", {"metadata": {"labels": {objects.COHORT_LABEL: "lab"}}})
    try:
        api.create(devices.claim("shared", 1))
        for name in ("stranger-1", "stranger-2"):
            api.create(objects.pod(name, {"cpu": 1}, resourceClaims=[{"name": "gpu", "resourceClaimName": "shared"}]))
        expect_pods(api, stranger="Running Running")
        expect_column(plane, "1/4")
        api.create(job_objects.job("train", 2, pod_spec=claiming("two")))
        jobs.expect_workloads(api, train="WaitingForQuota")

        api.delete("Pod", "stranger-1")
        workloads.catch_up(api)
        jobs.expect_workloads(api, train="WaitingForQuota")
        api.delete("Pod", "stranger-2")
        expect_pods(api, train="Running Running")
    finally:
        api.patch("Namespace", "default", {"metadata": {"labels": {objects.COHORT_LABEL: None}}})


def test_a_claim_that_cannot_be_priced_waits_until_it_can(api, gpus):
    api.create(job_objects.job("early", pod_spec=claiming("one")))
    assert "ResourceClaimTemplate one does not exist" in jobs.expect_event(api, "Job", "early", "Misconfigured")
    api.create(devices.template("one", 1))
    expect_pods(api, early="Running")
