"""/metrics says what the status says."""

import re

import pytest

from testbed import eventually, monitoring, objects
from testbed.figures import amount, cells, figures
from testbed.paths import ROOT

MEMBERS = {"Cohort": ("cohortd_cohort_", "cohort"), "ClusterQueue": ("cohortd_cluster_queue_", "cluster_queue")}


@pytest.fixture
def monitor(api, start_controller):
    """Watches a company in which every figure is above 0 somewhere."""
    lends = {"gpu": {"cpu": objects.quota(8, lend=6), "memory": "8Gi"}}
    borrows = {"gpu": {"cpu": objects.quota("1500m", borrow=1), "memory": "1Gi"}}
    api.create_all(
        objects.resource_flavor("gpu", {"pool": "gpu"}),
        objects.node("n", {"cpu": 9, "memory": "64Gi"}, labels={"pool": "gpu"}),
        objects.cohort("org"), objects.cohort("lender", lends, parent="org"), objects.cohort("team", parent="org"),
        objects.cluster_queue("queue", borrows, cohort="team"), objects.local_queue("main", "queue"),
        objects.pod("running", {"cpu": "2250m", "memory": "3Gi"}, node="n", queue="main"),
        objects.pod("leaving", {"cpu": 1}, node="n", queue="main"), objects.pod("waiting", {"cpu": 1}, queue="main"),
        objects.multikueue_cluster("worker", "no-such-secret"), objects.multikueue_config("workers", "worker"))
    api.delete("Pod", "leaving", grace_seconds=3600)
    controller = start_controller(monitoring.FLAG, "--fair-sharing")
    eventually(lambda: figures(api, "org", "used", "releasing", flavor="gpu"), ("3250m", "1"))
    return monitoring.Monitor(controller)


def in_units(resource, quantity):
    return amount(resource, quantity) / (1000 if resource == "cpu" else 1)


def samples_in_status(api):
    for kind, (prefix, label) in MEMBERS.items():
        for obj in api.list(kind):
            status, member = obj["status"], {label: obj["metadata"]["name"]}
            for (flavor, resource), cell in cells(status).items():
                for figure, value in cell.items():
                    yield prefix + figure, {**member, "flavor": flavor, "resource": resource}, in_units(resource, value)
            for tally in ("pods", "workloads"):
                for state, count in status.get(tally, {}).items():
                    yield prefix + tally, {**member, "state": state}, count
            for condition in status["conditions"]:
                labels = {**member, "condition": condition["type"], "reason": condition["reason"]}
                yield prefix + "condition", labels, condition["status"] == "True"
            yield prefix + "state", {**member, "state": status["summary"]["state"]}, 1
    status = api.status("ResourceFlavor", "gpu")
    yield "cohortd_flavor_nodes", {"flavor": "gpu"}, status["nodes"]
    for entry in status["resources"]:
        resource = entry.pop("name")
        for figure, value in entry.items():
            yield f"cohortd_flavor_{figure}", {"flavor": "gpu", "resource": resource}, in_units(resource, value)
    reason = api.condition("MultiKueueCluster", "worker", "Active")["reason"]
    yield "cohortd_multikueue_cluster_active", {"cluster": "worker", "reason": reason}, 0
    for state in ("active", "total"):
        yield ("cohortd_multikueue_config_clusters", {"config": "workers", "state": state},
               api.status("MultiKueueConfig", "workers")[f"{state}Clusters"])


def disagreements(api, monitor):
    samples = monitor.samples()
    found = []
    for name, labels, value in samples_in_status(api):
        exported = [sample.value for sample in samples
                    if sample.name == name and labels.items() <= sample.labels.items()]
        # A flavor promises nothing of a resource that no quota names, and has no series for it.
        if exported != [value] and (exported or value or name != "cohortd_flavor_promised"):
            found.append((name, labels, value, exported))
    return found


def test_every_figure_and_condition_equals_the_status(api, monitor):
    eventually(lambda: disagreements(api, monitor), [])
    assert monitor.value("cohortd_cohort_borrowed", cohort="team", resource="cpu") == 1.75
    assert monitor.value("cohortd_cluster_queue_condition", cohort="team", reason="BorrowingLimitExceeded") == 0

    api.delete("Pod", "running")
    eventually(lambda: monitor.value("cohortd_cohort_used", cohort="org", resource="cpu"), 1)
    eventually(lambda: disagreements(api, monitor), [])


def test_promtool_accepts_it_and_the_manual_invents_nothing(monitor):
    text = monitor.get("/metrics")[1]
    assert monitoring.promtool("check", "metrics", stdin=text) == (0, "")
    series = [(sample.name, *sample.labels.items()) for sample in monitor.samples()]
    assert len(series) == len(set(series))

    documented = set(re.findall(r"`((?:cohortd|kueue|process)_\w+)`", (ROOT / "docs/metrics.md").read_text()))
    assert "cohortd_leader" in documented and documented - set(re.findall(r"^# TYPE (\w+)", text, re.M)) == set()


def test_kueues_names_carry_kueues_labels(monitor):
    labels = {"cohort": "team", "cluster_queue": "queue", "flavor": "gpu", "resource": "cpu",
              "replica_role": "standalone"}
    samples = monitor.samples()
    assert ("kueue_cluster_queue_nominal_quota", labels, 1.5) in samples
    assert ("kueue_cluster_queue_borrowing_limit", labels, 1) in samples
    assert monitor.value("kueue_cohort_subtree_quota", cohort="org", resource="cpu") == 7.5
    assert monitor.value("kueue_cluster_queue_info", parent_cohort="team", root_cohort="org") == 1
    eventually(lambda: monitor.value("kueue_cluster_queue_status", status="active"), 1)


def test_the_health_of_watches_writes_and_the_loop(api, monitor):
    events = monitor.value("cohortd_watch_events_total", kind="Node")
    api.create(objects.node("another", {"cpu": 1}))
    eventually(lambda: monitor.value("cohortd_watch_events_total", kind="Node") > events)
    assert monitor.value("cohortd_cached_objects", kind="Node") == 2
    assert monitor.value("cohortd_watch_current", kind="Node") == 1
    eventually(lambda: monitor.value("cohortd_writes_total", result="success") >= 5)
    assert monitor.value("cohortd_writes_total", result="error") == 0
    assert monitor.value("cohortd_loop_lag_seconds_count") > 0


def test_odd_label_text_arrives_intact_and_series_go_with_their_object(plane, api, start_controller):
    names = ['a"} 1\nforged{x="y', "back\\slash\\n", "tab\tété \U0001f600"]
    # Only an object that predates the schema's rule can have such names.
    created = api.create(objects.cohort("odd"))
    del created["metadata"]["resourceVersion"]
    plane.store({**created, "spec": objects.cohort("odd", {"default": {name: 1 for name in names}})["spec"]})
    monitor = monitoring.Monitor(start_controller(monitoring.FLAG))

    assert {sample.labels["resource"] for sample in monitor.samples()
            if sample.name == "cohortd_cohort_nominal"} == set(names)
    assert monitoring.promtool("check", "metrics", stdin=monitor.get("/metrics")[1]) == (0, "")
    api.delete("Cohort", "odd")
    eventually(lambda: [sample for sample in monitor.samples() if "odd" in sample.labels.values()], [])
