"""Finds Kueue's Configuration and feature gates, and says what becomes of each setting under cohortd."""

import copy
import json
import posixpath
import re
from pathlib import Path
from typing import Any, Iterator, Optional

from migration.cluster import Cluster, MigrationError, Object
from migration.controller import Controller, flag_value
from migration.crds import GROUP
from migration.report import Report

UNLIMITED_RETRIES = 1000000
SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
FAIR_STRATEGIES = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
ALL_AT_ONCE = f"{GROUP}/multikueue-dispatcher-all-at-once"

# These have no bearing on what happens to work.
OF_THE_PROCESS = ("clientConnection", "controller", "health", "internalCertManagement", "leaderElection", "metrics",
                  "multiKueue.gcInterval", "namespace", "pprofBindAddress", "tls", "visibilityServer", "webhook")
NOT_SUPPORTED = {
    "integrations.podOptions": "every pod with the queue label is queued",
    "multiKueue.clusterProfile": "workers are reached only through a kubeconfig",
    "queueVisibility": "the status of a ClusterQueue does not list its pending Workloads",
}
# What happens unless cohortd is given the file.
ONLY_WITH_THE_FILE = {
    "admissionFairSharing": "LocalQueues are not ordered by their past usage",
    "integrations.labelKeysToCopy": "no labels are copied from a job to its Workload",
    "manageJobsWithoutQueueName": "jobs with no queue label run at once, and those that Kueue suspended stay so",
    "managedJobsNamespaceSelector": "labelled jobs are queued in every namespace but kube-system and cohortd's own",
    "multiKueue.externalFrameworks": "jobs of these kinds are not sent to workers",
    "multiKueue.incrementalDispatcherConfig": "the incremental dispatcher takes three workers at a time",
    "objectRetentionPolicies": "a finished or deactivated Workload is kept as long as its job",
    "resources.deviceClassMappings": "a job that claims devices through DRA waits, since they have no price",
    "resources.excludeResourcePrefixes": "a job that requests such a resource waits until its queue covers it",
    "resources.quotaCheckStrategy": "a job waits until its queue covers every resource that it requests",
    "resources.transformations": "quota is charged for what pods request, as they request it",
    "waitForPodsReady.blockAdmission": "admission goes on while other jobs' pods are not ready",
    "waitForPodsReady.requeuingStrategy.backoffMaxSeconds": "the backoff grows to an hour",
    "waitForPodsReady.requeuingStrategy.timestamp": "a job that timed out is queued by the time of its eviction",
}
AS_IN_COHORTD = {
    "manageJobsWithoutQueueName": False,
    "resources.quotaCheckStrategy": "BlockUndeclared",
    "waitForPodsReady.blockAdmission": False,
    "waitForPodsReady.requeuingStrategy.backoffMaxSeconds": 3600,
    "waitForPodsReady.requeuingStrategy.timestamp": "Eviction",
}
# Gates that change nothing when they are set so, since cohortd behaves like that too.
GATES_AS_IN_COHORTD = {
    **dict.fromkeys(["AdmissionGatedBy", "DisableWaitForPodsReady", "FlavorFungibility", "LendingLimit", "MultiKueue",
                     "MultiKueueBatchJobWithManagedBy", "PartialAdmission", "PrioritySortingWithinCohort",
                     "ReclaimablePods", "TopologyAwareScheduling", "ElasticJobsViaWorkloadSlices",
                     "KueueDRAIntegration"], True),
    **dict.fromkeys(["AdmissionFairSharing", "ConcurrentAdmission", "ElasticJobsViaWorkloadSlicesWithTAS",
                     "FailureRecoveryPolicy", "LocalQueueDefaulting",
                     "MultiKueueClusterProfile", "MultiKueueOrchestratedPreemption", "PriorityBoost",
                     "VisibilityOnDemand", "WorkloadPriorityClassDefaulting"], False),
}


class Settings:
    """A Configuration. Each setting is taken out as it is judged, so that what is left is what nothing has judged."""

    def __init__(self, configuration: Object, gate_flag: str) -> None:
        self._left = configuration
        self.document = copy.deepcopy(configuration)
        self.is_v1beta1 = str(self.take("apiVersion", "")).endswith("/v1beta1")
        self.take("kind")
        self.gates: dict[str, bool] = self.take("featureGates", {})
        for pair in filter(None, gate_flag.split(",")):
            name, _, value = pair.partition("=")
            self.gates[name.strip()] = value.strip().lower() in ("1", "t", "true")
        self.document.setdefault("apiVersion", f"config.{GROUP}/v1beta2")
        if self.gates:
            self.document["featureGates"] = self.gates
        self.frameworks: list[str] = self.take("integrations.frameworks", []) or ["batch/job"]
        self.external_frameworks: list[str] = self.take("integrations.externalFrameworks", [])

    def take(self, path: str, default: Any = None) -> Any:
        *parents, name = path.split(".")
        holder: Any = self._left
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        value = holder.pop(name, None) if isinstance(holder, dict) else None
        if value is not None and default is not None and not isinstance(value, type(default)):
            raise MigrationError(f"{path} has a value of the wrong type: {json.dumps(value)}")
        return default if value is None else value

    def has(self, name: str) -> bool:
        return self._left.get(name) is not None

    def left(self) -> list[str]:
        return list(_leaves(self._left, ""))


def read(cluster: Cluster, kueue: Controller, file: Optional[Path]) -> Settings:
    args = kueue.arguments() if kueue.deployment else []
    if file:
        documents = cluster.read_manifests(file)
    elif not kueue.deployment:
        raise MigrationError(f"there is no Deployment {kueue.name}. Name it with --namespace and --deployment, or "
                             "pass --kueue-config FILE")
    elif path := flag_value(args, "config"):
        documents = cluster.parse_manifests(_mounted_text(cluster, kueue, path))
    else:
        documents = [{"kind": "Configuration"}]
    if [document.get("kind") for document in documents] != ["Configuration"]:
        raise MigrationError(f"{file or 'its file'} does not hold one object of the kind Configuration")
    return Settings(documents[0], flag_value(args, "feature-gates") or "")


def judge(settings: Settings, report: Report, *, dispatches: bool) -> None:
    report.configuration = settings.document
    _judge_pods_ready(settings, report)
    _judge_fair_sharing(settings, report)
    _judge_multikueue(settings, report, dispatches)
    exempt = {"key": "kubernetes.io/metadata.name", "operator": "NotIn"}
    own_namespace = settings.take("namespace", "kueue-system")
    same: Object = {**AS_IN_COHORTD, "managedJobsNamespaceSelector": {
        "matchExpressions": [{**exempt, "values": ["kube-system", own_namespace]}]}}
    for path, consequence in {**NOT_SUPPORTED, **ONLY_WITH_THE_FILE}.items():
        value = settings.take(path)
        if value not in (None, [], same.get(path)):
            topic = "pods-ready" if path.startswith("waitForPodsReady") else "settings"
            verdict = "cohortd has no such setting:" if path in NOT_SUPPORTED else "Without --config,"
            report.add(topic, f"{path} is {json.dumps(value)}. {verdict} {consequence}.")
    report.add_if_any("gates", "cohortd follows Kueue's default gates, for the features it has. With --config it "
                      "follows a few more, and refuses to start with one that it cannot:",
                      (f"{name}={json.dumps(on)}" for name, on in settings.gates.items()
                       if GATES_AS_IN_COHORTD.get(name) != on))
    if unused := [path for path in OF_THE_PROCESS if settings.take(path) is not None]:
        report.note(f"These settings concern only Kueue's own process: {', '.join(unused)}.")
    report.add_if_any("settings", "cohortd has no counterpart to these settings, which this script does not know:",
                      settings.left())


def _judge_pods_ready(settings: Settings, report: Report) -> None:
    # In v1beta1 the section counts only with `enable`. Without one, Kueue's defaults apply in either version.
    if settings.is_v1beta1 and not settings.take("waitForPodsReady.enable", False):
        settings.take("waitForPodsReady")
    if settings.gates.get("DisableWaitForPodsReady"):
        settings.take("waitForPodsReady")
        return
    is_set = settings.has("waitForPodsReady")
    has_old_defaults = is_set and settings.is_v1beta1
    timeout = _seconds(settings.take("waitForPodsReady.timeout", "5m" if has_old_defaults else "0s")) or 1800
    backoff = settings.take("waitForPodsReady.requeuingStrategy.backoffBaseSeconds", 60)
    retries = settings.take("waitForPodsReady.requeuingStrategy.backoffLimitCount", UNLIMITED_RETRIES)
    flags = [f"--pods-ready-timeout={timeout}s", f"--pods-ready-backoff={max(backoff, 1)}s",
             f"--pods-ready-retries={max(retries, 1)}"]
    report.flags += flags
    report.add("pods-ready", f"waitForPodsReady is {'set' if is_set else 'on by default since Kueue v0.19'}: a job "
               f"whose pods are not ready in time is evicted. cohortd does that with --config, or with "
               f"{' '.join(flags)}.")
    if not retries:
        report.add("pods-ready", "waitForPodsReady.requeuingStrategy.backoffLimitCount is 0. Without --config, a job "
                   "is requeued at least once.")
    if has_old_defaults and settings.take("waitForPodsReady.blockAdmission", True):
        report.add("pods-ready", "waitForPodsReady.blockAdmission is true, which is v1beta1's default. Without "
                   f"--config, {ONLY_WITH_THE_FILE['waitForPodsReady.blockAdmission']}.")
    if recovery := _seconds(settings.take("waitForPodsReady.recoveryTimeout", f"{timeout}s")):
        report.add("pods-ready", f"waitForPodsReady.recoveryTimeout is {recovery}s. Without --config, a job "
                   "that was ready once is not timed again.")


def _judge_fair_sharing(settings: Settings, report: Report) -> None:
    is_on = settings.take("fairSharing.enable", False) if settings.is_v1beta1 else settings.has("fairSharing")
    strategies = settings.take("fairSharing.preemptionStrategies", []) or FAIR_STRATEGIES
    if not is_on:
        return
    report.flags.append("--fair-sharing")
    report.add("settings", "fairSharing is on. cohortd shares by weight only with --config or --fair-sharing.")
    if strategies != FAIR_STRATEGIES:
        report.add("settings", f"fairSharing.preemptionStrategies is {json.dumps(strategies)}. Without --config, "
                   f"cohortd uses {' and then '.join(FAIR_STRATEGIES)}.")


def _judge_multikueue(settings: Settings, report: Report, dispatches: bool) -> None:
    origin = settings.take("multiKueue.origin", "") or "multikueue"
    lost = _seconds(settings.take("multiKueue.workerLostTimeout", "15m"))
    dispatcher = settings.take("multiKueue.dispatcherName", ALL_AT_ONCE)
    if origin != "multikueue":
        report.flags.append(f"--multikueue-origin={origin}")
        report.add("multikueue", f"multiKueue.origin is {origin}. Without --config or {report.flags[-1]}, cohortd "
                   "would start every dispatched job again, and delete the jobs of a manager with the default origin.")
    if lost != 900:
        report.flags.append(f"--worker-lost-timeout={max(lost, 1)}s")
        report.add("multikueue", f"multiKueue.workerLostTimeout is {lost}s. cohortd needs {report.flags[-1]}.")
    if dispatcher != ALL_AT_ONCE:
        report.add("multikueue", f"multiKueue.dispatcherName is {dispatcher}. Without --config, cohortd chooses the "
                   "workers itself, as --dispatch says.")
    elif dispatches:
        report.flags.append("--dispatch=all-at-once")
        report.add("multikueue", "Kueue offers a job to all workers at once. cohortd first tries one that has room, "
                   f"unless it has {report.flags[-1]}.")


def _seconds(duration: str) -> int:
    """Of a duration in Go's notation, to the nearest second."""
    parts = re.findall(r"(\d*\.?\d+)([a-zµ]+)", duration)
    if duration != "0" and ("".join(map("".join, parts)) != duration or any(unit not in SECONDS for _, unit in parts)):
        raise MigrationError(f"{duration!r} is not a duration")
    return round(sum(float(number) * SECONDS[unit] for number, unit in parts))


def _leaves(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves(member, f"{path}.{name}" if path else name)
    elif value is not None:
        yield f"{path}: {json.dumps(value)}"


def _mounted_text(cluster: Cluster, kueue: Controller, path: str) -> str:
    """The content of a file in Kueue's container, if a ConfigMap provides it."""
    assert kueue.deployment
    path = posixpath.join("/", path)
    volumes = {volume["name"]: volume for volume in kueue.deployment["spec"]["template"]["spec"].get("volumes", [])}
    for mount in kueue.container().get("volumeMounts", []):
        within = posixpath.relpath(path, mount["mountPath"])
        source = volumes[mount["name"]].get("configMap")
        if within.startswith("..") or not source:
            continue
        file = posixpath.normpath(posixpath.join(mount.get("subPath", ""), within))
        key = {item["path"]: item["key"] for item in source.get("items", [])}.get(file, file)
        config_map = cluster.find(f"/api/v1/namespaces/{kueue.namespace}/configmaps/{source['name']}") or {}
        if key in config_map.get("data", {}):
            return str(config_map["data"][key])
    raise MigrationError(f"no ConfigMap provides {path} to {kueue.name}. Pass --kueue-config FILE")
