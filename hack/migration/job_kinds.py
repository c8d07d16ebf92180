"""The kinds of job that Kueue manages and cohortd does not, and the other way round."""

from typing import Optional

from migration.cluster import Cluster, MigrationError, Object
from migration.crds import GROUP, describe
from migration.features import is_unfinished
from migration.kueue_settings import Settings
from migration.report import Report

QUEUE_LABEL = f"{GROUP}/queue-name"

# By their names in Kueue's Configuration: the API group and the kind.
BUILT_IN = {"batch/job": ("batch", "Job"), "pod": ("", "Pod"), "deployment": ("apps", "Deployment"),
            "statefulset": ("apps", "StatefulSet")}
OURS = {**BUILT_IN, **{f"{group}/{kind.lower()}": (group, kind) for group, names in {
    "jobset.x-k8s.io": ["JobSet"],
    "kubeflow.org": ["JAXJob", "MPIJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob"],
    "leaderworkerset.x-k8s.io": ["LeaderWorkerSet"],
    "ray.io": ["RayCluster", "RayJob", "RayService"],
    "sparkoperator.k8s.io": ["SparkApplication"],
    "trainer.kubeflow.org": ["TrainJob"],
    "workload.codeflare.dev": ["AppWrapper"],
}.items() for kind in names}}
MADE_OF_PODS = {"deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"}
NEVER_SENT = {"pod", "deployment", "statefulset", "sparkoperator.k8s.io/sparkapplication"}
KUEUES_ALONE = ["kubeflow.org/mxjob"]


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
    report.add_if_any("kinds", "integrations.externalFrameworks: without --config, cohortd leaves the children of "
                      "these kinds alone only once their job has a Workload:", settings.external_frameworks)
    # Kueue turns "pod" on by itself for the kinds that are made of pods.
    implied = ["pod"] if MADE_OF_PODS & set(enabled) else []
    with report.checking("which kinds cohortd would manage"):
        report.add_if_any("kinds", "Kueue leaves these kinds alone. Without --config, cohortd queues them if they have "
                          "the label:", (name for name in OURS.keys() - {*enabled, *implied}
                                         if name in BUILT_IN or _collection(cluster, name)))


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
