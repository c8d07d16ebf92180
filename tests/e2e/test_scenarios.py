"""The real program makes the decisions that Kueue made. The C tests play every scenario; this plays a sample."""

import pytest

from testbed import scenarios

SAMPLE = 3
CASCADE = "fair48"


def victims(scenario):
    return sum(len(outcome["preempts"]) for outcome in scenarios.recorded(scenario) if outcome)


@pytest.mark.parametrize("family", scenarios.families())
def test_a_sample_gives_the_recorded_decisions(api, start_controller, family):
    start_controller(*(["--fair-sharing"] if family == "fair" else []))
    # Those with the most victims have the most writes in flight together, which is what a server adds to the C tests.
    candidates = [scenario for scenario in scenarios.load(family) if scenario["name"] != CASCADE]
    sample = sorted(candidates, key=victims, reverse=True)[:SAMPLE]
    assert len(sample) == SAMPLE
    assert scenarios.play_all(api, sample) == {scenario["name"]: scenarios.recorded(scenario) for scenario in sample}


def test_preemption_stops_where_kueue_cascades(api, start_controller):
    start_controller("--fair-sharing")
    scenario, = [scenario for scenario in scenarios.load("fair") if scenario["name"] == CASCADE]
    del scenario["steps"][9:]
    *before, last = scenarios.recorded(scenario)
    assert last["preempts"] == ["w0", "w1", "w4", "w7"]
    assert scenarios.play(api, scenario) == [*before, {**last, "preempts": ["w1", "w7"]}]
