"""Which agents gain from cooperating (Example 11.5)."""

from dataclasses import replace

import numpy as np

from adaptnet.agents.compiler.schedule import Call, Schedule
from adaptnet.agents.strategies.book import NonCooperative
from adaptnet.analysis.reference import Reference, References
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.analysis.theory.routes import predict_strategy
from adaptnet.experiment.problem import Problem


def cooperation_gains(
    problem: Problem, references: References, predictions: list[Prediction]
) -> list[np.ndarray | None]:
    """For each strategy and agent, the Lyapunov MSD of learning alone over that of the strategy.

    Above one, the agent gains. There is no answer if it would aim at another point on its own.
    """
    if not problem.cost.is_solved_alone:
        return [None] * len(predictions)
    own = problem.cost.minimiser(None)
    lone = replace(
        problem, strategies={"": NonCooperative()}, weights={"": [{}]}, schedules={"": Schedule([Call()])}
    )
    alone = predict_strategy(lone, "", Reference("own", None, own, np.ones(problem.agents), problem.mu))

    def gain(together: Prediction, reference: Reference) -> np.ndarray | None:
        if (
            not (alone.lyapunov and together.lyapunov)
            or own is None
            or reference.point is None
            or not np.allclose(own, reference.point)
        ):
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            return alone.lyapunov.msd / together.lyapunov.msd

    return list(map(gain, predictions, references.strategies.values()))
