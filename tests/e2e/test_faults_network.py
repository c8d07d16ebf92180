"""Faults between cohortd and a healthy API server. After each, every status is true again with no restart."""

import random
import threading

import pytest

from testbed import eventually, kubeconfigs, objects
from testbed.churn import Churn
from testbed.fault_proxy import Answer, Cut, Silence
from testbed.figures import figures
from testbed.relay import Relay
from testbed.truth import differences, wait_for_truth


def churn_until(churn, enough):
    eventually(lambda: churn.step() or enough(), timeout=60, what="enough faults to strike")


def test_answers_cut_at_any_byte(api, proxy, start_proxied):
    dice, churn = random.Random(1), Churn(api, 1)
    # Offsets spread over each order of magnitude, to land in headers, in short answers and deep in long ones.
    proxy.rule = lambda request: Cut(int(2 ** dice.uniform(4, 16)) - 16) if dice.random() < 0.7 else None
    start_proxied(wait=False)
    churn_until(churn, lambda: sum(request.is_write for request in proxy.requests if request.fault) >= 10)
    proxy.heal()
    wait_for_truth(api)


def test_tls_cut_at_any_byte(plane, api, start_controller, controller_kubeconfig):
    dice, churn = random.Random(3), Churn(api, 3)
    with Relay(plane.port) as relay:
        relay.cut_after = lambda: int(2 ** dice.uniform(8, 17)) - 256
        start_controller(kubeconfig=kubeconfigs.redirect(plane, controller_kubeconfig(plane), relay.url), wait=False)
        churn_until(churn, lambda: relay.cuts >= 25)
        relay.cut_after = lambda: None
        wait_for_truth(api)


def test_a_watch_that_is_cut_resumes_without_a_list(api, proxy, start_proxied):
    churn = Churn(api, 4)
    start_proxied()
    proxy.requests.clear()
    for _ in range(3):
        proxy.cut_all()
        churn.step(10)
    wait_for_truth(api)
    assert any(request.is_watch and request.reads_pods for request in proxy.requests)
    assert not any(request.is_list and request.path.endswith("/pods") for request in proxy.requests)


def test_every_connection_falls_silent(api, proxy, start_proxied):
    churn = Churn(api, 5)
    start_proxied("--watch-timeout", "2s")
    wait_for_truth(api)
    proxy.silence_all()
    churn.step(20)
    assert differences(api)
    wait_for_truth(api)


def test_a_list_and_a_write_fall_silent_halfway(api, proxy, start_proxied):
    victims = {("GET", "pods"), ("PATCH", "status")}

    def silence_once(request):
        victim = request.method, request.path.rpartition("/")[2]
        with lock:
            hit = victim in victims
            victims.discard(victim)
        return Silence(300) if hit else None

    lock, churn = threading.Lock(), Churn(api, 6)
    proxy.rule = silence_once
    start_proxied("--watch-timeout", "1s", wait=False)
    eventually(proxy.faults, 2, timeout=60)
    churn.step(20)
    wait_for_truth(api)


def test_answers_to_writes_are_lost(api, proxy, start_proxied):
    api.create(objects.cohort("unbacked", {"nowhere": {"example.com/none": 1}}))
    seen = set()

    def lose_the_first(request):
        is_first = request.is_write and request.body not in seen
        seen.add(request.body)
        return Cut() if is_first else None

    churn = Churn(api, 7)
    proxy.rule = lose_the_first
    start_proxied()
    churn_until(churn, lambda: proxy.faults() >= 20)
    wait_for_truth(api)
    assert len(api.events("Cohort", "unbacked")) <= 1


@pytest.mark.parametrize("answer", [Answer(429, retry_after=1), Answer(500), Answer(502, body=b"<html>Bad Gateway"),
                                    Answer(200, body=b"<html>Please log in")], ids=lambda answer: str(answer.code))
def test_a_storm_of_errors(api, proxy, start_proxied, answer):
    churn = Churn(api, 8)
    start_proxied()
    proxy.rule = lambda request: answer if request.is_write else None
    churn_until(churn, lambda: proxy.faults() >= 5)
    proxy.rule = lambda request: answer
    proxy.cut_all()
    churn_until(churn, lambda: sum(request.is_watch for request in proxy.requests if request.fault) >= 15)
    assert differences(api)
    proxy.heal()
    wait_for_truth(api)


def test_retry_after_is_obeyed(api, proxy, start_proxied):
    def attempts(is_one):
        return [request.arrived for request in proxy.requests if is_one(request)]

    kinds = [lambda request: request.is_list and request.path.endswith("/nodes"),
             lambda request: request.is_watch and request.reads_pods,
             lambda request: request.path.endswith("/cohorts/c/status")]
    api.create(objects.cohort("c", {"default": {"cpu": 1}}))
    proxy.rule = lambda request: (Answer(429, retry_after=2)
                                  if any(is_one(request) and len(attempts(is_one)) == 1 for is_one in kinds) else None)
    start_proxied()
    eventually(lambda: figures(api, "c", "nominal"), ("1",), timeout=30)
    for is_one in kinds:
        refused, retried, *_ = attempts(is_one)
        assert retried - refused > 1.5  # its own first backoff is a tenth of that


def test_a_write_that_a_gateway_swallows_is_sent_again(api, proxy, start_proxied):
    proxy.rule = lambda request: Answer(200, body=b"<html>Please log in") if request.is_write else None
    start_proxied()
    api.create(objects.cohort("c", {"default": {"cpu": 1}}))
    eventually(proxy.faults)
    proxy.heal()
    eventually(lambda: figures(api, "c", "nominal"), ("1",))
