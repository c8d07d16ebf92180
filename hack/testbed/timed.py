"""Sets the annotations of docs/time.md, and reads times back."""

from datetime import datetime
from typing import Any, Optional

from testbed import objects, queues
from testbed.client import Client, Object
from testbed.workloads import conditions


def annotations(**settings: Optional[str]) -> Object:
    """min_run_time="1h" is cohortd.io/min-run-time. None removes a setting."""
    return {"annotations": {f"cohortd.io/{name.replace('_', '-')}": value for name, value in settings.items()}}


def with_settings(obj: Object, **settings: str) -> Object:
    return {**obj, "metadata": {**obj["metadata"], **annotations(**settings)}}


def open_queue(api: Client, settings: dict[str, str], name: str = "main", *, cpu: int = 4, **spec: Any) -> None:
    """As queues.open_queue, with the settings there from the start."""
    if not api.list("ResourceFlavor"):
        api.create(objects.resource_flavor("default"))
    api.create_all(with_settings(objects.cluster_queue(name, {"default": {"cpu": cpu}}, **spec), **settings),
                   objects.local_queue(name, name))
    queues.wait_until_active(api, name)


def workload(name: str, cpu: int, limit: int, **options: Any) -> Object:
    return objects.workload(name, cpu=cpu, maximumExecutionTimeSeconds=limit, **options)


def seconds(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def since(api: Client, name: str, condition_type: str, namespace: Optional[str] = None) -> float:
    return seconds(conditions(api.get("Workload", name, namespace))[condition_type]["lastTransitionTime"])
