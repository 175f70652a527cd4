"""A seeded campaign of real faults, each of which must leave the bits of an undisturbed run.

    PYTHONPATH=tests python tests/faults/campaign.py --runs 50 --seed 0

Every run is the command line in processes of its own. The seed fixes what is done to it, and how long after
which event; the round in which that lands is up to the machine.
"""

import argparse
import itertools
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from processes import launched, processes_of, wait_until

import adaptnet as an

HANG_SECONDS = 180
FAULTS = ("kill an actor", "freeze an actor", "kill the driver")
RESULTS = {"results.nc", "summary.json", "curves.csv", "learning-curves.png", "network.png"}
EXPERIMENT = """
seed = 3
trials = 4
theory = false
mu = 2e-5  # so small that the last round still remembers the first
strategies = ["atc", "consensus"]
network = { graph = "geometric", agents = 8, rule = "averaging" }
cost = { dim = 3 }
"""
SETTINGS = {
    "perfect": "",
    "impaired": "links = { drop = 0.2, burst = 3, noise_variance = 1e-4, delay = 2, participation = 0.9 }",
    "timeout": "links = { drop = 0.2 }\nclock = { compute = { uniform = [1, 3] }, latency = 2, timeout = 1 }",
}
# About two seconds' worth, so that most faults come in time.
ROUNDS = {
    ("perfect", "auto"): 32_000,
    ("perfect", "zeromq"): 8000,
    ("impaired", "auto"): 20_000,
    ("impaired", "zeromq"): 7000,
    ("timeout", "auto"): 14_000,
    ("timeout", "zeromq"): 4000,
}


@dataclass(frozen=True)
class Scenario:
    fault: str
    actors: int
    setting: str
    after_checkpoint: bool  # the delays count from the first checkpoint, or else from the actors' birth
    delays: tuple[float, ...]  # one strike after each
    victim: int = 0
    resume_on: tuple[str, ...] = ()
    transport: str = "auto"
    length: int = 1  # in units of ROUNDS

    @property
    def rounds(self) -> int:
        return self.length * ROUNDS[self.setting, self.transport]

    @classmethod
    def draw(cls, rng: random.Random) -> Scenario:
        fault, actors = rng.choice(FAULTS), rng.randint(2, 4)
        strikes = 1 if fault == "kill the driver" else rng.choice([1, 1, 2])
        others = [("--actors", str(count)) for count in (2, 3, 4) if count != actors]
        return cls(
            fault,
            actors,
            setting=rng.choice(list(SETTINGS)),
            after_checkpoint=rng.random() < 0.7,
            delays=tuple(round(rng.uniform(0, 1), 2) for _ in range(strikes)),
            victim=rng.randrange(12),
            resume_on=rng.choice([(), ("--local",), rng.choice(others)])
            if fault == "kill the driver"
            else (),
            transport=rng.choice(["auto", "zeromq"]),
        )


def experiment_file(folder, setting, rounds):
    (path := Path(folder, "experiment.toml")).write_text(
        f"rounds = {rounds}" + EXPERIMENT + SETTINGS[setting]
    )
    return path


@cache
def undisturbed(setting, rounds):
    with tempfile.TemporaryDirectory() as folder:
        return an.run(an.load_experiment(experiment_file(folder, setting, rounds)), an.Local()).data


@contextmanager
def adaptnet(scratch, *arguments):
    """The command, which must leave no process and no temporary file behind."""
    (temp := scratch / "t").mkdir(exist_ok=True)
    with launched(
        sys.executable, "-m", "adaptnet", *map(str, arguments), env={"TMPDIR": str(temp)}
    ) as driver:
        yield driver
        wait_until(lambda: not processes_of(driver) and not any(temp.iterdir()))


def actors_of(driver):
    found = []
    for process in processes_of(driver):
        with suppress(psutil.Error):
            if "ray::HostActor" in "".join(process.cmdline()[:1]):
                found.append(process)
    return found


def strike(driver, scenario, out):
    def is_time():
        time.sleep(0.05)
        has_come = (out / "partial.nc").exists() if scenario.after_checkpoint else actors_of(driver)
        return has_come or driver.poll() is not None

    wait_until(is_time, HANG_SECONDS)
    for number, delay in enumerate(scenario.delays, scenario.victim):
        time.sleep(delay)
        if scenario.fault == "kill the driver":
            driver.kill()
        elif actors := actors_of(driver):
            with suppress(psutil.NoSuchProcess):
                blow = signal.SIGKILL if scenario.fault == "kill an actor" else signal.SIGSTOP
                actors[number % len(actors)].send_signal(blow)


def finish(driver):
    output, messages = driver.communicate(timeout=HANG_SECONDS)
    assert driver.returncode == 0, messages
    return json.loads(output), messages


def play(scenario):
    """Raises if anything is amiss. Says whether the fault came in time to disturb the run."""
    with tempfile.TemporaryDirectory(prefix="f") as folder:
        scratch, out = Path(folder), Path(folder, "out")
        file = experiment_file(scratch, scenario.setting, scenario.rounds)
        placement = "--actors", scenario.actors, "--transport", scenario.transport
        with adaptnet(scratch, "run", file, *placement, "--out", out, "--json") as driver:
            strike(driver, scenario, out)
            if scenario.fault != "kill the driver":
                summary, messages = finish(driver)
                assert summary["restarts"] == messages.count("going back to round"), messages
                has_landed = summary["restarts"] > 0
        if scenario.fault == "kill the driver":
            has_landed = not (out / "results.nc").exists()
            with adaptnet(scratch, "resume", out, *scenario.resume_on, "--json") as driver:
                _, messages = finish(driver)
            assert "from round" in messages or not (has_landed and scenario.after_checkpoint), messages
        assert {path.name for path in out.iterdir()} - {"time-and-traffic.png"} == RESULTS
        data, expected = an.load_result(out).data, undisturbed(scenario.setting, scenario.rounds)
    assert data.w.values.tobytes() == expected.w.values.tobytes()
    for name in ("agent_msd", "messages"):
        np.testing.assert_array_equal(data[name], expected[name])
    np.testing.assert_allclose(data.msd, expected.msd, rtol=1e-12)  # sums over hosts agree to rounding
    return has_landed


def campaign(runs, seed, jobs):
    """Plays until this many runs have been disturbed, or one has failed. Gives the count of each outcome."""
    rng, tally, numbers = random.Random(seed), Counter(), itertools.count(1)

    def outcome_of(scenario):
        began = time.monotonic()
        try:
            outcome, reason = scenario.fault if play(scenario) else "too late", ""
        except Exception as error:
            outcome, reason = "FAILED", f"\n{error!r}"
        print(
            f"{next(numbers):3} {outcome:16} {time.monotonic() - began:4.0f} s  {scenario}{reason}",
            flush=True,
        )
        return outcome

    with ThreadPoolExecutor(jobs) as pool:
        while (left := runs - sum(tally[fault] for fault in FAULTS)) and not tally["FAILED"]:
            assert tally["too late"] <= 5 + runs, "The runs end before the faults. Raise the rounds."
            tally.update(pool.map(outcome_of, [Scenario.draw(rng) for _ in range(left)]))
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option, default in dict(runs=50, seed=0, jobs=1).items():
        parser.add_argument(f"--{option}", type=int, default=default)
    tally = campaign(**vars(parser.parse_args()))
    print(dict(tally))
    sys.exit(bool(tally["FAILED"]))
