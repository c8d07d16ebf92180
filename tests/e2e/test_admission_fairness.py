"""Under fair sharing, preemption comes to an end though every victim comes back."""

import itertools

import pytest

from testbed import eventually
from testbed.objects import workload
from testbed.queues import open_queue
from testbed.workloads import catch_up, give_back, states, submit

PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
AT_REST = {"Admitted", "WaitingForQuota"}


def settle(api, bring_back):
    """Returns the states at rest, and the number of evictions until then."""
    evictions = []

    def step():
        before = states(api)
        for name in [name for name, state in before.items() if state == "Evicted"]:
            evictions.append(name)
            bring_back(name)
        catch_up(api)
        return set(before.values()) <= AT_REST and states(api) == before and before

    return eventually(step, timeout=30, what="preemption to settle"), len(evictions)


def test_a_queue_with_no_quota_that_recreates_its_victims(api, start_controller):
    serials = itertools.count()

    def recreate(name):
        spec = api.get("Workload", name)["spec"]
        api.delete("Workload", name)
        api.create(workload(f"again{next(serials)}", *spec["podSets"], queue=spec["queueName"]))

    start_controller("--fair-sharing")
    for queue, cpu in ("a", "150m"), ("b", "150m"), ("c", 0):
        open_queue(api, queue, cpu=cpu, cohort="org", preemption=PREEMPTION)
    for index in range(5):
        submit(api, workload(f"a{index}", cpu="50m", queue="a"))
    submit(api, workload("c", cpu="50m", queue="c"))
    api.create(workload("more", cpu="50m", queue="a"))

    found, evictions = settle(api, recreate)
    assert sorted(found.values()) == ["Admitted"] * 6 + ["WaitingForQuota"] and evictions <= 2


@pytest.mark.parametrize("weight", [0, 10_000_000])
def test_equal_weights_at_the_extremes_share_evenly(api, start_controller, weight):
    start_controller("--fair-sharing")
    open_queue(api, "pool", cpu=8, cohort="org")
    for queue in "ab":
        open_queue(api, queue, cpu=0, cohort="org", preemption=PREEMPTION, fairSharing={"weight": weight})
    for index in range(8):
        submit(api, workload(f"a{index}", queue="a"))
    api.create_all(*(workload(f"b{index}", queue="b") for index in range(8)))

    found, evictions = settle(api, lambda name: give_back(api, name))
    assert "".join(sorted(name[0] for name, state in found.items() if state == "Admitted")) == "aaaabbbb"
    assert evictions == 4
