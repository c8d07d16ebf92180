"""Reads where Workloads stand, and acts on them as their owners and check controllers do."""

import secrets
from typing import Any, Callable, Optional

from testbed import objects
from testbed.client import ApiError, Client, Object
from testbed.waiting import eventually

MARKER = "marker-"


def conditions(workload: Object) -> dict[str, Object]:
    return {condition["type"]: condition for condition in workload.get("status", {}).get("conditions", [])}


def holds(workload: Object, condition_type: str) -> bool:
    return bool(conditions(workload).get(condition_type, {}).get("status") == "True")


def state(workload: Object) -> str:
    """Finished; Evicted or Admitted while it has quota; else the reason of QuotaReserved, or "" if there is none."""
    if holds(workload, "Finished"):
        return "Finished"
    for condition_type in ("Evicted", "Admitted"):
        if holds(workload, condition_type) and "admission" in workload["status"]:
            return condition_type
    return str(conditions(workload).get("QuotaReserved", {}).get("reason", ""))


def states(api: Client) -> dict[str, str]:
    """Of all Workloads at one moment, by name."""
    return {workload["metadata"]["name"]: state(workload) for workload in api.list("Workload")}


def expect(api: Client, **wanted: str) -> None:
    """expect(api, a="Admitted", b="WaitingForQuota") waits until these states hold together."""
    __tracebackhide__ = True
    eventually(lambda: {name: found for name, found in states(api).items() if name in wanted}, wanted, timeout=30,
               what="the states of Workloads")


def submit(api: Client, workload: Object, wanted: str = "Admitted") -> Object:
    """Returns the Workload once it is in that state."""
    __tracebackhide__ = True
    name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
    api.create(workload)
    return eventually(lambda: api.get("Workload", name, namespace), lambda found: state(found) == wanted, timeout=30,
                      what=f"{name} to be {wanted}")


def message(api: Client, name: str, namespace: Optional[str] = None) -> str:
    """Why it waits."""
    return str(api.condition("Workload", name, "QuotaReserved", namespace)["message"])


def catch_up(api: Client) -> None:
    """Returns once cohortd has acted on all that it had seen, and on every earlier change to a Workload.

    Watches keep their order and an explanation yields to decisions, so this stands in for a sleep before a check that
    something did not happen. The name of the Workload that it uses starts with MARKER.
    """
    name = MARKER + secrets.token_hex(4)
    submit(api, objects.workload(name, queue="no-such-queue"), "Misconfigured")
    api.delete("Workload", name)


def edit_status(api: Client, name: str, changes: Callable[[Object], Object]) -> None:
    """Merges `changes(workload)` into its status, and loses no write of cohortd's."""
    while not try_status(api, workload := api.get("Workload", name), changes(workload)):
        pass


def try_status(api: Client, workload: Object, status: Object) -> bool:
    """Merges `status` into that of the Workload, unless it has changed since this copy was read."""
    metadata = workload["metadata"]
    patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
    try:
        api.patch("Workload", metadata["name"], patch, metadata["namespace"], subresource="status")
    except ApiError as error:
        if error.code != 409:
            raise
        return False
    return True


def _with_conditions(workload: Object, *new: Object) -> list[Object]:
    return list({**conditions(workload), **{condition["type"]: condition for condition in new}}.values())


def finished(workload: Object, reason: str = "Succeeded") -> Object:
    return {"conditions": _with_conditions(workload, objects.condition("Finished", True, reason))}


def given_back(workload: Object) -> Object:
    """What Kueue's job reconcilers write once the pods of an evicted Workload have gone."""
    reason = conditions(workload)["Evicted"]["reason"]
    return {"admission": None, "conditions": _with_conditions(
        workload, objects.condition("QuotaReserved", False, "Pending"),
        objects.condition("Admitted", False, "NoReservation"),
        objects.condition("Requeued", reason == "Preempted", reason))}


def finish(api: Client, name: str, reason: str = "Succeeded") -> None:
    edit_status(api, name, lambda workload: finished(workload, reason))


def give_back(api: Client, name: str) -> None:
    edit_status(api, name, given_back)


def checks(api: Client, name: str) -> dict[str, Object]:
    return {check["name"]: check for check in api.status("Workload", name).get("admissionChecks", [])}


def answer_check(api: Client, name: str, check: str, verdict: str, **fields: Any) -> None:
    answer = {"state": verdict, "lastTransitionTime": objects.now(), **fields}
    edit_status(api, name, lambda workload: {"admissionChecks": [
        {**entry, **answer} if entry["name"] == check else entry for entry in workload["status"]["admissionChecks"]]})
