"""Plays the owners of Workloads: submits them, gives up their quota on eviction, and ends them once they have run."""

import dataclasses
import functools
import sched
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Optional

from benchmarks.follower import Follower
from testbed import Client, Object, workloads

CLIENTS = 8
TICK = 0.01


@dataclasses.dataclass
class Job:
    workload: Object  # as it was last seen
    arrives: float  # seconds from the start
    seconds: float
    state: str = ""
    changes: int = 0  # of `state`; what was planned for an earlier one is dropped
    waiting_since: Optional[float] = None
    waited: float = 0  # for its first admission and after each eviction
    running_since: Optional[float] = None
    lost: float = 0  # seconds that it ran before evictions


class Owner:
    """It starts at once. Use it in a `with`."""

    def __init__(self, api: Client, jobs: list[Job]) -> None:
        self.evictions = self.writes = 0
        self._api = api
        self._jobs = {job.workload["metadata"]["name"]: job for job in jobs}
        self._finished: list[float] = []
        self._lock = threading.Lock()
        self._error: Optional[BaseException] = None
        self._stopped = False
        self._pool = ThreadPoolExecutor(CLIENTS)
        self._agenda = sched.scheduler(time.perf_counter)
        self._follower = Follower(api, "Workload", self._on_change)

        started = time.perf_counter()
        self._first_arrival = started + min(job.arrives for job in jobs)
        for job in jobs:
            self._plan(started + job.arrives, functools.partial(self._submit, job))
        self._clock = threading.Thread(target=self._keep_time, daemon=True)
        self._clock.start()

    def __enter__(self) -> "Owner":
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._clock.join()
        self._pool.shutdown(cancel_futures=True)
        self._follower.stop()

    def is_done(self) -> bool:
        if self._error:
            raise self._error
        return len(self._finished) == len(self._jobs)

    @property
    def seconds(self) -> float:
        """From the first arrival to the last finish."""
        return self._finished[-1] - self._first_arrival

    def _keep_time(self) -> None:
        while not self._stopped:
            time.sleep(min(self._agenda.run(blocking=False) or TICK, TICK))

    def _plan(self, when: float, step: Callable[[], None]) -> None:
        self._agenda.enterabs(when, 0, lambda: self._pool.submit(step).add_done_callback(self._check))

    def _check(self, step: "Future[None]") -> None:
        with self._lock:
            self._error = self._error or (None if step.cancelled() else step.exception())

    def _count_write(self) -> None:
        with self._lock:
            self.writes += 1

    def _submit(self, job: Job) -> None:
        job.waiting_since = time.perf_counter()
        self._count_write()
        self._api.create(job.workload)

    def _write(self, job: Job, changes: int, status: Callable[[Object], Object]) -> None:
        while True:
            with self._lock:
                workload = job.workload
                if job.changes != changes:
                    return
            self._count_write()
            if workloads.try_status(self._api, workload, status(workload)):
                return
            while job.workload is workload and not self._stopped:
                time.sleep(TICK)

    def _on_change(self, workload: Object, now: float) -> None:
        job, state = self._jobs[workload["metadata"]["name"]], workloads.state(workload)
        with self._lock:
            job.workload = workload
            if state == job.state:
                return
            job.state = state
            job.changes += 1

        if state == "Admitted" and job.waiting_since is not None:
            job.waited += now - job.waiting_since
            job.waiting_since, job.running_since = None, now
            self._plan(now + job.seconds, functools.partial(self._write, job, job.changes, workloads.finished))
        elif state == "Evicted":
            self.evictions += 1
            job.lost += now - (job.running_since or now)
            job.waiting_since, job.running_since = job.waiting_since or now, None
            self._plan(now, functools.partial(self._write, job, job.changes, workloads.given_back))
        elif state == "Finished":
            self._finished.append(now)
