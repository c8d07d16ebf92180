"""The benchmark still runs. At this size its times and memory mean nothing, so only its counts are judged."""

import json
import subprocess
import sys

from testbed.paths import ROOT


def test_the_tiny_benchmark(tmp_path):
    report = tmp_path / "bench.json"
    argv = [sys.executable, ROOT / "hack/bench.py", "--tiny", "--case", "live-status", "--json", report]
    result = subprocess.run(argv, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    case = json.loads(report.read_text())["cases"]["live-status"]
    assert case["counts"] == {"nodes": 4, "pods": 20, "pod changes": 2, "pods left": 18}
    assert [len(samples) for samples in case["samples"].values()] == [2, 2]
    assert all(measure["name"] in result.stdout for measure in case["measures"])
