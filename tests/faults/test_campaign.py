"""The short campaign: one fault of each kind. `make faults` runs the long one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from faults.campaign import Scenario, play

SCENARIOS = [
    Scenario("kill an actor", 2, setting="impaired", after_checkpoint=True, delays=(0,), transport="zeromq"),
    Scenario("kill an actor", 3, setting="timeout", after_checkpoint=True, delays=(0,), victim=2),
    Scenario("freeze an actor", 2, setting="perfect", after_checkpoint=True, delays=(0,), victim=1),
    Scenario(
        "kill the driver", 2, setting="impaired", after_checkpoint=True, delays=(0,), resume_on=("--local",)
    ),
]


def disturb(scenario):
    """A fast machine may finish before the fault comes, and then plays a longer run."""
    return any(play(replace(scenario, length=factor)) for factor in (1, 3, 9))


def test_real_faults_change_no_bit():
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(disturb, SCENARIOS))
