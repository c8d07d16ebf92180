"""--config: what starts, listens and is refused. What the settings do to jobs is in kinds/test_settings.py."""

import json
import urllib.request

import yaml

from testbed import chart, configuration, custom_jobs, eventually, identity, webhook
from testbed.control_plane import free_port
from testbed.plugin import Plugin

KUEUES_LEASE = "c1f6bfd2.kueue.x-k8s.io"


def get(port, path):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as answer:
        return answer.read().decode()


def test_a_file_like_kueues_own_gives_its_addresses_and_its_lease(api, plane, start_controller, tmp_path):
    health, metrics, hook = free_port(), free_port(), free_port()
    flag = configuration.flag(
        tmp_path, health={"healthProbeBindAddress": f"127.0.0.1:{health}", "readinessEndpointName": "ready"},
        metrics={"bindAddress": f"127.0.0.1:{metrics}"}, webhook={"host": "127.0.0.1", "port": hook},
        leaderElection={"leaderElect": True, "resourceName": KUEUES_LEASE, "leaseDuration": "20s"},
        clientConnection={"qps": 300, "burst": 500}, integrations={"frameworks": ["batch/job", "deployment"]})
    try:
        controller = start_controller(flag, kubeconfig=plane.admin_kubeconfig)
        webhook.wait_until_called(api)
        assert get(health, "/ready") == "ok\n" and "kueue_build_info{" in get(metrics, "/metrics")
        assert api.get("Lease", KUEUES_LEASE, identity.NAMESPACE)["spec"]["leaseDurationSeconds"] == 20
        assert controller.log().count("setting=clientConnection") == 1

        # A second replica must not take the first for Kueue.
        standby = start_controller(flag, "--http=127.0.0.1:0", "--webhook=0", kubeconfig=plane.admin_kubeconfig)
        controller.stop()
        standby.wait_for_log("leading")
        standby.stop()
    finally:
        webhook.unregister(api)


def test_nothing_listens_and_no_lease_is_taken_unless_it_is_asked_for(api, start_controller, tmp_path):
    controller = start_controller(configuration.flag(tmp_path))
    eventually(lambda: api.get("ConfigMap", "cohortd-settings", "kube-public"))
    assert "serving" not in controller.log() and api.list("Lease", identity.NAMESPACE) == []


def test_a_bad_file_stops_the_start_and_fails_the_check(start_controller, tmp_path):
    flag = configuration.flag(tmp_path, waitForPodsReady={"timeot": "5m"})
    controller = start_controller(flag, wait=False)
    assert controller.wait_exit() == 1 and "waitForPodsReady.timeot: unknown setting" in controller.log()
    result = Plugin().run("check", "-f", flag.partition("=")[2])
    assert result.status == 1 and "config.yaml:5: error: " in result.out and "timeot: unknown setting" in result.out


def test_check_takes_declared_kinds_into_account(tmp_path):
    broken = custom_jobs.job("RenderJob")
    del broken["spec"]["coordinator"]
    files = [flag.partition("=")[2] for flag in (configuration.flag(tmp_path),
                                                 configuration.kinds_flag(tmp_path, custom_jobs.RENDER_JOB))]
    assert Plugin().text("check", "-f", files[0], "-f", files[1]).startswith("OK")
    result = Plugin().run("check", "-f", files[1], "-f", "-", stdin=json.dumps(broken))
    assert result.status == 1 and "Pod set coordinator has no pod template" in result.out


def test_the_chart_passes_both_files_on(tmp_path):
    rendered = {obj["kind"]: obj for obj in chart.render(
        config={"multiKueue": {"origin": "hub"},
                "waitForPodsReady": {"requeuingStrategy": {"backoffMaxSeconds": 7200000}}},
        jobKinds=[custom_jobs.RENDER_JOB])}
    args = rendered["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert {"--config=/etc/cohortd/config.yaml", "--job-kinds=/etc/cohortd/job-kinds.yaml"} <= set(args)
    assert not [arg for arg in args if arg.startswith("--multikueue-origin")]
    files = rendered["ConfigMap"]["data"]
    assert yaml.safe_load(files["config.yaml"])["multiKueue"] == {"origin": "hub"}
    assert Plugin().text("check", "-f", "-", stdin="---\n".join(files.values())).startswith("OK: 2 ")
