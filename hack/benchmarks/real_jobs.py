"""A controller starts on suspended Jobs that all fit. Each needs a Workload, an admission, and to be resumed."""

import dataclasses
import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Optional

from benchmarks import queues
from benchmarks.drain import BARE_CLIENTS, MERGE_PATCH
from benchmarks.follower import Firsts
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result, median_of
from benchmarks.stage import Options, Stage, for_each_peer, progress, stage_for
from testbed import Object, kinds, objects


class Size(NamedTuple):
    cohorts: int
    queues: int
    jobs: int
    rounds: int


FULL, TINY = Size(5, 30, 1000, rounds=3), Size(1, 2, 6, rounds=1)


@dataclasses.dataclass
class Run:
    started: float
    first_seconds: float  # from the start of the process, like the next three
    rate: float
    rate_over_bare: float
    cpu_seconds: float
    peak_mib: float


class Twin(NamedTuple):
    """The three writes that start a Job, as paths and bodies."""
    workloads: str
    workload: bytes
    status_path: str
    status: bytes
    job_path: str
    resumption: bytes


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    notes: list[str] = []
    ours = _median_run(None, size)
    peers = for_each_peer(options, lambda peer: _median_run(peer, size), notes)

    figures = [Figure("Jobs started a second", ours.rate, "", "eight bare clients", ours.rate / ours.rate_over_bare,
                      Goal("ratio", ">=", 0.9)),
               Figure("peak memory", ours.peak_mib, "MiB", "Jobs", size.jobs, Goal("value", "<=", 25))]
    for name, peer in peers.items():
        figures += [
            Figure("the first starts after", ours.first_seconds, "s", name, peer.first_seconds, Goal("ratio", "<", 1)),
            Figure("Jobs started a second", ours.rate, "", name, peer.rate),
            Figure("CPU", ours.cpu_seconds, "s", name, peer.cpu_seconds, Goal("ratio", "<=", 1 / 12)),
            Figure("peak memory", ours.peak_mib, "MiB", name, peer.peak_mib),
        ]
    return [Result("real-jobs", {"started": int(ours.started)}, figures,
                   {name: dataclasses.asdict(run) for name, run in {"cohortd": ours, **peers}.items()}, notes)]


def _median_run(peer: Optional[Peer], size: Size) -> Run:
    return median_of([_measure(peer, size) for _ in range(size.rounds)])


def _starts(stage: Stage) -> Firsts:
    return Firsts(stage.api, "Job", lambda job: not job["spec"]["suspend"])


def _submit(stage: Stage, size: Size, prefix: str) -> None:
    stage.api.create_many(queues.job(f"{prefix}-{index:04}", index % size.queues, index, suspend=True)
                          for index in range(size.jobs))


def _measure(peer: Optional[Peer], size: Size) -> Run:
    progress(f"{size.jobs} suspended Jobs", peer)
    with stage_for(peer) as stage:
        stage.api.create_all(*queues.scene(size.cohorts, size.queues, objects.quota(size.jobs), for_jobs=True))
        _submit(stage, size, "job")
        with _starts(stage) as starts, stage.running() as meter:
            stage.wait(lambda: len(starts.times) == size.jobs, "every Job to start")
            cpu, peak = meter.cpu_seconds(), meter.peak_mib()
        first, *_, last = (when - meter.started for when in starts.times.values())

        _submit(stage, size, "twin")
        return Run(len(starts.times), first, size.jobs / last, _bare_seconds(stage, starts.objects) / last, cpu, peak)


def _twin(job: Object, started: Object, workload: Object) -> Twin:
    """Does for `job` what the controller did for `started`."""
    name, namespace, uid = (job["metadata"][key] for key in ("name", "namespace", "uid"))
    metadata = {key: workload["metadata"].get(key) for key in ("labels", "finalizers")}
    owner = {**workload["metadata"]["ownerReferences"][0], "name": name, "uid": uid}
    metadata.update(name=name, ownerReferences=[owner])
    before, after = (obj["spec"]["template"]["metadata"] for obj in (job, started))
    added = {field: {key: value for key, value in after[field].items() if key not in before[field]}
             for field in ("labels", "annotations")}
    return Twin(kinds.path("Workload", namespace=namespace),
                json.dumps({**workload, "metadata": metadata, "status": None}).encode(),
                kinds.path("Workload", name, namespace) + "/status",
                json.dumps({"status": workload["status"]}).encode(),
                kinds.path("Job", name, namespace),
                json.dumps({"spec": {"suspend": False, "template": {"metadata": added}}}).encode())


def _bare_seconds(stage: Stage, started: dict[str, Object]) -> float:
    """Every request is made ready before the time runs."""
    workloads = {workload["metadata"]["ownerReferences"][0]["name"]: workload
                 for workload in stage.api.list("Workload")}
    jobs = {job["metadata"]["name"]: job for job in stage.api.list("Job")}
    twins = [_twin(jobs[name.replace("job", "twin")], job, workloads[name]) for name, job in started.items()]
    client = stage.controller_client()

    def start(twin: Twin) -> None:
        client.send("POST", twin.workloads, twin.workload)
        client.send("PATCH", twin.status_path, twin.status, MERGE_PATCH)
        client.send("PATCH", twin.job_path, twin.resumption, MERGE_PATCH)

    with _starts(stage) as starts, ThreadPoolExecutor(BARE_CLIENTS) as pool:
        began = time.perf_counter()
        list(pool.map(start, twins))
        stage.wait(lambda: len(starts.times) == len(twins), "the bare writes to show")
    return max(starts.times.values()) - began
