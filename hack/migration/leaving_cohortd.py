"""The preflight of the move back: everything that would behave differently under Kueue. It only reads."""

import argparse

from migration import features
from migration.cluster import Cluster
from migration.controller import Controller, flag_value
from migration.features import Objects
from migration.report import Report

# A flag, its default, and the setting in Kueue's Configuration that matches it.
COUNTERPARTS = [
    ("pods-ready", "pods-ready-timeout", None, "waitForPodsReady.timeout"),
    ("multikueue", "multikueue-origin", "multikueue", "multiKueue.origin"),
    ("multikueue", "worker-lost-timeout", "15m", "multiKueue.workerLostTimeout"),
]


def preflight(cluster: Cluster, cohortd: Controller, objects: Objects, args: argparse.Namespace) -> Report:
    report = Report()
    flags = cohortd.arguments() if cohortd.deployment else []
    if cohortd.deployment:
        _check_flags(flags, report)
    else:
        report.add("unchecked", f"There is no Deployment {cohortd.name}, so cohortd's flags are not known, and this "
                   "script cannot stop cohortd. Name it with --namespace and --deployment.")
    features.check(objects, report)
    features.check_secrets(cluster, objects, flag_value(flags, "namespace") or cohortd.namespace, args.kueue_namespace,
                           report)
    features.check_bypassing_pods(cluster, flag_value(flags, "namespace-label") or "cohortd.io/cohort", report)
    report.note("Kueue's integrations.frameworks must list the kinds that you queue. Alone, it has only batch/job.")
    if objects.get("MultiKueueCluster"):
        report.note("Kueue offers a job to all workers at once, and needs more rights there than deploy/worker/ gives: "
                    "see docs/multikueue.md.")
    return report


def _check_flags(flags: list[str], report: Report) -> None:
    if flag_value(flags, "config"):
        report.note("Give Kueue the Configuration that cohortd has.")
    if flag_value(flags, "job-kinds"):
        report.add("kinds", "cohortd has --job-kinds. Kueue neither starts nor stops jobs of those kinds.")
    if "--fair-sharing" in flags:
        report.add("settings", "cohortd has --fair-sharing. Kueue needs fairSharing in its Configuration.")
    for topic, name, default, setting in COUNTERPARTS:
        if (value := flag_value(flags, name)) not in (None, default):
            report.add(topic, f"cohortd has --{name}={value}. Kueue needs {setting} in its Configuration.")
    if flag_value(flags, "pods-ready-timeout"):
        report.add("pods-ready", "Kueue requeues for ever unless waitForPodsReady.requeuingStrategy has "
                   f"backoffLimitCount: {flag_value(flags, 'pods-ready-retries') or 5}. The backoff of "
                   f"{flag_value(flags, 'pods-ready-backoff') or '60s'} is its backoffBaseSeconds.")
    else:
        report.note("Kueue evicts a job whose pods are not ready within 30 minutes, unless its feature gate "
                    "DisableWaitForPodsReady is on.")
