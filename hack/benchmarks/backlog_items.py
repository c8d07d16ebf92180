"""What a backlog is made of: bare Workloads of one shape, or Jobs that all differ."""

import hashlib
import uuid
from typing import Iterable, Protocol

from benchmarks import queues
from benchmarks.clones import clone
from benchmarks.stage import Stage
from testbed import Object, kueue_like, objects, workloads

Place = tuple[str, int]  # a name and a team


class Items(Protocol):
    name: str
    kib_each: float  # the goal

    def submit(self, stage: Stage, name: str) -> str:
        """To the first team. Returns the name of its Workload."""

    def copy(self, stage: Stage, name: str, places: Iterable[Place]) -> None:
        """Copies one that was submitted, with all that the controller has made of it."""

    def end(self, stage: Stage, workload: Object) -> None:
        """Makes one write, as when it has run."""


class Workloads:
    name, kib_each = "Workloads", 1.0

    def submit(self, stage: Stage, name: str) -> str:
        stage.api.create(queues.workload(name, 0))
        return name

    def copy(self, stage: Stage, name: str, places: Iterable[Place]) -> None:
        clone(stage.plane, stage.api.get("Workload", name, queues.team(0)),
              ({name: new, queues.team(0): queues.team(team)} for new, team in places))

    def end(self, stage: Stage, workload: Object) -> None:
        metadata = workload["metadata"]
        stage.api.patch_status("Workload", metadata["name"], workloads.finished(workload), metadata["namespace"])


class Jobs:
    name, kib_each = "Jobs", 2.0

    def submit(self, stage: Stage, name: str) -> str:
        return kueue_like.workload_name(stage.api.create(queues.job(name, 0, 0, suspend=True)))

    def copy(self, stage: Stage, name: str, places: Iterable[Place]) -> None:
        job = stage.api.get("Job", name, queues.team(0))
        changes = [self._changes(job, index, *place) for index, place in enumerate(places, 1)]
        clone(stage.plane, job, changes)
        clone(stage.plane, stage.api.get("Workload", kueue_like.workload_name(job), queues.team(0)), changes)

    def end(self, stage: Stage, workload: Object) -> None:
        metadata, now = workload["metadata"], objects.now()
        status = {"startTime": now, "completionTime": now, "succeeded": 1,
                  "conditions": [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]}
        stage.api.patch_status("Job", metadata["ownerReferences"][0]["name"], status, metadata["namespace"])

    @staticmethod
    def _changes(job: Object, index: int, name: str, team: int) -> dict[str, str]:
        """A copy has its own size, arguments, environment and annotations."""
        uid = str(uuid.uuid4())
        copy = {**job, "metadata": {"name": name, "uid": uid}}
        old, new = job["spec"]["template"]["metadata"]["annotations"]["checksum/config"], _digest(name)
        return {kueue_like.workload_name(job): kueue_like.workload_name(copy), job["metadata"]["name"]: name,
                job["metadata"]["uid"]: uid, queues.team(0): queues.team(team),
                queues.memory(0): queues.memory(index), old: new, old[8:16]: new[8:16]}


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()
