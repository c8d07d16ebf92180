"""What a year of usage takes in etcd, and in the controller's memory.

cohortd archives one month of one busy queue. That record is then copied for every queue and month.
"""

import random
from datetime import date, timedelta

from benchmarks import queues
from benchmarks.clones import clone
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, Stage, progress, stage_for
from testbed import Object, kinds, objects

NAMESPACES = ["research-training", "research-inference"]
RESOURCES = {"cpu": 2000, "memory": 8 << 40, "nvidia.com/gpu": 256}  # the most that is held
MONTHS = 12


def run(options: Options) -> list[Result]:
    count = 2 if options.tiny else 1000
    progress(f"a year of usage of {count} queues")
    with stage_for(None) as stage:
        stage.api.create_many(objects.cluster_queue(queues.team(index)) for index in range(count))
        last = _months()[0]
        stage.api.create(_busy_month(last))
        with stage.running():
            archived = stage.wait(lambda: [found for found in stage.api.list("UsageRecord") if "running" not in found],
                                  "the month to be archived")[0]
            stage.wait_until_quiet(1)
        memory_before, etcd_before = _memory(stage), _etcd_mib(stage)
        clone(stage.plane, archived, (
            {queues.team(0): queues.team(index), f"{last:%Y-%m}": f"{month:%Y-%m}", f'"{last:%Y%m}"': f'"{month:%Y%m}"'}
            for index in range(count) for month in _months() if index or month != last))
        etcd, memory = _etcd_mib(stage) - etcd_before, _memory(stage)
        first = stage.api.request("GET", kinds.path("UsageRecord"), query={"limit": "1"})
    figures = [Figure("etcd for a year", etcd, "MiB", "queues", count, Goal("value", "<", 100)),
               Figure("peak memory with that year", memory, "MiB", "none", memory_before, Goal("excess", "<=", 0.5))]
    return [Result("usage", {"records": 1 + first["metadata"]["remainingItemCount"]}, figures, {})]


def _months() -> list[date]:
    """The first days of the past months, the latest first."""
    months = [date.today().replace(day=1)]
    for _ in range(MONTHS):
        months.append((months[-1] - timedelta(days=1)).replace(day=1))
    return months[1:]


def _busy_month(month: date) -> Object:
    """An open record in which every series has every figure on every day."""
    dice = random.Random(1)
    days = [day for day in (month + timedelta(days=count) for count in range(31)) if day.month == month.month]
    series, running = [], []
    for namespace in NAMESPACES:
        for resource, most in [*RESOURCES.items(), ("", 0)]:
            scales = [most * 86400.0] * 2 if resource else [900, 90, 900 * 3600, 90 * 3600]
            series.append({"cohorts": "research/company", "namespace": namespace,
                           **({"flavor": "a100-on-demand", "resource": resource} if resource else {})})
            running.append({"days": {str(day): " ".join(str(round(dice.uniform(0.2, 1) * scale)) for scale in scales)
                                     for day in days}})
    return objects.manifest("UsageRecord", f"{queues.team(0)}.{month:%Y-%m}",
                            labels={"cohortd.io/month": f"{month:%Y%m}", "cohortd.io/open": "true"},
                            clusterQueue=queues.team(0), month=f"{month:%Y-%m}", time=f"{days[-1]}T23:59:59Z",
                            series=series, running=running)


def _memory(stage: Stage) -> float:
    with stage.running() as meter:
        stage.controller.wait_ready()
        stage.wait_until_quiet(1)
        return meter.peak_mib()


def _etcd_mib(stage: Stage) -> float:
    """Its pages in use, with what is wasted in them."""
    stage.plane.compact_etcd()
    return int(stage.plane.etcd("/v3/maintenance/status", {})["dbSizeInUse"]) / (1 << 20)
