"""What a measured curve shows by itself, with no theory: its trend, its level and its rate."""

import math
from typing import NamedTuple

import numpy as np

from adaptnet.analysis.steady import (
    ENOUGH_TRIALS,
    Level,
    Trend,
    level_of,
    quantile,
    trend_of,
)
from adaptnet.experiment.measurement import Curves, Sums
from adaptnet.experiment.plan import PER_PART, Recording
from adaptnet.experiment.problem import Problem

ROUNDING = 1e-24  # of the initial MSD: below this, double precision decides the error
BLOWN_UP = 1e6  # times the initial MSD
WIDE = 0.46  # 2 dB, for an interval
HEAVY = 0.5  # the scatter of the stretches at which rare bursts may carry much of the mean
ERRATIC = 2  # and that at which they do, so that the mean may not even exist


class Reading(NamedTuple):
    """What one curve shows by itself."""

    trend: Trend
    level: Level | None  # None unless it is flat
    has_diverged: bool
    initial: float  # the MSD at the start, with whatever a moving model or an attack adds
    steady_from: int | None = None  # how many rounds are left out of the level

    @property
    def floor(self) -> float:
        return floor_of(self.initial)


def read(problem: Problem, curves: Curves, index: int) -> Reading:
    curve = curves.msd[index]
    sums = as_trials(problem, curves.msd_sums[index])
    recording = curves.recording
    initial = float(curve[: 1 + problem.links.longest_delay].max())
    initial = max(
        initial, float(np.mean(np.sum(abs(problem.initial) ** 2, axis=1)))
    )  # it may start on target
    if motion := problem.cost.motion:
        initial += float(
            np.sum(abs(motion.jump) ** 2) + motion.variance * problem.cost.dim * recording.rounds
        )
    if attack := problem.links.attack:
        initial += attack.size**2 * problem.cost.dim
    floor = floor_of(initial)
    if not np.isfinite(sums.by_trial[1:]).all() or not curve[-1] <= BLOWN_UP * initial + floor:
        return Reading(Trend("rising"), None, True, initial)
    # Random links or a combiner keep disturbing a broken invariant, and nothing restores it.
    label = list(problem.strategies)[index % len(problem.strategies)]
    links = problem.links_of(label)
    is_disturbed = links.is_random or links.has_timeout or links.attack or problem.recursions[label].combiner
    is_suspect = bool(is_disturbed and problem.broken_invariant(label))
    trend = trend_of(sums, floor, is_suspect)
    if trend.course == "flat" and recording.rounds < problem.hidden_rounds(label):
        trend = Trend("too short")
    if trend.course != "flat":
        return Reading(trend, None, False, initial)
    steady_from = int(recording.stretch_ends[trend.first_part * PER_PART - 1])
    return Reading(trend, level_of(sums, trend.first_part, floor), False, initial, steady_from)


def floor_of(initial: float) -> float:
    return ROUNDING * initial + 1e-300


def as_trials(problem: Problem, sums: Sums) -> Sums:
    """Trials that are all one, or that share the ups and downs of one schedule, count as one."""
    if problem.cost.is_in_order and not np.ptp(sums.by_trial, axis=1).any():
        return sums._replace(by_trial=sums.by_trial[:, :1])
    if problem.links.has_timeout:
        return sums._replace(by_trial=sums.by_trial.mean(1, keepdims=True))
    return sums


def level_over(curves: Curves, strategy: int, is_chosen: np.ndarray, trials: int) -> Level | None:
    """Of rounds that have no sums of their own. Its error is that of one round, which is the most that it can be."""
    mean = float(curves.msd[strategy, is_chosen].mean())
    if trials < ENOUGH_TRIALS or not mean:
        return None
    stderr = float(curves.msd_spread[strategy, is_chosen].mean()) / math.sqrt(trials - 1)
    reach = quantile(trials - 1) * stderr / mean
    return Level(mean, stderr, reach, reach, np.empty(0), 0.0)


def is_erratic(level: Level, recording: Recording) -> bool:
    """Also if "auto" has run out of rounds, and bursts still keep the interval wide."""
    stays_wide = recording.spare is not None and recording.spare <= 0 and level.above > WIDE
    return level.scatter > (HEAVY if stays_wide else ERRATIC)


def measured_rate(rounds: np.ndarray, curve: np.ndarray, level: float) -> float | None:
    """The factor per round by which the MSD falls, over the later half of its way down to 15 dB above `level`.

    By then the fast modes have gone, and the noise does not yet show.
    """
    end = int(np.argmin(np.append(curve > 30 * level, False)))
    if end < 6:
        return None
    slope, _ = np.polyfit(rounds[end // 2 : end], np.log(curve[end // 2 : end] - level), 1)
    return float(np.exp(slope))
