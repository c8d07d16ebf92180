"""`kubectl cohort ui` in a browser, on one tree of 1,000 cohorts in which 50,000 different Workloads wait."""

import statistics
import time
from typing import Callable, NamedTuple

from benchmarks import queues
from benchmarks.clones import clone
from benchmarks.result import Figure, Goal, Result
from benchmarks.stage import Options, Stage, progress, stage_for
from testbed import Client, Object, objects, workloads
from testbed.dashboard import Browser, Dashboard

ROOT = "company"
LONGEST = queues.team(0)
PAGES = {"the tree": ("", ".member"), "the longest queue": (f"queues/{LONGEST}", "td .cause"),
         "all jobs": ("jobs", "td .cause"), "a job": (f"jobs/{LONGEST}/workload/waits-0000000", ".obstacle")}
WITHIN_A_SECOND = Goal("value", "<=", 1000)
SUMMARIES: dict[str, Callable[[list[float]], float]] = {"median": statistics.median, "worst": max}

AWAIT = """
const [selector, text, done] = arguments;
const look = () => [...document.querySelectorAll(selector)].some(each => each.textContent.includes(text))
    ? requestAnimationFrame(() => done(Date.now())) : setTimeout(look, 10);
look();
"""


class Size(NamedTuple):
    levels: tuple[int, ...]  # cohorts below the root. Each of the last has a queue
    waiting: int  # half of them in the first queue
    samples: int


class Run(NamedTuple):
    first_page_ms: float  # from the plugin's printing its address
    page_ms: dict[str, list[float]]
    change_ms: dict[str, list[float]]
    sync_seconds: float


FULL, SMALL, TINY = Size((9, 90, 900), 50_000, 10), Size((3, 6), 500, 10), Size((2,), 4, 1)


def run(options: Options) -> list[Result]:
    size = TINY if options.tiny else FULL
    ours = _measure(size)
    small = ours if options.tiny else _measure(SMALL)
    against = f"{SMALL.waiting} waiting"

    figures = [Figure("first page, once in sync", ours.first_page_ms, "ms", against, small.first_page_ms,
                      WITHIN_A_SECOND)]
    for what, large, base in (("opening", ours.page_ms, small.page_ms),
                              ("a change on", ours.change_ms, small.change_ms)):
        for page in large:
            figures += [Figure(f"{what} {page}, {name}", pick(large[page]), "ms", against, pick(base[page]),
                               WITHIN_A_SECOND) for name, pick in SUMMARIES.items()]
    counts = {"cohorts": 1 + sum(size.levels), "waiting": size.waiting,
              "changes shown": sum(map(len, ours.change_ms.values()))}
    return [Result("dashboard", counts, figures, {"cohortd": ours._asdict(), "small": small._asdict()})]


def _populate(stage: Stage, size: Size) -> None:
    api, parents = stage.api, [ROOT]
    api.create_all(objects.resource_flavor(queues.FLAVOR), objects.cohort(ROOT))
    for depth, count in enumerate(size.levels):
        names = [f"level{depth}-{index}" for index in range(count)]
        api.create_many(objects.cohort(name, parent=parents[index % len(parents)]) for index, name in enumerate(names))
        parents = names
    for part in zip(*(queues.team_objects(index, parent, objects.quota(200), preemption=queues.PREEMPTION)
                      for index, parent in enumerate(parents))):
        api.create_many(part)

    def timed(name: str, index: int, cpu: str) -> Object:
        return objects.workload(name, cpu=cpu, namespace=queues.team(index), maximumExecutionTimeSeconds=3600 + index)

    api.create_many(timed("runs", index, "200") for index in range(len(parents)))
    with stage.running():
        stage.wait(lambda: all(workloads.state(found) == "Admitted" for found in api.list("Workload")), "admissions")
    clone(stage.plane, api.create(timed("waits-0000000", 0, "100001m")), (
        {"waits-0000000": f"waits-{number:07}", "100001m": f"{100001 + number}m",
         LONGEST: queues.team(number // 2 % len(parents) if number % 2 else 0)} for number in range(1, size.waiting)))


def _until_shown(browser: Browser, start: float, selector: str, text: str = "") -> float:
    return float(browser.driver.execute_async_script(AWAIT, selector, text)) - 1000 * start


def _open(browser: Browser, dashboard: Dashboard, page: str, selector: str) -> float:
    browser.driver.get("about:blank")
    start = time.time()
    browser.driver.get(f"{dashboard.address}#/{page}")
    return _until_shown(browser, start, selector)


def _changes(browser: Browser, size: Size, selector: str, change: Callable[[str], object]) -> list[float]:
    """Each from before its write is sent. The pauses differ, so that some meet the page at work."""
    times = []
    for number in range(size.samples):
        name, start = f"a-change-{number}-{time.time_ns()}", time.time()
        change(name)
        times.append(_until_shown(browser, start, selector, name))
        time.sleep(0.13 * number)
    return times


def _add_workload(api: Client, name: str) -> None:
    """It is first in its queue, and can never fit."""
    api.create(queues.workload(name, 0, cpu=10 ** 6, priority=int(time.time()) % 10 ** 6))


def _measure(size: Size) -> Run:
    progress(f"the dashboard, with {size.waiting} waiting")
    with stage_for(None) as stage, Browser() as browser:
        api = stage.api
        _populate(stage, size)
        started = time.time()
        with Dashboard(stage.plane.admin_kubeconfig, stage.plane.dir / "ui.log", timeout=600) as dashboard:
            in_sync = time.time()
            browser.driver.get(dashboard.address)
            first = _until_shown(browser, in_sync, ".member")
            changes = {"the tree": _changes(browser, size, ".member", lambda name: api.create(objects.cohort(name)))}
            pages = {name: [_open(browser, dashboard, *page) for _ in range(size.samples)]
                     for name, page in PAGES.items()}
            _open(browser, dashboard, *PAGES["the longest queue"])
            changes["the longest queue"] = _changes(browser, size, "td.lead", lambda name: _add_workload(api, name))
    return Run(first, pages, changes, in_sync - started)
