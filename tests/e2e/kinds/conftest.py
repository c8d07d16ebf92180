"""The tests in this folder share a control plane with a CRD for every kind, and play the operators themselves."""

import pytest

from testbed import ControlPlane, cleanup, configuration, custom_jobs, custom_kinds, identity, objects
from testbed import queues, webhook

EXTERNAL = "Pipeline.v1.example.com"


@pytest.fixture(scope="package")
def kinds_plane(controller_kubeconfig):
    with ControlPlane() as plane:
        custom_kinds.install(plane.client, *custom_jobs.ALL_CRDS, "Pipeline")
        controller_kubeconfig(plane)
        identity.controller_kubeconfig(plane, jobKinds=[custom_jobs.RENDER_JOB], config={
            "integrations": {"externalFrameworks": [EXTERNAL]},
            "objectRetentionPolicies": {"workloads": {"afterDeactivatedByKueue": "1s"}}})
        yield plane


@pytest.fixture
def plane(kinds_plane):
    yield kinds_plane
    api = kinds_plane.client
    webhook.unregister(api)
    for kind in [*custom_jobs.ALL_CRDS, "Pipeline"]:
        api.delete_all(kind, "default")
    api.delete_all("Lease", identity.NAMESPACE)
    cleanup.reset(kinds_plane)


@pytest.fixture
def scene(api):
    """The queue "main" has 4 CPUs, in a flavor with a label and a toleration."""
    api.create_all(
        objects.node("node", {"cpu": 64, "memory": "64Gi"}, labels={"pool": "general"}), custom_jobs.runtime(),
        objects.resource_flavor("default", {"pool": "general"},
                                tolerations=[{"key": "reserved", "operator": "Exists"}]))
    queues.create_queue(api, quotas={"default": {"cpu": 4, "memory": "16Gi"}},
                        preemption={"withinClusterQueue": "LowerPriority"})


@pytest.fixture
def serve(api, scene, start_controller, tmp_path):
    """serve(*flags) starts cohortd with its webhook. serve(**settings) gives it a Configuration with those."""
    def start(*flags, **settings):
        if settings:
            frameworks = {"frameworks": ["batch/job", "pod"], **settings.pop("integrations", {})}
            flags = (*flags, configuration.flag(tmp_path, integrations=frameworks, **settings))
        controller = start_controller(*webhook.flags(), configuration.kinds_flag(tmp_path, custom_jobs.RENDER_JOB),
                                      *flags)
        webhook.wait_until_called(api)
        return controller
    return start
