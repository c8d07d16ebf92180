"""The move back gives Deployments and StatefulSets the shape that Kueue needs. tests/peer shows that it suffices."""

import json
import os
import signal

import pytest

from migration import stateful_sets
from testbed import eventually, job_objects, jobs, kueue_like, objects, queues, released, scripts, webhook, workloads
from testbed.job_objects import PREFIX, replicated
from testbed.kubelet import Kubelet

RUNNING = {"plain": 2, "old": 2, "grown": 3, "shrunk": 1, "revised": 2}


def running(api):
    return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in api.list("Pod", "default")
            if jobs.pod_state(pod) == "Running"}


def scale(api, name, replicas):
    api.patch("StatefulSet", name, {"spec": {"replicas": replicas}})


def expect_settled(api, kind, name, replicas):
    def figures():
        obj = api.get(kind, name)
        return [obj["status"].get("observedGeneration") == obj["metadata"]["generation"],
                *(obj["status"].get(field, 0) for field in ("replicas", "readyReplicas", "updatedReplicas"))]

    eventually(figures, [True, replicas, replicas, replicas], timeout=60, what=f"{name} to settle")


def set_scene(api):
    api.create(objects.node("node", {"cpu": 99}))
    queues.open_queue(api, cpu=32)
    queues.open_queue(api, "small", cpu=1)
    released.create(api, "Deployment", "web", 2)
    released.create(api, "StatefulSet", "old", 2)
    released.create(api, "StatefulSet", "idle", 0)
    api.create_all(*(replicated("StatefulSet", name, 2) for name in ("plain", "grown", "shrunk", "revised")),
                   replicated("StatefulSet", "short", 1, queue="small"))
    for name in RUNNING:
        expect_settled(api, "StatefulSet", name, 2)
    expect_settled(api, "StatefulSet", "short", 1)
    for name, replicas in {"grown": 3, "shrunk": 1, "short": 2}.items():
        scale(api, name, replicas)
    api.patch("StatefulSet", "revised", {"spec": {"template": {"spec": job_objects.template({"cpu": 2})["spec"]}}})
    for name, replicas in RUNNING.items():
        expect_settled(api, "StatefulSet", name, replicas)
    expect_settled(api, "Deployment", "web", 2)
    jobs.expect_used(api, 14)


def expect_kueues_shape(api, name, cpu):
    stateful_set = api.get("StatefulSet", name)
    replicas, template = stateful_set["spec"]["replicas"], stateful_set["spec"]["template"]["metadata"]
    group = kueue_like.workload_name(stateful_set)
    assert template["annotations"] == {f"{PREFIX}pod-suspending-parent": "statefulset"}
    assert f"{PREFIX}pod-group-name" not in template["labels"]
    assert stateful_set["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    assert "unfinished" not in json.dumps(stateful_set["metadata"].get("annotations"))
    for pod in jobs.pods(api, name):
        entries = {**pod["metadata"]["labels"], **pod["metadata"]["annotations"]}
        assert entries.items() >= kueue_like.stateful_set_member(group, replicas).items()
    if not cpu:
        return
    workload = api.get("Workload", group)
    [assignment] = workload["status"]["admission"]["podSetAssignments"]
    assert [(pod_set["name"], pod_set["count"]) for pod_set in workload["spec"]["podSets"]] == [("main", replicas)]
    assert (assignment["count"], assignment["resourceUsage"]) == (replicas, {"cpu": str(cpu)})
    assert workloads.state(workload) == "Admitted" and not workload["status"].get("reclaimablePods")
    assert [entry["manager"] for entry in workload["metadata"]["managedFields"]
            if "f:admission" in entry["fieldsV1"].get("f:status", {})] == ["kueue-admission"]


@pytest.mark.tools
def test_services_are_reshaped_and_no_pod_restarts(private_plane, start_controller, tmp_path):
    plane = private_plane(controller_manager=True, scheduler=True)
    api = plane.client
    (tmp_path / "crds.json").write_text(json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": list(kueue_like.crds().values())}))

    def migrate(*flags, status=0):
        return scripts.run("migrate_to_kueue.py", plane, tmp_path, f"--crds={tmp_path}/crds.json",
                           f"--backup-dir={tmp_path}", "--accept=unchecked", *flags, status=status)

    with Kubelet(api):
        controller = start_controller(*webhook.flags(), plane=plane)
        webhook.wait_until_called(api)
        set_scene(api)
        before = running(api)
        controller.stop()

        [obstacle] = [line for line in migrate(status=1).splitlines() if line.startswith("    StatefulSet")]
        assert "default/short: only 1 of its 2 replicas have quota" in obstacle
        # A run that is cut short has a rollout switched off, and the next one finishes its work.
        os.kill(plane.pid("kube-controller-manager"), signal.SIGSTOP)
        assert "has not caught up" in migrate("--accept=stateful-sets", "--timeout=2", status=1)
        os.kill(plane.pid("kube-controller-manager"), signal.SIGCONT)
        migrate("--accept=stateful-sets")

        for name, replicas in RUNNING.items():
            expect_settled(api, "StatefulSet", name, replicas)
            expect_kueues_shape(api, name, cpu=4 if name == "revised" else replicas)
        expect_kueues_shape(api, "idle", cpu=0)
        expect_kueues_shape(api, "short", cpu=0)
        assert "status" not in api.get("Workload", kueue_like.workload_name(api.get("StatefulSet", "short")))
        assert len(api.list("Workload")) == len(RUNNING) + 1 + 2

        expect_settled(api, "Deployment", "web", 2)
        web = api.get("Deployment", "web")["spec"]
        assert web["template"]["metadata"]["annotations"] == {f"{PREFIX}pod-suspending-parent": "deployment"}
        assert not web.get("paused") and running(api) == before


@pytest.mark.parametrize("usage, product", [
    ("2", "3"), (4, "6"), ("500m", "750m"), ("1", "1500m"), ("2Gi", "3221225472"), ("2e3", "3000"), ("2k", "3000")])
def test_the_usage_of_two_pods_becomes_that_of_three(usage, product):
    assert stateful_sets.scale_quantity(usage, 3, 2) == product
