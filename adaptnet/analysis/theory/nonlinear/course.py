"""The learning curve under a gradient that is not linear. Its line is fitted anew whenever the iterates have moved."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adaptnet.agents.costs.modes import Basis, Modes
from adaptnet.agents.strategies.updates import Update
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory.dense.course import Course
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.nonlinear.gradients import Sampler
from adaptnet.analysis.theory.nonlinear.route import SMALL, modes_of, risk_of
from adaptnet.analysis.theory.sampled.chebyshev import power_of
from adaptnet.experiment.problem import Problem

STEP = 0.15  # of the error's size: how far the mean or the scatter may move between two fits
SAMPLES_PER_ROUND = 50  # in a fit, for each that an agent has had by then


@dataclass(frozen=True, kw_only=True)
class FittedCourse(Course):
    """Its modes keep the original axes, since the best basis may turn on the way."""

    reference: Reference
    updates: tuple[Update, ...]
    fitted_at: np.ndarray | None = None  # (agent, dim + 1): the mean, and the size of the scatter
    is_approximate = True

    def near(self, round: int, system: System, mean: np.ndarray, X: np.ndarray) -> Self:
        point = system.per_agent(system.W @ mean)[0, ..., 0]
        K = system.seen_through(system.W, X)[0]
        variance = np.einsum("kii->k", K).real
        target = self.modes.target[0, ..., 0]
        squared_error = np.sum(abs(point - target) ** 2) + variance.sum()
        now = np.column_stack([point, np.sqrt(abs(variance))])
        has_moved = self.fitted_at is None or np.sum(abs(now - self.fitted_at) ** 2) > STEP**2 * squared_error
        if not (has_moved and math.isfinite(squared_error)):
            return self
        least = SMALL * (squared_error or 1) / point.size
        root = power_of(K + least * np.eye(K.shape[-1]), 0.5)
        sampler = Sampler(
            self.problem.cost,
            self.problem.mu * self.step_share(round),
            self.updates,
            self.reference,
            point,
            root,
        )
        fit = sampler.fit(most_samples=SAMPLES_PER_ROUND * (round + 50))
        assert self.modes.basis
        modes = modes_of(
            fit, self.modes.basis, point, variance + least * K.shape[-1], target, self.modes.risk[0]
        )
        return replace(self, modes=modes, fitted_at=now)


def fitted_course(
    problem: Problem, label: str, updates: tuple[Update, ...], reference: Reference
) -> FittedCourse | None:
    """None if an update has a state, whose own way to its steady state no fit shows."""
    if problem.cost.motion or any(update.settling_rounds() for update in updates):
        return None
    return FittedCourse(
        problem, label, _modes_at_the_target(problem, reference), reference=reference, updates=updates
    )


def _modes_at_the_target(problem: Problem, reference: Reference) -> Modes:
    cost = problem.cost
    assert reference.point is not None
    point = np.broadcast_to(reference.point, (problem.agents, cost.dim))
    root = math.sqrt(SMALL) * np.eye(cost.dim)
    fit = Sampler(cost, problem.mu, (), reference, point, root).fit()
    variance = np.full(problem.agents, SMALL * cost.dim)
    basis = Basis(cost.dim, None, white=False)
    return modes_of(fit, basis, point, variance, reference.point, risk_of(fit, reference))
