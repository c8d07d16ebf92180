"""A small Kubernetes API client that keeps one connection alive for each thread."""

import copy
import http.client
import json
import select
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generator, Iterable, List, Mapping, Optional
from urllib.parse import urlencode

from testbed import kinds

Object = dict[str, Any]


class ApiError(Exception):
    def __init__(self, request: str, code: int, body: bytes) -> None:
        self.code = code
        try:
            self.message = str(json.loads(body)["message"])
        except (ValueError, KeyError):
            self.message = body.decode(errors="replace")
        super().__init__(f"{request}: {code} {self.message}")


class NotFound(ApiError, LookupError):
    """A LookupError too, so that `eventually` waits for the object to appear."""


class Client:
    def __init__(self, port: int, ca: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=str(ca))
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "testbed"}
        self._local = threading.local()

    def impersonating(self, user: str) -> "Client":
        """With an admin's rights still."""
        other = copy.copy(self)
        other._headers = {**self._headers, "Impersonate-User": user, "Impersonate-Group": "system:masters"}
        return other

    def create(self, obj: Object, **query: str) -> Object:
        """Creates `obj` at its own apiVersion, refusing unknown fields. Its status, if it has one, is set too."""
        kind, namespace = obj["kind"], obj["metadata"].get("namespace", "default")
        path = kinds.path(kind, namespace=namespace, api_version=obj["apiVersion"])
        created = self.request("POST", path, obj, query={"fieldValidation": "Strict", **query})
        if "status" in obj and kind != "Node" and "dryRun" not in query:
            return self.patch_status(kind, created["metadata"]["name"], obj["status"], namespace)
        return created

    def create_all(self, *objects: Object) -> None:
        for obj in objects:
            self.create(obj)

    def create_many(self, objects: Iterable[Object], threads: int = 4) -> None:
        """For large scenes: quicker than create_all, but in no fixed order."""
        with ThreadPoolExecutor(threads) as pool:
            for _ in pool.map(self.create, objects):
                pass

    def get(self, kind: str, name: str, namespace: Optional[str] = None) -> Object:
        return self.request("GET", kinds.path(kind, name, namespace))

    def status(self, kind: str, name: str, namespace: Optional[str] = None) -> Object:
        status: Object = self.get(kind, name, namespace).get("status", {})
        return status

    def condition(self, kind: str, name: str, condition_type: str, namespace: Optional[str] = None) -> Object:
        """Raises KeyError if the object has no such condition."""
        conditions: List[Object] = self.status(kind, name, namespace)["conditions"]
        return {condition["type"]: condition for condition in conditions}[condition_type]

    def reason(self, kind: str, name: str, condition_type: str, namespace: Optional[str] = None) -> tuple[str, str]:
        """Returns a condition's status and reason, such as ("False", "QuotaExceeded")."""
        condition = self.condition(kind, name, condition_type, namespace)
        return condition["status"], condition["reason"]

    def events(self, kind: str, name: str) -> List[Object]:
        """Returns the Events about an object, oldest first."""
        found = self.list("Event", fieldSelector=f"regarding.kind={kind},regarding.name={name}")
        return sorted(found, key=lambda event: str(event["eventTime"]))

    def list(self, kind: str, namespace: Optional[str] = None, **query: str) -> List[Object]:
        items: List[Object] = self.request("GET", kinds.path(kind, namespace=namespace), query=query)["items"]
        return items

    def patch(self, kind: str, name: str, patch: Object, namespace: Optional[str] = None, *,
              subresource: str = "", content_type: str = "application/merge-patch+json") -> Object:
        path = kinds.path(kind, name, namespace) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, patch, query={"fieldValidation": "Strict"}, content_type=content_type)

    def patch_status(self, kind: str, name: str, status: Object, namespace: Optional[str] = None) -> Object:
        return self.patch(kind, name, {"status": status}, namespace, subresource="status")

    def delete(self, kind: str, name: str, namespace: Optional[str] = None, *, grace_seconds: int = 0) -> Object:
        """With `grace_seconds`, a pod that has a node stays Terminating, since there is no kubelet to end it."""
        return self.request("DELETE", kinds.path(kind, name, namespace), {"gracePeriodSeconds": grace_seconds})

    def delete_all(self, kind: str, namespace: Optional[str] = None) -> None:
        self.request("DELETE", kinds.path(kind, namespace=namespace),
                     {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def watch(self, kind: str, namespace: Optional[str] = None, *, resource_version: str = "", timeout: int = 30,
              **query: str) -> Generator[Object, None, None]:
        """Yields the events ({"type", "object"}) after `resource_version`, by default this call, for `timeout` s."""
        path = kinds.path(kind, namespace=namespace)
        if not resource_version:
            resource_version = self.request("GET", path, query={"limit": "1"})["metadata"]["resourceVersion"]
        query.update(watch="true", resourceVersion=resource_version, timeoutSeconds=str(timeout))
        connection = self._connect(timeout + 10)
        connection.request("GET", f"{path}?{urlencode(query)}", headers=self._headers)
        response = connection.getresponse()
        if response.status != 200:
            raise ApiError(f"watch {path}", response.status, response.read())
        return _events(connection, response)

    def request(self, method: str, path: str, body: Any = None, *, query: Optional[Mapping[str, str]] = None,
                content_type: str = "application/json") -> Object:
        """Returns the JSON answer, or {} for one in plain text. Raises ApiError for a refusal."""
        target = f"{path}?{urlencode(query)}" if query else path
        answer_type, data = self.send(method, target, None if body is None else json.dumps(body).encode(), content_type)
        answer: Object = json.loads(data) if "json" in answer_type else {}
        return answer

    def send(self, method: str, target: str, body: Optional[bytes] = None,
             content_type: str = "application/json", accept: str = "*/*") -> tuple[str, bytes]:
        """As request, but in bytes. Returns the answer's content type and body."""
        connection = self._kept_connection()
        try:
            connection.request(method, target, body, {**self._headers, "Content-Type": content_type, "Accept": accept})
            response = connection.getresponse()
            data = response.read()
        except BaseException:
            connection.close()
            raise
        if response.status >= 300:
            error = NotFound if response.status == 404 else ApiError
            raise error(f"{method} {target.partition('?')[0]}", response.status, data)
        return response.getheader("Content-Type", ""), data

    def _connect(self, timeout: float) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)

    def _kept_connection(self) -> http.client.HTTPSConnection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._connect(60)
        connection: http.client.HTTPSConnection = self._local.connection
        # An idle connection is readable only if the server closed it. Checking first means no write is sent twice.
        if connection.sock is not None and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        return connection


def _events(connection: http.client.HTTPConnection,
            response: http.client.HTTPResponse) -> Generator[Object, None, None]:
    try:
        for line in response:
            yield json.loads(line)
    finally:
        connection.close()
