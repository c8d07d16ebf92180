"""A TCP server on loopback with a thread for each connection, which the relay and the fault proxy build on."""

import contextlib
import http.client
import socket
import threading
from typing import Callable, TypeVar

ServerT = TypeVar("ServerT", bound="LoopbackServer")


class Link:
    """A client's connection, and any that were opened on its behalf."""

    def __init__(self, client: socket.socket) -> None:
        self.client = client
        self.silent = False  # once set, nothing more is passed on, not even a close
        self._handles = [client.dup()]

    def adopt(self, other: socket.socket) -> None:
        # By a second descriptor, since TLS takes a socket over and is not safe to touch from another thread.
        self._handles.append(socket.fromfd(other.fileno(), other.family, other.type))

    def cut(self) -> None:
        for handle in self._handles:
            with contextlib.suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self.silent:
            with contextlib.suppress(OSError):
                while self._handles[0].recv(65536):
                    pass
        self.cut()
        for handle in [self.client, *self._handles]:
            handle.close()


class LoopbackServer:
    """Use it in a `with`. It listens at once, on `port`."""

    def __init__(self, serve: Callable[[Link], None]) -> None:
        self.connections = 0  # accepted so far
        self._serve = serve
        self._links: set[Link] = set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self: ServerT) -> ServerT:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.cut_all()

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    def cut_all(self) -> None:
        """Closes the connections that are open now."""
        for link in self._links.copy():
            link.cut()

    def silence_all(self) -> None:
        """The connections that are open now stay open and carry nothing more, as when a NAT forgets them."""
        for link in self._links.copy():
            link.silent = True

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                link = Link(client)
                self.connections += 1
                self._links.add(link)
                threading.Thread(target=self._run, args=[link], daemon=True).start()

    def _run(self, link: Link) -> None:
        try:
            with contextlib.suppress(OSError, http.client.HTTPException):
                self._serve(link)
        finally:
            link.close()
            self._links.discard(link)
