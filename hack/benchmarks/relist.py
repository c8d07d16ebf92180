"""The API server restarts, so cohortd has to list everything again. Does its webhook keep answering as fast?

The same labelled pods are sent straight to the webhook, and as dry runs through the API server. That server is itself
slower while it lists, which the dry runs of unlabelled pods show: they never reach the webhook.
"""

import base64
import dataclasses
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

from benchmarks import company, loop_lag
from benchmarks.result import Figure, Goal, Result, percentile, tenfold
from benchmarks.stage import Stage
from testbed import Client, Object, eventually, webhook
from testbed.monitoring import Monitor
from testbed.realistic_pod import realistic_pod

AT_ONCE = 32
ROUNDS_AT_REST = 20
PAUSE = 0.25
DIRECT, LABELLED, UNLABELLED = "straight to the webhook", "through the API server", "unlabelled, with no webhook"

Samples = dict[str, list[float]]


@dataclasses.dataclass
class Run:
    rest_ms: Samples
    relist_ms: Samples
    pod_lists: int
    turns: loop_lag.Turns


def measure(stage: Stage, tiny: bool) -> Run:
    monitor = Monitor(stage.controller)
    webhook.wait_until_called(stage.api)
    stage.wait_until_quiet()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        calls = _Calls(stage, pool)
        calls.round()  # opens the connections
        rest = _merge([calls.round() for _ in range(1 if tiny else ROUNDS_AT_REST)])

        stage.controller.send_signal(signal.SIGSTOP)
        try:
            _expire_watches(stage)
            calls.round(UNLABELLED)
        finally:
            stage.controller.send_signal(signal.SIGCONT)
        turns = loop_lag.turns(monitor)
        calls.round(LABELLED)

        rounds = []

        def relisted() -> bool:
            rounds.append(calls.round())
            return _pod_lists(monitor) > 1

        stage.wait(relisted, "cohortd to list the pods again")
    return Run(rest, _merge(rounds), _pod_lists(monitor), loop_lag.turns_since(monitor, turns))


def result(full: Run, tenth: Run) -> Result:
    figures = [Figure(f"p99 during a relist, {way}", percentile(full.relist_ms[way], 99), "ms", "at rest",
                      percentile(full.rest_ms[way], 99), Goal("excess", "<=", 50) if way != UNLABELLED else None)
               for way in full.rest_ms]
    figures += [*loop_lag.figures(full.turns, None),
                tenfold(f"p99 during a relist, {DIRECT}", percentile(full.relist_ms[DIRECT], 99), "ms",
                        percentile(tenth.relist_ms[DIRECT], 99))]
    return Result("webhook", {"lists of pods": full.pod_lists, "calls at rest": len(full.rest_ms[DIRECT])}, figures,
                  {"cohortd": dataclasses.asdict(full), "a tenth": dataclasses.asdict(tenth)})


def _expire_watches(stage: Stage) -> None:
    """A new API server's history starts at the latest write, which cohortd cannot have seen while it is stopped."""
    stage.api.patch("Namespace", "default", {"metadata": {"annotations": {"restarted": "true"}}})
    stage.plane.restart_apiserver()
    eventually(lambda: stage.api.list("Pod", resourceVersion="0", fieldSelector="metadata.name=none") == [],
               timeout=600, what="the API server's cache of pods")


def _pod_lists(monitor: Monitor) -> int:
    return int(re.findall(r'^cohortd_watch_lists_total\{kind="Pod"\} (\d+)', monitor.get("/metrics")[1], re.M)[0])


def _merge(rounds: list[Samples]) -> Samples:
    return {way: [sample for samples in rounds for sample in samples[way]] for way in rounds[0]}


class _Calls:
    def __init__(self, stage: Stage, pool: ThreadPoolExecutor) -> None:
        api, self._pool = stage.api, pool
        config = api.get(webhook.KIND, webhook.NAME)["webhooks"][0]["clientConfig"]
        authority = stage.plane.dir / "webhook-ca.crt"
        authority.write_bytes(base64.b64decode(config["caBundle"]))
        hook = Client(int(config["url"].split(":")[2].partition("/")[0]), authority, token="none")

        labelled, unlabelled = (realistic_pod("newcomer", company.REQUESTS, namespace=company.team(0), queue=queue)
                                for queue in ("main", None))
        review = _review(labelled)
        self._ways: dict[str, Callable[[], bool]] = {
            DIRECT: lambda: "patch" in hook.request("POST", "/", review)["response"],
            LABELLED: lambda: "schedulingGates" in api.create(labelled, dryRun="All")["spec"],
            UNLABELLED: lambda: "schedulingGates" not in api.create(unlabelled, dryRun="All")["spec"],
        }

    def round(self, *ways: str) -> Samples:
        samples = {}
        for way in ways or self._ways:
            samples[way] = list(self._pool.map(self._time, [way] * AT_ONCE))
            time.sleep(PAUSE)
        return samples

    def _time(self, way: str) -> float:
        started = time.perf_counter()
        if not self._ways[way]():
            raise RuntimeError(f"a pod that was sent {way} came back wrong")
        return (time.perf_counter() - started) * 1000


def _review(pod: Object) -> Object:
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "00000000-0000-0000-0000-000000000000", "operation": "CREATE", "object": pod,
        "namespace": pod["metadata"]["namespace"], "resource": {"group": "", "version": "v1", "resource": "pods"}}}
