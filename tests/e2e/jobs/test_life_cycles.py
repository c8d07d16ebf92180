"""Each kind waits, starts, is preempted, resumes or is replaced, finishes and is deleted."""

import pytest

from testbed import eventually, jobs, workloads
from testbed.job_objects import PREFIX, group_pod, job, pod, replicated
from testbed.jobs import expect_event, expect_pods, expect_used, expect_workloads

TWO_RUN = "Running Running"


@pytest.fixture(autouse=True)
def full_queue(api, cohortd):
    api.create(pod("first", 2))
    expect_pods(api, first="Running")


@pytest.fixture
def preempt(api, kubelet, take_all_quota):
    """preempt(name, count) also checks that the preemptor starts only once those pods have gone."""
    def run(name, count):
        kubelet.keep_terminating(name)
        take_all_quota()
        eventually(lambda: len(jobs.pods(api, name, "Terminating")), count, timeout=jobs.TIMEOUT)
        workloads.catch_up(api)
        assert jobs.pod_state(api.get("Pod", "urgent")) == "Gated"
        assert "admission" not in jobs.workload(api, "urgent").get("status", {})
        kubelet.release()
        expect_pods(api, urgent="Running")

    return run


def delete_all(api, *objects):
    for kind, name in [("Pod", "first"), ("Pod", "urgent"), *objects]:
        jobs.delete(api, kind, name)
    jobs.expect_nothing_left(api)


def test_job(api, kubelet, preempt):
    created = api.create(job("train", 2))
    assert created["spec"]["suspend"]
    expect_workloads(api, train="WaitingForQuota")
    expect_pods(api, train="")

    kubelet.finish("first")
    expect_pods(api, train=TWO_RUN)
    expect_used(api, 2)
    name = jobs.workload(api, "train")["metadata"]["name"]
    for running in jobs.pods(api, "train"):
        assert running["spec"]["nodeSelector"] == {"pool": "general"}
        assert running["metadata"]["annotations"][PREFIX + "workload"] == name
        assert {key: value for key, value in running["metadata"]["labels"].items() if key.startswith(PREFIX)} == {
            PREFIX + "podset": "main", PREFIX + "local-queue-name": "main", PREFIX + "cluster-queue-name": "main"}

    preempt("train", 2)
    expect_workloads(api, train="WaitingForQuota")
    assert api.get("Job", "train")["spec"] == created["spec"]

    kubelet.finish("urgent")
    expect_pods(api, train=TWO_RUN)
    for running in jobs.pod_names(api, "train"):
        kubelet.finish(running)
    eventually(lambda: api.reason("Workload", name, "Finished"), ("True", "Succeeded"), timeout=jobs.TIMEOUT)
    expect_used(api, 0)
    for reason in ("CreatedWorkload", "Started", "Stopped", "FinishedWorkload"):
        expect_event(api, "Job", "train", reason)
    delete_all(api, ("Job", "train"))


def test_pod(api, kubelet, preempt):
    api.create(pod("solo"))
    expect_workloads(api, solo="WaitingForQuota")
    expect_pods(api, solo="Gated")

    kubelet.finish("first")
    expect_pods(api, solo="Running")
    expect_used(api, 1)
    assert api.get("Pod", "solo")["spec"]["nodeSelector"] == {"pool": "general"}

    preempt("solo", 1)
    expect_pods(api, solo="")
    expect_workloads(api, solo="")
    expect_event(api, "Pod", "solo", "Stopped")

    api.create(pod("solo"))
    expect_workloads(api, solo="WaitingForQuota")
    kubelet.finish("urgent")
    expect_pods(api, solo="Running")
    kubelet.finish("solo")
    expect_workloads(api, solo="Finished")
    expect_used(api, 0)
    delete_all(api, ("Pod", "solo"))


def test_pod_group(api, kubelet, preempt):
    api.create_all(group_pod("gang", 1, 2), group_pod("gang", 2, 2))
    expect_workloads(api, gang="WaitingForQuota")
    expect_pods(api, gang="Gated Gated")

    kubelet.finish("first")
    expect_pods(api, gang=TWO_RUN)
    expect_used(api, 2)

    preempt("gang", 2)
    expect_pods(api, gang="")
    api.create_all(group_pod("gang", 3, 2), group_pod("gang", 4, 2))
    expect_workloads(api, gang="WaitingForQuota")

    kubelet.finish("urgent")
    expect_pods(api, gang=TWO_RUN)
    kubelet.finish("gang-3")
    expect_used(api, 1)
    kubelet.finish("gang-4")
    eventually(lambda: api.reason("Workload", "gang", "Finished"), ("True", "Succeeded"))
    expect_used(api, 0)
    delete_all(api, ("Pod", "gang-3"), ("Pod", "gang-4"))


@pytest.mark.parametrize("kind, waiting_pods, waiting_workloads", [
    ("Deployment", "Gated Gated", "WaitingForQuota WaitingForQuota"),
    ("StatefulSet", "Gated", "WaitingForQuota"),  # it makes its second pod once the first is ready
], ids=["Deployment", "StatefulSet"])
def test_service(api, kubelet, preempt, kind, waiting_pods, waiting_workloads):
    api.create(replicated(kind, "web", 2))
    expect_workloads(api, web=waiting_workloads)
    expect_pods(api, web=waiting_pods)

    kubelet.finish("first")
    expect_pods(api, web=TWO_RUN)
    expect_used(api, 2)

    preempt("web", 2)
    expect_pods(api, web=waiting_pods)
    expect_workloads(api, web=waiting_workloads)

    kubelet.finish("urgent")
    expect_pods(api, web=TWO_RUN)
    expect_used(api, 2)
    api.patch(kind, "web", {"spec": {"replicas": 0}})
    expect_pods(api, web="")
    expect_workloads(api, web="")
    expect_used(api, 0)
    delete_all(api, (kind, "web"))
