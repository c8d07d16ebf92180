"""What an installed Kueue looks like from outside, made from our own CRDs. No Kueue runs."""

import copy
import functools
import hashlib
from datetime import datetime, timedelta, timezone

import yaml

from testbed import job_objects, kinds, objects
from testbed.client import Object
from testbed.control_plane import ControlPlane, own_crds
from testbed.waiting import eventually

NAMESPACE = "kueue-system"
DEPLOYMENT = "kueue-controller-manager"
LEASE = f"c1f6bfd2.{kinds.KUEUE_GROUP}"
# There is no such Service, so the API server gives up without connecting to anything.
SERVICE = {"namespace": NAMESPACE, "name": "kueue-webhook-service"}

NOT_IN_V1BETA2 = {
    "AdmissionCheck": "spec.retryDelayMinutes",
    "ClusterQueue": "spec.cohort spec.admissionChecks status.observedGeneration status.flavors status.pods "
                    "status.summary status.pendingWorkloadsStatus",
    "Cohort": "spec.parent status.observedGeneration status.flavors status.pods status.workloads status.summary "
              "status.conditions",
    "LocalQueue": "status.flavorUsage status.flavors",
    "MultiKueueCluster": "spec.kubeConfig spec.clusterProfileRef status.serverVersion status.nodes status.resources",
    "MultiKueueConfig": "status",
    "ResourceFlavor": "status",
    "Workload": "spec.priorityClassName spec.priorityClassSource status.accumulatedPastExexcutionTimeSeconds",
}


def crds() -> dict[str, Object]:
    """By kind: v1beta2 spellings only, none of our status, no category, and conversion by a webhook that is down."""
    return {crd["spec"]["names"]["kind"]: _derive(copy.deepcopy(crd)) for crd in _our_crds()}


def install(plane: ControlPlane) -> None:
    """For a plane that was started with crds=False."""
    plane.client.create_all(objects.namespace(NAMESPACE), *crds().values())
    for kind in kinds.KUEUE_KINDS:
        eventually(functools.partial(plane.client.list, kind), [], timeout=60, what=f"{kind} to be served")


def installation(settings: Object, *args: str) -> list[Object]:
    """The ConfigMap that holds Kueue's Configuration, and the Deployment that mounts it."""
    file = "controller_manager_config.yaml"
    deployment = job_objects.replicated("Deployment", DEPLOYMENT, 1, queue=None, namespace=NAMESPACE)
    pod = deployment["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": "settings", "configMap": {"name": "kueue-manager-config"}}]
    pod["containers"][0].update(name="manager", args=[f"--config=/{file}", *args],
                                volumeMounts=[{"name": "settings", "mountPath": f"/{file}", "subPath": file}])
    return [objects.manifest("ConfigMap", "kueue-manager-config", NAMESPACE, data={file: yaml.safe_dump(settings)}),
            deployment]


def workload_name(job: Object) -> str:
    """The only name under which Kueue looks for the Workload of a StatefulSet."""
    kind, name = job["kind"], job["metadata"]["name"]
    text = "\n".join([kind, job["apiVersion"].rpartition("/")[0], name, job["metadata"]["uid"]])
    return f"{kind.lower()}-{name}-{hashlib.sha1(text.encode()).hexdigest()[:5]}"


def stateful_set_member(workload: str, replicas: int) -> dict[str, str]:
    """The labels and annotations without which Kueue deletes a pod of a StatefulSet, or its whole group."""
    return {job_objects.PREFIX + key: value for key, value in {
        "managed": "true", "pod-suspending-parent": "statefulset", "role-hash": "main", "pod-group-name": workload,
        "prebuilt-workload-name": workload, "pod-group-total-count": str(replicas), "pod-group-serving": "true",
        "pod-group-fast-admission": "true"}.items()}


def lease(*, age: float = 0, holder: str = "kueue-1", seconds: int = 15, namespace: str = NAMESPACE,
          name: str = LEASE) -> Object:
    renewed = datetime.now(timezone.utc) - timedelta(seconds=age)
    return objects.manifest("Lease", name, namespace, spec={
        "holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": f"{renewed:%Y-%m-%dT%H:%M:%S.%f}Z"})


def _our_crds() -> list[Object]:
    return [crd for crd in own_crds() if crd["spec"]["group"] == kinds.KUEUE_GROUP]


def _derive(crd: Object) -> Object:
    spec = crd["spec"]
    del crd["metadata"]["labels"], spec["names"]["categories"]
    spec["conversion"] = {"strategy": "Webhook", "webhook": {
        "conversionReviewVersions": ["v1"], "clientConfig": {"service": {**SERVICE, "path": "/convert"}}}}
    spec["versions"] = [version for version in spec["versions"] if version["name"] != "v1alpha1"]
    for version in spec["versions"]:
        del version["additionalPrinterColumns"]
        schema = version["schema"]["openAPIV3Schema"]
        for path in NOT_IN_V1BETA2.get(spec["names"]["kind"], "").split():
            _remove(schema, path.split("."))
        if "status" not in schema["properties"]:
            version.pop("subresources", None)
    return crd


def _remove(schema: Object, path: list[str]) -> None:
    schema.pop("x-kubernetes-validations", None)  # they may name the field
    if len(path) == 1:
        del schema["properties"][path[0]]
    else:
        _remove(schema["properties"][path[0]], path[1:])
