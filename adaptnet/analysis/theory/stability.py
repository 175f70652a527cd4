"""How far the step sizes can be raised before a strategy turns unstable."""

import math
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from adaptnet.analysis.theory.dense.roots import crossing
from adaptnet.analysis.theory.dense.route import QUICK_WORK, NoSteadyState, finest_moments, linear_system
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.nonlinear.linear_part import linear_part
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.experiment.problem import Problem


def with_limits(
    problem: Problem, label: str, prediction: Prediction, p: np.ndarray, thorough: bool
) -> Prediction:
    """The limits in the mean and in the mean square, for the largest step size when all grow together.

    An unstable strategy is worth a longer search, since its user needs a step size that is safe.
    """
    is_wanted = prediction.work <= QUICK_WORK or thorough or prediction.stable is False
    if not ((modes := prediction.modes) and prediction.work and is_wanted):
        return prediction
    problem = linear_part(problem, label).problem

    @lru_cache(maxsize=2)
    def system_at(mu: float) -> System | None:
        return linear_system(replace(problem, mu=problem.mu * (mu / problem.mu.max())), label, modes, p)

    @cache
    def radius(mu: float) -> float:
        try:
            return system.B.radius if (system := system_at(mu)) else np.nan
        except NoSteadyState:  # an eigenvalue is passing through one
            return 1.0

    @cache
    def gain(mu: float) -> float:
        system = system_at(mu) if radius(mu) < 1 - 1e-9 else None
        return finest_moments(system, modes).gain() if system else np.inf

    curvature = (problem.mu / problem.mu.max() * np.linalg.eigvalsh(modes.H)[..., -1]).max()
    mean = crossing(radius, 1.9 / curvature)  # a lone agent's limit is 2 / curvature
    is_exact = mean and (system := system_at(mean / 4)) and finest_moments(system, modes).is_exact
    mean_square = crossing(gain, mean / 4) if mean and is_exact else None
    prediction = replace(prediction, limits={"mean": mean, "mean_square": mean_square})
    if prediction.stable is False and (safe := mean_square or mean):
        sense = "mean square" if mean_square else "mean"
        unit = 10 ** (math.floor(math.log10(safe)) - 1)
        note = f"{prediction.note} It is stable in the {sense} up to mu = {safe // unit * unit:.2g}."
        return replace(prediction, note=note, advice="Lower mu to well below that.")
    return prediction
