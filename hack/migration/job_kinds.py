"""The kinds of job that Kueue manages and cohortd does not, and the other way round."""

from typing import Optional

from migration.cluster import Cluster, MigrationError, Object
from migration.crds import GROUP, describe
from migration.features import is_unfinished
from migration.kueue_settings import Settings
from migration.report import Report

QUEUE_LABEL = f"{GROUP}/queue-name"
JOB_SETS = "jobset.x-k8s.io"
# By their names in Kueue's Configuration: the API group and the kind.
OURS = {"batch/job": ("batch", "Job"), f"{JOB_SETS}/jobset": (JOB_SETS, "JobSet"), "pod": ("", "Pod"),
        "deployment": ("apps", "Deployment"), "statefulset": ("apps", "StatefulSet")}
KUEUES_ALONE = [
    "kubeflow.org/jaxjob", "kubeflow.org/mpijob", "kubeflow.org/mxjob", "kubeflow.org/paddlejob",
    "kubeflow.org/pytorchjob", "kubeflow.org/tfjob", "kubeflow.org/xgboostjob",
    "leaderworkerset.x-k8s.io/leaderworkerset", "ray.io/raycluster", "ray.io/rayjob", "ray.io/rayservice",
    "sparkoperator.k8s.io/sparkapplication", "trainer.kubeflow.org/trainjob", "workload.codeflare.dev/appwrapper"]


def owner_kinds(workload: Object) -> set[tuple[str, str]]:
    return {(owner["apiVersion"].rpartition("/")[0], owner["kind"])
            for owner in workload["metadata"].get("ownerReferences", [])}


def check_workloads(workloads: list[Object], report: Report) -> None:
    by_kind: dict[tuple[str, str], list[str]] = {}
    for workload in filter(is_unfinished, workloads):
        holds = "holds quota" if "admission" in workload.get("status", {}) else "waits"
        for kind in owner_kinds(workload) - set(OURS.values()):
            by_kind.setdefault(kind, []).append(f"{describe(workload)} ({holds})")
    for (group, name), found in by_kind.items():
        report.add("kinds", f"cohortd does not manage the kind {name}.{group}. Unless a controller other than Kueue "
                   "does, these jobs are never started or stopped, and keep their quota after they end:", found)


def check_frameworks(cluster: Cluster, settings: Optional[Settings], report: Report) -> None:
    """Without the settings, every kind that Kueue knows is taken to be on."""
    enabled = settings.frameworks if settings else [*OURS, *KUEUES_ALONE]
    for framework in sorted(set(enabled) - OURS.keys()):
        with report.checking(f"the jobs of {framework}"):
            if collection := _collection(cluster, framework):
                jobs = list(map(describe, cluster.items(collection, labelSelector=QUEUE_LABEL)))
                report.add("kinds", f"Kueue manages {framework}, and cohortd does not: new jobs of that kind would "
                           f"run with no regard to quota. {len(jobs)} have the queue label now.", jobs)
    if not settings:
        return
    report.add_if_any("kinds", "integrations.externalFrameworks: cohortd admits the Workloads of these kinds, and "
                      "leaves their jobs' children alone only if a Workload has the name that Kueue would give it:",
                      settings.external_frameworks)
    # Kueue turns "pod" on by itself for the kinds that are made of pods.
    implied = ["pod"] if {"deployment", "statefulset"} & set(enabled) else []
    with report.checking("which kinds cohortd would manage"):
        report.add_if_any("kinds", "Kueue leaves these kinds alone, and cohortd queues them if they have the label:",
                          (name for name in OURS.keys() - {*enabled, *implied}
                           if not name.startswith(JOB_SETS) or _collection(cluster, name)))


def _collection(cluster: Cluster, framework: str) -> Optional[str]:
    """The path that lists a kind, or None if the cluster does not have the kind."""
    group, _, kind = framework.partition("/")
    if not group or not kind or not framework.replace("/", "", 1).replace(".", "").replace("-", "").isalnum():
        raise MigrationError("that is not the name of a kind")
    for version in (cluster.find(f"/apis/{group}") or {}).get("versions", []):
        prefix = f"/apis/{version['groupVersion']}"
        for resource in (cluster.find(prefix) or {}).get("resources", []):
            if resource["kind"].lower() == kind and "/" not in resource["name"]:
                return f"{prefix}/{resource['name']}"
    return None
