"""The Helm chart and the manifest rendered from it."""

import re

import pytest

from testbed import chart, eventually, identity, kinds, monitoring, objects
from testbed.chart import CHART, NAMESPACE, HelmError, helm
from testbed.figures import figures
from testbed.paths import ROOT

EVERYTHING = {
    "webhook": {"port": 8443},
    "podsReady": {"timeout": "5m", "backoff": "10s", "retries": 3},
    "fairSharing": True, "namespaceLabel": "field.cattle.io/projectId", "logging": {"level": "warn", "format": "json"},
    "extraArgs": ["--status-qps=7"], "extraEnv": [{"name": "NO_PROXY", "value": "*"}],
    "workerKubeconfigSecrets": ["east", "west.2"], "image": {"digest": "sha256:" + "0" * 64},
    "imagePullSecrets": [{"name": "pull"}], "replicas": 3, "httpPort": 9090, "podLabels": {"team": "1"},
    "podAnnotations": {"note": "a: b"}, "priorityClassName": "high", "nodeSelector": {"pool": "system"},
    "tolerations": [{"operator": "Exists"}], "serviceAccount": {"annotations": {"role": "x"}},
    "affinity": {"nodeAffinity": {}},
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
}
DEPLOYMENTS = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments"


def only(rendered, kind):
    [found] = [obj for obj in rendered if obj["kind"] == kind]
    return found


def arguments(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]["args"]


def grants(mode):
    """(verb, resource) for all that cohortd itself is given."""
    return {(verb, resource) for obj in chart.render(mode=mode) if obj["metadata"]["name"] == "cohortd"
            for rule in obj.get("rules", []) for verb in rule["verbs"] for resource in rule["resources"]}


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_lint(mode):
    output = helm("lint", "--strict", str(CHART), "--set",
                  f"mode={mode},serviceMonitor.enabled=true,prometheusRule.enabled=true")
    assert "0 chart(s) failed" in output


def test_the_chart_and_the_program_have_one_version():
    version = re.search(r'COHORTD_VERSION "(.*)"', (ROOT / "include/cohortd/version.h").read_text())[1]
    assert f'appVersion: "{version}"' in (CHART / "Chart.yaml").read_text()


@pytest.mark.parametrize("values, name", [
    ({"mode": "enfroce"}, "mode"),
    ({"replicaCount": 3}, "replicaCount"),
    ({"logging": {"level": "loud"}}, "level"),
    ({"namespaceLabel": "not a label"}, "namespaceLabel"),
    ({"workerKubeconfigSecrets": ["../etc"]}, "workerKubeconfigSecrets"),
])
def test_a_wrong_value_is_named(values, name):
    with pytest.raises(HelmError, match=rf"(?s)schema.*{name}"):
        chart.render(**values)


def test_every_value_reaches_a_valid_deployment(api):
    deployment = only(chart.render(**EVERYTHING), "Deployment")
    deployment["metadata"]["namespace"] = "default"
    accepted = api.request("POST", DEPLOYMENTS.replace(NAMESPACE, "default"), deployment,
                           query={"dryRun": "All", "fieldValidation": "Strict"})
    pod = accepted["spec"]["template"]["spec"]
    [container] = pod["containers"]

    assert set(container["args"]) >= {
        "--mode=enforce", "--leader-elect", "--fair-sharing", "--http=:9090", "--webhook=:8443",
        "--webhook-service=cohortd", "--pods-ready-timeout=5m", "--pods-ready-backoff=10s", "--pods-ready-retries=3",
        "--namespace-label=field.cattle.io/projectId", "--log-level=warn", "--log-format=json"}
    assert container["args"][-1] == "--status-qps=7"  # last, so that an extra flag wins
    assert (container["image"], container["env"]) == ("localhost/cohortd@sha256:" + "0" * 64, EVERYTHING["extraEnv"])
    for field in ("imagePullSecrets", "priorityClassName", "tolerations", "affinity", "topologySpreadConstraints"):
        assert pod[field] == EVERYTHING[field]
    assert (accepted["spec"]["replicas"], pod["nodeSelector"]["pool"]) == (3, "system")
    secrets = {volume["name"]: volume["secret"]["secretName"] for volume in pod["volumes"]}
    assert {mount["mountPath"]: secrets[mount["name"]] for mount in container["volumeMounts"]} == {
        "/etc/multikueue/kubeconfigs/east": "east", "/etc/multikueue/kubeconfigs/west.2": "west.2"}


def test_shadow_may_only_read_and_does_not_double_kueues_series():
    granted = grants("shadow")
    assert {verb for verb, _ in granted} == {"get", "list", "watch"}
    assert not {"secrets", "leases"} & {resource for _, resource in granted}

    rendered = chart.render(mode="shadow", serviceMonitor={"enabled": True})
    deployment = only(rendered, "Deployment")
    assert deployment["spec"]["replicas"] == 1 and "--leader-elect" not in arguments(deployment)
    assert only(rendered, "ServiceMonitor")["spec"]["endpoints"][0]["metricRelabelings"] == [
        {"action": "drop", "sourceLabels": ["__name__"], "regex": "kueue_.*"}]


def test_audit_may_write_status_but_not_admit():
    patched = {resource for verb, resource in grants("audit") if verb == "patch"}
    assert "cohorts/status" in patched and "workloads/status" not in patched
    assert all(resource.endswith("/status") for resource in patched - {"configmaps", "usagerecords"})  # its own


def test_secrets_and_leases_are_out_of_reach_elsewhere(plane, controller_kubeconfig):
    controller_kubeconfig(plane)

    def may(*what, **where):
        return identity.may(plane, identity.USER, *what, **where)

    assert may("list", "secrets", namespace=NAMESPACE) and not may("get", "secrets", namespace="default", name="a")
    assert may("update", "leases", "coordination.k8s.io", namespace=NAMESPACE, name="cohortd")
    assert not may("update", "leases", "coordination.k8s.io", namespace=NAMESPACE, name="other")
    assert not may("create", "leases", "coordination.k8s.io", namespace="kube-system")
    assert not may("list", "leases", "coordination.k8s.io")


def test_the_plain_manifest_is_accepted(plane, controller_kubeconfig):
    controller_kubeconfig(plane)  # for the namespace, which a dry run does not make
    output = plane.kubectl("apply", "--dry-run=server", "-f", str(ROOT / "deploy/cohortd.yaml"))
    assert "deployment.apps/cohortd created" in output


def test_install_upgrade_and_uninstall(private_plane, start_controller):
    plane = private_plane(crds=False)
    api = plane.client

    def release(*args):
        return helm(*args, "--namespace", NAMESPACE, kubeconfig=plane.admin_kubeconfig)

    assert "no image is published" in release("install", "cohortd", str(CHART), "--create-namespace")
    deployment = api.request("GET", f"{DEPLOYMENTS}/cohortd")
    pod = deployment["spec"]["template"]["spec"]
    assert deployment["spec"]["replicas"] == 2 and pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    api.create(objects.namespace("strict", labels={"pod-security.kubernetes.io/enforce": "restricted"}))
    api.create(objects.manifest("Pod", "cohortd", "strict", spec=pod), dryRun="All")

    # There is no kubelet, so do its part: the pod's arguments, under the pod's account.
    identity.wait_for_roles(plane, identity.USER)
    token = plane.service_account_token(NAMESPACE, pod["serviceAccountName"])
    flags = [monitoring.FLAG if flag.startswith("--http=") else flag for flag in arguments(deployment)]
    controller = start_controller(*flags, kubeconfig=plane.write_kubeconfig("pod", {"token": token}))
    api.create(objects.cohort("team", {"default": {"cpu": 4}}))
    eventually(lambda: figures(api, "team", "nominal"), ("4",))
    for probe in ("livenessProbe", "readinessProbe"):
        assert monitoring.Monitor(controller).get(pod["containers"][0][probe]["httpGet"]["path"]) == (200, "ok\n")
    controller.stop()

    plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", str(CHART / "crds"))
    release("upgrade", "cohortd", str(CHART), "--reset-then-reuse-values", "--set", "mode=audit")
    assert "--mode=audit" in arguments(api.request("GET", f"{DEPLOYMENTS}/cohortd"))

    release("uninstall", "cohortd")
    assert api.request("GET", DEPLOYMENTS)["items"] == []
    assert api.list("ClusterRole", labelSelector="app.kubernetes.io/name=cohortd") == []
    assert len(api.list("CustomResourceDefinition")) == len(kinds.OWN_KINDS)
    assert figures(api, "team", "nominal") == ("4",)


def test_the_chart_has_a_link_to_every_crd():
    """To each file, since kubectl does not follow a link to a folder."""
    assert {path.resolve() for path in (CHART / "crds").iterdir()} == set(
        (ROOT / "crds").resolve().iterdir())
