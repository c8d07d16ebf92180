"""Stands between cohortd and a real API server, sees each request, and fails those that a test picks.

    with FaultProxy(plane) as proxy:
        start_controller(kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))
        proxy.rule = lambda request: Answer(429, retry_after=1) if request.is_write else None
        eventually(lambda: proxy.faults() >= 3)
        proxy.heal()

It ends TLS, so it passes tokens on but not client certificates. Relay has the faults that lie below TLS.
"""

import contextlib
import http.client
import io
import json
import ssl
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Optional, Union
from urllib.parse import parse_qsl

from testbed import kubeconfigs
from testbed.control_plane import ControlPlane
from testbed.loopback import Link, LoopbackServer


@dataclass
class Answer:
    """The proxy answers by itself, by default with a Status. The server never sees the request."""
    code: int
    retry_after: Optional[int] = None
    body: Optional[bytes] = None


@dataclass
class Cut:
    """The server carries the request out. The connection closes after so many bytes of the answer, headers included."""
    after: int = 0


@dataclass
class Silence:
    """As Cut, but the connection stays open and carries nothing more."""
    after: int = 0


Fault = Union[Answer, Cut, Silence]


@dataclass
class Request:
    method: str
    target: str  # the path with its query
    headers: http.client.HTTPMessage = field(repr=False)
    body: bytes = field(repr=False)
    arrived: float = field(default_factory=time.monotonic)
    fault: Optional[Fault] = None  # set once it has struck, which a Cut beyond the answer's end never does
    code: Optional[int] = None  # of the real server's answer, once that has begun
    answer_type: str = ""

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def token(self) -> str:
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    @property
    def is_write(self) -> bool:
        return self.method != "GET"

    @property
    def is_watch(self) -> bool:
        return "watch" in self.query

    @property
    def is_list(self) -> bool:
        return "limit" in self.query

    @property
    def reads_pods(self) -> bool:
        return self.path.endswith("/pods")


class FaultProxy(LoopbackServer):
    def __init__(self, plane: ControlPlane, prefix: str = "") -> None:
        """With a `prefix` it serves the API under that path alone, as Rancher does."""
        # Called for each request on its connection's thread, before the server sees it. It may block or act.
        self.rule: Callable[[Request], Optional[Fault]] = lambda request: None
        self.requests: list[Request] = []
        self._plane = plane
        self._prefix = prefix
        self._serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._serving.load_cert_chain(*plane.ca.issue_server())
        self._trusting = ssl.create_default_context(cafile=str(plane.ca.certificate))
        super().__init__(self._proxy)

    def kubeconfig(self, direct: Path) -> Path:
        """Writes a copy of a kubeconfig of the plane's that leads through the proxy."""
        return kubeconfigs.redirect(self._plane, direct, self.url + self._prefix)

    def heal(self) -> None:
        self.rule = lambda request: None

    def faults(self) -> int:
        """How many requests a fault has struck."""
        return sum(request.fault is not None for request in self.requests)

    def _proxy(self, link: Link) -> None:
        server = http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=self._trusting)
        with self._serving.wrap_socket(link.client, server_side=True) as client, client.makefile("rb") as reader, \
                contextlib.closing(server):
            while (request := _read_request(reader)) and not link.silent:
                self.requests.append(request)
                fault = self.rule(request) if request.path.startswith(f"{self._prefix}/") else Answer(404)
                if isinstance(fault, Answer):
                    request.fault = fault
                    client.sendall(_encode(fault))
                elif not _pass_on(self._forward(request, server, link), client, link, fault):
                    request.fault = fault
                    return

    def _forward(self, request: Request, server: http.client.HTTPConnection, link: Link) -> Iterator[bytes]:
        """Yields the real answer as it arrives."""
        is_new = server.sock is None
        server.request(request.method, request.target.removeprefix(self._prefix), request.body or None,
                       dict(request.headers))
        if is_new:
            link.adopt(server.sock)
        response = server.getresponse()
        request.code, request.answer_type = response.status, response.getheader("Content-Type", "")
        headers = {name: value for name in ("Content-Type", "Retry-After") if (value := response.getheader(name))}
        yield _head(response.status, {**headers, "Transfer-Encoding": "chunked"})
        while data := response.read1(65536):
            yield b"%x\r\n%s\r\n" % (len(data), data)
        response.close()
        yield b"0\r\n\r\n"


def _read_request(reader: io.BufferedIOBase) -> Optional[Request]:
    words = reader.readline().decode().split()
    if len(words) != 3:
        return None
    headers = http.client.parse_headers(reader)
    return Request(words[0], words[1], headers, reader.read(int(headers.get("Content-Length", 0))))


def _pass_on(answer: Iterator[bytes], client: ssl.SSLSocket, link: Link, fault: Union[Cut, Silence, None]) -> bool:
    """Returns whether all of it was sent."""
    sent = 0
    for data in answer:
        if link.silent:
            return False
        if fault and sent + len(data) > fault.after:
            client.sendall(data[:fault.after - sent])
            link.silent = isinstance(fault, Silence)
            return False
        client.sendall(data)
        sent += len(data)
    return True


def _head(code: int, headers: dict[str, str]) -> bytes:
    return "\r\n".join([f"HTTP/1.1 {code} Proxied", *map(": ".join, headers.items()), "", ""]).encode()


def _encode(answer: Answer) -> bytes:
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": answer.code, "message": "injected"}
    body = json.dumps(status).encode() if answer.body is None else answer.body
    headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
    if answer.retry_after is not None:
        headers["Retry-After"] = str(answer.retry_after)
    return _head(answer.code, headers) + body
