"""Watches one kind on a thread of its own, and stamps each change with the time at which it was seen."""

import threading
import time
from typing import Callable, Optional

from testbed import Client, Object, kinds, workloads


class Follower:
    """From its creation to the end of its `with`, which raises whatever the watch or `on_change` has raised."""

    def __init__(self, api: Client, kind: str, on_change: Callable[[Object, float], None]) -> None:
        self._api, self._kind, self._on_change = api, kind, on_change
        self._version = api.request("GET", kinds.path(kind), query={"limit": "1"})["metadata"]["resourceVersion"]
        self._stopped = False
        self._error: Optional[Exception] = None
        threading.Thread(target=self._run, daemon=True).start()

    def __enter__(self) -> "Follower":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        error, self._stopped = None if self._stopped else self._error, True
        if error:
            raise error

    def _run(self) -> None:
        try:
            while not self._stopped:
                self._watch()
        except Exception as error:
            self._error = error

    def _watch(self) -> None:
        for event in self._api.watch(self._kind, resource_version=self._version, timeout=3600):
            if self._stopped:
                return
            if event["type"] == "ERROR":
                raise RuntimeError(f"the watch on {self._kind} failed: {event['object']['message']}")
            self._version = event["object"]["metadata"]["resourceVersion"]
            self._on_change(event["object"], time.perf_counter())


class Firsts(Follower):
    """When each object was first seen to pass a test, in that order, and what it was then."""

    def __init__(self, api: Client, kind: str, test: Callable[[Object], bool]) -> None:
        self.times: dict[str, float] = {}
        self.objects: dict[str, Object] = {}
        self._test = test
        super().__init__(api, kind, self._note)

    def __enter__(self) -> "Firsts":
        return self

    def _note(self, obj: Object, now: float) -> None:
        name = obj["metadata"]["name"]
        if name not in self.times and self._test(obj):
            self.objects[name] = obj
            self.times[name] = now


class Admissions(Firsts):
    def __init__(self, api: Client) -> None:
        super().__init__(api, "Workload", lambda workload: workloads.state(workload) == "Admitted")
