"""How long a run is. With `rounds = "auto"` the theory may propose a length, and the curves have the last word."""

import math
from dataclasses import replace

from adaptnet.analysis.reading import Reading
from adaptnet.analysis.steady import HALF
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.errors import InputError
from adaptnet.experiment.plan import Recording
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.experiment import MOST_ROUNDS

FIRST_ROUNDS = 1000  # where nothing proposes a length
STEPS = 10  # this many times 1/mu rounds are enough to settle if the cost curves like |w|^2
DOUBTFUL_ROUNDS = 10**6
SCORE_POINTS, FEW_SCORE_POINTS = 100, 20
LARGE_MODEL = 100_000  # parameters
SPARE_DOUBLINGS = 4
PRECISE = math.log(10) / 10  # the interval reaches no further than 1 dB
STEEP_DB = -8  # faster than any usual power of the round, so that the fall must end


def proposed_rounds(problem: Problem, predictions: list[Prediction]) -> int:
    """For "auto", twice the predicted time to settle after the last change, rounded up to two digits."""
    changes = problem.last_change
    if not is_open_ended(problem):
        return problem.horizon
    lengths = [2 * (one.rounds_to_settle or MOST_ROUNDS) for one in predictions]
    needed = changes + max(length if changes + length <= MOST_ROUNDS else FIRST_ROUNDS for length in lengths)
    needed = max(needed, *(2 * problem.hidden_rounds(label) for label in problem.strategies))
    unit = 10 ** max(2, len(str(needed)) - 2)
    falling = max(
        int(20 * one.decay.after) if one.decay else 0 for one in problem.setups.values()
    )  # never settles
    return min(max(-(-needed // unit) * unit, falling), MOST_ROUNDS)


def rough_rounds(problem: Problem) -> float:
    return STEPS / min(one.mu.mean() for one in problem.setups.values())


def is_open_ended(problem: Problem) -> bool:
    return problem.rounds is None and not problem.cost.is_in_order


def may_never_end(problem: Problem) -> bool:
    return is_open_ended(problem) and rough_rounds(problem) > DOUBTFUL_ROUNDS


def require_an_end(problem: Problem, predictions: list[Prediction]) -> None:
    """Refuse a tiny step size that cannot settle within the limit. The theory alone refuses nothing."""
    lengths = [2 * one.rounds_to_settle for one in predictions if one.rounds_to_settle]
    if may_never_end(problem) and (rounds := max(lengths, default=rough_rounds(problem))) > MOST_ROUNDS:
        raise InputError(
            f'rounds = "auto" would take {rounds:.2g} rounds to settle, and the limit is {MOST_ROUNDS:,}. '
            "Raise mu, or give a number of rounds."
        )


def score_spacing(problem: Problem, rounds: int) -> int:
    """The rounds between the points of a curve of scores. 0 if it does with those of the excess risk."""
    data = problem.experiment.data
    if data and data.score_every:
        return min(data.score_every, rounds)
    if not (problem.cost.is_model or problem.experiment.target_accuracy):
        return 0
    return max(1, rounds // (SCORE_POINTS if problem.cost.dim <= LARGE_MODEL else FEW_SCORE_POINTS))


def first_recording(problem: Problem, predictions: list[Prediction], has_risks: bool) -> Recording:
    rounds = proposed_rounds(problem, predictions)
    spacing = problem.cost.risk_spacing if has_risks else 0
    recording = Recording.of(rounds, problem.last_change, spacing)
    if spacing := score_spacing(problem, rounds):
        recording = replace(recording, risk_stride=-(-spacing // recording.stride) * recording.stride)
    if not is_open_ended(problem) or all(one.decay for one in problem.setups.values()):
        return recording
    is_proposed = all(one.rounds_to_settle or one.stable is False for one in predictions)
    shortfall = 1 if is_proposed else max(1, rough_rounds(problem) / (rounds - problem.last_change))
    return replace(recording, spare=SPARE_DOUBLINGS + math.ceil(math.log2(shortfall)))


def wants_more(reading: Reading, recording: Recording) -> bool:
    """Whether this curve should go on for as long again."""
    if recording.spare is None or reading.has_diverged or recording.doubled().rounds > MOST_ROUNDS:
        return False
    if recording.spare <= 0:
        return reading.trend.decibels < STEEP_DB
    level = reading.level
    return not level or reading.trend.first_part > HALF or level.above > PRECISE
