"""Faults of the API server itself. After each, every status is true again with no restart."""

import os
import signal
import threading

from testbed import eventually, identity, kinds, objects
from testbed.churn import Churn
from testbed.fault_proxy import Answer, FaultProxy
from testbed.outcomes import assert_working
from testbed.truth import differences, wait_for_truth


def test_it_is_restarted_and_then_killed_in_the_middle_of_writes(private_plane, start_controller):
    plane = private_plane()
    churn = Churn(plane.client, seed=1)
    controller = start_controller(plane=plane)
    churn.step(10)
    plane.stop_apiserver()
    plane.start_apiserver()
    churn.step(10)
    wait_for_truth(plane.client)

    # With etcd paused, cohortd's writes get as far as the API server and stay there.
    controller.send_signal(signal.SIGSTOP)
    churn.step(10)
    earlier = len(plane.writes(identity.USER))
    os.kill(plane.pid("etcd"), signal.SIGSTOP)
    controller.send_signal(signal.SIGCONT)
    eventually(lambda: [write for write in plane.writes(identity.USER)[earlier:] if write.code is None])
    plane.kill_apiserver()
    os.kill(plane.pid("etcd"), signal.SIGCONT)
    plane.start_apiserver()
    wait_for_truth(plane.client)
    churn.step(10)
    wait_for_truth(plane.client)


def test_history_is_compacted_under_a_watch_and_then_under_a_paged_list(private_plane, start_controller,
                                                                        controller_kubeconfig):
    plane = private_plane(apiserver_flags=["--watch-cache=false"])
    api = plane.client
    churn = Churn(api, seed=2)
    # The namespace sorts first, so these fill the first page.
    api.create(objects.namespace("bulk", cohort="department"))
    api.create_many(objects.pod(f"p{i:03}", {"cpu": "10m"}, namespace="bulk", node="node-0") for i in range(510))

    def pod_lists():
        return [(request.code, "continue" in request.query) for request in proxy.requests
                if request.is_list and request.reads_pods]

    def compact_between_pages(request):
        if "continue" in request.query and compacted.is_set():
            return Answer(410)  # as when all the pages always take longer than history lasts
        if "continue" in request.query:
            compacted.set()
            api.delete("Pod", "p001", "bulk")  # which cohortd has just listed
            api.delete("Pod", "p002", "bulk")
            plane.compact_etcd()

    compacted = threading.Event()
    with FaultProxy(plane) as proxy:
        start_controller(kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))
        wait_for_truth(api)

        proxy.rule = lambda request: Answer(503)
        proxy.cut_all()
        for kind, name, namespace in [("Pod", "p000", "bulk"), ("Node", "node-3", None), ("Cohort", "department", None),
                                      ("LocalQueue", "queue", "team-a")]:
            api.delete(kind, name, namespace)
        churn.replace_team()
        churn.add_pod()
        plane.compact_etcd()
        assert differences(api)

        proxy.requests.clear()
        proxy.rule = compact_between_pages
        eventually(pod_lists, [(200, False), (410, True), (200, False)], timeout=60)
        wait_for_truth(api)


def test_crds_are_deleted_and_applied_again(private_plane, start_controller):
    plane = private_plane()
    api = plane.client
    Churn(api, seed=3)
    controller = start_controller(plane=plane)
    wait_for_truth(api)

    # Meanwhile the kinds that cohortd can do without are gone, and the rest goes on.
    plane.kubectl("delete", "crd", f"multikueueclusters.{kinds.KUEUE_GROUP}", f"multikueueconfigs.{kinds.KUEUE_GROUP}")
    assert_working(api)
    plane.kubectl("delete", "crd", f"cohorts.{kinds.KUEUE_GROUP}")
    controller.wait_for_log("kubectl apply -f crds/", timeout=30)

    plane.install_crds()
    api.create_all(objects.cohort("team-a", {"spot": {"cpu": 3}}, parent="company"), objects.cohort("company"),
                   objects.multikueue_cluster("w", "absent"), objects.multikueue_config("all", "w"))
    wait_for_truth(api)
    eventually(lambda: api.reason("MultiKueueCluster", "w", "Active"), ("False", "KubeConfigNotFound"), timeout=30)
    eventually(lambda: api.status("MultiKueueConfig", "all")["totalClusters"], 1, timeout=30)


def test_a_token_expires_before_its_file_is_renewed(plane, api, start_controller, controller_kubeconfig, tmp_path):
    # The shortest life that a token can be given is ten minutes, but one that is bound to a Secret ends with it.
    controller_kubeconfig(plane)
    api.create(objects.secret("life", identity.NAMESPACE))
    request = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "life"}}}
    path = kinds.path("ServiceAccount", identity.SERVICE_ACCOUNT, identity.NAMESPACE) + "/token"
    token_file = tmp_path / "token"
    token_file.write_text(api.request("POST", path, request)["status"]["token"])
    controller = start_controller("--watch-timeout", "1s",
                                  kubeconfig=plane.write_kubeconfig("user", {"tokenFile": str(token_file)}))
    churn = Churn(api, seed=4)

    api.delete("Secret", "life", identity.NAMESPACE)
    controller.wait_for_log("rejects the credentials", timeout=60)
    churn.step(20)
    assert differences(api)
    token_file.write_text(plane.service_account_token(identity.NAMESPACE, identity.SERVICE_ACCOUNT))
    wait_for_truth(api)
