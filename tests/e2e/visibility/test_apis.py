"""The aggregated APIs through the real API server, and what the plugin makes of them."""

import base64
import http.client
import json
import ssl

import pytest

from testbed import Controller, eventually, objects, queues, timed, visibility, workloads
from testbed.client import ApiError
from testbed.control_plane import FRONT_PROXY, free_port
from testbed.plugin import Plugin
from testbed.visibility import ANSWERS, KUEUES

from .conftest import HOUR, SECRETS, granted

pytestmark = pytest.mark.xdist_group("visibility")

OF_THE_QUEUE = f"{KUEUES}/clusterqueues/gpus/pendingworkloads"
OF_OURS = f"{KUEUES}/namespaces/ours/localqueues/main/pendingworkloads"


def places(summary):
    return [(item["metadata"]["name"], item["positionInClusterQueue"], item["positionInLocalQueue"])
            for item in summary["items"]]


def status_of(api, path, method="GET"):
    try:
        api.request(method, path)
        return 200
    except ApiError as error:
        return error.code


def call_directly(lab, path, pair=None, user="admin", groups=("system:masters",), port=None):
    """Checks cohortd's certificate as the API server does."""
    bundle = lab.plane.client.get("APIService", "v1beta2.visibility.kueue.x-k8s.io")["spec"]["caBundle"]
    tls = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
    if pair:
        tls.load_cert_chain(*pair)
    connection = http.client.HTTPSConnection("127.0.0.1", port or lab.port, context=tls, timeout=30)
    try:
        connection.putrequest("GET", path)
        for name, value in [("X-Remote-User", user), *(("X-Remote-Group", group) for group in groups)]:
            connection.putheader(name, value)
        connection.endheaders()
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


@pytest.fixture(scope="module")
def as_proxy(lab):
    return lab.plane.front_proxy_ca.issue_client(FRONT_PROXY)


def test_pending_workloads_have_kueues_fields_and_pages(lab):
    api = lab.plane.client
    summary = api.request("GET", OF_THE_QUEUE)
    made = api.get("Workload", "finetune", "ours")["metadata"]

    assert (summary["kind"], summary["apiVersion"]) == ("PendingWorkloadsSummary", KUEUES.removeprefix("/apis/"))
    assert places(summary) == [("moonshot-2", 0, 0), ("finetune", 1, 0), ("sweep", 2, 1)]
    assert summary["items"][1] == {
        "metadata": {"name": "finetune", "namespace": "ours", "creationTimestamp": made["creationTimestamp"],
                     "ownerReferences": [
                         {"apiVersion": "example.com/v1", "kind": "Pipeline", "name": "finetune", "uid": "finetune"}]},
        "priority": 5, "localQueueName": "main", "positionInClusterQueue": 1, "positionInLocalQueue": 0}
    assert api.request("GET", OF_THE_QUEUE.replace("v1beta2", "v1beta1"))["items"] == summary["items"]
    for path, expected in {
        f"{OF_THE_QUEUE}?offset=1&limit=1": [("finetune", 1, 0)],
        f"{OF_THE_QUEUE}?offset=-4&limit=0": places(summary),
        f"{OF_THE_QUEUE}?limit=-1": [],
        f"{OF_THE_QUEUE}?offset={2 ** 63 - 1}": [],
        OF_OURS: [("finetune", 1, 0), ("sweep", 2, 1)],
        f"{OF_OURS}?offset=1": [("sweep", 2, 1)],
        OF_THE_QUEUE.replace("gpus", "spare"): [],
    }.items():
        assert places(api.request("GET", path)) == expected, path


@pytest.mark.parametrize("method, path, status", [
    ("GET", OF_THE_QUEUE.replace("gpus", "none"), 404),
    ("GET", OF_OURS.replace("ours", "default"), 404),
    ("GET", f"{KUEUES}/clusterqueues", 404),
    ("GET", f"{OF_THE_QUEUE}/more", 404),
    ("GET", f"{OF_THE_QUEUE}?limit=ten", 400),
    ("DELETE", OF_THE_QUEUE, 405),
    ("GET", f"{ANSWERS}/answers/why?workload=train", 404),
    ("GET", f"{ANSWERS}/namespaces/ours/answers/why", 400),
    ("GET", f"{ANSWERS}/namespaces/ours/answers/why?workload=moonshot", 404),
    ("GET", f"{ANSWERS}/answers/usage?by=colour", 400),
    ("GET", f"{ANSWERS}/answers/usage?from=yesterday", 400),
])
def test_a_wrong_request_gets_its_status(lab, method, path, status):
    assert status_of(lab.plane.client, path, method) == status


def test_kubectl_gives_the_order_of_admission(lab):
    api = lab.plane.client
    queues.open_queue(api, "line", quotas={"plain": {"cpu": 1}})
    workloads.submit(api, objects.workload("holder", queue="line"))
    for name, priority in dict(a=0, b=7, c=-3, d=7, e=9).items():
        workloads.submit(api, objects.workload(name, queue="line", priority=priority), "WaitingForQuota")

    raw = lab.plane.kubectl("get", "--raw", OF_THE_QUEUE.replace("gpus", "line"))
    listed, admitted = [name for name, *_ in places(json.loads(raw))], ["holder"]
    for _ in listed:
        workloads.finish(api, admitted[-1])
        admitted += eventually(lambda: [found["metadata"]["name"] for found in api.list("Workload", "default")
                                        if workloads.state(found) == "Admitted"])
    assert listed == admitted[1:] == list("ebdac")


def test_only_the_front_proxy_is_believed(lab, as_proxy):
    assert call_directly(lab, OF_THE_QUEUE, as_proxy)[0] == 200
    for pair in (None, lab.plane.ca.issue_client(FRONT_PROXY), lab.plane.front_proxy_ca.issue_client("another")):
        status, body = call_directly(lab, OF_THE_QUEUE, pair)
        assert (status, body["reason"]) == (401, "Unauthorized")
    assert call_directly(lab, OF_THE_QUEUE, as_proxy, user="")[0] == 401


def test_each_request_is_authorized_here_too(lab, as_proxy):
    """Directly, so that the API server's own check cannot hide a missing one."""
    def statuses(user, *paths, groups=("system:authenticated",)):
        return [call_directly(lab, path, as_proxy, user, groups)[0] for path in paths]

    theirs = OF_OURS.replace("ours", "rival")
    with granted(lab.plane, "viewer", "ours", "visibility.kueue.x-k8s.io", "localqueues/pendingworkloads", "get"):
        assert statuses("viewer", OF_OURS, theirs, OF_THE_QUEUE, KUEUES) == [200, 403, 403, 200]
        assert statuses("viewer", OF_OURS, groups=[f"a-long-name-of-a-group-{n}" for n in range(500)]) == [200]
        assert "sweep" in lab.plane.kubectl("--as=viewer", "get", "--raw", OF_OURS)
    with pytest.raises(RuntimeError, match="Forbidden"):
        lab.plane.kubectl("--as=researcher", "get", "--raw", OF_OURS)
    assert statuses("researcher", *(f"{ANSWERS}/{scope}answers/{question}" for question in ("queue", "usage")
                                    for scope in ("namespaces/ours/", "namespaces/rival/", ""))) == [200, 403, 403] * 2


def test_discovery_works_for_a_caller_with_no_groups_as_the_api_server_is(lab, as_proxy):
    assert call_directly(lab, KUEUES, as_proxy, "system:kube-aggregator", groups=())[0] == 200
    assert call_directly(lab, KUEUES, as_proxy, "system:anonymous", groups=())[0] == 403
    assert "answers.visibility.cohortd.io" in lab.plane.kubectl("api-resources", "-o", "name").split()


def test_a_standby_gives_the_same_answers(lab, as_proxy, controller_kubeconfig, tmp_path):
    port = free_port()
    flags = "--leader-elect", *visibility.flags(port)
    with Controller(controller_kubeconfig(lab.plane), *flags, log_path=tmp_path / "standby.log") as standby:
        standby.wait_ready().wait_for_log("serving the visibility APIs")
        for path in (OF_THE_QUEUE, f"{ANSWERS}/namespaces/ours/answers/why?workload=finetune&forecast=1"):
            eventually(lambda: call_directly(lab, path, as_proxy, port=port), call_directly(lab, path, as_proxy))
        _, usage = call_directly(lab, f"{ANSWERS}/namespaces/ours/answers/usage", as_proxy, port=port)
        [used] = usage["answer"]["items"]
        assert used["hours"] > 0 and "leading" not in standby.log()


def test_a_researcher_gets_cause_place_and_forecast(lab):
    researcher, admin = Plugin(lab.researcher), Plugin(lab.plane.admin_kubeconfig)
    end_of_rivals = timed.since(lab.plane.client, "moonshot", "Admitted", "rival") + (2 + 3) * HOUR

    [why] = researcher.items("why", "pipeline/finetune", "-n", "ours")
    assert (why["source"], why["reason"], why["position"], why["waiting"]) == ("controller", "WaitingForQuota", 2, 3)
    assert timed.seconds(why["expectedStart"]) == pytest.approx(end_of_rivals, abs=2)
    shortage = why["obstacles"][0]
    assert ([holder["name"] for holder in shortage["holders"]], shortage["heldByOthers"]) == (["train"], 12)

    def essentials(plugin):
        return [{key: item[key] for key in ("name", "position", "reason", "message", "expectedStart")}
                for item in plugin.items("queue", "-n", "ours")]

    assert essentials(researcher) == essentials(admin) and len(essentials(admin)) == 2
    assert researcher.run("queue", "-n", "ours").err == ""
    [used] = researcher.items("usage", "-n", "ours", "--by=namespace")
    assert (used["name"], used["admissions"], used["evictions"]) == ("ours", 2, 1) and used["hours"] > 0


@pytest.mark.parametrize("words", ["why workload/finetune", "why workload/sweep", "queue", "usage --by=namespace",
                                   "events"])
def test_a_researcher_learns_no_other_tenants_names(lab, words):
    scope = [] if words.startswith(("queue", "usage")) else ["-n", "ours"]
    assert any(secret in Plugin(lab.plane.admin_kubeconfig).text(*words.split(), *scope) for secret in SECRETS)
    for output in ("table", "json"):
        result = Plugin(lab.researcher).run(*words.split(), "-n", "ours", "-o", output)
        assert result.status == 0 and not [secret for secret in SECRETS if secret in result.out + result.err]


def test_events_and_the_log_name_who_displaced_whom(lab):
    plugin = Plugin(lab.plane.admin_kubeconfig)
    story = [("Admitted", "train"), ("Admitted", "sweep"), ("Preempted", "sweep"), ("Admitted", "moonshot")]

    eventually(lambda: [(item["event"], item["name"]) for item in plugin.items("events", "gpus")], story)
    [preemption] = plugin.items("events", "--type=preemptions", "--since=1h", "-n", "ours")
    assert (preemption["preemptor"]["name"], preemption["clusterQueue"]) == ("moonshot", "gpus")
    assert preemption["message"] == ("Preempted for rival/moonshot in ClusterQueue gpus, which goes first in the "
                                     "same queue")
    lines = [line.partition(" msg=")[2] for line in lab.controller.log().splitlines() if "clusterQueue=gpus" in line]
    assert [line.split()[0] for line in lines] == [event.lower() for event, _ in story]
    assert lines[2] == ("preempted workload=ours/sweep clusterQueue=gpus priority=1 quota=nvidia.com/gpu:12 "
                        "by=rival/moonshot reason=InClusterQueue")
