"""The tests in this folder share a manager and two workers, and so all run on one xdist worker."""

import contextlib

import pytest

from testbed import Controller, webhook
from testbed.fault_proxy import FaultProxy
from testbed.fleet import Fleet


@pytest.fixture(scope="package")
def shared_fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("workers"), "east", "west") as fleet:
        yield fleet


@pytest.fixture
def fleet(shared_fleet):
    """Each worker has a node and quota for 8 GPUs, and is reached through its `proxy`."""
    with contextlib.ExitStack() as stack:
        stack.callback(shared_fleet.reset)
        for worker in shared_fleet.workers:
            worker.proxy = stack.enter_context(FaultProxy(worker.plane))
            worker.add_node(8)
            worker.create_queue(8)
        shared_fleet.connect(32, [worker.secret(worker.proxy.url) for worker in shared_fleet.workers])
        yield shared_fleet


@pytest.fixture
def api(fleet):
    return fleet.manager.api


@pytest.fixture
def east(fleet):
    return fleet.workers[0]


@pytest.fixture
def west(fleet):
    return fleet.workers[1]


@pytest.fixture
def manage(fleet, tmp_path):
    """manage(*flags) starts the manager's cohortd. With `hook=True` it serves the webhook too."""
    started = []

    def start(*flags, hook=False, kubeconfig=None, wait=True):
        controller = Controller(kubeconfig or fleet.kubeconfig, *flags, *(webhook.flags() if hook else []),
                                log_path=tmp_path / f"manager-{len(started)}.log")
        started.append(stack.enter_context(controller))
        if hook:
            webhook.wait_until_called(fleet.manager.api)
        if wait:
            controller.wait_ready()
            fleet.wait_for_queues()
        return controller

    with contextlib.ExitStack() as stack:
        yield start
    print(*(controller.log() for controller in started[-3:]))
