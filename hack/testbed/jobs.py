"""Reads where real jobs and their pods stand. The pods "of" a name are those whose own names start with it."""

from typing import Optional

from testbed import kinds, workloads
from testbed.client import Client, Object
from testbed.waiting import eventually

TIMEOUT = 45


def pod_state(pod: Object) -> str:
    """Terminating, Gated, or its phase."""
    if "deletionTimestamp" in pod["metadata"]:
        return "Terminating"
    return "Gated" if pod["spec"].get("schedulingGates") else str(pod["status"]["phase"])


def pods(api: Client, name: str, state: Optional[str] = None) -> list[Object]:
    return [pod for pod in api.list("Pod")
            if pod["metadata"]["name"].startswith(name) and state in (None, pod_state(pod))]


def pod_names(api: Client, name: str, state: str = "Running") -> list[str]:
    return [pod["metadata"]["name"] for pod in pods(api, name, state)]


def expect_pods(api: Client, **wanted: str) -> None:
    """expect_pods(api, a="Gated Running", b="") waits until the pods of each name are in just these states."""
    __tracebackhide__ = True

    def states() -> dict[str, list[str]]:
        found = api.list("Pod")
        return {name: sorted(pod_state(pod) for pod in found if pod["metadata"]["name"].startswith(name))
                for name in wanted}

    eventually(states, {name: sorted(text.split()) for name, text in wanted.items()}, timeout=TIMEOUT, what="pods")


def workloads_of(api: Client, name: str) -> list[Object]:
    """Those named after a group, or after a job of any kind whose name starts with `name`."""
    return [found for found in api.list("Workload")
            if found["metadata"]["name"] == name or found["metadata"]["name"].partition("-")[2].startswith(name)]


def workload(api: Client, name: str) -> Object:
    """Waits until it has exactly one."""
    return eventually(lambda: workloads_of(api, name), lambda found: len(found) == 1, timeout=TIMEOUT,
                      what=f"the Workload of {name}")[0]


def expect_workloads(api: Client, **wanted: str) -> None:
    """As expect_pods, with the states of workloads.state."""
    __tracebackhide__ = True
    eventually(lambda: {name: sorted(map(workloads.state, workloads_of(api, name))) for name in wanted},
               {name: sorted(text.split()) for name, text in wanted.items()}, timeout=TIMEOUT, what="Workloads")


def expect_used(api: Client, cpu: int, queue: str = "main") -> None:
    __tracebackhide__ = True
    eventually(lambda: [resource["used"] for flavor in api.status("ClusterQueue", queue)["flavors"]
                        for resource in flavor["resources"] if resource["name"] == "cpu"],
               [str(cpu)], timeout=TIMEOUT, what=f"the CPU that {queue} uses")


def expect_nothing_left(api: Client) -> None:
    """No pod, no Workload, and the quota of the queue "main" back at zero."""
    __tracebackhide__ = True
    eventually(lambda: [(kind, found["metadata"]["name"], found["metadata"].get("finalizers"))
                        for kind in ("Pod", "Workload") for found in api.list(kind)],
               [], timeout=TIMEOUT, what="all pods and Workloads to go")
    expect_used(api, 0)


def expect_event(api: Client, kind: str, name: str, reason: str) -> str:
    """Returns its note. Kubernetes' own Events, of which some have the same reasons, do not count."""
    __tracebackhide__ = True
    return eventually(lambda: notes(api, kind, name, reason), timeout=TIMEOUT, what=f"the Event {reason}")[-1]


def notes(api: Client, kind: str, name: str, reason: str) -> list[str]:
    return [event["note"] for event in api.events(kind, name)
            if event["reason"] == reason and "cohortd" in event.get("reportingController", "")]


def delete(api: Client, kind: str, name: str, policy: str = "Background") -> None:
    """As kubectl does: with the dependents, and with a pod's own grace period."""
    api.request("DELETE", kinds.path(kind, name), {"propagationPolicy": policy})
