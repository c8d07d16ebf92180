"""Fills a cluster with copies of an object that the API server has stored, by writing them to etcd.

That takes seconds where the API takes many minutes, and leaves the bytes that the API server would have written.
"""

import base64
import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Iterable, Mapping

from testbed import ControlPlane, Object, eventually, kinds

BATCH = 128  # the most that etcd takes in one transaction


class Mould:
    """A copy has the text of a mapping replaced, in its name too, and a new UID unless the mapping gives it one.

    Protobuf stores the length of a string, so a replacement must be as long as what it replaces.
    """

    def __init__(self, plane: ControlPlane, original: Object) -> None:
        self._plane, self._key, self._uid = plane, _key(original), original["metadata"]["uid"]
        self._stored = base64.b64decode(plane.etcd("/v3/kv/range", {"key": _encode(self._key)})["kvs"][0]["value"])

    def create(self, changes: list[Mapping[str, str]]) -> int:
        """Returns the revision that holds the copies."""
        puts = [{"requestPut": {"key": _encode(_replace(self._key, change)),
                                "value": _encode(_replace(self._stored, {self._uid: str(uuid.uuid4()), **change}))}}
                for change in changes]
        return int(self._plane.etcd("/v3/kv/txn", {"success": puts})["header"]["revision"])

    def delete(self, change: Mapping[str, str]) -> None:
        if not self._plane.etcd("/v3/kv/deleterange", {"key": _encode(_replace(self._key, change))}).get("deleted"):
            raise LookupError(f"there is no copy with {change}")


def clone(plane: ControlPlane, original: Object, changes: Iterable[Mapping[str, str]]) -> None:
    """Makes a copy for each mapping, as Mould does, and waits for the API server to know them."""
    rest = iter(changes)
    with ThreadPoolExecutor(2) as pool:
        revisions = list(pool.map(Mould(plane, original).create, iter(lambda: list(itertools.islice(rest, BATCH)), [])))
    eventually(lambda: _cached_revision(plane, original["kind"]) >= max(revisions, default=0), timeout=600,
               what="the API server's cache to hold the copies")


def wipe(plane: ControlPlane, group: str) -> None:
    """Removes every object of an API group, or of GROUP/RESOURCE, whatever its finalizers."""
    prefix = f"/registry/{group}".encode()
    plane.etcd("/v3/kv/deleterange", {"key": _encode(prefix + b"/"), "range_end": _encode(prefix + b"0")})


def _key(obj: Object) -> bytes:
    return kinds.etcd_key(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace")).encode()


def _replace(data: bytes, change: Mapping[str, str]) -> bytes:
    for old, new in change.items():
        if len(old) != len(new):
            raise ValueError(f"{new!r} is not as long as {old!r}")
        data = data.replace(old.encode(), new.encode())
    return data


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _cached_revision(plane: ControlPlane, kind: str) -> int:
    query = {"resourceVersion": "0", "fieldSelector": "metadata.name=none"}
    return int(plane.client.request("GET", kinds.path(kind), query=query)["metadata"]["resourceVersion"])
