"""Plays the recorded scenarios of tests/scenarios, whose README gives the format, against a running cohortd."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, Optional, Sequence

from testbed import queues, workloads
from testbed.client import Client, NotFound, Object
from testbed.paths import ROOT
from testbed.waiting import eventually

FOLDER = ROOT / "tests/scenarios"
TIMEOUT = 120  # for one scenario

Outcomes = list[Optional[Object]]  # by step, in the form of "expect"; None for a removal


def families() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.jsonl"))


def load(family: str) -> list[Object]:
    return [json.loads(line) for line in (FOLDER / f"{family}.jsonl").read_text().splitlines()]


def recorded(scenario: Object) -> Outcomes:
    return [step.get("expect") for step in scenario["steps"]]


def play_all(api: Client, scenarios: Sequence[Object], threads: int = 4) -> dict[str, Outcomes]:
    """They share no object, so they run side by side."""
    with ThreadPoolExecutor(threads) as pool:
        return dict(pool.map(lambda scenario: (scenario["name"], play(api, scenario)), scenarios))


def play(api: Client, scenario: Object) -> Outcomes:
    namespace = scenario["name"]
    _set_up(api, scenario)
    outcomes: Outcomes = []
    with contextlib.closing(api.watch("Workload", namespace, timeout=TIMEOUT)) as events:
        for step in scenario["steps"]:
            if "submit" in step:
                outcomes.append(_submit(api, step["submit"], events))
            else:
                with contextlib.suppress(NotFound):
                    api.delete("Workload", step["remove"], namespace)
                outcomes.append(None)
    return outcomes


def _set_up(api: Client, scenario: Object) -> None:
    api.create_all(*scenario["objects"])
    for obj in scenario["objects"]:
        name = obj["metadata"]["name"]
        if obj["kind"] == "LocalQueue":
            queues.wait_until_active(api, name, scenario["name"])
        elif obj["kind"] == "Cohort":
            eventually(lambda: api.status("Cohort", name), timeout=30, what=f"the status of {name}")


def _submit(api: Client, workload: Object, events: Iterator[Object]) -> Object:
    """Deletes victims as they are evicted, until the Workload is admitted or waits for something else."""
    name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
    victims = set()
    api.create(workload)
    for event in events:
        assert event["type"] != "ERROR", event
        if event["type"] == "DELETED":
            continue
        subject, state = event["object"]["metadata"]["name"], workloads.state(event["object"])
        if state == "Evicted" and subject not in victims:
            victims.add(subject)
            api.delete("Workload", subject, namespace)
        elif subject == name and state == "Admitted":
            return {"admitted": _assignments(event["object"]), "preempts": sorted(victims)}
        elif subject == name and state not in ("", "QuotaReserved", "WaitingForPreemptedWorkloads"):
            api.delete("Workload", name, namespace)
            return {"admitted": None, "preempts": sorted(victims)}
    raise AssertionError(f"the watch ended with no decision on {namespace}/{name}")


def _assignments(workload: Object) -> Object:
    return {entry["name"]: {"count": entry["count"], "flavors": entry.get("flavors", {})}
            for entry in workload["status"]["admission"]["podSetAssignments"]}
