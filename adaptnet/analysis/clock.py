"""Simulated time. It follows from a strategy's calls and the speeds, never from the iterates or the placement."""

from typing import TYPE_CHECKING

import numpy as np

from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.clock import Speeds

if TYPE_CHECKING:  # the kernel is loaded only if there is a clock
    from adaptnet.analysis.clock_kernel import MessageTimes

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
    from adaptnet.analysis.clock_kernel import finish_times

    table = message_times(problem, problem.speeds, label)
    is_random = table.pairs or table.straggler_chance.any()
    repetitions = min(-(-problem.trials // TRIALS_PER_REPETITION), MOST_REPETITIONS) if is_random else 1
    period = len(problem.weights[label])
    work = repetitions * (len(table.link) / period + problem.agents * (len(table.is_gradient) + 1))
    settled = problem.last_change + problem.links.longest_delay + FEWEST_ROUNDS
    half = period * -(-max(simulated, int(WORK / work), 2 * settled) // (2 * period))  # in whole periods
    timed = np.minimum(rounds, 2 * half).astype(int)
    marks = np.unique(np.r_[timed, min(half, timed.max())])
    times = sum(finish_times(table, trial, marks) for trial in range(repetitions)) / repetitions
    pace = (np.interp(2 * half, marks, times) - np.interp(half, marks, times)) / half
    return np.interp(timed, marks, times) + pace * (rounds - timed)


def message_times(problem: Problem, speeds: Speeds, label: str) -> "MessageTimes":
    from adaptnet.analysis.clock_kernel import MessageTimes

    links = problem.links_of(label)
    calls = problem.schedules[label].calls
    none = np.empty(0, int)
    batches = [(none, none, np.empty(0))]
    for weights in problem.weights[label]:
        for call in calls:
            l, k = weights[call.weights].nonzero() if call.weights else (none, none)
            l, k = l[l != k], k[l != k]
            batches.append((l, k, links.size(l, k, call.numbers, call.bytes)))
    l, k, size = map(np.concatenate, zip(*batches))
    events = links.events
    return MessageTimes(
        is_gradient=np.array([not call.weights for call in calls], bool),
        starts=np.cumsum([len(batch[0]) for batch in batches]),
        # Unsigned, so that the kernel need not check for negative indices.
        sender=l.astype(np.uint32),
        receiver=k.astype(np.uint32),
        link=np.unique(l * problem.agents + k, return_inverse=True)[1].astype(np.uint32),
        transfer=size / speeds.bandwidth.at(l, k),
        latency=speeds.latency.at(l, k),
        delay=links.delay.at(l, k).astype(int),
        pair=links.gossip.at(l, k).astype(int) - 1,
        pairs=int(links.gossip.values.max(initial=0)),
        compute=speeds.compute,
        straggler_chance=speeds.straggler_chance,
        straggler_factor=speeds.straggler_factor,
        events=np.array([event[:2] for event in events], int).reshape(-1, 2),
        cut=np.array([event.silences(l, k) for event in events], bool).reshape(len(events), len(l)),
        absent=np.array([event.absent for event in events], bool).reshape(-1, problem.agents),
        seed=problem.experiment.seed,
    )
