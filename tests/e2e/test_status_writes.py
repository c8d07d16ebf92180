"""What cohortd writes, what it leaves alone, and when it writes nothing."""

import time

from testbed import eventually, identity
from testbed.churn import Churn
from testbed.figures import figures
from testbed.objects import (cluster_queue, cohort, multikueue_cluster, multikueue_config, namespace, node, pod,
                             secret)
from testbed.outcomes import CANARY, assert_working
from testbed.truth import wait_for_truth


def cpu(amount):
    return {"default": {"cpu": amount}}


def steady(probe, seconds=2):
    """Returns what `probe` gives once that has not changed for longer than cohortd delays a write."""
    def twice():
        first = probe()
        time.sleep(seconds)
        return first, probe()

    return eventually(twice, lambda pair: pair[0] == pair[1], timeout=30)[0]


def test_an_idle_cluster_and_a_restart_cause_no_write(plane, api, start_controller, controller_writes):
    def writes():
        return [write[:-1] for write in controller_writes() if not write.name.startswith(CANARY)]

    Churn(api, seed=3).step(20)
    for index, spelling in enumerate(["220M", "0.5Gi", "1e3", ".5", "100m", 12345, "7Ei"]):
        api.create(cohort(f"spelling-{index}", {"other": {"memory": spelling, "cpu": "1500m"}}))
    api.create_all(secret("up", identity.NAMESPACE, kubeconfig=plane.admin_kubeconfig.read_text()),
                   multikueue_cluster("up", "up"), multikueue_cluster("down", "absent"),
                   multikueue_config("workers", "up", "down"))
    first = start_controller("--watch-timeout", "1s")  # so that watches are renewed while it idles
    wait_for_truth(api)
    eventually(lambda: api.status("MultiKueueConfig", "workers")["activeClusters"], 1)
    settled = steady(writes)
    assert settled

    # Real nodes and pods keep changing in ways that do not matter.
    for kind in "Node", "Pod", "Namespace", "Cohort":
        for metadata in [obj["metadata"] for obj in api.list(kind)]:
            api.patch(kind, metadata["name"], {"metadata": {"annotations": {"seen": "1"}}}, metadata.get("namespace"))
    assert_working(api)
    assert steady(writes) == settled

    first.stop()
    start_controller()
    assert_working(api)
    assert steady(writes) == settled


def test_writes_coalesce_under_churn(api, controller, controller_writes):
    api.create_all(node("n", {"cpu": 1000}), cohort("c", cpu(1000)), namespace("t", cohort="c"))
    eventually(lambda: figures(api, "c", "used", "capacity"), ("0", "1k"))
    earlier, started = len(controller_writes()), time.monotonic()
    api.create_many(pod(f"p{index}", {"cpu": 1}, namespace="t", node="n") for index in range(600))
    eventually(lambda: figures(api, "c", "used"), ("600",))
    patches = [write for write in controller_writes()[earlier:] if write.name == "c" and write.code != 409]
    assert 1 <= len(patches) <= 2 + time.monotonic() - started


def test_a_quiet_cohort_is_written_before_busy_ones(api, start_controller, controller_writes):
    busy = [f"busy-{index}" for index in range(6)]
    for name in [*busy, "quiet"]:
        api.create_all(cohort(name, cpu(9)), namespace(name, cohort=name))
    start_controller("--status-qps", "1", "--status-burst", "6")
    eventually(lambda: all("status" in found for found in api.list("Cohort")))

    def charge(names, pod_name):
        api.create_all(*(pod(pod_name, {"cpu": 1}, namespace=name, node="n") for name in names))

    charge(busy, "first")  # which spends the burst
    eventually(lambda: [figures(api, name, "used") for name in busy], [("1",)] * len(busy))
    earlier = len(controller_writes())
    charge([*busy, "quiet"], "second")
    eventually(lambda: figures(api, "quiet", "used"), ("1",))
    written = [write.name for write in controller_writes()[earlier:] if write.resource == "cohorts/status"]
    assert written.index("quiet") < len(busy) - 1


def test_a_change_of_condition_is_an_event(api, controller):
    def events():
        return [(event["type"], event["reason"]) for event in api.events("Cohort", "c")]

    api.create_all(node("n", {"cpu": 8}), namespace("hungry", cohort="c"), namespace("modest", cohort="c"),
                   pod("p", {"cpu": 1}, namespace="modest", node="n"))
    assert_working(api)
    uid = api.create(cohort("c", cpu(4)))["metadata"]["uid"]
    eventually(lambda: figures(api, "c", "used", "capacity"), ("1", "8"))

    api.create(pod("p", {"cpu": 5}, namespace="hungry", node="n"))
    eventually(events, [("Warning", "QuotaExceeded")])
    event, = api.events("Cohort", "c")
    assert event["regarding"]["uid"] == uid
    assert event["note"] == api.condition("Cohort", "c", "WithinLimits")["message"]
    assert all(word in event["note"] for word in ("cpu", "default", " 6 ", " 4"))
    assert event["note"].index("hungry") < event["note"].index("modest")

    # New figures under the same reason are no news.
    api.create(pod("more", {"cpu": 1}, namespace="hungry", node="n"))
    eventually(lambda: figures(api, "c", "used"), ("7",))
    api.delete_all("Pod", "hungry")
    eventually(events, [("Warning", "QuotaExceeded"), ("Normal", "WithinLimits")])


def test_what_others_wrote_is_kept(api, start_controller):
    foreign = [
        {"type": "example.com/Audited", "status": "Unknown", "reason": "Odd", "observedGeneration": 7,
         "message": 'a "quote", \\ \t\n </script> %s%n é 漢 🚀 \u2028', "lastTransitionTime": "2020-02-29T01:02:03Z"},
        {"type": "Blank", "status": "True", "reason": "Blank", "message": "",
         "lastTransitionTime": "1970-01-01T00:00:00Z"},
    ]
    api.create({**cohort("c", cpu(0)), "status": {"conditions": foreign, "fairSharing": {"weightedShare": 7}}})
    api.patch("Cohort", "c", {"metadata": {"labels": {"owner": "them"}}})
    start_controller()
    eventually(lambda: api.reason("Cohort", "c", "Backed")[0], "True")
    api.patch("Cohort", "c", {"spec": cohort("c", cpu(1))["spec"]})
    eventually(lambda: api.reason("Cohort", "c", "Backed")[0], "False")

    assert [api.condition("Cohort", "c", condition["type"]) for condition in foreign] == foreign
    assert api.status("Cohort", "c")["fairSharing"] == {"weightedShare": 7}
    assert api.get("Cohort", "c")["metadata"]["labels"] == {"owner": "them"}


def test_a_tampered_status_is_mended_and_keeps_its_transition_time(api, controller):
    api.create(cohort("c", cpu(4)))
    eventually(lambda: figures(api, "c", "nominal"), ("4",))
    status = api.status("Cohort", "c")
    for condition in status["conditions"]:
        condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    api.patch_status("Cohort", "c", {"flavors": None, "pods": {"live": 9}, "summary": {"cpu": "9/9"},
                                     "conditions": [{**c, "message": "tampered"} for c in status["conditions"]]})
    eventually(lambda: api.status("Cohort", "c"), status)


def test_a_name_reused_with_a_new_uid_starts_afresh(api, controller):
    api.create_all(cohort("c", cpu(4)), namespace("t", cohort="c"), pod("p", {"cpu": 1}, namespace="t", node="n"))
    for requested in "1", "2", "2":  # the last time, the new object needs the very status that the old one had
        api.delete("Pod", "p", "t")
        api.create(pod("p", {"cpu": requested}, namespace="t", node="n"))
        api.delete("Cohort", "c")
        api.create(cohort("c", cpu(4)))
        eventually(lambda: figures(api, "c", "used", "nominal"), (requested, "4"))


def test_lists_of_more_than_one_page(api, start_controller):
    api.create_all(cohort("c", cpu(2)), namespace("t", cohort="c"))
    api.create_many(pod(f"p{index}", {"cpu": "1m"}, namespace="t", node="n") for index in range(1001))
    statuses = api.watch("Cohort")
    start_controller()
    first = next(statuses)["object"]["status"]
    assert (first["pods"]["live"], first["summary"]["cpu"]) == (1001, "1001m/2")


def test_the_longest_names_fit_in_paths_messages_and_events(api, controller):
    names = [".".join([letter * 63] * 4)[:253] for letter in "abcde"]
    api.create_all(*(cohort(name, parent=parent) for name, parent in zip(names, names[1:] + names[:1])),
                   cluster_queue("1.2-3", {names[0]: {"example.com/odd_Name.1": 1}}))
    eventually(lambda: api.reason("Cohort", names[0], "Active"), ("False", "CycleDetected"))
    assert " -> ".join(names) in api.condition("Cohort", names[0], "Active")["message"]
    eventually(lambda: "CycleDetected" in [event["reason"] for event in api.events("Cohort", names[0])])
    eventually(lambda: figures(api, "1.2-3", "nominal", kind="ClusterQueue", flavor=names[0],
                               resource="example.com/odd_Name.1"), ("1",))


def test_odd_text_in_a_pod_does_not_confuse_the_stream(api, start_controller):
    def odd_pod(name):
        obj = pod(name, {"cpu": 1}, namespace="t", node="n")
        obj["metadata"]["annotations"] = {"a": '"}]}\n{"type":"DELETED","object":{', "b": "\\", "c": "\0 🚀 \\u0000",
                                          "d": "[{" * 100_000}
        return obj

    api.create_all(cohort("c", cpu(4)), namespace("t", cohort="c"), odd_pod("listed"))
    start_controller()
    api.create(odd_pod("watched"))
    eventually(lambda: figures(api, "c", "used"), ("2",))
