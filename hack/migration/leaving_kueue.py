"""The preflight of the move from Kueue: everything that would behave differently under cohortd. It only reads."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

from migration import features, job_kinds, kueue_settings
from migration.cluster import Cluster, MigrationError, Object
from migration.controller import Controller
from migration.crds import GROUP, VERSION, describe
from migration.features import MULTIKUEUE, PROVISIONING, Objects, at, is_unfinished
from migration.report import Report

PLUGIN = "kubectl-cohort"
BUILD = Path(__file__).resolve().parents[2] / "build"
OBJECTS_PER_CHECK = 500
NAMESPACE_LABEL = "cohortd.io/cohort"


def preflight(cluster: Cluster, kueue: Controller, objects: Objects, hooks: list[Object],
              args: argparse.Namespace) -> Report:
    report, settings = Report(), None
    checks = objects.get("AdmissionCheck", [])
    dispatching = {check["metadata"]["name"] for check in checks if at(check, "spec", "controllerName") == MULTIKUEUE}

    with report.checking("Kueue's Configuration"):
        settings = kueue_settings.read(cluster, kueue, args.kueue_config)
        kueue_settings.judge(settings, report, dispatches=bool(dispatching))
    if not kueue.deployment:
        report.add("unchecked", f"There is no Deployment {kueue.name}, so Kueue's --feature-gates are not known, and "
                   "this script cannot stop Kueue.")
    report.add("metrics", "cohortd serves metrics over plain HTTP from its own Service, with no custom labels. Point "
               "Prometheus at it, and see docs/metrics.md for the few that it lacks.")

    job_kinds.check_frameworks(cluster, settings, report)
    job_kinds.check_workloads(objects.get("Workload", []), report)
    jobs = []
    with report.checking("Jobs"):
        jobs = [job for job in cluster.items("/apis/batch/v1/jobs", labelSelector=job_kinds.QUEUE_LABEL)
                if not _has_ended(job)]
    features.check({**objects, "Job": jobs}, report)
    features.check_secrets(cluster, objects, kueue.namespace, args.cohortd_namespace, report)
    features.check_bypassing_pods(cluster, NAMESPACE_LABEL, report)
    _check_hooks(hooks, kueue.namespace, report)
    _check_dispatched(objects.get("Workload", []), dispatching, report)
    _check_other_clients(objects, report)
    with report.checking("for objects that cohortd would find invalid"):
        report.add_if_any("invalid", "cohortd would find these invalid. A queue or cohort that is invalid admits "
                          "nothing:", _find_invalid(objects))
    return report


def _has_ended(job: Object) -> bool:
    return any(condition["type"] in ("Complete", "Failed") and condition["status"] == "True"
               for condition in at(job, "status", "conditions") or [])


def _check_hooks(hooks: list[Object], namespace: str, report: Report) -> None:
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        if not any(hook["kind"] == kind for hook in hooks):
            report.add("webhooks", f"Found no {kind} of Kueue's to remove. If there is one, delete it yourself: with "
                       "Kueue stopped it refuses every new pod and Job.")

    usual = {"matchExpressions": [
        {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", namespace]}]}
    report.add_if_any(
        "webhooks", "These webhooks pass over some objects, and cohortd's takes every one that has the queue label:",
        (f"{describe(hook)}: {webhook['name']}" for hook in hooks for webhook in hook.get("webhooks", [])
         if webhook.get("namespaceSelector") not in (None, {}, usual) or webhook.get("objectSelector")
         or webhook.get("matchConditions")))
    report.add_if_any("visibility", "These go. To have cohortd serve the same API, add --set visibility.enabled=true "
                      "to the helm command:", (describe(hook) for hook in hooks if hook["kind"] == "APIService"))


def _check_dispatched(workloads: list[Object], dispatching: set[str], report: Report) -> None:
    sendable = {kind for name, kind in job_kinds.OURS.items() if name not in job_kinds.NEVER_SENT}
    report.add_if_any(
        "multikueue", "cohortd sends no pods, Deployments or StatefulSets to workers, and other controllers' kinds "
        "only with --config. It would deactivate these, running or not:",
        (describe(workload) for workload in filter(is_unfinished, workloads)
         if dispatching & {check["name"] for check in at(workload, "status", "admissionChecks") or []}
         and not job_kinds.owner_kinds(workload) & sendable))


def _check_other_clients(objects: Objects, report: Report) -> None:
    report.add_if_any(
        "checks", "These checks go on working only if their controller runs apart from Kueue:",
        (f"{describe(check)}: {at(check, 'spec', 'controllerName')}" for check in objects.get("AdmissionCheck", [])
         if at(check, "spec", "controllerName") not in (MULTIKUEUE, PROVISIONING)))
    report.add_if_any(
        "old-api", f"These clients have written through a version before {VERSION}. cohortd accepts every spelling but "
        "converts none, so they would read some fields under their newer names:",
        (f"{entry.get('manager')}, to a {obj['kind']}" for found in objects.values() for obj in found
         for entry in obj["metadata"].get("managedFields", [])
         if entry["apiVersion"] != f"{GROUP}/{VERSION}" and not entry.get("manager", "").startswith("kueue")))


def _find_invalid(objects: Objects) -> list[str]:
    """Asks the plugin, which shares the controller's own rules."""
    plugin = shutil.which(PLUGIN) or shutil.which(PLUGIN, path=BUILD)
    if not plugin:
        raise MigrationError(f"{PLUGIN} is neither on PATH nor in {BUILD}. Run make")
    workloads = list(filter(is_unfinished, objects.get("Workload", [])))
    # The rest are checked together, since a cycle takes several.
    batches = [[obj for kind, found in objects.items() if kind != "Workload" for obj in found]]
    batches += [workloads[start:start + OBJECTS_PER_CHECK] for start in range(0, len(workloads), OBJECTS_PER_CHECK)]
    return [error for batch in batches if batch for error in _check_with(plugin, batch)]


def _check_with(plugin: str, objects: list[Object]) -> list[str]:
    items = [{**{key: value for key, value in obj.items() if key != "status"},
              "metadata": {key: obj["metadata"][key] for key in ("namespace", "name") if key in obj["metadata"]}}
             for obj in objects]
    result = subprocess.run([plugin, "check", "-o", "json", "-f", "-"], capture_output=True, encoding="utf-8",
                            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    try:
        errors = [item for item in json.loads(result.stdout)["items"] if item["severity"] == "error"]
    except ValueError:
        errors = []
    if result.returncode != 0 and not errors:
        raise MigrationError(f"{PLUGIN} failed: {result.stderr.strip()}")
    return [": ".join(filter(None, map(error.get, ("name", "field", "message")))) for error in errors]
