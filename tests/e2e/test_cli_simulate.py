"""`kubectl cohort simulate`, which needs no cluster. The expected times are worked out by hand."""

import json
import shutil
from xml.etree import ElementTree

import pytest

import trace_chart
from testbed import objects
from testbed.paths import ROOT
from testbed.plugin import Plugin
from testbed.timed import with_settings

TRACE = "name,submit,duration,limit,cpu\na,0,100,100,3\nb,10,50,50,4\nc,20,200,200,1\nd,30,40,60,1\n"
BACKFILLED = {"a": "0,0,100", "d": "30,30,70", "b": "10,100,150", "c": "20,150,350"}


def queue(name="main", cpu=4, **spec):
    return [objects.cluster_queue(name, {"default": {"cpu": cpu}}, **spec), objects.local_queue(name, name)]


@pytest.fixture
def quotas(tmp_path):
    def save(name, *manifests):
        (tmp_path / name).write_text("\n".join(map(json.dumps, [objects.resource_flavor("default"), *manifests])))
        return tmp_path / name
    return save


@pytest.fixture
def backfill(quotas):
    cluster_queue, local_queue = queue()
    return quotas("backfill.json", with_settings(cluster_queue, backfill="true"), local_queue)


def simulate(quotas, trace, *flags):
    """The summary, and the other fields of each run by its name."""
    runs = quotas.with_name("runs.csv")
    summary = Plugin().text("simulate", "-f", quotas, "--trace", "-", "--jobs-out", runs, "-o", "json", *flags,
                            stdin=trace)
    header, *rows = runs.read_text().splitlines()
    assert header == "name,submit,start,end"
    return json.loads(summary), dict(row.split(",", 1) for row in rows)


def test_the_figures_of_a_backfill(backfill):
    summary, runs = simulate(backfill, TRACE)
    assert runs == BACKFILLED
    expected = {"jobs": 4, "neverAdmitted": 0, "evictions": 0, "meanWaitSeconds": 55, "maxWaitSeconds": 130,
                "boundedSlowdown": (1 + 140 / 50 + 330 / 200 + 1) / 4, "utilization": 740 / (4 * 350)}
    for figures in summary, *summary["queues"]:
        assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_two_configurations_stand_side_by_side(quotas, backfill):
    strict = quotas("strict.json", *queue(queueingStrategy="StrictFIFO"))
    items = Plugin().items("simulate", "--compare", "-f", strict, "-f", backfill, "--trace", "-", stdin=TRACE)
    assert [item["meanWaitSeconds"] for item in items] == [85, 55]
    assert {"strict", "backfill"} < set(ElementTree.fromstring(trace_chart.draw(items)).itertext())


def test_the_example_runs_as_the_manual_tells_it(tmp_path):
    shutil.copy(ROOT / "examples/time/quota.yaml", tmp_path)
    runs = simulate(tmp_path / "quota.yaml", (ROOT / "examples/time/trace.csv").read_text())[1]
    assert {name: int(run.split(",")[1]) for name, run in runs.items()} == {
        "finetune": 0, "evaluate": 180, "pretrain": 6600, "sweep": 31800}


def test_a_borrower_is_preempted_and_runs_again(quotas):
    cohort = quotas("cohort.json", *queue("owner", cohort="org", preemption={"reclaimWithinCohort": "Any"}),
                    *queue("guest", 0, cohort="org"))
    summary, runs = simulate(cohort, "name,submit,duration,queue,procs\nx,0,100,default/guest,4\n"
                             "y,10,20,owner,4\nz,0,1,owner,9\n", "--column", "procs=cpu")
    assert (summary["evictions"], summary["neverAdmitted"]) == (1, 1)
    assert (runs["y"], runs["x"]) == ("10,10,30", "0,30,130")


def test_swf_cuts_a_job_off_at_its_limit_and_counts_what_it_skips(backfill):
    summary, runs = simulate(backfill, "; MaxProcs: 4\n1 0 0 500 4 -1 -1 4 60 -1\n2 5 0 -1 1 -1 -1 1 60 -1\n"
                             "3 5 0 10 2 -1 -1 -1 60 -1\n")
    assert runs == {"1": "0,0,60", "3": "5,60,70"}
    assert (summary["skipped"], summary["cutOff"]) == (1, 1)


@pytest.mark.parametrize("saved", [
    "\ufeff" + TRACE.replace("\n", "\r\n"), TRACE.replace(",", ";"), TRACE.replace(",", "\t"),
    TRACE.replace("name,submit", "Name, SUBMIT ").replace("cpu", "CPU"), TRACE.replace("\n", "\n\n,,,,\n"),
    "\n".join([TRACE.split()[0], *reversed(TRACE.split()[1:])]), TRACE.replace("200,200", '"00:03:20",3m20s')])
def test_a_trace_as_people_save_it_gives_the_same_runs(backfill, saved):
    assert simulate(backfill, saved)[1] == BACKFILLED


@pytest.mark.parametrize("row, cause", [
    ("e,soon,1,1,1", 'submit is "soon"'), ("e,1,-1,1,1", 'duration is "-1"'), ("e,1,1,1,lots", 'cpu is "lots"'),
    ("e,1,1", "it has 3 fields"), ('"e,1,1,1,1', "a quote is not closed"),
    ("Total,60,390,410,9", "this seems to be a row of totals"),
    ("e,2024-01-01,1,1,1", "submit has both dates and seconds")])
def test_a_bad_row_is_named_by_its_line(backfill, row, cause):
    result = Plugin().run("simulate", "-f", backfill, "--trace", "-", stdin=TRACE + row)
    assert (result.status, result.out) == (1, "") and f"line 6: {cause}" in result.err


@pytest.mark.parametrize("trace, status, cause", [
    ("name;submit;duration;cpu\na;0;7.200;1", 1, "line 2: 7.200 could be a fraction or thousands"),
    ("name,submit,duration,cpu\na,45352.41,60,1", 0, "looks like a spreadsheet's count of days"),
    ("name,submit,duration,cpu\na,0,60,", 1, "no job asks for any resource"), ("", 1, "there is no job in it")])
def test_what_may_be_misread_is_named(backfill, trace, status, cause):
    result = Plugin().run("simulate", "-f", backfill, "--trace", "-", stdin=trace)
    assert result.status == status and cause in result.err


def test_a_name_cannot_become_a_formula(backfill):
    assert set(simulate(backfill, "name,submit,duration,cpu\n=1+1,0,1,1\n@x,0,1,1\n")[1]) == {"'=1+1", "'@x"}
