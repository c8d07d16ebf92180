"""ProvisioningRequests, devices and elastic jobs: the same inputs under both controllers."""

import re

import pytest

from testbed import autoscaler, configuration, custom_kinds, devices, elastic, eventually, job_objects, jobs, objects
from testbed import queues
from testbed.devices import RESOURCE
from testbed.site import COHORTD, KUEUE, Site

MEMORY, EXTENDED = "example.com/gpu-memory", "example.com/accelerator"
RESOURCES = {"deviceClassMappings": [
    devices.MAPPING,
    {"name": "accelerators", "deviceClassNames": ["extended"]},
    {"name": MEMORY, "deviceClassNames": ["partitions"], "sources": [{"counter": {
        "name": "memory", "driver": "mig.example.com",
        "deviceSelector": devices.selectors('device.driver == "mig.example.com"')[0]}}]}]}


def under_both(release, tmp_path, observe):
    """Returns what Kueue gave, having checked that cohortd gives the same."""
    seen = {}
    for runs in (KUEUE, COHORTD):
        (tmp_path / runs).mkdir()
        flag = configuration.flag(tmp_path, resources=RESOURCES, integrations={"frameworks": ["batch/job", "pod"]})
        with Site(release, runs, tmp_path / runs, flag, settings={"resources": RESOURCES},
                  feature_gates=["DRAPartitionableDevices", "DRAExtendedResource"],
                  prepare=lambda plane: custom_kinds.install(plane.client, "ProvisioningRequest")) as site:
            seen[runs] = observe(site.api, runs)
    assert seen[COHORTD] == seen[KUEUE]
    return seen[KUEUE]


def without_hashes(name):
    """A Workload's name follows from its job's UID."""
    return re.sub(r"(job-train)-[0-9a-f]{5}", r"\1", name)


def describe_request(api, request):
    spec = request["spec"]
    return {"name": without_hashes(request["metadata"]["name"]), "class": spec["provisioningClassName"],
            "parameters": spec.get("parameters"), "labels": request["metadata"].get("labels"),
            "podSets": [(without_hashes(pod_set["podTemplateRef"]["name"]), pod_set["count"], found["template"]["spec"])
                        for pod_set, found in zip(spec["podSets"], autoscaler.templates(api, request))]}


def test_both_make_the_same_requests(release, tmp_path):
    def observe(api, _):
        api.create_all(autoscaler.check(), autoscaler.config(
            parameters={"zone": "a", "ValidUntilSeconds": "60"}, podSetMergePolicy="IdenticalPodTemplates",
            managedResources=["cpu"], retryStrategy={"backoffLimitCount": 1, "backoffBaseSeconds": 1},
            podSetUpdates={"nodeSelector": [{"key": "pool", "valueFromProvisioningClassDetail": "Pool"}]}))
        queues.create_queue(api, quotas={"default": {"cpu": 99, "memory": "9Gi"}},
                            admissionChecksStrategy=autoscaler.STRATEGY)
        job = job_objects.job("train", 2)
        job["metadata"]["annotations"] = {"provreq.kueue.x-k8s.io/urgency": "high"}
        api.create(job)
        first = autoscaler.next_request(api, "-1")
        seen = [describe_request(api, first)]
        autoscaler.answer(api, first, "Failed")
        second = autoscaler.next_request(api, "-2")
        seen.append(describe_request(api, second))
        autoscaler.answer(api, second, "Provisioned", Pool="general")
        jobs.expect_pods(api, train="Running Running")
        pod = jobs.pods(api, "train")[0]
        seen.append((pod["spec"]["nodeSelector"], {key: without_hashes(value) for key, value in
                                                   pod["metadata"]["annotations"].items() if "autoscaling" in key}))
        jobs.delete(api, "Job", "train")
        eventually(lambda: autoscaler.leftovers(api), [], timeout=jobs.TIMEOUT)

        merged = objects.workload("merged")
        [twin] = merged["spec"]["podSets"]
        merged["spec"]["podSets"] = [
            {**twin, "name": "a", "count": 2}, {**twin, "name": "b", "count": 3},
            {"name": "larger", "count": 1, "template": job_objects.template({"cpu": 2})},
            {"name": "unmanaged", "count": 1, "template": job_objects.template({"memory": "1Gi"})}]
        api.create(merged)
        return [*seen, describe_request(api, autoscaler.next_request(api, "-1"))]

    assert [count for _, count, _ in under_both(release, tmp_path, observe)[-1]["podSets"]] == [5, 1]


def partitions():
    """One GPU of 40Gi, as four equal parts."""
    parts = devices.resource_slice("node", 4, "mig.example.com", sharedCounters=[
        {"name": "gpu", "counters": {"memory": {"value": "40Gi"}}}])
    for device in parts["spec"]["devices"]:
        device["consumesCounters"] = [{"counterSet": "gpu", "counters": {"memory": {"value": "10Gi"}}}]
    return parts


def test_both_charge_the_same_for_devices(release, tmp_path):
    cases = {
        "counted": job_objects.job("counted", 3, pod_spec=devices.claiming("two")),
        "extended": job_objects.job("extended", 2, {"cpu": 1, EXTENDED: 2}),
        "partitioned": job_objects.job("partitioned", 2, pod_spec=devices.claiming("part")),
    }
    cases["extended"]["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {EXTENDED: "2"}

    def observe(api, runs):
        api.create_all(devices.device_class(), devices.device_class("partitions", "mig.example.com"),
                       devices.device_class("extended", "other.example.com", extendedResourceName=EXTENDED),
                       devices.resource_slice("node", 8), devices.resource_slice("node", 4, "other.example.com"),
                       partitions(),
                       devices.template("two", 2), devices.template("part", 1, "partitions"))
        queues.create_queue(api, quotas={"default": {"cpu": 99, RESOURCE: 99, "accelerators": 99, MEMORY: "99Gi"}})
        api.create_all(*cases.values())
        jobs.expect_workloads(api, **dict.fromkeys(cases, "Admitted"))
        if runs == COHORTD:
            jobs.expect_pods(api, counted="Running " * 3, extended="Running " * 2, partitioned="Running " * 2)
            eventually(lambda: {entry["name"]: (entry["allocated"], entry["capacity"])
                                for entry in api.status("ClusterQueue", "main")["flavors"][0]["resources"]},
                       {"cpu": ("7", "999"), RESOURCE: ("6", "8"), "accelerators": ("4", "4"),
                        MEMORY: ("20Gi", "40Gi")})
        return {name: jobs.workload(api, name)["status"]["admission"]["podSetAssignments"][0]["resourceUsage"]
                for name in cases}

    assert under_both(release, tmp_path, observe) == {
        "counted": {"cpu": "3", RESOURCE: "6"}, "extended": {"cpu": "2", "accelerators": "4"},
        "partitioned": {"cpu": "2", MEMORY: "20Gi"}}


@pytest.mark.parametrize("first", [KUEUE, COHORTD])
def test_an_elastic_job_is_resized_through_a_round_trip(release, tmp_path, first):
    with Site(release, first, tmp_path) as site:
        api = site.api
        queues.create_queue(api, cpu=6)
        api.create(elastic.job("train", 1))
        jobs.expect_pods(api, train="Running")
        elastic.resize(api, "train", 2)
        jobs.expect_pods(api, train="Running " * 2)
        oldest = elastic.running(api, "train")

        for pods in (4, 6):
            elastic.resize(api, "train", 7)
            eventually(lambda: queues.counts(api, "ClusterQueue")[0], 1, timeout=jobs.TIMEOUT)
            site.move(meanwhile=lambda: elastic.resize(api, "train", pods))
            jobs.expect_pods(api, train="Running " * pods)
            assert oldest < elastic.running(api, "train")

        elastic.resize(api, "train", 3)
        elastic.expect_slices(api, "train", *(f"WorkloadSliceReplaced {pods}" for pods in (1, 2, 4)), "Admitted 3")
