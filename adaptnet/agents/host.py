"""A host runs a block of agents. One actor per agent, a few actors and a local run all use this loop."""

import copy
import time
from typing import NamedTuple

import numpy as np

from adaptnet.agents import memory, tape, trace
from adaptnet.agents.block import Block
from adaptnet.agents.draws import DATA
from adaptnet.agents.exchange import Exchange
from adaptnet.agents.impaired import ImpairedMixing, impair
from adaptnet.agents.itinerary import Channels
from adaptnet.agents.meter import Meter
from adaptnet.agents.mixing import Mixing, as_rows
from adaptnet.agents.player import Player
from adaptnet.agents.seat import Seat
from adaptnet.agents.strategy import State


class Report(NamedTuple):
    """What a host measured in a window of rounds."""

    errors: np.ndarray  # (round, curve, trial): summed over its agents
    iterates: np.ndarray  # (agent, sample, dim, trial)
    stretches: np.ndarray  # (agent, stretch, curve, trial): the errors summed over each stretch that ended


class Host:
    """Holds the state of its agents as arrays (agent, dim, trial), and advances it."""

    def __init__(
        self,
        block: Block,
        exchange: Exchange | None = None,
        round: int = 0,
        saved: memory.Memory | None = None,
    ) -> None:
        """Start at round 0, or carry on after `round` rounds from what was saved then."""
        self.block, self.exchange, self.strategies = block, exchange, copy.deepcopy(block.strategies)
        agents, dim, trials = self.shape = (len(block.agents), block.cost.dim, len(block.trials))
        self.dtype, self.mu = block.cost.dtype, block.mu[:, None, None]
        self.data = block.cost.stream(block.seed, block.agents, block.trials)
        self.links: Mixing | ImpairedMixing = block.mixing
        if block.impairments:
            self.links = impair(block.mixing, block.impairments, block.seed, block.trials, dim, self.dtype)
        self.has_absences = bool(block.impairments and block.impairments.has_absences)
        summed = np.zeros((len(block.targets), agents, trials))
        offset = self.data.drift.offset if hasattr(self.data, "drift") else np.empty((0, trials), self.dtype)
        self.meter = Meter(block.targets, len(block.strategies), offset, summed, np.empty(trials))
        self.seats = [Seat(self, Channels(planned)) for planned in block.channels]
        self.matrices: list[list[int]] = block.mixing.matrices.tolist()
        self.round, self.drawn, self.is_starting = 0, (-1, 0), True
        self.states: list[State] = [
            strategy.init(seat, np.zeros(self.shape, self.dtype))
            for strategy, seat in zip(self.strategies, self.seats)
        ]
        self.round, self.seconds, self.is_starting = round, 0.0, False
        if saved:
            memory.restore(self, saved)
        recording = None
        if (
            isinstance(self.data, tuple) and not block.mu_decay[1]
        ):  # the data are compiled, and mu is constant
            recording = tape.record(self.strategies, block.channels, self.states, self.mu, self.has_absences)
        self.player = recording and Player(recording, self.states, self.data, self.links, self.meter)

    def advance(self, rounds: int) -> np.ndarray:
        """Run these rounds. Returns the squared error, summed over agents, as (round, curve, trial)."""
        errors = np.zeros((rounds, len(self.meter.targets), self.shape[2]))
        if self.player:  # the loop below, compiled
            self.player.play(self.round, errors, self.swap if self.exchange else None)
            self.states, self.round = self.player.states, self.round + rounds
            self.drawn = (-1, 0)
        else:
            self.advance_as_written(errors)
        return errors

    def advance_as_written(self, errors: np.ndarray) -> None:
        with np.errstate(over="ignore", invalid="ignore"):  # a strategy that blows up is a result
            for totals in errors:
                for i, (strategy, seat, old) in enumerate(zip(self.strategies, self.seats, self.states)):
                    new = strategy.step(seat, **old)
                    seat.channels.end_round()
                    self.states[i] = self.hold_absent(i, old, new) if self.has_absences else new
                    self.meter.record(i, self.conform(self.states[i]["w"]), totals)
                self.round += 1

    def advance_traced(self, rounds: int, agents: np.ndarray, trial: int) -> trace.Trace:
        found = trace.advance_traced(self, rounds, agents, trial)
        if self.player:
            self.states = self.player.take_over(self.states)
        return found

    def look(self, what: str, strategy: int, trial: int) -> np.ndarray | None:
        """The "iterates" or the "errors" (agent, dim) in a trial, if this host runs it."""
        if trial not in self.block.trials:
            return None
        t, meter = trial - self.block.trials.start, self.meter
        w = self.states[strategy]["w"][..., t]
        return (
            w.copy()
            if what == "iterates"
            else w - meter.targets[strategy] - (meter.offset[:, t] if len(meter.offset) else 0)
        )

    def draw(self, sample: int) -> None:
        """Have this sample of the round's data at hand. Strategies share it."""
        if self.drawn != (self.round, sample):
            self.data.draw(self.round, DATA + sample)
            self.drawn = (self.round, sample)

    def swap(self, channel: int, round: int, own: np.ndarray) -> np.ndarray:
        """The rows that other hosts send in exchange for these."""
        if not self.exchange:
            return own[:0]
        phases = self.matrices[channel]
        return self.exchange.swap(self.block.routes[phases[round % len(phases)]], round, own)

    def hold_absent(self, strategy: int, old: State, new: State) -> State:
        held = dict(new)
        for name, value in new.items():
            if np.shape(value)[:1] == self.shape[:1]:
                before, after = (self.conform(x, whole=False).copy() for x in (old[name], value))
                self.links.hold(strategy, self.round, as_rows(before), as_rows(after))
                held[name] = after.real if np.isrealobj(value) else after
        return held

    def advance_watching(self, rounds: int, every: int, strategies: list[int], ends: list[int]) -> Report:
        """Advance, and sample these strategies' iterates after every `every`-th round of the run.

        A stretch ends after each of the rounds in `ends`.
        """
        began, stop, summed = time.perf_counter(), self.round + rounds, self.meter.summed
        sampled = range(self.round + every - self.round % every, stop + 1, every) if strategies else []
        offset = self.meter.offset if len(self.meter.offset) else 0  # as if the model had stood still
        errors, iterates, stretches = [], [], np.empty((len(ends), *summed.shape))
        for pause in sorted({*sampled, *ends, stop}):
            errors.append(self.advance(pause - self.round))
            if pause in sampled:
                iterates += [self.states[i]["w"] - offset for i in strategies]
            if pause in ends:
                stretches[ends.index(pause)] = summed
                summed[:] = 0
        self.seconds += time.perf_counter() - began
        samples = np.array(iterates, self.dtype).reshape(-1, *self.shape)
        return Report(np.concatenate(errors), samples.swapaxes(0, 1), np.moveaxis(stretches, 2, 0))

    def conform(self, x: np.ndarray, whole: bool = True) -> np.ndarray:
        """Kernels check no bounds, so what a step hands them must have the host's own layout.

        A message need not be `whole`: it may have fewer entries than dim.
        """
        if x.shape != self.shape and (
            whole or x.shape[::2] != self.shape[::2] or not 0 < x.shape[1] <= self.shape[1]
        ):
            raise ValueError(f"expected an array (agent, dim, trial) of shape {self.shape}, not {x.shape}")
        return np.ascontiguousarray(x, self.dtype)

    def save(self) -> memory.Memory:
        return memory.save(self)

    def workload(self) -> dict[str, float]:
        """What the machine really did. Unlike the results, this depends on the placement."""
        waited, sent = (self.exchange.seconds, self.exchange.bytes) if self.exchange else (0.0, 0)
        return {"compute_seconds": self.seconds - waited, "wait_seconds": waited, "wire_bytes": sent}
