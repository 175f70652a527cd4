"""Steps the hosts through a run, a window of rounds at a time, and gathers what they measured."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.measurement import Measurement, Plan
from adaptnet.orchestrator.impairments import message_counts
from adaptnet.orchestrator.local import threads
from adaptnet.orchestrator.logbook import Logbook
from adaptnet.orchestrator.memory import join
from adaptnet.orchestrator.placement import Ray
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
    log, watched = Logbook(problem, plan), list(plan.risks)
    iterate = problem.agents * problem.cost.dim * problem.trials
    with hire(problem, plan, actors) as crew:
        started = time.perf_counter()
        per_round = len(problem.strategies) * sum(len(block.trials) for block in crew.blocks)
        longest = max(1, WINDOW_NUMBERS // per_round)
        if watched:
            longest = min(longest, plan.risk_stride * max(1, WINDOW_NUMBERS // (len(watched) * iterate)))
        pace = int(np.clip(1e8 // (len(problem.strategies) * iterate), 1, 100))
        while log.done < plan.rounds:
            rounds, before = min(window or pace, longest, plan.rounds - log.done), time.perf_counter()
            every = plan.risk_stride if watched else plan.rounds
            log.add(crew.blocks, crew.call("advance_watching", rounds, every, watched))
            pace = 1 + int(rounds * WINDOW_SECONDS / (time.perf_counter() - before))
            on_progress(log.done)
        memory, workloads = join(crew.blocks, crew.call("save")), crew.call("workload")
        seconds = time.perf_counter() - started
    steady = memory["agent.steady"].swapaxes(0, 1) / (plan.rounds - plan.steady_from)[:, None, None]
    w = np.stack([memory[f"agent.{i}.w"] for i in range(len(problem.strategies))])
    er, steady_er = dict(zip(watched, log.er)), dict(zip(watched, log.steady_er))
    return Measurement(
        log.msd,
        log.spread,
        steady,
        w,
        er,
        steady_er,
        message_counts(problem, memory),
        workloads,
        actors,
        started,
        seconds,
    )


def hire(problem: Problem, plan: Plan, count: int) -> AbstractContextManager[Crew]:
    if not count:
        return threads(problem, plan)
    from adaptnet.orchestrator.actors import actors  # a local run does not wait for Ray to import

    return actors(problem, plan, count, Ray())
