"""kubectl cohort plan and why: what they foretell, and what the controller then does."""

import pytest

from testbed import eventually, objects, queues, scenarios, workloads
from testbed.objects import QUEUE_LABEL, quota
from testbed.plugin import Plugin


@pytest.fixture
def plugin(plane):
    yield Plugin(plane.admin_kubeconfig)
    plane.client.delete_all("Job", "default")


def job(name, cpu, kind="Job", **spec):
    template = {"spec": {"restartPolicy": "Never", "containers": [objects.container("main", {"cpu": cpu})]}}
    return objects.manifest(kind, name, "default", {QUEUE_LABEL: "main"}, spec={"template": template, **spec})


def changes(items, *wanted):
    return [(item["change"], item["name"]) for item in items if item["change"] in wanted]


def predict(plugin, workload):
    items = plugin.plan(workload)
    admitted = [{entry["name"]: {"count": entry["count"], "flavors": entry.get("flavors", {})}
                 for entry in item["admission"]["podSetAssignments"]} for item in items if item["change"] == "admit"]
    return {"admitted": admitted[0] if admitted else None,
            "preempts": sorted(name for _, name in changes(items, "preempt"))}


@pytest.mark.parametrize("family", ["preempt", "mixed", "fair"])
def test_plan_predicts_what_the_controller_then_does(api, plugin, start_controller, monkeypatch, family):
    """It is not told of fair sharing, and must see that in the status."""
    def victims(scenario):
        return sum(len(outcome["preempts"]) for outcome in scenarios.recorded(scenario) if outcome)

    def create(obj, **query):
        if obj["kind"] == "Workload":
            eventually(lambda: [w for w in api.list("Workload") if "deletionTimestamp" in w["metadata"]], [])
            predictions.append(predict(plugin, obj))
        return real_create(obj, **query)

    start_controller(*(["--fair-sharing"] if family == "fair" else []))
    scenario = max((each for each in scenarios.load(family) if each["name"] != "fair48"), key=victims)
    predictions, real_create = [], api.create
    monkeypatch.setattr(api, "create", create)
    outcomes = scenarios.play(api, scenario)
    assert victims(scenario) > 0 and outcomes == scenarios.recorded(scenario)
    assert predictions == [outcome for outcome in outcomes if outcome]


def test_plan_shows_the_figures_and_limits_that_a_quota_changes_and_writes_nothing(api, plugin):
    api.create_all(objects.cohort("org", {"f": {"cpu": 10}}), objects.namespace("team", cohort="team"),
                   objects.cohort("team", {"f": {"cpu": 4}}, parent="org"),
                   objects.pod("p", {"cpu": 3}, namespace="team", node="n"))
    before = api.list("Cohort")
    items = plugin.plan(objects.cohort("team", {"f": {"cpu": quota(1, borrow=1)}}, parent="org"))
    assert {(item["name"], item["detail"]) for item in items if item["change"] == "figures"} == {
        ("org", "cpu in f: nominal 14 -> 11"), ("team", "cpu in f: nominal 4 -> 1, borrowed 0 -> 2")}
    assert [(item["name"], item["reason"]) for item in items if item["change"] == "breaks"] == [
        ("team", "BorrowingLimitExceeded")]
    assert changes(items, "create", "update") == [("update", "team")] and api.list("Cohort") == before
    assert [item["change"] for item in plugin.plan(*before)] == ["keep", "keep"]
    assert plugin.run("plan", "-f", "-", stdin="kind: Cohort").status == 1


def test_plan_queues_jobs_in_the_order_of_the_file(api, plugin):
    queues.create_queue(api, cpu=7)
    unqueued = {**job("free", 1), "metadata": {"name": "free"}}
    items = plugin.plan(job("z", 2, parallelism=2), job("a", 4), job("db", 2, "StatefulSet", replicas=2),
                        job("web", 2, "Deployment", replicas=2), unqueued)
    assert sorted(changes(items, "admit", "wait", "skip")) == [
        ("admit", "web-0"), ("admit", "z"), ("skip", "free"), ("wait", "a"), ("wait", "db-0"), ("wait", "web-1")]


def test_plan_sees_a_victim_go_with_its_pods_and_a_stopped_queue_drain(api, plugin, controller):
    queues.open_queue(api, cpu=4, preemption={"withinClusterQueue": "LowerPriority"})
    workloads.submit(api, objects.workload("low", cpu=3))
    pod = objects.pod("p", {"cpu": 3}, node="n", queue="main")
    pod["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": "low"}
    api.create(pod)

    items = plugin.plan(objects.workload("high", cpu=4, priority=9))
    assert changes(items, "preempt", "admit", "wait") == [("preempt", "low"), ("admit", "high")]
    stopped = objects.local_queue("main", "main", stopPolicy="HoldAndDrain")
    assert changes(plugin.plan(stopped), "evict") == [("evict", "low")]


def test_why_names_the_limit_the_holders_and_a_remedy_that_works(api, plugin, start_controller):
    controller = start_controller()
    api.create(objects.cohort("org", {"default": {"cpu": 10}}))
    queues.open_queue(api, cpu=quota(2, borrow=2), cohort="org")
    workloads.submit(api, objects.workload("holder", cpu=3))
    workloads.submit(api, objects.workload("urgent", cpu=4, priority=5), "WaitingForQuota")
    controller.stop()
    api.create(job("train", 3, suspend=True))

    answer, = plugin.items("why", "job/train")
    obstacle, = answer["obstacles"]
    assert (answer["state"], answer["position"], answer["waiting"]) == ("Waiting", 2, 2)
    assert answer["flavors"] == [
        {"name": "default", "resource": "cpu", "requested": 3000, "available": 1000, "verdict": "borrowingLimit"}]
    assert obstacle["holders"] == [
        {"name": "holder", "namespace": "default", "member": "main", "amount": 3000, "priority": 0}]
    assert "Raise the borrowingLimit of ClusterQueue main by 2" in plugin.text("why", "jobs.batch", "train")
    assert plugin.items("why", "wl/urgent")[0]["message"] == workloads.message(api, "urgent")
    assert plugin.items("why", "workload/holder")[0]["state"] == "Admitted"

    api.delete("Workload", "urgent")
    raised = objects.resource_groups({"default": {"cpu": quota(2, borrow=4)}})
    api.patch("ClusterQueue", "main", {"spec": {"resourceGroups": raised}})
    assert plugin.items("why", "job/train")[0]["state"] == "Admissible"


def test_why_says_what_keeps_work_out_of_its_queue(api, plugin):
    api.create_all(objects.workload("lost", queue="nowhere"), objects.pod("plain", {"cpu": 1}))
    assert "LocalQueue nowhere does not exist" in plugin.text("why", "workload/lost")
    assert "does not wait in any queue" in plugin.run("why", "pod/plain").err
    assert 'there is no Job "absent"' in plugin.run("why", "job/absent").err
