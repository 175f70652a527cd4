"""A host runs a block of agents. One actor per agent, a few actors and a local run all use this loop."""

import copy
import weakref
from dataclasses import dataclass

import numpy as np

from adaptnet.agents import tape
from adaptnet.agents.cost import AgentCosts
from adaptnet.agents.draws import DATA
from adaptnet.agents.exchange import Exchange, Route
from adaptnet.agents.meter import Meter
from adaptnet.agents.mixing import Mixing, as_rows
from adaptnet.agents.player import Player
from adaptnet.agents.strategy import State, Strategy


@dataclass(frozen=True)
class Block:
    """All that a host is told: its own agents' data and weights, and nothing of the others."""

    seed: int
    agents: np.ndarray  # global ids, ascending
    trials: range
    mu: np.ndarray  # (agent,)
    cost: AgentCosts
    strategies: list[Strategy]
    matrices: list[dict[str, int]]  # for each strategy, which matrix of `mixing` each name stands for
    mixing: Mixing
    routes: list[Route]  # for each matrix
    targets: np.ndarray  # as in Meter
    steady_from: np.ndarray

    @property
    def peers(self) -> set[int]:
        """The hosts that this one sends to."""
        return {peer for route in self.routes for _, peers in route.sends for peer in peers}


class Host:
    """Holds the state of its agents as arrays (agent, dim, trial), and advances it."""

    def __init__(self, block: Block, exchange: Exchange | None = None) -> None:
        self.block, self.swap = block, exchange.swap if exchange else None
        self.strategies = copy.deepcopy(block.strategies)
        agents, trials = len(block.agents), len(block.trials)
        self.shape, self.dtype = (agents, block.cost.dim, trials), block.cost.dtype
        self.mu = block.mu[:, None, None]
        self.data = block.cost.stream(block.seed, block.agents, block.trials)
        steady = np.zeros((len(block.strategies), agents, trials))
        self.meter = Meter(block.targets, block.steady_from, steady, np.empty(trials))
        self.seats = [Seat(self, matrices) for matrices in block.matrices]
        self.round = 0
        self.data.draw(0, DATA)
        self.states: list[State] = [
            strategy.init(seat, np.zeros(self.shape, self.dtype))
            for strategy, seat in zip(self.strategies, self.seats)
        ]
        recording = tape.record(self.strategies, block.matrices, self.states, self.mu)
        self.player = recording and Player(recording, self.states, self.data, block.mixing, self.meter)

    def advance(self, rounds: int) -> np.ndarray:
        """Run these rounds. Returns the squared error, summed over agents, as (round, strategy, trial)."""
        errors = np.zeros((rounds, len(self.states), self.shape[2]))
        if self.player:  # the loop below, compiled
            self.player.play(self.round, errors, self.swap)
            self.states, self.round = self.player.states, self.round + rounds
            return errors
        with np.errstate(over="ignore", invalid="ignore"):  # a strategy that blows up is a result
            for totals in errors:
                self.data.draw(self.round, DATA)
                for i, strategy in enumerate(self.strategies):
                    self.states[i] = strategy.step(self.seats[i], **self.states[i])
                    self.meter.record(i, self.round, self.conform(self.states[i]["w"]), totals[i])
                self.round += 1
        return errors

    def advance_watching(
        self, rounds: int, every: int, strategies: list[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Advance, and also return these strategies' iterates after every `every`-th round of the run."""
        stop, errors, seen = self.round + rounds, [], []
        while self.round < stop:
            errors.append(self.advance(min(every - self.round % every, stop - self.round)))
            if self.round % every == 0:
                seen += [self.states[i]["w"].copy() for i in strategies]
        return np.concatenate(errors), np.array(seen, self.dtype).reshape(-1, *self.shape)

    def conform(self, x: np.ndarray) -> np.ndarray:
        """Kernels check no bounds, so what a step hands them must have the host's own layout."""
        if x.shape != self.shape:
            raise ValueError(f"expected an array (agent, dim, trial) of shape {self.shape}, not {x.shape}")
        return np.ascontiguousarray(x, self.dtype)

    def iterates(self) -> np.ndarray:
        """(strategy, agent, dim, trial)"""
        return np.stack([state["w"] for state in self.states])

    def steady_errors(self) -> np.ndarray:
        """(strategy, agent, trial)"""
        return self.meter.steady


class Seat:
    """The `agent` that one strategy's step sees on a host."""

    def __init__(self, host: Host, matrices: dict[str, int]) -> None:
        self.host, self.matrices, self.mu = weakref.proxy(host), matrices, host.mu

    def gradient(self, w: np.ndarray) -> np.ndarray:
        out = np.empty(self.host.shape, self.host.dtype)
        self.host.data.sample.gradient(self.host.conform(w), out)
        return out

    def combine(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        host, matrix = self.host, self.matrices[weights]
        own, out = as_rows(host.conform(x)), np.empty(host.shape, host.dtype)
        received = host.swap(matrix, host.round, own) if host.swap else own[:0]
        host.block.mixing.combine(matrix, own, received, as_rows(out))
        return out
