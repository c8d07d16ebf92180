"""Checks every version of every Workload against limits, and trusts no figure of cohortd's.

    with QuotaWatcher(api, {("a",): 6, ("a", "b"): 10}):
        ...

Each limit is the CPU that those ClusterQueues may hold together. A watch shows changes in the order in which they were
stored, so a breach is seen however briefly it lasts. Leaving the block raises AssertionError if there was one.
"""

import secrets
import threading
from typing import Mapping

from testbed import kinds, objects, workloads
from testbed.client import Client, Object
from testbed.figures import amount


class QuotaWatcher:
    def __init__(self, api: Client, limits: Mapping[tuple[str, ...], int]) -> None:
        self._api = api
        self._limits = limits
        self._held: dict[str, tuple[str, int]] = {}  # UID -> ClusterQueue, millicores
        self._faults: list[str] = []
        self._last_name = workloads.MARKER + secrets.token_hex(4)
        self._saw_all = False

    def __enter__(self) -> "QuotaWatcher":
        listed = self._api.request("GET", kinds.path("Workload"))
        for workload in listed["items"]:
            self._apply("ADDED", workload)
        self._thread = threading.Thread(target=self._follow, args=[listed["metadata"]["resourceVersion"]], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._api.create(objects.workload(self._last_name, queue="no-such-queue"))
        self._thread.join(30)
        self._api.delete("Workload", self._last_name)
        assert not self._faults, "\n".join(self._faults[:10])
        assert self._saw_all, "the watcher did not see every change"

    def used(self, *queues: str) -> float:
        """In CPUs, as far as the watch has come."""
        return sum(cpu for queue, cpu in self._held.copy().values() if queue in queues) / 1000

    def _follow(self, version: str) -> None:
        while True:
            for event in self._api.watch("Workload", resource_version=version):
                if event["type"] == "ERROR":
                    self._faults.append(f"the watch failed: {event['object']}")
                    return
                if event["object"]["metadata"]["name"] == self._last_name:
                    self._saw_all = True
                    return
                version = event["object"]["metadata"]["resourceVersion"]
                self._apply(event["type"], event["object"])

    def _apply(self, change: str, workload: Object) -> None:
        metadata, admission = workload["metadata"], workload.get("status", {}).get("admission")
        self._held.pop(metadata["uid"], None)
        if change == "DELETED" or not admission or workloads.holds(workload, "Finished"):
            return
        self._held[metadata["uid"]] = admission["clusterQueue"], _millicores(workload)
        for queues, limit in self._limits.items():
            if self.used(*queues) > limit:
                self._faults.append(f"{' and '.join(queues)} hold {self.used(*queues):g} CPUs with a limit of {limit}, "
                                    f"at version {metadata['resourceVersion']} of {metadata['name']}")


def _millicores(workload: Object) -> int:
    """From the spec, for all of its pods."""
    return sum(pod_set["count"] * amount("cpu", container["resources"]["requests"]["cpu"])
               for pod_set in workload["spec"]["podSets"] for container in pod_set["template"]["spec"]["containers"])
