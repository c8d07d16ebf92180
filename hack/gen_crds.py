"""Generates crds/ from api/schema/, which has one file per kind.

A kind's `schema` serves all its versions, of which the last is stored. It is OpenAPI v3 with these shorthands:

    $ref: NAME      start from that fragment in api/schema/fragments/, and merge the keys beside it on top
    keyedBy: [KEY]  a list whose items are unique by KEY, and merge by it
    type            is implied by `properties`, `additionalProperties` or `items`, unless unknown fields are preserved
    ratchet: true   on a CEL rule, spares a stored value that breaks it for as long as that value is left alone

Every rule that stored objects may break needs `ratchet`, or must look at oldSelf itself. The API server's own
ratcheting does not reach status writes before Kubernetes 1.33, and those run the rules of the whole object.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
GROUP = "kueue.x-k8s.io"
RULES = "x-kubernetes-validations"
IMPLIED_TYPES = {"properties": "object", "additionalProperties": "object", "items": "array"}

Tree = dict[str, Any]


class PlainDumper(yaml.SafeDumper):
    """Writes repeated subtrees out in full, since not every tool that reads CRDs follows aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def load_fragments(folder: Path) -> Tree:
    fragments: Tree = {}
    for path in sorted(folder.glob("*.yaml")):
        for name, fragment in yaml.safe_load(path.read_text()).items():
            if name in fragments:
                sys.exit(f"{path}: the fragment {name} is defined twice")
            fragments[name] = fragment
    return fragments


def merge(base: Tree, overlay: Tree) -> Tree:
    merged = dict(base)
    for key, value in overlay.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_maps else value
    return merged


def expand_rule(source: Tree) -> Tree:
    rule = dict(source)
    if rule.pop("ratchet", False):
        rule["rule"] = f"({rule['rule']}) || (oldSelf.hasValue() && oldSelf.value() == self)"
        rule["optionalOldSelf"] = True
    return rule


def expand(source: Tree, fragments: Tree) -> Tree:
    """Returns the schema with every shorthand spelled out."""
    schema = dict(source)
    while "$ref" in schema:
        name = schema.pop("$ref")
        if name not in fragments:
            sys.exit(f"api/schema: there is no fragment named {name}")
        schema = merge(fragments[name], schema)
    if "keyedBy" in schema:
        schema["x-kubernetes-list-type"] = "map"
        schema["x-kubernetes-list-map-keys"] = schema.pop("keyedBy")
    if RULES in schema:
        schema[RULES] = [expand_rule(rule) for rule in schema[RULES]]
    for key, implied_type in IMPLIED_TYPES.items():
        if key not in schema:
            continue
        if not schema.get("x-kubernetes-preserve-unknown-fields"):
            schema.setdefault("type", implied_type)
        if key == "properties":
            schema[key] = {name: expand(field, fragments) for name, field in schema[key].items()}
        else:
            schema[key] = expand(schema[key], fragments)
    return schema


def build_crd(source: Tree, fragments: Tree) -> Tree:
    schema = expand(merge(fragments["topLevel"], source["schema"]), fragments)
    shared = {"additionalPrinterColumns": source["columns"], "schema": {"openAPIV3Schema": schema}}
    if "status" in schema["properties"]:
        shared["subresources"] = {"status": {}}
    if "selectableFields" in source:
        shared["selectableFields"] = source["selectableFields"]
    kind, group = source["kind"], source.get("group", GROUP)
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{source['plural']}.{group}", "labels": {"app.kubernetes.io/name": "cohortd"}},
        "spec": {
            "group": group,
            "scope": source["scope"],
            "names": {
                "kind": kind,
                "listKind": f"{kind}List",
                "singular": kind.lower(),
                "plural": source["plural"],
                "shortNames": source["shortNames"],
                # cohortd tells its own CRDs from Kueue's by this, in discovery.
                "categories": [] if "group" in source else ["cohortd"],
            },
            "conversion": {"strategy": "None"},
            "versions": [
                {"name": version, "served": True, "storage": version == source["versions"][-1], **shared}
                for version in source["versions"]
            ],
        },
    }


def render_all(sources: Path) -> dict[str, str]:
    """Returns the text of each CRD, by file name."""
    fragments = load_fragments(sources / "fragments")
    files = {}
    for path in sorted(sources.glob("*.yaml")):
        source = yaml.safe_load(path.read_text())
        header = f"# Generated by hack/gen_crds.py from api/schema/{path.name}. Do not edit.\n"
        body = yaml.dump(build_crd(source, fragments), Dumper=PlainDumper, sort_keys=False, width=120)
        files[f"{source['plural']}.yaml"] = header + body
    return files


def stale_files(files: dict[str, str], folder: Path) -> list[Path]:
    """Returns the files that are missing, differ, or have no source any more."""
    present = {path.name: path.read_text() for path in folder.glob("*.yaml")}
    return [folder / name for name in sorted({*files, *present}) if files.get(name) != present.get(name)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if a file is stale")
    args = parser.parse_args()

    files = render_all(ROOT / "api" / "schema")
    stale = stale_files(files, ROOT / "crds")
    if args.check:
        for path in stale:
            print(f"{path.relative_to(ROOT)} is stale: run hack/python hack/gen_crds.py", file=sys.stderr)
        return 1 if stale else 0
    for path in stale:
        if path.name in files:
            path.parent.mkdir(exist_ok=True)
            path.write_text(files[path.name])
        else:
            path.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
