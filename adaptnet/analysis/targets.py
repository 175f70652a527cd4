"""What it takes to reach a target: the first round in which the network's MSD, or its accuracy, is that good."""

import numpy as np

from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.traffic import bytes_sent
from adaptnet.clock.seconds import simulated_seconds
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.measurement import Curves
from adaptnet.experiment.plan import Recording
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.scoring import CURVES
from adaptnet.experiment.settings.experiment import MOST_ROUNDS
from adaptnet.experiment.summary import Targets, ToTarget


def first_below(recording: Recording, curve: np.ndarray, target_db: float) -> int | None:
    below = np.flatnonzero(curve <= 10 ** (target_db / 10))
    return int(recording.recorded[below[0]]) if below.size else None


def first_accurate(problem: Problem, recording: Recording, scores: np.ndarray) -> int | None:
    """By the mean over the agents."""
    above = np.flatnonzero(scores[:, CURVES.index("fit")] >= (problem.experiment.target_accuracy or np.inf))
    return int(recording.risk_rounds[above[0]]) if above.size else None


def predicted_rounds(forecast: Forecast, strategy: int, rounds: int) -> int | None:
    """Even if the run itself, of this many rounds, ends sooner."""
    problem = forecast.problem
    settling = forecast.predictions[strategy].rounds_to_settle or 0
    assert problem.experiment.target_db is not None
    for length in (rounds, min(problem.last_change + 2 * settling, MOST_ROUNDS)):
        if length >= rounds:
            recording = Recording.of(length)
            curve = forecast.exact_curves(strategy, recording)[0]
            if found := first_below(recording, curve, problem.experiment.target_db):
                return found
    return None


def targets(
    forecast: Forecast, strategy: int, rounds: int, curves: Curves | None, activity: Activity | None
) -> Targets:
    problem = forecast.problem
    label, reference = list(forecast.references.strategies.items())[strategy]
    target_db = problem.experiment.target_db
    if target_db is None and not problem.experiment.target_accuracy:
        return Targets(rounds_to_target=None, seconds_to_target=None, bytes_to_target=None)
    reached = {"predicted": None if target_db is None else predicted_rounds(forecast, strategy, rounds)}
    if curves and target_db is None:
        reached = {"measured": first_accurate(problem, curves.recording, curves.scores[strategy])} | reached
    elif curves and target_db is not None:
        measured = first_below(curves.recording, curves.msd[strategy], target_db)
        reached = {"measured": None if reference.point is None else measured} | reached
    marks = np.array([round or 0 for round in reached.values()], float)

    def priced(values: np.ndarray) -> ToTarget:
        return {
            kind: float(value) if reached[kind] and np.isfinite(value) else None
            for kind, value in zip(reached, values)
        }

    return Targets(
        rounds_to_target=dict(reached),
        seconds_to_target=priced(simulated_seconds(problem, label, marks, rounds if curves else 0)),
        bytes_to_target=priced(bytes_sent(problem, label, marks, activity)),
    )
