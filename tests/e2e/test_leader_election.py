"""--leader-elect. Times come from the Lease and the proxy, so a slow test does not count against cohortd."""

import contextlib
import itertools
import re
import signal
import socket
import threading
import time
from datetime import datetime

import pytest

from testbed import eventually, kueue_like, monitoring, objects
from testbed.fault_proxy import Answer, FaultProxy
from testbed.figures import figures
from testbed.identity import NAMESPACE

LEASE_SECONDS = 15
RENEW_DEADLINE = 10


class Replica:
    """One cohortd, behind a proxy of its own that shows what it sends, and when."""

    def __init__(self, proxy, start):
        self.rule = None
        self._arrivals = {}
        self.proxy = proxy
        proxy.rule = self._on_request
        self.controller = start()
        self.monitor = monitoring.Monitor(self.controller)

    def _on_request(self, request):
        self._arrivals[id(request)] = time.monotonic()
        return self.rule(request) if self.rule else None

    def arrival(self, request):
        return self._arrivals[id(request)]

    def leads(self):
        return self.monitor.value("cohortd_leader") == 1

    def wait_to_lead(self):
        eventually(self.leads, timeout=40, what="a replica to lead")
        return self

    def lease_requests(self, method):
        return [request for request in self.proxy.requests if is_for_lease(request) and request.method == method
                and "fieldSelector" not in request.query]

    def writes(self):
        return [request for request in self.proxy.requests if request.is_write and not is_for_lease(request)]

    def wait_to_stand_by(self):
        eventually(lambda: any(request.code == 200 for request in self.lease_requests("GET")))
        return self

    def cut_off_from_lease(self):
        self.rule = lambda request: Answer(500) if is_for_lease(request) else None


def is_for_lease(request):
    return f"/namespaces/{NAMESPACE}/leases" in request.path


@pytest.fixture
def proxies():
    """Asked for before start_controller, so that they outlast the controllers."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_replica(plane, proxies, controller_kubeconfig, start_controller):
    plane.client.create(objects.cohort("team", {"default": {"cpu": 1}}))

    def start():
        proxy = proxies.enter_context(FaultProxy(plane))
        kubeconfig = proxy.kubeconfig(controller_kubeconfig(plane))
        return Replica(proxy, lambda: start_controller("--leader-elect", monitoring.FLAG, kubeconfig=kubeconfig))

    return start


def lease(api):
    return api.get("Lease", "cohortd", NAMESPACE)["spec"]


def seconds(timestamp):
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()


def set_quota(api, cpu):
    api.patch("Cohort", "team", {"spec": objects.cohort("team", {"default": {"cpu": cpu}})["spec"]})


def require_status_follows(api, cpu):
    set_quota(api, cpu)
    eventually(lambda: figures(api, "team", "nominal"), (str(cpu),))


def keep_busy_until(api, done):
    """Gives a leader something to write all the while."""
    quotas = itertools.count(100)
    eventually(lambda: set_quota(api, next(quotas)) or time.sleep(0.2) or done(), timeout=40)


def test_a_warm_standby_takes_over_within_3_s_of_a_clean_stop_and_lists_nothing_again(api, start_replica):
    leader = start_replica().wait_to_lead()
    standby = start_replica().wait_to_stand_by()
    first = lease(api)
    api.create(objects.workload("seen"))
    require_status_follows(api, 2)
    eventually(lambda: standby.monitor.value("cohortd_cohort_nominal", cohort="team"), 2)
    assert standby.monitor.get("/readyz") == (200, "ok\n") and not standby.leads() and standby.writes() == []

    stopped = time.time()
    leader.controller.stop()
    standby.wait_to_lead()
    second = lease(api)
    assert seconds(second["acquireTime"]) - stopped < 3
    assert second["leaseTransitions"] == first["leaseTransitions"] + 1
    assert first["holderIdentity"] != second["holderIdentity"]
    assert re.fullmatch(re.escape(socket.gethostname()) + "_[0-9a-f]{16}", second["holderIdentity"])
    require_status_follows(api, 3)
    assert [standby.monitor.value("cohortd_watch_lists_total", kind=kind) for kind in ("Pod", "Workload")] == [1, 1]


def test_a_standby_takes_over_within_20_s_of_a_crash_and_no_sooner_than_the_lease_ends(api, start_replica):
    leader = start_replica().wait_to_lead()
    standby = start_replica().wait_to_stand_by()
    leader.controller.kill()
    crashed, renewed = time.time(), seconds(lease(api)["renewTime"])

    standby.wait_to_lead()
    acquired = seconds(lease(api)["acquireTime"])
    assert renewed + LEASE_SECONDS - 0.1 <= acquired < crashed + 20
    require_status_follows(api, 2)


def test_a_leader_that_cannot_renew_stops_writing_first_and_stands_by(api, start_replica):
    leader = start_replica().wait_to_lead()
    standby = start_replica().wait_to_stand_by()
    leader.cut_off_from_lease()
    cut = time.monotonic()
    keep_busy_until(api, standby.leads)

    last_write, takeover = leader.arrival(leader.writes()[-1]), standby.arrival(standby.lease_requests("PUT")[0])
    assert cut < last_write < cut + RENEW_DEADLINE + 2 and last_write < takeover
    assert not leader.leads()

    leader.rule = None
    standby.controller.stop()
    leader.wait_to_lead()
    require_status_follows(api, 2)


def test_a_leader_that_lost_the_lease_to_nobody_renews_it_at_once(api, start_replica):
    leader = start_replica().wait_to_lead()
    before = lease(api)
    leader.cut_off_from_lease()
    leader.controller.wait_for_log("lost the Lease", timeout=30)
    set_quota(api, 2)

    leader.rule = None
    leader.wait_to_lead()
    # It claims the Lease on first seeing it, where a newcomer would read it again and again until it ran out.
    assert [request.code for request in leader.lease_requests("GET")].count(200) == 1
    assert {**lease(api), "renewTime": ""} == {**before, "renewTime": ""}
    eventually(lambda: figures(api, "team", "nominal"), ("2",))
    assert leader.controller.log().count("cannot reach the Lease") == 1


def test_a_leader_that_was_frozen_writes_nothing_when_it_wakes(api, start_replica):
    leader = start_replica().wait_to_lead()
    standby = start_replica().wait_to_stand_by()
    require_status_follows(api, 2)
    leader.controller.send_signal(signal.SIGSTOP)
    try:
        standby.wait_to_lead()
        standby.rule = lambda request: Answer(500) if request.method == "PATCH" else None
        set_quota(api, 3)  # waits in the frozen leader's socket, and stays unwritten
        eventually(standby.proxy.faults)
        written, holder = len(leader.writes()), lease(api)["holderIdentity"]
    finally:
        leader.controller.send_signal(signal.SIGCONT)

    eventually(lambda: leader.monitor.value("cohortd_cohort_nominal", cohort="team"), 3)
    leader.wait_to_stand_by().controller.stop()
    assert len(leader.writes()) == written and lease(api)["holderIdentity"] == holder


def test_a_clean_stop_releases_the_lease_only_after_its_last_write(api, start_replica):
    leader = start_replica().wait_to_lead()
    require_status_follows(api, 2)
    held, let_go = threading.Event(), threading.Event()

    def hold_status_writes(request):
        if request.path.endswith("/cohorts/team/status") and b'"nominal":"3"' in request.body:
            held.set()
            let_go.wait(30)

    leader.rule = hold_status_writes
    set_quota(api, 3)
    assert held.wait(15)
    leader.controller.send_signal(signal.SIGTERM)
    eventually(lambda: leader.monitor.get("/readyz"), (503, "stopping\n"))
    time.sleep(0.5)  # time enough to release it too early
    assert lease(api)["holderIdentity"]

    let_go.set()
    assert leader.controller.wait_exit() == 0
    assert not lease(api).get("holderIdentity") and figures(api, "team", "nominal") == ("3",)


@pytest.mark.parametrize("age", [3600, -3600])
def test_the_holders_clock_does_not_matter(api, plane, controller_kubeconfig, start_replica, age):
    controller_kubeconfig(plane)  # for the namespace
    api.create(kueue_like.lease(name="cohortd", namespace=NAMESPACE, holder="skewed", age=age, seconds=2))
    replica = start_replica().wait_to_lead()
    seen, claimed = (replica.arrival(replica.lease_requests(method)[0]) for method in ("GET", "PUT"))
    assert claimed - seen >= 1.9


def test_a_leader_yields_to_a_new_holder_and_makes_a_deleted_lease_again(api, start_replica):
    leader = start_replica().wait_to_lead()
    holder = lease(api)["holderIdentity"]
    api.delete("Lease", "cohortd", NAMESPACE)
    eventually(lambda: lease(api)["holderIdentity"], holder)

    api.patch("Lease", "cohortd", {"spec": {"holderIdentity": "another"}}, NAMESPACE)
    eventually(leader.leads, False)
    leader.controller.stop()
    assert lease(api)["holderIdentity"] == "another"


def test_a_lease_that_it_may_not_hold_is_explained_and_nothing_is_written(api, start_controller, controller_writes):
    api.create(objects.cohort("team"))
    controller = start_controller("--leader-elect", "--namespace=default")
    assert "grant this user get, create and update on leases" in controller.wait_for_log("cannot reach the Lease")
    controller.stop()
    assert controller_writes() == []
