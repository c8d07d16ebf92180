"""A job of each kind that can be suspended, and what its operator would do with it."""

import copy
from typing import Any, Callable, NamedTuple

from testbed import objects
from testbed.client import Client, Object

PodSets = dict[str, tuple[int, Object]]  # by name: the count and the template


class Sample(NamedTuple):
    spec: Object
    suspend: str
    pod_sets: Callable[[Object], PodSets]  # of a spec, as the operator reads it
    charge: dict[str, tuple[int, str]]  # by pod set: the count, and the cpu of all its pods
    running: Object
    suspended: Object
    succeeded: Object = {}  # empty for a kind that never ends
    managed_by: str = "managedBy"


def at(obj: Any, path: str) -> Any:
    for name in path.split("."):
        obj = (obj or {}).get(name)
    return obj


def template(cpu: str, name: str = "main") -> Object:
    return {"spec": {"restartPolicy": "Never", "containers": [objects.container(name, {"cpu": cpu})]}}


def _conditions(**holding: bool) -> Object:
    return {"conditions": [objects.condition(name, holds, name) for name, holds in holding.items()]}


def _patched(base: Object, *, metadata: Object, spec: Object) -> Object:
    merged = copy.deepcopy(base)
    for name in ("labels", "annotations"):
        merged.setdefault("metadata", {}).setdefault(name, {}).update(metadata.get(name, {}))
    merged["spec"].update({name: spec[name] for name in ("nodeSelector", "tolerations") if name in spec})
    return merged


def _kubeflow(field: str, leader: str = "") -> Sample:
    roles = {**({leader: (1, "1")} if leader else {}), "Worker": (2, "500m")}

    def statuses(running: bool) -> Object:
        return {"replicaStatuses": {role: {"active": count * running} for role, (count, _) in roles.items()}}

    return Sample(
        {field: {role: {"replicas": count, "template": template(cpu)} for role, (count, cpu) in roles.items()}},
        "runPolicy.suspend",
        lambda spec: {role.lower(): (found["replicas"], found["template"]) for role, found in spec[field].items()},
        {role.lower(): (count, "1") for role, (count, _) in roles.items()},
        {**_conditions(Running=True), **statuses(True)}, {**_conditions(Suspended=True), **statuses(False)},
        {**_conditions(Succeeded=True), **statuses(False)}, "runPolicy.managedBy")


RAY_CLUSTER = {
    "headGroupSpec": {"rayStartParams": {}, "template": template("1")},
    "workerGroupSpecs": [{"groupName": "Small", "replicas": 2, "minReplicas": 0, "maxReplicas": 2, "numOfHosts": 2,
                          "rayStartParams": {}, "template": template("250m")}]}
RAY_CHARGE = {"head": (1, "1"), "small": (4, "1")}


def _ray_pod_sets(cluster: Object) -> PodSets:
    return {"head": (1, cluster["headGroupSpec"]["template"]),
            **{group["groupName"].lower(): (group["replicas"] * group["numOfHosts"], group["template"])
               for group in cluster["workerGroupSpecs"]}}


def runtime(name: str = "torch") -> Object:
    return objects.manifest("ClusterTrainingRuntime", name, spec={"mlPolicy": {"numNodes": 1}, "template": {"spec": {
        "replicatedJobs": [{"name": "node", "template": {
            "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
            "spec": {"template": template("100m", "node")}}}]}}})


def _train_pod_sets(spec: Object) -> PodSets:
    [[job]] = [at(patch, "trainingRuntimeSpec.template.spec.replicatedJobs") for patch in spec["runtimePatches"]]
    return {job["name"]: (2, _patched(template("1", "node"), **at(job, "template.spec.template")))}


def _wrapped_pod_sets(spec: Object) -> PodSets:
    [info] = spec["components"][1]["podSetInfos"]
    return {"sample-0": (2, _patched(template("1"), metadata=info, spec=info))}


def _spark_pod_sets(spec: Object) -> PodSets:
    return {name: (count, _patched(template(cpu), metadata=spec[name], spec=spec[name]))
            for name, count, cpu in [("driver", 1, "1"), ("executor", 2, "500m")]}


SAMPLES = {
    "PyTorchJob": _kubeflow("pytorchReplicaSpecs", "Master"),
    "TFJob": _kubeflow("tfReplicaSpecs", "PS"),
    "XGBoostJob": _kubeflow("xgbReplicaSpecs", "Master"),
    "PaddleJob": _kubeflow("paddleReplicaSpecs", "Master"),
    "JAXJob": _kubeflow("jaxReplicaSpecs"),
    "MPIJob": _kubeflow("mpiReplicaSpecs", "Launcher"),
    "TrainJob": Sample(
        {"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 2, "resourcesPerNode": {"requests": {"cpu": "1"}}}},
        "suspend", _train_pod_sets, {"node": (2, "2")},
        {"jobsStatus": [{"name": "node", "active": 1, "ready": 1, "succeeded": 0, "failed": 0, "suspended": 0}]},
        {"jobsStatus": [{"name": "node", "active": 0, "ready": 0, "succeeded": 0, "failed": 0, "suspended": 1}]},
        _conditions(Complete=True)),
    "RayJob": Sample(
        {"entrypoint": "python train.py", "shutdownAfterJobFinishes": True, "submissionMode": "K8sJobMode",
         "rayClusterSpec": RAY_CLUSTER}, "suspend",
        lambda spec: {**_ray_pod_sets(spec["rayClusterSpec"]), "submitter": (1, spec["submitterPodTemplate"])},
        {**RAY_CHARGE, "submitter": (1, "500m")},
        {"jobDeploymentStatus": "Running", "rayClusterStatus": {"state": "ready"}},
        {"jobDeploymentStatus": "Suspended", "rayClusterStatus": None},
        {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}),
    "RayCluster": Sample(RAY_CLUSTER, "suspend", _ray_pod_sets, RAY_CHARGE, {"state": "ready"}, {"state": "suspended"}),
    "RayService": Sample(
        {"rayClusterConfig": RAY_CLUSTER}, "rayClusterConfig.suspend",
        lambda spec: _ray_pod_sets(spec["rayClusterConfig"]), RAY_CHARGE,
        _conditions(Ready=True), _conditions(Ready=False)),
    "AppWrapper": Sample(
        {"components": [
            {"template": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}},
            {"template": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "inner"},
                          "spec": {"parallelism": 2, "completions": 2, "template": template("1")}}}]},
        "suspend", _wrapped_pod_sets, {"sample-0": (2, "2")},
        {"phase": "Running", **_conditions(QuotaReserved=True, PodsReady=True)},
        {"phase": "Suspended", **_conditions(QuotaReserved=False, PodsReady=False)}, {"phase": "Succeeded"}),
    "SparkApplication": Sample(
        {"type": "Scala", "mode": "cluster", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///pi.jar",
         "driver": {"coreRequest": "1", "memory": "512m"},
         "executor": {"instances": 2, "coreRequest": "500m", "memory": "512m"}},
        "suspend", _spark_pod_sets, {"driver": (1, "1"), "executor": (2, "1")},
        {"applicationState": {"state": "RUNNING"}, "executorState": {"one": "RUNNING", "two": "RUNNING"}},
        {"applicationState": {"state": "SUSPENDED"}}, {"applicationState": {"state": "COMPLETED"}}, ""),
    "RenderJob": Sample(
        {"coordinator": template("1"), "pools": [{"name": "gpu", "size": 2, "pod": template("500m")}]}, "policy.paused",
        lambda spec: {"coordinator": (1, spec["coordinator"]),
                      **{pool["name"]: (pool["size"], pool["pod"]) for pool in spec["pools"]}},
        {"coordinator": (1, "1"), "gpu": (2, "1")},
        {"phase": "Rendering", "busy": 3}, {"phase": "Paused", "busy": 0}, _conditions(Rendered=True)),
}

# What makes RenderJob a queued kind.
RENDER_JOB = {
    "apiVersion": "example.com/v1", "kind": "RenderJob", "suspend": "spec.policy.paused", "managedBy": "spec.managedBy",
    "podSets": [{"name": "coordinator", "template": "spec.coordinator"},
                {"forEach": "spec.pools", "nameFrom": "name", "template": "pod", "count": "size"}],
    "succeeded": {"conditions": ["Rendered"]}, "failed": {"field": "status.phase", "in": ["Broken"]},
    "ready": {"field": "status.phase", "in": ["Rendering"]}, "activePods": "status.busy"}

ALL_CRDS = [*SAMPLES, "JobSet", "LeaderWorkerSet", "ClusterTrainingRuntime", "TrainingRuntime"]


def job(kind: str, name: str = "sample", namespace: str = "default", queue: str = "main") -> Object:
    return objects.manifest(kind, name, namespace, {objects.QUEUE_LABEL: queue}, spec=copy.deepcopy(SAMPLES[kind].spec))


def is_suspended(found: Object) -> bool:
    return bool(at(found["spec"], SAMPLES[found["kind"]].suspend))


def owned_by(child: Object, parent: Object) -> Object:
    child["metadata"]["ownerReferences"] = [{
        "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": parent["metadata"]["name"],
        "uid": parent["metadata"]["uid"], "controller": True}]
    return child


def pod_from(parent: Object, name: str, pod_template: Object) -> Object:
    pod = objects.manifest("Pod", name, parent["metadata"]["namespace"], spec=copy.deepcopy(pod_template["spec"]))
    pod["metadata"].update(copy.deepcopy(pod_template.get("metadata", {})))
    return owned_by(pod, parent)


def report(api: Client, found: Object, status: Object) -> None:
    api.patch_status(found["kind"], found["metadata"]["name"], status, found["metadata"]["namespace"])


def run_pods(api: Client, found: Object, node: str = "node") -> list[Object]:
    """As the operator of a job that has been started."""
    sample, name = SAMPLES[found["kind"]], found["metadata"]["name"]
    pods = [pod_from(found, f"{name}-{part}-{index}", pod_template)
            for part, (count, pod_template) in sample.pod_sets(found["spec"]).items() for index in range(count)]
    created = [api.create({**pod, "spec": {**pod["spec"], "nodeName": node}}) for pod in pods]
    report(api, found, sample.running)
    return created


def leader_worker_set(name: str = "sample", replicas: int = 2, namespace: str = "default") -> Object:
    """Each group has a leader of 1 CPU and two workers of half a CPU."""
    return objects.manifest("LeaderWorkerSet", name, namespace, {objects.QUEUE_LABEL: "main"}, spec={
        "replicas": replicas, "rolloutStrategy": {"type": "RollingUpdate"}, "startupPolicy": "LeaderCreated",
        "leaderWorkerTemplate": {"size": 3, "leaderTemplate": template("1"), "workerTemplate": template("500m")}})


def group_pods(found: Object, index: int) -> list[Object]:
    """What the operator and the StatefulSet controller make for one group."""
    name, templates = found["metadata"]["name"], found["spec"]["leaderWorkerTemplate"]
    leader, prefix = f"{name}-{index}", "leaderworkerset.sigs.k8s.io"
    pods = [pod_from(found, leader, templates["leaderTemplate"]),
            *(pod_from(found, f"{leader}-{rank}", templates["workerTemplate"]) for rank in (1, 2))]
    for pod in pods:
        pod["metadata"]["labels"].update({f"{prefix}/name": name, f"{prefix}/group-index": str(index)})
    for pod in pods[1:]:
        pod["metadata"]["annotations"][f"{prefix}/leader-name"] = leader
    return pods
