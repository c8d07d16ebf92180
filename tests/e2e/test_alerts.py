"""The chart's alerts: when they fire and when they keep quiet, by the cases in alerts.yaml."""

import json
import re
import shutil
from pathlib import Path

from testbed import chart, eventually, monitoring, objects, timed


def rules(**values):
    [rule] = [obj for obj in chart.render(prometheusRule={"enabled": True}, **values)
              if obj["kind"] == "PrometheusRule"]
    return rule["spec"]


def test_promtool_accepts_every_case(tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps(rules()))
    cases = shutil.copy(Path(__file__).with_name("alerts.yaml"), tmp_path)
    status, output = monitoring.promtool("test", "rules", cases)
    assert status == 0 and "WARNING" not in output, output


def test_shadow_never_pages():
    alerts = {rule["alert"]: rule["labels"]["severity"] for rule in rules(mode="shadow")["groups"][0]["rules"]}
    assert "CohortdNoLeader" not in alerts and set(alerts.values()) == {"warning", "info"}


def test_alerts_use_only_metrics_that_exist(api, start_controller):
    api.create_all(timed.with_settings(objects.cohort("team"), budget="cpu=1h"),
                   objects.multikueue_cluster("worker", "no-such-secret"))
    monitor = monitoring.Monitor(start_controller(monitoring.FLAG))
    used = set(re.findall(r"cohortd_\w+", json.dumps(rules())))
    assert "cohortd_leader" in used
    eventually(lambda: used - {sample.name for sample in monitor.samples()}, set())
