"""Which agents gain from cooperating (Example 11.5)."""

from dataclasses import replace

import numpy as np

from adaptnet.agents.strategies.book import NonCooperative
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.tracer import trace_of
from adaptnet.analysis.reference import Reference, References
from adaptnet.analysis.theory.predicting import predict_strategy
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.budget import BYTES
from adaptnet.experiment.problem import Problem

ENTRY_BYTES = 100  # for each entry of the iterates. A side result gets no more than the theory's usual memory


def cooperation_gains(
    problem: Problem, references: References, predictions: list[Prediction]
) -> list[np.ndarray | None]:
    """For each strategy and agent, the Lyapunov MSD of learning alone over that of the strategy.

    Above one, the agent gains. There is no answer if it would aim at another point on its own.
    """
    if not problem.cost.is_solved_alone or ENTRY_BYTES * problem.agents * problem.cost.dim > BYTES:
        return [None] * len(predictions)
    own = problem.cost.minimiser(None)
    recursion = Recursion(NonCooperative())
    trace = trace_of(recursion, problem.agents, problem.cost.dim, problem.cost.dtype)
    by_step_size: dict[int, Prediction] = {}

    def learning_alone(label: str) -> Prediction:
        setup = problem.setups[label]
        if id(setup.mu) not in by_step_size:
            lone = replace(
                problem,
                mu=setup.mu,
                recursions={"": recursion},
                setups={"": setup},
                weights={"": [{}]},
                traces={"": trace},
            )
            reference = Reference("own", None, own, np.ones(problem.agents), setup.mu)
            by_step_size[id(setup.mu)] = predict_strategy(lone, "", reference)
        return by_step_size[id(setup.mu)]

    def gain(label: str, together: Prediction, reference: Reference) -> np.ndarray | None:
        if not (together.lyapunov and problem.recursions[label].is_plain):
            return None
        alone = learning_alone(label)
        if (
            not alone.lyapunov
            or own is None
            or reference.point is None
            or not np.allclose(own, reference.point)
        ):
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            return alone.lyapunov.msd / together.lyapunov.msd

    return list(map(gain, problem.strategies, predictions, references.strategies.values()))
