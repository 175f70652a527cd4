"""Predicts one strategy: its steady state if it has one, and its course from the start."""

import copy
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from adaptnet.agents.costs.modes import Modes, outer, trace
from adaptnet.agents.made_up_agent import MadeUpAgent
from adaptnet.analysis.influence import influence
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory.coverage import COMPARE, overshooting_rows, require_covered, require_curvature
from adaptnet.analysis.theory.dense.course import Course
from adaptnet.analysis.theory.dense.route import (
    NoSteadyState,
    linear_system,
    phases_of,
)
from adaptnet.analysis.theory.dense.scheduled import ScheduledCourse
from adaptnet.analysis.theory.estimate import first_order
from adaptnet.analysis.theory.nonlinear.course import fitted_course
from adaptnet.analysis.theory.nonlinear.linear_part import LinearPart, linear_part
from adaptnet.analysis.theory.nonlinear.route import linearised
from adaptnet.analysis.theory.prediction import Prediction, Transient
from adaptnet.analysis.theory.routes import Solved, is_plain, solved, unstable
from adaptnet.errors import NoTheory
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.problem import Problem

ROUNDING = 1e-24  # of the initial MSD: below this, double precision decides the error
MOST_GROWTH = 100  # of the MSD during events, for a strategy to be called stable


def predict_strategy(
    problem: Problem,
    label: str,
    reference: Reference,
    own: np.ndarray | None = None,
    thorough: bool = False,
    activity: Activity | None = None,
) -> Prediction:
    """`own` are the agents' own minimisers, if they differ. `thorough` spends more on a theory that is sampled.

    `activity` tells the agents' pace, if there is a timeout. Raises NoTheory if nothing at all can be said.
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
    decay = guessed_decay(problem, label, rate)
    if activity:
        decay **= max(activity.steps.mean(), 1) / activity.rounds
    # First order knows nothing of an update that sets its own pace.
    is_paced = problem.recursions[label].updates and reference.q is None
    guess = () if is_paced else transients(initial, approximation.msd.mean(), decay)
    prediction = Prediction(modes=modes, transients=guess)
    try:
        if problem.links.attack:
            raise NoTheory("No theory covers an attack.", COMPARE + "run without it.")
        if activity:
            return along_a_schedule(prediction, problem, label, has_own_start=bool(start.any()))
        part = linear_part(problem, label)
        # A start of the strategy's own is not known in the modes' coordinates, and a linearisation holds only late.
        has_course = modes.noise and not start.any() and part.problem is problem
        course = Course(problem, label, modes) if has_course else None
        if broken := problem.broken_invariant(label):
            require_no_drift(problem, label, modes, reference)
            raise NoTheory(broken, COMPARE + "use perfect links and no combiner.")
        require_covered(part.problem, label)
        if note := why_unsteady(problem, label):
            if (part.updates or not modes.noise) and not start.any() and part.holds_from_the_start:
                course = fitted_course(part.problem, label, part.updates, reference)
            return replace(prediction, note=note, advice="Read the curve.", course=course)
        if is_plain(problem, label) and reference.q is not None:
            prediction = replace(prediction, first_order=approximation, rate=rate if 0 < rate < 1 else None)
        prediction, bias, decay = steady_state(prediction, part, label, reference, q, decay, thorough)
    except NoSteadyState:
        note = "Noise reaches a quantity that the step should conserve, so it has no steady state."
        return unstable(Prediction(modes=modes), note, "Check the step, or use perfect links.")
    except NoTheory as reason:
        return replace(prediction, note=reason.note, advice=reason.advice)
    if prediction.stable is False:
        return replace(prediction, note=f"{prediction.note}{overshooting_rows(problem)}")
    assert bias is not None and prediction.squared_bias is not None and prediction.modes
    level = (prediction.best or approximation).msd.mean()
    prediction = replace(
        prediction,
        note=" ".join(filter(None, [prediction.note, problem.cost.assumption])) or None,
        to_own=None if own is None else to_own(prediction.modes, bias, own),
        transients=transients(initial, level, decay, prediction.squared_bias.mean()),
    )
    if course and prediction.route == "paths" and not problem.links_of(label).events:
        return replace(prediction, course=replace(course, settling=prediction.rounds_to_settle))
    if not (course and prediction.exact):
        return replace(
            prediction, course=None, stable=None if problem.links_of(label).events else prediction.stable
        )
    if changes_with_the_round(problem, label):
        prediction = replace(prediction, course=replace(course, settling=prediction.rounds_to_settle))
    return through_events(prediction, problem, initial) if problem.links_of(label).events else prediction


def along_a_schedule(prediction: Prediction, problem: Problem, label: str, has_own_start: bool) -> Prediction:
    modes = prediction.modes
    assert modes
    require_covered(problem, label)
    links = problem.links_of(label)
    if not modes.noise or has_own_start or links.noise_variance or links.bits:
        raise NoTheory(
            "With a timeout, the theory covers only least squares, over links without noise or quantisation, and from "
            "the experiment's own start.",
            "The measurement stands on its own.",
        )
    note = "With a timeout the theory follows the curve along the schedule, for up to about 100 agents."
    return replace(
        prediction,
        note=note,
        advice="Read the curve.",
        course=ScheduledCourse(problem, label, modes, prediction.rounds_to_settle or problem.horizon),
    )


def guessed_decay(problem: Problem, label: str, rate: float) -> float:
    """The transient's factor per round, from the first-order rate."""
    return rate ** (1 / (1 + problem.links_of(label).longest_delay)) if 0 < rate < 1 else 0.9


def steady_state(
    prediction: Prediction,
    part: LinearPart,
    label: str,
    reference: Reference,
    q: np.ndarray,
    decay: float,
    thorough: bool,
) -> Solved:
    problem = part.problem
    assert prediction.modes
    # A quantiser works on the original axes, which a fit knows and some costs' modes do not.
    lacks_axes = problem.links_of(label).bits and not prediction.modes.basis
    # The modes of a cost that is not quadratic hold only near the reference, and the limit may lie elsewhere.
    may_leave = reference.q is None and not (problem.cost.shares_minimiser or prediction.modes.noise)
    if not (part.updates or lacks_axes or may_leave):
        return solved(prediction, problem, label, reference, q, decay, thorough)
    linear_q = influence(problem, label).q
    q = q if linear_q is None else linear_q

    def solve(modes: Modes) -> Solved:
        _, rate = first_order(modes, q, alone=reference.kind == "own")
        decay = guessed_decay(problem, label, rate)
        return solved(
            Prediction(modes=modes), problem, label, reference, q, decay, thorough, is_one_of_many=True
        )

    return linearised(problem, part.updates, reference, solve)


def why_unsteady(problem: Problem, label: str) -> str | None:
    if problem.setups[label].decay:
        return "With a decaying step size there is no steady state to predict."
    if problem.ends_disturbed(label):
        return "Under an event that does not end, the level depends on the rounds before it."
    return None


def changes_with_the_round(problem: Problem, label: str) -> bool:
    links = problem.links_of(label)
    jumps = problem.cost.motion and problem.cost.motion.jump_round >= 0
    # A centre brings the starts together.
    is_merged = len(problem.initial) > 1 and problem.strategies[label].relays
    return bool(links.events or links.delay or jumps or is_merged or len(phases_of(problem, label)) > 1)


def require_no_drift(problem: Problem, label: str, modes: Modes, reference: Reference) -> None:
    """Raise NoSteadyState if noise that never ceases reaches what a broken invariant should have kept."""
    with suppress(NoTheory):
        require_covered(problem, label)
        if modes.S.any(axis=(0, 2, 3)).all() and not why_unsteady(problem, label):
            linear_system(problem, label, modes, reference.p)


def through_events(prediction: Prediction, problem: Problem, initial: float) -> Prediction:
    """A network that is stable when whole may blow up while it is split."""
    assert prediction.course and prediction.exact
    curves = prediction.course.curves(1, max(problem.last_change, 1))
    level = prediction.exact.msd.mean()
    if curves is None or not curves[0].max() <= MOST_GROWTH * max(initial, level):
        return replace(prediction, stable=None)
    (size, factor), cross = prediction.transients
    return replace(prediction, transients=(Transient(max(size, curves[0, -1] / (level or 1)), factor), cross))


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
