"""Gangs that one controller placed and gated, and the other carries on with."""

import pytest

from testbed import eventually, jobs, queues, racks
from testbed.objects import GPU, node_ready
from testbed.site import COHORTD, KUEUE, Site


def expect_ranks(api, name, wanted):
    eventually(lambda: (racks.places(jobs.workload(api, name)), racks.nodes_by_rank(api, name)), (wanted, wanted),
               timeout=60)


def uids(api):
    return {pod["metadata"]["uid"] for pod in jobs.pods(api, "train", "Running")}


@pytest.mark.parametrize("first", [KUEUE, COHORTD])
def test_a_gang_keeps_its_places_through_a_round_trip(release, tmp_path, first):
    with Site(release, first, tmp_path) as site:
        api = site.api
        api.create_all(racks.topology(), racks.flavor("gpu"), *racks.nodes(r1=1, r2=4))
        queues.create_queue(api, quotas={"gpu": {GPU: 99}})
        api.create(racks.gang("train", 4, 4, backoffLimitPerIndex=9))
        places = ["b1-r2-n1"] * 2 + ["b1-r2-n2"] * 2
        expect_ranks(api, "train", places)
        api.create(racks.gang("large", 4))
        eventually(lambda: api.reason("Workload", jobs.workload(api, "large")["metadata"]["name"], "QuotaReserved")[0],
                   "False")

        def lose_a_pod():
            jobs.delete(api, "Pod", jobs.pod_names(api, "train-1")[0])
            eventually(lambda: jobs.pods(api, "train", "Gated"), timeout=60)

        for spare in ("b1-r2-n3", "b1-r2-n4"):
            before = uids(api)
            site.move(meanwhile=lose_a_pod)
            expect_ranks(api, "train", places)
            assert len(before & uids(api)) == 3

            api.patch_status("Node", places[-1], {"conditions": [node_ready(False)]})
            for name in jobs.pod_names(api, "train-2") + jobs.pod_names(api, "train-3"):
                site.kubelet.fail(name)
            places[2:] = [spare] * 2
            eventually(lambda: racks.nodes_by_rank(api, "train"), places, timeout=120, what=f"under {site.runs}")
            assert len(before & uids(api)) == 1

        api.create_all(*(racks.node(f"b1-r2-n{number}") for number in (5, 6)))
        jobs.delete(api, "Job", "train")
        expect_ranks(api, "large", ["b1-r2-n1", "b1-r2-n4", "b1-r2-n5", "b1-r2-n6"])
