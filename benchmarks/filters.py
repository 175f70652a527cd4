"""Every strategy, update and combiner against a NumPy script of the same algorithm, and the price of a user's step."""

import json
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np

import adaptnet as an
from adaptnet.agents.strategies.combiners import COMBINERS
from adaptnet.agents.strategies.updates import UPDATES
from adaptnet.experiment.problem import resolve
from adaptnet.experiment.settings.strategies import BUILT_IN
from benchmarks import measure
from benchmarks.baselines import numpy_filters, numpy_loop, numpy_variants
from benchmarks.measure import Row, compare, figure, section, summary_of, updates_per_second

AGENTS, DIM = 20, 10
ROUNDS = {1: 60_000, 100: 3000}  # by trials; the scripts run a sixth as many
CASES = {
    **{name: dict(name=name) for name in BUILT_IN},
    "general": dict(name="general", A1="A", A2="A"),
    "decaying": dict(name="atc", mu_decay=dict(after=500)),
    **{name: dict(name="atc", update=name) for name in UPDATES},
    **{name: dict(name="atc", combiner=name) for name in COMBINERS},
}


@dataclass
class Pair:
    case: str
    rows: list[Row]
    HEADER = "| case | 1 trial: million updates/s | x NumPy | 100 trials | x NumPy |\n" + "|---" * 5 + "|"

    def __str__(self):
        cells = [f"{figure(row.ours)} | {row.ours / row.theirs:.1f}" for row in self.rows]
        return f"| {self.case} | {' | '.join(cells)} |"


class Mine(an.Strategy):
    def step(self, agent, w):
        g = agent.gradient(w)
        return dict(w=agent.combine(w - agent.mu * np.sign(g) * np.clip(abs(g), 0.01, 1) / (1 + abs(w))))


def settings_for(strategies, trials):
    groups = [int(k < AGENTS // 2) for k in range(AGENTS)]
    network = an.Network(numpy_loop.graph(AGENTS), groups=groups)
    return dict(
        seed=measure.SEED,
        network=network,
        strategies=strategies,
        trials=trials,
        rounds=ROUNDS[trials],
        theory=False,
    )


def against_its_script(case, trials):
    settings = settings_for([CASES[case]], trials)
    name = "least_squares" if case == "atc" else case.replace("-", "_")
    script = getattr(numpy_filters, name, None) or getattr(numpy_variants, name)
    theirs = partial(script, resolve(an.Experiment(**settings)).A, DIM, trials, ROUNDS[trials] // 6)
    return compare(
        case, "/s", partial(updates_per_second, settings, an.Local()), "NumPy", lambda: theirs()[0] / 1e6
    )


@section
def filters():
    for case in CASES:
        yield Pair(case, [against_its_script(case, trials) for trials in ROUNDS])


def simulation_seconds(strategies, trials):
    return summary_of(settings_for(strategies, trials), an.Local())["seconds"]["simulation"]


FIRST_AND_NEXT = """
import json, time
from benchmarks.filters import Mine, an, settings_for

times = []
for strategy in ("atc", Mine(), Mine()):
    start = time.perf_counter()
    an.run(an.Experiment(**settings_for([strategy], 100)), an.Local())
    times.append(time.perf_counter() - start)
print(json.dumps(times[1:]))
"""


@section
def own_step():
    for trials in ROUNDS:
        atc, mine = (partial(simulation_seconds, [one], trials) for one in ("atc", Mine()))
        yield compare(f"a step with sign, clip and a division, trials = {trials}", "s", mine, "ATC", atc)
        both = partial(simulation_seconds, ["atc", Mine()], trials)
        yield compare("it and ATC in one run", "s", both, "apart", lambda atc=atc, mine=mine: atc() + mine())
    first, then = json.loads(subprocess.check_output([sys.executable, "-c", FIRST_AND_NEXT]))
    yield Row("its first run", "s", first, "its next", then)
