"""Steps the hosts through a run, a window of rounds at a time, and gathers what they measured."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from adaptnet.agents.host import Block
from adaptnet.measurement import Measurement, Plan
from adaptnet.orchestrator.local import threads
from adaptnet.problem import Problem

WINDOW_SECONDS = 0.5  # long enough to hide the barrier, short enough for progress and Ctrl-C
WINDOW_NUMBERS = 4_000_000  # the most measurements that a window may return


class Crew(Protocol):
    """The hosts of one run, wherever they are."""

    blocks: list[Block]

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every host at once, and wait for all of them."""


def simulate(
    problem: Problem, plan: Plan, actors: int, window: int | None, on_progress: Callable[[int], None]
) -> Measurement:
    """Run on this many actors, or in this process if there are none."""
    strategies, agents, trials = len(problem.strategies), problem.agents, problem.trials
    curves = []
    with hire(problem, plan, actors) as crew:
        started, done = time.perf_counter(), 0
        longest = max(1, WINDOW_NUMBERS // (strategies * sum(len(block.trials) for block in crew.blocks)))
        pace = int(np.clip(1e8 // (strategies * agents * trials * problem.cost.dim), 1, 100))
        while done < plan.rounds:
            rounds, before = min(window or pace, longest, plan.rounds - done), time.perf_counter()
            errors = np.zeros((rounds, strategies, trials))
            with np.errstate(over="ignore", invalid="ignore"):
                for block, part in zip(crew.blocks, crew.call("advance", rounds)):
                    errors[..., block.trials.start : block.trials.stop] += part
                recorded = errors[(-done - 1) % plan.stride :: plan.stride]
                curves.append(np.stack([recorded.mean(-1), recorded.std(-1)]) / agents)
            done += rounds
            pace = 1 + int(rounds * WINDOW_SECONDS / (time.perf_counter() - before))
            on_progress(done)
        steady, w = (assemble(crew, method, agents, trials) for method in ("steady_errors", "iterates"))
        seconds = time.perf_counter() - started
    msd, spread = np.concatenate(curves, axis=1).transpose(0, 2, 1)
    steady /= (plan.rounds - plan.steady_from)[:, None, None]
    return Measurement(msd, spread, steady, w, actors, started, seconds)


def hire(problem: Problem, plan: Plan, count: int) -> AbstractContextManager[Crew]:
    if not count:
        return threads(problem, plan)
    from adaptnet.orchestrator.actors import actors  # a local run does not wait for Ray to import

    return actors(problem, plan, count)


def assemble(crew: Crew, method: str, agents: int, trials: int) -> np.ndarray:
    """One array (strategy, agent, ..., trial) from every host's part of it."""
    parts = crew.call(method)
    whole = np.empty((len(parts[0]), agents, *parts[0].shape[2:-1], trials), parts[0].dtype)
    for block, part in zip(crew.blocks, parts):
        whole[:, block.agents, ..., block.trials.start : block.trials.stop] = part
    return whole
