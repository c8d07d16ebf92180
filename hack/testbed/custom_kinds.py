"""CRDs that stand in for those of operators."""

import contextlib
from typing import Iterator, Optional

from testbed import kinds, objects
from testbed.client import Client, Object
from testbed.waiting import eventually

ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def crd(kind: str, schema: Object = ANYTHING, version: Optional[str] = None) -> Object:
    known = kinds.KINDS[kind]
    group, own_version = known.api_version.split("/")
    definition = objects.manifest("CustomResourceDefinition", f"{known.plural}.{group}", spec={
        "group": group, "scope": "Namespaced" if known.namespaced else "Cluster",
        "names": {"kind": kind, "plural": known.plural},
        "versions": [{"name": version or own_version, "served": True, "storage": True, "subresources": {"status": {}},
                      "schema": {"openAPIV3Schema": schema}}]})
    definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}  # for *.k8s.io
    return definition


def install(api: Client, *names: str, schema: Object = ANYTHING) -> None:
    api.create_all(*(crd(name, schema) for name in names))
    for name in names:
        eventually(lambda: api.list(name), [])


def uninstall(api: Client, kind: str) -> None:
    name = crd(kind)["metadata"]["name"]
    api.delete("CustomResourceDefinition", name)
    eventually(lambda: api.list("CustomResourceDefinition", fieldSelector=f"metadata.name={name}"), [], timeout=60)


@contextlib.contextmanager
def installed(api: Client, kind: str, schema: Object = ANYTHING) -> Iterator[None]:
    install(api, kind, schema=schema)
    try:
        yield
    finally:
        uninstall(api, kind)
