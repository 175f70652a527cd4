"""Steps the hosts through a run, a window of rounds at a time, and gathers what they measured.

When a host is lost, all of them and the logbook go back to the last snapshot. Random draws are a function of
the round, so the rounds that are run again give the same bits.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.memory import Memory
from adaptnet.errors import HostLost, RunError
from adaptnet.measurement import Curves, Measurement, Plan, Snapshot
from adaptnet.orchestrator.impairments import message_counts
from adaptnet.orchestrator.interrupts import held_ctrl_c
from adaptnet.orchestrator.local import threads
from adaptnet.orchestrator.logbook import Logbook
from adaptnet.orchestrator.memory import join
from adaptnet.orchestrator.pacing import Pacer
from adaptnet.orchestrator.placement import Local, Placement
from adaptnet.orchestrator.room import needed_memory
from adaptnet.problem import Problem

WINDOW_SECONDS = 0.5  # long enough to hide the barrier, short enough for progress and Ctrl-C
WINDOW_NUMBERS = 4_000_000  # the most measurements that a window may return
MOST_RETRIES = 4  # from one and the same snapshot


class Crew(Protocol):
    """The hosts of one run, wherever they are."""

    blocks: list[Block]
    restarts_at_start: int  # hosts that were lost and replaced before the crew was handed over

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every host at once, and wait for all of them. May raise HostLost."""

    def recover(self, round: int, memory: Memory | None) -> None:
        """Replace the hosts that were lost, and set all of them to this round. May raise HostLost."""


@dataclass
class Simulation:
    """A run on this many actors, or in this process if there are none."""

    problem: Problem
    plan: Plan
    actors: int
    on: Placement
    start: Snapshot
    should_go_on: Callable[[Curves], bool]  # asked whenever the planned rounds are done
    on_progress: Callable[[int, int], None]  # with the rounds done, and those planned
    on_restart: Callable[[str], None]
    on_snapshot: Callable[[Snapshot], None] | None = None

    def run(self) -> Measurement:
        self.snapshot, self.restarts, self.retries = self.start, self.start.restarts, 0
        crew = None
        with ExitStack() as stack:
            while True:
                state = self.snapshot.round, self.snapshot.memory or None
                try:
                    if crew:
                        crew.recover(*state)
                    else:
                        crew = stack.enter_context(
                            hire(self.problem, self.plan, self.actors, self.on, *state)
                        )
                        for _ in range(crew.restarts_at_start):
                            self._count(HostLost("An actor was lost as it started."))
                    return self._finish_with(crew)
                except HostLost as loss:
                    self._count(loss)

    @cached_property
    def pacer(self) -> Pacer:
        """Its clock starts with the first round. A run's memory holds its state about four times over."""
        return Pacer(needed_memory(self.problem, 0) // 4)

    def _count(self, loss: HostLost) -> None:
        round = self.snapshot.round
        if self.retries == MOST_RETRIES:
            raise RunError(f"{loss} Giving up after {MOST_RETRIES} restarts from round {round:,}.") from None
        self.restarts, self.retries = self.restarts + 1, self.retries + 1
        self.on_restart(f"{loss} Replacing it, and going back to round {round:,}.")

    def _finish_with(self, crew: Crew) -> Measurement:
        log, pacer = Logbook(self.problem, self.plan, self.snapshot), self.pacer
        pace = int(np.clip(1e8 // self.problem.numbers, 1, 100))
        self.on_progress(log.done, log.recording.rounds)
        with held_ctrl_c(wanted=bool(self.on_snapshot)) as ctrl_c:
            while not ctrl_c.is_pressed:
                if log.done == log.recording.rounds:
                    if not self.should_go_on(log.curves()):
                        break
                    log.double()
                rounds = min(self.on.window or pace, self._longest_window(crew, log))
                before = time.perf_counter()
                asked = rounds, log.recording.risk_stride, list(log.risks), log.ends_within(rounds)
                log.add(crew.blocks, crew.call("advance_watching", *asked))
                pace = 1 + int(rounds * WINDOW_SECONDS / (time.perf_counter() - before))
                if (self.actors or self.on_snapshot) and log.done < log.recording.rounds and pacer.is_due:
                    self._take_snapshot(crew, log)
                self.on_progress(log.done, log.recording.rounds)
            if ctrl_c.is_pressed and log.done > self.snapshot.round:
                ctrl_c.grace.cancel()
                self._take_snapshot(crew, log)
        return self._measurement(crew, log)

    def _longest_window(self, crew: Crew, log: Logbook) -> int:
        """The rounds that are left, or fewer if the hosts would report too many numbers."""
        problem, curves = self.problem, len(self.plan.targets)

        def affordable(numbers: int) -> int:
            return max(1, WINDOW_NUMBERS // numbers)

        stretch = (
            8 * curves * problem.agents * problem.trials
        )  # its sums are copied several times on their way
        ends = log.ends_within(log.recording.rounds)[: affordable(stretch)]
        limits = [ends[-1] - log.done, affordable(curves * sum(len(block.trials) for block in crew.blocks))]
        if log.risks:
            sample = len(log.risks) * problem.agents * problem.cost.dim * problem.trials
            limits.append(log.recording.risk_stride * affordable(sample))
        return min(limits)

    def _take_snapshot(self, crew: Crew, log: Logbook) -> None:
        with self.pacer.timing():
            memory = join(crew.blocks, crew.call("save"))
            seconds = self.start.seconds + self.pacer.elapsed
            self.snapshot = Snapshot(log.recording, log.done, memory, log.save(), self.restarts, seconds)
            self.retries = 0
            if self.on_snapshot:
                self.on_snapshot(self.snapshot)

    def _measurement(self, crew: Crew, log: Logbook) -> Measurement:
        problem = self.problem
        memory, workloads = join(crew.blocks, crew.call("save")), crew.call("workload")
        seconds = self.start.seconds + self.pacer.elapsed
        return Measurement(
            log.curves(),
            np.stack([memory[f"agent.{i}.w"] for i in range(len(problem.strategies))]),
            message_counts(problem, memory),
            workloads,
            self.actors,
            self.pacer.began,
            seconds,
            self.restarts,
        )


def hire(
    problem: Problem, plan: Plan, count: int, on: Placement, round: int, memory: Memory | None
) -> AbstractContextManager[Crew]:
    if isinstance(on, Local):
        return threads(problem, plan, round, memory)
    from adaptnet.orchestrator.actors import actors  # a local run does not wait for Ray to import

    return actors(problem, plan, count, on, round, memory)
