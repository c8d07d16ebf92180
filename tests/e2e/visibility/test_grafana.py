"""Every query of the chart's Grafana dashboard, in a real Prometheus that scrapes cohortd."""

import http.client
import json
import math
import re
from urllib.parse import urlencode

import pytest

from testbed import chart, eventually, monitoring, objects, workloads
from testbed.control_plane import free_port
from testbed.objects import GPU
from testbed.paths import tool
from testbed.process import Process

VARIABLES = {"$queue": ".+", "$resource": GPU, "$__rate_interval": "1m"}


@pytest.fixture
def ask(lab, tmp_path):
    """ask(query) gives the samples that are numbers."""
    port, settings = free_port(), tmp_path / "prometheus.json"
    settings.write_text(json.dumps({"scrape_configs": [{
        "job_name": "cohortd", "scrape_interval": "200ms", "honor_labels": True,
        "static_configs": [{"targets": [f"127.0.0.1:{monitoring.Monitor(lab.controller).port}"]}]}]}))
    process = Process([tool("prometheus"), f"--config.file={settings}", f"--storage.tsdb.path={tmp_path}/data",
                       f"--web.listen-address=127.0.0.1:{port}"], tmp_path / "prometheus.log")

    def ask(query):
        process.require_running()
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
        try:
            connection.request("GET", "/api/v1/query?" + urlencode({"query": query}))
            response = connection.getresponse()
            answer = json.load(response) if response.status != 503 else None
        except ConnectionError:
            return []
        finally:
            connection.close()
        assert not answer or answer["status"] == "success", (query, answer)
        return [sample for sample in answer["data"]["result"] if not math.isnan(float(sample["value"][1]))
                ] if answer else []

    yield ask
    process.kill()


def test_every_query_has_data_with_the_labels_of_its_legend(lab, ask):
    [config_map] = [obj for obj in chart.render(grafanaDashboard={"enabled": True}) if obj["kind"] == "ConfigMap"]
    assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
    dashboard = json.loads(config_map["data"]["cohortd.json"])
    targets = [(panel["title"], target) for panel in dashboard["panels"] for target in panel.get("targets", [])]
    assert len(targets) > 20

    # A rate needs something to happen between two scrapes.
    api = lab.plane.client
    api.create(objects.multikueue_cluster("east", "no-such-secret"))
    eventually(lambda: ask("cohortd_leader"), timeout=30)
    api.delete("Workload", "moonshot", "rival")
    api.delete("Workload", "moonshot-2", "rival")
    workloads.expect(api, finetune="Admitted")

    queries = {}
    for title, target in targets:
        query = re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], target["expr"])
        samples = eventually(lambda: ask(query), timeout=30, what=title)
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= samples[0]["metric"].keys(), title
        queries[title] = query
    for title, expected in {"Running": ["2"], "Leaders": ["1"], "Used by cohort": ["12"]}.items():
        eventually(lambda: [sample["value"][1] for sample in ask(queries[title])], expected, what=title)

    for variable in dashboard["templating"]["list"][1:]:
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        assert all(label in sample["metric"] for sample in eventually(lambda: ask(metric)))
