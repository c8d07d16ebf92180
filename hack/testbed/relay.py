"""Passes bytes to one loopback port: for faults below TLS, and as the proxy that a kubeconfig's proxy-url names."""

import select
import socket
from typing import Callable, Optional

from testbed.loopback import Link, LoopbackServer


class Relay(LoopbackServer):
    """A client may start with an HTTP CONNECT or a SOCKS5 request. Whatever it asks for, it gets `target_port`."""

    def __init__(self, target_port: int) -> None:
        self.tunnels: list[str] = []  # the "host:port" of each CONNECT or SOCKS5 request
        self.mute = False  # new connections are accepted and never answered
        # Asked for each connection: after how many of the server's bytes to cut it, or None for never.
        self.cut_after: Callable[[], Optional[int]] = lambda: None
        self.cuts = 0
        self._target_port = target_port
        super().__init__(self._relay)

    def _relay(self, link: Link) -> None:
        if self.mute:
            link.silent = True
            return
        first = link.client.recv(1, socket.MSG_PEEK)
        if first == b"C":
            self.tunnels.append(_accept_connect(link.client))
        elif first == b"\x05":
            self.tunnels.append(_accept_socks(link.client))
        with socket.create_connection(("127.0.0.1", self._target_port)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.adopt(server)
            self._pump(link, server, self.cut_after())

    def _pump(self, link: Link, server: socket.socket, budget: Optional[int]) -> None:
        while True:
            for source in select.select([link.client, server], [], [])[0]:
                data = source.recv(65536)
                if not data or link.silent:
                    return
                if source is link.client:
                    server.sendall(data)
                    continue
                link.client.sendall(data[:budget])
                if budget is not None:
                    budget -= len(data)
                    if budget <= 0:
                        self.cuts += 1
                        return


def _take(client: socket.socket, size: int) -> bytes:
    data = client.recv(size, socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionError("the client left")
    return data


def _accept_connect(client: socket.socket) -> str:
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += _take(client, 1)
    client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
    return head.split()[1].decode()


def _accept_socks(client: socket.socket) -> str:
    _take(client, _take(client, 2)[1])
    client.sendall(b"\x05\x00")  # no authentication
    is_name = _take(client, 4)[3] == 3
    host = _take(client, _take(client, 1)[0]).decode() if is_name else socket.inet_ntoa(_take(client, 4))
    port = int.from_bytes(_take(client, 2), "big")
    client.sendall(b"\x05\x00\x00\x01" + bytes(6))
    return f"{host}:{port}"
