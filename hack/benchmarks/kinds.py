"""What the kinds of job cost: their CRDs when there are no jobs, and RayJobs that wait."""

import dataclasses
from typing import NamedTuple

from benchmarks.clones import wipe
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, Stage, progress, stage_for
from testbed import Object, custom_jobs, custom_kinds, kinds, objects, queues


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
        runs = {"no CRDs": bare, "no jobs": installed}
        figures = [Figure("peak memory with every CRD", installed.peak_mib, "MiB", "with none", bare.peak_mib)]
        for name, sizes in {"of one size": 1, "all different": size.jobs}.items():
            stage.api.create_many(_ray_job(index, index % sizes) for index in range(size.jobs))
            for when in ("arriving", "after a restart"):
                found = runs[f"{name}, {when}"] = _measure(stage, size.jobs, size)
                figures.append(Figure(f"with RayJobs {name}, {when}", found.peak_mib, "MiB", "with none",
                                      installed.peak_mib, Goal("excess", "<=", 5)))
            for group in ("ray.io", kinds.KUEUE_GROUP + "/workloads"):
                wipe(stage.plane, group)
            stage.wait(lambda: not stage.api.list("RayJob") and not stage.api.list("Workload"), "the jobs to go")
    return [Result("kinds", {"waiting": found.waiting}, figures,
                   {name: dataclasses.asdict(run) for name, run in runs.items()})]


def _ray_job(index: int, variant: int) -> Object:
    """Each has an entrypoint of its own. Those of one variant have the same templates."""
    job = custom_jobs.job("RayJob", f"tune-{index:04}")
    spec = job["spec"]
    spec.update(suspend=True, entrypoint=f"python /home/ray/tune.py --trial {index}")
    cluster = spec["rayClusterSpec"]
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        group["template"]["spec"]["containers"] = [{
            **objects.container("ray", {"cpu": "2", "memory": f"{4096 + variant}Mi"}),
            "env": [{"name": "TRIAL", "value": str(variant)}, {"name": "RAY_DEDUP_LOGS", "value": "0"}],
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
