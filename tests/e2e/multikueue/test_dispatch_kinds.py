"""Kinds other than Job, and Kueue's other dispatchers. The tests play the operators."""

import pytest

from testbed import configuration, custom_jobs, custom_kinds, dispatch, eventually, identity, jobs, objects, workloads
from testbed.custom_jobs import SAMPLES, at, is_suspended, report
from testbed.dispatch import PATIENCE, check, expect_clean

pytestmark = pytest.mark.xdist_group("multikueue")

# One for each way of being sent. The Kubeflow kinds share theirs.
SENT = ["PyTorchJob", "TrainJob", "RayJob", "RayCluster", "RayService", "AppWrapper"]
INSTALLED = [*SENT, "LeaderWorkerSet", "Pipeline", "ClusterTrainingRuntime", "TrainingRuntime"]
EXTERNAL = "Pipeline.v1.example.com"


@pytest.fixture(scope="module")
def installed(shared_fleet):
    for cluster in [shared_fleet.manager, *shared_fleet.workers]:
        custom_kinds.install(cluster.api, *INSTALLED)
        cluster.api.create(custom_jobs.runtime())


@pytest.fixture
def kinds(installed, fleet):
    yield
    for cluster in [fleet.manager, *fleet.workers]:
        for kind in [*SENT, "LeaderWorkerSet", "Pipeline"]:
            cluster.api.delete_all(kind, "default")


def holder(fleet, kind):
    """Waits until exactly one worker has the job."""
    def look():
        return [worker for worker in fleet.workers if worker.api.list(kind)], check(fleet.manager.api, "sample")

    [worker], _ = eventually(look, lambda found: len(found[0]) == 1, timeout=PATIENCE, what=f"a {kind} on one worker")
    return worker


def offered_to(fleet):
    return [worker.name for worker in fleet.workers if worker.api.list("Workload")]


def test_each_kind_runs_on_one_worker_and_reports_back(fleet, api, kinds, manage):
    manage(hook=True)
    for kind in SENT:
        sample = SAMPLES[kind]
        eventually(lambda: is_suspended(api.create(custom_jobs.job(kind), dryRun="All")))
        assert at(api.create(custom_jobs.job(kind))["spec"], sample.managed_by) == dispatch.MANAGED_BY
        worker = holder(fleet, kind)
        remote = eventually(lambda: worker.api.get(kind, "sample"), lambda found: not is_suspended(found),
                            timeout=PATIENCE)
        assert at(remote["spec"], sample.managed_by) != dispatch.MANAGED_BY
        eventually(lambda: (check(api, "sample").get("state"), len(worker.api.list("Workload"))), ("Ready", 1))

        report(worker.api, remote, sample.running)
        eventually(lambda: api.status(kind, "sample"), worker.api.status(kind, "sample"), timeout=PATIENCE)
        if sample.succeeded:
            report(worker.api, remote, sample.succeeded)
            jobs.expect_workloads(api, sample="Finished")
            eventually(lambda: worker.api.list(kind), [], timeout=PATIENCE)
        api.delete(kind, "sample")
        eventually(lambda: worker.api.list(kind) + api.list("Workload"), [], timeout=PATIENCE)
        expect_clean(*fleet.workers)


def test_the_groups_of_a_leader_worker_set_stay_together(fleet, api, kinds, manage):
    def groups(cluster):
        return sorted(workloads.states(cluster.api).values())

    manage("--dispatch=all-at-once", hook=True)
    api.create(custom_jobs.leader_worker_set(replicas=2))
    worker = holder(fleet, "LeaderWorkerSet")
    for replicas in (2, 3, 1):
        api.patch("LeaderWorkerSet", "sample", {"spec": {"replicas": replicas}})
        eventually(lambda: (groups(fleet.manager), groups(worker), offered_to(fleet),
                            worker.api.get("LeaderWorkerSet", "sample")["spec"]["replicas"]),
                   (["Admitted"] * replicas, ["Admitted"] * replicas, [worker.name], replicas), timeout=PATIENCE)

    api.delete("LeaderWorkerSet", "sample")
    eventually(lambda: worker.api.list("LeaderWorkerSet"), [], timeout=PATIENCE)
    expect_clean(*fleet.workers)


def test_an_external_framework_is_sent_as_it_is(fleet, api, kinds, manage, tmp_path):
    settings = {"multiKueue": {"externalFrameworks": [{"name": EXTERNAL}]}}
    kubeconfig = identity.controller_kubeconfig(fleet.manager.plane, config=settings)
    for worker in fleet.workers:
        role = worker.api.get("ClusterRole", "multikueue-dispatch")
        worker.api.patch("ClusterRole", "multikueue-dispatch", {"rules": [
            *role["rules"], {"apiGroups": ["example.com"], "resources": ["pipelines"], "verbs": ["*"]}]})
    manage(configuration.flag(tmp_path, **settings), kubeconfig=kubeconfig)

    pipeline = api.create(objects.manifest("Pipeline", "flow", "default", {objects.QUEUE_LABEL: "main"},
                                           spec={"managedBy": dispatch.MANAGED_BY, "steps": 3}))
    api.create(custom_jobs.owned_by(objects.workload("flow"), pipeline))
    worker = holder(fleet, "Pipeline")
    remote = worker.api.get("Pipeline", "flow")
    assert remote["spec"] == {"steps": 3}
    assert remote["metadata"]["labels"]["kueue.x-k8s.io/prebuilt-workload-name"] == "flow"

    worker.api.patch_status("Pipeline", "flow", {"done": 3})
    eventually(lambda: api.status("Pipeline", "flow"), {"done": 3}, timeout=PATIENCE)
    workloads.finish(worker.api, "flow")
    workloads.expect(api, flow="Finished")
    eventually(lambda: worker.api.list("Pipeline"), [], timeout=PATIENCE)


def test_the_incremental_dispatcher_begins_with_the_first_workers(fleet, api, manage, east, tmp_path):
    manage(configuration.flag(tmp_path, multiKueue={
        "dispatcherName": "kueue.x-k8s.io/multikueue-dispatcher-incremental",
        "incrementalDispatcherConfig": {"stepSize": 1}}))
    east.api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: east.api.reason("ClusterQueue", "main", "Active"), ("False", "Stopped"))
    api.create(dispatch.job("train"))
    eventually(lambda: jobs.workload(api, "train").get("status", {}).get("nominatedClusterNames"), ["east"])
    eventually(lambda: list(workloads.states(east.api).values()), ["Suspended"])
    assert offered_to(fleet) == ["east"]

    east.api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "None"}})
    assert dispatch.expect_running(fleet, "train") is east


def test_an_external_dispatcher_says_where_a_job_goes(fleet, api, manage, west, tmp_path):
    manage(configuration.flag(tmp_path, multiKueue={"dispatcherName": "example.com/dispatcher"}))
    api.create(dispatch.job("train"))
    eventually(lambda: check(api, "train").get("message", ""), lambda text: "nominate" in text)
    assert offered_to(fleet) == []

    name = jobs.workload(api, "train")["metadata"]["name"]
    workloads.edit_status(api, name, lambda _: {"nominatedClusterNames": ["west"]})
    assert dispatch.expect_running(fleet, "train") is west
