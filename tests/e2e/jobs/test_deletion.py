"""Nothing stays behind or stuck, however a job goes."""

import pytest

from testbed import eventually, jobs, objects, queues, workloads
from testbed.job_objects import group_pod, job, pod, replicated
from testbed.jobs import expect_pods, expect_used, expect_workloads


def create_one_of_each(api, namespace="default"):
    queues.set_quotas(api, "main", {"default": {"cpu": 6}})
    api.create_all(job("train", namespace=namespace), pod("solo", namespace=namespace),
                   *(group_pod("gang", n, 2, namespace=namespace) for n in (1, 2)),
                   replicated("Deployment", "web", 1, namespace=namespace),
                   replicated("StatefulSet", "db", 1, namespace=namespace),
                   job("huge", 9, namespace=namespace), pod("gated", 9, namespace=namespace))
    expect_pods(api, train="Running", solo="Running", gang="Running Running", web="Running", db="Running")
    expect_workloads(api, huge="ExceedsMaxQuota", gated="ExceedsMaxQuota")
    expect_used(api, 6)


def delete_each(api, policy):
    for kind, name in [("Job", "train"), ("Job", "huge"), ("Deployment", "web"), ("StatefulSet", "db"),
                       *(("Pod", name) for name in ("solo", "gated", "gang-1", "gang-2"))]:
        jobs.delete(api, kind, name, policy)


def expect_owners_gone(api):
    eventually(lambda: api.list("Job") + api.list("Deployment") + api.list("StatefulSet"), [], timeout=jobs.TIMEOUT)


@pytest.mark.parametrize("policy", ["Background", "Foreground"])
def test_deleting_frees_everything(api, cohortd, policy):
    create_one_of_each(api)
    delete_each(api, policy)
    expect_owners_gone(api)
    jobs.expect_nothing_left(api)


def test_orphaned_pods_stay_charged_until_they_go(api, cohortd):
    create_one_of_each(api)
    delete_each(api, "Orphan")
    expect_owners_gone(api)
    expect_workloads(api, train="", huge="", solo="", gated="", gang="")
    expect_pods(api, train="Running", web="Running", db="Running")
    expect_used(api, 3)
    api.delete_all("ReplicaSet", "default")
    api.delete_all("Pod", "default")
    jobs.expect_nothing_left(api)


def test_a_namespace_can_be_deleted(api, cohortd):
    api.create_all(objects.namespace("doomed"), objects.local_queue("main", "main", namespace="doomed"))
    create_one_of_each(api, "doomed")
    api.delete("Namespace", "doomed")
    eventually(lambda: api.list("Namespace", fieldSelector="metadata.name=doomed"), [], timeout=120)
    jobs.expect_nothing_left(api)


def test_what_is_deleted_after_a_crash_is_cleaned_up_at_the_next_start(api, cohortd, serve):
    create_one_of_each(api)
    cohortd.kill()
    delete_each(api, "Foreground")
    expect_owners_gone(api)
    eventually(lambda: api.list("Pod"), [], timeout=jobs.TIMEOUT)
    serve()
    jobs.expect_nothing_left(api)


def test_an_eviction_that_a_crash_cut_short_is_completed(api, cohortd, serve, kubelet, take_all_quota):
    created = api.create(job("train", 2))
    expect_pods(api, train="Running Running")
    kubelet.keep_terminating("train")
    take_all_quota()
    eventually(lambda: api.get("Job", "train")["spec"]["suspend"])
    cohortd.kill()
    kubelet.release()
    serve()
    expect_pods(api, train="", urgent="Running")
    expect_workloads(api, train="WaitingForQuota")
    assert api.get("Job", "train")["spec"] == created["spec"]


def test_deleting_a_workload_stops_its_job_and_queues_it_again(api, cohortd):
    created = api.create(job("train"))
    api.create(pod("solo"))
    expect_pods(api, train="Running", solo="Running")
    api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: api.reason("ClusterQueue", "main", "Active")[0], "False")
    old = jobs.workload(api, "train")["metadata"]["uid"]
    api.delete_all("Workload", "default")
    expect_pods(api, train="", solo="")
    eventually(lambda: [found["metadata"]["uid"] != old for found in api.list("Workload")], [True])
    assert api.get("Job", "train")["spec"] == created["spec"]


def test_a_deleted_job_holds_its_quota_until_its_pods_have_gone(api, cohortd, kubelet):
    api.create(job("train", 2))
    expect_pods(api, train="Running Running")
    api.create(pod("next"))
    expect_workloads(api, next="WaitingForQuota")
    kubelet.keep_terminating("train")
    jobs.delete(api, "Job", "train")
    expect_workloads(api, train="")
    workloads.catch_up(api)
    expect_pods(api, train="Terminating Terminating", next="Gated")
    kubelet.release()
    expect_pods(api, next="Running")
