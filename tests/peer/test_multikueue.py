"""Kueue as the worker of a cohortd manager, and the other way round, also while one of them changes hands."""

import contextlib
import re
from typing import NamedTuple

import pytest

from testbed import job_objects, job_sets, objects, workloads
from testbed.job_objects import group_pod, job, pod
from testbed.site import COHORTD, KUEUE, Site
from testbed.tenant import Tenant

CHECK = "multikueue"
# What a Kueue manager needs on a worker beyond deploy/worker/rbac.yaml.
KUEUE_MANAGER_RULES = [
    {"apiGroups": ["kueue.x-k8s.io"], "resources": ["workloads", "workloads/status"], "verbs": ["update", "patch"]},
    {"apiGroups": ["", "apps"], "resources": ["pods", "statefulsets"],
     "verbs": ["get", "list", "watch", "create", "delete"]},
]


class Pair(NamedTuple):
    manager: Site
    worker: Site


@contextlib.contextmanager
def connected(release, folders, manager_runs, worker_runs):
    """A Kueue manager needs the CRD of each kind that it manages on the worker."""
    with Site(release, manager_runs, folders.mktemp("manager")) as manager, \
            Site(release, worker_runs, folders.mktemp("worker")) as worker, job_sets.installed(worker.api):
        kubeconfig = worker.kubeconfig_for_manager()
        if manager_runs == KUEUE:
            rules = worker.api.get("ClusterRole", "multikueue-dispatch")["rules"]
            worker.api.patch("ClusterRole", "multikueue-dispatch", {"rules": rules + KUEUE_MANAGER_RULES})
        manager.api.create_all(
            objects.secret("east", manager.namespace, kubeconfig=kubeconfig),
            objects.multikueue_cluster("east", "east"), objects.multikueue_config("workers", "east"),
            objects.manifest("AdmissionCheck", CHECK, spec={
                "controllerName": "kueue.x-k8s.io/multikueue",
                "parameters": {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "workers"}}))
        yield Pair(manager, worker)


def open_queues(pair, name, here=64, there=64):
    manager, worker = Tenant(pair.manager, name), Tenant(pair.worker, name)
    worker.open(there)
    manager.open(here, admissionChecksStrategy={"admissionChecks": [{"name": CHECK}]})
    return manager, worker


@pytest.fixture(scope="module", params=[(COHORTD, KUEUE), (KUEUE, COHORTD)], ids=["kueue_worker", "kueue_manager"])
def pair(request, release, tmp_path_factory):
    with connected(release, tmp_path_factory, *request.param) as pair:
        yield pair


@pytest.fixture
def queues(request, pair):
    """queues(here=CPUS, there=CPUS) gives the test's namespace on the manager and on the worker."""
    return lambda **quotas: open_queues(pair, re.sub("_", "-", request.node.originalname)[5:60].strip("-"), **quotas)


def expect_ready(manager, name, pods=1):
    manager.wait(lambda: manager.get("Job", name)["status"].get("ready"), pods, f"{name} to show its ready pods")


def expect_end(manager, name, condition="Complete"):
    manager.wait(lambda: manager.api.reason("Job", name, condition, manager.name)[0], "True", f"{name} to end")


def only_workload(team):
    [found] = team.api.list("Workload", team.name)
    return found


def evictions(team):
    return [entry for found in team.api.list("Workload", team.name)
            for entry in found["status"].get("schedulingStats", {}).get("evictions", [])]


def test_a_burst_of_jobs_all_run_once(queues):
    manager, worker = queues()
    names = [f"job-{number:02}" for number in range(32)]
    manager.create(*map(job, names))
    worker.expect(32, job="Running " * 32)
    for name in names:
        expect_ready(manager, name)
    assert evictions(manager) == []

    worker.finish("job")
    for name in names:
        expect_end(manager, name)
    worker.expect_empty()
    manager.expect(0, job="")


def test_a_job_waits_for_room_on_the_worker(queues):
    manager, worker = queues(there=2)
    manager.create(job("first", 2))
    expect_ready(manager, "first", 2)
    manager.create(job("second", 2))
    worker.expect_workloads(2)
    worker.expect(2, first="Running Running", second="")
    worker.finish("first")
    expect_ready(manager, "second", 2)
    manager.expect(2)


def test_a_failure_comes_back(queues):
    manager, worker = queues()
    manager.create(job("train", backoffLimit=0))
    expect_ready(manager, "train")
    worker.site.kubelet.fail(*worker.running(), worker.name)
    expect_end(manager, "train", "Failed")
    worker.expect_empty()
    manager.expect(0)


def test_a_deleted_job_leaves_the_worker(queues):
    manager, worker = queues()
    manager.create(job("train"))
    expect_ready(manager, "train")
    manager.delete("Job", "train")
    worker.expect_empty()
    manager.expect_empty()


@pytest.mark.parametrize("where", ["manager", "worker"])
def test_a_preempted_job_runs_again(pair, where):
    manager, worker = open_queues(pair, f"preempted-on-{where}", **{"here" if where == "manager" else "there": 2})
    manager.create(job("train", 2))
    expect_ready(manager, "train", 2)
    (manager if where == "manager" else worker).preempt_all()
    worker.expect(2, train="", urgent="Running")
    worker.finish("urgent")
    worker.expect(2, train="Running Running")
    worker.finish("train")
    expect_end(manager, "train")
    manager.expect(0)
    worker.expect(0, train="")


def test_a_new_priority_reaches_the_worker(queues, pair):
    manager, worker = queues()
    pair.manager.api.create(objects.manifest("WorkloadPriorityClass", "low", value=10))
    manager.create(job_objects.labelled(job("train"), priority_class="low"))
    expect_ready(manager, "train")
    running = worker.running()
    manager.patch("Job", "train", job_objects.labelled({"metadata": {}}, priority_class="high"))
    worker.wait(lambda: only_workload(worker)["spec"]["priority"], 100, "the priority of the copy")
    assert worker.running() == running and evictions(manager) == []


def test_an_unusual_job_is_not_taken_for_out_of_sync(queues):
    manager, worker = queues()
    toleration = {"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 2**53 + 1}
    name = "long-" + "x" * 55
    unusual = job(name, 2, {"cpu": "0.5"}, completionMode="Indexed", pod_spec={
        "tolerations": [toleration], "nodeSelector": {"kubernetes.io/hostname": "node"},
        "initContainers": [{"name": "first", "image": "image", "resources": {"limits": {"cpu": "250m"}}}]})
    manager.create(job_objects.labelled(unusual, max_exec_time_seconds=3600))
    expect_ready(manager, name, 2)
    assert all(toleration in found["spec"]["tolerations"] for found in worker.pods())
    worker.finish("long")
    expect_end(manager, name)
    assert evictions(manager) == []


def test_a_job_of_flexible_size_runs(queues, pair):
    """A Kueue manager sends the whole job, whatever it has admitted itself."""
    manager, worker = queues(**{"here" if pair.manager.runs == COHORTD else "there": 2})
    manager.create(job_objects.annotated(job("train", 4), job_min_parallelism=2))
    expect_ready(manager, "train", 2)
    worker.expect(2, train="Running Running")


def test_someone_elses_job_of_the_same_name_is_left_alone(queues):
    manager, worker = queues()
    worker.create(job("train"))
    worker.expect(1, train="Running")
    running = worker.running()
    manager.create(job("train"), job("other"))
    expect_ready(manager, "other")
    assert not manager.get("Job", "train")["status"].get("ready")
    for name in ("train", "other"):
        manager.delete("Job", name)
    manager.expect_empty()
    worker.expect(1, train="Running", other="")
    assert worker.running() == running


def test_pods_and_groups_run_or_are_refused_with_the_reason(queues, pair):
    """Only a Kueue manager can dispatch pods."""
    manager, worker = queues()
    manager.create(pod("alone"), group_pod("team", 0, 2), group_pod("team", 1, 2))
    if pair.manager.runs == COHORTD:
        manager.wait(lambda: [workloads.holds(found, "Evicted") and "Only Jobs and JobSets" in str(found["status"])
                              for found in manager.api.list("Workload", manager.name)], [True, True], "the refusals")
        worker.expect_empty()
        return
    worker.expect(3, alone="Running", team="Running Running")
    worker.finish("")
    manager.wait(lambda: [found["status"]["phase"] for found in manager.pods()], ["Succeeded"] * 3, "their end")
    manager.expect(0)
    worker.expect_empty()


@pytest.mark.parametrize("side", ["manager", "worker"])
def test_dispatched_jobs_outlast_a_move_there_and_back(release, tmp_path_factory, side):
    with connected(release, tmp_path_factory, KUEUE, KUEUE) as pair:
        site = getattr(pair, side)
        manager, worker = open_queues(pair, "team", there=3)
        manager.create(job("steady"), job("evicted"), job("turn-0"))
        worker.expect(3, steady="Running", evicted="Running", turn="Running")
        for turn in (0, 1):
            expect_ready(manager, "evicted")
            expect_ready(manager, f"turn-{turn}")
            manager.create(job(f"turn-{turn + 1}"))
            worker.expect_workloads(4)
            running = worker.running()
            if site is pair.manager and turn == 0:
                site.copy_secret("east")
            site.move("--accept=multikueue")

            worker.finish(f"turn-{turn}")
            expect_end(manager, f"turn-{turn}")
            expect_ready(manager, f"turn-{turn + 1}")
            for name in ("steady", "evicted"):
                assert worker.running(name) and worker.running(name).items() <= running.items()

            [name] = [found["metadata"]["name"] for found in manager.api.list("Workload", "team")
                      if "evicted" in found["metadata"]["name"]]
            manager.patch("Workload", name, {"spec": {"active": False}})
            worker.expect(2, evicted="")
            manager.expect(2)
            manager.patch("Workload", name, {"spec": {"active": True}})
            worker.expect(3, evicted="Running")

        worker.finish("")
        worker.expect_empty()
        manager.expect(0)
