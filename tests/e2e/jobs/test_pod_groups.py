"""Groups of plain pods."""

from testbed import eventually, jobs, workloads
from testbed.job_objects import annotated, group_pod
from testbed.jobs import expect_event, expect_pods, expect_used, expect_workloads


def test_a_group_waits_for_all_its_pods_and_has_a_pod_set_for_each_shape(api, cohortd):
    api.create(group_pod("gang", "driver", 2, cpu=0))
    workloads.catch_up(api)
    assert jobs.workloads_of(api, "gang") == []
    api.create(group_pod("gang", "worker", 2, cpu=2))
    expect_pods(api, gang="Running Running")
    assert [pod_set["count"] for pod_set in api.get("Workload", "gang")["spec"]["podSets"]] == [1, 1]
    expect_used(api, 2)


def test_a_failed_pod_keeps_its_place_for_a_replacement(api, cohortd, kubelet):
    api.create_all(group_pod("gang", 1, 2), group_pod("gang", 2, 2))
    expect_pods(api, gang="Running Running")
    kubelet.fail("gang-1")
    eventually(lambda: api.reason("Workload", "gang", "WaitingForReplacementPods"), ("True", "PodsFailed"))
    expect_used(api, 2)

    api.create_all(group_pod("gang", 3, 2), group_pod("gang", 4, 2))
    eventually(lambda: api.reason("Workload", "gang", "WaitingForReplacementPods"), ("False", "PodsReady"))
    workloads.catch_up(api)
    expect_pods(api, gang="Failed Running Running Gated")


def test_a_group_that_may_not_retry_fails_and_its_name_can_be_used_again(api, cohortd, kubelet):
    api.create_all(*(annotated(group_pod("gang", n, 2), retriable_in_group="false") for n in (1, 2)))
    expect_pods(api, gang="Running Running")
    kubelet.fail("gang-1")
    kubelet.finish("gang-2")
    eventually(lambda: api.reason("Workload", "gang", "Finished"), ("True", "Failed"))

    api.create_all(group_pod("gang", 3, 2), group_pod("gang", 4, 2))
    expect_pods(api, gang="Failed Succeeded Running Running")
    expect_workloads(api, gang="Admitted")


def test_a_pod_that_exits_cleanly_when_it_is_preempted_has_not_done_its_work(api, cohortd, kubelet, take_all_quota):
    api.create_all(group_pod("gang", 1, 2), group_pod("gang", 2, 2))
    expect_pods(api, gang="Running Running")
    kubelet.keep_terminating("gang")
    take_all_quota()
    expect_pods(api, gang="Terminating Terminating")
    api.create_all(group_pod("gang", 3, 2), group_pod("gang", 4, 2))
    kubelet.finish("gang-1")
    workloads.catch_up(api)
    kubelet.release()
    expect_pods(api, gang="Gated Gated", urgent="Running")
    kubelet.finish("urgent")
    expect_pods(api, gang="Running Running")


def test_pods_that_disagree_on_the_size_are_told(api, cohortd):
    api.create_all(group_pod("gang", 1, 2), group_pod("gang", 2, 3))
    assert "pod-group-total-count" in expect_event(api, "Pod", "gang-1", "Misconfigured")
    expect_pods(api, gang="Gated Gated")


def test_a_group_with_too_many_shapes_is_told(api, cohortd):
    api.create_many(group_pod("gang", n, 19, cpu=n) for n in range(19))
    eventually(lambda: any(event["reason"] == "FailedCreateWorkload" and "18" in event["note"]
                           for event in api.list("Event")))
