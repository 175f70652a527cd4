"""The sentences that say why a verdict is not `agrees`, and what to change."""

import math

import numpy as np

from adaptnet.analysis.reading import (
    Reading,
)
from adaptnet.analysis.steady import (
    Level,
)
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.experiment.measurement import Curves
from adaptnet.experiment.problem import Problem

TOO_LARGE = "for small steps, and these are too large for that. Lower mu to compare."
TOO_CURVED = "by a linearisation, which leaves out too much here. Lower mu to compare."
TOO_COARSE = "for small steps and fine levels, and these are not. Raise links.quantisation_bits to compare."
TRY_AGAIN = "Try another seed: one correct run in a thousand does this. If it stays, please report it."
FOR_INVARIANT = 'Use perfect links and no combiner, or a strategy that relies on less, such as "atc".'
MOVEMENTS = {
    "falling": "was still falling",
    "rising": "was still rising",
    "undecided": "the trials and rounds are too few to rule out a slow change",
    "too short": "the rounds since the start or the last change are too few to tell more",
}


def against_blowing_up(problem: Problem, label: str) -> str:
    is_exposed = problem.links_of(label).attack and not problem.recursions[label].combiner
    return 'Give it a combiner, such as "median", or lower mu.' if is_exposed else "Lower mu."


def more_rounds(problem: Problem, prediction: Prediction, curves: Curves, reading: Reading) -> str:
    recording = curves.recording
    settling = prediction.rounds_to_settle
    if prediction.best and settling and recording.quiet_from + 2 * settling > recording.rounds:
        return f"The theory expects it to need {recording.quiet_from + 2 * settling:,} rounds. Give those, or raise mu."
    is_fixed = recording.spare is None and not problem.cost.is_in_order
    longer = 'Set rounds = "auto"' if is_fixed else f"Give more rounds than {recording.rounds:,}"
    if (clock := problem.experiment.clock) and clock.seconds:
        longer = "Raise or remove clock.seconds"
    return f"{longer}, or {'lower' if reading.trend.course == 'rising' else 'raise'} mu."


def ended_at(curve: np.ndarray) -> str:
    return f"ended at {in_db(curve[-1])}"


def settled_at(level: Level, curve: np.ndarray) -> str:
    return f"Its MSD settled at {in_db(level.mean)}, and {ended_at(curve)}."


def in_db(value: float) -> str:
    if not math.isfinite(value):
        return "infinity"
    return f"{10 * math.log10(value):.2f} dB" if value > 0 else "zero"


def sentences(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)
