"""`stop`, `resume` and `events`."""

import pytest

from testbed import eventually, job_objects, jobs, objects, queues, workloads
from testbed.plugin import Plugin


def policy(api, kind):
    return api.get(kind, "main")["spec"].get("stopPolicy")


def test_a_queue_is_held_or_drained_and_then_resumed(api, plugin, controller):
    queues.open_queue(api)
    workloads.submit(api, objects.workload("running"))

    assert plugin.text("stop", "lq", "main", "--keep-already-running") == "localqueue.kueue.x-k8s.io/main stopped\n"
    eventually(lambda: api.reason("LocalQueue", "main", "Active"), ("False", "Stopped"))
    workloads.submit(api, objects.workload("held"), "Suspended")
    assert (policy(api, "LocalQueue"), workloads.states(api)["running"]) == ("Hold", "Admitted")
    assert plugin.text("resume", "localqueue/main") == "localqueue.kueue.x-k8s.io/main resumed\n"
    workloads.expect(api, held="Admitted")

    for mode in ("client", "server"):
        assert plugin.text("stop", "cq/main", f"--dry-run={mode}").endswith(f"stopped ({mode} dry run)\n")
        assert policy(api, "ClusterQueue") == "None"
    plugin.text("stop", "clusterqueues.kueue.x-k8s.io/main")
    workloads.expect(api, held="Evicted", running="Evicted")
    assert {(item["event"], item["name"], item["reason"]) for item in plugin.items("events", "--type=evictions")} == {
        ("Evicted", name, "ClusterQueueStopped") for name in ("held", "running")}
    plugin.text("resume", "clusterqueue", "main")
    assert policy(api, "ClusterQueue") == "None"


def test_a_job_is_stopped_through_its_workload(api, plugin, controller):
    def is_suspended():
        return api.get("Job", "train")["spec"]["suspend"]

    queues.open_queue(api)
    api.create(job_objects.job("train", suspend=True))
    eventually(is_suspended, False)
    name = jobs.workload(api, "train")["metadata"]["name"]

    assert plugin.text("stop", "job/train") == f"workload.kueue.x-k8s.io/{name} stopped\n"
    jobs.expect_workloads(api, train="Deactivated")
    assert is_suspended()
    plugin.text("resume", "wl", name)
    eventually(is_suspended, False)


@pytest.mark.parametrize("words, cause", [
    ("stop cq/none", 'cannot stop ClusterQueue none: '),
    ("resume lq/none --dry-run=client", 'there is no LocalQueue "none"'),
    ("stop job/none", 'there is no Job "none" in namespace default'),
    ("stop job/new", "job/new has no Workload yet"),
    ("stop cohort/org", "a Cohort cannot be stopped"),
    ("stop deployment/web", "a Workload for each replica"),
    ("stop job/new --keep-already-running", "only for queues"),
    ("stop main", "give KIND/NAME"),
    ("stop cq/main --as=nobody", "forbidden"),
])
def test_what_cannot_be_stopped_is_named(api, plugin, words, cause):
    api.create(job_objects.job("new", suspend=True))
    result = plugin.run(*words.split())
    assert (result.status, result.out) == (1, "") and cause in result.err


def test_events_outlast_either_the_workloads_or_the_events(plane, api, plugin, controller):
    def story(*flags):
        return [(item["event"], item["name"], (item.get("preemptor") or {}).get("name"))
                for item in plugin.items("events", *flags)]

    queues.open_queue(api, preemption={"withinClusterQueue": "LowerPriority"})
    workloads.submit(api, objects.workload("low", cpu=4))
    api.create(objects.workload("high", cpu=4, priority=1))
    workloads.expect(api, low="Evicted")
    workloads.give_back(api, "low")
    whole = [("Admitted", "low", None), ("Preempted", "low", "high"), ("Admitted", "high", None)]
    eventually(lambda: jobs.notes(api, "Workload", "high", "Admitted"))
    assert story() == whole
    controller.stop()

    saved = api.list("Event")
    api.delete_all("Event", "default")
    assert story() == whole[1:]

    for event in saved:
        api.create({**event, "apiVersion": "events.k8s.io/v1", "kind": "Event",
                    "metadata": {"name": event["metadata"]["name"]}})
    api.delete_all("Workload", "default")
    assert story() == story("main", "-n", "default") == whole and story("other") == []
    assert "permission denied" in Plugin(plane.user_kubeconfig("nobody")).run("events").err
