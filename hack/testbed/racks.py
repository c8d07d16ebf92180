"""Nodes in blocks and racks, jobs that ask for a place among them, and where their pods are."""

from typing import Any, Optional

from testbed import job_objects, objects
from testbed.client import Client, Object
from testbed.objects import GPU

BLOCK, RACK, HOST = "example.com/block", "example.com/rack", "kubernetes.io/hostname"
POOL = {"pool": "gpu"}
INDEX_LABEL = "batch.kubernetes.io/job-completion-index"


def topology(name: str = "hall", *levels: str) -> Object:
    return objects.manifest("Topology", name, spec={
        "levels": [{"nodeLabel": level} for level in levels or (BLOCK, RACK, HOST)]})


def flavor(name: str = "default", topology_name: str = "hall") -> Object:
    return objects.resource_flavor(name, POOL, topologyName=topology_name)


def node(name: str, gpus: int = 8, **options: Any) -> Object:
    """The name says where it is: b1-r2-n1 is in block b1 and rack r2."""
    block, rack, _ = name.split("-")
    return objects.node(name, {"cpu": 64, "memory": "512Gi", GPU: gpus}, labels={**POOL, BLOCK: block, RACK: rack},
                        **options)


def nodes(**racks: int) -> list[Object]:
    """nodes(r1=2, r2=3) gives so many in each rack of block b1."""
    return [node(f"b1-{rack}-n{number + 1}") for rack, count in racks.items() for number in range(count)]


def asking(job: Object, **annotations: Any) -> Object:
    """asking(job, required_topology=RACK) puts kueue.x-k8s.io/podset-required-topology on a pod or a template."""
    job_objects.annotated(job if job["kind"] == "Pod" else job["spec"]["template"],
                          **{f"podset_{key}": value for key, value in annotations.items()})
    return job


def gang(name: str, pods: int, gpus: int = 8, level: str = RACK, **spec: Any) -> Object:
    """An indexed Job that requires one domain of the level."""
    return asking(job_objects.job(name, pods, {GPU: gpus}, completionMode="Indexed", **spec), required_topology=level)


def places(workload: Object, pod_set: int = 0) -> list[str]:
    """The domain of each pod, in rank order, from the encoding of v1beta2."""
    assigned = workload["status"]["admission"]["podSetAssignments"][pod_set]
    return ["/".join(_value(level, index) for level in part["valuesPerLevel"])
            for part in assigned["topologyAssignment"]["slices"] for index in range(part["domainCount"])
            for _ in range(part["podCounts"].get("universal") or part["podCounts"]["individual"][index])]


def nodes_by_rank(api: Client, job: str, namespace: Optional[str] = None) -> list[str]:
    """Of the Job's running pods."""
    ranked = [(int(pod["metadata"]["labels"][INDEX_LABEL]), pod["spec"]["nodeName"])
              for pod in api.list("Pod", namespace)
              if pod["metadata"]["name"].startswith(job) and pod["status"]["phase"] == "Running"]
    return [name for _, name in sorted(ranked)]


def _value(level: Object, index: int) -> str:
    if "universal" in level:
        return str(level["universal"])
    values = level["individual"]
    return f"{values.get('prefix', '')}{values['roots'][index]}{values.get('suffix', '')}"
