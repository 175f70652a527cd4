"""The points from which errors are measured. They follow from the cost and the step, and need no theory."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.protocol import Risk
from adaptnet.analysis.influence import influence
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.summary import ReferenceKind


@dataclass(frozen=True)
class Reference:
    """The strategy's own limit, each agent's own minimiser or, if the limit is unknown, the pooled one."""

    kind: ReferenceKind
    weights: np.ndarray | None  # of the agents' costs in the one that is minimised; None for "own"
    point: np.ndarray | None  # (agent or 1, dim); None if that cost has no minimiser
    p: np.ndarray  # as in Influence
    q: np.ndarray | None


class References(NamedTuple):
    strategies: dict[str, Reference]
    own: np.ndarray | None  # (agent, dim): each agent's own minimiser, if they differ and all have one
    seconds: float  # that it took to find them


def references_for(problem: Problem) -> References:
    began = time.perf_counter()
    cost = problem.cost
    plain_sum = problem.is_honest * problem.mu.mean() / problem.agents
    own = None if cost.shares_minimiser else cost.minimiser(None)
    points: dict[bytes, np.ndarray | None] = {}

    def minimiser(weights: np.ndarray | None) -> np.ndarray | None:
        if cost.shares_minimiser:
            weights = plain_sum
        if weights is None:
            return own
        if (key := np.round(weights / weights.max(), 12).tobytes()) not in points:
            points[key] = cost.minimiser(weights)
        return points[key]

    def reference(label: str) -> Reference:
        if cost.is_model and minimiser(plain_sum) is None:  # then its influence is not worth deriving
            return Reference("pooled", plain_sum, None, np.full(problem.agents, 1 / problem.agents), None)
        p, q = influence(problem, label)
        if not problem.exchanges(label) or problem.strategies[label].is_multitask:
            return Reference("own", None, minimiser(None), p, q)
        # Fast agents, and liars, pull the limit their way.
        is_pulled = problem.links_of(label).attack or problem.links_of(label).has_timeout
        if q is None or is_pulled or problem.broken_invariant(label) or problem.ends_disturbed(label):
            return Reference("pooled", plain_sum, minimiser(plain_sum), p, q)
        return Reference("limit", q, minimiser(q), p, q)

    strategies = {label: reference(label) for label in problem.strategies}
    return References(strategies, own, time.perf_counter() - began)


def targets_of(problem: Problem, references: References) -> np.ndarray:
    """As in Plan. With no minimiser, the distance from zero still shows whether the iterates blow up."""
    zero = np.zeros((1, problem.cost.dim), problem.cost.dtype)
    points = [zero if one.point is None else one.point for one in references.strategies.values()]
    if references.own is not None:
        points += [references.own] * len(points)
    return np.ascontiguousarray(np.stack(np.broadcast_arrays(*points)))


def excess_risks(problem: Problem, references: References) -> list[Risk | float]:
    """For each strategy, as the cost gives it."""
    return [
        math.nan if one.point is None else problem.cost.excess_risk(one.weights, one.point)
        for one in references.strategies.values()
    ]
