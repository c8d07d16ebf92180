"""Runs the microbenchmarks of hack/microbench, and sets each size against the usual one."""

import json
import subprocess
import tempfile
import uuid
from pathlib import Path
from typing import Callable

from benchmarks import company, queues
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, progress
from testbed import Object, objects
from testbed.paths import cohortd
from testbed.realistic_pod import realistic_pod

PAGE = 500
TENFOLD = Goal("ratio", "<=", 12)
GOALS = {"gang placement": Goal("value", "<=", 2000), "first gang placement": Goal("value", "<=", 2000),
         "pod events in a topology": Goal("ratio", "<=", 2),
         "admission": Goal("ratio", "<=", 3), "admission by fair share": Goal("ratio", "<=", 3)}


def run(options: Options) -> list[Result]:
    progress("microbenchmarks")
    with tempfile.TemporaryDirectory() as folder:
        argv = [str(cohortd().with_name("microbench")), "0" if options.tiny else "1",
                _write_list(Path(folder, "pods"), _pod), _write_list(Path(folder, "workloads"), _workload)]
        measured = json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)

    figures = []
    for case in measured["cases"]:
        for smaller, larger in zip(case["sizes"], case["sizes"][1:]):
            figures.append(Figure(f"{case['name']}, {larger['size']} {case['unit']}", larger["microseconds"], "us",
                                  f"{smaller['size']} {case['unit']}", smaller["microseconds"],
                                  GOALS.get(case["name"], TENFOLD)))
    for kind in measured["decoding"]:
        figures.append(Figure(f"decoding a list of {kind['name']}", kind["ours"], "MB/s", "cJSON's parse alone",
                              kind["cjson"]))
    counts = {"sizes": sum(len(case["sizes"]) for case in measured["cases"]), "kinds": len(measured["decoding"])}
    return [Result("micro", counts, figures, measured)]


def _pod(index: int) -> Object:
    return realistic_pod(company.pod_name(index), company.REQUESTS, node=company.node_name(index))


def _workload(index: int) -> Object:
    """A waiting one, with the pod template of a real Job."""
    workload = queues.workload(f"job-{index}", 0)
    workload["spec"]["podSets"][0]["template"]["spec"] = realistic_pod("template", company.REQUESTS)["spec"]
    return {**workload, "status": {"conditions": [objects.condition("QuotaReserved", False, "WaitingForQuota"),
                                                  objects.condition("Admitted", False, "NoReservation")]}}


def _write_list(path: Path, make: Callable[[int], Object]) -> str:
    items = [make(index) for index in range(PAGE)]
    for index, item in enumerate(items, 1):
        item["metadata"].update(uid=str(uuid.uuid4()), resourceVersion=str(index), creationTimestamp=objects.now())
    path.write_text(json.dumps({"items": items}, separators=(",", ":")))
    return str(path)
