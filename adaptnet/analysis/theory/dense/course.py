"""The learning curve of a system that changes with the round, followed one round at a time.

Events, weights that cycle, a link's first late message, a jump and a decaying step size all make such a system.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.polynomial import chebyshev

from adaptnet.agents.costs.modes import Modes, outer
from adaptnet.analysis.theory.coverage import sees_losses
from adaptnet.analysis.theory.dense.derivation import Derivation, Entangled
from adaptnet.analysis.theory.dense.moments import Moments
from adaptnet.analysis.theory.dense.route import derivation_of, phases_of
from adaptnet.analysis.theory.dense.stein import Dense
from adaptnet.analysis.theory.dense.system import System
from adaptnet.budget import PER_CALL, PER_SECOND, spend
from adaptnet.experiment.problem import Problem

MOST_WORK = 8 * PER_SECOND
DEGREES = (2, 8, 32)  # of a system's matrices as polynomials in the step size


@dataclass(frozen=True)
class Course:
    problem: Problem
    label: str
    modes: Modes
    is_exact: bool = True
    settling: int | None = (
        None  # the rounds from the last change until the curve is nearly flat, if it ever is
    )

    is_approximate: ClassVar[bool] = False

    def curves(self, stride: int, count: int) -> np.ndarray | None:
        """The network's (MSD, ER) after stride, 2 stride, ... rounds, as (2, count). None if that takes too long."""
        problem = self.problem
        period = len(phases_of(problem, self.label))
        rounds = stride * count
        if self.settling:  # by then what is left of the transient is a billionth
            rounds = min(rounds, problem.last_change + 3 * self.settling + period)
        links = problem.links_of(self.label)
        if links.burst or links.bits or sees_losses(problem, self.label) or rounds * self._work > MOST_WORK:
            return None
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                followed = self._follow(rounds)
        except Entangled:
            return None
        wanted = stride * np.arange(1, count + 1) - 1
        cycles_back = np.maximum(-((rounds - 1 - wanted) // period), 0)
        return followed[:, wanted - cycles_back * period]

    def near(self, round: int, system: System, mean: np.ndarray, X: np.ndarray) -> Self:
        """The course that holds for a state with this mean and covariance."""
        return self

    def _follow(self, rounds: int) -> np.ndarray:
        motion = self.problem.cost.motion
        curves = np.empty((2, rounds))
        course = self
        first = self._system_in(0)
        mean = first.start
        X = 0 * outer(mean, mean)
        for round in range(rounds):
            if motion and round == motion.jump_round:
                assert self.modes.basis
                mean = (
                    mean
                    - self._derivation(round).translation @ self.modes.basis.into(motion.jump[None])[:, 0]
                )
            course = course.near(round, first, mean, X)
            moments = Moments(course._system_in(round), course.modes, self.is_exact)
            mean, X = moments.advanced(mean, X)
            curves[:, round] = moments.network_levels(mean, X)
        return curves

    @cached_property
    def _work(self) -> float:
        """Of one round."""
        count, agents, m, _ = self.modes.H.shape
        if count * (agents * m) ** 3 > MOST_WORK / 100:
            return np.inf
        derivation = self._derivation(0)
        n, watched = derivation.size, derivation.watched * m
        if derivation.reuses_data:
            return np.inf
        seen = watched if derivation.links.is_shared else m
        return count * (8 * n**3 + 4 * watched * n * (n + seen) + 1000 * watched * seen) + 5 * PER_CALL

    def _system_in(self, round: int) -> System:
        links = self.problem.links_of(self.label)
        under_way = tuple(event.start <= round < event.stop for event in links.events)
        key = round % len(phases_of(self.problem, self.label)), min(round, links.longest_delay), under_way
        if key not in self._systems:
            self._systems[key] = self._at_any_step_size(self._derivation(round))
        return self._systems[key](self.step_share(round))

    def step_share(self, round: int) -> float:
        """The step size over the first one."""
        decay = self.problem.setups[self.label].decay
        return 1 / (1 + round / decay.after) ** decay.power if decay else 1

    @cached_property
    def _systems(self) -> dict[tuple, Callable[[float], System]]:
        return {}

    def _derivation(self, round: int) -> Derivation:
        phases = phases_of(self.problem, self.label)
        weights = phases[round % len(phases)]
        l, k = sum(map(abs, weights.values()), self.problem.A).nonzero()
        links = self.problem.links_of(self.label).during(round, l, k, self.problem.agents)
        return derivation_of(self.problem, self.label, self.modes, [weights], links)

    def _at_any_step_size(self, derivation: Derivation) -> Callable[[float], System]:
        """As a function of the step size over the first one. Deriving it anew in each round would be slow."""
        whole = derivation.system()
        if not self.problem.setups[self.label].decay:
            return lambda _: whole
        for degree in DEGREES:
            nodes = chebyshev.chebpts1(degree + 1)
            systems = [replace(derivation, mu=derivation.mu * (1 + x) / 2).system() for x in nodes]
            coefficients = chebyshev.chebfit(nodes, np.array(list(map(_flat, systems))), degree)
            if abs(coefficients[-1]).max() < 1e-12 * abs(coefficients).max():
                break
        orders = np.arange(len(coefficients))

        def at(share: float) -> System:
            spend(10 * coefficients.size)
            return _like(whole, np.cos(orders * np.arccos(2 * share - 1)) @ coefficients)

        return at


def _arrays(system: System) -> list[np.ndarray]:
    assert isinstance(system.B, Dense)
    return [
        system.B.matrix,
        system.Q,
        system.E,
        system.drift,
        system.shift,
        *([] if system.D is None else [system.D]),
    ]


def _flat(system: System) -> np.ndarray:
    return np.concatenate([array.ravel() for array in _arrays(system)])


def _like(system: System, numbers: np.ndarray) -> System:
    arrays = []
    for array in _arrays(system):
        arrays.append(numbers[: array.size].reshape(array.shape))
        numbers = numbers[array.size :]
    B, Q, E, drift, shift, *D = arrays
    return replace(system, B=Dense(B), Q=Q, E=E, drift=drift, shift=shift, D=D[0] if D else None)
