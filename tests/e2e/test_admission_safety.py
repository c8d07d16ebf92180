"""No admission exceeds a limit, whatever happens to cohortd or to its writes. A QuotaWatcher is the judge."""

import collections
import itertools
import json
import random
import threading
import time

import pytest

from testbed import eventually, identity
from testbed.fault_proxy import Answer, Cut, Silence
from testbed.figures import figures
from testbed.objects import cohort, quota, workload
from testbed.queues import counts, create_queue
from testbed.quota_watcher import QuotaWatcher
from testbed.workloads import catch_up, expect, finish, states, submit

QUEUES = ("capped", "miser", "free")
TOTAL = 24
# The borrowing limit of the first, the lending limit of the second, and the whole cohort.
LIMITS = {("capped",): 6, ("capped", "free"): 20, QUEUES: TOTAL}
WAITING = "WaitingForQuota"


def reserves_for(request):
    """The name of the Workload to which this request gives quota, or None."""
    if request.is_write and "/workloads/" in request.path and json.loads(request.body)["status"].get("admission"):
        return request.path.split("/")[-2]
    return None


class Backlog:
    """More Workloads of 1 CPU than fit, in every queue. Newcomers go first, so no two runs decide alike."""

    def __init__(self, api, seed):
        self.api, self.dice, self.serials = api, random.Random(seed), itertools.count()
        api.create(cohort("org", {"default": {"cpu": 8}}))
        for name, cpu in zip(QUEUES, [quota(4, borrow=2), quota(8, lend=4), 4]):
            create_queue(api, name, cpu=cpu, cohort="org")
        self.add(48)

    def add(self, count):
        self.api.create_many([workload(f"w{serial}", queue=QUEUES[serial % 3], priority=serial)
                              for serial in itertools.islice(self.serials, count)])

    def turn_over(self, count):
        """Ends so many of those that run, and adds as many."""
        running = sorted(name for name, state in states(self.api).items() if state == "Admitted")
        ended = self.dice.sample(running, min(count, len(running)))
        for name in ended:
            if self.dice.random() < 0.5:
                finish(self.api, name)
            else:
                self.api.delete("Workload", name)
        self.add(len(ended))

    def require_full(self, watcher):
        def tally():
            return collections.Counter(state for state in states(self.api).values() if state != "Finished")

        eventually(tally, {"Admitted": TOTAL, WAITING: 48 - TOTAL}, timeout=60)
        eventually(lambda: figures(self.api, "org", "used", "available"), (str(TOTAL), "0"))
        eventually(lambda: watcher.used(*QUEUES), TOTAL)


def test_the_watcher_sees_a_breach_that_is_mended_at_once(api):
    admitted = {"admission": {"clusterQueue": "main", "podSetAssignments": [{"name": "main"}]}}
    with pytest.raises(AssertionError, match="main hold 2 CPUs with a limit of 1"), QuotaWatcher(api, {("main",): 1}):
        api.create_all(*({**workload(name), "status": admitted} for name in "ab"))
        api.delete("Workload", "b")


@pytest.mark.parametrize("seed", [1, 2])
def test_kill_9_during_a_backlog(api, start_controller, seed):
    backlog, cut_short = Backlog(api, seed), 0
    with QuotaWatcher(api, LIMITS) as watcher:
        for _ in range(6):
            # It dies on seeing the Nth admission, with more on their way, unless the quota fills first.
            running = list(states(api).values()).count("Admitted")
            admissions = (event for event in api.watch("Workload")
                          if event["type"] == "MODIFIED" and "admission" in event["object"].get("status", {}))
            controller = start_controller(wait=False)
            for _ in range(min(backlog.dice.randint(1, 6), TOTAL - running)):
                next(admissions)
            controller.kill()
            cut_short += not set(states(api).values()) <= {"Admitted", "Finished", WAITING}
            backlog.turn_over(16)
        start_controller()
        backlog.require_full(watcher)
    assert cut_short


def test_conflicts(api, proxy, start_proxied):
    backlog, touches = Backlog(api, 3), itertools.count()

    def get_in_first(request):
        name = reserves_for(request)
        if name and (touch := next(touches)) % 2 == 0:
            api.patch("Workload", name, {"metadata": {"annotations": {"touch": str(touch)}}})

    proxy.rule = get_in_first
    with QuotaWatcher(api, LIMITS) as watcher:
        start_proxied()
        eventually(lambda: backlog.turn_over(4) or sum(request.code == 409 for request in proxy.requests) >= 30,
                   timeout=60)
        backlog.require_full(watcher)


def test_lost_answers_late_writes_and_server_errors(api, proxy, start_proxied):
    backlog, dice = Backlog(api, 4), random.Random(4)
    faults = itertools.cycle([Cut(), Answer(500), None, Cut(200), Answer(429), Answer(504), None])

    def strike(request):
        if not reserves_for(request):
            return None
        time.sleep(dice.uniform(0, 0.1))  # so that writes overtake each other
        return next(faults)

    proxy.rule = strike
    with QuotaWatcher(api, LIMITS) as watcher:
        start_proxied()
        eventually(lambda: backlog.turn_over(4) or proxy.faults() >= 50, timeout=60)
        proxy.heal()
        backlog.require_full(watcher)


def test_a_write_that_timed_out_keeps_its_quota_until_it_is_settled(api, proxy, start_proxied):
    """Of two unanswered writes one has taken effect. The other does so only after cohortd has given up on it."""
    attempts, let_go = collections.Counter(), threading.Event()

    def stall(request):
        name = reserves_for(request)
        attempts[name] += 1
        if name == "late" and attempts[name] == 1:
            let_go.wait(60)
        elif name == "late":
            return Answer(403)  # says nothing about the first attempt
        return Silence() if name == "unanswered" else None

    create_queue(api, cpu=2)
    proxy.rule = stall
    with QuotaWatcher(api, {("main",): 2}):
        start_proxied()
        try:
            api.create_all(workload("late"), workload("unanswered"))
            eventually(lambda: attempts["late"] and attempts["unanswered"])
            submit(api, workload("rival", priority=9), WAITING)
            eventually(lambda: attempts["late"] >= 3, timeout=30)
            catch_up(api)
            assert states(api) == {"late": "", "unanswered": "Admitted", "rival": WAITING}
        finally:
            let_go.set()
        expect(api, late="Admitted", unanswered="Admitted", rival=WAITING)
        eventually(lambda: counts(api, "ClusterQueue"), (1, 2, 2))


@pytest.mark.parametrize("code", [403, 422])
def test_a_definite_refusal_frees_the_quota_for_the_next(api, proxy, start_proxied, code):
    create_queue(api, cpu=1)
    api.create_all(workload("refused", priority=9), workload("next"))
    proxy.rule = lambda request: Answer(code) if reserves_for(request) == "refused" else None
    with QuotaWatcher(api, {("main",): 1}):
        controller = start_proxied()
        expect(api, refused="PendingEvaluation", next="Admitted")
    assert proxy.faults() == 1 and "default/refused" in controller.wait_for_log("write failed")


def test_a_standby_that_lags_decides_nothing_from_what_it_last_saw(plane, api, proxy, start_proxied, start_controller):
    def holder():
        return api.get("Lease", "cohortd", identity.NAMESPACE)["spec"].get("holderIdentity")

    create_queue(api, cpu=2)
    api.create_all(workload("running", cpu=2, priority=9), workload("deleted", priority=8))
    with QuotaWatcher(api, {("main",): 2}):
        leader = start_controller("--leader-elect")
        expect(api, running="Admitted", deleted=WAITING)
        first = holder()
        api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "Hold"}})
        expect(api, deleted="Suspended")
        api.delete("Workload", "running")

        # The standby lists 2 free CPUs and a Workload that wants one, and then hears no more of Workloads.
        proxy.rule = lambda request: Silence(200) if request.is_watch and request.path.endswith("/workloads") else None
        start_proxied("--leader-elect")
        api.delete("Workload", "deleted")
        eventually(proxy.faults)
        proxy.heal()
        api.create_all(workload("unseen", priority=2), workload("left", cpu=2, priority=1))
        api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "None"}})
        expect(api, unseen="Admitted", left=WAITING)

        leader.kill()
        api.patch("Lease", "cohortd", {"spec": {"leaseDurationSeconds": 1}}, identity.NAMESPACE)  # spares 14 s
        api.create(workload("fits"))
        expect(api, unseen="Admitted", left=WAITING, fits="Admitted")
        assert holder() != first
    assert [request for request in proxy.requests if "/workloads/deleted" in request.path] == []


def test_failover_during_a_backlog(api, start_controller):
    backlog = Backlog(api, 5)
    with QuotaWatcher(api, LIMITS) as watcher:
        leader = start_controller("--leader-elect")
        for crash in True, False:
            backlog.require_full(watcher)
            standby = start_controller("--leader-elect")
            backlog.turn_over(12)
            if crash:
                leader.kill()
                api.patch("Lease", "cohortd", {"spec": {"leaseDurationSeconds": 1}}, identity.NAMESPACE)
            else:
                leader.stop()
            backlog.turn_over(12)
            leader = standby
        backlog.require_full(watcher)
