"""Sets a measurement beside its prediction, and says whether they agree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from adaptnet.analysis.settling import ROUNDING, leftover, steady_level
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.measurement import Measurement, Plan

CONFIDENCE = 0.999  # a correct simulation is said to disagree once in a thousand runs
LYAPUNOV_SLACK = 0.07  # 0.3 dB for the terms that eq. 11.178 leaves out, where no exact theory applies
MOST_LEFTOVER = 0.01  # of the transient, in a steady state
BLOWN_UP = 1e6  # times the larger of the initial and the predicted MSD
BATCHES = 8  # a single trial's standard error comes from this many stretches of its steady state


class Measured(NamedTuple):
    mean: float
    stderr: float | None
    samples: int
    per_agent: np.ndarray

    def margin(self) -> float:
        """The half-width of the confidence interval."""
        return float(stdtrit(self.samples - 1, (1 + CONFIDENCE) / 2) * self.stderr) if self.stderr else 0.0


@dataclass(frozen=True)
class Outcome:
    verdict: str
    msd: Measured | None = None  # None unless the run reached a steady state
    er: Measured | None = None
    rate: float | None = None


def measured(steady: np.ndarray, curve: np.ndarray) -> Measured:
    """From the steady state as (agent, trial), and the network's curve over the same rounds."""
    samples = steady.mean(0)
    if len(samples) == 1 and len(curve) >= BATCHES:
        samples = np.array([batch.mean() for batch in np.array_split(curve, BATCHES)])
    stderr = float(samples.std(ddof=1) / np.sqrt(len(samples))) if len(samples) > 1 else None
    return Measured(float(steady.mean()), stderr, len(samples), steady.mean(1))


def judge(prediction: Prediction, plan: Plan, measurement: Measurement, strategy: int) -> Outcome:
    curve, first = measurement.msd[strategy], int(plan.steady_from[strategy])
    scale = max(prediction.initial, steady_level(prediction))
    if prediction.stable is None and np.isfinite(curve).all():  # a jump or noisy links may dwarf any guess
        scale = max(
            scale, curve[: prediction.quiet_from + 10].max() if prediction.quiet_from else 0, curve[0]
        )
    # What is predicted to be unstable need not climb as far to be believed.
    if not curve.max() < scale * (100 if prediction.stable is False else BLOWN_UP):
        return Outcome("diverged")
    transient = leftover(prediction, first, plan.rounds)
    if not prediction.settles:
        return Outcome("no-theory")
    rate = measured_rate(plan.recorded, curve, steady_level(prediction))
    if prediction.stable is False or transient > MOST_LEFTOVER:
        return Outcome("unsettled", rate=rate)
    tail = curve[plan.recorded > first]
    msd = measured(measurement.steady[strategy], tail)
    er_curve, steady_er = excess_risk(prediction, plan, measurement, strategy)
    er = measured(steady_er, er_curve[plan.risk_rounds > first])
    if best := prediction.best:
        slack = transient + 3.3 * best.error + (0 if prediction.exact else LYAPUNOV_SLACK)
        expected = best.msd.mean()
        if abs(msd.mean - expected) <= msd.margin() + slack * expected + ROUNDING * prediction.initial:
            return Outcome("agrees", msd, er, rate)
    if is_drifting(tail, msd):
        return Outcome("unsettled", rate=rate)
    return Outcome("disagrees" if best else "no-theory", msd, er, rate)


def excess_risk(
    prediction: Prediction, plan: Plan, measurement: Measurement, strategy: int
) -> tuple[np.ndarray, np.ndarray]:
    """Its curve over the plan's risk rounds, and its steady state as (agent, trial)."""
    if callable(ratio := prediction.modes.excess_risk):
        return measurement.er[strategy], measurement.steady_er[strategy]
    every = plan.risk_stride // plan.stride
    with np.errstate(over="ignore"):
        return ratio * measurement.msd[strategy, every - 1 :: every], ratio * measurement.steady[strategy]


def measured_rate(rounds: np.ndarray, curve: np.ndarray, level: float) -> float | None:
    """The factor per round by which the MSD falls, over the later half of its way down to 15 dB above `level`.

    By then the fast modes have gone, and the noise does not yet show.
    """
    end = int(np.argmin(np.append(curve > 30 * level, False)))
    if end < 6:
        return None
    slope, _ = np.polyfit(rounds[end // 2 : end], np.log(curve[end // 2 : end] - level), 1)
    return float(np.exp(slope))


def is_drifting(tail: np.ndarray, msd: Measured) -> bool:
    """Whether the two halves of the supposed steady state differ by more than chance allows."""
    if len(tail) < 2:
        return True
    early, late = (half.mean() for half in np.array_split(tail, 2))
    by_chance = min(2 * msd.margin(), msd.mean) if msd.stderr else 0
    return bool(abs(early - late) > by_chance + MOST_LEFTOVER * msd.mean)
