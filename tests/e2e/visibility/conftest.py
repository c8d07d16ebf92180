"""A lab that two namespaces share, with cohortd serving the visibility APIs. It is built once for each module."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import pytest

from testbed import (Controller, ControlPlane, cleanup, eventually, identity, kinds, monitoring, objects, queues, racks,
                     timed, visibility, webhook, workloads)
from testbed.objects import GPU, manifest

HOUR = 3600
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;'
# In no answer that the researcher gets.
SECRETS = ("rival", "moonshot")


class Lab(NamedTuple):
    plane: ControlPlane
    controller: Controller
    port: int
    researcher: Path  # may read the Workloads of the namespace "ours", and nothing else


def gpu_workload(name, namespace, gpus, hours=None, job=None, **spec):
    limit = {"maximumExecutionTimeSeconds": hours * HOUR} if hours else {}
    made = objects.workload(name, objects.pod_set({GPU: 4}, count=gpus // 4), namespace=namespace, **limit, **spec)
    if job:
        made["metadata"]["ownerReferences"] = [
            {"apiVersion": "example.com/v1", "kind": "Pipeline", "name": job, "uid": name, "controller": True}]
    return made


@contextlib.contextmanager
def granted(plane, user, namespace, group, resource, verb):
    kind = "Role" if namespace else "ClusterRole"
    plane.client.create_all(
        manifest(kind, user, namespace, rules=[{"apiGroups": [group], "resources": [resource], "verbs": [verb]}]),
        manifest(f"{kind}Binding", user, namespace, subjects=[{"kind": "User", "name": user}],
                 roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": user}))
    try:
        eventually(lambda: identity.may(plane, user, verb, resource, group, namespace=namespace or ""))
        yield plane.user_kubeconfig(user)
    finally:
        for each in (kind, f"{kind}Binding"):
            plane.client.delete(each, user, namespace)


def fill(api):
    """Of 16 GPUs, the rivals hold 12 and we hold 4. Our "sweep" was preempted, and waits last."""
    queue = objects.cluster_queue("gpus", {"default": {GPU: 12}}, cohort="org",
                                  preemption={"withinClusterQueue": "LowerPriority"})
    api.create_all(
        racks.topology(), racks.flavor(), *racks.nodes(r1=1, r2=1), racks.node("b1-r2-n2", ready=False),
        objects.cohort("org"), timed.with_settings(queue, backfill="true", budget=f"{GPU}=1000h"),
        objects.cluster_queue("spare", {"default": {GPU: 4}}, cohort="org"))
    for namespace in ("ours", "rival"):
        api.create_all(objects.namespace(namespace), objects.local_queue("main", "gpus", namespace=namespace))
        queues.wait_until_active(api, "main", namespace)
    workloads.submit(api, gpu_workload("train", "ours", 4, 1, job=MARKUP, priority=10))
    workloads.submit(api, gpu_workload("sweep", "ours", 12, 1, priority=1))
    api.create(gpu_workload("moonshot", "rival", 12, 2, priority=10))
    workloads.expect(api, sweep="Evicted")
    assert workloads.try_status(api, found := api.get("Workload", "sweep", "ours"), workloads.given_back(found))
    workloads.expect(api, moonshot="Admitted")
    workloads.submit(api, gpu_workload("moonshot-2", "rival", 16, 3, priority=9), "WaitingForQuota")
    workloads.submit(api, gpu_workload("finetune", "ours", 8, 4, job="finetune", priority=5), "WaitingForQuota")


@pytest.fixture(scope="module")
def lab(shared_plane, controller_kubeconfig, tmp_path_factory):
    plane, api = shared_plane, shared_plane.client
    with contextlib.ExitStack() as stack:
        stack.callback(cleanup.reset, plane)
        stack.callback(api.delete_all, "Lease", identity.NAMESPACE)
        stack.callback(webhook.unregister, api)
        port = stack.enter_context(visibility.registered(plane))
        controller = stack.enter_context(Controller(
            controller_kubeconfig(plane), "--leader-elect", monitoring.FLAG, *visibility.flags(port),
            log_path=tmp_path_factory.mktemp("lab") / "cohortd.log"))
        fill(api)
        visibility.wait_until_served(api)
        yield Lab(plane, controller, port,
                  stack.enter_context(granted(plane, "researcher", "ours", kinds.KUEUE_GROUP, "workloads", "list")))
