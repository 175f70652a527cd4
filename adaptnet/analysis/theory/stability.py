"""How far the step sizes can be raised before a strategy turns unstable."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from adaptnet.analysis.theory.influence import influence
from adaptnet.analysis.theory.prediction import Prediction, finest_moments, linear_system
from adaptnet.analysis.theory.system import System
from adaptnet.problem import Problem

QUICK_WORK = 3e7  # modes x (size of B)^3 up to which the search takes well under a second
PRECISION = 1e-4


def largest_stable_mu(
    problem: Problem, label: str, prediction: Prediction, thorough: bool
) -> dict[str, float | None]:
    """The limits in the mean and in the mean square, for the largest step size when all grow together."""
    count, agents, m, _ = prediction.modes.H.shape
    limits: dict[str, float | None] = {"mean": None, "mean_square": None}
    # Doubling is some thirty times slower than the spectral route, and B may hold more than w.
    size = (
        prediction.moments.system.Q.shape[1] if prediction.moments and prediction.route == "doubling" else 0
    )
    if prediction.radius is None or (count * max(agents * m, 3 * size) ** 3 > QUICK_WORK and not thorough):
        return limits
    p, _ = influence(problem, label)

    @cache
    def system_at(mu: float) -> System | None:
        return linear_system(
            replace(problem, mu=problem.mu * (mu / problem.mu.max())), label, prediction.modes, p
        )

    def radius(mu: float) -> float:
        return system.B.radius if (system := system_at(mu)) else np.nan

    def gain(mu: float) -> float:
        system = system_at(mu)
        return finest_moments(system, prediction.modes).gain() if system and radius(mu) < 1 - 1e-9 else np.inf

    curvature = (problem.mu / problem.mu.max() * np.linalg.eigvalsh(prediction.modes.H)[..., -1]).max()
    limits["mean"] = mean = crossing(radius, 1.9 / curvature)  # a lone agent's limit is 2 / curvature
    if mean and prediction.modes.gaussian:
        limits["mean_square"] = crossing(gain, mean / 4)
    return limits


def crossing(level: Callable[[float], float], guess: float) -> float | None:
    """Where `level` rises through one, by false position with the Illinois rule."""
    low = high = guess
    for _ in range(40):
        if level(high) < 1:
            low, high = high, 2 * high
        elif not level(low) < 1:
            low, high = low / 2, low
        else:
            break
    else:
        return None
    below, above, moved = level(low) - 1, level(high) - 1, 0
    while high - low > PRECISION * low:
        share = np.clip(below / (below - above), 1e-3, 1 - 1e-3) if np.isfinite(above) else 0.5
        middle = low + share * (high - low)
        if (gap := level(middle) - 1) < 0:
            low, below, above, moved = middle, gap, above / (2 if moved < 0 else 1), -1
        else:
            high, above, below, moved = middle, gap, below / (2 if moved > 0 else 1), 1
    return None if np.isnan(above) else float(low)
