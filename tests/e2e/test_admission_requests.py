"""What a Workload is charged: what its pods will ask for, or what they do ask for if that is more."""

from testbed import eventually, pod_policies
from testbed.figures import figures
from testbed.objects import IMAGE, node, pod, pod_set, workload
from testbed.queues import create_queue, open_queue, set_quotas
from testbed.workloads import catch_up, expect, finish, message, states, submit


def assignment(found):
    entry, = found["status"]["admission"]["podSetAssignments"]
    return entry["count"], entry["resourceUsage"]


def with_resources(name, **resources):
    return workload(name, pod_set({}, containers=[{"name": "main", "image": IMAGE, "resources": resources}]))


def expect_charge(api, used, allocated="0"):
    eventually(lambda: figures(api, "main", "used", "allocated", kind="ClusterQueue"), (used, allocated))


def pod_of(owner, name, cpu, **options):
    obj = pod(name, {"cpu": cpu}, node="n", **options)
    obj["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": owner}
    return obj


def test_limit_range(api, start_controller):
    create_queue(api, cpu=100)
    with pod_policies.limit_range(api, "defaults", defaultRequest={"cpu": 1}, max={"cpu": 8}):
        start_controller()
        assert assignment(submit(api, with_resources("bare"))) == (1, {"cpu": "1"})
        assert assignment(submit(api, with_resources("limited", limits={"cpu": 3}))) == (1, {"cpu": "3"})
        submit(api, with_resources("large", limits={"cpu": 9}), "Misconfigured")
        assert "LimitRange defaults" in message(api, "large")
    expect(api, large="Admitted")
    expect_charge(api, "13")  # what was reserved stays, though the default has gone


def test_the_runtime_class_overrules_the_overhead_that_is_claimed(api, start_controller):
    create_queue(api)
    with pod_policies.runtime_class(api, "sandbox", {"cpu": "250m"}):
        start_controller()
        pods = pod_set({"cpu": 1}, count=2, runtimeClassName="sandbox", overhead={"cpu": "1m"})
        assert assignment(submit(api, workload("job", pods))) == (2, {"cpu": "2500m"})


def test_a_pod_level_request_of_zero_hides_nothing(api, controller):
    open_queue(api, cpu=8)
    found = submit(api, workload("job", pod_set({"cpu": 8}, resources={"requests": {"cpu": 0}})))
    assert assignment(found) == (1, {"cpu": "8"})


def test_partial_admission_and_the_pods_resource(api, controller):
    open_queue(api, quotas={"default": {"cpu": 7, "pods": 4}})
    found = submit(api, workload("by-cpu", pod_set({"cpu": 2}, count=10, min_count=2)))
    assert assignment(found) == (3, {"cpu": "6", "pods": "3"})
    submit(api, workload("by-pods", pod_set({"cpu": "1m"}, count=10, min_count=2)), "WaitingForQuota")
    assert "pods in flavor default is short by 1," in message(api, "by-pods")

    finish(api, "by-cpu")
    expect(api, **{"by-pods": "Admitted"})
    assert assignment(api.get("Workload", "by-pods")) == (4, {"cpu": "4m", "pods": "4"})


def test_reclaimable_pods_free_their_quota(api, controller):
    open_queue(api)
    submit(api, workload("wide", pod_set({"cpu": 1}, count=4)))
    submit(api, workload("next", cpu=2), "WaitingForQuota")
    api.patch_status("Workload", "wide", {"reclaimablePods": [{"name": "main", "count": 1}]})
    expect_charge(api, "3")
    assert states(api) == {"wide": "Admitted", "next": "WaitingForQuota"}
    api.patch_status("Workload", "wide", {"reclaimablePods": [{"name": "main", "count": 2}]})
    expect(api, wide="Admitted", next="Admitted")
    expect_charge(api, "4")


def test_a_workload_is_charged_its_reservation_or_its_pods_whichever_is_more(api, controller):
    api.create(node("n", {"cpu": 16}))
    open_queue(api, cpu=6)
    open_queue(api, "other")
    submit(api, workload("job", pod_set({"cpu": 2}, count=2)))
    api.create(pod_of("job", "first", 2, queue="other"))  # the Workload goes before the label
    expect_charge(api, "4", "2")
    api.create(pod_of("job", "second", 3))
    expect_charge(api, "5", "5")
    assert figures(api, "other", "used", kind="ClusterQueue") == ("0",)
    submit(api, workload("next", cpu=2), "WaitingForQuota")

    api.delete("Pod", "second")
    expect(api, next="Admitted")
    finish(api, "job")
    expect_charge(api, "2")
    eventually(lambda: figures(api, "other", "used", kind="ClusterQueue"), ("2",))


def test_a_pod_that_bypasses_the_queue_takes_quota_and_is_no_victim(api, controller):
    open_queue(api, preemption={"withinClusterQueue": "LowerPriority"})
    api.create_all(node("n", {"cpu": 16}), pod("bypass", {"cpu": 3}, node="n", queue="main"))
    expect_charge(api, "3", "3")
    submit(api, workload("small"))
    submit(api, workload("urgent", cpu=2, priority=9), "WaitingForQuota")
    catch_up(api)
    assert states(api)["small"] == "Admitted"
    api.patch_status("Pod", "bypass", {"phase": "Succeeded"})
    expect(api, small="Admitted", urgent="Admitted")


def test_a_resource_taken_out_of_a_spec_still_counts(api, controller):
    open_queue(api, "q1", quotas={"default": {"cpu": 1, "memory": "1Gi"}}, cohort="org")
    open_queue(api, "q2", quotas={"default": {"cpu": 2, "memory": "1Gi"}}, cohort="org")
    submit(api, workload("running", pod_set({"cpu": 2, "memory": "2Gi"}), queue="q1"))
    submit(api, workload("waiting", pod_set({"cpu": 1, "memory": "1Gi"}), queue="q2"), "WaitingForQuota")
    set_quotas(api, "q1", {"default": {"cpu": 1}})
    catch_up(api)
    assert states(api) == {"running": "Admitted", "waiting": "WaitingForQuota"}
    finish(api, "running")
    expect(api, waiting="Admitted")
