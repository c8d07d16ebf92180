"""ProvisioningRequests, with the real Job controller and garbage collector. The test plays the autoscaler."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import autoscaler, eventually, job_objects, jobs, queues, workloads
from testbed.autoscaler import CONSUMES, answer, next_request
from testbed.fault_proxy import Answer, Cut
from testbed.jobs import expect_pods
from testbed.plugin import Plugin

QUICKLY = {"backoffLimitCount": 1, "backoffBaseSeconds": 1}


@pytest.fixture
def configure(api, scene):
    def run(**spec):
        api.create_all(autoscaler.config(**spec), autoscaler.check())
        api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": autoscaler.STRATEGY}})

    yield run
    for kind in ("ProvisioningRequest", "PodTemplate"):
        api.delete_all(kind, "default")


def expect_check(api, name, state, words):
    eventually(lambda: jobs.workload(api, name)["status"]["admissionChecks"][0],
               lambda check: check["state"] == state and words in check["message"], timeout=jobs.TIMEOUT)


def expect_no_leftovers(api):
    eventually(lambda: autoscaler.leftovers(api), [], timeout=jobs.TIMEOUT)


def test_a_job_starts_on_what_was_provisioned_and_outlives_its_booking(api, plane, configure, serve, kubelet):
    configure(parameters={"zone": "a", "ValidUntilSeconds": "60"},
              podSetUpdates={"nodeSelector": [{"key": "booking", "valueFromProvisioningClassDetail": "Booking"},
                                              {"key": "other", "valueFromProvisioningClassDetail": "Missing"}]})
    serve()
    job = job_objects.job("train", 2)
    job["metadata"]["annotations"] = {"provreq.kueue.x-k8s.io/zone": "b"}
    job["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1"}}
    api.create(job)

    request = next_request(api, "-nodes-1")
    name = request["metadata"]["name"]
    assert request["spec"] == {"provisioningClassName": autoscaler.CLASS,
                               "parameters": {"zone": "b", "ValidUntilSeconds": "60"},
                               "podSets": [{"count": 2, "podTemplateRef": {"name": f"ppt-{name}-main"}}]}
    pod = autoscaler.templates(api, request)[0]["template"]["spec"]
    assert (pod["nodeSelector"], pod["tolerations"][0]["key"], pod["containers"][0]["resources"]["requests"]) == (
        {"pool": "general"}, "reserved", {"cpu": "1"})
    expect_check(api, "train", "Pending", "No autoscaler has accepted")

    answer(api, request, "Accepted", "I have it")
    expect_check(api, "train", "Pending", "I have it")
    answer(api, request, "Provisioned", "No capacity in zone b; ETA 14:00", status=False)
    eventually(lambda: Plugin(plane.admin_kubeconfig).run("why", "job/train").out, lambda text: "ETA 14:00" in text)
    expect_pods(api, train="")

    api.patch("Node", "node", {"metadata": {"labels": {"booking": "b-17"}}})
    answer(api, request, "Provisioned", "Here", Booking="b-17")
    expect_pods(api, train="Running Running")
    [(selector, consumed)] = {(str(found["spec"]["nodeSelector"]), found["metadata"]["annotations"][CONSUMES])
                              for found in jobs.pods(api, "train")}
    assert (selector, consumed) == (str({"booking": "b-17", "pool": "general"}), name)

    answer(api, request, "BookingExpired")
    api.patch("ProvisioningRequestConfig", "nodes", {"spec": {"provisioningClassName": "another"}})
    workloads.catch_up(api)
    jobs.expect_workloads(api, train="Admitted")
    assert len(autoscaler.leftovers(api)) == 2

    for pod_name in jobs.pod_names(api, "train"):
        kubelet.finish(pod_name)
    expect_no_leftovers(api)


@pytest.mark.parametrize("ending, words", [("Failed", "failure"), ("BookingExpired", "booking expired")])
def test_a_request_is_retried_and_then_given_up(api, configure, serve, ending, words):
    configure(retryStrategy=QUICKLY)
    serve()
    api.create(job_objects.job("train"))
    answer(api, next_request(api, "-1"), ending, "Out of stock")
    second = next_request(api, "-2")
    workload = jobs.workload(api, "train")["metadata"]["name"]
    event = jobs.expect_event(api, "Workload", workload, "EvictedDueToAdmissionCheck")
    assert f"Retrying after {words}: Out of stock" in event

    answer(api, second, ending, "Still none")
    jobs.expect_workloads(api, train="Deactivated")
    assert "Still none" in api.condition("Workload", workload, "Evicted")["message"]
    expect_no_leftovers(api)


def test_revoked_capacity_stops_the_job(api, configure, serve):
    configure()
    serve()
    api.create(job_objects.job("train"))
    request = next_request(api)
    answer(api, request, "Provisioned")
    expect_pods(api, train="Running")
    answer(api, request, "BookingExpired")
    answer(api, request, "CapacityRevoked", "Seven days are up")
    jobs.expect_workloads(api, train="Deactivated")
    expect_pods(api, train="")
    expect_no_leftovers(api)


def test_a_preempted_job_asks_anew_and_an_edited_config_replaces_the_request(api, configure, serve, kubelet):
    configure(managedResources=["memory"])
    serve()
    api.create(job_objects.job("train", 2, {"cpu": 1, "memory": "1Gi"}))
    first = next_request(api)
    answer(api, first, "Provisioned")
    expect_pods(api, train="Running Running")

    api.create(job_objects.labelled(job_objects.job("urgent", 2), priority_class="high"))
    expect_pods(api, train="", urgent="Running Running")
    expect_no_leftovers(api)
    assert CONSUMES not in api.get("Job", "train")["spec"]["template"]["metadata"].get("annotations", {})
    jobs.delete(api, "Job", "urgent")
    assert next_request(api)["metadata"]["name"] == first["metadata"]["name"]

    api.patch("ProvisioningRequestConfig", "nodes", {"spec": {"parameters": {"zone": "c"}}})
    eventually(lambda: next_request(api)["spec"]["parameters"], {"zone": "c"})
    answer(api, next_request(api), "Provisioned")
    expect_pods(api, train="Running Running")


def test_a_refusal_shows_on_the_check_and_leaves_no_template(api, configure, proxy, start_proxied):
    configure()
    proxy.rule = lambda request: Answer(403) if request.is_write and "provisioningrequests" in request.path else None
    start_proxied()
    api.create(job_objects.job("train", suspend=True))
    expect_check(api, "train", "Pending", "Cannot make ProvisioningRequest")
    assert len(api.list("PodTemplate")) == 1

    api.patch("Workload", jobs.workload(api, "train")["metadata"]["name"], {"spec": {"active": False}})
    expect_no_leftovers(api)


def test_a_crash_after_every_write_leaves_no_duplicate_and_no_orphan(api, configure, proxy, start_proxied, kubelet):
    configure(retryStrategy=QUICKLY)
    written, made = threading.Event(), []

    def cut_one_write(request):
        if not request.is_write or not any(word in request.path for word in ("provisioning", "templates", "workloads")):
            return None
        if written.is_set():
            return Answer(503)
        made.append(request)
        written.set()
        return Cut()

    def story():
        queues.wait_until_active(api, "main")
        api.create(job_objects.job("train", suspend=True))
        answer(api, next_request(api, "-1"), "Failed")
        answer(api, request := next_request(api, "-2"), "Provisioned")
        expect_pods(api, train="Running")
        eventually(lambda: autoscaler.templates(api, request)[0]["metadata"]["ownerReferences"][0]["uid"],
                   request["metadata"]["uid"], timeout=jobs.TIMEOUT)
        eventually(lambda: len(autoscaler.leftovers(api)), 2, timeout=jobs.TIMEOUT)
        kubelet.finish(*jobs.pod_names(api, "train"))
        expect_no_leftovers(api)

    proxy.rule = cut_one_write
    with ThreadPoolExecutor(1) as pool:
        told = pool.submit(story)
        while not told.done():
            controller = start_proxied()
            eventually(lambda: told.done() or (written.is_set() and made[-1].code), timeout=2 * jobs.TIMEOUT)
            controller.kill()
            written.clear()
        told.result()
    created = [request.path.rpartition("/")[2] for request in made if request.code == 201]
    assert created == ["workloads", *["podtemplates", "provisioningrequests"] * 2]
