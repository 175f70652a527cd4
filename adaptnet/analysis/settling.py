"""How long a run must be, and which of its rounds count as the steady state."""

import math

import numpy as np

from adaptnet.analysis.theory.influence import influence
from adaptnet.analysis.theory.modes import Modes
from adaptnet.analysis.theory.prediction import Prediction, modes_for
from adaptnet.errors import InputError
from adaptnet.measurement import Plan
from adaptnet.problem import Problem
from adaptnet.settings.experiment import MOST_ROUNDS

SETTLED = 1e-3  # the transient's share of the MSD from which the steady state is averaged
ROUNDING = 1e-24  # of the initial MSD: below this, double precision decides the error
UNSTABLE_ROUNDS = 1000


def steady_level(prediction: Prediction) -> float:
    level = prediction.best.msd.mean() if prediction.best else prediction.rough
    return max(float(level), ROUNDING * prediction.initial, 1e-300)


def transients(prediction: Prediction) -> list[tuple[float, float]]:
    """Bounds on what the MSD has yet to lose, relative to its steady level: (size, factor per round)."""
    level, decay = steady_level(prediction), min(max(prediction.decay, 0.5), 1 - 1e-15)
    bias = 0.0 if prediction.squared_bias is None else prediction.squared_bias.mean()
    # A mean error that is still decaying adds to the bias, and their cross term decays half as fast.
    cross = 2 * math.sqrt(bias * (prediction.initial + bias))
    return [(max(prediction.initial / level, 1), decay), (cross / level, math.sqrt(decay))]


def rounds_to_settle(prediction: Prediction) -> int:
    rounds = max(
        math.log(SETTLED / size) / math.log(factor)
        for size, factor in transients(prediction)
        if size > SETTLED
    )
    margin = 1.5 if prediction.stable is None else 1  # without a theory the rate is only a guess
    return prediction.quiet_from + math.ceil(margin * rounds)


def leftover(prediction: Prediction, first: int, last: int) -> float:
    """The transient's predicted share of the MSD, averaged over these rounds."""
    first, last = first - prediction.quiet_from, last - prediction.quiet_from
    if first < 0:
        return math.inf
    terms = transients(prediction)
    return sum(size * (factor**first - factor**last) / (1 - factor) for size, factor in terms) / (
        last - first
    )


def enough_rounds(predictions: list[Prediction]) -> int:
    """Twice the time to settle, rounded up to two digits."""
    needed = max(
        UNSTABLE_ROUNDS if one.stable is False else 2 * rounds_to_settle(one) - one.quiet_from
        for one in predictions
    )
    unit = 10 ** max(2, len(str(needed)) - 2)
    return int(-(-needed // unit) * unit)


def planned_rounds(problem: Problem, predictions: list[Prediction]) -> int:
    rounds = problem.experiment.rounds
    decay = problem.experiment.mu_decay  # with one the error never settles, so show it falling
    return (
        max(enough_rounds(predictions), int(20 * decay.after) if decay else 0)
        if rounds == "auto"
        else int(rounds)
    )


def plan_for(problem: Problem, predictions: list[Prediction]) -> Plan:
    if (rounds := planned_rounds(problem, predictions)) > MOST_ROUNDS:
        raise InputError(
            f'rounds = "auto" would take {rounds:.2g} rounds to settle, and the limit is {MOST_ROUNDS:,}. '
            "Raise mu, or give a number of rounds."
        )
    steady_from = [min(rounds_to_settle(one), rounds * 4 // 5) for one in predictions]
    risks = {i: one.modes.excess_risk for i, one in enumerate(predictions) if callable(one.modes.excess_risk)}
    return Plan(
        rounds,
        targets_of([one.modes for one in predictions]),
        np.array(steady_from),
        risks,
        max(one.modes.risk_rounds for one in predictions),
    )


def open_ended_plan(problem: Problem) -> Plan:
    """For a run that is stepped by hand, and has no steady state measured."""
    modes = [modes_for(problem, label, influence(problem, label)[1]) for label in problem.strategies]
    return Plan(MOST_ROUNDS, targets_of(modes), np.full(len(modes), MOST_ROUNDS))


def targets_of(modes: list[Modes]) -> np.ndarray:
    return np.ascontiguousarray(np.stack(np.broadcast_arrays(*(one.w_star for one in modes))))
