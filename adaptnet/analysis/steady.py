"""Whether a curve has settled, and at what level. This is decided from the curve alone.

Each trial's later stretches are compared with its own earlier ones, on a log scale. So a spread that grows
across the trials cannot hide growth.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from adaptnet.experiment.measurement import Sums
from adaptnet.experiment.plan import PARTS, PER_PART, STRETCHES

CONFIDENCE = 0.999  # of every interval, and of every change that is called real
ENOUGH_TRIALS = 8  # with fewer, the noise is judged along the rounds
NEGLIGIBLE = 0.005  # a change of 0.02 dB
SLOW_CHANGE = 0.04  # kept up, it moves a run six times as long by about 1 dB
HALF = PARTS // 2
QUARTERS = [slice(i * STRETCHES // 4, (i + 1) * STRETCHES // 4) for i in range(4)]
LAST_HALF = slice(STRETCHES // 2, None)


class Change(NamedTuple):
    """In the natural logarithm of a curve."""

    size: float
    margin: float  # what chance explains

    def exceeds(self, least: float) -> bool:
        return abs(self.size) > max(self.margin, least)


class Trend(NamedTuple):
    course: Literal["flat", "falling", "rising", "undecided", "too short"]
    decibels: float = 0.0  # from the second quarter of the run to the last
    first_part: int = 0  # of the steady state, if it is flat


class Level(NamedTuple):
    """A steady state."""

    mean: float
    stderr: float
    below: float  # how far the confidence interval reaches, in the logarithm
    above: float
    per_agent: np.ndarray
    scatter: float  # of a trial's stretches about that trial's own mean, relative to the mean of all


def quantile(freedom: float) -> float:
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


def trend_of(sums: Sums, floor: float, is_suspect: bool = False) -> Trend:
    """Below `floor`, rounding decides the error. A suspect curve is flat only if slow growth is ruled out."""
    if not sums.counts.all():
        return Trend("too short")
    cells = sums.by_trial / sums.counts[:, None] + floor
    logs = np.log(cells)
    earlier = change(logs, QUARTERS[1], QUARTERS[2])
    later = change(logs, QUARTERS[2], QUARTERS[3])
    decibels = 10 / math.log(10) * (earlier.size + later.size)
    # However small, a change that does not slow down has no end in sight.
    creeps = earlier.exceeds(1e-9) and later.exceeds(1e-9) and later.size / earlier.size > 0.5
    growth = change(logs, QUARTERS[1], LAST_HALF)
    if growth.size > 0 and growth.exceeds(4 * NEGLIGIBLE):
        return Trend("rising", decibels)
    part = next((part for part in range(1, PARTS - 1) if is_flat_from(logs, part)), None)
    if creeps or part is None:
        return Trend("rising" if later.size > 0 and later.exceeds(0) else "falling", decibels)
    if is_suspect and may_change_slowly(cells, QUARTERS[1], LAST_HALF):
        return Trend("undecided", decibels)
    if is_unmixed(logs[part * PER_PART :]) and may_change_slowly(cells, *halves_from(part)):
        return Trend("undecided", decibels)
    # Where there are rounds to spare, one more part lets a transient that is lost in noise die out.
    return Trend("flat", decibels, part + 1 if part < HALF else part)


def halves_from(part: int) -> tuple[slice, slice]:
    first = part * PER_PART
    middle = (first + STRETCHES) // 2
    return slice(first, middle), slice(middle, None)


def is_unmixed(logs: np.ndarray) -> bool:
    """Whether the trials differ more from each other than each from itself: then their past still shows."""
    return bool(logs.mean(0).var() > logs.var(0).mean() + NEGLIGIBLE**2)


def may_change_slowly(cells: np.ndarray, early: slice, late: slice) -> bool:
    of_each = change(np.log(cells), early, late)
    of_the_mean = change(cells / cells[late].mean(), early, late)  # a few trials may carry it
    return max(abs(one.size) + one.margin / 2 for one in (of_each, of_the_mean)) > SLOW_CHANGE


def is_flat_from(logs: np.ndarray, part: int) -> bool:
    first = part * PER_PART
    halves = change(logs, *halves_from(part))
    onset = change(logs, slice(first, first + 1), slice(first + 1, None))
    if halves.exceeds(NEGLIGIBLE) or onset.exceeds(4 * NEGLIGIBLE):
        return False
    # A short window hides a slow change. It counts only at the end of a much faster one.
    arrival = change(logs, slice(first - 2 * PER_PART, first), slice(first, None)) if part > HALF else None
    return not arrival or arrival.size < -5 * max(halves.margin, NEGLIGIBLE)


def change(logs: np.ndarray, early: slice, late: slice) -> Change:
    """From values (stretch, trial)."""
    each = logs[late].mean(0) - logs[early].mean(0)
    trials = logs.shape[1]
    if trials >= ENOUGH_TRIALS:
        return Change(each.mean(), quantile(trials - 1) * each.std(ddof=1) / math.sqrt(trials))
    # Steps between neighbouring pairs of stretches show the noise. Their mean is the trend, and is left out.
    last = logs[min(max(early.start + PER_PART, 3 * PER_PART), 6 * PER_PART) :]
    pairs = (last[1:] + last[:-1]) / 2
    steps = pairs[2:] - pairs[:-2]
    variance = steps.var(0, ddof=1).mean() * (1 / len(logs[early]) + 1 / len(logs[late])) / trials
    return Change(each.mean(), quantile(trials * len(steps) / 2) * math.sqrt(variance))


def level_of(sums: Sums, first_part: int, floor: float = 0.0) -> Level | None:
    """The mean from this part on. None if nothing was measured in it."""
    by_trial = sums.by_trial[first_part * PER_PART :]
    counts = sums.counts[first_part * PER_PART :]
    if np.count_nonzero(counts) < 2:
        return None
    per_agent = sums.by_agent[first_part:].sum(0) / counts.sum()
    mean = float(per_agent.mean())
    trials = by_trial.shape[1]
    unit = mean + floor or 1.0
    cells = by_trial[counts > 0] / counts[counts > 0, None] / unit
    samples = independent_samples(cells)
    across = np.var(by_trial.sum(0) / counts.sum() / unit) / max(trials - 1, 1)
    along = cells.var() / (samples - 1)
    # A few trials may agree by chance, so their rounds are heard too. Estimating the correlation costs freedom.
    variance = across if trials >= 4 * ENOUGH_TRIALS else max(across, along)
    freedom = trials - 1 if trials >= ENOUGH_TRIALS else max(samples / 3, trials - 1, 2)
    error, scatter = math.sqrt(variance), math.sqrt(cells.var(0).mean())
    # Skewed values that happen to miss their peaks give a low mean and a small error (Johnson 1978).
    skewness = np.mean((cells - cells.mean()) ** 3) / (cells.std() ** 3 + 1e-300) / math.sqrt(samples)
    lean = max(skewness, 0) * (2 * quantile(math.inf) ** 2 + 1) / 6
    return Level(
        mean, unit * error, quantile(freedom) * error, (quantile(freedom) + lean) * error, per_agent, scatter
    )


def including(whole: Level, part: Level) -> Level:
    """A level that is another plus an offset may be too low by as much, though the offset hides that one's skew."""
    if not 0 < part.mean < whole.mean:
        return whole
    shortfall = part.mean * math.expm1(min(part.above, 300))
    return whole._replace(above=max(whole.above, math.log1p(shortfall / whole.mean)))


def independent_samples(cells: np.ndarray) -> float:
    """What values (stretch, trial) are worth, if each is correlated with the last as in an AR(1) process."""
    deviations = cells - cells.mean()
    if not (variance := np.mean(deviations**2)):
        return float(cells.size)
    correlation = np.mean(deviations[1:] * deviations[:-1]) / variance
    # The estimate is biased low, and a run stops early when it is low by chance. So add its own error too.
    correlation = np.clip(correlation + (1 + 3 * correlation) / cells.size + cells.size**-0.5, 0, 1)
    return float(max(cells.size * (1 - correlation) / (1 + correlation), cells.shape[1], 2))
