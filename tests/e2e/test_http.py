"""--http: the probes, and clients that misbehave."""

import contextlib
import select
import socket
import time

import pytest

from testbed import eventually, monitoring, objects
from testbed.fault_proxy import Answer, FaultProxy
from testbed.figures import figures

OK = (200, "ok\n")
GET = b"GET /healthz HTTP/1.1\r\nHost: x\r\n"
CLOSED = None

BAD_REQUESTS = {
    "unknown path": (b"GET /../etc/passwd HTTP/1.1\r\nHost: x\r\n\r\n", {404}),
    "wrong method": (b"DELETE /metrics HTTP/1.1\r\nHost: x\r\n\r\n", {405}),
    "huge body announced": (GET + b"Content-Length: 10000000000\r\n\r\n", {413}),
    "huge body in chunks": (GET + b"Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + b"x" * 4096, {413, CLOSED}),
    "bad chunk": (GET + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", {400}),
    "bad length": (GET + b"Content-Length: -1\r\n\r\n", {400, 413}),
    # The server may close with part of these unread, and the reset then overtakes its answer.
    "huge path": (b"GET /" + b"x" * 100_000, {414, CLOSED}),
    "huge header": (GET + b"X: " + b"x" * 100_000, {431, CLOSED}),
    "many headers": (GET + b"X: y\r\n" * 20_000, {431, CLOSED}),
    "header with no colon": (GET + b"nonsense\r\n\r\n", {400, CLOSED}),
    "unknown version": (b"GET /healthz HTTP/9.9\r\n\r\n", {400, 505}),
    "not HTTP": (bytes(range(1, 256)) + b"\r\n\r\n", {400, CLOSED}),
}


@pytest.fixture
def monitor(start_controller):
    return monitoring.Monitor(start_controller(monitoring.FLAG))


def connect(monitor, timeout=15):
    return socket.create_connection(("127.0.0.1", monitor.port), timeout)


def answer(monitor, request):
    # Less than the time for which a slow request is borne, so that being cut off then does not pass as a refusal.
    with connect(monitor, timeout=4) as client:
        try:
            client.sendall(request)
            head = client.recv(4096)
        except ConnectionError:
            return CLOSED
        except socket.timeout:
            return "no answer"
    return int(head.split()[1]) if head else CLOSED


def is_closed(client):
    return bool(select.select([client], [], [], 0)[0])


def test_ready_only_while_the_cluster_can_be_followed(plane, controller_kubeconfig, start_controller):
    def refuse_pods(request):
        return Answer(500) if request.path.endswith("/pods") else None

    plane.client.create(objects.cohort("team", {"default": {"cpu": 1}}))
    with FaultProxy(plane) as proxy:
        proxy.rule = refuse_pods
        controller = start_controller(monitoring.FLAG, kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)),
                                      wait=False)
        monitor = monitoring.Monitor(controller)
        eventually(lambda: monitor.value("cohortd_watch_current", kind="Cohort"), 1)
        assert monitor.get("/healthz") == OK and monitor.get("/readyz") == (503, "the caches have not synced\n")
        assert not [sample for sample in monitor.samples() if "cohort" in sample.labels]

        proxy.heal()
        eventually(lambda: monitor.get("/readyz"), OK)
        assert monitor.value("cohortd_cohort_nominal", cohort="team") == 1

        proxy.rule = refuse_pods
        proxy.cut_all()
        eventually(lambda: monitor.get("/readyz"), (503, "a watch keeps failing\n"), timeout=30)
        assert monitor.get("/healthz") == OK and monitor.value("cohortd_watch_errors_total", kind="Pod") > 0
        proxy.heal()
        eventually(lambda: monitor.get("/readyz"), OK)
        controller.stop()


def test_oversized_and_malformed_requests_are_refused_at_once(monitor):
    answers = {name: answer(monitor, request) for name, (request, _) in BAD_REQUESTS.items()}
    assert {name: code for name, code in answers.items() if code not in BAD_REQUESTS[name][1]} == {}
    assert monitor.get("/healthz?verbose") == OK and monitor.get("/metrics", "HEAD") == (200, "")


def test_one_connection_serves_many_requests(monitor):
    with connect(monitor) as client, client.makefile("rb") as reader:
        client.sendall((GET + b"\r\n") * 50 + GET + b"Connection: close\r\n\r\n")
        assert reader.read().count(b"HTTP/1.1 200") == 51


def test_slow_clients_are_cut_off_and_delay_nothing(api, monitor):
    with connect(monitor) as silent, connect(monitor) as dripping, connect(monitor) as late:
        late.sendall(GET + b"\r\n")
        eventually(lambda: late.recv(4096).endswith(b"ok\n"))
        for client in (dripping, late):
            client.sendall(GET + b"X: ")
        api.create(objects.cohort("team", {"default": {"cpu": 1}}))
        eventually(lambda: figures(api, "team", "nominal"), ("1",))
        assert monitor.get("/healthz") == OK

        def drip():
            for client in (dripping, late):
                with contextlib.suppress(ConnectionError):
                    client.sendall(b"x")
            time.sleep(0.1)
            return [is_closed(client) for client in (silent, dripping, late)]

        eventually(drip, [True] * 3, timeout=12)


def test_a_crowd_of_idle_connections_does_not_lock_out_a_probe(monitor):
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(connect(monitor)) for _ in range(700)]
        assert answer(monitor, GET + b"\r\n") == 200
        assert is_closed(crowd[0])


@pytest.mark.parametrize("address", ["8080", "127.0.0.1:http", "127.0.0.1:65536"])
def test_a_wrong_address_is_named(start_controller, address):
    controller = start_controller(f"--http={address}", wait=False)
    assert controller.wait_exit() != 0 and f"--http {address}: must be HOST:PORT" in controller.log()


def test_a_port_in_use_is_named(monitor, start_controller):
    controller = start_controller(f"--http=127.0.0.1:{monitor.port}", wait=False)
    assert controller.wait_exit() == 1 and "Address already in use" in controller.log()
