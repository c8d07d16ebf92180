"""The leader is stopped cleanly in the middle of a drain, as in an upgrade. A second replica stands by."""

import contextlib
import dataclasses
from typing import NamedTuple

from benchmarks import queues
from benchmarks.clones import Mould
from benchmarks.follower import Admissions
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import PATIENCE, Stage, progress


class Size(NamedTuple):
    workloads: int
    stop_after: int
    rest: float  # for how long a standby must be idle to count as in sync


FULL, TINY = Size(2000, 300, rest=5), Size(4, 1, rest=0.2)


@dataclasses.dataclass
class Run:
    admitted: int
    pause_ms: float  # the longest time between two admissions, from the signal on
    usual_ms: float  # the same before the signal


def _name(index: int) -> str:
    return f"drain-{index:04}"


def measure(stage: Stage, tiny: bool) -> Run:
    """The stage has a queue with room for all, and no controller yet."""
    progress("failover", stage.peer)
    size = TINY if tiny else FULL
    mould = Mould(stage.plane, stage.api.create(queues.workload(_name(0), 0)))

    with Admissions(stage.api) as admissions, contextlib.ExitStack() as leader:
        def times() -> list[float]:
            return [when for name, when in list(admissions.times.items()) if name.startswith("drain")]

        leader.enter_context(stage.running(elected=True))
        stage.wait(times, "the leader's first admission")
        with stage.running(elected=True) as standby:
            if not stage.peer:
                stage.controller.wait_ready(PATIENCE)
            stage.wait(lambda: standby.is_at_rest(size.rest), "the standby to be in sync")
            stage.wait_until_quiet(size.rest)

            # One at a time: a watch that resumes within a transaction would miss the rest of it.
            for index in range(1, size.workloads):
                mould.create([{_name(0): _name(index)}])
            stage.wait(lambda: len(times()) > size.stop_after, "the drain to be under way")
            before = len(times())
            leader.close()
            if not tiny and len(times()) == size.workloads:
                raise RuntimeError("the drain was over before the leader had stopped")
            mould.create([{_name(0): _name(size.workloads)}])  # so that one is surely left for the standby
            stage.wait(lambda: len(times()) > size.workloads, "the standby to end the drain")

    gaps = [(later - earlier) * 1000 for earlier, later in zip(times(), times()[1:])]
    return Run(len(times()), max(gaps[before - 1:]), max(gaps[1:before - 1], default=0))


def result(ours: Run, peers: dict[str, Run]) -> Result:
    figures = [Figure("admissions pause for", ours.pause_ms, "ms", "the longest pause before", ours.usual_ms,
                      Goal("value", "<", 1000)),
               *(Figure("admissions pause for", ours.pause_ms, "ms", name, peer.pause_ms)
                 for name, peer in peers.items())]
    return Result("failover", {"admitted": ours.admitted}, figures,
                  {name: dataclasses.asdict(run) for name, run in {"cohortd": ours, **peers}.items()})
