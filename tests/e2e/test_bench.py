"""The benchmark still runs. At this size its times and memory mean nothing, so only its counts are judged."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from benchmarks.result import Figure, Goal, percentile
from testbed.paths import ROOT, cohortd

COUNTS = {
    "micro": {"sizes": 24, "kinds": 2},
    "drain": {"queues": 2, "admitted": 12},
    "real-jobs": {"started": 6},
    "one-job": {"queued": 2, "unqueued": 2},
    "churn": {"queues": 2, "finished": 8},
    "backlog": {"queues": 2, "waiting": 6, "admitted": 2, "writes while idle": 0},
    "job-backlog": {"queues": 2, "waiting": 6, "admitted": 2, "writes while idle": 0},
    "crowd": {"fewest waiting": 8, "admitted elsewhere": 28},
    "backfill": {"fewest waiting": 6, "runs with admissions": 1},
    "usage": {"records": 24},
    "kinds": {"waiting": 3},
    "devices": {"devices": 4, "claimed": 4},
    "topology": {"nodes": 2, "admitted": 4},
    "dashboard": {"cohorts": 3, "waiting": 4, "changes shown": 2},
    "large-cluster": {"cohorts": 9, "nodes": 4, "pods": 40},
    "failover": {"admitted": 5},
    "freshness": {"pod changes shown": 2, "bare writes": 2},
    "webhook": {"lists of pods": 2, "calls at rest": 32},
}


def bench(tmp_path, *args, peer=""):
    argv = [sys.executable, ROOT / "hack/bench.py", "--tiny", "--json", tmp_path / "bench.json", *args]
    env = {**os.environ, "PEER": peer, "PEER_CRDS": ""}
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=600)


def draw_chart(tmp_path):
    return subprocess.run([sys.executable, ROOT / "hack/bench_chart.py", "<A & B>", "--json", tmp_path / "bench.json",
                           "--svg", tmp_path / "chart.svg"], capture_output=True, text=True)


@pytest.mark.xdist_group("bench")  # so that it starts early
def test_each_case_at_a_tiny_size(tmp_path):
    result = bench(tmp_path)
    assert result.returncode == 0, result.stderr

    cases = json.loads((tmp_path / "bench.json").read_text())["cases"]
    assert {name: found["counts"] for name, found in cases.items()} == COUNTS
    assert all(figure["name"] in result.stdout for found in cases.values() for figure in found["figures"])
    assert [name for name, found in cases.items() if "peer 1" in found["runs"] or found["notes"]] == []
    assert "has no figures of a peer" in draw_chart(tmp_path).stderr


@pytest.mark.tools
@pytest.mark.parametrize("case", ["drain", "large-cluster"])
def test_a_peer_runs_on_a_plane_of_its_own_or_takes_one_over(case, tmp_path):
    result = bench(tmp_path, "--case", case, peer=f"sh -c 'exec {cohortd()} --leader-elect --namespace=default'")
    assert result.returncode == 0, result.stderr

    found = json.loads((tmp_path / "bench.json").read_text())["cases"][case]
    assert "peer 1" in found["runs"] and found["notes"] == [] and found["counts"] == COUNTS[case]
    draw_chart(tmp_path)
    assert "of what <A & B> uses" in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_a_peer_that_cannot_be_run_is_refused_before_any_work(tmp_path):
    result = bench(tmp_path, peer="no-such-controller --flag")
    assert (result.returncode, result.stdout) == (2, "")
    assert "'no-such-controller' is not a program" in result.stderr


def test_goals_are_judged_on_what_they_name():
    def met(*goal, base=4):
        return Figure("time", 6, "ms", "bare", base, Goal(*goal)).met

    assert met("ratio", "<=", 1.5) and met("excess", "<=", 2) and met("value", ">=", 6)
    assert not (met("ratio", "<", 1.5) or met("excess", "<=", 1.9) or met("ratio", "<=", 99, base=0))
    assert [percentile(range(1, 201), percent) for percent in (50, 99, 100)] == [100, 198, 200]
