"""Objects that a looser schema let in must still be read, finished and deleted under crds/."""

import json

import yaml

from testbed import ApiError, eventually
from testbed.objects import (admission_check, cluster_queue, cohort, condition, local_queue, now, pod_set,
                             resource_flavor, workload)
from testbed.paths import ROOT
from testbed.workloads import expect, finish, message, submit

CPU = {"default": {"cpu": 100}}


def loosened(schema):
    """With the same fields and defaults, but no rules, and anything at all in a pod template."""
    if isinstance(schema, list):
        return [loosened(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("x-kubernetes-preserve-unknown-fields"):
        return {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {key: loosened(value) for key, value in schema.items()
            if key not in ("x-kubernetes-validations", "pattern", "maxProperties")}


def marked(**metadata):
    plain = pod_set({"cpu": 1})
    return {**plain, "template": {**plain["template"], "metadata": metadata}}


def running(name, *pod_sets, **status):
    assignments = [{"name": entry["name"], "count": 1, "flavors": {"cpu": "default"}, "resourceUsage": {"cpu": "1"}}
                   for entry in pod_sets]
    return {**workload(name, *pod_sets), "status": {
        "admission": {"clusterQueue": "main", "podSetAssignments": assignments},
        "conditions": [condition("QuotaReserved", True, "QuotaReserved"), condition("Admitted", True, "Admitted")],
        **status}}


INACTIVE = [
    (resource_flavor("spaced", {"gpu": "NVIDIA A100"}), "spec.nodeLabels"),
    (resource_flavor("tainted", nodeTaints=[{"key": "k", "effect": "NoSchedule"}] * 2), "spec.nodeTaints[1]"),
    (cohort("named", {"default": {"@cpu": 1}}), "coveredResources"),
    (cohort("light", fairSharing={"weight": "1n"}), "weight"),
    (cluster_queue("selective", namespaceSelector={"matchLabels": {"a b": "c"}}), "spec.namespaceSelector"),
    (cluster_queue("on-spaced", {"spaced": {"cpu": 1}}), "ResourceFlavor spaced is invalid"),
    (cluster_queue("mistyped", CPU, admissionChecksStrategy={
        "admissionChecks": [{"name": "budget", "onFlavors": ["typo"]}]}), "onFlavors"),
]
RUNNING = [
    running("flexible", *(pod_set({"cpu": 1}, name, min_count=1) for name in "ab")),
    running("counted", pod_set({"cpu": 1, "pods": 1})),
    running("spaced-label", marked(labels={"a b": "c d"})),
    running("numbered-label", marked(labels={"version": 1}, annotations={"debug": True})),
    running("sliced", {**pod_set({"cpu": 1}), "topologyRequest": {"podSetSliceSize": 2}}),
    running("over-reclaimed", pod_set({"cpu": 1}), reclaimablePods=[{"name": "gone", "count": 9}]),
    running("updated", pod_set({"cpu": 1}), admissionChecks=[{
        "name": "budget", "state": "Ready", "message": "", "lastTransitionTime": now(),
        "podSetUpdates": [{"name": "gone", "labels": {"a b": "c"}}]}]),
]


def is_refused(api, obj):
    try:
        api.create({**obj, "metadata": {**obj["metadata"], "name": "probe"}}, dryRun="All")
    except ApiError as error:
        return error.code == 422
    return False


def test_what_is_now_refused_is_named_runs_on_and_can_be_removed(private_plane, start_controller, tmp_path):
    for path in (ROOT / "crds").glob("*.yaml"):
        (tmp_path / f"{path.stem}.json").write_text(json.dumps(loosened(yaml.load(path.read_text(), yaml.CSafeLoader))))
    plane = private_plane(crds=False)
    api = plane.client
    plane.install_crds(tmp_path)
    stored = [obj for obj, _ in INACTIVE] + RUNNING + [workload("waiting", pod_set({"pods": 1}))]
    api.create_all(resource_flavor("default"), admission_check("budget"), cluster_queue("main", CPU),
                   local_queue("main", "main"), *stored)
    specs = [api.get(obj["kind"], obj["metadata"]["name"])["spec"] for obj in stored]

    plane.install_crds()
    for obj in {obj["kind"]: obj for obj in stored}.values():
        eventually(lambda: is_refused(api, obj))
    start_controller(plane=plane)

    assert [api.get(obj["kind"], obj["metadata"]["name"])["spec"] for obj in stored] == specs
    for obj, field in INACTIVE:
        eventually(lambda: api.condition(obj["kind"], obj["metadata"]["name"], "Active"),
                   lambda active: active["status"] == "False" and field in active["message"])
    names = [obj["metadata"]["name"] for obj in RUNNING]
    submit(api, workload("new"))
    expect(api, waiting="Misconfigured", **dict.fromkeys(names, "Admitted"))
    assert "containers[0].resources" in message(api, "waiting")

    for name in names:
        api.patch("Workload", name, {"spec": {"active": False}})
    expect(api, **dict.fromkeys(names, "Evicted"))
    for name in names:
        finish(api, name)
    eventually(lambda: api.status("ClusterQueue", "main")["reservingWorkloads"], 1)

    for obj in stored:
        api.delete(obj["kind"], obj["metadata"]["name"])
    eventually(lambda: {obj["metadata"]["name"] for kind in ("ResourceFlavor", "Cohort", "ClusterQueue", "Workload")
                        for obj in api.list(kind)}, {"default", "main", "new"})
