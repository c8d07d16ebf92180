"""Fails if the memory of $COHORTD grows while pods with ever-new names and labels pass through a real API server.

Each round creates a batch of pods and deletes the batch before it, so the cluster is the same size after every round.
Resident memory after the last round must be within 10% of where it stood after the first tenth of the events.
"""

import argparse
import sys
import threading
import time
from typing import Iterator

from benchmarks import machine
from testbed import Client, Controller, ControlPlane, Object, eventually, identity, kinds, objects
from testbed.figures import amount, figures

TEAM = "team"
NODES = 10
TOLERANCE = 0.10


class PodEventCounter(threading.Thread):
    """Counts on a watch of its own, because how many events a deletion makes is up to the server."""

    def __init__(self, api: Client) -> None:
        super().__init__(daemon=True)
        self.events = self.deletions = 0
        self._api = api
        self._version = api.request("GET", kinds.path("Pod"))["metadata"]["resourceVersion"]
        self._done = threading.Event()

    def run(self) -> None:
        while not self._done.is_set():
            for event in self._api.watch("Pod", resource_version=self._version, timeout=2):
                self._version = event["object"]["metadata"]["resourceVersion"]
                self.events += 1
                self.deletions += event["type"] == "DELETED"

    def stop(self) -> None:
        self._done.set()
        self.join()


def create_scene(api: Client) -> None:
    api.create_all(objects.resource_flavor("default"), objects.namespace(TEAM, cohort=TEAM),
                   objects.cohort(TEAM, {"default": {"cpu": 1000}}),
                   *(objects.node(f"node-{index}", {"cpu": 100}) for index in range(NODES)))


def batch(round_number: int, size: int) -> Iterator[Object]:
    """Every string that cohortd might keep is new: the name, the labels, the queue, and some nodes and resources."""
    for index in range(size):
        name = f"pod-{round_number}-{index}"
        requests: objects.Resources = {"cpu": f"{round_number}m", **({} if index % 7 else {f"example.com/{name}": 1})}
        yield objects.pod(name, requests, namespace=TEAM, queue=f"queue-of-{name}",
                          node=f"node-{index % NODES}" if index % 5 else f"node-of-{name}",
                          labels={"round": str(round_number), f"label-of-{name}": f"value-of-{name}"})


def churn(api: Client, controller: Controller, counter: PodEventCounter, events: int, size: int) -> list[int]:
    """Returns resident memory in KiB after each tenth of the events."""
    readings: list[int] = []
    started, round_number = time.monotonic(), 0
    while len(readings) < 10:
        round_number += 1
        api.create_many(batch(round_number, size))
        api.request("DELETE", kinds.path("Pod", namespace=TEAM), {"gracePeriodSeconds": 0},
                    query={"labelSelector": f"round={round_number - 1}"})
        eventually(lambda: counter.deletions, (round_number - 1) * size, timeout=60, what="the round's events")
        controller.require_running()
        if counter.events * 10 >= events * (len(readings) + 1):
            # Each round's pods ask for another amount, so this shows that cohortd has seen every event.
            eventually(lambda: amount("cpu", *figures(api, TEAM, "used")), round_number * size, timeout=60)
            readings.append(controller.memory_kib())
            print(f"{counter.events:8} events  {time.monotonic() - started:5.0f} s  {readings[-1]:7} KiB resident  "
                  f"load {machine.load()}", flush=True)
    return readings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200_000, help="default: %(default)s")
    parser.add_argument("--batch", type=int, default=500, help="pods in a round; default: %(default)s")
    args = parser.parse_args()

    with ControlPlane(audit_log=False, thrifty=False, apiserver_flags=["--delete-collection-workers=4"]) as plane:
        create_scene(plane.client)
        counter = PodEventCounter(plane.client)
        with Controller(identity.controller_kubeconfig(plane), log_path=plane.dir / "cohortd.log") as controller:
            controller.wait_ready()
            counter.start()
            try:
                first, *_, last = churn(plane.client, controller, counter, args.events, args.batch)
            finally:
                counter.stop()

    growth = last / first - 1
    passed = growth <= TOLERANCE
    print(f"{'PASS' if passed else 'FAIL'}: memory went from {first} KiB to {last} KiB ({growth:+.1%}); "
          f"the limit is {TOLERANCE:+.0%}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
