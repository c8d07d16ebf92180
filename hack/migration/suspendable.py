"""Where each kind of job that can be suspended keeps that field."""

import json
from typing import Any, NamedTuple

from migration.cluster import Cluster, Object

SETTINGS = "/api/v1/namespaces/kube-public/configmaps/cohortd-settings"


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str
    suspend: str = "spec.suspend"
    managed_by: str = "spec.managedBy"


def _kubeflow(name: str, version: str = "v1") -> Kind:
    return Kind(f"kubeflow.org/{version}", name, f"{name.lower()}s", "spec.runPolicy.suspend",
                "spec.runPolicy.managedBy")


BUILT_IN = [
    Kind("batch/v1", "Job", "jobs"),
    Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets"),
    *map(_kubeflow, ["JAXJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob"]),
    _kubeflow("MPIJob", "v2beta1"),
    Kind("trainer.kubeflow.org/v1alpha1", "TrainJob", "trainjobs"),
    Kind("ray.io/v1", "RayJob", "rayjobs"),
    Kind("ray.io/v1", "RayCluster", "rayclusters"),
    Kind("ray.io/v1", "RayService", "rayservices", "spec.rayClusterConfig.suspend"),
    Kind("workload.codeflare.dev/v1beta2", "AppWrapper", "appwrappers"),
    Kind("sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications"),
]


def all_kinds(cluster: Cluster) -> list[Kind]:
    """With those that the controller's --job-kinds declares."""
    published = (cluster.find(SETTINGS) or {}).get("data", {}).get("jobKinds", "{}")
    return BUILT_IN + [
        Kind(kind["apiVersion"], kind["kind"], kind.get("plural") or f"{kind['kind'].lower()}s", kind["suspend"],
             kind.get("managedBy") or "spec.managedBy")
        for kind in json.loads(published).get("kinds") or []]


def read(job: Object, path: str) -> Any:
    found: Any = job
    for name in path.split("."):
        found = found.get(name) if isinstance(found, dict) else None
    return found


def resume(job: Object, kind: Kind) -> None:
    parent, _, name = kind.suspend.rpartition(".")
    read(job, parent)[name] = False
