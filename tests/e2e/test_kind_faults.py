"""A kind that is missing, removed, forbidden or of another version, and a malformed job, hold up nothing else."""

import json

import pytest

from testbed import ApiError, custom_jobs, custom_kinds, eventually, identity, job_objects, jobs, kinds, objects
from testbed import queues, webhook, workloads


@pytest.fixture
def plane(private_plane):
    plane = private_plane()
    queues.create_queue(plane.client, quotas={"default": {"cpu": 64, "memory": "64Gi"}})
    return plane


def others_go_on(api, name):
    api.create(job_objects.job(name))
    jobs.expect_workloads(api, **{name: "Admitted"})


def test_a_kind_comes_and_goes(api, plane, start_proxied, proxy):
    start_proxied()
    others_go_on(api, "before")
    assert not [request for request in proxy.requests if "ray.io" in request.path]

    with custom_kinds.installed(api, "RayJob"):
        broken = custom_jobs.job("RayJob", "broken")
        broken["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["replicas"] = "many"
        api.create_all(broken, custom_jobs.job("RayJob"), objects.manifest("RayJob", "empty", "default", {
            objects.QUEUE_LABEL: "main"}))
        jobs.expect_workloads(api, sample="Admitted", broken="", empty="")
        assert "replicas must be a whole number" in jobs.expect_event(api, "RayJob", "broken", "Misconfigured")
        assert "no pod template" in jobs.expect_event(api, "RayJob", "empty", "Misconfigured")
        eventually(lambda: custom_jobs.is_suspended(api.get("RayJob", "broken")))
    others_go_on(api, "after")
    jobs.expect_workloads(api, sample="")


def test_another_version_and_a_forbidden_kind(api, plane, start_controller, controller_kubeconfig):
    kubeconfig = controller_kubeconfig(plane)
    rules = [rule for rule in api.get("ClusterRole", "cohortd")["rules"] if "rayclusters" not in rule["resources"]]
    api.patch("ClusterRole", "cohortd", {"rules": rules})
    eventually(lambda: identity.may(plane, identity.USER, "list", "rayclusters", "ray.io"), False)
    api.create(custom_kinds.crd("MPIJob", version="v1"))
    custom_kinds.install(api, "RayCluster", "RayJob")
    controller = start_controller(*webhook.flags(), kubeconfig=kubeconfig)
    webhook.wait_until_called(api)

    old = {**custom_jobs.job("MPIJob"), "apiVersion": "kubeflow.org/v1"}
    api.request("POST", kinds.path("MPIJob", namespace="default", api_version="kubeflow.org/v1"), old)
    assert "only as kubeflow.org/v2beta1" in jobs.expect_event(api, "MPIJob", "sample", "KindNotManaged")
    controller.wait_for_log("grant this user list and watch on rayclusters")
    with pytest.raises(Exception, match="cannot watch rayclusters"):
        plane.kubectl("create", "--warnings-as-errors", "-f", "-", stdin=json.dumps(custom_jobs.job("RayCluster")))

    lasting = custom_jobs.job("RayJob")
    del lasting["spec"]["shutdownAfterJobFinishes"]
    with pytest.raises(ApiError, match="needs shutdownAfterJobFinishes"):
        api.create(lasting)
    others_go_on(api, "plain")
    assert list(workloads.states(api).values()) == ["Admitted"]
