"""Jobs that change size as they run, with the real Job controller and kube-scheduler."""

import pytest

from testbed import ApiError, autoscaler, elastic, eventually, job_objects, jobs, objects, workloads
from testbed.elastic import expect_slices, resize, running
from testbed.jobs import expect_pods
from testbed.plugin import Plugin


@pytest.fixture
def six_cpus(api, scene):
    api.patch("ClusterQueue", "main", {"spec": {"resourceGroups": objects.resource_groups({"default": {"cpu": 6}})}})


def test_a_job_goes_from_2_to_6_to_3_pods_within_its_quota_and_never_stops(api, plane, six_cpus, serve, kubelet):
    serve("--pods-ready-timeout=10m")
    api.create_all(elastic.job("train", 2), job_objects.pod("other"))
    expect_pods(api, train="Running " * 2, other="Running")
    first = running(api, "train")

    resize(api, "train", 6)
    expect_slices(api, "train", "Admitted 2", "WaitingForQuota 6")
    expect_pods(api, train="Running " * 2 + "Gated " * 4)
    jobs.expect_used(api, 3)
    assert "WaitingForQuota" in Plugin(plane.admin_kubeconfig).text("why", "job/train")
    [current] = [found for found in jobs.workloads_of(api, "train") if workloads.state(found) == "Admitted"]
    assert workloads.holds(current, "PodsReady")

    jobs.delete(api, "Pod", "other")
    expect_slices(api, "train", "WorkloadSliceReplaced 2", "Admitted 6")
    expect_pods(api, train="Running " * 6)
    jobs.expect_used(api, 6)
    assert first < running(api, "train")
    grown = running(api, "train")

    kubelet.keep_terminating("train")
    api.create(job_objects.job("next", 3))
    resize(api, "train", 3)
    expect_slices(api, "train", "WorkloadSliceReplaced 2", "Admitted 3")
    expect_pods(api, train="Running " * 3 + "Terminating " * 3)
    workloads.catch_up(api)
    assert workloads.state(jobs.workload(api, "next")).startswith("Waiting")

    kubelet.release()
    expect_pods(api, train="Running " * 3, next="Running " * 3)
    jobs.expect_used(api, 6)
    assert running(api, "train") < grown
    assert (len(jobs.notes(api, "Job", "train", "Started")), jobs.notes(api, "Job", "train", "Stopped")) == (1, [])

    jobs.delete(api, "Job", "train")
    jobs.delete(api, "Job", "next")
    jobs.expect_nothing_left(api)


def test_a_slice_that_waits_follows_its_job_and_goes_when_it_is_not_needed(api, cohortd):
    api.create(elastic.job("train", 2))
    expect_pods(api, train="Running Running")
    for pods in (4, 3):
        resize(api, "train", pods)
        expect_slices(api, "train", "Admitted 2", f"WaitingForQuota {pods}")
    resize(api, "train", 2)
    expect_slices(api, "train", "Admitted 2")

    with pytest.raises(ApiError, match="cannot change while the job is running"):
        api.patch("Job", "train", {"metadata": {"annotations": {elastic.GATE: None}}})


def test_a_job_that_has_grown_is_preempted_whole_and_comes_back_at_its_latest_size(api, cohortd, take_all_quota):
    api.create(elastic.job("train", 1))
    expect_pods(api, train="Running")
    resize(api, "train", 2)
    expect_pods(api, train="Running Running")
    resize(api, "train", 3)
    expect_slices(api, "train", "WorkloadSliceReplaced 1", "Admitted 2", "WaitingForQuota 3")

    take_all_quota()
    expect_pods(api, train="", urgent="Running")
    expect_slices(api, "train", "WorkloadSliceReplaced 1", "ExceedsMaxQuota 3")
    resize(api, "train", 2)
    jobs.delete(api, "Pod", "urgent")
    expect_pods(api, train="Running Running")
    expect_slices(api, "train", "WorkloadSliceReplaced 1", "Admitted 2")


def test_the_autoscaler_is_asked_only_for_the_new_pods(api, six_cpus, serve):
    api.create_all(autoscaler.config(), autoscaler.check())
    api.patch("ClusterQueue", "main", {"spec": {"admissionChecksStrategy": autoscaler.STRATEGY}})
    serve()
    api.create(elastic.job("train", 2))
    first = autoscaler.next_request(api)
    autoscaler.answer(api, first, "Provisioned")
    expect_pods(api, train="Running " * 2)

    resize(api, "train", 5)
    [second] = eventually(lambda: [found for found in api.list("ProvisioningRequest") if "status" not in found])
    assert second["spec"]["podSets"][0]["count"] == 3
    expect_pods(api, train="Running " * 2 + "Gated " * 3)
    jobs.expect_used(api, 5)

    autoscaler.answer(api, second, "Provisioned")
    expect_pods(api, train="Running " * 5)
    assert sorted(pod["metadata"]["annotations"][autoscaler.CONSUMES] for pod in jobs.pods(api, "train")) == sorted(
        [first["metadata"]["name"]] * 2 + [second["metadata"]["name"]] * 3)
    jobs.delete(api, "Job", "train")
    eventually(lambda: autoscaler.leftovers(api), [], timeout=jobs.TIMEOUT)


def test_a_job_that_cannot_be_elastic_is_told_so_and_runs(api, cohortd):
    api.create(job_objects.annotated(elastic.job("train", 3), job_min_parallelism=1))
    expect_pods(api, train="Running Running")
    assert "takes partial admission" in workloads.conditions(jobs.workload(api, "train"))["FieldsIgnored"]["message"]
