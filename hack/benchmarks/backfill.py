"""Full queues with backfill on and long lines, in which the Workloads differ in size and time limit. Running
Workloads finish one after another, and the event loop must stay quick."""

import dataclasses
import random
import statistics
import time
from typing import Iterator, NamedTuple

from benchmarks import loop_lag, queues
from benchmarks.clones import clone
from benchmarks.follower import Admissions, Firsts
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import PATIENCE, Options, Stage, progress, stage_for
from testbed import Object, monitoring, objects, timed, workloads

ROOT = "company"
# Texts of a fixed length, which `clone` replaces.
REQUEST, LIMIT = "1001m", 77777


class Size(NamedTuple):
    queues: int
    running: int = 1000
    waiting: int = 50000
    ends: int = 200
    pause: float = 0.05


SIZES = [Size(1), Size(100)]
TINY = Size(2, running=8, waiting=6, ends=8, pause=0)


@dataclasses.dataclass
class Run:
    waiting: int
    admitted: int
    start_turns: loop_lag.Turns
    scrape_turns: loop_lag.Turns  # to read the histogram is a turn too, and a long one
    turns: loop_lag.Turns
    cpu_ms_per_end: float
    admission_ms: list[float]  # in another tree, just after an end
    peak_mib: float


def run(options: Options) -> list[Result]:
    runs, figures = {}, []
    for size in [TINY] if options.tiny else SIZES:
        name = f"{size.queues} {'queue' if size.queues == 1 else 'queues'}"
        progress(f"backfill with {size.waiting} waiting in {name}")
        with stage_for(None) as stage:
            at_ease = _fill(stage, size)
            found = runs[name] = _measure(stage, size)
        figures += _figures(name, found, at_ease)
    counts = {"fewest waiting": min(found.waiting for found in runs.values()),
              "runs with admissions": sum(found.admitted > 0 for found in runs.values())}
    return [Result("backfill", counts, figures, {name: dataclasses.asdict(found) for name, found in runs.items()})]


def _figures(name: str, found: Run, at_ease: float) -> list[Figure]:
    def slow(turns: loop_lag.Turns) -> int:
        return turns["+Inf"] - turns["0.05"]

    return [Figure(f"{name}: turns of the loop over 50 ms", slow(found.turns), "", "a scrape alone",
                   slow(found.scrape_turns), Goal("excess", "<=", 0)),
            Figure(f"{name}: the same, in the start", slow(found.start_turns), "", "all turns",
                   found.start_turns["+Inf"]),
            Figure(f"{name}: another tree admits, median", statistics.median(found.admission_ms), "ms", "no line",
                   at_ease)]


def _submit(stage: Stage, name: str, reserved: str) -> Object:
    created = stage.api.create(objects.workload(name, cpu=REQUEST, namespace=queues.team(0),
                                                maximumExecutionTimeSeconds=LIMIT))
    stage.wait(lambda: stage.api.reason("Workload", name, "QuotaReserved", queues.team(0))[0] == reserved,
               f"a decision on {name}")
    return created


def _copies(prefix: str, count: int, size: Size, largest: int) -> Iterator[dict[str, str]]:
    dice = random.Random(count)
    for index in range(1, count):
        request = dice.randint(1001, largest)
        yield {f"{prefix}-00000": f"{prefix}-{index:05}", queues.team(0): queues.team(index % size.queues),
               f'"{REQUEST}"': f'"{request}m"', f":{LIMIT},": f":{dice.randint(10000, 99999)},"}


def _fill(stage: Stage, size: Size) -> float:
    """Returns the median time of an admission in the other tree, from before there is a line."""
    quota = objects.quota(f"{size.running // size.queues * 1001}m")
    stage.api.create_all(objects.resource_flavor(queues.FLAVOR),
                         timed.with_settings(objects.cohort(ROOT), backfill="true"),
                         *queues.team_objects(size.queues, "calm", objects.quota(1000)))
    for of_one_kind in zip(*(queues.team_objects(index, ROOT, quota) for index in range(size.queues))):
        stage.api.create_many(of_one_kind)
    with stage.running():
        running = _submit(stage, "running-00000", "True")
        stage.wait_until_quiet(1)
    clone(stage.plane, running, _copies("running", size.running, size, 1001))
    with Admissions(stage.api) as admissions, stage.running():
        waiting = _submit(stage, "waiting-00000", "False")
        stage.wait_until_quiet(1)
        at_ease = statistics.median(_admit_elsewhere(stage, size, admissions) for _ in range(9))
    clone(stage.plane, waiting, _copies("waiting", size.waiting, size, min(9999, size.running // size.queues * 1001)))
    return at_ease


def _admit_elsewhere(stage: Stage, size: Size, admissions: Firsts) -> float:
    name = f"calm-{time.monotonic_ns()}"
    stage.api.create(queues.workload(name, size.queues))
    started = time.perf_counter()
    return max(0, stage.wait(lambda: admissions.times[name], "an admission in the other tree") - started) * 1000


def _measure(stage: Stage, size: Size) -> Run:
    with Admissions(stage.api) as admissions, stage.running(monitoring.FLAG) as meter:
        monitor = monitoring.Monitor(stage.controller)
        stage.controller.wait_for_log("caches synced", PATIENCE)
        _admit_elsewhere(stage, size, admissions)
        start = loop_lag.turns(monitor)
        scrape = loop_lag.turns_since(monitor, start)
        waiting = monitor.value("cohortd_cohort_workloads", cohort=ROOT, state="pending")
        before, cpu, samples = loop_lag.turns(monitor), meter.cpu_seconds(), []
        for index in range(size.ends):
            name, namespace = f"running-{index:05}", queues.team(index % size.queues)
            stage.api.patch_status("Workload", name, workloads.finished(stage.api.get("Workload", name, namespace)),
                                   namespace)
            samples.append(_admit_elsewhere(stage, size, admissions))
            time.sleep(size.pause)
        admitted = stage.wait(lambda: sum(name.startswith("waiting") for name in list(admissions.times)), "a backfill")
        return Run(int(waiting), admitted, start, scrape, loop_lag.turns_since(monitor, before),
                   (meter.cpu_seconds() - cpu) * 1000 / size.ends, samples, meter.peak_mib())
