"""Steps the hosts through a run, a window of rounds at a time, and gathers what they measured.

When a host is lost, all of them and the curves go back to the last snapshot. Random draws are a function of
the round, so the rounds that are run again give the same bits.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adaptnet.experiment.measurement import Curves, Measurement
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.curve_log import CurveLog
from adaptnet.orchestrator.hosts import HostGroup, Restarts, host_group
from adaptnet.orchestrator.interrupts import held_ctrl_c
from adaptnet.orchestrator.partition.link_table import message_counts
from adaptnet.orchestrator.placement import Placement
from adaptnet.orchestrator.resources import needed_memory
from adaptnet.orchestrator.schedules import Schedules
from adaptnet.orchestrator.snapshot_timer import SnapshotTimer
from adaptnet.orchestrator.snapshots import Snapshot, join

WINDOW_SECONDS = 0.5  # long enough to hide the barrier, short enough for progress and Ctrl-C
WINDOW_NUMBERS = 4_000_000  # the most measurements that a window may return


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
        self.snapshot = self.start
        self.restarts = Restarts(self.start.restarts, self.start.round, self.on_restart)
        with host_group(self.problem, self.plan, self.actors, self.on) as hosts:
            return self.restarts.until_done(lambda: self._finish_with(hosts))

    @cached_property
    def timer(self) -> SnapshotTimer:
        """Its clock starts with the first round. A run's memory holds its state about four times over."""
        return SnapshotTimer(needed_memory(self.problem, 0) // 4)

    def _finish_with(self, hosts: HostGroup) -> Measurement:
        hosts.start(self.snapshot.round, self.snapshot.state)
        log = CurveLog(self.problem, self.plan, self.snapshot)
        schedules = Schedules(self.problem, log.done)
        timer = self.timer
        pace = int(np.clip(1e8 // self.problem.numbers, 1, 100))
        self.on_progress(log.done, log.recording.rounds)
        with held_ctrl_c(wanted=bool(self.on_snapshot)) as ctrl_c:
            while not ctrl_c.is_pressed:
                if log.done == log.recording.rounds:
                    if not self.should_go_on(log.curves()):
                        break
                    log.double()
                rounds = min(
                    self.on.window or pace, self._longest_window(hosts, log), schedules.longest_window
                )
                before = time.perf_counter()
                schedules.hand_out(hosts, rounds)
                sampled = log.sampled_within(rounds)
                ends = log.ends_within(rounds)
                log.add(hosts.blocks, hosts.call("advance_measuring", rounds, sampled, ends))
                pace = 1 + int(rounds * WINDOW_SECONDS / (time.perf_counter() - before))
                if (self.actors or self.on_snapshot) and log.done < log.recording.rounds and timer.is_due:
                    self._take_snapshot(hosts, log)
                self.on_progress(log.done, log.recording.rounds)
            if ctrl_c.is_pressed and log.done > self.snapshot.round:
                ctrl_c.grace.cancel()
                self._take_snapshot(hosts, log)
        return self._measurement(hosts, log, schedules)

    def _longest_window(self, hosts: HostGroup, log: CurveLog) -> int:
        """The rounds that are left, or fewer if the hosts would report too many numbers."""
        problem = self.problem
        curves = log.count + log.predictions

        def affordable(numbers: int) -> int:
            return max(1, WINDOW_NUMBERS // numbers)

        stretch = 8 * curves * problem.agents * problem.trials  # its sums are copied several times
        ends = log.ends_within(log.recording.rounds)[: affordable(stretch)]
        limits = [ends[-1] - log.done, affordable(curves * sum(len(block.trials) for block in hosts.blocks))]
        return min(*limits, log.recording.risk_stride * affordable(problem.numbers))

    def _take_snapshot(self, hosts: HostGroup, log: CurveLog) -> None:
        with self.timer.timing():
            state = join(hosts.blocks, hosts.call("save"))
            seconds = self.start.seconds + self.timer.elapsed
            self.snapshot = Snapshot(log.recording, log.done, state, log.save(), self.restarts.count, seconds)
            self.restarts.saved_at(log.done)
            if self.on_snapshot:
                self.on_snapshot(self.snapshot)

    def _measurement(self, hosts: HostGroup, log: CurveLog, schedules: Schedules) -> Measurement:
        problem = self.problem
        state = join(hosts.blocks, hosts.call("save"))
        workloads = hosts.call("workload")
        seconds = self.start.seconds + self.timer.elapsed
        return Measurement(
            log.curves(),
            state.w,
            state.buffers,
            [
                state.largest(i) if problem.broken_invariant(label) else {}
                for i, label in enumerate(problem.strategies)
            ],
            message_counts(problem, state.links),
            schedules.activities(),
            workloads,
            self.actors,
            self.timer.began,
            seconds,
            self.restarts.count,
        )
