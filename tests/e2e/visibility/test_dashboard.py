"""`kubectl cohort ui`, in a real browser."""

import json
import stat
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from testbed import eventually, objects, timed, workloads
from testbed.dashboard import PHONE, Browser, Dashboard
from testbed.fault_proxy import Answer, FaultProxy
from testbed.objects import GPU
from testbed.plugin import Plugin
from testbed.process import Process

from .conftest import MARKUP, SECRETS, gpu_workload

pytestmark = pytest.mark.xdist_group("dashboard")

PAGES = ["", "cohorts/org", "queues/gpus", "jobs", "jobs/ours/workload/finetune", "jobs/ours/workload/train", "racks",
         "usage", "events", "clusters", "plan"]


def card(title):
    return f'section[aria-label="{title}"]'


@pytest.fixture(scope="module")
def dashboard(lab, tmp_path_factory):
    with Dashboard(lab.plane.admin_kubeconfig, tmp_path_factory.mktemp("ui") / "log") as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    assert not chromium.run("return document.querySelector('main img, main b b')"), "text became markup"
    chromium.driver.get("about:blank")
    chromium.emulate()
    assert chromium.take_faults() == []


@pytest.fixture
def added(lab):
    """added(obj) creates an object that is deleted after the test."""
    made = []
    yield lambda obj: made.append(lab.plane.client.create(obj))
    for obj in made:
        lab.plane.client.delete(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace"))


def test_the_tree_has_bars_and_follows_the_cluster(lab, dashboard, browser, added):
    browser.open(dashboard)
    assert browser.texts(".member") == [
        "org Cohort · 2 running · 3 waiting GPU default 16 / 16",
        "gpus Borrowing Queue · 2 running · 3 waiting GPU default 16 / 12 borrows 4",
        "spare Lending Queue GPU default 0 / 4 lends 4"]
    bars = "return [...document.querySelectorAll('.member .meter i')].map(i => [i.className, i.style.width])"
    assert browser.run(bars) == [["own", "100%"], ["own", "75%"], ["borrowed", "25%"], ["lent", "100%"]]
    assert not browser.texts(card("Needs attention"))

    added(timed.with_settings(objects.cohort("new"), budget=MARKUP))
    added(gpu_workload("lost", "ours", 4, queue="typo"))
    browser.expect("LocalQueue typo does not exist", card("Needs attention"))
    browser.expect("<img src=x", card("Needs attention"))
    assert browser.texts("h2")[0] == "Needs attention"

    browser.find("button.fold").click()
    eventually(lambda: browser.texts(".member a"), ["new", "org"])


def test_a_queue_has_causes_and_a_timeline(dashboard, browser):
    browser.open(dashboard, "queues/gpus")
    browser.wait_for_forecasts()
    first, second, _ = browser.texts(f"{card('Waiting')} tbody tr")
    assert first.startswith("moonshot-2 rival · Workload 1 9 16 GPU") and "in 1h 5" in first and "Promised" in first
    assert second.startswith("finetune ours · Pipeline 2 5 8 GPU") and "in 4h 5" in second and "is short by" in second
    assert browser.texts(f"{card('Running')} td.lead a") == [MARKUP, "moonshot"]

    spans = browser.run("""return [...document.querySelectorAll('.lane i')].map(bar => {
        const {left, right} = bar.getBoundingClientRect(); return [bar.classList[0], left, right] })""")
    assert [style for style, *_ in spans] == ["running", "running", "promised", "expected", "expected"]
    assert spans[2][1] == pytest.approx(spans[1][2], abs=1) and spans[3][1] == pytest.approx(spans[2][2], abs=1)


def test_a_job_has_why_and_its_history(dashboard, browser):
    browser.open(dashboard, "jobs/ours/workload/sweep")
    browser.wait_for_forecasts()
    assert "Place in the queue 3 of 3 gpus" in browser.texts(".stat")
    browser.expect("12 GPU moonshot rival", card("Why it waits"))
    browser.expect("Give it a priority above", card("Why it waits"))
    eventually(lambda: browser.texts(".history .chip"), ["Preempted", "Admitted", "Created"])
    browser.expect("Preempted for rival/moonshot", ".history")

    browser.visit("jobs/ours/workload/train")
    assert (browser.text("h1"), browser.driver.title) == (MARKUP, f"{MARKUP} · cohortd")
    browser.visit(f"jobs/ours/workload/{MARKUP}")
    browser.expect(f'There is no Workload "{MARKUP}" in namespace ours')


def test_racks_preemptions_and_workers(dashboard, browser, added):
    browser.open(dashboard, "racks")
    assert browser.texts(".rack") == ["b1 / r1 0 / 8 free 0", "b1 / r2 0 / 8 free 0 ×"]

    browser.visit("events")
    [row] = browser.texts("tbody tr")
    assert row.startswith("sweep ours · Workload Preempted") and "moonshot rival" in row and "goes first" in row

    browser.visit("clusters")
    browser.expect("No worker clusters")
    added(objects.multikueue_cluster("east", "no-such-secret"))
    browser.expect("no-such-secret", card("east"))


def test_usage_has_a_chart_a_budget_and_a_download(dashboard, browser, tmp_path):
    browser.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    browser.open(dashboard, "usage?by=namespace")
    assert sorted(browser.texts("td.lead")) == sorted(browser.texts(".legend li")) == ["ours", "rival"]
    assert browser.run("return [...document.querySelectorAll('.day i')].some(bar => bar.offsetHeight > 0)")
    browser.expect("/ 1,000 GPU-hours a month", card("Budgets"))

    browser.find(".tools button").click()
    file = tmp_path / "usage-by-namespace.csv"
    rows = eventually(lambda: file.exists() and file.read_text().splitlines())
    assert [row.split(",")[:3] for row in rows] == [
        ["name", "flavor", "resource"], ["ours", "default", GPU], ["rival", "default", GPU]]


def test_plan_says_what_would_happen_and_writes_nothing(lab, dashboard, browser):
    def plan(text):
        browser.run("const area = document.querySelector('textarea'); area.value = arguments[0]; "
                    "area.dispatchEvent(new Event('input')); area.focus()", text)
        browser.press(Keys.CONTROL, Keys.ENTER)

    browser.open(dashboard, "plan")
    plan(json.dumps(gpu_workload("urgent", "ours", 12, 1, priority=99)))
    for expected in ("urgent ours · Workload Admit", "moonshot rival · Workload Preempt"):
        browser.expect(expected, "tbody")
    assert "urgent" not in workloads.states(lab.plane.client)
    assert dashboard.request("/api/queue?name=gpus")[1]["result"]["totalRunning"] == 2

    plan(f"apiVersion: kueue.x-k8s.io/v1beta2\nkind: Cohort\nmetadata: {{name: a}}\nspec:\n  '{MARKUP}': 1")
    browser.expect(f"Line 5: error: Cohort/a: spec.{MARKUP}: unknown field")
    plan("#" * (2 << 20))
    browser.expect("larger than 1 MiB")


def test_it_works_by_keyboard_and_its_links_have_no_token(dashboard, browser):
    browser.open(dashboard)
    browser.press(Keys.TAB)
    assert browser.driver.switch_to.active_element.text == "Skip to the content"
    browser.press("/")
    browser.press("MOONSHOT")
    eventually(lambda: browser.texts("[role=option] strong"), ["moonshot", "moonshot-2"])
    browser.press(Keys.DOWN, Keys.ENTER)
    browser.expect("moonshot-2", "h1")

    link = browser.driver.current_url
    assert link == f"{dashboard.origin}/#/jobs/rival/workload/moonshot-2"
    browser.driver.refresh()
    browser.expect("moonshot-2", "h1")
    browser.run("localStorage.clear()")
    browser.driver.refresh()
    browser.expect("This page needs your own token")


def test_each_page_fits_a_phone_in_the_dark(dashboard, browser):
    browser.emulate(PHONE, dark=True)
    browser.open(dashboard)
    assert browser.run("return getComputedStyle(document.body).backgroundColor") == "rgb(15, 17, 23)"
    for page in PAGES:
        browser.visit(page)
        assert browser.run("return document.documentElement.scrollWidth") == PHONE[0], page
    assert browser.run("return performance.getEntriesByType('resource').every(({name}) => name.startsWith(origin))")


def test_it_says_when_the_cluster_or_the_plugin_is_lost(lab, browser, added, tmp_path):
    with FaultProxy(lab.plane) as proxy, \
            Dashboard(proxy.kubeconfig(lab.plane.admin_kubeconfig), tmp_path / "log") as dashboard:
        browser.open(dashboard)
        proxy.rule = lambda _: Answer(503)
        proxy.cut_all()
        browser.expect("The cluster is lost", "[role=alert]")
        assert browser.text(".status") == "Cluster lost" and "16 / 12" in browser.text(".stale")
        assert dashboard.request("/api/tree")[0] == 503

        added(objects.cohort("meanwhile"))
        proxy.heal()
        browser.expect("meanwhile")
        assert (browser.text(".status"), browser.text("[role=alert]")) == ("Live", "")
    browser.expect("The plugin has stopped", "[role=alert]")


def test_a_researcher_sees_one_namespace(lab, browser, added, tmp_path):
    with Dashboard(lab.researcher, tmp_path / "log", "-n", "ours") as dashboard:
        browser.open(dashboard)
        browser.wait_for_forecasts()
        assert browser.text("h1") == "Jobs in ours"
        assert "finetune ours · Pipeline gpus 2 5 8 GPU" in browser.text() and "in 4h 5" in browser.text()
        added(gpu_workload("latecomer", "ours", 16))
        browser.expect("latecomer")

        seen = {}
        for page in ("jobs", "queues/gpus", "jobs/ours/workload/sweep", "usage", "events", "racks", "clusters"):
            browser.visit(page)
            browser.wait_for_forecasts()
            seen[page] = browser.text()
        assert not [secret for secret in SECRETS if secret in str(seen)]
        assert "12 GPU Other namespaces" in seen["jobs/ours/workload/sweep"] and "GPU-hours held" in seen["usage"]
        assert "You may not see this" in seen["racks"] and "You may not see this" in seen["clusters"]


@pytest.mark.parametrize("method, target, headers, status", [
    ("GET", "/api/tree", {}, 200),
    ("GET", "/api/tree", {"Host": "localhost:1234", "Origin": "http://localhost:1234"}, 200),
    ("GET", "/api/tree", {"Authorization": ""}, 401),
    ("GET", "/api/changes", {"Authorization": "Bearer " + "0" * 48}, 401),
    ("GET", "/api/tree", {"Host": "127.0.0.1.example.com"}, 403),
    ("GET", "/", {"Host": "example.com"}, 403),
    ("GET", "/api/tree", {"Origin": "http://127.0.0.1:1"}, 403),
    ("POST", "/api/plan", {"Origin": "null"}, 403),
    ("DELETE", "/api/tree", {}, 405),
    ("GET", "/api/stop?name=gpus", {}, 404),
    ("GET", "/../Makefile", {}, 404),
    ("GET", "/api/usage?from=0001-01-01", {}, 422),
    ("GET", "/api/why?kind=%ff&name=%ff", {}, 422),
])
def test_who_may_ask_what(dashboard, method, target, headers, status):
    assert dashboard.request(target, method, **headers)[0] == status


def test_it_listens_on_loopback_alone_and_names_a_port_that_is_taken(lab, dashboard):
    listening = [line.split()[1] for table in ("tcp", "tcp6") if (path := Path("/proc/net", table)).exists()
                 for line in path.read_text().splitlines() if line.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{dashboard.port:04X}")] == [
        f"0100007F:{dashboard.port:04X}"]

    plugin = Plugin(lab.plane.admin_kubeconfig)
    assert "Address already in use" in plugin.run("ui", f"--port={dashboard.port}").err
    assert "--port must be a number" in plugin.run("ui", "--port=http").err


def test_the_token_is_on_no_command_line(lab, browser, tmp_path):
    opener, given, plugin = tmp_path / "open", tmp_path / "given", Plugin(lab.plane.admin_kubeconfig)
    opener.write_text(f'#!/bin/sh\necho "$1" >{given}\n')
    opener.chmod(0o755)
    process = Process([str(plugin.binary), "ui", "--port=0"], tmp_path / "log",
                      {**plugin.env, "BROWSER": str(opener), "TMPDIR": str(tmp_path)})
    try:
        file = Path(eventually(lambda: given.exists() and given.read_text().strip()))
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        browser.driver.get(file.as_uri())
        browser.expect("Quota tree")
    finally:
        assert process.terminate(15) == 0
    assert not file.exists()
