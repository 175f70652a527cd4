"""`mu = "best"` for `target_accuracy`. No theory predicts an accuracy, so step sizes are tried by short runs."""

from dataclasses import replace

import numpy as np

from adaptnet.analysis.length import score_spacing
from adaptnet.analysis.targets import first_accurate
from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.scoring import CURVES
from adaptnet.orchestrator.placement import Local, count_actors
from adaptnet.orchestrator.rounds import Simulation
from adaptnet.orchestrator.snapshots import Snapshot

FIRST = 0.1
FACTOR = 2
MOST_TRIED = 12


def best_by_trial(problem: Problem) -> float:
    """For the problem's one strategy. It goes up or down from FIRST while that reaches the target sooner."""
    count_actors(problem, Local())  # which refuses what memory cannot hold
    rounds = problem.rounds or 1000
    spacing = score_spacing(problem, rounds)
    ranks: dict[float, tuple[float, float]] = {}

    def rank(mu: float) -> tuple[float, float]:
        """The rounds to the target, or else how far it stays off. A run need not outlast the best so far."""
        if mu not in ranks:
            length = int(min([rounds, *(reached for reached, _ in ranks.values())]))
            ranks[mu] = _rank(
                problem, mu, replace(Recording.of(length), stride=1, risk_stride=min(spacing, length))
            )
        return ranks[mu]

    best = FIRST
    for factor in (FACTOR, 1 / FACTOR):
        while len(ranks) < MOST_TRIED and (
            rank(best) > rank(best * factor) or (factor < 1 and np.isinf(rank(best)[1]))
        ):
            best *= factor
    return best


def _rank(problem: Problem, mu: float, recording: Recording) -> tuple[float, float]:
    ((label, setup),) = problem.setups.items()
    problem = replace(problem, setups={label: setup._replace(mu=np.full(problem.agents, mu))})
    plan = Plan(recording, np.zeros((1, 1, problem.cost.dim)))
    simulation = Simulation(
        problem, plan, 0, Local(), Snapshot(recording), lambda _: False, lambda *_: None, print
    )
    scores = simulation.run().curves.scores[0]
    reached = first_accurate(problem, recording, scores)
    accuracy = scores[-1, CURVES.index("fit")]
    return reached or np.inf, -accuracy if np.isfinite(accuracy) else np.inf
