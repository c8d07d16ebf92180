"""A made-up day in an AI lab with 192 GPUs: what `make up` shows, and the README's screenshot.

cohortd decides everything here itself. Only the past is faked: the usage of earlier days, and how long ago jobs came.
"""

import json
import random
import re
import time
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from testbed import job_objects, objects, racks, timed, workloads
from testbed.client import Client, Object
from testbed.control_plane import ControlPlane
from testbed.objects import GPU
from testbed.waiting import eventually

FLAVOR = "h200"
POOL = {"example.com/accelerator": FLAVOR}
CPUS_A_GPU, GI_A_GPU = 12, 96
PRIORITIES = {"low": 10, "normal": 100, "urgent": 1000}
PAST_DAYS = 45
PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


class Team(NamedTuple):
    cohort: str
    gpus: int
    busy: float  # how much of that it has held on past days
    settings: dict[str, str] = {}


class Job(NamedTuple):
    team: str
    name: str
    pods: int
    gpus: int  # of each pod
    hours: float  # its limit
    age: float  # in hours
    state: str = "Admitted"
    priority: str = "normal"
    queue: str = "main"


TEAMS = {
    "pretraining": Team("foundation", 88, 0.9, {"backfill": "true"}),
    "alignment": Team("foundation", 32, 0.6),
    "vision": Team("applied", 24, 1.2, {"budget": f"{GPU}=26000h"}),
    "speech": Team("applied", 32, 0.4),
    "sandbox": Team("applied", 8, 0.6, {"budget": f"{GPU}=1200h", "budget_period": "week", "max_exec_time": "8h"}),
}
EARLIER = [
    Job("pretraining", "base-70b-run-12", 4, 8, 30, 21),
    Job("pretraining", "base-8b-long-context", 4, 8, 12, 7.5),
    Job("pretraining", "data-mix-ablation", 2, 8, 8, 6.2),
    Job("alignment", "reward-model-v7", 2, 8, 10, 4.4),
    Job("alignment", "safety-evals", 1, 4, 3, 1.3),
    Job("vision", "detector-finetune", 3, 8, 16, 9),
    Job("vision", "video-captions", 2, 8, 9, 2.5, priority="low"),
    Job("speech", "asr-multilingual", 1, 8, 20, 11),
    Job("sandbox", "notebook-profiling", 1, 2, 8, 3.1),
    Job("sandbox", "kernel-benchmarks", 1, 1, 4, 0.6),
    Job("pretraining", "base-70b-run-13", 6, 8, 12, 2.2, "WaitingForQuota"),
]
LATELY = [
    Job("vision", "augmentation-sweep", 3, 8, 6, 0, priority="low"),
    Job("speech", "tts-release-check", 2, 8, 2, 0, priority="urgent"),
    Job("pretraining", "tokenizer-smoke-test", 1, 2, 1, 0),
    Job("pretraining", "moe-router-study", 3, 8, 8, 0, "WaitingForQuota"),
    Job("sandbox", "week-long-search", 1, 4, 168, 0, "ExceedsMaxExecTime"),
    Job("speech", "diarization-eval", 1, 2, 1, 0, "Misconfigured", queue="mian"),
]


def prepare(api: Client) -> None:
    """Before cohortd starts, which then carries on from the usage that is made up here."""
    api.create_all(racks.topology("halls"), objects.resource_flavor(FLAVOR, POOL, topologyName="halls"),
                   objects.cohort("ai-lab"),
                   *(objects.cohort(name, parent="ai-lab") for name in ("foundation", "applied")),
                   *(objects.manifest("WorkloadPriorityClass", name, value=value)
                     for name, value in PRIORITIES.items()))
    api.create_many(
        objects.node(f"{hall}{rack}-n{number}", _amounts(8), ready=(hall, rack, number) != ("b", 3, 2),
                     labels={**POOL, racks.BLOCK: f"hall-{hall}", racks.RACK: f"rack-{rack}"})
        for hall in "ab" for rack in (1, 2, 3) for number in (1, 2, 3, 4))
    for name, team in TEAMS.items():
        queue = objects.cluster_queue(name, {FLAVOR: _amounts(team.gpus)}, cohort=team.cohort, preemption=PREEMPTION)
        api.create_all(objects.namespace(name), timed.with_settings(queue, **team.settings),
                       objects.local_queue("main", name, namespace=name), *_usage_records(name, team))


def submit(api: Client, jobs: list[Job]) -> None:
    """In order, and each once the last has been decided on."""
    for job in jobs:
        manifest = job_objects.job(job.name, job.pods, _amounts(job.gpus), namespace=job.team, queue=job.queue,
                                   completionMode="Indexed")
        racks.asking(manifest, preferred_topology=racks.RACK)
        job_objects.labelled(manifest, priority_class=job.priority, max_exec_time_seconds=int(job.hours * 3600))
        api.create(manifest)
        eventually(lambda: workloads.state(_workload(api, job)), job.state, timeout=60, what=f"the Job {job.name}")


def backdate(plane: ControlPlane, jobs: list[Job]) -> None:
    """While cohortd is stopped. The API server lets nobody change these times, so they are changed in etcd."""
    for job in jobs:
        workload = _workload(plane.client, job)
        del workload["metadata"]["resourceVersion"]
        then = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - job.age * 3600))
        plane.store(json.loads(re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", then, json.dumps(workload))))
    for team in TEAMS:
        plane.client.delete_all("Event", team)


def _amounts(gpus: int) -> dict[str, Any]:
    return {GPU: gpus, "cpu": gpus * CPUS_A_GPU, "memory": f"{gpus * GI_A_GPU}Gi"}


def _workload(api: Client, job: Job) -> Object:
    """Raises LookupError until there is one."""
    by_job = {found["metadata"]["ownerReferences"][0]["name"]: found for found in api.list("Workload", job.team)}
    return by_job[job.name]


def _usage_records(name: str, team: Team) -> list[Object]:
    """One for each month. That of this month is open."""
    dice, now = random.Random(name), datetime.now(timezone.utc)
    units = {GPU: 1, "cpu": CPUS_A_GPU, "memory": GI_A_GPU << 30}
    place = {"cohorts": f"{team.cohort}/ai-lab", "namespace": name}
    months: dict[str, dict[str, list[str]]] = {}
    for day in (now - timedelta(days=back) for back in range(PAST_DAYS, -1, -1)):
        seconds = now.hour * 3600 if day == now else 86400
        held = team.gpus * team.busy * dice.uniform(0.75, 1.1) * (0.7 if day.weekday() > 4 else 1) * seconds
        count = dice.randint(4, 30)
        counts = f"{count} {dice.randint(0, 2)} {round(count * dice.uniform(600, 4000) * team.busy)}"
        months.setdefault(f"{day:%Y-%m}", {})[f"{day:%Y-%m-%d}"] = [
            *(f"{round(held * unit)} {round(0.97 * held * unit)}" for unit in units.values()), counts]

    def spent(index: int, since: datetime) -> str:
        return str(sum(int(figures[index].split()[0]) for days in months.values() for date, figures in days.items()
                       if date >= f"{since:%Y-%m-%d}"))

    def record(month: str, days: dict[str, list[str]]) -> Object:
        is_open, today = month == f"{now:%Y-%m}", f"{now:%Y-%m-%d}"
        starts = now, now - timedelta(days=now.weekday()), now.replace(day=1)
        figures: Object = {"days": {str(int(date[-2:])): ";".join(each)
                                    for date, each in days.items() if date != today}}
        if is_open:
            figures["running"] = [{"days": {today: each}} for each in days[today]]
            for index in range(len(units)):
                figures["running"][index]["spent"] = " ".join(spent(index, start) for start in starts)
        labels = {"cohortd.io/month": month.replace("-", ""), **({"cohortd.io/open": "true"} if is_open else {})}
        return objects.manifest(
            "UsageRecord", f"{name}.{month}", labels=labels, clusterQueue=name, cohorts=place["cohorts"], month=month,
            time=objects.now() if is_open else f"{max(days)}T23:59:59Z",
            series=[*({**place, "flavor": FLAVOR, "resource": resource} for resource in units), place], **figures)

    return [record(month, days) for month, days in months.items()]
