"""Which agents gain from cooperating (Example 11.5)."""

from dataclasses import replace

import numpy as np

from adaptnet.agents.costs.least_squares import Regression
from adaptnet.agents.costs.logistic import TwoClasses
from adaptnet.agents.itinerary import Call
from adaptnet.agents.strategies.book import NonCooperative
from adaptnet.analysis.theory.prediction import Prediction, predict_strategy
from adaptnet.problem import Problem


def cooperation_gains(problem: Problem, predictions: list[Prediction]) -> list[np.ndarray | None]:
    """For each strategy and agent, the Lyapunov MSD of learning alone over that of the strategy.

    Above one, the agent gains. There is no answer if it would aim at another point on its own.
    """
    if not isinstance(problem.cost, Regression | TwoClasses):  # then each has a minimiser of its own, if any
        return [None] * len(predictions)
    alone = predict_strategy(
        replace(problem, strategies={"": NonCooperative()}, weights={"": [{}]}, calls={"": [Call()]}), ""
    )

    def gain(together: Prediction) -> np.ndarray | None:
        if not (
            alone.lyapunov and together.lyapunov and np.allclose(alone.modes.w_star, together.modes.w_star)
        ):
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            return alone.lyapunov.msd / together.lyapunov.msd

    return [gain(prediction) for prediction in predictions]
