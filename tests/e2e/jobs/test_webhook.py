"""What the webhook refuses and leaves alone, and how it is served."""

import base64
import http.client
import json
import ssl

import pytest

from testbed import ApiError, eventually, identity, webhook
from testbed.control_plane import free_port
from testbed.job_objects import PREFIX, annotated, group_pod, job, labelled, pod, replicated
from testbed.jobs import expect_pods, expect_workloads
from testbed.objects import QUEUE_LABEL


def relabel(key, value):
    return {"metadata": {"labels": {key: value}}}


def trusted(api):
    [bundle] = {hook["clientConfig"]["caBundle"] for hook in api.get(webhook.KIND, webhook.NAME)["webhooks"]}
    return base64.b64decode(bundle).decode()


def connect(api, port):
    """Trusts what the API server trusts."""
    tls = ssl.create_default_context(cadata=trusted(api))
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=30)
    connection.connect()
    return connection


def post(api, port, body):
    connection = connect(api, port)
    try:
        connection.request("POST", "/", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def review(resource, obj):
    request = {"uid": "u", "namespace": "default", "resource": {"resource": resource}, "object": obj}
    return json.dumps({"request": request})


def test_users_cannot_start_or_move_work_themselves(api, cohortd):
    api.create_all(annotated(job("train"), job_min_parallelism=1), pod("solo"), job("free", queue=None))
    expect_pods(api, train="Running", solo="Running")
    api.create_all(job("later"), pod("gated"))
    for kind, name, patch, reason in [
        ("Job", "later", {"spec": {"suspend": False}}, "cannot be unsuspended"),
        ("Job", "train", relabel(QUEUE_LABEL, "other"), "cannot join, leave or change"),
        ("Job", "train", relabel(QUEUE_LABEL, None), "cannot join, leave or change"),
        ("Job", "free", relabel(QUEUE_LABEL, "main"), "cannot join, leave or change"),
        ("Job", "train", {"spec": {"parallelism": 2}}, "cannot change its parallelism"),
        ("Pod", "gated", {"spec": {"schedulingGates": None}}, "cannot be removed by hand"),
        ("Pod", "gated", relabel(QUEUE_LABEL, None), "only while it waits"),
        ("Pod", "solo", relabel(QUEUE_LABEL, "other"), "only while it waits"),
        ("Pod", "solo", relabel(PREFIX + "managed", None), "cannot be changed"),
    ]:
        with pytest.raises(ApiError, match=reason):
            api.patch(kind, name, patch)

    api.patch("Job", "train", relabel("team", "a"))
    api.patch("Pod", "solo", relabel("team", "a"))
    api.patch("Pod", "gated", relabel(QUEUE_LABEL, "other"))
    expect_workloads(api, gated="Misconfigured", train="Admitted", solo="Admitted")


def test_bad_labels_and_annotations_are_named(api, serve):
    serve()
    for obj, reason in [
        (labelled(job("a"), max_exec_time_seconds="soon"), "max-exec-time-seconds"),
        (annotated(job("a"), job_min_parallelism=0), "job-min-parallelism"),
        (labelled(pod("a"), pod_group_name="gang"), "pod-group-total-count"),
        (annotated(pod("a"), pod_group_total_count=2), "pod-group-name"),
        (group_pod("gang", 1, -1), "pod-group-total-count"),
        (labelled(group_pod("gang", 1, 2), pod_group_name="Gang_1"), "lower-case"),
        (labelled(group_pod("gang", 1, 2), pod_group_name="gang..1"), "names a Workload"),
    ]:
        with pytest.raises(ApiError, match=reason):
            api.create(obj)


def test_only_queued_work_is_touched_or_refused_when_cohortd_is_down(api, cohortd):
    def require_others_pass():
        for options in ({"queue": None}, {"namespace": "kube-system"}, {"namespace": identity.NAMESPACE}):
            assert not api.create(job("a", **options), dryRun="All")["spec"]["suspend"]
            assert "schedulingGates" not in api.create(pod("a", **options), dryRun="All")["spec"]

    require_others_pass()
    held = pod("held")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    api.create(held)
    cohortd.kill()
    require_others_pass()
    for obj in (job("a"), pod("a"), replicated("Deployment", "a", 1), replicated("StatefulSet", "a", 1)):
        with pytest.raises(ApiError, match="failed calling webhook"):
            api.create(obj)
    api.delete("Pod", "held")
    api.patch("Pod", "held", {"metadata": {"finalizers": None}})
    expect_pods(api, held="")


def test_both_replicas_serve(api, start_controller):
    ports = [free_port(), free_port()]
    for port in ports:
        start_controller("--leader-elect", f"--webhook=127.0.0.1:{port}",
                         f"--webhook-url=https://127.0.0.1:{ports[1]}").wait_for_log("serving the webhook", 30)
    webhook.wait_until_called(api)  # which is on the standby
    for port in ports:
        status, body = post(api, port, review("jobs", job("train")))
        assert status == 200
        assert json.loads(base64.b64decode(json.loads(body)["response"]["patch"])) == [
            {"op": "add", "path": "/spec/suspend", "value": True}]


def test_certificates_rotate_and_no_request_fails(api, start_controller):
    port = free_port()
    start_controller(*webhook.flags(port), "--webhook-cert-rotation=3s")
    webhook.wait_until_called(api)
    seen, answers = set(), set()

    def certificates():
        answers.update(webhook.probe(api) for _ in range(5))
        seen.add(api.get("Secret", "cohortd-webhook", identity.NAMESPACE)["data"]["tls.crt"])
        return len(seen)

    eventually(certificates, lambda count: count >= 4, timeout=60)  # by when the first is no longer trusted
    assert answers == {"gated"}


def test_a_connection_outlives_a_rotation(api, start_controller):
    port = free_port()
    controller = start_controller(*webhook.flags(port), "--webhook-cert-rotation=4s")
    webhook.wait_until_called(api)
    connection, body = connect(api, port), review("jobs", job("train"))

    def ask():
        connection.request("POST", "/", body)
        response = connection.getresponse()
        assert json.loads(response.read())["response"]["allowed"]
        return response.will_close

    eventually(ask, timeout=30, what="the old connection to be closed in good order")
    assert controller.log().count("serving the webhook") > 1


def test_a_damaged_secret_and_registration_are_repaired(api, start_controller):
    start_controller(*webhook.flags(), "--webhook-cert-rotation=4s")
    webhook.wait_until_called(api)
    junk = base64.b64encode(b"junk").decode()
    api.patch("Secret", "cohortd-webhook", {"data": {"tls.key": junk, "next.crt": junk}}, identity.NAMESPACE)
    api.patch(webhook.KIND, webhook.NAME, {"webhooks": None})
    eventually(lambda: junk not in api.get("Secret", "cohortd-webhook", identity.NAMESPACE)["data"].values())
    eventually(lambda: trusted(api))
    webhook.wait_until_called(api)


def test_malformed_requests_are_answered(api, start_controller):
    port = free_port()
    start_controller(*webhook.flags(port))
    webhook.wait_until_called(api)
    for body in (b"", b"{", b"[]", b"\xff\x00", b'{"request": {"uid": 5}}', b"[" * 100000):
        assert post(api, port, body)[0] == 400, body[:20]
    labels = {"labels": {QUEUE_LABEL: "main"}}
    for resource in ("jobs", "jobsets", "pods", "deployments", "statefulsets", "unknown"):
        for obj in (None, 5, {}, {"metadata": []}, {"metadata": labels}, {"metadata": labels, "spec": [1]},
                    {"metadata": labels, "spec": {"schedulingGates": 1, "template": {"metadata": "x"}}}):
            status, body = post(api, port, review(resource, obj))
            assert (status, json.loads(body)["response"]["uid"]) == (200, "u")

    connection = connect(api, port)
    connection.request("POST", "/", headers={"Content-Length": str(1 << 30)})
    assert connection.getresponse().status == 413
    connection.close()
    assert webhook.probe(api) == "gated"
