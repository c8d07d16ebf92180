"""kubectl cohort check passes no file that kubectl refuses, and says what it did not check."""

import json

import pytest
import yaml

from testbed import objects, queues
from testbed.objects import QUEUE_LABEL, cohort, manifest
from testbed.plugin import Plugin

HEAD = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Cohort\n"
ONE, TWO = (f"{HEAD}metadata:\n  name: {name}\n" for name in "ab")
CONFIGURATION = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nfairSharing: {}\n"
QUEUED = {QUEUE_LABEL: "main"}
TEMPLATE = {"spec": {"restartPolicy": "Never", "containers": [objects.container("main", {"cpu": 1})]}}
OWNER = {"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "u", "controller": True}


def noted(entry):
    return f"{ONE}  annotations:\n    {entry}\n"


def job(**metadata):
    return {**manifest("Job", "j", spec={"template": TEMPLATE}), "metadata": {"name": "j", **metadata}}


def listed(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def foreign(kind, api_version, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "train", "labels": QUEUED}, "spec": spec}


ACCEPTED = [
    f"--- # first\n{ONE}...\n---\t\n{TWO}", noted("a: !custom 1"), noted("a: !!str 1"), noted("a: 1e999"),
    noted("a: '.inf'"), noted("a: |\n      ---\n      %YAML"), noted("a: &x b\n    c: *x"),
    f"{ONE}---\n{TWO}".replace("\n", "\r\n"), job(), manifest("ClusterRole", "team:Reader"),
]
# Each with the line of its first error.
REFUSED = [
    (f"{HEAD}metadata: &m {{name: a}}\n---\n{HEAD}metadata: *m\n", 7),
    (f"{ONE}--- !!map\n{TWO}", 5), (f"--- {json.dumps(cohort('a'))}\n", 1), (f"%YAML 1.1\n---\n{ONE}", 1),
    (f"{ONE}---\n...\n", 6), (f"{ONE}--- x\n".encode("utf-16"), 5),
    (noted("a: .inf"), 6), (noted("~: a"), 6), (noted("a: !!int x"), 6), (noted("a: !!binary '*'"), 6),
    (noted("a: " + "1" * 70), 6), (noted("a: 0xffffffffffffffff"), 6), (noted("a: b\x01"), 6), (noted("a: b\x7f"), 6),
    (noted("a: b\x7f").encode("utf-16"), 6),
    (json.dumps(job(annotations={"a": "?"}), indent=0).replace("?", "\x01"), 7),
    ({"kind": "List", "items": [cohort("a")]}, 1), ({**listed(), "items": {}}, 1),
    ({**cohort("a"), "apiVersion": "keue.x-k8s.io/v1beta2"}, 1), ({**job(), "apiVersion": "batch/v1beta1"}, 1),
    ({**job(), "kind": "job"}, 1), ({**manifest("ConfigMap", "c"), "apiVersion": "core"}, 1),
    ({**job(), "kind": "Jbo"}, 1), (foreign("RayJob.", "ray.io/v1"), 1), (foreign("RayJob", "ray.io"), 1),
    (job(name="Train"), 1), (job(name="j" * 64), 1), (job(namespace="a.b"), 1), (job(labels={"a": 1}), 1),
    (job(lables={}), 1), (job(ownerReferences=[OWNER, {**OWNER, "uid": "v"}]), 1),
    (job(ownerReferences=[{**OWNER, "uid": ""}]), 1), (manifest("Namespace", "a.b"), 1),
    (manifest("ClusterRole", "a/b"), 1), (manifest("Pod", "p", spec={"containers": [{"args": ["x" * (3 << 20)]}]}), 1),
    ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", 1),
]


def as_bytes(content):
    text = json.dumps(content) if isinstance(content, dict) else content
    return text.encode() if isinstance(text, str) else text


def problems(content):
    result = Plugin().run("check", "-f", "-", "-o", "json", stdin=as_bytes(content))
    items = json.loads(result.out)["items"]
    assert result.status == any(item["severity"] == "error" for item in items)
    return items


def first_error(content):
    return next((item["line"] for item in problems(content) if item["severity"] == "error"), None)


def test_check_refuses_the_files_that_kubectl_refuses_at_the_right_line(plane, tmp_path):
    cases = {tmp_path / f"{i}.yaml": case for i, case in enumerate([*((good, None) for good in ACCEPTED), *REFUSED])}
    for path, (content, _) in cases.items():
        path.write_bytes(as_bytes(content))
    with pytest.raises(RuntimeError) as failure:
        plane.kubectl("apply", "--dry-run=server", "-f", str(tmp_path))

    for path, (content, line) in cases.items():
        assert (str(path) in str(failure.value), first_error(content)) == (line is not None, line), str(content)[:200]

    # kubectl does not name the file for this one.
    nested = listed(listed(cohort("a")))
    with pytest.raises(RuntimeError):
        plane.kubectl("apply", "--dry-run=server", "-f", "-", stdin=json.dumps(nested))
    assert first_error(nested) == 1


@pytest.mark.parametrize("content, line", [
    (noted("a: café").encode("latin-1"), 6), (("# padding\n" * 5000 + noted("a: café")).encode("latin-1"), 5006),
    (f"{json.dumps(cohort('a'))}\n{json.dumps(job(annotations={'a': 'é'}), ensure_ascii=False)}".encode("latin-1"), 2),
    (noted("a: \udc00").encode("utf-16", "surrogatepass"), 6), (f"{ONE}---\n{TWO}".replace("\n", "\r"), 1),
], ids=["YAML", "far down", "JSON", "UTF-16", "CR"])
def test_what_kubectl_would_silently_misread_is_an_error_at_its_line(content, line):
    assert first_error(content) == line


def test_check_says_what_it_did_not_check():
    others = yaml.safe_dump_all([job(), manifest("ConfigMap", "a"), manifest("ConfigMap", "b")])
    assert Plugin().text("check", "-f", "-", stdin=others).splitlines() == [
        "No verdict: 0 Kueue objects, 3 of other groups, 0 warnings",
        "Not checked against a schema: Job, ConfigMap. Use kubectl apply --dry-run=server for that."]
    document = json.loads(Plugin().text("check", "-f", "-", "-o", "json", stdin=f"{ONE}---\n{yaml.safe_dump(job())}"))
    assert document["unchecked"] == [{"name": "j", "kind": "Job", "file": "<stdin>", "line": 6}]

    problem, = problems(CONFIGURATION)
    assert (problem["severity"], problem["field"], problem["line"]) == ("error", "fairSharing.preemptionStrategies", 3)
    error, advice = problems(manifest("ConfigMap", "kueue", data={"config.yaml": CONFIGURATION}))
    assert "config.yaml: fairSharing.preemptionStrategies" in error["message"] and "--config" in advice["message"]


def test_check_refuses_a_job_that_the_webhook_would():
    problem, = problems(job(labels={**QUEUED, "kueue.x-k8s.io/max-exec-time-seconds": "soon"}))
    assert problem["severity"] == "error" and "the webhook would refuse it" in problem["message"]
    assert problems(job(labels=QUEUED, namespace="kube-system"))[0]["message"] == "nothing in this namespace is queued"


def test_a_queue_label_on_a_kind_that_is_not_managed_is_a_warning(plane, api):
    queues.create_queue(api)
    plugin = Plugin(plane.admin_kubeconfig)
    for obj in [foreign("MXJob", "kubeflow.org/v1"), foreign("RayJob", "ray.io/v1alpha1"),
                foreign("Job", "batch.volcano.sh/v1alpha1"), foreign("DaemonSet", "apps/v1")]:
        problem, = problems(obj)
        assert (problem["severity"], problem["field"]) == ("warning", f"metadata.labels.{QUEUE_LABEL}")
        assert "runs without waiting for quota" in problem["message"]
        assert [(item["change"], item["detail"]) for item in plugin.plan(obj)] == [("skip", problem["message"])]
    assert "cohortd does not manage this kind" in plugin.run("why", "mxjob/train").err

    problem, = problems(foreign("CronJob", "batch/v1", jobTemplate={"metadata": {"labels": QUEUED}}))
    assert "from a template in it are queued" in problem["message"]
