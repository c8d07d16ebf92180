"""The ends that many tests wait for: cohortd works, or it refuses to start."""

import secrets

from testbed import objects
from testbed.client import Client
from testbed.controller import Controller
from testbed.figures import figures
from testbed.waiting import eventually

CANARY = "canary-"


def assert_working(api: Client, timeout: float = 30) -> None:
    """A new Cohort gets its status, so cohortd can both watch and write. Its name starts with CANARY."""
    __tracebackhide__ = True
    name = CANARY + secrets.token_hex(4)
    api.create(objects.cohort(name, {"canary": {"cpu": 0}}))
    eventually(lambda: figures(api, name, "nominal", flavor="canary"), ("0",), timeout=timeout, what=f"{name}'s status")


def refusal(controller: Controller) -> str:
    """Returns the one error that cohortd logs before it exits with status 1."""
    status = controller.wait_exit(30)
    complaints = [line for line in controller.log().splitlines() if " level=error " in line or " level=warn " in line]
    assert (status, len(complaints)) == (1, 1), f"exit status {status}, and this log:\n{controller.log()}"
    return complaints[0]
