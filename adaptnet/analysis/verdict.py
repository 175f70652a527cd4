"""Sets what was read from a strategy's curves beside its prediction."""

import math
from dataclasses import dataclass, replace

import numpy as np

from adaptnet.agents.costs.protocol import Risk
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.reading import (
    HEAVY,
    Reading,
    as_trials,
    is_erratic,
    level_over,
    measured_rate,
    read,
)
from adaptnet.analysis.reasons import (
    FOR_INVARIANT,
    MOVEMENTS,
    TOO_COARSE,
    TOO_CURVED,
    TOO_LARGE,
    TRY_AGAIN,
    against_blowing_up,
    ended_at,
    in_db,
    more_rounds,
    sentences,
    settled_at,
)
from adaptnet.analysis.steady import (
    HALF,
    Level,
    including,
    level_of,
)
from adaptnet.analysis.theory.prediction import SETTLED, Prediction
from adaptnet.experiment.measurement import Curves, Measurement
from adaptnet.experiment.plan import PER_PART
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.summary import Verdict

PLAINLY_GROWING = 100  # the same, for what is predicted to grow without bound
RUNAWAY = 1e10  # times the iterates, for another variable of a strategy whose invariant is broken
CLOSE = 0.115  # 0.5 dB: a small-step theory that is further off does not apply, whatever its own error allows


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict | None  # None for a model that has no minimiser to be judged by
    reason: str | None = None  # unless it agrees
    msd: Level | None = None  # None unless the run reached a steady state
    msd_own: Level | None = None
    er: Level | None = None
    disagreement: Level | None = None
    rate: float | None = None
    steady_from: int | None = None


def judge(forecast: Forecast, measurement: Measurement, strategy: int, risk: Risk | float) -> Outcome:
    problem = forecast.problem
    prediction = forecast.predictions[strategy]
    curves = measurement.curves
    label, curve = list(problem.strategies)[strategy], curves.msd[strategy]
    reading = read(problem, curves, strategy)
    point = forecast.references.strategies[label].point
    ended = ended_at(curve)
    cause = problem.broken_assumption(label, reading.has_diverged) or (
        prediction.stable is False and prediction.note
    )
    mend = prediction.advice if prediction.stable is False else FOR_INVARIANT if cause else None

    if reading.has_diverged or (prediction.unbounded and curve.max() > PLAINLY_GROWING * reading.initial):
        blown = (
            f"It blew up, and its MSD {ended}."
            if point is not None
            else "Its iterates blew up, or its loss turned NaN."
        )
        return Outcome("diverged", sentences(blown, cause, mend or against_blowing_up(problem, label)))
    if problem.broken_invariant(label) and (name := runaway(measurement.largest[strategy])):
        # Such as the mass of push-sum, which stalls the iterates long before it overflows.
        return Outcome(
            "diverged", sentences(f"Its MSD {ended}, but its variable {name} blew up.", cause, mend)
        )
    if point is None and problem.cost.is_model:
        return Outcome(None)
    if point is None:
        return Outcome("no-theory", sentences(prediction.note, prediction.advice))
    if problem.setups[label].decay:
        decays = f"With a decaying step size there is no steady state, and its MSD {ended}."
        unjudged = Outcome("no-theory", sentences(decays, cause, "Read the curve, or remove mu_decay."))
        return along_the_curve(unjudged, forecast, measurement, strategy, reading, HALF)
    if prediction.unbounded:
        return Outcome("unsettled", sentences(f"Its MSD {ended}, but its mean has no limit.", cause, mend))

    steady = steady_state(problem, curves, strategy, reading, risk)
    if not reading.level:
        moving = f"Its MSD {ended}, and {MOVEMENTS[reading.trend.course]}."
        longer = more_rounds(problem, prediction, curves, reading)
        return replace(steady, reason=sentences(moving, cause, mend or longer))
    if is_erratic(reading.level, curves.recording) and not prediction.stable:
        bursts = f"Its MSD {ended}, and its mean rests on rare bursts, so it may have no limit."
        return Outcome("unsettled", sentences(bursts, cause, mend or "Lower mu."), rate=steady.rate)
    if not prediction.best:
        note = prediction.note if prediction.note != cause else None
        reason = sentences(settled_at(reading.level, curve), cause, note, prediction.advice)
        unjudged = replace(steady, verdict="no-theory", reason=reason)
        return along_the_curve(unjudged, forecast, measurement, strategy, reading, reading.trend.first_part)
    return compared(steady, reading, forecast, measurement, strategy)


def along_the_curve(
    unjudged: Outcome,
    forecast: Forecast,
    measurement: Measurement,
    strategy: int,
    reading: Reading,
    first_part: int,
) -> Outcome:
    """With no steady state to predict, the mean of the later rounds is set beside that of the predicted curve."""
    curves = measurement.curves
    recording = curves.recording
    is_late = recording.recorded > recording.stretch_ends[first_part * PER_PART - 1]
    level = level_of(curves.msd_sums[strategy], first_part, reading.floor)
    if not (level and forecast.predictions[strategy].is_only_a_curve):
        return unjudged
    is_followed = ~np.isnan(forecast.exact_curves(strategy, recording)[0])
    if is_followed.any() and not is_followed.all():
        is_late = is_followed & (2 * recording.recorded > recording.recorded[is_followed][-1])
        if not (level := level_over(curves, strategy, is_late, forecast.problem.trials)):
            return unjudged

    def expected(feedback: bool) -> float:
        return float(forecast.exact_curves(strategy, recording, feedback)[0, is_late].mean())

    def gap(feedback: bool) -> float:
        return math.log((level.mean + reading.floor) / (expected(feedback) + reading.floor))

    if not math.isfinite(expected(True)):
        return unjudged
    unexplained = max(gap(True) - level.below, -gap(True) - level.above) - SETTLED
    course = forecast.predictions[strategy].course
    is_approximate = course and course.is_approximate and unexplained > 0
    neglected = forecast.neglected_share(strategy, measurement.w[strategy]) if is_approximate else 0
    if unexplained <= min(neglected, CLOSE):
        return replace(unjudged, verdict="agrees", reason=None)
    apart = f"Its later rounds have a mean of {in_db(level.mean)}, and the predicted curve has {in_db(expected(True))}."
    if unexplained <= neglected:
        return replace(
            unjudged, reason=sentences(unjudged.reason, apart, "That holds for small errors only.")
        )
    if gap(True) < 0 and gap(False) - gap(True) > CLOSE:  # much of it is the error's feedback
        rare = "Much of that comes from rare paths, which these trials may have missed."
        return replace(unjudged, reason=sentences(unjudged.reason, apart, rare))
    return replace(unjudged, verdict="disagrees", reason=sentences(apart, TRY_AGAIN))


def runaway(largest: dict[str, float]) -> str | None:
    limit = RUNAWAY * max(1, largest["w"])
    return next((name for name, size in largest.items() if not size <= limit), None)


def compared(
    steady: Outcome, reading: Reading, forecast: Forecast, measurement: Measurement, strategy: int
) -> Outcome:
    """The verdict on a steady state for which there is a prediction."""
    prediction = forecast.predictions[strategy]
    curves = measurement.curves
    assert prediction.best and reading.level and reading.steady_from
    curve = curves.msd[strategy]
    settled = settled_at(reading.level, curve)
    gap = unexplained_gap(prediction, reading, curves.recording.rounds)
    neglected = (
        forecast.neglected_share(strategy, measurement.w[strategy]) if gap and not prediction.exact else 0
    )
    if abs(gap) <= min(neglected, CLOSE):
        return replace(steady, verdict="agrees")
    predicted = f"The theory predicts {in_db(prediction.best.msd.mean())}"
    leftover = prediction.leftover(reading.steady_from, curves.recording.rounds)
    if neglected < abs(gap) and -min(leftover, 1e3) <= gap <= neglected + math.log1p(leftover):
        plateau = f"Its MSD {ended_at(curve)}, and looks flat. {predicted}, by way of a change too slow to show yet."
        return Outcome(
            "unsettled",
            sentences(plateau, more_rounds(forecast.problem, prediction, curves, reading)),
            rate=steady.rate,
        )
    if abs(gap) <= neglected:
        is_quantised = forecast.problem.links_of(list(forecast.problem.strategies)[strategy]).bits
        limit = TOO_COARSE if is_quantised else TOO_LARGE if prediction.neglected is None else TOO_CURVED
        return replace(steady, verdict="no-theory", reason=sentences(settled, f"{predicted} {limit}"))
    apart = f"{predicted}, which is further off than chance explains."
    return replace(steady, verdict="disagrees", reason=sentences(settled, apart, TRY_AGAIN))


def steady_state(
    problem: Problem, curves: Curves, strategy: int, reading: Reading, risk: Risk | float
) -> Outcome:
    """All that was measured. It is "unsettled" until it is judged."""
    curve = curves.msd[strategy]
    level = reading.level
    own = strategy + len(problem.strategies)
    msd_own = read(problem, curves, own).level if level and own < len(curves.msd) else None
    if level and msd_own:
        msd_own = including(msd_own, level)
    rate = measured_rate(curves.recording.recorded, curve, level.mean if level else curve.min())
    er = None
    if level and callable(risk):
        er = level_of(as_trials(problem, curves.er_sums[strategy]), reading.trend.first_part)
    elif level and not callable(risk) and not math.isnan(risk):
        er = level._replace(
            mean=risk * level.mean, stderr=risk * level.stderr, per_agent=risk * level.per_agent
        )
    disagreement = (
        level_of(as_trials(problem, curves.disagreement_sums[strategy]), reading.trend.first_part)
        if level
        else None
    )
    return Outcome("unsettled", None, level, msd_own, er, disagreement, rate, reading.steady_from)


def unexplained_gap(prediction: Prediction, reading: Reading, rounds: int) -> float:
    """The logarithm of measured over predicted, less what chance explains."""
    level = reading.level
    best = prediction.best
    assert level and best and reading.steady_from
    low = high = best.msd.mean()
    if level.scatter > HEAVY and prediction.lyapunov:
        # What the error's feedback adds comes in bursts, and a run may have seen none of the largest.
        low = min(low, prediction.lyapunov.msd.mean())
    transient = np.clip(prediction.leftover(reading.steady_from, rounds), SETTLED, 10 * SETTLED)
    slack = 3.3 * best.error + transient
    measured = level.mean + reading.floor
    over, under = (math.log(measured / (bound + reading.floor)) for bound in (high, low))
    return max(over - level.below - slack, 0) + min(under + level.above + slack, 0)
