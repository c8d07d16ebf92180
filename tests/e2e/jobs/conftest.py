"""The tests in this folder share a control plane that also has kube-controller-manager and kube-scheduler."""

import pytest

from testbed import ControlPlane, cleanup, identity, job_objects, objects, queues, webhook
from testbed.kubelet import Kubelet

POOL = {"pool": "general"}


@pytest.fixture(scope="package")
def full_plane():
    with ControlPlane(controller_manager=True, scheduler=True, stand_ins=["ProvisioningRequest"]) as plane, \
            Kubelet(plane.client) as kubelet:
        yield plane, kubelet


@pytest.fixture
def plane(full_plane):
    plane, kubelet = full_plane
    yield plane
    webhook.unregister(plane.client)
    kubelet.release()
    plane.client.delete_all("Lease", identity.NAMESPACE)
    cleanup.reset_with_controllers(plane)


@pytest.fixture
def kubelet(full_plane, plane):
    return full_plane[1]


@pytest.fixture
def serve(api, start_controller):
    """serve(*flags) starts cohortd, and returns it once the API server calls its webhook."""
    def start(*flags):
        controller = start_controller(*webhook.flags(), *flags)
        webhook.wait_until_called(api)
        return controller

    return start


@pytest.fixture
def scene(api):
    """The queue "main" has 2 CPUs, on a node that only the flavor's toleration lets pods onto."""
    taint = {"key": "reserved", "value": "yes", "effect": "NoSchedule"}
    api.create_all(
        objects.node("node", {"cpu": 64, "memory": "64Gi"}, labels=POOL, taints=[taint]),
        objects.resource_flavor("default", POOL, tolerations=[{**taint, "operator": "Equal"}]),
        objects.manifest("WorkloadPriorityClass", "high", value=100))
    queues.create_queue(api, quotas={"default": {"cpu": 2, "memory": "8Gi"}},
                        preemption={"withinClusterQueue": "LowerPriority"})


@pytest.fixture
def cohortd(scene, serve):
    return serve()


@pytest.fixture
def take_all_quota(api):
    """take_all_quota() creates the pod "urgent", which preempts whatever runs in "main"."""
    return lambda: api.create(job_objects.labelled(job_objects.pod("urgent", 2), priority_class="high"))
