"""cohortd takes over work as a real Kueue left it.

kueue_objects.jsonl was recorded on a Site of tests/peer, under Kueue's development tree after v0.19.2. The work named
busy-* fills a quota of 5 CPUs, and the work named idle-* waits for 6 more.
"""

import json
from pathlib import Path

from migration import stateful_sets
from testbed import eventually, jobs, kinds, kueue_like, objects, queues, webhook, workloads
from testbed.job_objects import PREFIX

RECORDED = [json.loads(line) for line in Path(__file__).with_name("kueue_objects.jsonl").read_text().splitlines()]
POOL = {"pool": "general"}


def recorded(kind, prefix=""):
    return [obj for obj in RECORDED if obj["kind"] == kind and obj["metadata"]["name"].startswith(prefix)]


def uids(found):
    return {obj["metadata"]["uid"] for obj in found}


def test_what_ran_runs_on_and_what_waited_starts(plane, api, start_controller):
    api.create_all(objects.resource_flavor("default", POOL), objects.cluster_queue("team", {"default": {"cpu": 5}}),
                   objects.local_queue("main", "team"), objects.node("node", {"cpu": 64}, labels=POOL))
    for obj in RECORDED:  # names and owners depend on their UIDs
        plane.store(obj)
    controller = start_controller(*webhook.flags())
    try:
        webhook.wait_until_called(api)
        eventually(lambda: queues.counts(api, "ClusterQueue", "team"), (5, 3, 3))
        queues.set_quotas(api, "team", {"default": {"cpu": 11}})
        jobs.expect_pods(api, busy="Running " * 5, idle="Pending " * 5)
        eventually(lambda: api.get("Job", "idle-job")["spec"]["suspend"], False)
        assert all(pod["spec"]["nodeSelector"] == POOL for pod in api.list("Pod"))
        assert uids(api.list("Workload")) == uids(recorded("Workload"))
        assert set(workloads.states(api).values()) == {"Admitted"}

        # Kueue leaves a StatefulSet's template with no label, so its next pod has only the annotation.
        [stateful_set], [lost, _] = recorded("StatefulSet", "busy"), recorded("Pod", "busy-set")
        api.request("DELETE", kinds.path("Pod", "busy-set-0"), {"gracePeriodSeconds": 0})
        template = stateful_set["spec"]["template"]
        metadata = {**template["metadata"], **{key: lost["metadata"][key] for key in ("name", "ownerReferences")},
                    "labels": {**template["metadata"]["labels"], "statefulset.kubernetes.io/pod-name": "busy-set-0"}}
        created = api.create({**objects.manifest("Pod", ""), "metadata": metadata, "spec": template["spec"]})
        assert jobs.pod_state(created) == "Gated"
        eventually(lambda: api.get("Pod", "busy-set-0")["spec"]["nodeSelector"], POOL)
        assert uids(api.list("Workload")) == uids(recorded("Workload"))
    finally:
        controller.stop()
        webhook.unregister(api)


def test_the_shape_that_the_move_back_gives_is_kueues_own():
    [stateful_set], pods = recorded("StatefulSet", "busy"), recorded("Pod", "busy-set")
    name = kueue_like.workload_name(stateful_set)
    assert recorded("Workload", name)
    for pod in pods:
        entries = {**pod["metadata"]["labels"], **pod["metadata"]["annotations"]}
        assert entries.items() >= kueue_like.stateful_set_member(name, 2).items()
    assert stateful_set["spec"]["template"]["metadata"]["annotations"] == {
        f"{PREFIX}pod-suspending-parent": "statefulset"}
    assert stateful_sets.plan(stateful_set, pods, recorded("Workload")) == (name, None, [], None)
