"""Fixtures for tests against a real control plane. `from testbed import eventually` is the way to wait."""

import contextlib
import functools

import pytest

from testbed import Controller, ControlPlane, cleanup, identity
from testbed.fault_proxy import FaultProxy
from testbed.plugin import Plugin

CONTROLLERS = pytest.StashKey[list]()


@pytest.fixture(scope="session")
def shared_plane(controller_kubeconfig):
    """One for each xdist worker. Tests ask for `plane`, which also cleans up after them."""
    with ControlPlane() as plane:
        controller_kubeconfig(plane)  # so that cohortd's namespace is there whichever test comes first
        yield plane


@pytest.fixture
def plane(shared_plane):
    """The shared control plane, empty. A test that stops it or changes its CRDs or roles needs `private_plane`."""
    yield shared_plane
    for namespace in (identity.NAMESPACE, "default"):
        shared_plane.client.delete_all("Lease", namespace)
    cleanup.reset(shared_plane)


@pytest.fixture
def api(plane):
    """The admin's client of `plane`."""
    return plane.client


@pytest.fixture
def plugin(plane):
    return Plugin(plane.admin_kubeconfig)


@pytest.fixture
def private_plane():
    """private_plane(**options) starts a ControlPlane for this test alone. Each takes some seconds."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(ControlPlane(**options))


@pytest.fixture(scope="session")
def controller_kubeconfig():
    """controller_kubeconfig(plane) gives the credentials of identity.USER, and (plane, mode) those of another mode."""
    return functools.cache(identity.controller_kubeconfig)


@pytest.fixture
def start_controller(request, plane, private_plane, controller_kubeconfig, tmp_path):
    """start_controller(*flags) runs cohortd and waits until it has synced.

    `plane=` picks another control plane, `kubeconfig=` other credentials (False for no flag), and `wait=False`
    returns at once. After the test it gets SIGTERM, and a non-zero exit or a sanitizer report is an error. This asks
    for both kinds of plane so that they outlast it.
    """
    started = request.node.stash.setdefault(CONTROLLERS, [])

    def start(*flags, plane=plane, kubeconfig=None, env=None, wait=True):
        if kubeconfig is None:
            kubeconfig = controller_kubeconfig(plane)
        controller = Controller(kubeconfig or None, *flags, env=env, log_path=tmp_path / f"cohortd-{len(started)}.log")
        started.append(stack.enter_context(controller))
        return controller.wait_ready() if wait else controller

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def controller(start_controller):
    """cohortd with no flags, synced with `plane`."""
    return start_controller()


@pytest.fixture
def proxy(plane):
    with FaultProxy(plane) as proxy:
        yield proxy


@pytest.fixture
def start_proxied(plane, proxy, start_controller, controller_kubeconfig):
    """As start_controller, with `proxy` between cohortd and `plane`."""
    return functools.partial(start_controller, kubeconfig=proxy.kubeconfig(controller_kubeconfig(plane)))


@pytest.fixture
def controller_writes(plane):
    """controller_writes() lists the writes that cohortd has tried on `plane` in this test, Events included."""
    earlier = len(plane.writes(identity.USER))
    return lambda: plane.writes(identity.USER)[earlier:]


def pytest_collection_modifyitems(items):
    """A group runs on one worker. Started last, it would run alone long after the others had ended."""
    items.sort(key=lambda item: item.get_closest_marker("xdist_group") is None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        for controller in item.stash.get(CONTROLLERS, []):
            report.sections.append((f"log of cohortd (pid {controller.pid})", controller.log()))
