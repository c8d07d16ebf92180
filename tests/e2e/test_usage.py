"""The usage record, `kubectl cohort usage` and budgets."""

import csv
import shutil
import time
from datetime import datetime, timedelta, timezone

import pytest

from testbed import eventually, monitoring, objects
from testbed.paths import ROOT
from testbed.plugin import Plugin
from testbed.timed import annotations, open_queue, seconds, since, with_settings
from testbed.workloads import catch_up, expect, finish, message, submit

HOUR = 3600


def month_before(count):
    day = datetime.now(timezone.utc)
    for _ in range(count):
        day = day.replace(day=1) - timedelta(days=1)
    return day.strftime("%Y-%m")


def record(queue, month, days, namespaces=("a",), is_open=False):
    labels = {"cohortd.io/month": month.replace("-", ""), **({"cohortd.io/open": "true"} if is_open else {})}
    series = [{"cohorts": "team/org", "namespace": name, "flavor": "default", "resource": "cpu"} for name in namespaces]
    return objects.manifest("UsageRecord", f"{queue}.{month}", labels=labels, clusterQueue=queue, month=month,
                            time=f"{month}-28T00:00:00Z", series=series, days=days)


def held(plugin, *flags):
    return {item["name"]: item["hours"] * HOUR for item in plugin.items("usage", "--from", month_before(1), *flags)}


def test_usage_outlasts_a_crash_and_its_queue_and_counts_to_the_real_end(api, start_controller, plugin):
    controller = start_controller(monitoring.FLAG)
    open_queue(api, {}, cohort="org")
    submit(api, objects.workload("job", cpu=3))
    monitor = monitoring.Monitor(controller)
    eventually(lambda: monitor.value("cohortd_usage_held_seconds_total", cluster_queue="main", resource="cpu") > 0)
    assert monitor.value("cohortd_usage_admissions_total", namespace="default") == 1
    eventually(lambda: api.list("UsageRecord"), timeout=30)

    controller.kill()
    time.sleep(1)  # a Workload's times are whole seconds, and this must be after the record's
    finish(api, "job")
    ran = since(api, "job", "Finished") - since(api, "job", "QuotaReserved")
    time.sleep(2)  # what must not be counted
    expected = {"main": pytest.approx(3 * (ran - 0.5), abs=1.6)}
    assert held(plugin) == expected

    start_controller()
    eventually(lambda: [line for found in api.list("UsageRecord") for line in found.get("running", [])
                        if "rates" in line], [], timeout=30)
    for kind, name in ("Workload", "job"), ("LocalQueue", "main"), ("ClusterQueue", "main"):
        api.delete(kind, name)
    eventually(lambda: api.list("ClusterQueue"), [])
    assert held(plugin) == expected
    assert held(plugin, "--by", "cohort") == {"org": expected["main"]}
    assert plugin.items("usage", "--from", month_before(1))[0]["admissions"] == 1


def test_a_report_adds_up_the_days_asked_for(api, plugin):
    api.create_all(record("one", "2024-02", {"01": "3600;7200", "28": "36000 1800"}, ["a", "=b()"]),
                   record("two", "2024-03", {"01": "3600"}))

    def hours(*flags):
        return {item["name"]: item["hours"] for item in plugin.items("usage", *flags)}

    assert hours("--to", "2024-02") == {"one": 13}
    assert hours("--from", "2024-02-02", "--to", "2024-03-01") == {"one": 10, "two": 1}
    assert hours("--from", "2024-01", "--by", "cohort") == {"org": 14, "team": 14}
    assert hours("--from", "2024-01", "--by", "namespace", "-n", "a") == {"a": 12}
    assert hours() == {}
    sheet = csv.DictReader(plugin.text("usage", "--to", "2024-02", "--by", "namespace", "-o", "csv").splitlines())
    assert [(row["name"], row["hours"], row["liveHours"]) for row in sheet] == [("'=b()", "2", "0"), ("a", "11", "0.5")]

    refused = plugin.run("usage", "--from", "03/01/2024")
    assert refused.status == 1 and "--from must be a day or a month" in refused.err
    api.create(record("torn", "2024-02", {"01": "lots"}))
    result = plugin.run("usage", "--to", "2024-02")
    assert "UsageRecord torn.2024-02 cannot be read in full" in result.err and "one" in result.out


def test_closing_a_month_deletes_the_records_that_have_expired(api, start_controller):
    api.create_all(*(record("old", month_before(age), {"01": "1"}) for age in (2, 3)),
                   record("main", month_before(1), {"01": "1"}, is_open=True))
    start_controller("--usage-months=2")
    eventually(lambda: {found["metadata"]["name"]: "cohortd.io/open" in found["metadata"]["labels"]
                        for found in api.list("UsageRecord")},
               {f"old.{month_before(2)}": False, f"main.{month_before(1)}": False})


def test_a_spent_budget_holds_back_new_work_also_after_a_restart(api, start_controller, plugin):
    controller = start_controller(monitoring.FLAG)
    api.create(with_settings(objects.cohort("org"), budget="cpu=1h"))
    open_queue(api, {}, cpu=2000, cohort="org")
    eventually(lambda: api.reason("Cohort", "org", "WithinBudget")[0], "True")
    submit(api, objects.workload("spender", cpu=1200))
    eventually(lambda: api.reason("Cohort", "org", "WithinBudget"), ("False", "BudgetExhausted"))
    budget = api.status("Cohort", "org")["budget"]
    assert (budget["period"], budget["resources"][0]["left"]) == ("month", "0h")
    eventually(lambda: [event["reason"] for event in api.events("Cohort", "org")],
               lambda found: "BudgetExhausted" in found)
    assert monitoring.Monitor(controller).value("cohortd_budget_spent_seconds", cohort="org") >= HOUR
    assert "/1h a month" in plugin.text("tree")

    submit(api, objects.workload("late"), "BudgetExhausted")
    assert "org" in message(api, "late")
    assert seconds(plugin.items("queue")[0]["expectedStart"]) == seconds(budget["resetTime"])
    controller.kill()
    start_controller()
    catch_up(api)
    expect(api, spender="Admitted", late="BudgetExhausted")

    api.patch("Cohort", "org", {"metadata": annotations(budget="cpu=1000h")})
    expect(api, late="Admitted")


def test_with_no_crd_a_budget_still_acts_and_says_what_it_cannot_know(private_plane, start_controller, tmp_path):
    shutil.copytree(ROOT / "crds", tmp_path / "crds", ignore=shutil.ignore_patterns("usagerecords.yaml"))
    plane = private_plane(crds=False)
    plane.install_crds(tmp_path / "crds")
    api = plane.client
    start_controller(plane=plane)
    open_queue(api, {"budget": "cpu=1h"}, cpu=4000)
    eventually(lambda: api.reason("ClusterQueue", "main", "WithinBudget"), ("Unknown", "UsageNotRecorded"))
    submit(api, objects.workload("spender", cpu=3600))
    eventually(lambda: api.reason("ClusterQueue", "main", "WithinBudget"), ("False", "BudgetExhausted"))
    refused = Plugin(plane.admin_kubeconfig).run("usage")
    assert refused.status == 1 and "usage needs cohortd's CRDs" in refused.err
