"""Predicts one strategy, by the fastest route that the problem's structure allows."""

import copy
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import Modes, outer, trace
from adaptnet.agents.made_up_agent import MadeUpAgent
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory.coverage import COMPARE, overshooting_rows, require_covered, require_curvature
from adaptnet.analysis.theory.dense.moments import Moments
from adaptnet.analysis.theory.dense.route import (
    NoSteadyState,
    finest_moments,
    linear_system,
    phases_of,
    work_of,
)
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.estimate import first_order
from adaptnet.analysis.theory.prediction import Prediction, Transient
from adaptnet.analysis.theory.sampled.probes import Probed, probed
from adaptnet.budget import THOROUGH
from adaptnet.errors import NoTheory
from adaptnet.experiment.problem import Problem

CURVE_WORK = 1e8  # up to which the exact curve takes a second or two
EDGE = 1 - 1e-13  # a spectral radius above this cannot be told from 1
ROUNDING = 1e-24  # of the initial MSD: below this, double precision decides the error
LOWER_MU = "Lower mu."


def predict_strategy(
    problem: Problem, label: str, reference: Reference, own: np.ndarray | None = None, thorough: bool = False
) -> Prediction:
    """`own` are the agents' own minimisers, if they differ. `thorough` spends more on a theory that is sampled.

    Raises NoTheory if nothing at all can be said.
    """
    assert reference.point is not None
    modes = problem.cost.modes(problem.agents, reference.weights, reference.point)
    require_curvature(modes)
    q = problem.mu * reference.p if reference.q is None else reference.q
    approximation, rate = first_order(modes, q, alone=reference.kind == "own")
    start = own_start(problem, label)
    initial = float(np.mean(np.sum(abs(reference.point - start - problem.initial) ** 2, axis=1)))
    if problem.cost.motion:
        initial += float(np.sum(abs(problem.cost.motion.jump) ** 2))
    decay = rate ** (1 / (1 + problem.links_of(label).longest_delay)) if 0 < rate < 1 else 0.9
    # First order knows nothing of an update that sets its own pace.
    is_paced = problem.recursions[label].updates and reference.q is None
    guess = () if is_paced else transients(initial, approximation.msd.mean(), decay)
    prediction = Prediction(modes=modes, transients=guess)
    try:
        require_covered(problem, label)
        gradients = len(problem.schedules[label].calls) - len(problem.exchanges(label))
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
    # B holds neither a start of the strategy's own, nor the rounds before a late link's first message, nor the
    # round in which a fusion centre brings different starts together.
    is_merged = len(problem.initial) > 1 and problem.strategies[label].relays
    has_curve = not (start.any() or problem.links_of(label).delay or is_merged)
    return replace(
        prediction,
        note=" ".join(filter(None, [prediction.note, problem.cost.assumption])) or None,
        to_own=None if own is None else to_own(modes, bias, own),
        transients=transients(initial, level, decay, prediction.squared_bias.mean()),
        moments=prediction.moments if has_curve else None,
    )


def own_start(problem: Problem, label: str) -> np.ndarray:
    """What the strategy makes of a first iterate of zero, as (1, dim)."""
    agent = MadeUpAgent(range(1), range(1), problem.cost.dim, problem.cost.dtype)
    return copy.deepcopy(problem.strategies[label]).init(agent, agent.zeros())["w"][..., 0]


def transients(
    initial: float, level: float, decay: float, squared_bias: float = 0.0
) -> tuple[Transient, ...]:
    """From the MSD at the start and in the end, and the factor by which their gap shrinks at its slowest."""
    level = max(float(level), ROUNDING * initial, 1e-300)
    decay = min(max(decay, 0.5), 1 - 1e-15)
    # A mean error that is still decaying adds to the bias, and their cross term decays half as fast.
    cross = 2 * math.sqrt(squared_bias * (initial + squared_bias))
    return Transient(max(initial / level, 1), decay), Transient(
        cross / level, min(math.sqrt(decay), 1 - 1e-15)
    )


def to_own(modes: Modes, bias: np.ndarray, own: np.ndarray) -> np.ndarray:
    assert modes.basis
    gap = modes.basis.into(own) - modes.target
    return trace(outer(gap - 2 * bias, gap))


def unstable(prediction: Prediction, note: str, advice: str = LOWER_MU) -> Prediction:
    """With no steady state, no formula for one means anything."""
    is_quadratic = bool(prediction.modes and prediction.modes.noise)
    nothing = replace(prediction, first_order=None, rate=None, transients=())
    return replace(nothing, stable=False, unbounded=is_quadratic, note=note, advice=advice)


class Solved(NamedTuple):
    prediction: Prediction
    bias: np.ndarray | None = None  # the mean error, if it is stable
    decay: float = 1.0  # the transient's factor per round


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
        return Solved(
            unstable(prediction, f"Unstable in the mean: the spectral radius of B is {radius:.4g}.")
        )
    lyapunov = Moments(system, modes, is_exact=False)
    finest = finest_moments(system, modes)
    prediction = replace(prediction, squared_bias=trace(lyapunov.squared_bias))
    if (gain := finest.gain(enough=0.1)) >= 1:
        note = f"Unstable in the mean square: the noise feeds back with a gain of {gain:.3g}."
        return Solved(unstable(prediction, note))
    systems, n, inputs = system.Q.shape
    has_curve = finest.is_exact and systems * n * inputs * max(n, inputs // n, 100) <= CURVE_WORK
    prediction = replace(
        prediction,
        stable=True if finest.is_exact else None,
        lyapunov=lyapunov.performance,
        exact=finest.performance if finest.is_exact else None,
        disagreement=finest.disagreement,
        moments=finest if has_curve else None,
    )
    if finest.is_exact and not prediction.exact:
        note = "It is so near the edge of stability that its steady state is out of reach."
        prediction = replace(prediction, lyapunov=None, note=note, advice=LOWER_MU)
    return Solved(prediction, lyapunov.over_phases(lyapunov.bias), 1 - (1 - radius**2) * (1 - gain))


def with_probes(prediction: Prediction, found: Probed | None) -> Solved:
    if found is None:
        note = "The network is too large for the Lyapunov equation at a step size that settles so slowly."
        raise NoTheory(note, THOROUGH)
    prediction = replace(
        prediction, route=found.route, radius=found.radius, stable_in_mean=found.stable_in_mean
    )
    if found.bias is None:
        return Solved(unstable(prediction, "Unstable in the mean."))
    if found.stable is False:
        return Solved(
            unstable(prediction, "Unstable in the mean square: the noise feeds back with a gain above 1.")
        )
    checked = "" if found.stable else ", and stability is established in the mean only"
    prediction = replace(
        prediction,
        stable=found.stable,
        lyapunov=found.lyapunov,
        squared_bias=trace(outer(found.bias, found.bias)),
        note=f"Too large for the exact theory: the Lyapunov value is sampled{checked}.",
    )
    return Solved(prediction, found.bias, found.decay)
