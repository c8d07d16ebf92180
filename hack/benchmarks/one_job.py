"""One Job at a time arrives in an idle cluster, passes the webhook, and gets its pod from the Job controller."""

import dataclasses
import time
from typing import NamedTuple, Optional

from benchmarks import queues
from benchmarks.follower import Firsts
from benchmarks.peer import Peer
from benchmarks.result import Figure, Goal, Result, percentile
from benchmarks.stage import Options, Stage, for_each_peer, progress, stage_for
from testbed import objects
from testbed.client import ApiError

PERCENTILES = {"median": 50, "p99": 99}
WARM_UP = 3


class Size(NamedTuple):
    samples: int
    pause: float  # before each Job


FULL, TINY = Size(200, 0.25), Size(2, 0)


@dataclasses.dataclass
class Run:
    queued_ms: list[float]
    unqueued_ms: list[float]

    def added_ms(self, percent: int) -> float:
        return percentile(self.queued_ms, percent) - percentile(self.unqueued_ms, percent)


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    notes: list[str] = []
    ours = _measure(None, size)
    peers = for_each_peer(options, lambda peer: _measure(peer, size), notes)

    figures = [Figure(f"to the first pod, {label}", percentile(ours.queued_ms, percent), "ms", "an unqueued Job",
                      percentile(ours.unqueued_ms, percent)) for label, percent in PERCENTILES.items()]
    figures += [Figure(f"time over an unqueued Job's, {label}", ours.added_ms(percent), "ms", name,
                       peer.added_ms(percent), Goal("ratio", "<=", 0.5))
                for name, peer in peers.items() for label, percent in PERCENTILES.items()]
    return [Result("one-job", {"queued": len(ours.queued_ms), "unqueued": len(ours.unqueued_ms)}, figures,
                   {name: dataclasses.asdict(run) for name, run in {"cohortd": ours, **peers}.items()}, notes)]


def _is_hooked(stage: Stage) -> bool:
    try:
        return bool(stage.api.create(queues.job("probe", 0, 0), dryRun="All")["spec"]["suspend"])
    except ApiError:
        return False


def _measure(peer: Optional[Peer], size: Size) -> Run:
    """The two sorts take turns, so that both meet the same machine."""
    progress("one Job at a time", peer)
    with stage_for(peer, controller_manager=True) as stage:
        stage.api.create_all(*queues.scene(1, 1, objects.quota(size.samples + WARM_UP), for_jobs=True))
        with stage.running(hooked=True), Firsts(stage.api, "Pod", lambda pod: True) as pods:
            stage.wait(lambda: _is_hooked(stage), "the webhook to be called")
            pairs = [[_time_to_pod(stage, size, pods, queue) for queue in ("main", None)]
                     for _ in range(WARM_UP + size.samples)]
    return Run([queued for queued, _ in pairs[WARM_UP:]], [unqueued for _, unqueued in pairs[WARM_UP:]])


def _time_to_pod(stage: Stage, size: Size, pods: Firsts, queue: Optional[str]) -> float:
    known = len(pods.times)
    job = queues.job(f"job-{known}", 0, known, queue)
    time.sleep(size.pause)

    started = time.perf_counter()
    if stage.api.create(job)["spec"]["suspend"] != bool(queue):
        raise RuntimeError("the webhook should suspend the Jobs that name a queue, and no others")
    stage.wait(lambda: len(pods.times) > known, "the Job's pod")
    return (list(pods.times.values())[known] - started) * 1000
