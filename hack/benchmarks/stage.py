"""A control plane that is set up for one controller: cohortd, or a peer that it is compared with."""

import contextlib
import functools
import itertools
import re
import sys
import time
from typing import Callable, Iterator, NamedTuple, Optional, TypeVar

from benchmarks.meter import Meter
from benchmarks.peer import Peer, token
from testbed import Client, Controller, ControlPlane, cleanup, eventually, identity, kinds, webhook
from testbed.process import Process

T = TypeVar("T")

PATIENCE = 600  # seconds, for any one step
QUIET = 3  # seconds with no write

_REQUESTS = re.compile(rb'^apiserver_request_total\{.*group="([^"]*)",resource="([^"]*)".*'
                       rb'verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$', re.MULTILINE)


class Options(NamedTuple):
    tiny: bool
    peers: list[Peer]


class Writes(NamedTuple):
    """Attempts by anyone, refused ones included, as the API server counts them."""
    kueue: int
    events: int

    def since(self, earlier: "Writes") -> "Writes":
        return Writes(self.kueue - earlier.kueue, self.events - earlier.events)


class Stage:
    controller: Controller  # while cohortd runs

    def __init__(self, plane: ControlPlane, peer: Optional[Peer]) -> None:
        """`plane` has no CRDs. With no `peer`, the stage is cohortd's."""
        self.plane, self.api, self.peer = plane, plane.client, peer
        self._running: list[Controller | Process] = []
        self._starts = itertools.count()
        if peer:
            plane.install_crds(peer.crds, "--server-side")
            self._token = token(plane)
        else:
            plane.install_crds()
            identity.controller_kubeconfig(plane)
            self._token = plane.service_account_token(identity.NAMESPACE, identity.SERVICE_ACCOUNT)

    @contextlib.contextmanager
    def running(self, *cohortd_flags: str, elected: bool = False, hooked: bool = False) -> Iterator[Meter]:
        """One replica, with leader election if `elected`, and with its webhooks if `hooked`."""
        kubeconfig = self.plane.write_kubeconfig("controller", {"token": self._token})
        log = self.plane.dir / f"controller-{next(self._starts)}.log"
        with contextlib.ExitStack() as stack:
            process: Controller | Process
            if self.peer:
                process = Process(self.peer.prepare(self.plane, elected, hooked), log, {"KUBECONFIG": str(kubeconfig)})
                stack.callback(process.terminate, 40)
            else:
                flags = [*cohortd_flags, *(["--leader-elect"] if elected else []), *(webhook.flags() if hooked else [])]
                process = self.controller = stack.enter_context(Controller(kubeconfig, *flags, log_path=log))
            self._running.append(process)
            stack.callback(self._running.remove, process)
            yield Meter(process.pid)

    def controller_client(self) -> Client:
        """With the controller's credentials, so that the API server has the same work in letting it in."""
        return Client(self.plane.port, self.plane.ca.certificate, self._token)

    def wait(self, probe: Callable[[], T], what: str) -> T:
        """As `eventually`, but it fails at once if the controller has ended."""
        def checked() -> T:
            for process in self._running:
                process.require_running()
            return probe()

        return eventually(checked, timeout=PATIENCE, what=what)

    def writes(self) -> Writes:
        counts = _REQUESTS.findall(self.api.send("GET", "/metrics")[1])
        return Writes(sum(int(float(count)) for group, _, count in counts if group == kinds.KUEUE_GROUP.encode()),
                      sum(int(float(count)) for _, resource, count in counts if resource == b"events"))

    def wait_until_quiet(self, seconds: float = QUIET) -> Writes:
        last = self.writes()

        def is_quiet() -> bool:
            nonlocal last
            time.sleep(seconds)
            before, last = last, self.writes()
            return before == last

        self.wait(is_quiet, "the writes to end")
        return last


_shared: list[Callable[[], Stage]] = []


def control_plane(controller_manager: bool = False) -> ControlPlane:
    return ControlPlane(crds=False, audit_log=False, thrifty=False, controller_manager=controller_manager,
                        etcd_flags=[f"--quota-backend-bytes={8 << 30}"])


@contextlib.contextmanager
def stage_for(peer: Optional[Peer], controller_manager: bool = False) -> Iterator[Stage]:
    if not _shared or peer or controller_manager:
        with control_plane(controller_manager) as plane:
            yield Stage(plane, peer)
        return
    stage = _shared[0]()
    yield stage
    for crd in stage.api.list("CustomResourceDefinition"):
        if crd["spec"]["names"]["kind"] not in kinds.OWN_KINDS:
            stage.api.delete("CustomResourceDefinition", crd["metadata"]["name"])
    cleanup.reset(stage.plane)


@contextlib.contextmanager
def one_stage_for_all() -> Iterator[None]:
    """For runs whose figures do not count, in which starting control planes would take most of the time."""
    with contextlib.ExitStack() as stack:
        _shared.append(functools.cache(lambda: Stage(stack.enter_context(control_plane()), None)))
        stack.callback(_shared.clear)
        yield


def for_each_peer(options: Options, measure: Callable[[Peer], T], notes: list[str]) -> dict[str, T]:
    """A peer that ends, or runs out of time, gets a note in place of its figures."""
    runs = {}
    for peer in options.peers:
        try:
            runs[peer.name] = measure(peer)
        except (AssertionError, RuntimeError) as error:
            print(f"{peer.name}: {error}", file=sys.stderr)
            notes.append(f"{peer.name} did not finish: {str(error).splitlines()[0].rstrip(':')}")
    return runs


def progress(what: str, peer: Optional[Peer] = None) -> None:
    print(f"{time.strftime('%T')} {peer.name if peer else 'cohortd'}: {what}", file=sys.stderr, flush=True)
