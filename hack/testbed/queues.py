"""Sets up queues for tests of admission."""

from typing import Any, Optional, Union

from testbed import objects
from testbed.client import Client, Object
from testbed.waiting import eventually

Cpu = Union[objects.Quantity, Object]


def create_queue(api: Client, name: str = "main", *, cpu: Cpu = 4, quotas: objects.Quotas = None,
                 cohort: Optional[str] = None, **spec: Any) -> None:
    """A ClusterQueue and a LocalQueue, both called `name`, and the flavors that are missing.

    Without `quotas` it has `cpu` in the flavor "default".
    """
    quotas = quotas or {"default": {"cpu": cpu}}
    known = {flavor["metadata"]["name"] for flavor in api.list("ResourceFlavor")}
    api.create_all(*(objects.resource_flavor(flavor) for flavor in quotas if flavor not in known),
                   objects.cluster_queue(name, quotas, cohort=cohort, **spec), objects.local_queue(name, name))


def open_queue(api: Client, name: str = "main", **options: Any) -> None:
    """As create_queue, and waits until a running cohortd knows all of it, since each kind has a watch of its own."""
    create_queue(api, name, **options)
    wait_until_active(api, name)


def wait_until_active(api: Client, local_queue: str, namespace: Optional[str] = None) -> None:
    eventually(lambda: api.reason("LocalQueue", local_queue, "Active", namespace), ("True", "Ready"), timeout=30)


def set_quotas(api: Client, name: str, quotas: objects.Quotas) -> None:
    """Returns once cohortd has seen the change."""
    changed = api.patch("ClusterQueue", name, {"spec": {"resourceGroups": objects.resource_groups(quotas)}})
    eventually(lambda: int(api.status("ClusterQueue", name)["observedGeneration"]), changed["metadata"]["generation"])


def counts(api: Client, kind: str, name: str = "main") -> tuple[int, int, int]:
    """The pending, reserving and admitted Workloads of a ClusterQueue or a LocalQueue."""
    status = api.status(kind, name)
    return status["pendingWorkloads"], status["reservingWorkloads"], status["admittedWorkloads"]
