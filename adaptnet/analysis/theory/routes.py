"""Predicts one strategy, by the fastest route that the problem's structure allows."""

import copy
import math
from dataclasses import replace

import numpy as np

from adaptnet.agents.itinerary import Rehearsal
from adaptnet.agents.strategies.book import Centralized, NonCooperative
from adaptnet.agents.strategy import Strategy
from adaptnet.analysis.prediction import Prediction, Transient
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory import custom_cost, logistic  # noqa: F401 (each registers its modes)
from adaptnet.analysis.theory.budget import THOROUGH, NoTheory, spend_on
from adaptnet.analysis.theory.modes import Modes, modes_of, outer, trace
from adaptnet.analysis.theory.moments import Moments, first_order
from adaptnet.analysis.theory.probe import Derivation, is_linear
from adaptnet.analysis.theory.probing import Probed, probed
from adaptnet.analysis.theory.rows import overshooting_rows
from adaptnet.analysis.theory.stein import Diagonal
from adaptnet.analysis.theory.system import System, diagonalised, pooled, without_conserved_modes
from adaptnet.problem import Problem

# The most work that a dense route takes on, as modes x (size of B)^3: some ten seconds on two cores.
SPECTRAL_WORK = 1e10
DOUBLING_WORK = 1e9  # a complex B counts three times
CURVE_WORK = 1e8  # up to which the exact curve takes a second or two
MOST_DENSE_AGENTS = 1500  # beyond this, probing is several times quicker
EDGE = 1 - 1e-13  # a spectral radius above this cannot be told from 1
ROUNDING = 1e-24  # of the initial MSD: below this, double precision decides the error
LOWER_MU = "Lower mu."
COMPARE = "The measurement stands on its own. For a prediction to set beside it, "


def predict_strategy(
    problem: Problem, label: str, reference: Reference, own: np.ndarray | None = None, thorough: bool = False
) -> Prediction:
    """`own` are the agents' own minimisers, if they differ. `thorough` spends more on a theory that is sampled.

    Raises NoTheory if nothing at all can be said.
    """
    assert reference.point is not None
    modes = modes_of(problem.cost, problem.agents, reference.weights, reference.point)
    require_curvature(modes)
    q = problem.mu * reference.p if reference.q is None else reference.q
    approximation, rate = first_order(modes, q, alone=reference.kind == "own")
    start = first_iterate(problem, label)
    initial = float(np.mean(np.sum(abs(reference.point - start) ** 2, axis=1)))
    if problem.motion:
        initial += float(np.sum(abs(problem.motion.jump) ** 2))
    decay = rate ** (1 / (1 + problem.links_of(label).longest_delay)) if 0 < rate < 1 else 0.9
    prediction = Prediction(modes=modes, transients=transients(initial, approximation.msd.mean(), decay))
    try:
        require_covered(problem, label)
        gradients = len(problem.calls[label]) - len(problem.exchanges(label))
        is_plain = not problem.links_of(label) and len(phases_of(problem, label)) == 1 and gradients == 1
        if is_plain and reference.q is not None:
            prediction = replace(prediction, first_order=approximation, rate=rate if 0 < rate < 1 else None)
        if system := linear_system(problem, label, modes, reference.p):
            prediction, bias, decay = with_moments(prediction, system, modes)
        elif is_plain:
            prediction, bias, decay = with_probes(
                prediction, probed(problem, label, modes, reference.p, q, thorough)
            )
        else:
            raise NoTheory(
                "The network is too large for the theory of this setting.", COMPARE + "use fewer agents."
            )
        if (
            reference.q is None
            and not (problem.cost.shares_minimiser or prediction.exact)
            and prediction.lyapunov
        ):
            note = "Its limit is unknown, and the theory of this cost holds only near the limit."
            prediction = Prediction(modes=modes, transients=prediction.transients)
            raise NoTheory(note, COMPARE + "state the strategy's influence.")
    except NoSteadyState:
        note = "Noise reaches a quantity that the step should conserve."
        return unstable(Prediction(modes=modes), note, "Check the step, or use perfect links.")
    except NoTheory as reason:
        return replace(prediction, note=reason.note, advice=reason.advice)
    if prediction.stable is False:
        return replace(prediction, note=f"{prediction.note}{overshooting_rows(problem)}")
    assert bias is not None and prediction.squared_bias is not None
    level = (prediction.best or approximation).msd.mean()
    return replace(
        prediction,
        to_own=None if own is None else to_own(modes, bias, own),
        transients=transients(initial, level, decay, prediction.squared_bias.mean()),
        # B holds neither a start of the strategy's own, nor the rounds before a late link's first message.
        moments=None if start.any() or problem.links_of(label).delay else prediction.moments,
    )


class NoSteadyState(Exception):
    pass


def require_curvature(modes: Modes) -> None:
    spend_on(modes.risk, 5)
    values = np.linalg.eigvalsh(modes.risk)
    if not (values.min(axis=(0, 2)) > 1e-13 * values.max(axis=(0, 2))).all():
        raise NoTheory("The cost is not strongly convex.", COMPARE + "add a small ridge term.")


def require_covered(problem: Problem, label: str) -> None:
    if broken := problem.broken_invariant(label):
        raise NoTheory(broken, COMPARE + "use perfect links.")
    if not problem.links_of(label).has_theory:
        note = "No theory covers gossip, bursts, link failures, quantisation, absent agents or events."
        raise NoTheory(note, COMPARE + "run without those.")
    if problem.experiment.mu_decay:
        note = "With a decaying step size there is no steady state to predict."
        raise NoTheory(note, "Read the curve, or remove mu_decay.")
    if problem.motion:
        raise NoTheory("No theory covers a model that moves.", COMPARE + "remove cost.drift and cost.jump.")
    if not is_linear(problem.strategies[label], problem.cost.dim, problem.cost.dtype):
        note = "No theory covers a step that is not linear, or that changes with the round."
        raise NoTheory(note, COMPARE + 'add a linear strategy, such as "atc".')


def first_iterate(problem: Problem, label: str) -> np.ndarray:
    """(1, dim)"""
    zero = np.zeros((1, problem.cost.dim, 1), problem.cost.dtype)
    return copy.deepcopy(problem.strategies[label]).init(Rehearsal(), zero)["w"][..., 0]


def transients(
    initial: float, level: float, decay: float, squared_bias: float = 0.0
) -> tuple[Transient, ...]:
    """From the MSD at the start and in the end, and the factor by which their gap shrinks at its slowest."""
    level, decay = max(float(level), ROUNDING * initial, 1e-300), min(max(decay, 0.5), 1 - 1e-15)
    # A mean error that is still decaying adds to the bias, and their cross term decays half as fast.
    cross = 2 * math.sqrt(squared_bias * (initial + squared_bias))
    return Transient(max(initial / level, 1), decay), Transient(
        cross / level, min(math.sqrt(decay), 1 - 1e-15)
    )


def to_own(modes: Modes, bias: np.ndarray, own: np.ndarray) -> np.ndarray:
    assert modes.basis
    gap = modes.basis.into(own) - modes.target
    return trace(outer(gap - 2 * bias, gap))


def phases_of(problem: Problem, label: str) -> list[dict]:
    """The weights of a cycle of rounds. A strategy that sends nothing has no cycle."""
    return problem.weights[label] if problem.exchanges(label) else problem.weights[label][:1]


def behaves_as(strategy: Strategy, kind: type[Strategy]) -> bool:
    """A subclass may change any part of the recursion."""
    methods = all(getattr(type(strategy), name) is getattr(kind, name) for name in ("step", "weights"))
    return methods and strategy.is_reference


def linear_system(problem: Problem, label: str, modes: Modes, p: np.ndarray) -> System | None:
    """The strategy's system, or None if it is too large to solve densely."""
    strategy, mu = problem.strategies[label], problem.mu
    if behaves_as(strategy, NonCooperative):
        return pooled(mu, modes, size=1)
    if behaves_as(strategy, Centralized):
        return pooled(mu / problem.agents, modes, size=problem.agents)
    count, agents, m, _ = modes.H.shape
    links, phases = problem.links_of(label), phases_of(problem, label)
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
    return Moments(system, modes, is_exact=bool(modes.noise) and not system.reuses_data)


def unstable(prediction: Prediction, note: str, advice: str = LOWER_MU) -> Prediction:
    """With no steady state, no formula for one means anything."""
    is_quadratic = bool(prediction.modes and prediction.modes.noise)
    nothing = replace(prediction, first_order=None, rate=None, transients=())
    return replace(nothing, stable=False, unbounded=is_quadratic, note=note, advice=advice)


Solved = tuple[
    Prediction, np.ndarray | None, float
]  # with the mean error, and the transient's factor per round


def work_of(system: System, modes: Modes) -> float:
    """Doubling is some thirty times slower than the spectral route. Links add rows to E."""
    count, agents, m, _ = modes.H.shape
    _, watched, n = system.E.shape
    return count * max(
        (agents * m) ** 3, n**2 * watched / 3, 27 * n**3 if system.B.route == "doubling" else 0
    )


def with_moments(prediction: Prediction, system: System, modes: Modes) -> Solved:
    radius = system.B.radius
    prediction = replace(
        prediction,
        radius=radius,
        stable_in_mean=radius < EDGE,
        route=system.B.route,
        work=work_of(system, modes),
    )
    if not prediction.stable_in_mean:
        return (
            unstable(prediction, f"Unstable in the mean: the spectral radius of B is {radius:.4g}."),
            None,
            1,
        )
    lyapunov, finest = Moments(system, modes, is_exact=False), finest_moments(system, modes)
    prediction = replace(prediction, squared_bias=trace(lyapunov.squared_bias))
    if (gain := finest.gain(enough=0.1)) >= 1:
        note = f"Unstable in the mean square: the noise feeds back with a gain of {gain:.3g}."
        return unstable(prediction, note), None, 1
    systems, n, inputs = system.Q.shape
    has_curve = finest.is_exact and systems * n * inputs * max(n, inputs // n, 100) <= CURVE_WORK
    prediction = replace(
        prediction,
        stable=True if finest.is_exact else None,
        lyapunov=lyapunov.performance,
        exact=finest.performance if finest.is_exact else None,
        moments=finest if has_curve else None,
    )
    if finest.is_exact and not prediction.exact:
        note = "It is so near the edge of stability that its steady state is out of reach."
        prediction = replace(prediction, lyapunov=None, note=note, advice=LOWER_MU)
    return prediction, lyapunov.over_phases(lyapunov.bias), 1 - (1 - radius**2) * (1 - gain)


def with_probes(prediction: Prediction, found: Probed | None) -> Solved:
    if found is None:
        note = "The network is too large for the Lyapunov equation at a step size that settles so slowly."
        raise NoTheory(note, THOROUGH)
    prediction = replace(
        prediction, route=found.route, radius=found.radius, stable_in_mean=found.stable_in_mean
    )
    if found.bias is None:
        return unstable(prediction, "Unstable in the mean."), None, 1
    if found.stable is False:
        return (
            unstable(prediction, "Unstable in the mean square: the noise feeds back with a gain above 1."),
            None,
            1,
        )
    checked = "" if found.stable else ", and stability is established in the mean only"
    prediction = replace(
        prediction,
        stable=found.stable,
        lyapunov=found.lyapunov,
        squared_bias=trace(outer(found.bias, found.bias)),
        note=f"Too large for the exact theory: the Lyapunov value is sampled{checked}.",
    )
    return prediction, found.bias, found.decay
