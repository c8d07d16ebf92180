"""Jobs of the other kinds, running and waiting, through a move in each direction. The test plays their operators."""

import time

import pytest

from testbed import custom_jobs, custom_kinds, eventually, jobs, objects, queues, workloads
from testbed.custom_jobs import SAMPLES, is_suspended, report, run_pods
from testbed.site import COHORTD, KUEUE, Site

# Kueue has no RenderJob. It builds the pod sets of a TrainJob, and starts a SparkApplication, in ways that need more of
# them than the samples have.
KINDS = [kind for kind in SAMPLES if kind not in ("RenderJob", "TrainJob", "SparkApplication")]
GRACE_SECONDS = 8


def install(plane):
    custom_kinds.install(plane.client, *custom_jobs.ALL_CRDS)


def name_of(kind, queue):
    return f"{kind.lower()}-{queue}"


def start(api, kind, queue):
    job = eventually(lambda: api.get(kind, name_of(kind, queue)), lambda found: not is_suspended(found), timeout=60)
    run_pods(api, job)


def picture(api):
    started = [job for kind in KINDS for job in api.list(kind) if not is_suspended(job)]
    return {tuple(found["metadata"][name] for name in ("name", "uid", "generation"))
            for found in [*api.list("Pod", "default"), *api.list("Workload"), *started]}


@pytest.mark.parametrize("first", [KUEUE, COHORTD])
def test_a_round_trip_restarts_nothing_and_strands_nothing(release, tmp_path, first):
    with Site(release, first, tmp_path, prepare=install) as site:
        api, quotas = site.api, {"default": {"cpu": 64, "memory": "64Gi"}}
        queues.create_queue(api, "now", quotas=quotas)
        queues.create_queue(api, "later", quotas=quotas, stopPolicy="Hold")
        for kind in KINDS:
            api.create_all(*(custom_jobs.job(kind, name_of(kind, queue), queue=queue) for queue in ("now", "later")))
            start(api, kind, "now")
        eventually(lambda: len(api.list("Workload")), 2 * len(KINDS))

        before = picture(api)
        for _ in range(2):
            site.move("--force")
            time.sleep(GRACE_SECONDS)
            assert not picture(api) ^ before, f"under {site.runs}"

        api.patch("ClusterQueue", "later", {"spec": {"stopPolicy": "None"}})
        for kind in KINDS:
            start(api, kind, "later")
        api.delete_all("Pod", "default")
        for kind in KINDS:
            for job in api.list(kind):
                if SAMPLES[kind].succeeded:
                    report(api, job, SAMPLES[kind].succeeded)
                else:
                    jobs.delete(api, kind, job["metadata"]["name"])
        for queue in ("now", "later"):
            eventually(lambda: queues.counts(api, "ClusterQueue", queue), (0, 0, 0), timeout=60)
        workloads.submit(api, objects.workload("everything", cpu=64, queue="now"))
