"""Lost workers, evictions, deletions and crashes."""

import json
import os
import signal
import time

import pytest

from testbed import dispatch, eventually, jobs, objects
from testbed.dispatch import PATIENCE, check, expect_clean, expect_running
from testbed.fault_proxy import Answer, FaultProxy, Silence

pytestmark = pytest.mark.xdist_group("multikueue")


def cut_off(worker):
    worker.proxy.rule = lambda request: Answer(503)
    worker.proxy.cut_all()


def uid(worker, name):
    return worker.api.get("Job", name)["metadata"]["uid"]


def evictions(api, name):
    return sum(entry["count"] for entry in
               jobs.workload(api, name)["status"].get("schedulingStats", {}).get("evictions", []))


def test_a_short_loss_changes_nothing_however_long_the_job_has_run(fleet, api, manage):
    manage("--worker-lost-timeout", "6s")
    api.create(dispatch.job("train"))
    worker = expect_running(fleet, "train")
    before = uid(worker, "train")
    time.sleep(7)

    cut_off(worker)
    eventually(lambda: api.reason("MultiKueueCluster", worker.name, "Active")[0], "False")
    worker.proxy.heal()
    eventually(lambda: api.reason("MultiKueueCluster", worker.name, "Active")[0], "True")
    assert uid(worker, "train") == before
    dispatch.finish(fleet, worker, "train")
    assert evictions(api, "train") == 0


def test_a_lost_worker_times_out_across_a_restart_and_is_cleaned_when_it_returns(fleet, api, manage):
    first = manage("--worker-lost-timeout", "1h")
    api.create(dispatch.job("train"))
    lost = expect_running(fleet, "train")
    [other] = [worker for worker in fleet.workers if worker is not lost]
    cut_off(lost)
    since = eventually(lambda: api.condition("MultiKueueCluster", lost.name, "Active"),
                       lambda found: found["status"] == "False")["lastTransitionTime"]
    first.kill()

    manage("--worker-lost-timeout", "3s")
    eventually(lambda: jobs.pod_names(other.api, "train"), lambda found: len(found) == 1, timeout=PATIENCE)
    assert api.condition("MultiKueueCluster", lost.name, "Active")["lastTransitionTime"] == since
    assert evictions(api, "train") == 1

    lost.proxy.heal()
    expect_clean(lost)
    assert expect_running(fleet, "train") is other
    dispatch.finish(fleet, other, "train")


def test_a_worker_that_never_answers_a_watch_delays_no_other(fleet, api, manage, east, west):
    east.proxy.rule = lambda request: Silence() if request.is_watch else None
    manage("--watch-timeout", "10m", "--dispatch-timeout", "10m")
    api.create(dispatch.job("train"))
    assert expect_running(fleet, "train") is west


def test_eviction_and_deletion_on_the_manager_reach_the_worker(fleet, api, manage):
    manage()
    api.create(dispatch.job("train"))
    expect_running(fleet, "train")
    name = jobs.workload(api, "train")["metadata"]["name"]

    api.patch("Workload", name, {"spec": {"active": False}})
    expect_clean(*fleet.workers)
    eventually(lambda: api.status("ClusterQueue", "main")["reservingWorkloads"], 0)
    assert "clusterName" not in api.status("Workload", name)

    api.patch("Workload", name, {"spec": {"active": True}})
    expect_running(fleet, "train")
    jobs.delete(api, "Job", "train")
    expect_clean(*fleet.workers)
    eventually(lambda: api.list("Workload"), [])


@pytest.mark.parametrize("mishap", ["evicted", "job deleted", "workload deleted"])
def test_a_mishap_on_the_worker_requeues_the_job(fleet, api, manage, mishap):
    manage()
    api.create(dispatch.job("train"))
    worker = expect_running(fleet, "train")
    before = uid(worker, "train")

    if mishap == "evicted":
        worker.api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "HoldAndDrain"}})
    elif mishap == "job deleted":
        jobs.delete(worker.api, "Job", "train")
    else:
        worker.api.delete("Workload", jobs.workload(api, "train")["metadata"]["name"])
    eventually(lambda: (evictions(api, "train"), check(api, "train")["state"]), (1, "Ready"), timeout=PATIENCE)
    again = expect_running(fleet, "train")
    assert uid(again, "train") != before
    dispatch.finish(fleet, again, "train")
    assert evictions(api, "train") == 1


def test_only_orphans_of_our_origin_are_collected(manage, east):
    for name, origin in [("ours", "multikueue"), ("theirs", "another-manager"), ("local", None)]:
        orphan = objects.workload(name)
        orphan["metadata"]["labels"] = {dispatch.ORIGIN: origin} if origin else {}
        east.api.create(orphan)
    job = dispatch.job("left")
    job["metadata"]["labels"].update({dispatch.ORIGIN: "multikueue", "kueue.x-k8s.io/prebuilt-workload-name": "gone"})
    east.api.create(job)
    manage()
    eventually(lambda: sorted(dispatch.leftovers(east)), ["local", "theirs"])


class Assassin:
    """Kills the manager at each write of a dispatch: once before the write takes effect, and once after."""

    def __init__(self):
        self.victim = None
        self.seen = {}

    def rule(self, where):
        def strike(request):
            if not request.is_write or not any(kind in request.path for kind in ("/workloads", "/jobs")):
                return None
            step = (where, request.method, request.path, "dryRun" in request.target, self.gist(request))
            self.seen[step] = self.seen.get(step, 0) + 1
            victim = self.victim
            if self.seen[step] > 2 or not victim:
                return None
            self.victim = None
            os.kill(victim.pid, signal.SIGKILL)
            return Answer(500) if self.seen[step] == 1 else None

        return strike

    @staticmethod
    def gist(request):
        status = json.loads(request.body or "{}").get("status", {})
        states = [check["state"] for check in status.get("admissionChecks", [])]
        return str((sorted(status), status.get("clusterName"), states))


def test_killing_the_manager_at_each_step_starts_the_job_exactly_once(fleet, api, manage):
    versions = [worker.api.request("GET", "/apis/batch/v1/jobs")["metadata"]["resourceVersion"]
                for worker in fleet.workers]
    assassin = Assassin()
    manage().stop()

    def is_over():
        for worker in fleet.workers:
            for pod in jobs.pod_names(worker.api, "train"):
                worker.kubelet.finish(pod)
        return (api.reason("Job", "train", "Complete")[0] == "True"
                and not any(map(dispatch.leftovers, fleet.workers)))

    with FaultProxy(fleet.manager.plane) as proxy:
        for cluster, its_proxy in [("manager", proxy), *((worker.name, worker.proxy) for worker in fleet.workers)]:
            its_proxy.rule = assassin.rule(cluster)
        api.create(dispatch.job("train"))
        kills = 0
        while True:
            controller = manage("--dispatch", "all-at-once", kubeconfig=proxy.kubeconfig(fleet.kubeconfig), wait=False)
            assassin.victim = controller
            eventually(lambda: not assassin.victim or is_over(), timeout=PATIENCE)
            if assassin.victim:
                assassin.victim = None
                controller.wait_ready().stop()
                break
            assert controller.wait_exit() == -signal.SIGKILL
            kills += 1

    assert kills >= 16, list(assassin.seen)
    started = [event for worker, version in zip(fleet.workers, versions)
               for event in worker.api.watch("Job", resource_version=version, timeout=1) if event["type"] == "ADDED"]
    assert len(started) == 1 and api.status("Job", "train")["succeeded"] == 1
