"""The webhook under a burst of calls, and under more bytes than it may hold."""

import base64
import contextlib
import json
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from testbed import ApiError, eventually, webhook
from testbed.control_plane import free_port
from testbed.job_objects import job, pod

MI = 1 << 20


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def cohortd(api, start_controller, port):
    controller = start_controller(*webhook.flags(port))
    webhook.wait_until_called(api)
    yield controller
    controller.stop()
    webhook.unregister(api)


@pytest.fixture
def announce(api, cohortd, port):
    """announce(size) sends the headers of a request with a body of that size, and returns the connection."""
    def send(size):
        client = stack.enter_context(
            tls.wrap_socket(socket.create_connection(("127.0.0.1", port), 30), server_hostname="127.0.0.1"))
        client.sendall(b"POST / HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % size)
        return client

    [hook, _] = api.get(webhook.KIND, webhook.NAME)["webhooks"]
    tls = ssl.create_default_context(cadata=base64.b64decode(hook["clientConfig"]["caBundle"]).decode())
    with contextlib.ExitStack() as stack:
        yield send


def status(client):
    return int(client.recv(4096).split()[1])


def connections_to(port):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(row[2].endswith(f":{port:04X}") and row[3] == "01" for row in rows)


def with_arguments(count):
    big = job("big")
    big["spec"]["template"]["spec"]["containers"][0]["args"] = [""] * count
    return big


def test_450_pods_at_once_all_get_through(api, cohortd, port):
    """cohortd is frozen until most of the calls wait for it, so that they do arrive together."""
    with ThreadPoolExecutor(450) as pool:
        cohortd.send_signal(signal.SIGSTOP)
        try:
            pods = pool.map(lambda i: api.create(pod(f"p{i}"), dryRun="All"), range(450))
            eventually(lambda: connections_to(port), lambda count: count > 350)
        finally:
            cohortd.send_signal(signal.SIGCONT)
        assert sum(bool(created["spec"]["schedulingGates"]) for created in pods) == 450


def test_bodies_past_the_cap_are_refused_by_their_headers_and_keep_no_pod_out(api, announce):
    first, second = announce(8 * MI), announce(8 * MI)
    assert [status(first), status(second)] == [100, 100]
    refusal = announce(8 * MI).recv(4096)
    assert refusal.startswith(b"HTTP/1.1 429") and b"Retry-After: 1" in refusal

    assert webhook.probe(api) == "gated"
    for client in (first, second):
        client.sendall(b" " * (8 * MI))
    assert [status(first), status(second)] == [429, 400]
    assert [status(announce(8 * MI)), status(announce(8 * MI))] == [100, 100]


def test_an_object_that_would_grow_too_large_when_parsed_is_refused_with_the_cause(api, cohortd):
    with pytest.raises(ApiError, match="denied the request: too large to queue: .* the limit is 50000"):
        api.create(with_arguments(450_000), dryRun="All")
    assert api.create(with_arguments(49_000), dryRun="All")["spec"]["suspend"]


def test_text_that_only_looks_like_many_values_is_not_counted(api, cohortd):
    noted = pod("noted")
    noted["metadata"]["annotations"] = {"note": json.dumps([["\\"]] * 26_000, separators=(",", ":"))}
    assert api.create(noted, dryRun="All")["spec"]["schedulingGates"]
