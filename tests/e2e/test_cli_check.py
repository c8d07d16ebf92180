"""kubectl cohort check and render, held against the API server and the controller."""

import json
import time

import pytest
import yaml

from testbed import ApiError, eventually, kinds, objects, racks
from testbed.objects import cluster_queue, cohort, manifest, quota, resource_flavor, workload
from testbed.paths import ROOT
from testbed.plugin import Plugin

CPU = {"f": {"cpu": 1}}
SECRET = {"location": "s"}
CLASS = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"}
HEAD = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Cohort\n"


def nominal(amount):
    return cohort("x", {"f": {"cpu": amount}})


def groups(*specs):
    return cohort("x", resourceGroups=[
        {"coveredResources": covered, "flavors": [
            {"name": flavor, "resources": [{"name": name, "nominalQuota": 1} for name in listed]}]}
        for covered, flavor, listed in specs])


def meta(**fields):
    return {**cohort("x"), "metadata": {"name": "x", **fields}}


def worker(**spec):
    return manifest("MultiKueueCluster", "x", spec=spec)


def tolerating(**toleration):
    return resource_flavor("x", tolerations=[toleration])


def marked(**metadata):
    pod_set = objects.pod_set({"cpu": 1})
    return workload("x", {**pod_set, "template": {**pod_set["template"], "metadata": metadata}})


GOOD = [
    manifest("Cohort", "x"), manifest("Cohort", "x", spec=None), cohort("x", parent="absent"),
    *map(nominal, [0, "0.5", "1e3", "+1Ki", ".5", 2 ** 63 - 1, 5000000000000001, "9" * 30, 4.0]),
    {**cohort("x"), "apiVersion": "kueue.x-k8s.io/v1alpha1", "spec": {"parent": "p", "parentName": "p"}},
    cohort("x", {"f": {"cpu": quota(1, lend=2)}}, parent="p"), cohort("x", fairSharing={}),
    {**cohort("x"), "status": {"observedGeneration": -1}},
    meta(labels={"a.b/c_d": ""}, annotations={"Example.com/Note": "any thing"}, creationTimestamp=None),
    cluster_queue("x", CPU), cluster_queue("x", {"f": {"cpu": quota(2, lend=2, borrow=0)}}, cohort="c"),
    cluster_queue("x", admissionChecks=["a"], admissionChecksStrategy={"admissionChecks": [{"name": "a"}]}),
    cluster_queue("x", flavorFungibility={"whenCanBorrow": "TryNextFlavor", "preference": "BorrowingOverPreemption"}),
    cluster_queue("x", stopPolicy="Hold"), objects.local_queue("x", "absent"), tolerating(operator="Exists"),
    worker(kubeConfig=SECRET, clusterSource={"kubeConfig": {**SECRET, "locationType": "Secret"}}),
    objects.multikueue_config("x", "a", "b"), manifest("WorkloadPriorityClass", "x", value=2 ** 31),
    workload("x", priority=1, priorityClassRef=CLASS), workload("x", objects.pod_set({"cpu": 1}, min_count=1)),
    marked(labels={"a.b/C_d": ""}, annotations={"Example.com/Note": "any thing"}, creationTimestamp=None),
    cohort("x", fairSharing={"weight": "2n"}), cohort("x", fairSharing={"weight": "0"}),
    cluster_queue("x", CPU, admissionChecksStrategy={"admissionChecks": [{"name": "a", "onFlavors": ["f"]}]}),
    resource_flavor("x", nodeTaints=[{"key": "k", "effect": effect} for effect in ("NoSchedule", "NoExecute")]),
    tolerating(key="", operator="Exists"),
]
REJECTED = [
    *map(nominal, [-1, "-1", 0.5, "1K", "1 Gi", "", True, 2 ** 63, [1]]),
    cohort("x", parnetName="p"), {**cohort("x"), "extra": 1}, {**cohort("x"), "status": {"nonsense": 1}},
    cohort("x", parent="Upper"), cohort("x", parent="x"), {**cohort("x"), "spec": {"parent": "x"}},
    {**cohort("x"), "spec": {"parent": "a", "parentName": "b"}}, {**cohort("x"), "spec": []},
    cohort("x", {"f": {"cpu": quota(1, borrow=1)}}), cluster_queue("x", {"f": {"cpu": quota(1, lend=1)}}),
    groups((["cpu", "memory"], "f", ["cpu"])), groups((["cpu", "cpu"], "f", ["cpu", "memory"])),
    groups((["cpu", "memory"], "f", ["cpu", "cpu"])), groups(([], "f", [])), cohort("x", resourceGroups=[None]),
    groups(*(([f"r{i}"], f"f{i}", [f"r{i}"]) for i in range(17))),
    meta(name="Bad_Name"), meta(name="a" * 254), meta(name=""), meta(labels={"a": "b c"}), meta(labels={"a": 1}),
    meta(labels={"a/b/c": "d"}), meta(annotations={"a b": "c"}), meta(lables={}), meta(finalizers=["no good"]),
    {**cohort("x"), "apiVersion": "kueue.x-k8s.io/v1"}, {**cluster_queue("x"), "apiVersion": "kueue.x-k8s.io/v1alpha1"},
    {**cluster_queue("x"), "spec": {"cohort": "a", "cohortName": "b"}}, cluster_queue("x", queueingStrategy="LIFO"),
    cluster_queue("x", admissionChecks=["a"], admissionChecksStrategy={"admissionChecks": [{"name": "b"}]}),
    cluster_queue("x", flavorFungibility={"preference": "BorrowingOverPreemption"}),
    cluster_queue("x", preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
    manifest("LocalQueue", "x", "default", spec={}), resource_flavor("x", topologyName="t"),
    racks.topology("x", racks.RACK, racks.RACK), racks.topology("x", racks.HOST, racks.RACK),
    resource_flavor("x", {f"k{i}": "v" for i in range(9)}), tolerating(value="v"),
    tolerating(key="k", operator="Exists", value="v"), tolerating(key="k", tolerationSeconds=1),
    worker(), worker(kubeConfig=SECRET, clusterSource={"kubeConfig": {"location": "other"}}),
    worker(clusterProfileRef={"name": "a"}, clusterSource={"clusterProfileRef": {"name": "b"}}),
    objects.multikueue_config("x"), objects.multikueue_config("x", "a", "a"),
    manifest("WorkloadPriorityClass", "x", value="1"), workload("x", priorityClassRef=CLASS),
    workload("x", priority=1, priorityClassRef=CLASS, priorityClassName="low"),
    workload("x", priority=1, priorityClassRef={**CLASS, "kind": "PriorityClass"}),
    workload("x", objects.pod_set({"cpu": 1}, min_count=2)),
    workload("x", objects.pod_set({"cpu": 1}), objects.pod_set({"cpu": 2})),
    workload("x", *(objects.pod_set({"cpu": 1}, name=name, min_count=1) for name in "ab")),
    workload("x", objects.pod_set({"pods": 1})), workload("x", objects.pod_set({"cpu": "-1"})),
    workload("x", {**objects.pod_set({"cpu": 1}), "topologyRequest": {"podSetSliceSize": 1}}),
    marked(labels={"a b": "c"}), marked(labels={"a": "b c"}), marked(annotations={"a/b/c": ""}),
    groups((["@cpu"], "f", ["@cpu"])), groups((["cpu", "memory"], "f", ["memory", "cpu"])),
    cohort("x", fairSharing={"weight": "1n"}), cluster_queue("x", fairSharing={"weight": "1e-10"}),
    cluster_queue("x", {f"f{i}": {f"r{j}": 1 for j in range(9)} for i in range(57)}),
    cluster_queue("x", CPU, admissionChecksStrategy={"admissionChecks": [{"name": "a", "onFlavors": ["f", "g"]}]}),
    cluster_queue("x", namespaceSelector={"matchExpressions": [{"key": "k", "operator": "In"}]}),
    cluster_queue("x", namespaceSelector={"matchLabels": {"a b": "c"}}), resource_flavor("x", {"gpu": "NVIDIA A100"}),
    resource_flavor("x", nodeTaints=[{"key": "k", "effect": "NoSchedule"}] * 2), tolerating(key="k", value="a b"),
]
INACTIVE = [
    groups((["cpu"], "f", ["memory"])), groups((["cpu"], "f", ["cpu"]), (["cpu"], "g", ["cpu"])),
    groups((["cpu"], "f", ["cpu"]), (["memory"], "f", ["memory"])),
    cluster_queue("x", {"f": {"cpu": quota(1, lend=2)}}, cohort="c"),
]


def table():
    """Each has a name of its own, so that all can be in one file and one cluster."""
    rows = [(verdict, obj) for verdict, objs in [("good", GOOD), ("rejected", REJECTED), ("inactive", INACTIVE)]
            for obj in objs]
    rows = [(verdict, json.loads(json.dumps(obj).replace('"x"', f'"x{i}"'))) for i, (verdict, obj) in enumerate(rows)]
    return rows + [("inactive", cohort("ying", parent="yang")), ("inactive", cohort("yang", parent="ying")),
                   ("inactive", cluster_queue("below-a-cycle", cohort="yang"))]


def errors_in(text):
    result = Plugin().run("check", "-f", "-", "-o", "json", stdin=text)
    errors = [item for item in json.loads(result.out)["items"] if item["severity"] == "error"]
    assert result.status == (1 if errors else 0)
    return errors


def is_created(api, obj):
    path = kinds.path(obj["kind"], namespace="default", api_version=obj["apiVersion"])
    try:
        return bool(api.request("POST", path, obj, query={"fieldValidation": "Strict"}))
    except ApiError as error:
        assert error.code in (400, 404, 422), error
        return False


def controller_verdict(api, obj):
    if obj["kind"] not in ("Cohort", "ClusterQueue"):
        return "good"
    _, reason = eventually(lambda: api.reason(obj["kind"], obj["metadata"]["name"], "Active"), timeout=60)
    return "inactive" if reason in ("InvalidSpec", "CycleDetected") else "good"


def test_check_fails_exactly_what_the_server_rejects_or_the_controller_disables(api, start_controller):
    expected, manifests = zip(*table())
    created = [is_created(api, obj) for obj in manifests]
    start_controller()
    verdicts = [controller_verdict(api, obj) if exists else "rejected" for obj, exists in zip(manifests, created)]
    assert [(obj, real) for obj, real, wanted in zip(manifests, verdicts, expected) if real != wanted] == []

    # One object a line, so the line of an error says whose it is.
    failed = {error["line"] - 1 for error in errors_in("\n".join(map(json.dumps, manifests)))}
    assert [obj for i, obj in enumerate(manifests) if (i in failed) != (expected[i] != "good")] == []


def test_the_table_breaks_every_rule_that_a_new_object_can():
    def rules(node):
        if isinstance(node, dict):
            yield from node.get("x-kubernetes-validations", [])
            for name, child in node.items():
                yield from () if name == "status" else rules(child)

    crds = [yaml.load(path.read_text(), yaml.BaseLoader) for path in (ROOT / "crds").glob("*.yaml")]
    messages = {rule["message"] for crd in crds for rule in rules(crd["spec"]["versions"][-1])
                if ("oldSelf" not in rule["rule"] or "optionalOldSelf" in rule) and "self.status" not in rule["rule"]}
    assert len(messages) > 15
    assert messages - {error["message"] for error in errors_in("\n".join(map(json.dumps, REJECTED)))} == set()


def test_a_message_gives_the_file_the_line_and_the_field(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "notes.txt").write_text("not: [a manifest")
    (tmp_path / "a.yaml").write_text(f"# one\n---\n{HEAD}metadata:\n  name: a\nspec:\n  parentNme: b\n")
    (tmp_path / "deep/b.json").write_text(json.dumps(nominal("lots"), indent=1))
    result = Plugin().run("check", "-R", "-f", tmp_path)
    assert result.status == 1
    assert result.out.splitlines() == [
        f"{tmp_path}/a.yaml:8: error: Cohort/a: spec.parentNme: unknown field; did you mean parentName?",
        f"{tmp_path}/deep/b.json:19: error: Cohort/x: spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: "
        '"lots" is not a quantity of 0 or more, such as 2, 500m or 4Gi']


def test_what_is_missing_or_has_no_effect_is_a_warning():
    manifests = [cohort("top"), cohort("a", {"f": {"cpu": quota(2, lend=3, borrow=1)}}, parent="top"),
                 cohort("b", parent="gone"), objects.local_queue("l", "q"), objects.multikueue_config("m", "w")]
    items = Plugin().items("check", "-f", "-", stdin=yaml.safe_dump_all(manifests))
    assert {item["severity"] for item in items} == {"warning"}
    assert [item["message"] for item in items] == [
        "ResourceFlavor f is not in these files", "the lendingLimit has no effect: there is only 2 of cpu to lend",
        "the borrowingLimit has no effect: the rest of top has only 0 of cpu", "Cohort gone is not in these files",
        "ClusterQueue q is not in these files", "MultiKueueCluster w is not in these files"]


def test_the_examples_are_clean():
    assert Plugin().items("check", "-f", ROOT / "examples") == []


PAIR = [cohort("a"), cohort("b", parent="a")]
PLAIN = yaml.safe_dump_all(PAIR)
FORMS = {
    "empty documents": f"---\n# nothing\n---\n{PLAIN}---\n".encode(),
    "List": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": PAIR}).encode(),
    "JSON stream": "".join(json.dumps(obj, indent="\t") for obj in PAIR).encode(),
    "BOM and CRLF": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "merge keys": b"apiVersion: v1\nkind: List\nitems:\n"
                  b"- &a {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: a}}\n"
                  b"- {<<: *a, metadata: {name: b}, spec: {parentName: a}}\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_manifests_are_read_as_kubectl_reads_them(form):
    verdict = Plugin().text("check", "-f", "-", stdin=FORMS[form])
    assert verdict == "OK: 2 Kueue objects, 0 of other groups, 0 warnings\n"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


@pytest.mark.parametrize("text, complaint", [
    (HEAD + "metadata: {name: a, labels: {spot: no}}", "YAML reads this as a boolean"),
    (HEAD + "metadata: {name: 1e3}", "YAML reads this as a number"),
    (BOMB, "limit of 64 MiB"), ("[" * 200000, "limit of 100 levels"), ('{"a":' * 500 + "1" + "}" * 500, "100 levels"),
    (json.dumps(cohort("a\0b")), "NUL character"),
    ("", "no object"), ("just words", "must be a mapping"), ("a: 1\n\tb: 2", "<stdin>:2: error"),
    (HEAD + 'metadata: {name: a}\n"\\e[2J\\u009b\\u202e": 1', "\\u001b[2J\\u009b\\u202e: unknown field"),
], ids=lambda value: ascii(value[-20:]))
def test_bad_input_is_refused_quickly_and_in_plain_text(text, complaint):
    started = time.monotonic()
    result = Plugin().run("check", "-f", "-", stdin=text)
    assert result.status == 1 and complaint in result.out and result.out.replace("\n", "").isprintable()
    assert time.monotonic() - started < 30


def test_all_that_render_prints_applies(plane, api):
    awkward = ["no", "1e3", "010", "~", "", "a: b #c", " lead", "two\nlines", "\x1b[0m", "é \u2028 😀",
               "2024-01-01", "<<"]
    notes = {f"note{i}": text for i, text in enumerate(awkward)}
    flags = {
        "cohort": ["--parent", "null", "--weight", "0.5", "--quota", "on:cpu=1e3", "--quota", "on:memory=4Gi",
                   "--quota", "spot:memory=1", "--quota", "spot:cpu=2", "--borrowing-limit", "a100:nvidia.com/gpu=4"],
        "multikueuecluster": ["--location", "true"], "multikueueconfig": ["--cluster", "y", "--cluster", "1.0"]}
    rendered = [Plugin().text("render", kind, version, "--api-version", version, "--label", "y=no", *extra,
                              *(f"--annotation={key}={text}" for key, text in notes.items()))
                for kind, extra in flags.items() for version in ("v1alpha1", "v1beta1", "v1beta2")]
    plane.kubectl("create", "-f", "-", stdin="---\n".join(rendered))

    stored = [obj for kind in ("Cohort", "MultiKueueCluster", "MultiKueueConfig") for obj in api.list(kind)]
    assert [(obj["metadata"]["labels"], obj["metadata"]["annotations"]) for obj in stored] == [({"y": "no"}, notes)] * 9
    assert api.get("Cohort", "v1alpha1")["spec"] == {
        "parent": "null", "fairSharing": {"weight": "0.5"}, "resourceGroups": objects.resource_groups({
            "on": {"cpu": "1e3", "memory": "4Gi"}, "spot": {"cpu": "2", "memory": "1"},
            "a100": {objects.GPU: quota("0", borrow="4")}})}
    assert api.get("MultiKueueConfig", "v1beta1")["spec"]["clusters"] == ["y", "1.0"]


@pytest.mark.parametrize("words, complaint", [
    ("cohort A", "metadata.name"), ("cohort a --lending-limit f:cpu=1", "need a parent"),
    ("cohort a --quota cpu=1", "FLAVOR:RESOURCE=QUANTITY"), ("cohort a --api-version v2", "v1beta2"),
    ("cohort a --quota f:cpu=1 --quota g:cpu=1 --quota g:memory=1", "more than once"),
    ("multikueuecluster a", "--location"), ("multikueueconfig a --parent b", "only a cohort"), ("pod a", "not \"pod\""),
])
def test_render_prints_nothing_that_would_not_work(words, complaint):
    result = Plugin().run("render", *words.split())
    assert (result.status, result.out) == (1, "") and complaint in result.err
