"""Builds a strategy's linear system, if it is small enough to solve densely."""

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.strategies.book import Centralized, NonCooperative
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.analysis.theory.coverage import sees_losses
from adaptnet.analysis.theory.dense.derivation import Derivation, Entangled
from adaptnet.analysis.theory.dense.moments import Moments
from adaptnet.analysis.theory.dense.stein import Diagonal
from adaptnet.analysis.theory.dense.system import System, diagonalised, in_groups, without_conserved_modes
from adaptnet.analysis.theory.linearising import Weights
from adaptnet.experiment.problem import Problem
from adaptnet.topology.links import LinkModel

# The most work that a dense route takes on, as modes x (size of B)^3: some ten seconds on two cores.
SPECTRAL_WORK = 1e10
DOUBLING_WORK = 1e9  # a complex B counts three times
QUICK_WORK = 3e7  # up to which a search along the step size, or for the rate, takes well under a second
MOST_COUPLED = 5e6  # pairs of links that may open together
MOST_DENSE_AGENTS = 1500  # beyond this, probing is several times quicker


class NoSteadyState(Exception):
    pass


def phases_of(problem: Problem, label: str) -> list[dict]:
    """The weights of a cycle of rounds. A strategy that sends nothing has no cycle."""
    return problem.weights[label] if problem.exchanges(label) else problem.weights[label][:1]


def behaves_as(recursion: Recursion, kind: type[Strategy]) -> bool:
    """A subclass may change any part of the recursion."""
    strategy = recursion.strategy
    methods = all(getattr(type(strategy), name) is getattr(kind, name) for name in ("step", "weights"))
    return methods and strategy.is_reference and recursion.is_plain


def derivation_of(
    problem: Problem, label: str, modes: Modes, phases: list[Weights], links: LinkModel
) -> Derivation:
    drift = problem.cost.motion.variance if problem.cost.motion else 0.0
    return Derivation(
        problem.recursions[label], phases, links, problem.mu, modes, first_iterates(problem, modes), drift
    )


def require_moving_along(problem: Problem, label: str, modes: Modes) -> None:
    """Refuse a step that does not move with the model."""
    links = problem.links_of(label).between_events
    _ = derivation_of(problem, label, modes, phases_of(problem, label), links).translation


def first_iterates(problem: Problem, modes: Modes) -> np.ndarray:
    return np.zeros_like(modes.intercept) + (modes.basis.into(problem.initial) if modes.basis else 0)


def linear_system(problem: Problem, label: str, modes: Modes, p: np.ndarray) -> System | None:
    """The strategy's system between any events, or None if it is too large to solve densely, or has none."""
    recursion = problem.recursions[label]
    mu = problem.mu
    if behaves_as(recursion, NonCooperative) and not problem.cost.motion:
        return in_groups(mu, modes, first_iterates(problem, modes), size=1)
    if behaves_as(recursion, Centralized) and not problem.cost.motion:
        return in_groups(mu / problem.agents, modes, first_iterates(problem, modes), size=problem.agents)
    count, agents, m, _ = modes.H.shape
    links = problem.links_of(label).between_events
    phases = phases_of(problem, label)
    if links.burst or links.bits or (links and sees_losses(problem, label)):
        return None
    if (
        count * (agents * m * len(phases) * (1 + links.longest_delay)) ** 3 > SPECTRAL_WORK
        or agents > MOST_DENSE_AGENTS
    ):
        return None
    derivation = derivation_of(problem, label, modes, phases, links)
    n = derivation.size
    work = count * n**2 * max(n, derivation.watched * m / 10)
    too_slow = work * (3 if np.iscomplexobj(modes.H) else 1) > DOUBLING_WORK
    is_too_coupled = links.is_shared and count * (derivation.watched * m) ** 2 > MOST_COUPLED
    if is_too_coupled or (too_slow and (links or n > agents * m)):
        return None
    if problem.cost.motion:
        require_moving_along(problem, label, modes)
    try:
        system: System | None = derivation.system()
    except Entangled:
        return None
    if len(derivation.own_names) > 1:
        system = system and without_conserved_modes(system, modes)
    if system is None:
        raise NoSteadyState
    system = diagonalised(system, p, mu, modes.H)
    return system if isinstance(system.B, Diagonal) or not too_slow else None


def finest_moments(system: System, modes: Modes) -> Moments:
    return Moments(system, modes, is_exact=bool(modes.noise) and not system.reuses_data)


def work_of(system: System, modes: Modes) -> float:
    """Doubling is some thirty times slower than the spectral route. Links add rows to E."""
    count, agents, m, _ = modes.H.shape
    _, watched, n = system.E.shape
    coupled = 60 * watched**2 if system.coupling else 0
    return count * max(
        (agents * m) ** 3, coupled, n**2 * watched / 3, 27 * n**3 if system.B.route == "doubling" else 0
    )
