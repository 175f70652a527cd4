"""`mu = "best"`: for each strategy, the step size with which the theory reaches the target soonest."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.analysis.forecast import Forecast, forecast_for
from adaptnet.analysis.reference import references_for
from adaptnet.api.trial_steps import best_by_trial
from adaptnet.errors import InputError
from adaptnet.experiment.plan import Recording
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.settings.experiment import MOST_ROUNDS, Experiment
from adaptnet.experiment.settings.per_strategy import settings_of
from adaptnet.experiment.settings.strategies import labelled, make_strategy

Rank = tuple[int, float]  # how a step size fares, and then how well: the least is the best
REACHES, TOO_SLOW, FALLS_SHORT, UNSTABLE = range(4)  # too slow for the theory to follow its curve
TRIAL = 1e-3  # a step size at which to learn the cost's curvature
RANGE = 1e-5, 4.0  # searched, as mu times the largest curvature
NEAR = 0.05  # the first step from a guess, in the logarithm
PRECISION = 0.01
GOLDEN = (math.sqrt(5) - 1) / 2


class Tried(NamedTuple):
    mu: float  # the agents' mean
    rank: Rank
    level: float = math.inf  # the steady MSD
    rounds: int | None = None  # to the target


def with_best_steps(experiment: Experiment) -> Experiment:
    """The experiment with a number in place of every "best"."""
    wanted = [(settings_of(one).mu or experiment.mu) == "best" for one in experiment.strategies]
    if not any(wanted) and experiment.mu != "best":
        return experiment
    if (
        experiment.target_db is None
        and not experiment.target_accuracy
        and not getattr(experiment.cost, "drift", 0)
    ):
        raise InputError(
            'mu = "best" needs target_db, target_accuracy or cost.drift: without one, smaller is always better. '
            "Set one."
        )

    def best(label: str, strategy: Strategy) -> float:
        alone = make_strategy(dict(name=strategy, mu=TRIAL, label=label))
        settings = {"strategies": [alone], "theory": True, "mu": TRIAL}
        problem = resolve(experiment.model_copy(update=settings))
        return best_by_trial(problem) if experiment.target_accuracy else StepSizes(problem).best().mu

    strategies = [
        make_strategy(dict(name=strategy, mu=best(label, strategy))) if is_wanted else strategy
        for (label, strategy), is_wanted in zip(labelled(experiment.strategies).items(), wanted)
    ]
    mu = settings_of(strategies[0]).mu if experiment.mu == "best" else experiment.mu
    return experiment.model_copy(update={"strategies": strategies, "mu": mu})


class StepSizes:
    """What the exact theory says of a problem's one strategy, if all its step sizes are scaled."""

    def __init__(self, problem: Problem) -> None:
        (self.label,) = problem.strategies
        self.problem = problem
        self.mu = problem.setups[self.label].mu
        self.references = references_for(problem)  # scaling them moves no limit
        target_db = problem.experiment.target_db
        self.target = None if target_db is None else 10 ** (target_db / 10)

    @cached_property
    def modes(self) -> Modes:
        """Refuses a strategy that has no exact theory."""
        (first,) = self._forecast(float(self.mu.mean())).predictions
        is_linearised = first.lyapunov is not None and first.stable is None
        if is_linearised or not (
            first.modes and first.modes.noise and first.route in ("spectral", "doubling")
        ):
            why = first.note or "Only least squares has one."
            raise InputError(f"Choosing a step size needs the exact theory of {self.label}. {why}")
        return first.modes

    @property
    def initial(self) -> float:
        """The MSD at the start."""
        point = self.references.strategies[self.label].point
        return float(np.mean(np.sum(abs(point - self.problem.initial) ** 2, axis=1)))

    def at(self, mu: float) -> Tried:
        forecast = self._forecast(mu)
        (prediction,) = forecast.predictions
        if not prediction.exact:
            return Tried(mu, (UNSTABLE, mu))
        level = float(prediction.exact.msd.mean())
        if self.target is None or level >= self.target:
            return Tried(mu, (FALLS_SHORT, level), level)
        (size, factor), _ = prediction.transients
        # The curve is the costly part, so first go only as far as the transient's bound says that it must.
        enough = math.log(max(size / (self.target / (level or 1e-300) - 1), 2)) / -math.log(factor)
        for length in (1.2 * enough + 10, 2 * (prediction.rounds_to_settle or 1)):
            recording = Recording.of(min(self.problem.last_change + int(length), MOST_ROUNDS))
            curve = forecast.exact_curves(0, recording)[0]
            if curve.min() <= self.target:
                break
        if np.isnan(curve).all():
            return Tried(mu, (TOO_SLOW, -mu), level)
        if (crossing := _crossing(curve, self.target)) is None:
            return Tried(mu, (FALLS_SHORT, level), level)
        return Tried(
            mu, (REACHES, crossing * recording.stride), level, math.ceil(crossing) * recording.stride
        )

    def best(self, near: float | None = None) -> Tried:
        """Sought first about a guess, if there is one."""
        curvature = float(np.linalg.eigvalsh(self.modes.H).max())
        seen: dict[float, Tried] = {}

        def tried(x: float) -> Tried:
            mu = float(f"{math.exp(x):.3g}")
            seen[mu] = seen.get(mu) or self.at(mu)
            return seen[mu]

        low, high = (math.log(end / curvature) for end in RANGE)
        if near:
            low, high = _bracket(lambda x: tried(x).rank, math.log(near), low, high)
        best = _least(lambda x: tried(x).rank, low, high)
        if tried(best).rank[0] == UNSTABLE:
            raise InputError(
                f"No step size gives {self.label} a steady state. Change its links, or the strategy."
            )
        if (
            self.target
            and tried(best).rounds is None
            and any(one.rank[0] == TOO_SLOW for one in seen.values())
        ):
            raise InputError(
                f"Choosing a step size needs the exact curve of {self.label}, and it is too large for one."
            )
        return tried(best)

    def _forecast(self, mu: float) -> Forecast:
        scale = mu / self.mu.mean()
        steps = scale * self.mu if np.ptp(self.mu) else np.full(len(self.mu), mu)
        setups = {self.label: self.problem.setups[self.label]._replace(mu=steps)}
        reference = self.references.strategies[self.label]
        scaled = {self.label: replace(reference, q=None if reference.q is None else scale * reference.q)}
        references = self.references._replace(strategies=scaled)
        return forecast_for(replace(self.problem, setups=setups), references, limits=False, rates=False)


def _crossing(curve: np.ndarray, target: float) -> float | None:
    """Where a curve first falls to the target, between its points, so that nearby step sizes do not tie."""
    below = np.flatnonzero(curve <= target)
    if not below.size or not (i := int(below[0])):
        return float(curve[0] / target) if below.size else None
    return i + math.log(curve[i - 1] / target) / math.log(curve[i - 1] / max(curve[i], 1e-300))


def _bracket(rank: Callable[[float], Rank], guess: float, low: float, high: float) -> tuple[float, float]:
    """Walk downhill from a guess, in steps that double, until it goes up again."""
    step = NEAR if rank(guess + NEAR) < rank(guess) else -NEAR
    behind = guess - step
    while low < guess + step < high and rank(guess + step) < rank(guess):
        behind, guess = guess, guess + step
        step *= 2
    return min(behind, guess + step), max(behind, guess + step)


def _least(rank: Callable[[float], Rank], low: float, high: float) -> float:
    """By golden sections, which only compare. SciPy's searches need numbers."""
    left, right = high - GOLDEN * (high - low), low + GOLDEN * (high - low)
    while high - low > PRECISION:
        if rank(left) <= rank(right):
            high, right = right, left
            left = high - GOLDEN * (high - low)
        else:
            low, left = left, right
            right = low + GOLDEN * (high - low)
    return min(left, right, key=rank)
