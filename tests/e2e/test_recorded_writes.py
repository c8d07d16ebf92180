"""What cohortd writes in a few scenarios, step by step, against a recording.

This holds behaviour still while the code is restructured. When it is meant to change, run these tests with
RECORD_WRITES=1, and read the diff of recorded_writes/. No Job controller runs, so the scenarios play it.
"""

import json
import os
import re
import time
from pathlib import Path

import pytest

from testbed import eventually, jobs, objects, queues, workloads
from testbed.job_objects import annotated, group_pod, job, labelled

RECORDINGS = Path(__file__).with_name("recorded_writes")
QUIET_SECONDS = 2.5
VOLATILE = [(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UID"), (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
            (r'"resourceVersion": ?"\d+"', '"resourceVersion": "N"'), (r"\b((job|pod)-[a-z]+)-[0-9a-f]{5}\b", r"\1"),
            (r'TimeSeconds": ?\d+', 'TimeSeconds": 0')]
GATED = {"labels": {"kueue.x-k8s.io/managed": "true"}, "schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}


def a_job_is_preempted_and_resumes(api):
    api.create_all(objects.manifest("WorkloadPriorityClass", "high", value=100),
                   objects.resource_flavor("default", {"pool": "general"}))
    queues.create_queue(api, cpu=2, preemption={"withinClusterQueue": "LowerPriority"})
    yield "a queue"
    api.create(annotated(job("train", 4, suspend=True), job_min_parallelism=1))
    yield "a Job is admitted in part"
    api.patch_status("Job", "train", {"active": 2, "startTime": objects.now()})
    api.create(labelled(job("urgent", 2, suspend=True), priority_class="high"))
    yield "another preempts it"
    api.patch_status("Job", "train", {"active": 0})
    yield "its pods have gone"
    api.delete("Job", "urgent")
    api.patch("Job", "urgent", {"metadata": {"finalizers": None}})
    yield "the other is deleted"


def a_queue_borrows_and_must_give_back(api):
    api.create(objects.cohort("company"))
    queues.create_queue(api, "lender", cpu=2, cohort="company", preemption={"reclaimWithinCohort": "Any"})
    queues.create_queue(api, "borrower", cpu=1, cohort="company")
    yield "a cohort"
    api.create(objects.workload("guest", cpu=3, queue="borrower"))
    yield "a Workload borrows"
    api.create(objects.workload("owner", cpu=2, queue="lender"))
    yield "the lender reclaims"
    workloads.give_back(api, "guest")
    yield "the quota comes back"
    api.patch("ClusterQueue", "lender", {"spec": {"stopPolicy": "HoldAndDrain"}})
    yield "the lender is drained"


def a_check_retries_and_approves(api):
    api.create(objects.admission_check("check"))
    queues.create_queue(api, admissionChecksStrategy={"admissionChecks": [{"name": "check"}]})
    yield "a queue with a check"
    api.create(job("train", suspend=True))
    yield "a Job reserves quota"
    name = jobs.workload(api, "train")["metadata"]["name"]
    workloads.answer_check(api, name, "check", "Retry")
    yield "the check says Retry"
    workloads.answer_check(api, name, "check", "Ready", podSetUpdates=[{"name": "main", "labels": {"a": "b"}}])
    yield "the check says Ready"
    api.patch("Workload", name, {"spec": {"active": False}})
    yield "it is deactivated"


def a_pod_group_runs_and_loses_a_pod(api):
    queues.create_queue(api, cpu=2)
    yield "a queue"
    api.create(group_pod("team", 0, 2, **GATED))
    yield "the first pod"
    api.create(group_pod("team", 1, 2, **GATED))
    yield "the last pod"
    api.patch_status("Pod", "team-0", {"phase": "Failed"})
    yield "one fails"
    api.create(group_pod("team", "spare", 2, **GATED))
    yield "it is replaced"


def stable(value):
    text = json.dumps(value)
    for pattern, replacement in VOLATILE:
        text = re.sub(pattern, replacement, text)
    return json.loads(text)


def observe(api, requests):
    """The writes to work in their order, the Events, and the status of the quota, whose writes coalesce."""
    writes, events = {}, []
    for request in requests:
        if not request.is_write or not request.code or request.code >= 300:
            continue
        body = stable(json.loads(request.body))
        if request.path.endswith("/events"):
            if body["regarding"]["kind"] in ("Workload", "Job", "Pod"):
                events.append(" ".join([body["regarding"]["name"], body["type"], body["reason"], body["note"]]))
        elif "/namespaces/" in request.path and "/localqueues/" not in request.path:
            path = stable(request.path).partition("/default/")[2]
            writes.setdefault(path.removesuffix("/status"), []).append([request.method, path, body])
    status = {f"{kind} {obj['metadata']['name']}": stable(obj.get("status"))
              for kind in ("Cohort", "ClusterQueue", "LocalQueue") for obj in api.list(kind)}
    return [*(write for path in sorted(writes) for write in writes[path]), *sorted(events),
            *map(list, status.items())]


@pytest.mark.parametrize("scenario", [
    a_job_is_preempted_and_resumes, a_queue_borrows_and_must_give_back, a_check_retries_and_approves,
    a_pod_group_runs_and_loses_a_pod], ids=lambda scenario: scenario.__name__)
def test_writes_are_as_recorded(api, proxy, start_proxied, scenario):
    path, lines, start = RECORDINGS / f"{scenario.__name__}.jsonl", [], 0
    start_proxied()
    for step in scenario(api):
        if os.environ.get("RECORD_WRITES"):
            time.sleep(QUIET_SECONDS)
            lines += [json.dumps([step, entry], sort_keys=True) for entry in observe(api, proxy.requests[start:])]
            path.write_text("\n".join(lines) + "\n")
        else:
            wanted = [entry for name, entry in map(json.loads, path.read_text().splitlines()) if name == step]
            eventually(lambda: observe(api, proxy.requests[start:]), wanted, what=f"the writes when {step}")
        start = len(proxy.requests)
