"""What the API server accepts, refuses and prints with crds/ applied and no controller."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from testbed import ApiError, eventually, kinds, racks
from testbed.objects import cluster_queue, cohort, local_queue, manifest, quota, resource_flavor
from testbed.paths import ROOT

ALPHA_KINDS = {"Cohort", "MultiKueueCluster", "MultiKueueConfig", "Topology"}
SERVED = [(kind, version) for kind in kinds.KUEUE_KINDS for version in ("v1alpha1", "v1beta1", "v1beta2")
          if version != "v1alpha1" or kind in ALPHA_KINDS]
NOW = "2025-01-01T00:00:00Z"
TEMPLATE = {"spec": {"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": "1"}}}]}}
HIGH = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"}


def condition(condition_type):
    return {"type": condition_type, "status": "True", "reason": "Test", "message": "", "lastTransitionTime": NOW}


def workload(**spec):
    return manifest("Workload", "x", spec={"queueName": "q", "podSets": [{"template": TEMPLATE}], **spec})


def worker(**spec):
    return manifest("MultiKueueCluster", "x", spec=spec)


def group(covered, *flavors):
    return {"coveredResources": covered, "flavors": [
        {"name": name, "resources": [{"name": resource, "nominalQuota": 1} for resource in resources]}
        for name, resources in flavors]}


def checks(*entries):
    return {"admissionChecks": list(entries)}


MINIMAL = {obj["kind"]: obj for obj in [
    manifest("Cohort", "x"),
    manifest("ResourceFlavor", "x"),
    racks.topology("x"),
    cluster_queue("x"),
    local_queue("x", "q"),
    workload(),
    manifest("WorkloadPriorityClass", "x", value=1),
    manifest("AdmissionCheck", "x", spec={"controllerName": "example.com/check"}),
    worker(kubeConfig={"location": "secret"}),
    manifest("MultiKueueConfig", "x", spec={"clusters": ["a"]}),
    manifest("ProvisioningRequestConfig", "x", spec={"provisioningClassName": "x"}),
]}

ACCEPTED = {
    "old parent spelling, with limits": manifest("Cohort", "x", spec={
        **cohort("x", {"f": {"cpu": quota(1, borrow=0, lend=1)}})["spec"], "parent": "p"}),
    "parents that agree": manifest("Cohort", "x", spec={"parent": "p", "parentName": "p"}),
    "old cohort spelling, with limits": manifest("ClusterQueue", "x", spec={
        **cluster_queue("x", {"f": {"cpu": quota(1, borrow=1)}})["spec"], "cohort": "p"}),
    "queue named as its cohort": cluster_queue("x", cohort="x"),
    "old fungibility values": cluster_queue(
        "x", flavorFungibility={"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}),
    "checks that agree": cluster_queue("x", admissionChecks=["a"], admissionChecksStrategy=checks({"name": "a"})),
    "priority classes that agree": workload(priority=1, priorityClassRef=HIGH, priorityClassName="high",
                                            priorityClassSource="kueue.x-k8s.io/workloadpriorityclass"),
    "kubeconfigs that agree": worker(kubeConfig={"location": "a"}, clusterSource={"kubeConfig": {"location": "a"}}),
    "cluster profile": worker(clusterSource={"clusterProfileRef": {"name": "a"}}),
    "a group of the largest size": cohort("x", {f"f{i}": {f"r{j}": 1 for j in range(64)} for i in range(64)}),
    # The controller reports these.
    "mismatched resource names": cohort("x", resourceGroups=[group(["cpu"], ("f", ["memory"]))]),
    "resource in two groups": cohort(
        "x", resourceGroups=[group(["cpu"], ("f", ["cpu"])), group(["cpu"], ("g", ["cpu"]))]),
    "flavor in two groups": cohort("x", resourceGroups=[group(["a"], ("f", ["a"])), group(["b"], ("f", ["b"]))]),
    "lending above nominal": cluster_queue("x", {"f": {"cpu": quota(1, lend=2)}}, cohort="p"),
}

REFUSED = {
    "resource name": (cohort("x", {"f": {"@cpu": 1}}), "coveredResources"),
    "resources out of order": (cohort("x", resourceGroups=[group(["a", "b"], ("f", ["b", "a"]))]), "in the order"),
    "weight of 1n": (cluster_queue("x", fairSharing={"weight": "1n"}), "above 1n"),
    "selector key": (cluster_queue("x", namespaceSelector={"matchLabels": {"a b": "c"}}), "label key"),
    "expression key": (cluster_queue("x", namespaceSelector={"matchExpressions": [
        {"key": "a b", "operator": "Exists"}]}), r"matchExpressions\[0\].key"),
    "check on a flavor that the queue lacks": (cluster_queue(
        "x", {"f": {"cpu": 1}}, admissionChecksStrategy=checks({"name": "a", "onFlavors": ["g"]})), "onFlavors"),
    "check on a flavor, in a queue with none": (
        cluster_queue("x", admissionChecksStrategy=checks({"name": "a", "onFlavors": ["g"]})), "onFlavors"),
    "node label value": (resource_flavor("x", {"gpu": "NVIDIA A100"}), "nodeLabels.gpu"),
    "node label key": (resource_flavor("x", {"@gpu": "a"}), "label key"),
    "taint key": (resource_flavor("x", nodeTaints=[{"key": "@k", "effect": "NoSchedule"}]), r"nodeTaints\[0\].key"),
    "toleration key": (resource_flavor("x", tolerations=[{"key": "a b"}]), r"tolerations\[0\].key"),
    "minCount twice": (
        workload(podSets=[{"template": TEMPLATE, "name": name, "minCount": 1} for name in "ab"]), "at most one"),
    "a request for pods": (workload(podSets=[{"template": {"spec": {"initContainers": [
        {"name": "main", "resources": {"limits": {"pods": 1}}}]}}}]), "limits.pods.*each pod counts as one"),
    "unknown field": (cohort("x", parnet="p"), "unknown field"),
    "own parent": (cohort("x", parent="x"), "its own parent"),
    "own parent, old spelling": (manifest("Cohort", "x", spec={"parent": "x"}), "its own parent"),
    "parents disagree": (manifest("Cohort", "x", spec={"parent": "a", "parentName": "b"}), "disagree"),
    "cohorts disagree": (manifest("ClusterQueue", "x", spec={"cohort": "a", "cohortName": "b"}), "disagree"),
    "checks disagree": (
        cluster_queue("x", admissionChecks=["a"], admissionChecksStrategy=checks({"name": "b"})), "disagree"),
    "checks disagree on flavors": (cluster_queue(
        "x", admissionChecks=["a"], admissionChecksStrategy=checks({"name": "a", "onFlavors": ["f"]})), "disagree"),
    "kubeconfigs disagree": (
        worker(kubeConfig={"location": "a"}, clusterSource={"kubeConfig": {"location": "b"}}), "disagree"),
    "profiles disagree": (
        worker(clusterProfileRef={"name": "a"}, clusterSource={"clusterProfileRef": {"name": "b"}}), "disagree"),
    "priority names disagree": (workload(priority=1, priorityClassRef=HIGH, priorityClassName="low"), "disagree"),
    "priority sources disagree": (
        workload(priority=1, priorityClassRef=HIGH, priorityClassSource="scheduling.k8s.io/priorityclass"), "disagree"),
    "root cohort borrows": (cohort("x", {"f": {"cpu": quota(1, borrow=0)}}), "need a parent"),
    "root cohort lends": (cohort("x", {"f": {"cpu": quota(1, lend=0)}}), "need a parent"),
    "lone queue borrows": (cluster_queue("x", {"f": {"cpu": quota(1, borrow=1)}}), "need a parent"),
    "lone queue lends": (cluster_queue("x", {"f": {"cpu": quota(1, lend=1)}}), "need a parent"),
    "negative limit": (cohort("x", {"f": {"cpu": quota(1, borrow=-1)}}, parent="p"), "borrowingLimit"),
    "negative weight": (cohort("x", fairSharing={"weight": "-1"}), "weight"),
    "resource count": (cohort("x", resourceGroups=[group(["a", "b"], ("f", ["a"]))]), "as many resources"),
    "covered twice": (cohort("x", resourceGroups=[group(["a", "a"], ("f", ["a", "b"]))]), "Duplicate"),
    "resource twice": (cohort("x", resourceGroups=[group(["a", "b"], ("f", ["a", "a"]))]), "Duplicate"),
    "flavor twice": (cluster_queue("x", resourceGroups=[group(["a"], ("f", ["a"]), ("f", ["a"]))]), "Duplicate"),
    "cluster twice": (manifest("MultiKueueConfig", "x", spec={"clusters": ["a", "a"]}), "Duplicate"),
    "pod set twice": (workload(podSets=[{"template": TEMPLATE}] * 2), "Duplicate"),
    "borrow without reclaim": (
        cluster_queue("x", preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}), "reclaimWithinCohort"),
    "idle preference": (cluster_queue("x", flavorFungibility={"preference": "BorrowingOverPreemption"}), "both"),
    "no way to the worker": (worker(), "exactly one"),
    "two ways to the worker": (worker(kubeConfig={"location": "a"}, clusterProfileRef={"name": "a"}), "exactly one"),
    "taint effect": (resource_flavor("x", nodeTaints=[{"key": "k", "effect": "Never"}]), "effect"),
    "toleration without key": (resource_flavor("x", tolerations=[{"value": "v"}]), "needs operator Exists"),
    "Exists with value": (resource_flavor("x", tolerations=[{"operator": "Exists", "value": "v"}]), "no value"),
    "seconds without NoExecute": (
        resource_flavor("x", tolerations=[{"key": "k", "tolerationSeconds": 1}]), "NoExecute"),
    "topology without labels": (resource_flavor("x", topologyName="t"), "nodeLabels"),
    "minCount above count": (workload(podSets=[{"template": TEMPLATE, "count": 1, "minCount": 2}]), "minCount"),
    "class without priority": (workload(priorityClassRef=HIGH), "needs priority"),
    "class in the wrong group": (workload(priority=1, priorityClassRef={**HIGH, "kind": "PriorityClass"}), "group"),
}


@pytest.fixture
def dry_run(shared_plane):
    """Nothing is stored, so these tests need no clean-up."""
    return lambda obj: shared_plane.client.create(obj, dryRun="All")


@pytest.mark.parametrize("kind, version", SERVED)
def test_every_version_is_served_and_stored_as_v1beta2(api, kind, version):
    created = api.create({**MINIMAL[kind], "apiVersion": f"{kinds.KUEUE_GROUP}/{version}"})
    assert api.get(kind, "x").get("spec") == created.get("spec")
    crd = api.get("CustomResourceDefinition", f"{kinds.KINDS[kind].plural}.{kinds.KUEUE_GROUP}")
    assert crd["status"]["storedVersions"] == ["v1beta2"]


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(dry_run, case):
    assert dry_run(ACCEPTED[case])["spec"].keys() >= ACCEPTED[case]["spec"].keys()


@pytest.mark.parametrize("case", REFUSED)
def test_refused(dry_run, case):
    obj, message = REFUSED[case]
    with pytest.raises(ApiError, match=message):
        dry_run(obj)


@pytest.mark.parametrize("amount", [0, 7, 2**63 - 1, "0", "+1", "220M", "0.5Gi", "1e3", "1E", ".5", "5.", "100m"])
def test_quantity_is_kept_as_written(dry_run, amount):
    obj = cohort("x", {"f": {"cpu": amount}})
    assert dry_run(obj)["spec"] == obj["spec"]


@pytest.mark.parametrize("amount", [-1, "-1", "-1Gi", 0.5, "", ".", "1K", "1 Gi", "1GB", "1e", "1e1.5", "lots", True])
def test_bad_quantity_is_refused(dry_run, amount):
    with pytest.raises(ApiError, match="nominalQuota"):
        dry_run(cohort("x", {"f": {"cpu": amount}}))


def test_a_field_with_two_spellings_is_not_defaulted(dry_run):
    assert dry_run(workload())["spec"].keys() == {"queueName", "podSets", "active"}
    assert dry_run(MINIMAL["MultiKueueCluster"])["spec"].keys() == {"kubeConfig"}


@pytest.mark.parametrize("obj, field", [
    (MINIMAL["LocalQueue"], "clusterQueue"),
    (MINIMAL["AdmissionCheck"], "controllerName"),
    (resource_flavor("x", {"k": "v"}, topologyName="t"), "topologyName"),
])
def test_immutable_field(api, obj, field):
    api.create(obj)
    for value in ("other", None):
        with pytest.raises(ApiError, match=f"{field}.*(immutable|Required)"):
            api.patch(obj["kind"], "x", {"spec": {field: value}})


def admit(api):
    api.patch_status("Workload", "x", {
        "admission": {"clusterQueue": "q", "podSetAssignments": [{"name": "main", "flavors": {"cpu": "f"}}]},
        "conditions": [condition("QuotaReserved"), condition("Admitted")]})


@pytest.mark.parametrize("change", [
    {"queueName": "other"},
    {"queueName": None},
    {"podSets": [{"template": TEMPLATE, "count": 2}]},
    {"podSets": [{"template": TEMPLATE, "name": "other"}]},
    {"podSets": [{"template": json.loads(json.dumps(TEMPLATE).replace('"1"', '"8"'))}]},
    {"podSets": [{"template": {**TEMPLATE, "metadata": {"labels": {"k": "v"}}}}]},
    {"podSets": [{"template": {"metadata": {}}}]},
    {"podSets": [{"template": {}}]},
    {"priority": 1, "priorityClassRef": HIGH},
    {"maximumExecutionTimeSeconds": 5},
])
def test_workload_is_frozen_while_it_holds_quota(api, change):
    api.create(workload())
    admit(api)
    with pytest.raises(ApiError, match="while the Workload"):
        api.patch("Workload", "x", {"spec": change})
    api.patch_status("Workload", "x", {"admission": None, "conditions": None})
    assert api.patch("Workload", "x", {"spec": change})["metadata"]["generation"] == 2


@pytest.mark.parametrize("before, after", [
    ({"template": TEMPLATE, "minCount": 1}, {"template": TEMPLATE, "topologyRequest": {}}),
    ({"template": TEMPLATE}, {"template": {"other": {}}}),
    ({"template": {"metadata": {"labels": {"k": "a"}}}}, {"template": {"metadata": {"labels": {"k": "b"}}}}),
    ({"template": {"metadata": {"labels": {"a": ""}}}}, {"template": {"metadata": {"labels": {"b": ""}}}}),
    ({"template": {"metadata": {"annotations": {"k": "a"}}}}, {"template": {"metadata": {"labels": {"k": "a"}}}}),
    ({"template": {"spec": {"overhead": {}}}}, {"template": {"spec": {"initContainers": []}}}),
])
def test_swapping_one_key_for_another_changes_the_pod_sets(api, before, after):
    api.create(workload(podSets=[before]))
    admit(api)
    with pytest.raises(ApiError, match="podSets is immutable"):
        api.patch("Workload", "x", {"spec": {"podSets": [after]}})


def test_admitted_workload_can_be_respelled_reprioritized_and_deactivated(api):
    api.create(workload(priority=1, priorityClassName="high",
                        priorityClassSource="kueue.x-k8s.io/workloadpriorityclass"))
    admit(api)
    for change in ({"priorityClassName": None, "priorityClassSource": None, "priorityClassRef": HIGH},
                   {"priority": 2, "priorityClassRef": {"name": "higher"}},
                   {"active": False}):
        patched = api.patch("Workload", "x", {"spec": change})
    assert patched["metadata"]["generation"] == 4
    assert patched["spec"]["podSets"][0]["template"] == TEMPLATE


def as_typed_client(api, kind, version, unknown, **changes):
    """Reads the object through `version`, and sends it back without the fields of the spec that the version lacks."""
    path = kinds.path(kind, "x", "default" if kind == "Workload" else None).replace("v1beta2", version)
    obj = api.request("GET", path)
    obj["spec"] = {name: value for name, value in {**obj["spec"], **changes}.items() if name not in unknown}
    return api.request("PUT", path, obj)


@pytest.mark.parametrize("version, stored", [
    ("v1beta1", {"priorityClassRef": HIGH}),
    ("v1beta2", {"priorityClassName": "high", "priorityClassSource": "scheduling.k8s.io/priorityclass"}),
])
def test_a_typed_client_deactivates_a_workload_whose_class_it_cannot_see(api, version, stored):
    api.create(workload(priority=7, **stored))
    admit(api)
    with pytest.raises(ApiError, match="priority class"):
        as_typed_client(api, "Workload", version, stored, priority=8)
    with pytest.raises(ApiError, match="priority class"):
        as_typed_client(api, "Workload", {"v1beta1": "v1beta2", "v1beta2": "v1beta1"}[version], stored)
    spec = as_typed_client(api, "Workload", version, stored, active=False)["spec"]
    assert (spec["active"], spec["priority"]) == (False, 7)


@pytest.mark.parametrize("kind, field, value, knows, lacks", [
    ("ClusterQueue", "cohortName", "org", "v1beta2", "v1beta1"),
    ("ClusterQueue", "cohort", "org", "v1beta1", "v1beta2"),
    ("ClusterQueue", "admissionChecks", ["budget"], "v1beta1", "v1beta2"),
    ("Cohort", "parentName", "org", "v1beta2", "v1alpha1"),
    ("Cohort", "parent", "org", "v1alpha1", "v1beta2"),
])
def test_a_typed_client_cannot_lose_a_field_that_it_cannot_see(api, kind, field, value, knows, lacks):
    api.create(manifest(kind, "x", spec={field: value}))
    with pytest.raises(ApiError, match="would be lost"):
        as_typed_client(api, kind, lacks, [field])
    assert field not in as_typed_client(api, kind, knows, [field])["spec"]


ASSIGNMENT = {"name": "main", "count": 4, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": "4"}}
CHECK = {"name": "budget", "state": "Ready", "message": "", "lastTransitionTime": NOW,
         "podSetUpdates": [{"name": "main", "labels": {"k": "v"}}]}


def assigned(**changes):
    return {"admission": {"clusterQueue": "q", "podSetAssignments": [{**ASSIGNMENT, **changes}]}}


def reclaimable(count, name="main"):
    return {"reclaimablePods": [{"name": name, "count": count}]}


def updates(**changes):
    return {"admissionChecks": [{**CHECK, "podSetUpdates": [{"name": "main", **changes}]}]}


def test_a_reservation_can_be_given_back_but_not_rewritten(api):
    api.create(workload(podSets=[{"template": TEMPLATE, "count": 4}]))
    for status, message in [({"conditions": [condition("QuotaReserved")]}, "without an admission"),
                            (assigned(name="other"), "must name a pod set"),
                            (updates(name="other"), "must name a pod set"),
                            (updates(nodeSelector={"a b": "c"}), "label key"),
                            (updates(labels={"k": "a b"}), "labels.k")]:
        with pytest.raises(ApiError, match=message):
            api.patch_status("Workload", "x", status)

    holding = {**assigned(), **reclaimable(2), "conditions": [condition("QuotaReserved")], "admissionChecks": [CHECK]}
    api.patch_status("Workload", "x", holding)
    for status, message in [(assigned(resourceUsage={"cpu": "0"}), "not changed"),
                            (assigned(resourceUsage={"memory": "4"}), "not changed"),
                            (assigned(resourceUsage={}), "not changed"),
                            (assigned(flavors={"cpu": "g"}), "not changed"),
                            (assigned(count=1), "not changed"),
                            ({"admission": {"clusterQueue": "other"}}, "not changed"),
                            ({"admission": {"podSetAssignments": None}}, "not changed"),
                            (reclaimable(1), "lowered"),
                            ({"reclaimablePods": None}, "lowered"),
                            (reclaimable(5), "no more pods"),
                            (updates(labels={"k": "other"}), "immutable while the check is Ready")]:
        with pytest.raises(ApiError, match=message):
            api.patch_status("Workload", "x", status)
    api.patch_status("Workload", "x", reclaimable(3))

    given_back = {"admission": None, "conditions": [{**condition("QuotaReserved"), "status": "False"}]}
    for steps in ([{**given_back, "reclaimablePods": None}], [given_back, reclaimable(1)], [given_back, holding]):
        for status in steps:
            api.patch_status("Workload", "x", status)
        api.patch_status("Workload", "x", holding)


def test_admission_covers_every_pod_set(api):
    api.create(workload(podSets=[{"template": TEMPLATE}, {"template": TEMPLATE, "name": "other"}]))
    with pytest.raises(ApiError, match="one entry for each pod set"):
        admit(api)


FIGURES = dict.fromkeys(["nominal", "used", "allocated", "releasing", "borrowed", "lent", "available", "capacity"], "1")
SUMMARY = {"state": "Borrowing", "parent": "org", "cpu": "12/16", "memory": "40Gi/64Gi", "gpu": "18/16",
           "borrowed": "gpu 2", "lent": "cpu 1"}
MANY = [f"n{index}" for index in range(100)]
MEMBER_STATUS = {
    "observedGeneration": 1,
    "flavors": [{"name": name, "resources": [{"name": "cpu", **FIGURES}]} for name in MANY],
    "pods": {"live": 5, "pending": 1, "unmatched": 0},
    "summary": SUMMARY,
    "fairSharing": {"weightedShare": 2**63 - 1},
}
STATUS = {
    "Cohort": {**MEMBER_STATUS, "workloads": {"admitted": 3, "pending": 2}},
    "ClusterQueue": {**MEMBER_STATUS, "pendingWorkloads": 1, "flavorsUsage": [
        {"name": name, "resources": [{"name": "cpu", "total": "2", "borrowed": "1"}]} for name in MANY]},
    "ResourceFlavor": {"observedGeneration": 1, "nodes": 2, "resources": [
        {"name": name, **dict.fromkeys(["capacity", "allocated", "releasing", "idle", "promised"], "1")}
        for name in MANY]},
    "MultiKueueCluster": {"serverVersion": "v1.34.3", "nodes": 2,
                          "resources": [{"name": "cpu", "capacity": "8", "idle": "1500m"}]},
    "MultiKueueConfig": {"activeClusters": 1, "totalClusters": 2},
}


@pytest.mark.parametrize("kind", STATUS)
def test_status_is_a_subresource_that_keeps_our_fields(api, kind):
    api.create(MINIMAL[kind])
    status = {**STATUS[kind], "conditions": [condition("Active")]}
    patched = api.patch_status(kind, "x", status)
    assert (patched["status"], patched["metadata"]["generation"]) == (status, 1)
    with pytest.raises(ApiError, match="Duplicate"):
        api.patch_status(kind, "x", {"conditions": [condition("Active")] * 2})


def table(text):
    return [re.split(r"\s{2,}", line) for line in text.splitlines()]


def test_cohort_columns(plane, api):
    api.create({**cohort("research", parent="org"), "status": {"summary": SUMMARY}})
    header, row = table(plane.kubectl("get", "cohorts"))
    assert header == ["NAME", "PARENT", "STATE", "CPU", "MEMORY", "GPU", "BORROWED", "LENT", "AGE"]
    assert row[:-1] == ["research", "org", "Borrowing", "12/16", "40Gi/64Gi", "18/16", "gpu 2", "cpu 1"]


def test_queue_column_shows_either_spelling_of_its_cohort(plane, api):
    api.create_all(cluster_queue("new", cohort="a"), manifest("ClusterQueue", "old", spec={"cohort": "b"}))
    assert [row[:2] for row in table(plane.kubectl("get", "cq"))] == [["NAME", "COHORT"], ["new", "a"], ["old", "b"]]


def test_short_names_and_columns_of_every_kind(plane, api):
    api.create_all(*MINIMAL.values())
    listing = plane.kubectl("get", "co,cq,lq,rf,kwl,wpc,ac,mkc,mkconf,prc,topo", "-o", "wide")
    assert set(re.findall(r"^(\w+)\.kueue.x-k8s.io/x ", listing, re.M)) == {kind.lower() for kind in MINIMAL}


@pytest.mark.parametrize("field, text", [
    ("cohort.spec.resourceGroups.flavors.resources.lendingLimit", "others may borrow"),
    ("cohort.status.flavors.resources.lent", "takes from this member"),
    ("clusterqueue.spec.cohort", "v1beta1 spelling"),
])
def test_explain(shared_plane, field, text):
    def explanation():
        try:
            return " ".join(shared_plane.kubectl("explain", field).split())
        except RuntimeError as error:  # OpenAPI is published a moment after a kind is served
            return str(error)

    eventually(explanation, lambda shown: text in shown)


def undescribed(schema, path):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if "description" not in field and name != "metadata":
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


def test_every_field_has_a_description():
    for path in (ROOT / "crds").glob("*.yaml"):
        schema = yaml.safe_load(path.read_text())["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        assert list(undescribed(schema, path.stem)) == []


def test_check_names_only_the_stale_file(tmp_path):
    for folder in ("api/schema", "crds", "hack"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "crds/cohorts.yaml").write_text("edited")
    result = subprocess.run([sys.executable, tmp_path / "hack/gen_crds.py", "--check"], capture_output=True, text=True)
    assert (result.returncode, re.findall(r"crds/\S+", result.stderr)) == (1, ["crds/cohorts.yaml"])


def test_examples_apply(plane, api):
    plane.kubectl("apply", "--validate=strict", "--recursive", "-f", str(ROOT / "examples"))
    assert len(api.list("Cohort")) == 4
    assert api.status("Node", "gpu-1")["allocatable"]["nvidia.com/gpu"] == "8"
