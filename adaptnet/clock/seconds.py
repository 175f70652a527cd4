"""How many simulated seconds some rounds take."""

import numpy as np

from adaptnet.experiment.problem import Problem

TRIALS_PER_REPETITION = 32  # which keeps the clock a small share of the simulation
MOST_REPETITIONS = 8
WORK = 2e7  # messages and gradients that are timed beyond a run's own rounds
FEWEST_ROUNDS = 200


def simulated_seconds(problem: Problem, label: str, rounds: np.ndarray, simulated: int = 0) -> np.ndarray:
    """When the last agent finishes each of these rounds, counted from 1. NaN without a clock.

    The first `simulated` rounds are timed one by one, and further ones while that is cheap. The rest continue
    at the pace of the later half of those.
    """
    if problem.speeds is None:
        return np.full(len(rounds), np.nan)
    if problem.round_seconds:
        return problem.round_seconds * rounds
    from adaptnet.clock.lock_step import finish_times  # the kernels are loaded only if there is a clock
    from adaptnet.clock.messages import timetable_of

    links = problem.links_of(label)
    table = timetable_of(problem, label)
    is_random = links.gossip or table.straggler_chance.any()
    repetitions = min(-(-problem.trials // TRIALS_PER_REPETITION), MOST_REPETITIONS) if is_random else 1
    period = len(problem.weights[label])
    work = repetitions * (len(table.link) / period + problem.agents * (len(table.is_gradient) + 1))
    settled = problem.last_change + problem.links.longest_delay + FEWEST_ROUNDS
    half = period * -(-max(simulated, int(WORK / work), 2 * settled) // (2 * period))  # in whole periods
    timed = np.minimum(rounds, 2 * half).astype(int)
    marks = np.unique(np.r_[timed, min(half, timed.max())])
    times = sum(finish_times(table, links, trial, marks) for trial in range(repetitions)) / repetitions
    pace = (np.interp(2 * half, marks, times) - np.interp(half, marks, times)) / half
    return np.interp(timed, marks, times) + pace * (rounds - timed)
