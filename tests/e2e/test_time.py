"""Time limits, backfill, forecasts and the other settings of docs/time.md, on a real API server."""

import csv
import json
import time

import pytest

from testbed import eventually, objects, timed
from testbed.plugin import Plugin
from testbed.queues import set_quotas, wait_until_active
from testbed.timed import annotations, open_queue, seconds, since, with_settings
from testbed.workloads import catch_up, expect, finish, give_back, message, states, submit

HOUR = 3600
WAITING = "WaitingForQuota"


def test_only_what_ends_before_the_promise_is_backfilled_and_the_forecast_says_when(api, controller, plugin):
    api.create(with_settings(objects.cohort("org"), backfill="true"))
    eventually(lambda: api.status("Cohort", "org"))
    open_queue(api, {}, cohort="org")
    submit(api, timed.workload("running", 2, HOUR))
    submit(api, timed.workload("large", 4, HOUR), WAITING)
    submit(api, timed.workload("long", 1, 2 * HOUR), WAITING)
    submit(api, timed.workload("short", 1, 600))
    assert "promised to an earlier Workload" in message(api, "long")

    free = since(api, "running", "Admitted") + HOUR
    rows = plugin.items("queue", "main")
    assert [(row["name"], row["position"], seconds(row["expectedStart"])) for row in rows] == [
        ("large", 1, free), ("long", 2, free + HOUR)]
    assert plugin.items("why", "workload/long")[0]["expectedStart"] == rows[1]["expectedStart"]
    assert f"Expected start: {rows[0]['expectedStart']}" in plugin.text("why", "workload/large")

    finish(api, "short")
    finish(api, "running")
    expect(api, large="Admitted", long=WAITING)


def test_a_forecast_names_the_work_that_has_no_limit(api, controller, plugin):
    open_queue(api, {})
    submit(api, objects.workload("endless", cpu=4))
    submit(api, objects.workload("next", cpu=1), WAITING)
    submit(api, objects.workload("huge", cpu=5), "ExceedsMaxQuota")
    assert {row["name"]: (row["expectedStart"], row.get("startNote")) for row in plugin.items("queue")} == {
        "next": ("unknown", "default/endless has no time limit"), "huge": ("never", None)}
    refused = plugin.run("queue", "mian")
    assert refused.status == 1 and 'there is no ClusterQueue "mian"' in refused.err


# name, CPUs, when it is submitted, run time and limit, in steps of the clock.
TRACE = [("a", 3, 0, 4, 400), ("b", 4, 1, 2, 200), ("c", 1, 2, 7, 700), ("d", 1, 3, 2.2, 100), ("e", 2, 4.5, 3, 50),
         ("f", 3, 6.1, 1.5, 900), ("g", 1, 7.3, 1.2, 20)]


def play(api, trace):
    """Submits and finishes in the trace's order of events, each once cohortd has acted on the last."""
    events = [(job[2], False, job) for job in trace]
    started = []
    while events:
        events.sort()
        now, ends, (name, cpu, _, _, limit) = events.pop(0)
        if ends:
            finish(api, name)
        else:
            api.create(timed.workload(name, cpu, limit * 60))
        catch_up(api)
        admitted = {name for name, state in states(api).items() if state == "Admitted"} - {n for _, n in started}
        started += [(now, name) for name in sorted(admitted)]
        events += [(now + job[3], True, job) for job in trace if job[0] in admitted]
    return started


@pytest.mark.parametrize("settings, strategy, order", [
    ({}, "StrictFIFO", "abcdefg"), ({}, "BestEffortFIFO", "acdegfb"), ({"backfill": "true"}, "StrictFIFO", "adegbcf")])
def test_simulate_gives_the_order_of_starts_of_a_real_server(api, controller, tmp_path, settings, strategy, order):
    open_queue(api, settings, queueingStrategy=strategy)
    quotas, runs = tmp_path / "quotas.json", tmp_path / "runs.csv"
    quotas.write_text("\n".join(json.dumps(obj) for kind in ("ResourceFlavor", "ClusterQueue", "LocalQueue")
                                for obj in api.list(kind)))
    Plugin().text("simulate", "-f", quotas, "--trace", "-", "--jobs-out", runs, stdin="name,cpu,submit,duration,limit\n"
                  + "".join(f"{name},{cpu},{at},{length},{limit}m\n" for name, cpu, at, length, limit in TRACE))
    simulated = sorted((float(row["start"]), row["name"]) for row in csv.DictReader(runs.read_text().splitlines()))

    real = play(api, TRACE)
    assert [(round(start, 3), name) for start, name in real] == simulated
    assert "".join(name for _, name in real) == order


def test_a_queue_gives_a_default_limit_and_refuses_a_longer_one(api, controller):
    open_queue(api, {"default_exec_time": "2s", "max_exec_time": "1d"})
    submit(api, timed.workload("greedy", 1, 25 * HOUR), "ExceedsMaxExecTime")
    submit(api, timed.workload("modest", 1, 24 * HOUR))
    api.create(objects.workload("silent"))
    expect(api, silent="Evicted", modest="Admitted")
    assert api.get("Workload", "silent")["spec"]["active"] is False

    api.patch("ClusterQueue", "main", {"metadata": annotations(max_exec_time=None)})
    expect(api, greedy="Admitted")


def test_a_preemptor_waits_out_the_minimum_run_time_with_no_other_event(api, controller):
    open_queue(api, {"min_run_time": "4s"}, preemption={"withinClusterQueue": "LowerPriority"})
    submit(api, objects.workload("young", cpu=4))
    submit(api, objects.workload("urgent", cpu=4, priority=9), WAITING)
    protected_until = since(api, "young", "Admitted") + 4
    assert time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(protected_until)) in message(api, "urgent")
    expect(api, young="Evicted")
    assert since(api, "young", "Evicted") >= protected_until


def test_after_quota_is_lowered_the_fewest_are_evicted(api, controller):
    open_queue(api, {"evict_over_quota_after": "2s"}, cpu=6)
    for name, cpu, priority in ("small", 1, 0), ("large", 3, 1), ("important", 2, 9):
        submit(api, objects.workload(name, cpu=cpu, priority=priority))
    lowered = int(time.time())
    set_quotas(api, "main", {"default": {"cpu": 3}})
    expect(api, small="Admitted", large="Evicted", important="Admitted")
    assert api.reason("Workload", "large", "Evicted") == ("True", "QuotaReduced")
    assert since(api, "large", "Evicted") >= lowered + 2
    give_back(api, "large")
    expect(api, small="Admitted", large=WAITING, important="Admitted")


def test_a_namespace_at_its_limit_holds_up_no_other(api, controller):
    open_queue(api, {"namespace_limit": "cpu=2"}, queueingStrategy="StrictFIFO")
    api.create_all(objects.namespace("other"), objects.local_queue("main", "main", namespace="other"))
    wait_until_active(api, "main", "other")
    submit(api, objects.workload("first", cpu=2))
    submit(api, objects.workload("second"), "NamespaceLimitExceeded")
    submit(api, objects.workload("theirs", namespace="other"))
    finish(api, "first")
    expect(api, second="Admitted")


def test_a_malformed_setting_is_named_and_counts_as_unset(api, controller):
    open_queue(api, {"max_exec_time": "an hour", "namespace_limit": "cpu=1"})
    fault = eventually(lambda: api.condition("ClusterQueue", "main", "SettingsValid"))
    assert (fault["status"], fault["reason"]) == ("False", "InvalidAnnotation")
    assert "cohortd.io/max-exec-time" in fault["message"]
    submit(api, timed.workload("long", 1, 9 * HOUR))
    submit(api, objects.workload("second"), "NamespaceLimitExceeded")

    api.patch("ClusterQueue", "main", {"metadata": annotations(max_exec_time="10h")})
    eventually(lambda: [found["type"] for found in api.status("ClusterQueue", "main")["conditions"]],
               lambda types: "SettingsValid" not in types)
