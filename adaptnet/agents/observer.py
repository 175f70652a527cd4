"""Takes notes on some agents through rounds of one trial, for a user who steps a run by hand."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from adaptnet.agents.environment import Environment
from adaptnet.agents.numeric_agent import NumericAgent
from adaptnet.agents.strategies.protocol import State


class Heard(NamedTuple):
    """One exchange at one agent. Its links are the entries of its column of the weights, in order."""

    gradients_before: int  # in this step
    sent: np.ndarray  # (dim,)
    values: np.ndarray  # (link, dim)
    was_sent: np.ndarray  # (link,)
    arrived: np.ndarray
    combined: np.ndarray | None


@dataclass
class Notes:
    """One step of one strategy at one agent."""

    round: int  # in which it ended, counted from 0
    step: int  # the agent's own count, which differs only with a timeout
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
    exchange: tuple[int, int] | None  # the strategy, and which exchange of its step


class Observations(NamedTuple):
    notes: list[Notes]
    spans: list[Span]


class Timeline:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.spans: list[Span] = []

    def begin(self, activity: str) -> None:
        self.spans.append(Span(activity, time.time(), 0, self.environment.round, None))

    def end(self) -> None:
        self.spans[-1] = self.spans[-1]._replace(stop=time.time())

    def add_exchange(self, exchange: tuple[int, int], waited: float) -> None:
        """From the end of the last span until now."""
        began, ended = self.spans[-1].stop, time.time()
        sent = max(began, ended - waited)
        self.spans.append(Span("send", began, sent, self.environment.round, exchange))
        self.spans.append(Span("wait", sent, ended, self.environment.round, exchange))


class Observer:
    """Its `agents` stand in for the host's own, one for each strategy."""

    def __init__(self, environment: Environment, ids: np.ndarray, trial: int) -> None:
        block = environment.block
        self.environment = environment
        self.trial = trial - block.trials.start
        self.is_watched = np.isin(block.agents, ids) & (trial in block.trials)
        self.timeline = Timeline(environment)
        self.observations = Observations([], self.timeline.spans)
        self.agents = [ObservedAgent(self, strategy) for strategy in range(len(block.programs))]


class ObservedAgent(NumericAgent):
    """Adds what it sees to the `notes` of the watched agents, which it holds by row."""

    def __init__(self, observer: Observer, strategy: int) -> None:
        super().__init__(observer.environment, observer.environment.block.programs[strategy])
        self.observer = observer
        self.strategy = strategy
        self.notes: dict[int, Notes] = {}

    def begin_step(self, state: State, is_ending: np.ndarray) -> None:
        environment = self._environment
        ids = environment.block.agents
        steps = np.broadcast_to(np.ravel(self.round), ids.shape)
        mu = np.ravel(self.mu)
        self.notes = {
            k: Notes(
                environment.round,
                int(steps[k]),
                self.strategy,
                int(ids[k]),
                float(mu[k]),
                self._pick(state["w"], k),
            )
            for k in np.flatnonzero(self.observer.is_watched & is_ending).tolist()
        }
        self.observer.observations.notes.extend(self.notes.values())

    def end_step(self, state: State) -> None:
        for k, notes in self.notes.items():
            notes.after = self._pick(state["w"], k)

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        gradient = super().gradient(w, sample)
        for k, notes in self.notes.items():
            notes.gradients.append(self._pick(gradient, k)[: len(notes.before)])  # without any buffers
        return gradient

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        combined = super().combine(x, weights)
        for k, notes in self.notes.items():
            notes.exchanges[-1] = notes.exchanges[-1]._replace(combined=self._pick(combined, k))
        return combined

    def _pick(self, x: np.ndarray, rows: int | slice) -> np.ndarray:
        return x.reshape(len(x), -1, x.shape[-1])[rows, :, self.observer.trial].copy()

    def _exchange(self, channel: int, message: np.ndarray) -> np.ndarray:
        received = self._timed_exchange(channel, message)
        if self.notes:
            self._note_messages(channel, message, received)
        return received

    def _timed_exchange(self, channel: int, message: np.ndarray) -> np.ndarray:
        if not (exchange := self._environment.exchange):
            return super()._exchange(channel, message)
        timeline = self.observer.timeline
        waited_before = exchange.seconds
        timeline.end()
        received = super()._exchange(channel, message)
        timeline.add_exchange((self.strategy, self._channels.made - 1), exchange.seconds - waited_before)
        timeline.begin("compute")
        return received

    def _note_messages(self, channel: int, message: np.ndarray, received: np.ndarray) -> None:
        environment = self._environment
        # Delivering counts messages and moves bursts on, and the step is about to do that itself.
        impaired = environment.impaired.scratch_copy() if environment.impaired else None
        values, arrived = environment.deliver(channel, message, received, impaired or environment.links)
        has_arrived = self._pick(arrived, slice(None))[:, 0]
        was_sent = has_arrived  # all that a perfect link, or a schedule, tells
        if impaired and impaired.affects(channel):
            entries = environment.block.mixing.starts_in(channel, environment.round)
            was_sent = impaired.state.sent[channel, entries[0] : entries[-1], self.observer.trial] > 0
        starts = environment.link_starts(channel)
        for k, notes in self.notes.items():
            own = slice(starts[k], starts[k + 1])
            sent, heard = self._pick(message, k), self._pick(values, own)
            notes.exchanges.append(
                Heard(len(notes.gradients), sent, heard, was_sent[own], has_arrived[own], None)
            )
