"""A waiting Workload says why, and bad input holds up nothing else."""

import pytest

from testbed import ApiError, eventually
from testbed.figures import figures
from testbed.objects import GPU, cohort, container, pod_set, quota, resource_flavor, workload
from testbed.queues import counts, open_queue
from testbed.workloads import expect, message, submit

INT64_MAX = str(2 ** 63 - 1)


def test_the_message_names_the_resource_the_flavor_the_shortfall_and_the_limit(api, controller):
    def why(queue, cpu, reason):
        name = f"{queue}-{cpu}"
        submit(api, workload(name, cpu=cpu, queue=queue), reason)
        return message(api, name)

    api.create_all(cohort("org", {"default": {"cpu": 10}}),
                   cohort("team", {"default": {"cpu": quota(0, borrow=4)}}, parent="org"))
    eventually(lambda: api.status("Cohort", "org") and api.status("Cohort", "team"))
    open_queue(api, "alone", cpu=4)
    open_queue(api, "capped", cpu=quota(1, borrow=2), cohort="org")
    open_queue(api, "nested", cpu=0, cohort="team")
    open_queue(api, "miser", cpu=quota(10, lend=3), cohort="pair")
    open_queue(api, "beggar", cpu=0, cohort="pair")
    for queue in "alone", "capped", "nested", "beggar":
        submit(api, workload(queue, cpu=2, queue=queue))

    short = "Pod set main: cpu in flavor default is short by "
    assert why("alone", "2500m", "WaitingForQuota") == short + "500m, because of the nominalQuota of ClusterQueue alone"
    assert why("capped", 3, "WaitingForQuota") == short + "2, because of the borrowingLimit of ClusterQueue capped"
    assert why("nested", 3, "WaitingForQuota") == short + "1, because of the borrowingLimit of Cohort team"
    assert why("beggar", 3, "WaitingForQuota") == short + "2, because of the lendingLimit of ClusterQueue miser"
    assert why("alone", 7, "ExceedsMaxQuota") == (
        short + "3 even with nothing else running, because of the nominalQuota of ClusterQueue alone")


def test_bad_input_waits_with_its_reason_and_disturbs_nothing(api, controller):
    api.create(resource_flavor("default", {"pool": "main"}))
    api.create(resource_flavor("spot", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}]))
    open_queue(api, quotas={"default": {"cpu": 4, GPU: 4}, "spot": {"memory": "1Gi"}})
    huge = [container(name, {GPU: INT64_MAX}) for name in "ab"]
    bad = [
        (workload("lost", queue="absent"), "Misconfigured", "LocalQueue absent does not exist"),
        (workload("uncovered", pod_set({"example.com/fpga": 1})), "NoMatchingFlavor", "not cover example.com/fpga"),
        (workload("large", cpu=5), "ExceedsMaxQuota", "short by 1 even with nothing else running"),
        (workload("sum", pod_set({}, containers=huge)), "ExceedsMaxQuota", "overflows"),
        (workload("product", pod_set({"cpu": "9P"}, count=2 ** 31 - 1)), "ExceedsMaxQuota", "overflows"),
        (workload("selective", pod_set({"cpu": 1}, nodeSelector={"pool": "other"})), "NoMatchingFlavor", "selector"),
        (workload("intolerant", pod_set({"memory": 1})), "NoMatchingFlavor", "taint spot"),
        # The schema checks little of a pod template, so these reach cohortd.
        (workload("negative", pod_set({GPU: -1})), "Misconfigured", GPU),
        (workload("garbled", cpu="lots"), "Misconfigured", "cpu"),
        (workload("mistyped", pod_set({}, containers="none")), "Misconfigured", "containers"),
    ]
    for obj, reason, words in bad:
        obj["spec"]["priority"] = 100
        submit(api, obj, reason)
        assert words in message(api, obj["metadata"]["name"])

    submit(api, workload("good", pod_set({"cpu": 4})))
    eventually(lambda: counts(api, "ClusterQueue"), (len(bad) - 1, 1, 1))
    assert figures(api, "main", "used", kind="ClusterQueue") == ("4",)
    assert figures(api, "main", "used", kind="ClusterQueue", resource=GPU) == ("0",)


def test_a_workload_can_be_mended_while_it_waits_but_not_changed_once_admitted(api, controller):
    open_queue(api)
    submit(api, workload("job", cpu=5, queue="typo"), "Misconfigured")
    api.patch("Workload", "job", {"spec": {"queueName": "main"}})
    expect(api, job="ExceedsMaxQuota")
    api.patch("Workload", "job", {"spec": {"podSets": [pod_set({"memory": "1Gi"})]}})
    expect(api, job="NoMatchingFlavor")
    assert api.status("Workload", "job")["resourceRequests"] == [{"name": "main", "resources": {"memory": "1Gi"}}]
    api.patch("Workload", "job", {"spec": {"podSets": [pod_set({"cpu": 4})]}})
    expect(api, job="Admitted")

    for change in {"queueName": "other"}, {"podSets": [pod_set({"cpu": 5})]}:
        with pytest.raises(ApiError, match="immutable"):
            api.patch("Workload", "job", {"spec": change})
