"""Solves for a steady state, by the fastest route that the problem's structure allows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import Modes, outer, trace
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory.dense.moments import Moments
from adaptnet.analysis.theory.dense.route import (
    QUICK_WORK,
    finest_moments,
    linear_system,
    phases_of,
    require_moving_along,
    work_of,
)
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.analysis.theory.sampled.paths import sampled_paths
from adaptnet.analysis.theory.sampled.probes import Probed, probed
from adaptnet.budget import THOROUGH
from adaptnet.errors import NoTheory
from adaptnet.experiment.problem import Problem

CURVE_WORK = 1e8  # up to which the exact curve takes a second or two
EDGE = 1 - 1e-13  # a spectral radius above this cannot be told from 1
LOWER_MU = "Lower mu."


class Solved(NamedTuple):
    prediction: Prediction
    bias: np.ndarray | None = None  # the mean error, if it is stable
    decay: float = 1.0  # the transient's factor per round


def solved(
    prediction: Prediction,
    problem: Problem,
    label: str,
    reference: Reference,
    q: np.ndarray,
    decay: float,
    thorough: bool,
    is_one_of_many: bool = False,
) -> Solved:
    """By the first route that serves. One of many solutions takes fewer paths."""
    modes = prediction.modes
    assert modes
    if system := linear_system(problem, label, modes, reference.p):
        return with_moments(prediction, system, modes, thorough)
    if problem.cost.motion:
        require_moving_along(problem, label, modes)
    if is_plain(problem, label):
        return with_probes(prediction, probed(problem, label, modes, reference.p, q, thorough))
    # What a step conserves has modes that are slower than any path is long.
    may_sample = not problem.strategies[label].invariant
    effort = (5 if thorough else 1) / (4 if is_one_of_many else 1)
    if may_sample and (found := sampled_paths(problem, label, modes, decay, effort)):
        note = "No exact theory covers this setting, so the value is sampled, and stability is open."
        squared_bias = trace(outer(found.bias, found.bias))
        prediction = replace(
            prediction, route="paths", lyapunov=found.performance, squared_bias=squared_bias, note=note
        )
        return Solved(prediction, found.bias, decay)
    raise NoTheory(
        "No exact theory covers this setting at this size, and sampling found no steady state.", THOROUGH
    )


def is_plain(problem: Problem, label: str) -> bool:
    """Whether it is the book's case, once any events and jumps are over."""
    gradients = len(problem.schedules[label].calls) - len(problem.exchanges(label))
    drifts = problem.cost.motion and problem.cost.motion.variance
    is_fixed = not problem.links_of(label).between_events and len(phases_of(problem, label)) == 1
    return is_fixed and gradients == 1 and not drifts


def unstable(prediction: Prediction, note: str, advice: str = LOWER_MU) -> Prediction:
    """With no steady state, no formula for one means anything."""
    is_quadratic = bool(prediction.modes and prediction.modes.noise)
    nothing = replace(prediction, first_order=None, rate=None, transients=())
    return replace(nothing, stable=False, unbounded=is_quadratic, note=note, advice=advice)


def with_moments(prediction: Prediction, system: System, modes: Modes, thorough: bool) -> Solved:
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
        moments=finest if finest.is_exact and (thorough or prediction.work <= QUICK_WORK) else None,
        course=finest if has_curve else None,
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
