"""What the kinds of job cost: their CRDs when there are no jobs, and RayJobs that wait."""

import dataclasses
from typing import NamedTuple

from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, Stage, progress, stage_for
from testbed import Object, custom_jobs, custom_kinds, objects, queues


class Size(NamedTuple):
    jobs: int
    quiet: float  # seconds


FULL, TINY = Size(1000, 3), Size(3, 0.5)


@dataclasses.dataclass
class Run:
    waiting: int
    peak_mib: float


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    progress(f"{size.jobs} RayJobs that wait")
    with stage_for(None) as stage:
        queues.create_queue(stage.api, quotas={"default": {"cpu": 0, "memory": 0}})
        bare = _measure(stage, 0, size)
        custom_kinds.install(stage.api, *custom_jobs.ALL_CRDS)
        installed = _measure(stage, 0, size)
        stage.api.create_many(map(_ray_job, range(size.jobs)))
        busy, restarted = _measure(stage, size.jobs, size), _measure(stage, size.jobs, size)

    goal = Goal("excess", "<=", 5)
    figures = [
        Figure("peak memory with every CRD", installed.peak_mib, "MiB", "with none", bare.peak_mib),
        Figure("peak memory with the RayJobs", busy.peak_mib, "MiB", "with none", installed.peak_mib, goal),
        Figure("the same after a restart", restarted.peak_mib, "MiB", "with none", installed.peak_mib, goal),
    ]
    runs = {"no CRDs": bare, "no jobs": installed, "cohortd": busy, "restarted": restarted}
    return [Result("kinds", {"waiting": restarted.waiting}, figures,
                   {name: dataclasses.asdict(run) for name, run in runs.items()})]


def _ray_job(index: int) -> Object:
    """Each has an entrypoint, an environment and a size of its own, so that no two share a template."""
    job = custom_jobs.job("RayJob", f"tune-{index:04}")
    spec = job["spec"]
    spec.update(suspend=True, entrypoint=f"python /home/ray/tune.py --trial {index}")
    cluster = spec["rayClusterSpec"]
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        group["template"]["spec"]["containers"] = [{
            **objects.container("ray", {"cpu": "2", "memory": f"{4096 + index}Mi"}),
            "env": [{"name": "TRIAL", "value": str(index)}, {"name": "RAY_DEDUP_LOGS", "value": "0"}],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]
        group["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "datasets"}}]
    return job


def _measure(stage: Stage, waiting: int, size: Size) -> Run:
    def pending() -> int:
        return int(stage.api.status("ClusterQueue", "main").get("pendingWorkloads", -1))

    with stage.running() as meter:
        stage.controller.wait_ready()
        stage.wait(lambda: pending() == waiting, "the queue to count its Workloads")
        stage.wait_until_quiet(size.quiet)
        return Run(pending(), meter.peak_mib())
