"""cohortd.io/require-node-fit."""

import pytest

from testbed import eventually, jobs, objects, queues, workloads
from testbed.job_objects import job, labelled
from testbed.jobs import expect_pods
from testbed.objects import GPU

ANNOTATION = "cohortd.io/require-node-fit"


@pytest.fixture
def start(api, serve):
    """start(*nodes): quota is ample, so only the nodes can hold a job back."""
    def run(*nodes, gpus=64):
        api.create_all(*nodes)
        queues.create_queue(api, quotas={"default": {GPU: gpus}}, preemption={"withinClusterQueue": "LowerPriority"})
        api.patch("ClusterQueue", "main", {"metadata": {"annotations": {ANNOTATION: "true"}}})
        serve()

    return run


def expect_misfit(api, name):
    message = eventually(lambda: workloads.conditions(jobs.workload(api, name))["QuotaReserved"]["message"],
                         lambda text: "does not fit on the nodes" in text)
    assert api.get("Job", name)["spec"]["suspend"]
    return message


def test_eight_gpus_on_eight_nodes_do_not_admit_a_pod_of_eight(api, start):
    start(*(objects.node(f"small-{n}", {GPU: 1}) for n in range(8)))
    api.create(job("whole", requests={GPU: 8}))
    assert f"{GPU} 8" in expect_misfit(api, "whole")
    api.create(job("spread", 8, {GPU: 1}))
    expect_pods(api, spread="Running " * 8)
    api.create(objects.node("large", {GPU: 8}))
    expect_pods(api, whole="Running")


def test_without_the_annotation_a_pod_is_left_pending_for_an_autoscaler(api, start):
    start(objects.node("small", {GPU: 1}))
    api.create(job("whole", requests={GPU: 8}))
    expect_misfit(api, "whole")
    api.patch("ClusterQueue", "main", {"metadata": {"annotations": {ANNOTATION: None}}})
    expect_pods(api, whole="Pending")


def test_taints_cordons_labels_and_readiness_are_respected(api, start):
    start(objects.node("tainted", {GPU: 1}, labels={"for": "tainted"}, taints=[{"key": "k", "effect": "NoSchedule"}]),
          objects.node("cordoned", {GPU: 1}, labels={"for": "cordoned"}, unschedulable=True),
          objects.node("down", {GPU: 1}, labels={"for": "down"}, ready=False), objects.node("other", {GPU: 1}))
    for name, kind, repair in [("tainted", "", {"spec": {"taints": None}}),
                               ("cordoned", "", {"spec": {"unschedulable": False}}),
                               ("down", "status", {"status": {"conditions": [objects.node_ready(True)]}}),
                               ("other", "", {"metadata": {"labels": {"for": "other"}}})]:
        api.create(job(name, requests={GPU: 1}, pod_spec={"nodeSelector": {"for": name}}))
        expect_misfit(api, name)
        api.patch("Node", name, repair, subresource=kind)
        jobs.expect_workloads(api, **{name: "Admitted"})


def test_admitted_pods_count_before_they_have_a_node(api, start):
    start(objects.node("large", {GPU: 8}))
    api.create(job("first", requests={GPU: 6}, pod_spec={"schedulerName": "absent"}))
    api.create(job("second", requests={GPU: 6}))
    expect_misfit(api, "second")
    expect_pods(api, first="Pending")
    jobs.delete(api, "Job", "first")
    expect_pods(api, second="Running")


def test_a_job_wakes_when_a_pod_of_no_queue_leaves_its_node(api, start, kubelet):
    api.create(objects.pod("stranger", {GPU: 1}, node="large"))
    start(objects.node("large", {GPU: 8}))
    api.create(job("whole", requests={GPU: 8}))
    expect_misfit(api, "whole")
    expect_pods(api, stranger="Running")
    kubelet.finish("stranger")
    expect_pods(api, whole="Running")


def test_nothing_is_preempted_for_a_job_that_no_node_could_hold(api, start):
    start(objects.node("one", {GPU: 4}), objects.node("two", {GPU: 4}), gpus=8)
    api.create_all(objects.manifest("WorkloadPriorityClass", "high", value=100), job("low", 2, {GPU: 4}))
    expect_pods(api, low="Running Running")
    api.create(labelled(job("whole", requests={GPU: 8}), priority_class="high"))
    eventually(lambda: workloads.state(jobs.workload(api, "whole")))
    workloads.catch_up(api)
    assert workloads.state(jobs.workload(api, "low")) == "Admitted"
    api.create(labelled(job("half", requests={GPU: 4}), priority_class="high"))
    expect_pods(api, low="", half="Running")
