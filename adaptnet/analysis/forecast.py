"""Everything that the theory says of a problem before it runs."""

import time
from dataclasses import dataclass

from adaptnet.analysis.theory.prediction import Prediction, predict_strategy
from adaptnet.analysis.theory.stability import largest_stable_mu
from adaptnet.problem import Problem


@dataclass(frozen=True)
class Forecast:
    problem: Problem
    predictions: list[Prediction]  # by strategy, like the limits
    limits: list[dict[str, float | None]]
    seconds: float


def forecast_for(problem: Problem, thorough: bool, limits: bool) -> Forecast:
    began = time.perf_counter()
    predictions = [predict_strategy(problem, label, thorough) for label in problem.strategies]
    found = [
        largest_stable_mu(problem, label, prediction, thorough)
        if limits
        else dict.fromkeys(["mean", "mean_square"])
        for label, prediction in zip(problem.strategies, predictions)
    ]
    return Forecast(problem, predictions, found, time.perf_counter() - began)
