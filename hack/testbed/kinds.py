"""The REST path of each kind that the client knows."""

from typing import NamedTuple, Optional

KUEUE_GROUP = "kueue.x-k8s.io"
KUEUE = f"{KUEUE_GROUP}/v1beta2"
RBAC = "rbac.authorization.k8s.io/v1"
DRA = "resource.k8s.io/v1"


class Kind(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool


KINDS = {
    "AdmissionCheck": Kind(KUEUE, "admissionchecks", False),
    "ClusterQueue": Kind(KUEUE, "clusterqueues", False),
    "Cohort": Kind(KUEUE, "cohorts", False),
    "LocalQueue": Kind(KUEUE, "localqueues", True),
    "MultiKueueCluster": Kind(KUEUE, "multikueueclusters", False),
    "MultiKueueConfig": Kind(KUEUE, "multikueueconfigs", False),
    "ProvisioningRequestConfig": Kind(KUEUE, "provisioningrequestconfigs", False),
    "ResourceFlavor": Kind(KUEUE, "resourceflavors", False),
    "Topology": Kind(KUEUE, "topologies", False),
    "Workload": Kind(KUEUE, "workloads", True),
    "WorkloadPriorityClass": Kind(KUEUE, "workloadpriorityclasses", False),
    "UsageRecord": Kind("cohortd.io/v1", "usagerecords", False),
    "Namespace": Kind("v1", "namespaces", False),
    "Node": Kind("v1", "nodes", False),
    "Pod": Kind("v1", "pods", True),
    "PodTemplate": Kind("v1", "podtemplates", True),
    "LimitRange": Kind("v1", "limitranges", True),
    "ConfigMap": Kind("v1", "configmaps", True),
    "Secret": Kind("v1", "secrets", True),
    "ServiceAccount": Kind("v1", "serviceaccounts", True),
    "Service": Kind("v1", "services", True),
    "Job": Kind("batch/v1", "jobs", True),
    "CronJob": Kind("batch/v1", "cronjobs", True),
    "DaemonSet": Kind("apps/v1", "daemonsets", True),
    "Deployment": Kind("apps/v1", "deployments", True),
    "ReplicaSet": Kind("apps/v1", "replicasets", True),
    "StatefulSet": Kind("apps/v1", "statefulsets", True),
    "JobSet": Kind("jobset.x-k8s.io/v1alpha2", "jobsets", True),
    **{name: Kind(api_version, f"{name.lower()}s", name != "ClusterTrainingRuntime") for api_version, names in {
        "kubeflow.org/v1": ["JAXJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob"],
        "kubeflow.org/v2beta1": ["MPIJob"],
        "trainer.kubeflow.org/v1alpha1": ["ClusterTrainingRuntime", "TrainJob", "TrainingRuntime"],
        "ray.io/v1": ["RayCluster", "RayJob", "RayService"],
        "autoscaling.x-k8s.io/v1": ["ProvisioningRequest"],
        "leaderworkerset.x-k8s.io/v1": ["LeaderWorkerSet"],
        "workload.codeflare.dev/v1beta2": ["AppWrapper"],
        "sparkoperator.k8s.io/v1beta2": ["SparkApplication"],
        "example.com/v1": ["RenderJob", "Pipeline"],
    }.items() for name in names},
    "PriorityClass": Kind("scheduling.k8s.io/v1", "priorityclasses", False),
    "DeviceClass": Kind(DRA, "deviceclasses", False),
    "ResourceClaim": Kind(DRA, "resourceclaims", True),
    "ResourceClaimTemplate": Kind(DRA, "resourceclaimtemplates", True),
    "ResourceSlice": Kind(DRA, "resourceslices", False),
    "MutatingWebhookConfiguration": Kind("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", False),
    "ValidatingWebhookConfiguration": Kind("admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", False),
    "Event": Kind("events.k8s.io/v1", "events", True),
    "Lease": Kind("coordination.k8s.io/v1", "leases", True),
    "ClusterRole": Kind(RBAC, "clusterroles", False),
    "ClusterRoleBinding": Kind(RBAC, "clusterrolebindings", False),
    "Role": Kind(RBAC, "roles", True),
    "RoleBinding": Kind(RBAC, "rolebindings", True),
    "APIService": Kind("apiregistration.k8s.io/v1", "apiservices", False),
    "CustomResourceDefinition": Kind("apiextensions.k8s.io/v1", "customresourcedefinitions", False),
}

KUEUE_KINDS = [name for name, kind in KINDS.items() if kind.api_version == KUEUE]
OWN_KINDS = [*KUEUE_KINDS, "UsageRecord"]


def path(kind: str, name: str = "", namespace: Optional[str] = None, api_version: Optional[str] = None) -> str:
    """A named object's namespace defaults to "default"; a collection's to all namespaces."""
    known = KINDS[kind]
    version = api_version or known.api_version
    parts = ["/apis" if "/" in version else "/api", version]
    if known.namespaced and (namespace or name):
        parts += ["namespaces", namespace or "default"]
    return "/".join(part for part in [*parts, known.plural, name] if part)


def etcd_name(kind: str) -> str:
    """What the API server calls its resource in etcd's keys."""
    return "minions" if kind == "Node" else KINDS[kind].plural


def etcd_key(kind: str, name: str, namespace: Optional[str]) -> str:
    group = KINDS[kind].api_version.partition("/")[0] if kind in OWN_KINDS else None
    return "/".join(filter(None, ["/registry", group, etcd_name(kind), namespace, name]))
