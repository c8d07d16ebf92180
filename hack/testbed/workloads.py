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
    while True:
        workload = api.get("Workload", name)
        patch = {"metadata": {"resourceVersion": workload["metadata"]["resourceVersion"]}, "status": changes(workload)}
        try:
            api.patch("Workload", name, patch, subresource="status")
            return
        except ApiError as error:
            if error.code != 409:
                raise


def _with_conditions(workload: Object, *new: Object) -> list[Object]:
    return list({**conditions(workload), **{condition["type"]: condition for condition in new}}.values())


def finish(api: Client, name: str, reason: str = "Succeeded") -> None:
    edit_status(api, name, lambda workload: {
        "conditions": _with_conditions(workload, objects.condition("Finished", True, reason))})


def give_back(api: Client, name: str) -> None:
    """What Kueue's job reconcilers write once the pods of an evicted Workload have gone."""
    def changes(workload: Object) -> Object:
        reason = conditions(workload)["Evicted"]["reason"]
        return {"admission": None, "conditions": _with_conditions(
            workload, objects.condition("QuotaReserved", False, "Pending"),
            objects.condition("Admitted", False, "NoReservation"),
            objects.condition("Requeued", reason == "Preempted", reason))}

    edit_status(api, name, changes)


def checks(api: Client, name: str) -> dict[str, Object]:
    return {check["name"]: check for check in api.status("Workload", name).get("admissionChecks", [])}


def answer_check(api: Client, name: str, check: str, verdict: str, **fields: Any) -> None:
    answer = {"state": verdict, "lastTransitionTime": objects.now(), **fields}
    edit_status(api, name, lambda workload: {"admissionChecks": [
        {**entry, **answer} if entry["name"] == check else entry for entry in workload["status"]["admissionChecks"]]})
