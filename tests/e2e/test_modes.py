"""--mode audit and --mode shadow, and the refusal to run beside Kueue in any mode but shadow."""

import pytest

from testbed import chart, eventually, identity, kueue_like, monitoring, objects
from testbed.fault_proxy import Answer, FaultProxy
from testbed.figures import figures


def create_company(api):
    pod_sets = [{"template": {"spec": {"containers": [objects.container("main", {"cpu": 1})]}}}]
    api.create_all(
        objects.resource_flavor("default"), objects.node("n", {"cpu": 8}), objects.cohort("team"),
        objects.cluster_queue("queue", {"default": {"cpu": 4}}, cohort="team"), objects.local_queue("main", "queue"),
        objects.pod("running", {"cpu": 3}, node="n", queue="main"),
        objects.manifest("Workload", "fits", "default", spec={"queueName": "main", "podSets": pod_sets}),
        objects.multikueue_cluster("worker", "no-such-secret"), objects.multikueue_config("workers", "worker"))


def kueues_lease(**fields):
    return kueue_like.lease(namespace="default", **fields)


IN_DEFAULT = "--kueue-namespace=default"


def test_audit_writes_status_and_nothing_else(api, plane, controller_kubeconfig, start_controller):
    create_company(api)
    earlier = len(plane.writes(identity.user("audit")))
    controller = start_controller("--mode=audit", "--leader-elect", kubeconfig=controller_kubeconfig(plane, "audit"))
    eventually(lambda: figures(api, "team", "used"), ("3",))
    api.create(objects.pod("too-much", {"cpu": 3}, node="n", queue="main"))
    eventually(lambda: api.reason("Cohort", "team", "WithinLimits"), ("False", "QuotaExceeded"))
    controller.stop()

    writes = plane.writes(identity.user("audit"))[earlier:]
    assert [write for write in writes if write.code == 403 or write.resource.startswith("workloads")] == []
    assert {write.resource for write in writes if not write.resource.endswith("/status")} <= {"leases", "events"}
    assert api.status("Workload", "fits") == {}


def test_beside_kueue_only_shadow_runs_and_it_only_reads(private_plane, controller_kubeconfig, start_controller):
    plane = private_plane(crds=False)
    api = plane.client
    kueue_like.install(plane)
    create_company(api)

    for mode in ("enforce", "audit"):
        refused = start_controller(f"--mode={mode}", kubeconfig=controller_kubeconfig(plane, mode), wait=False)
        assert refused.wait_exit() == 1
        assert "is Kueue's, not cohortd's. Run with --mode shadow" in refused.log()
        assert plane.writes(identity.user(mode)) == []

    api.create(kueue_like.lease(seconds=3600))
    crds = [crd["spec"] for crd in api.list("CustomResourceDefinition")]
    name = identity.service_account("shadow")
    chart.helm("install", name, str(chart.CHART), "--namespace", chart.NAMESPACE, "--skip-crds", "--set", "mode=shadow",
               kubeconfig=plane.admin_kubeconfig)
    assert [crd["spec"] for crd in api.list("CustomResourceDefinition")] == crds
    identity.wait_for_roles(plane, identity.user("shadow"), "shadow")
    direct = plane.write_kubeconfig(name, {"token": plane.service_account_token(chart.NAMESPACE, name)})

    with FaultProxy(plane) as proxy:
        # Even when asked to, it does not stand for election.
        shadow = start_controller("--mode=shadow", "--leader-elect", monitoring.FLAG,
                                  kubeconfig=proxy.kubeconfig(direct))
        monitor = monitoring.Monitor(shadow)
        assert monitor.value("cohortd_cohort_used", cohort="team", resource="cpu") == 3
        api.create(objects.pod("too-much", {"cpu": 3}, node="n", queue="main"))
        eventually(lambda: monitor.value("cohortd_cohort_condition", reason="QuotaExceeded"), 0)
        assert monitor.value("kueue_cluster_queue_nominal_quota", replica_role="shadow") == 4
        assert monitor.get("/readyz") == (200, "ok\n")
        shadow.stop()
    assert [request for request in proxy.requests if request.is_write or request.code == 403] == []
    assert "level=warn" not in shadow.log() and "level=error" not in shadow.log()


def test_a_live_kueue_lease_is_refused_before_any_write(api, start_controller, controller_writes):
    api.create_all(objects.cohort("team"), kueues_lease(seconds=3600))
    controller = start_controller("--leader-elect", IN_DEFAULT, wait=False)
    assert controller.wait_exit() == 1
    assert f"Kueue is running: it holds the Lease default/{kueue_like.LEASE}" in controller.log()
    assert controller_writes() == []


@pytest.mark.parametrize("left", [{"age": 3600}, {"holder": ""}], ids=["expired", "released"])
def test_a_lease_that_kueue_left_behind_is_ignored_until_kueue_comes_back(api, start_controller, left):
    api.create_all(objects.cohort("team", {"default": {"cpu": 1}}), kueues_lease(**left))
    controller = start_controller("--leader-elect", IN_DEFAULT)
    eventually(lambda: figures(api, "team", "nominal"), ("1",))

    # Its clock is far behind, so only the change gives it away.
    api.patch("Lease", kueue_like.LEASE, {"spec": kueues_lease(age=1800)["spec"]})
    assert controller.wait_exit() == 1 and "Kueue is running" in controller.log()
    assert not api.get("Lease", "cohortd", identity.NAMESPACE)["spec"].get("holderIdentity")


def test_a_second_expired_lease_is_not_taken_for_a_renewal_of_the_first(api, start_controller):
    api.create(kueues_lease(age=3600))
    controller = start_controller(IN_DEFAULT)
    api.create(kueue_like.lease(namespace=identity.NAMESPACE, age=7200))
    # Events of one watch come in order, so the refusal names the first Lease that was thought to be live.
    api.patch("Lease", kueue_like.LEASE, {"spec": kueues_lease(seconds=3600)["spec"]})
    assert controller.wait_exit() == 1
    assert "Lease default/" in controller.wait_for_log("Kueue is running")


def test_a_tenant_cannot_stop_cohortd_with_a_lease(api, start_controller):
    api.create_all(objects.cohort("team", {"default": {"cpu": 1}}), kueues_lease(seconds=3600))
    start_controller()
    eventually(lambda: figures(api, "team", "nominal"), ("1",))


def test_without_the_right_to_look_for_kueue_it_warns_and_runs(api, plane, controller_kubeconfig, start_controller):
    api.create(objects.cohort("team", {"default": {"cpu": 1}}))
    with FaultProxy(plane) as proxy:
        proxy.rule = lambda request: Answer(403) if request.path.endswith("/v1/leases") else None
        controller = start_controller(kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))
        eventually(lambda: figures(api, "team", "nominal"), ("1",))
        assert kueue_like.LEASE in controller.wait_for_log("cannot tell whether Kueue is running", timeout=30)
        controller.stop()
