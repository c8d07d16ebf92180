"""kill -9 at random moments: the API server is the only state, so the next run makes every status true."""

import random
import time

import pytest

from testbed import eventually
from testbed.churn import Churn
from testbed.truth import wait_for_truth


@pytest.mark.parametrize("seed", [1, 2])
def test_kill_9_while_it_starts_and_while_it_writes(api, start_controller, controller_writes, seed):
    dice, churn = random.Random(seed), Churn(api, seed)
    for writes in [0, 1, 5, 0, 10, 2]:
        churn.step(10)
        goal = len(controller_writes()) + writes
        controller = start_controller(wait=False)
        eventually(lambda: churn.step() or len(controller_writes()) >= goal, timeout=30)
        time.sleep(dice.uniform(0, 0.1))
        controller.kill()
    start_controller()
    wait_for_truth(api)
