"""Takes notes on some agents through rounds of one trial, for a user who steps a run by hand."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from adaptnet.agents.block import Program
from adaptnet.agents.environment import Environment
from adaptnet.agents.numeric_agent import NumericAgent
from adaptnet.agents.strategies.protocol import State


class Heard(NamedTuple):
    """One exchange at one agent. Its links are the entries of its column of the weights, in order."""

    sent: np.ndarray  # (dim,)
    values: np.ndarray  # (link, dim)
    was_sent: np.ndarray  # (link,)
    arrived: np.ndarray
    combined: np.ndarray | None


@dataclass
class Notes:
    """One round of one strategy at one agent."""

    round: int  # counted from 0
    strategy: int
    agent: int
    mu: float
    before: np.ndarray
    gradients: list[np.ndarray] = field(default_factory=list)
    exchanges: list[Heard] = field(default_factory=list)
    after: np.ndarray | None = None


class Span(NamedTuple):
    """What the host was doing, in seconds of the wall clock."""

    activity: str  # compute, send or wait
    start: float
    stop: float
    round: int


class Observations(NamedTuple):
    notes: list[Notes]
    spans: list[Span]


class Observer:
    """Its `agents` stand in for the host's own, one for each strategy."""

    def __init__(self, environment: Environment, ids: np.ndarray, trial: int) -> None:
        block = environment.block
        self.environment = environment
        self.observations = Observations([], [])
        self.rows = np.flatnonzero(np.isin(block.agents, ids)).tolist() if trial in block.trials else []
        self.agents = [
            ObservedAgent(environment, program, trial - block.trials.start, self.observations.spans)
            for program in block.programs
        ]

    def begin_round(self, states: list[State]) -> None:
        round = self.environment.round
        ids = self.environment.block.agents
        self.observations.spans.append(Span("compute", time.time(), 0, round))
        for strategy, (agent, state) in enumerate(zip(self.agents, states)):
            agent.notes = {
                k: Notes(round, strategy, int(ids[k]), agent.mu[k].item(), agent.pick(state["w"], k))
                for k in self.rows
            }
            self.observations.notes.extend(agent.notes.values())

    def end_round(self, states: list[State]) -> None:
        for agent, state in zip(self.agents, states):
            for k, notes in agent.notes.items():
                notes.after = agent.pick(state["w"], k)
        spans = self.observations.spans
        spans[-1] = spans[-1]._replace(stop=time.time())


class ObservedAgent(NumericAgent):
    """Adds what it sees in one of the host's trials to the `notes`, which it is given by row."""

    def __init__(self, environment: Environment, program: Program, trial: int, spans: list[Span]) -> None:
        super().__init__(environment, program)
        self.trial = trial
        self.spans = spans
        self.notes: dict[int, Notes] = {}

    def pick(self, x: np.ndarray, rows: int | slice) -> np.ndarray:
        return x.reshape(len(x), -1, x.shape[-1])[rows, :, self.trial].copy()

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        gradient = super().gradient(w, sample)
        for k, notes in self.notes.items():
            notes.gradients.append(self.pick(gradient, k))
        return gradient

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        combined = super().combine(x, weights)
        for k, notes in self.notes.items():
            notes.exchanges[-1] = notes.exchanges[-1]._replace(combined=self.pick(combined, k))
        return combined

    def _exchange(self, channel: int, message: np.ndarray) -> np.ndarray:
        exchange = self._environment.exchange
        waited_before = exchange.seconds if exchange else 0
        began = time.time()
        received = super()._exchange(channel, message)
        if exchange:
            self._note_times(began, time.time(), exchange.seconds - waited_before)
        if self.notes:
            self._note_messages(channel, message, received)
        return received

    def _note_times(self, began: float, ended: float, waited: float) -> None:
        sent = max(began, ended - waited)
        self.spans[-1] = self.spans[-1]._replace(stop=began)
        self.spans.append(Span("send", began, sent, self._environment.round))
        self.spans.append(Span("wait", sent, ended, self._environment.round))
        self.spans.append(Span("compute", ended, 0, self._environment.round))

    def _note_messages(self, channel: int, message: np.ndarray, received: np.ndarray) -> None:
        environment = self._environment
        starts = environment.block.mixing.starts_in(channel, self._environment.round)
        # Delivering counts messages and moves bursts on, and the step is about to do that itself.
        impaired = environment.impaired.scratch_copy() if environment.impaired else None
        values, arrived = environment.deliver(channel, message, received, impaired or environment.links)
        was_sent = np.ones(len(values), bool)
        if impaired and impaired.affects(channel):
            was_sent = impaired.state.sent[channel, starts[0] : starts[-1], self.trial] > 0
        for k, notes in self.notes.items():
            own = slice(starts[k] - starts[0], starts[k + 1] - starts[0])
            has_arrived = self.pick(arrived, own)[:, 0]
            notes.exchanges.append(
                Heard(self.pick(message, k), self.pick(values, own), was_sent[own], has_arrived, None)
            )
