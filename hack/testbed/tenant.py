"""A namespace with a ClusterQueue of its own, seen only through what cohortd and Kueue both show."""

import contextlib
from typing import Any, Callable, TypeVar

from testbed import job_objects, jobs, kinds, objects, workloads
from testbed.client import NotFound, Object
from testbed.site import KUEUE, Site
from testbed.waiting import eventually

T = TypeVar("T")

PATIENCE = 60
GROUP_LABEL = f"{job_objects.PREFIX}pod-group-name"
KUEUES_FINALIZER = f"{job_objects.PREFIX}managed"


class Tenant:
    """The pods "of" a name are those whose own names start with it."""

    def __init__(self, site: Site, name: str) -> None:
        self.site, self.api, self.name = site, site.api, name

    def open(self, cpu: int, **spec: Any) -> None:
        """Makes the LocalQueue "main"."""
        self.quota = cpu
        self.api.create_all(
            objects.namespace(self.name),
            objects.cluster_queue(self.name, {"default": {"cpu": cpu}},
                                  preemption={"withinClusterQueue": "LowerPriority"}, **spec),
            objects.local_queue("main", self.name, namespace=self.name))
        self.wait(lambda: self.api.reason("LocalQueue", "main", "Active", self.name)[0], "True", "the queue")

    def wait(self, probe: Callable[[], T], expected: Any, what: str) -> T:
        __tracebackhide__ = True
        try:
            return eventually(probe, expected, timeout=PATIENCE, what=f"{what}, under {self.site.runs}")
        except AssertionError as error:
            self.site.require_running()
            raise AssertionError(f"{error}\n{self.describe()}") from None

    def describe(self) -> str:
        lines = [f"Pod {pod['metadata']['name']}: {jobs.pod_state(pod)}, gates {pod['spec'].get('schedulingGates')}, "
                 f"finalizers {pod['metadata'].get('finalizers')}" for pod in self.pods()]
        for workload in self.api.list("Workload", self.name):
            lines.append(f"Workload {workload['metadata']['name']}: {workloads.state(workload)}, checks "
                         f"{workload.get('status', {}).get('admissionChecks')}")
        lines += [f"Event on {event['regarding']['name']}: {event['reason']}: {event.get('note')}"
                  for event in self.api.list("Event", self.name)]
        return "\n".join(lines)

    def create(self, *manifests: Object) -> None:
        for manifest in manifests:
            self.api.create({**manifest, "metadata": {**manifest["metadata"], "namespace": self.name}})

    def get(self, kind: str, name: str) -> Object:
        return self.api.get(kind, name, self.name)

    def patch(self, kind: str, name: str, patch: Object) -> None:
        self.api.patch(kind, name, patch, self.name)

    def delete(self, kind: str, name: str) -> None:
        """As kubectl does: with the dependents, and with a pod's own grace period."""
        self.api.request("DELETE", kinds.path(kind, name, self.name), {"propagationPolicy": "Background"})

    def pods(self, of: str = "") -> list[Object]:
        return [pod for pod in self.api.list("Pod", self.name) if pod["metadata"]["name"].startswith(of)]

    def running(self, of: str = "") -> dict[str, str]:
        """UIDs by name."""
        return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in self.pods(of)
                if jobs.pod_state(pod) == "Running"}

    def finish(self, of: str) -> None:
        for name in self.running(of):
            self.site.kubelet.finish(name, self.name)

    def preempt_all(self) -> None:
        """Creates the Job "urgent", with one pod that needs the whole quota."""
        self.create(job_objects.labelled(job_objects.job("urgent", 1, {"cpu": self.quota}), priority_class="high"))

    def reserved(self) -> int:
        """CPUs, as the ClusterQueue reports them."""
        [flavor] = self.api.status("ClusterQueue", self.name)["flavorsReservation"]
        return int(flavor["resources"][0]["total"])

    def expect(self, reserved: int, **wanted: str) -> None:
        """expect(1, a="Gated Running", b="") waits for that reservation, with the pods of each name in those states."""
        __tracebackhide__ = True

        def states() -> tuple[int, dict[str, list[str]]]:
            return self.reserved(), {name: sorted(map(jobs.pod_state, self.pods(name))) for name in wanted}

        self.wait(states, (reserved, {name: sorted(text.split()) for name, text in wanted.items()}), "quota and pods")

    def expect_workloads(self, count: int) -> None:
        __tracebackhide__ = True
        self.wait(lambda: sum(bool(workloads.state(found)) for found in self.api.list("Workload", self.name)), count,
                  "Workloads to be judged")

    def expect_empty(self) -> None:
        __tracebackhide__ = True
        self.wait(lambda: [f"{kind} {found['metadata']['name']}" for kind in ("Job", "Pod", "Workload")
                           for found in self.api.list(kind, self.name)], [], "all work to go")
        self.expect(0)

    def expect_no_leak(self) -> None:
        """Deletes what its user made. Then nothing may be left, and a new Job must get the whole quota."""
        __tracebackhide__ = True
        for kind in ("Job", "Deployment", "StatefulSet"):
            self.api.delete_all(kind, self.name)
        self.api.request("DELETE", kinds.path("Pod", namespace=self.name))
        # Kueue's finalizer keeps the pods of an unfinished group until its Workload is deleted.
        held = [pod["metadata"] for pod in self.pods() if KUEUES_FINALIZER in pod["metadata"].get("finalizers", [])]
        for group in {metadata["labels"].get(GROUP_LABEL) for metadata in held if self.site.runs == KUEUE} - {None}:
            with contextlib.suppress(NotFound):
                self.delete("Workload", group)
        self.expect_empty()
        self.create(job_objects.job("last", 1, {"cpu": self.quota}))
        self.expect(self.quota, last="Running")
