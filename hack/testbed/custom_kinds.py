"""CRDs that stand in for those of operators."""

import contextlib
from typing import Iterator

from testbed import kinds, objects
from testbed.client import Client, Object
from testbed.waiting import eventually

ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


@contextlib.contextmanager
def installed(api: Client, kind: str, schema: Object = ANYTHING) -> Iterator[None]:
    group, version = kinds.KINDS[kind].api_version.split("/")
    plural = kinds.KINDS[kind].plural
    name = f"{plural}.{group}"
    api.create(objects.manifest("CustomResourceDefinition", name, spec={
        "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "subresources": {"status": {}},
                      "schema": {"openAPIV3Schema": schema}}]}))
    try:
        eventually(lambda: api.list(kind), [])
        yield
    finally:
        api.delete("CustomResourceDefinition", name)
        eventually(lambda: api.list("CustomResourceDefinition", fieldSelector=f"metadata.name={name}"), [], timeout=60)
