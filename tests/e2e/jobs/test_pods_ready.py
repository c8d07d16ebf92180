"""--pods-ready-timeout."""

from datetime import datetime

from testbed import eventually, jobs, workloads
from testbed.job_objects import job, replicated
from testbed.jobs import expect_pods, expect_used


def seconds(timestamp):
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()


def test_a_job_that_is_never_ready_backs_off_and_is_deactivated(api, scene, serve, kubelet):
    serve("--pods-ready-timeout=1s", "--pods-ready-backoff=1s", "--pods-ready-retries=2")
    kubelet.hold_back("train")
    history = api.watch("Workload", timeout=90)
    api.create(job("train", 2))
    backoffs, requeue_at = {}, 0
    for event in history:
        status, found = event["object"].get("status", {}), workloads.conditions(event["object"])
        if event["object"]["spec"].get("active") is False and "admission" not in status:
            break
        if workloads.state(event["object"]) == "Admitted":
            assert seconds(found["Admitted"]["lastTransitionTime"]) >= requeue_at
        elif workloads.holds(event["object"], "Evicted") and found["Evicted"]["reason"] == "PodsReadyTimeout":
            requeue_at = seconds(status["requeueState"].get("requeueAt", found["Evicted"]["lastTransitionTime"]))
            backoffs.setdefault(status["requeueState"]["count"],
                                requeue_at - seconds(found["Evicted"]["lastTransitionTime"]))

    assert backoffs == {1: 1, 2: 2}
    assert "RequeuingLimitExceeded" in found["Evicted"]["reason"]
    assert api.get("Job", "train")["spec"]["suspend"]
    expect_pods(api, train="")
    expect_used(api, 0)


def test_pods_ready_follows_the_pods(api, scene, serve, kubelet):
    serve("--pods-ready-timeout=10m")
    kubelet.hold_back("train")
    api.create(job("train", 2))
    expect_pods(api, train="Running Running")
    name = jobs.workload(api, "train")["metadata"]["name"]
    eventually(lambda: api.reason("Workload", name, "PodsReady"), ("False", "WaitForStart"))
    kubelet.release()
    eventually(lambda: api.reason("Workload", name, "PodsReady"), ("True", "Started"), timeout=jobs.TIMEOUT)


def test_a_service_that_was_not_ready_in_time_gets_another_try(api, scene, serve, kubelet):
    serve("--pods-ready-timeout=4s", "--pods-ready-backoff=1s", "--pods-ready-retries=100")
    kubelet.hold_back("web")
    api.create(replicated("StatefulSet", "web", 2))
    assert "not all ready" in jobs.expect_event(api, "Pod", "web-0", "Stopped")
    kubelet.release()
    expect_pods(api, web="Running Running")
    eventually(lambda: workloads.holds(jobs.workload(api, "web"), "PodsReady"), timeout=jobs.TIMEOUT)
