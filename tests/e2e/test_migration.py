"""hack/migrate_from_kueue.py and hack/migrate_to_kueue.py."""

import json
import re

import pytest

from testbed import chart, eventually, job_objects, kinds, kueue_like, objects, scripts, webhook
from testbed.figures import figures
from testbed.objects import manifest
from testbed.paths import ROOT

GROUP = kinds.KUEUE_GROUP
QUOTA = {"default": {"cpu": 4}}
POD_SETS = [{"name": "main", "count": 1, "template": {"spec": {"containers": [objects.container("c", {"cpu": 1})]}}}]
ADMISSION = {"clusterQueue": "queue", "podSetAssignments": [
    {"name": "main", "count": 1, "flavors": {"cpu": "default"}, "resourceUsage": {"cpu": "1"}}]}
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
VISIBILITY = f"v1beta2.visibility.{GROUP}"
USUAL = "metrics,pods-ready,visibility,webhooks"
KUBECONFIG = {"location": "east", "locationType": "Secret"}

# kind, the spec in old spellings, and what that must become
RESPELLINGS = [
    ("Cohort", {"parent": "team"}, {"parentName": "team"}),
    ("ClusterQueue",
     {"cohort": "team", "admissionChecks": ["a", "b"],
      "flavorFungibility": {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}},
     {"cohortName": "team", "admissionChecksStrategy": {"admissionChecks": [{"name": "a"}, {"name": "b"}]},
      "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "MayStopSearch"}}),
    ("MultiKueueCluster", {"kubeConfig": KUBECONFIG}, {"clusterSource": {"kubeConfig": KUBECONFIG}}),
    ("AdmissionCheck", {"controllerName": "c", "retryDelayMinutes": 7}, {"controllerName": "c"}),
    ("Workload",
     {"podSets": POD_SETS, "priority": 5, "priorityClassName": "high",
      "priorityClassSource": f"{GROUP}/workloadpriorityclass"},
     {"podSets": POD_SETS, "priority": 5,
      "priorityClassRef": {"group": GROUP, "kind": "WorkloadPriorityClass", "name": "high"}}),
]


@pytest.fixture
def run_script(tmp_path):
    return lambda script, plane, *flags, status=0: scripts.run(script, plane, tmp_path, *flags, status=status)


@pytest.fixture
def migrate(run_script, tmp_path):
    return lambda direction, plane, *flags, status=0: run_script(
        f"migrate_{direction}_kueue.py", plane, f"--backup-dir={tmp_path}/backups", *flags, status=status)


def deploy(api, namespace, name):
    [deployment] = [obj for obj in chart.render() if obj["kind"] == "Deployment"]
    deployment["metadata"] = {"name": name}
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    api.request("POST", path, deployment)
    return lambda: api.request("GET", f"{path}/{name}")["spec"]["replicas"]


def add_webhook(api, name, namespace):
    api.request("POST", WEBHOOKS, {"metadata": {"name": name}, "webhooks": [{
        "name": "check.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "failurePolicy": "Ignore", "clientConfig": {"service": {**kueue_like.SERVICE, "namespace": namespace}},
        "rules": [{"apiGroups": [GROUP], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["workloads"]}],
    }]})


def names(api, path):
    return {obj["metadata"]["name"] for obj in api.request("GET", path)["items"]}


def everything(api):
    return {kind: api.list(kind) for kind in kinds.KUEUE_KINDS}


def crds(api):
    return {crd["metadata"]["uid"]: crd["spec"] for crd in api.list("CustomResourceDefinition")}


def apply_as_kueue(api, name, status):
    return api.request("PATCH", kinds.path("Workload", name) + "/status", manifest("Workload", name, status=status),
                       query={"fieldManager": "kueue-admission", "force": "true"},
                       content_type="application/apply-patch+yaml")


def placed(**assignment):
    return {**ADMISSION, "podSetAssignments": [
        {**ADMISSION["podSetAssignments"][0], "topologyAssignment": {"levels": ["block", "rack"], **assignment}}]}


def set_up_kueue(plane):
    api = plane.client
    kueue_like.install(plane)
    api.create_all(
        objects.resource_flavor("default"), objects.cohort("team", QUOTA), objects.local_queue("main", "queue"),
        objects.cluster_queue("queue", QUOTA, cohort="team"), manifest("WorkloadPriorityClass", "high", value=5),
        objects.multikueue_cluster("west", "west"), objects.multikueue_config("workers", "west"),
        manifest("Workload", "running", spec={"queueName": "main", "podSets": POD_SETS}))
    apply_as_kueue(api, "running", {"admission": ADMISSION})
    add_webhook(api, "kueue", kueue_like.NAMESPACE)
    add_webhook(api, "policy-engine", "policies")
    api.request("POST", API_SERVICES, {"metadata": {"name": VISIBILITY}, "spec": {
        "group": f"visibility.{GROUP}", "version": "v1beta2", "service": kueue_like.SERVICE,
        "groupPriorityMinimum": 100, "versionPriority": 100}})
    api.create_all(*kueue_like.installation(configuration()))
    return lambda: api.get("Deployment", kueue_like.DEPLOYMENT, kueue_like.NAMESPACE)["spec"]["replicas"]


def configuration(**settings):
    return {"apiVersion": f"config.{GROUP}/v1beta2", "kind": "Configuration",
            "integrations": {"frameworks": ["batch/job", "pod", "deployment", "statefulset"]}, **settings}


def findings(output):
    """What a preflight printed, by topic, with its lines joined."""
    found = {}
    for topic, text in re.findall(r"^\[([\w-]+)\] (.*(?:\n .*)*)", output, re.MULTILINE):
        found[topic] = " ".join([found.get(topic, ""), *text.split()])
    return found


@pytest.mark.tools
def test_there_and_back_again(private_plane, start_controller, migrate, run_script, tmp_path):
    plane = private_plane(crds=False)
    api = plane.client
    kueue_replicas = set_up_kueue(plane)
    original, kueues_crds = everything(api), crds(api)

    assert "the CRDs are Kueue's" in run_script("uninstall.py", plane, status=1)
    assert "pass --namespace kueue-system" in migrate("from", plane, "--namespace=wrong", status=1)
    output = migrate("from", plane, status=1)
    assert findings(output).keys() == set(USUAL.split(",")) and f"--accept {USUAL}" in output
    assert "Found no MutatingWebhookConfiguration" in findings(output)["webhooks"]
    assert "--accept metrics," in migrate("from", plane, "--accept=webhooks,visibility", status=1)
    assert "No field would be lost" in migrate("from", plane, "--dry-run", f"--accept={USUAL}")
    assert (kueue_replicas(), crds(api)) == (1, kueues_crds) and not (tmp_path / "backups").exists()
    api.create(kueue_like.lease(seconds=3600))
    assert "is still held" in migrate("from", plane, "--force", "--timeout=0", status=1)
    assert (kueue_replicas(), crds(api)) == (0, kueues_crds)
    [backup] = (tmp_path / "backups").glob("kueue-*.json")

    api.patch("Lease", kueue_like.LEASE, {"spec": {"holderIdentity": ""}}, kueue_like.NAMESPACE)
    assert "Writing the CRD" in migrate("from", plane, "--force")
    assert "Writing" not in migrate("from", plane)
    assert crds(api).keys() == kueues_crds.keys()
    assert [spec["conversion"] for spec in crds(api).values()] == [{"strategy": "None"}] * len(kueues_crds)
    assert everything(api) == original
    assert names(api, WEBHOOKS) == {"policy-engine"} and VISIBILITY not in names(api, API_SERVICES)

    controller = start_controller(*webhook.flags(), plane=plane)
    webhook.wait_until_called(api)
    eventually(lambda: figures(api, "team", "nominal"), ("8",))
    eventually(lambda: api.condition("ClusterQueue", "queue", "WithinLimits"))
    controller.stop()
    cohortd_replicas = deploy(api, chart.NAMESPACE, "cohortd")
    for kind, old, _ in RESPELLINGS:
        # An apply converts to the version of every earlier writer, and Kueue's webhook is not here to do that.
        version = "v1beta2" if kind == "Workload" else "v1beta1"
        api.create({**manifest(kind, "old", labels={"kept": "yes"}, spec=old), "apiVersion": f"{GROUP}/{version}"})
    api.patch_status("Workload", "old", {"admission": placed(domains=[{"values": ["b1", "r2"], "count": 1}]),
                                         "accumulatedPastExexcutionTimeSeconds": 9})
    specs = {kind: [obj["spec"] for obj in found if "spec" in obj] for kind, found in original.items()}

    assert "Rewriting" in migrate("to", plane, f"--crds={backup}")
    assert cohortd_replicas() == 0 and crds(api) == kueues_crds
    eventually(lambda: webhook.probe(api), "untouched")
    eventually(lambda: "status" not in api.get("ResourceFlavor", "default"), what="Kueue's schema to take effect")
    after = everything(api)
    for kind, _, new in RESPELLINGS:
        obj = api.get(kind, "old")
        assert {field: obj["spec"].get(field) for field in new} == new and obj["metadata"]["labels"] == {"kept": "yes"}
    assert specs == {kind: [obj["spec"] for obj in found if "spec" in obj and obj["metadata"]["name"] != "old"]
                     for kind, found in after.items()}
    assert api.get("AdmissionCheck", "old")["metadata"]["annotations"] == {"cohortd.io/retry-delay-minutes": "7"}
    assert api.status("Workload", "old") == {"accumulatedPastExecutionTimeSeconds": 9, "admission": placed(slices=[{
        "domainCount": 1, "podCounts": {"individual": [1]},
        "valuesPerLevel": [{"individual": {"roots": ["b1"]}}, {"individual": {"roots": ["r2"]}}]}])}
    assert "WithinLimits" not in json.dumps(api.status("ClusterQueue", "queue"))

    assert "Writing" not in migrate("to", plane, f"--crds={backup}")
    assert everything(api) == after
    # Kueue can evict what another admitted.
    assert "admission" not in apply_as_kueue(api, "old", {"clusterName": "x"})["status"]

    require_every_difference_is_listed(plane, migrate, tmp_path)
    require_a_newer_kueue_is_refused(plane, migrate)


def require_every_difference_is_listed(plane, migrate, tmp_path):
    api = plane.client
    api.create({**manifest("CustomResourceDefinition", "mxjobs.kubeflow.org"), "spec": {
        "group": "kubeflow.org", "scope": "Namespaced", "names": {"kind": "MXJob", "plural": "mxjobs"},
        "versions": [{"name": "v1", "served": True, "storage": True,
                      "schema": {"openAPIV3Schema": {"type": "object"}}}]}})
    eventually(lambda: api.request("POST", "/apis/kubeflow.org/v1/namespaces/default/mxjobs", {
        "apiVersion": "kubeflow.org/v1", "kind": "MXJob",
        "metadata": {"name": "llama", "labels": {objects.QUEUE_LABEL: "main"}}}))
    torch = manifest("Workload", "torch", spec={"queueName": "main", "podSets": POD_SETS})
    torch["metadata"]["ownerReferences"] = [
        {"apiVersion": "kubeflow.org/v1", "kind": "MXJob", "name": "llama", "uid": "1", "controller": True}]
    stretchy = objects.workload("stretchy")
    stretchy["spec"]["podSets"][0]["topologyRequest"] = {"unconstrained": True}
    api.create_all(
        torch, objects.local_queue("default", "queue"),
        objects.cohort("egg", parent="hen"), objects.cohort("hen", parent="egg"),
        manifest("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"}),
        objects.secret("west", kueue_like.NAMESPACE, kubeconfig="x"),
        job_objects.annotated(stretchy, elastic_job="true"))
    apply_as_kueue(api, "torch", {"admission": ADMISSION})
    [settings, _] = kueue_like.installation(configuration(
        integrations={"frameworks": ["batch/job", "kubeflow.org/mxjob", "ray.io/rayjob"]},
        manageJobsWithoutQueueName=True, fairSharing={}, multiKueue={"origin": "hq"}, novelty={"x": "\x1b[2J"},
        waitForPodsReady={"timeout": "1m30s", "blockAdmission": True}, featureGates={"PartialAdmission": False},
        resources={"excludeResourcePrefixes": ["example.com/"]}))
    api.patch("ConfigMap", settings["metadata"]["name"], {"data": settings["data"]}, kueue_like.NAMESPACE)
    before = everything(api), crds(api)

    output = migrate("from", plane, "--dry-run", status=1)
    expected = {
        "checks": ["AdmissionCheck budget"], "defaults": ["LocalQueue default/default"],
        "elastic": ["Workload default/stretchy"], "gates": ["PartialAdmission=false"], "invalid": ["egg"],
        "kinds": ["Workload default/torch (holds quota)", "MXJob default/llama", "statefulset"],
        "multikueue": ["Secret kueue-system/west", "multiKueue.origin is hq"],
        "pods-ready": ["blockAdmission"],
        "settings": ["manageJobsWithoutQueueName", "excludeResourcePrefixes", "fairSharing", "novelty.x"],
        "webhooks": ["Found no ValidatingWebhookConfiguration"]}
    assert {topic: [part for part in parts if part in findings(output).get(topic, "")]
            for topic, parts in expected.items()} == expected, output
    assert "No field would be lost" not in output and "rayjob" not in output and "\x1b" not in output
    assert re.search("Flags for cohortd.*--pods-ready-timeout=90s.* --fair-sharing --multikueue-origin=hq", output)

    (tmp_path / "wrong.json").write_text(json.dumps(objects.namespace("wrong")))
    output = migrate("from", plane, f"--kueue-config={tmp_path}/wrong.json", status=1)
    assert "Could not check Kueue's Configuration" in findings(output)["unchecked"]
    assert (everything(api), crds(api)) == before


def require_a_newer_kueue_is_refused(plane, migrate):
    api = plane.client
    versions = kueue_like.crds()["Cohort"]["spec"]["versions"]
    versions[-1]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["novelty"] = {"type": "string"}
    api.patch("CustomResourceDefinition", f"cohorts.{GROUP}", {"spec": {"versions": versions}})
    eventually(lambda: api.request("PATCH", kinds.path("Cohort", "team"), {"spec": {"novelty": "x"}},
                                   content_type="application/merge-patch+json")["spec"]["novelty"])
    before = crds(api)
    assert "Cohort team: .spec.novelty" in migrate("from", plane, "--force", status=1)
    assert crds(api) == before


def test_a_kueue_that_would_lose_a_field_is_refused_and_nothing_changes(plane, api, migrate, tmp_path):
    api.create_all(objects.cluster_queue("queue", stopPolicy="Hold"), manifest("Cohort", "old", spec={"parent": "a"}))
    older = kueue_like.crds()
    for version in older["ClusterQueue"]["spec"]["versions"]:
        del version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["stopPolicy"]
    (tmp_path / "older.yaml").write_text("\n---\n".join(map(json.dumps, older.values())).join(["---\n", "\n"]))
    before = everything(api), crds(api)

    assert "ClusterQueue queue: .spec.stopPolicy" in migrate("to", plane, f"--crds={tmp_path}/older.yaml", status=1)
    assert "does not hold Kueue's CRD" in migrate("to", plane, f"--crds={ROOT}/crds", status=1)
    assert (everything(api), crds(api)) == before


def test_a_kueue_that_cannot_be_stopped_is_refused(plane, api, migrate):
    api.create(kueue_like.lease(namespace="default", seconds=3600))
    assert f"the Lease default/{kueue_like.LEASE} is held" in migrate("from", plane, status=1)
