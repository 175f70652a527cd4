"""The one entry to the theory: picks the fastest route that the problem's structure allows."""

from dataclasses import dataclass, replace

import numpy as np

from adaptnet.agents.strategies.book import Centralized, NonCooperative
from adaptnet.analysis.theory import custom_cost, logistic, rows  # noqa: F401 (each registers its modes)
from adaptnet.analysis.theory.influence import influence
from adaptnet.analysis.theory.modes import Modes, modes_of, trace
from adaptnet.analysis.theory.moments import Estimate, Moments, first_order
from adaptnet.analysis.theory.probe import Derivation, is_linear
from adaptnet.analysis.theory.probing import Probed, probed
from adaptnet.analysis.theory.stein import Diagonal
from adaptnet.analysis.theory.system import System, diagonalised, pooled, without_conserved_modes
from adaptnet.errors import InputError
from adaptnet.problem import Problem

# The most work that a dense route takes on, as modes x (size of B)^3: some ten seconds on two cores.
SPECTRAL_WORK = 1e10
DOUBLING_WORK = 1e9  # a complex B counts three times
MOST_DENSE_AGENTS = 1500  # beyond this, probing is several times quicker
EDGE = 1 - 1e-13  # a spectral radius above this cannot be told from 1


@dataclass(frozen=True)
class Prediction:
    """What the theory says of one strategy. Whatever it cannot say is None, and `note` tells why."""

    modes: Modes
    rough: float  # the MSD that first order would give. It sets scales, even where it predicts nothing
    decay: float  # the factor by which the transient of the MSD shrinks in a round, at its slowest
    quiet_from: int = 0  # the round of the last event or jump, from which settling starts over
    settles: bool = True
    first_order: Estimate | None = None
    rate: float | None = None  # eq. 11.47
    lyapunov: Estimate | None = None
    exact: Estimate | None = None
    squared_bias: np.ndarray | None = None
    radius: float | None = None  # of B
    stable: bool | None = None  # in the mean square where the exact theory applies, else in the mean
    route: str | None = None
    note: str | None = None
    moments: Moments | None = None

    @property
    def best(self) -> Estimate | None:
        """What a measurement is judged against. First order never is: it can be tens of dB off."""
        return (self.exact or self.lyapunov) if self.stable else None

    @property
    def initial(self) -> float:
        """The network's MSD before the first round."""
        return float(np.mean(np.sum(abs(self.modes.w_star) ** 2, axis=1)))


def predict_strategy(problem: Problem, label: str, thorough: bool = False) -> Prediction:
    """`thorough` spends more on a network so large that its theory is sampled."""
    alone = isinstance(problem.strategies[label], NonCooperative)
    p, q = influence(problem, label)
    modes = modes_for(problem, label, q)
    approximation, rate = first_order(modes, q, alone)
    if abs(1 - rate) < 1e-11:
        raise InputError(
            f"mu = {problem.mu.max():g} is too small to move the iterates in double precision. Raise it."
        )
    links, calls = problem.links_of(label), problem.calls[label]
    gradients = len(calls) - len(problem.exchanges(label))
    slowing = 1 + links.longest_delay
    decay = rate ** (max(gradients, 1) / slowing) if 0 < rate < 1 else 0.9
    prediction = Prediction(
        modes,
        float(approximation.msd.mean()),
        decay,
        quiet_from=problem.last_change,
        settles=not problem.experiment.mu_decay,
    )
    if reason := beyond_theory(problem, label):
        return replace(prediction, note=reason)
    is_plain = not links and len(problem.weights[label]) == 1 and gradients == 1
    if is_plain:
        prediction = replace(prediction, first_order=approximation, rate=rate)
    try:
        system = linear_system(problem, label, modes, p)
    except NoSteadyState:
        return replace(
            prediction, stable=False, note="Noise reaches a quantity that the step should conserve."
        )
    if system:
        return with_moments(prediction, system)
    if is_plain:
        return with_probes(prediction, probed(problem, label, modes, p, q, thorough))
    return replace(prediction, note="The network is too large for the theory of this setting.")


def modes_for(problem: Problem, label: str, q: np.ndarray) -> Modes:
    return modes_of(
        problem.cost, problem.agents, None if isinstance(problem.strategies[label], NonCooperative) else q
    )


class NoSteadyState(Exception):
    pass


def beyond_theory(problem: Problem, label: str) -> str | None:
    """Why no theory covers the strategy in this setting, if none does."""
    strategy = problem.strategies[label]
    if not problem.links_of(label).has_theory:
        return "No theory covers gossip, bursts, link failures, quantisation, absent agents or events."
    if problem.experiment.mu_decay:
        return "With a decaying step size the error keeps falling, so there is no steady state to predict."
    if broken := problem.broken_invariant(label):
        return broken
    if getattr(problem.cost, "motion", None):
        return "No theory covers a model that drifts."
    if not is_linear(strategy, problem.cost.dim, problem.cost.dtype):
        return "No theory covers a step that is not linear, or that changes with the round."
    return None


def linear_system(problem: Problem, label: str, modes: Modes, p: np.ndarray) -> System | None:
    """The strategy's system, or None if it is too large to solve densely."""
    strategy, mu = problem.strategies[label], problem.mu
    if isinstance(strategy, NonCooperative | Centralized):
        return pooled(mu * p, modes, size=problem.agents if isinstance(strategy, Centralized) else 1)
    count, agents, m, _ = modes.H.shape
    links, phases = problem.links_of(label), problem.weights[label]
    if (
        count * (agents * m * len(phases) * (1 + links.longest_delay)) ** 3 > SPECTRAL_WORK
        or agents > MOST_DENSE_AGENTS
    ):
        return None
    derivation = Derivation(strategy, phases, links, mu, modes)
    n = derivation.size
    work = count * n**2 * max(n, derivation.watched * m / 10)
    too_slow = work * (3 if np.iscomplexobj(modes.H) else 1) > DOUBLING_WORK
    if too_slow and (links or n > agents * m):
        return None
    system: System | None = derivation.system()
    if len(derivation.own_names) > 1:
        system = system and without_conserved_modes(system)
    if system is None:
        raise NoSteadyState
    system = diagonalised(system, p, mu, modes.H)
    return system if isinstance(system.B, Diagonal) or not too_slow else None


def finest_moments(system: System, modes: Modes) -> Moments:
    return Moments(system, modes, is_exact=bool(modes.gaussian) and not system.reuses_data)


def with_moments(prediction: Prediction, system: System) -> Prediction:
    radius = system.B.radius
    prediction = replace(prediction, radius=radius, stable=radius < EDGE, route=system.B.route)
    if not prediction.stable:
        return replace(prediction, note=f"Unstable in the mean: the spectral radius of B is {radius:.4g}.")
    lyapunov, finest = (
        Moments(system, prediction.modes, is_exact=False),
        finest_moments(system, prediction.modes),
    )
    prediction = replace(prediction, squared_bias=trace(lyapunov.squared_bias), decay=radius**2)
    if (gain := finest.gain(enough=0.1)) >= 1:
        note = f"Unstable in the mean square: the noise feeds back with a gain of {gain:.3g}."
        return replace(
            prediction,
            lyapunov=None if lyapunov.noise.grows else lyapunov.performance,
            stable=False,
            note=note,
        )
    return replace(
        prediction,
        lyapunov=lyapunov.performance,
        exact=finest.performance if finest.is_exact else None,
        decay=1 - (1 - radius**2) * (1 - gain),
        moments=finest,
    )


def with_probes(prediction: Prediction, found: Probed | None) -> Prediction:
    if found is None:
        note = "The network is too large for the Lyapunov equation at a step size that settles so slowly."
        return replace(prediction, note=note)
    if not found.stable:
        return replace(prediction, stable=False, route=found.route, note="Unstable in the mean.")
    note = "Too large for the exact theory: the Lyapunov value is sampled, and stability is in the mean only."
    return replace(prediction, **found._asdict(), note=note)
