"""Builders of API objects. Each returns a plain dict, which the caller may edit before Client.create."""

import time
from typing import Any, Mapping, Optional, Union

from testbed.client import Object
from testbed.kinds import KINDS

GPU = "nvidia.com/gpu"
COHORT_LABEL = "cohortd.io/cohort"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
IMAGE = "registry.example/app:1"

Quantity = Union[str, int]
Resources = Mapping[str, Quantity]
Labels = Optional[Mapping[str, str]]
# flavor -> resource -> its nominal quota, or quota(...)
Quotas = Optional[Mapping[str, Mapping[str, Union[Quantity, Object]]]]


def manifest(kind: str, name: str, namespace: Optional[str] = None, labels: Labels = None, **fields: Any) -> Object:
    metadata = _present(name=name, namespace=namespace, labels=dict(labels) if labels else None)
    return {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": metadata, **fields}


def quota(nominal: Quantity, *, borrow: Optional[Quantity] = None, lend: Optional[Quantity] = None) -> Object:
    return _present(nominalQuota=nominal, borrowingLimit=borrow, lendingLimit=lend)


def resource_groups(quotas: Quotas) -> list[Object]:
    """Puts flavors that list the same resources into one group, in the order given."""
    groups: dict[frozenset[str], Object] = {}
    for flavor, resources in (quotas or {}).items():
        group = groups.setdefault(frozenset(resources), {"coveredResources": list(resources), "flavors": []})
        amounts = {name: amount if isinstance(amount, dict) else quota(amount) for name, amount in resources.items()}
        group["flavors"].append(
            {"name": flavor, "resources": [{"name": name, **amounts[name]} for name in group["coveredResources"]]})
    return list(groups.values())


def cohort(name: str, quotas: Quotas = None, *, parent: Optional[str] = None, **spec: Any) -> Object:
    base = _present(parentName=parent, resourceGroups=resource_groups(quotas) or None)
    return manifest("Cohort", name, spec={**base, **spec})


def cluster_queue(name: str, quotas: Quotas = None, *, cohort: Optional[str] = None, **spec: Any) -> Object:
    """It selects every namespace unless `spec` has a namespaceSelector."""
    base = _present(cohortName=cohort, resourceGroups=resource_groups(quotas) or None, namespaceSelector={})
    return manifest("ClusterQueue", name, spec={**base, **spec})


def local_queue(name: str, cluster_queue: str, *, namespace: str = "default", **spec: Any) -> Object:
    return manifest("LocalQueue", name, namespace, spec={"clusterQueue": cluster_queue, **spec})


def resource_flavor(name: str, node_labels: Labels = None, **spec: Any) -> Object:
    return manifest("ResourceFlavor", name, spec={**_present(nodeLabels=node_labels), **spec})


def multikueue_cluster(name: str, location: str, location_type: str = "Secret") -> Object:
    source = {"kubeConfig": {"location": location, "locationType": location_type}}
    return manifest("MultiKueueCluster", name, spec={"clusterSource": source})


def multikueue_config(name: str, *clusters: str, **spec: Any) -> Object:
    return manifest("MultiKueueConfig", name, spec={"clusters": list(clusters), **spec})


def secret(name: str, namespace: str, **data: str) -> Object:
    return manifest("Secret", name, namespace, stringData=data)


def namespace(name: str, *, cohort: Optional[str] = None, labels: Labels = None) -> Object:
    return manifest("Namespace", name, labels={**_present(**{COHORT_LABEL: cohort}), **(labels or {})})


def node(name: str, allocatable: Resources, *, labels: Labels = None, ready: bool = True, **spec: Any) -> Object:
    resources: Object = {"pods": 110, **allocatable}
    status = {"capacity": dict(resources), "allocatable": resources, "conditions": [node_ready(ready)]}
    return manifest("Node", name, labels={"kubernetes.io/hostname": name, **(labels or {})}, spec=spec, status=status)


def node_ready(ready: bool) -> Object:
    return {"type": "Ready", "status": str(ready), "reason": "KubeletReady" if ready else "KubeletNotReady"}


def container(name: str, requests: Resources, **fields: Any) -> Object:
    # The API server wants a limit equal to the request for anything that cannot be overcommitted.
    limits = {key: value for key, value in requests.items() if "/" in key or key.startswith("hugepages-")}
    return {"name": name, "image": IMAGE, "resources": {"requests": dict(requests), "limits": limits}, **fields}


def pod(name: str, requests: Resources, *, namespace: str = "default", node: Optional[str] = None,
        queue: Optional[str] = None, labels: Labels = None, phase: Optional[str] = None, **spec: Any) -> Object:
    """Without a `phase` it stays Pending, and takes one write to create rather than two."""
    return manifest("Pod", name, namespace, {**_present(**{QUEUE_LABEL: queue}), **(labels or {})},
                    spec={"containers": [container("main", requests)], **_present(nodeName=node), **spec},
                    **_present(status={"phase": phase} if phase else None))


def pod_set(requests: Resources, name: str = "main", *, count: int = 1, min_count: Optional[int] = None,
            **pod_spec: Any) -> Object:
    template = {"spec": {"containers": [container("main", requests)], **pod_spec}}
    return _present(name=name, count=count, minCount=min_count, template=template)


def workload(name: str, *pod_sets: Object, cpu: Quantity = 1, queue: str = "main", namespace: str = "default",
             **spec: Any) -> Object:
    """Without `pod_sets` it has one pod, which asks for `cpu`."""
    return manifest("Workload", name, namespace,
                    spec={"queueName": queue, "podSets": list(pod_sets) or [pod_set({"cpu": cpu})], **spec})


def admission_check(name: str, *, active: bool = True) -> Object:
    return manifest("AdmissionCheck", name, spec={"controllerName": "example.com/check"},
                    status={"conditions": [condition("Active", active, "Active" if active else "Broken")]})


def condition(condition_type: str, status: bool, reason: str) -> Object:
    return {"type": condition_type, "status": str(status), "reason": reason, "message": "", "lastTransitionTime": now()}


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _present(**fields: Any) -> Object:
    return {key: value for key, value in fields.items() if value is not None}
