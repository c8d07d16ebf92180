"""Deployments, StatefulSets, ReplicaSets and DaemonSets: scaling, rollouts and charges."""

import pytest

from testbed import eventually, jobs, objects, queues, workloads
from testbed.job_objects import replicated, template
from testbed.jobs import expect_event, expect_pods, expect_used, expect_workloads

TWO_RUN = "Running Running"


def roll_out(api, kind, cpu=1):
    container = {**objects.container("main", {"cpu": cpu}), "image": "registry.example/app:2"}
    api.patch(kind, "web", {"spec": {"template": {"spec": {"containers": [container]}}}})


def expect_rolled_out(api):
    eventually(lambda: [(pod["spec"]["containers"][0]["image"][-1], jobs.pod_state(pod))
                        for pod in jobs.pods(api, "web")], [("2", "Running")] * 2, timeout=jobs.TIMEOUT)


def test_a_rollout_at_full_quota_says_that_it_has_stalled(api, cohortd):
    api.create(replicated("Deployment", "web", 2))
    expect_pods(api, web=TWO_RUN)
    roll_out(api, "Deployment")
    assert "waits for quota" in expect_event(api, "Deployment", "web", "RolloutStalled")
    expect_pods(api, web="Running Running Gated")
    queues.set_quotas(api, "main", {"default": {"cpu": 3}})
    expect_rolled_out(api)
    expect_used(api, 2)


@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
def test_a_stateful_set_scales_without_stopping_its_pods(api, cohortd, policy):
    api.create(replicated("StatefulSet", "web", 2, podManagementPolicy=policy))
    expect_pods(api, web=TWO_RUN)
    expect_workloads(api, web="Admitted")
    uid = api.get("Pod", "web-0")["metadata"]["uid"]

    api.patch("StatefulSet", "web", {"spec": {"replicas": 1}})
    expect_pods(api, web="Running")
    expect_used(api, 1)
    api.patch("StatefulSet", "web", {"spec": {"replicas": 3}})
    expect_pods(api, web="Running Running Gated")
    expect_workloads(api, web="Admitted Admitted WaitingForQuota")
    expect_used(api, 2)
    assert api.get("Pod", "web-0")["metadata"]["uid"] == uid
    jobs.delete(api, "StatefulSet", "web")
    jobs.expect_nothing_left(api)


def test_a_stateful_set_rolls_out_a_new_image_within_its_quota(api, cohortd):
    api.create(replicated("StatefulSet", "web", 2))
    expect_pods(api, web=TWO_RUN)
    uid = jobs.workload(api, "web")["metadata"]["uid"]
    roll_out(api, "StatefulSet")
    expect_rolled_out(api)
    assert jobs.workload(api, "web")["metadata"]["uid"] == uid


def test_a_stateful_set_with_new_resources_is_admitted_anew(api, cohortd):
    api.create(replicated("StatefulSet", "web", 2))
    expect_pods(api, web=TWO_RUN)
    roll_out(api, "StatefulSet", cpu=2)
    expect_event(api, "StatefulSet", "web", "RolloutStalled")
    queues.set_quotas(api, "main", {"default": {"cpu": 6}})
    expect_rolled_out(api)
    expect_workloads(api, web="Admitted")
    expect_used(api, 4)


def test_the_pods_of_a_replica_set_are_queued_one_by_one(api, cohortd):
    api.create(replicated("ReplicaSet", "web", 3, queue=None, template_queue="main"))
    expect_pods(api, web="Running Running Gated")
    expect_used(api, 2)


def test_the_pods_of_a_daemon_set_are_charged_but_never_gated(api, cohortd, take_all_quota):
    take_all_quota()
    expect_pods(api, urgent="Running")
    agent = replicated("DaemonSet", "agent", template_queue="main")
    agent["spec"]["template"]["spec"]["tolerations"] = [{"operator": "Exists"}]
    api.create(agent)
    expect_pods(api, agent="Running")
    expect_used(api, 3)
    assert jobs.workloads_of(api, "agent") == []

    cohortd.stop()
    old = jobs.pod_names(api, "agent")
    api.delete("Pod", old[0])
    eventually(lambda: jobs.pod_names(api, "agent") not in ([], old), timeout=jobs.TIMEOUT, what="a new pod")


def test_a_stateful_set_that_is_made_again_larger_is_admitted_at_its_new_size(api, cohortd):
    api.create(replicated("StatefulSet", "web", 1))
    expect_pods(api, web="Running")
    jobs.delete(api, "StatefulSet", "web")
    jobs.expect_nothing_left(api)
    api.create(replicated("StatefulSet", "web", 3))
    expect_workloads(api, web="ExceedsMaxQuota")
    api.patch("StatefulSet", "web", {"spec": {"replicas": 2}})
    expect_pods(api, web=TWO_RUN)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_service_whose_queue_was_misspelled_starts_once_that_is_corrected(api, cohortd, kind):
    api.create(replicated(kind, "web", 2, queue="typo"))
    eventually(lambda: "Misconfigured" in workloads.states(api).values(), timeout=jobs.TIMEOUT)
    api.patch(kind, "web", {"metadata": {"labels": {objects.QUEUE_LABEL: "main"}}})
    expect_pods(api, web=TWO_RUN)


def test_a_stateful_set_that_asked_for_too_much_starts_once_that_is_corrected(api, cohortd):
    api.create(replicated("StatefulSet", "web", 2, template=template({"cpu": 5}, {"app": "web"})))
    expect_workloads(api, web="ExceedsMaxQuota")
    roll_out(api, "StatefulSet")
    expect_rolled_out(api)
    expect_workloads(api, web="Admitted")


def test_a_waiting_pod_below_a_partition_is_left_alone(api, cohortd, controller_writes):
    api.create(replicated("StatefulSet", "web", 3, updateStrategy={"rollingUpdate": {"partition": 1}}))
    expect_workloads(api, web="ExceedsMaxQuota")
    roll_out(api, "StatefulSet", cpu=2)
    eventually(lambda: api.status("StatefulSet", "web")["observedGeneration"], 2)
    workloads.catch_up(api)
    assert [write for write in controller_writes() if write.resource == "pods"] == []
