"""The built-in objects that change a pod's request or priority. Each exists for the length of a `with`."""

import contextlib
from typing import Any, ContextManager, Iterator

from testbed.client import Client, Object
from testbed.objects import Resources


def limit_range(api: Client, name: str, **rule: Resources) -> ContextManager[None]:
    """For containers in the default namespace."""
    return _present(api, "/api/v1/namespaces/default/limitranges", name,
                    spec={"limits": [{"type": "Container", **rule}]})


def runtime_class(api: Client, name: str, overhead: Resources) -> ContextManager[None]:
    return _present(api, "/apis/node.k8s.io/v1/runtimeclasses", name, handler=name, overhead={"podFixed": overhead})


def priority_class(api: Client, name: str, value: int) -> ContextManager[None]:
    return _present(api, "/apis/scheduling.k8s.io/v1/priorityclasses", name, value=value)


@contextlib.contextmanager
def _present(api: Client, collection: str, name: str, **fields: Any) -> Iterator[None]:
    obj: Object = {"metadata": {"name": name}, **fields}
    api.request("POST", collection, obj, query={"fieldValidation": "Strict"})
    try:
        yield
    finally:
        api.request("DELETE", f"{collection}/{name}")
