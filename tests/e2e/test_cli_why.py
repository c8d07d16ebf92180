"""kubectl cohort why: the causes that it gives, and whether its advice works on a running controller."""

from testbed import eventually, objects, queues, workloads
from testbed.objects import GPU, pod_set, quota, workload


def why(plugin, name):
    answer, = plugin.items("why", f"workload/{name}")
    return answer


def advice(answer):
    return [remedy for part in [*answer["obstacles"], answer] for remedy in part["remedies"]]


def test_why_names_the_policy_that_shields_borrowers_and_then_the_preemptor(api, plugin, controller):
    """Kueue has every flavor of a group list every resource, so "plain" has a quota of 0 GPUs."""
    for name in ("main", "other"):
        queues.open_queue(api, name, cohort="org", quotas={"plain": {"cpu": 8, GPU: 0}, "a100": {"cpu": 8, GPU: 16}})
    for name in ("low1", "low2"):
        workloads.submit(api, workload(name, pod_set({GPU: 16}), queue="other", priority=int(name[-1])))
    workloads.submit(api, workload("urgent", pod_set({GPU: 16}), priority=100), "WaitingForQuota")

    answer = why(plugin, "urgent")
    assert [entry.get("preemption") for entry in answer["obstacles"]] == [
        None, ["32 is held by borrowers: preemption.reclaimWithinCohort of ClusterQueue main is Never"]]
    assert advice(answer) == [
        f"Free 16 of {GPU} in Cohort org", f"Raise the nominalQuota of ClusterQueue main by 16 for {GPU} in a100",
        "Set preemption.reclaimWithinCohort of ClusterQueue main to LowerPriority"]

    api.patch("ClusterQueue", "main", {"spec": {"preemption": {"reclaimWithinCohort": "LowerPriority"}}})
    workloads.expect(api, low1="Evicted", urgent="WaitingForPreemptedWorkloads")
    answer = why(plugin, "urgent")
    assert (answer["leaving"], advice(answer)) == (["default/low1"], [])
    for given_back in (False, True):
        if given_back:
            workloads.give_back(api, "low1")
            workloads.expect(api, urgent="Admitted", low1="WaitingForQuota")
        text = plugin.text("why", "workload/low1")
        assert "(Preempted, InCohortReclamation)" in text
        assert "The preemptor is Workload default/urgent, with priority 100." in text


def test_a_workload_that_would_borrow_too_is_told_of_borrow_within_cohort(api, plugin, controller):
    api.create(objects.cohort("org", {"default": {"cpu": 4}}))
    queues.open_queue(api, "other", cpu=0, cohort="org")
    borrow = {"policy": "LowerPriority", "maxPriorityThreshold": 3}
    queues.open_queue(api, cpu=0, cohort="org", preemption={"reclaimWithinCohort": "Any", "borrowWithinCohort": borrow})
    workloads.submit(api, workload("low", cpu=4, queue="other", priority=5))
    workloads.submit(api, workload("urgent", cpu=4, priority=100), "WaitingForQuota")

    answer = why(plugin, "urgent")
    assert answer["obstacles"][0]["preemption"] == [
        "4 is held by borrowers, and it would borrow too: their priority is above "
        "preemption.borrowWithinCohort.maxPriorityThreshold, which is 3"]
    assert answer["remedies"] == ["Remove preemption.borrowWithinCohort.maxPriorityThreshold of ClusterQueue main"]
    api.patch("ClusterQueue", "main", {"spec": {"preemption": {"borrowWithinCohort": {"maxPriorityThreshold": None}}}})
    workloads.expect(api, low="Evicted")


def test_advice_is_only_what_would_let_it_in(api, plugin, controller):
    taint = {"key": "spot", "effect": "NoSchedule"}
    api.create(objects.resource_flavor("spot", nodeTaints=[taint]))
    queues.open_queue(api, quotas={"default": {"cpu": 4, "memory": 4}, "spot": {"cpu": 1, "memory": 1}},
                      queueingStrategy="StrictFIFO", preemption={"withinClusterQueue": "LowerPriority"})
    workloads.submit(api, workload("holder", pod_set({"cpu": 2, "memory": 3}), priority=7))
    workloads.submit(api, workload("wide", pod_set({"cpu": 1, "memory": 1}, count=3)), "WaitingForQuota")

    # Each remedy covers both resources. None is a toleration, since "spot" is too small.
    assert set(advice(why(plugin, "wide"))) >= {
        "Free 1 of cpu in ClusterQueue main, and free 2 of memory in ClusterQueue main",
        "Run only 1 of its 3 pods at a time", "Give it a priority above 7"}
    assert not any("toleration" in remedy for remedy in advice(why(plugin, "wide")))

    api.create(workload("young", pod_set({"cpu": 1})))
    eventually(lambda: workloads.state(api.get("Workload", "young")))
    assert advice(why(plugin, "young")) == [
        "Give it a priority above 0", "Set queueingStrategy of ClusterQueue main to BestEffortFIFO"]
    api.patch("Workload", "wide", {"spec": {"priority": 8}})
    workloads.expect(api, holder="Evicted")


def test_a_lending_limit_is_raised_only_as_far_as_it_helps(api, plugin, controller):
    queues.open_queue(api, "lender", cpu=quota(8, lend=1), cohort="org")
    queues.open_queue(api, cpu=1, cohort="org")
    api.create(workload("big", cpu=5))
    eventually(lambda: workloads.state(api.get("Workload", "big")))
    assert "Raise the lendingLimit of ClusterQueue lender by 3 for cpu in default" in advice(why(plugin, "big"))
    queues.set_quotas(api, "lender", {"default": {"cpu": quota(8, lend=4)}})
    workloads.expect(api, big="Admitted")


def test_why_gives_the_check_that_deactivated_a_workload_and_the_queue_that_stopped(api, plugin, controller):
    api.create(objects.admission_check("budget"))
    queues.open_queue(api, admissionChecks=["budget"])
    for name in ("refused", "drained"):
        workloads.submit(api, workload(name), "QuotaReserved")
    workloads.answer_check(api, "refused", "budget", "Rejected", message="no money left")
    eventually(lambda: api.get("Workload", "refused")["spec"]["active"], False)
    eventually(lambda: workloads.holds(api.get("Workload", "refused"), "Evicted"))
    text = plugin.text("why", "workload/refused")
    assert "AdmissionCheck" in text and "budget" in text and "no money left" in text, text

    workloads.answer_check(api, "drained", "budget", "Ready")
    workloads.expect(api, drained="Admitted")
    api.patch("ClusterQueue", "main", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually(lambda: workloads.holds(api.get("Workload", "drained"), "Evicted"))
    assert why(plugin, "drained")["eviction"]["reason"] == "ClusterQueueStopped"
    assert plugin.text("tree", "--no-headers").split()[:3] == ["main", "(queue)", "Stopped"]
    api.patch("LocalQueue", "main", {"spec": {"stopPolicy": "Hold"}})
    assert plugin.text("tree").splitlines()[-1] == "! main: LocalQueueStopped: default/main"
    assert [item["change"] for item in plugin.plan(objects.cohort("new")) if item["name"] == "drained"] == ["leave"]


def test_why_shows_the_latest_warning_of_each_reason_that_the_job_got(api, plugin):
    queues.create_queue(api, cpu=1)
    api.patch("ClusterQueue", "main", {"metadata": {"annotations": {"cohortd.io/require-node-fit": "true"}}})
    template = {"spec": {"restartPolicy": "Never", "containers": [objects.container("main", {"cpu": 2})]}}
    job = api.create(objects.manifest("Job", "train", "default", {objects.QUEUE_LABEL: "main"},
                                      spec={"suspend": True, "template": template}))
    for i, (uid, kind, second) in enumerate([(job["metadata"]["uid"], "Warning", 2), ("an-older-job", "Warning", 3),
                                             (job["metadata"]["uid"], "Warning", 1),
                                             (job["metadata"]["uid"], "Normal", 4)]):
        api.create(objects.manifest(
            "Event", f"e{i}", "default", type=kind, reason="FailedUpdate", note=f"note {i}", action="Reconcile",
            eventTime=f"2030-01-01T00:00:0{second}.000000Z", reportingController="cohortd", reportingInstance="a",
            regarding={"kind": "Job", "namespace": "default", "name": "train", "uid": uid}))

    lines = plugin.text("why", "job/train").splitlines()
    assert [line for line in lines if "warned" in line] == [
        "Its job was warned at 2030-01-01T00:00:02Z (FailedUpdate): note 0"]
    # More quota would not do, since there is no node.
    assert lines[-1] == "No change that was tried would let it in by itself."


def test_a_pod_that_names_the_workload_of_another_is_not_said_to_be_admitted(api, plugin, controller):
    queues.open_queue(api, cpu=1)
    workloads.submit(api, workload("theirs"))
    pod = objects.pod("guest", {"cpu": 3}, queue="main", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}],
                      labels={"kueue.x-k8s.io/pod-group-name": "theirs", "kueue.x-k8s.io/managed": "true"})
    pod["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "1"}
    _, outcome = plugin.plan(pod)
    assert outcome["change"] == "wait" and "WorkloadNameConflict" in outcome["detail"]
    api.create(pod)
    assert "it names Workload theirs, which belongs to something else" in plugin.run("why", "pod/guest").err
    eventually(lambda: "WorkloadNameConflict" in [event["reason"] for event in api.events("Pod", "guest")])
