"""The one entry to the theory: picks the fastest route that the problem's structure allows."""

from dataclasses import dataclass, replace

import numpy as np

from adaptnet.agents.strategies import Centralized, General, NonCooperative
from adaptnet.analysis.modes import Modes, modes_of, outer, trace
from adaptnet.analysis.moments import Estimate, GaussianMoments, Moments, first_order
from adaptnet.analysis.probing import Probed, probed
from adaptnet.analysis.stein import Diagonal
from adaptnet.analysis.system import System, derive, diagonalised, pooled
from adaptnet.problem import Problem
from adaptnet.topology.spectrum import perron

# The most work that a dense route takes on, as modes x (size of B)^3: some ten seconds on two cores.
SPECTRAL_WORK = 1e10
DOUBLING_WORK = 1e9  # a complex B counts three times
MOST_DENSE_AGENTS = 1500  # beyond this, probing is several times quicker
EDGE = 1 - 1e-13  # a spectral radius above this cannot be told from 1


@dataclass(frozen=True)
class Prediction:
    """What the theory says of one strategy. Whatever it cannot say is None, and `note` tells why."""

    modes: Modes
    first_order: Estimate
    rate: float  # eq. 11.47
    decay: float  # the factor by which the transient of the MSD shrinks in a round, at its slowest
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
    modes = modes_of(problem.cost, problem.agents, None if alone else q)
    approximation, rate = first_order(modes, q, alone)
    prediction = Prediction(modes, approximation, rate, decay=rate if 0 < rate < 1 else 0.9)
    system = linear_system(problem, label, modes, p)
    if system is None:
        return with_probes(prediction, probed(problem, label, modes, p, q, thorough))
    return with_moments(prediction, system)


def influence(problem: Problem, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The Perron vector p of A1 Ao A2, and each agent's weight q = mu A2 p in the limit (eq. 9.7)."""
    strategy, weights, mu = problem.strategies[label], problem.weights[label], problem.mu
    if isinstance(strategy, NonCooperative):
        p = np.ones(problem.agents)
    elif isinstance(strategy, Centralized):
        p = np.full(problem.agents, 1 / problem.agents)
    elif isinstance(strategy, General):
        p = perron(weights["A1"] @ weights["Ao"] @ weights["A2"])
        return p, mu * (weights["A2"] @ p)
    else:
        p = problem.perron
    return p, mu * p


def linear_system(problem: Problem, label: str, modes: Modes, p: np.ndarray) -> System | None:
    """The strategy's system, or None if it is too large to solve densely."""
    strategy, mu = problem.strategies[label], problem.mu
    if isinstance(strategy, NonCooperative | Centralized):
        return pooled(mu * p, modes, size=problem.agents if isinstance(strategy, Centralized) else 1)
    count, agents, m, _ = modes.H.shape
    work = count * (agents * m) ** 3
    if work > SPECTRAL_WORK or agents > MOST_DENSE_AGENTS:
        return None
    system = diagonalised(derive(strategy, problem.weights[label], mu, modes), p, mu, modes.H)
    if isinstance(system.B, Diagonal):
        return system
    work = count * system.Q.shape[1] ** 3 * (3 if np.iscomplexobj(system.B.matrix) else 1)
    return system if work <= DOUBLING_WORK else None


def moments_of(system: System, modes: Modes) -> Moments:
    return GaussianMoments(system, modes, modes.gaussian) if modes.gaussian else Moments(system, modes)


def with_moments(prediction: Prediction, system: System) -> Prediction:
    radius = system.B.radius
    prediction = replace(prediction, radius=radius, stable=radius < EDGE, route=system.B.route)
    if not prediction.stable:
        return replace(prediction, note=f"Unstable in the mean: the spectral radius of B is {radius:.4g}.")
    moments = moments_of(system, prediction.modes)
    prediction = replace(
        prediction,
        lyapunov=moments.lyapunov(),
        squared_bias=trace(outer(moments.bias, moments.bias)),
        decay=radius**2,
        moments=moments,
    )
    if not isinstance(moments, GaussianMoments):
        return prediction
    if (gain := moments.gain(enough=0.1)) >= 1:
        note = f"Unstable in the mean square: the gradient noise feeds back with a gain of {gain:.3g}."
        return replace(prediction, stable=False, note=note)
    exact = None if moments.steady is None else moments.performance(moments.steady)
    return replace(prediction, exact=exact, decay=1 - (1 - radius**2) * (1 - gain))


def with_probes(prediction: Prediction, found: Probed | None) -> Prediction:
    if found is None:
        note = "The network is too large for the Lyapunov equation at a step size that settles so slowly."
        return replace(prediction, note=note)
    if not found.stable:
        return replace(prediction, stable=False, route=found.route, note="Unstable in the mean.")
    note = "Too large for the exact theory: the Lyapunov value is sampled, and stability is in the mean only."
    return replace(prediction, **found._asdict(), note=note)
