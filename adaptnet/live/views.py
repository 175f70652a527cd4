"""One round, as one agent lived it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptnet.agents.observer import Heard, Notes
from adaptnet.experiment.problem import Problem

Label = int | str


@dataclass(frozen=True)
class ExchangeView:
    """`combined` is the sum over `weights` of weight * value, with `sent` as the agent's own value."""

    sent: np.ndarray
    inbox: dict[Label, np.ndarray | None]  # by sender, as it arrived; None if lost or still on its way
    weights: dict[Label, float]  # as used: a missing message's weight has gone to the agent itself
    bytes: dict[Label, int]  # of each message that was sent to it
    combined: np.ndarray | None  # None if the strategy weighs the messages itself


@dataclass(frozen=True, repr=False)
class AgentView:
    """`sent`, `inbox` and `weights` are those of the round's first exchange, and `exchanges` holds them all."""

    agent: Label
    strategy: str
    round: int  # counted from 1
    mu: float
    before: np.ndarray
    gradients: list[np.ndarray]
    exchanges: list[ExchangeView]
    w: np.ndarray

    @property
    def sent(self) -> np.ndarray | None:
        return self.exchanges[0].sent if self.exchanges else None

    @property
    def inbox(self) -> dict[Label, np.ndarray | None]:
        return self.exchanges[0].inbox if self.exchanges else {}

    @property
    def weights(self) -> dict[Label, float]:
        return self.exchanges[0].weights if self.exchanges else {}

    def __repr__(self) -> str:
        rows: list[tuple[str, Any]] = [("w before", self.before)]
        rows += [(f"gradient (mu = {self.mu:g})", gradient) for gradient in self.gradients]
        for exchange in self.exchanges:
            values = {self.agent: exchange.sent} | exchange.inbox
            for sender, value in values.items():
                origin = "own, as sent" if sender == self.agent else f"from {sender}"
                rows.append((f"{exchange.weights.get(sender, 0):.3f} x {origin}", value))
            if exchange.combined is not None:
                rows.append(("combined", exchange.combined))
        rows.append(("w", self.w))
        width = max(len(name) for name, _ in rows)
        with np.printoptions(
            precision=4, floatmode="fixed", sign=" ", suppress=True, threshold=6, linewidth=200
        ):
            lines = [f"  {name:<{width}}  {'missing' if value is None else value}" for name, value in rows]
        return "\n".join([f"Agent {self.agent}, round {self.round}, {self.strategy}", *lines])


def view_of(problem: Problem, notes: Notes) -> AgentView:
    assert notes.after is not None
    strategy = list(problem.strategies)[notes.strategy]
    exchanges = [
        _exchange(problem, strategy, notes, slot, heard) for slot, heard in enumerate(notes.exchanges)
    ]
    label = problem.graph.labels[notes.agent].item()
    return AgentView(
        label, strategy, notes.round + 1, notes.mu, notes.before, notes.gradients, exchanges, notes.after
    )


def _exchange(problem: Problem, strategy: str, notes: Notes, slot: int, heard: Heard) -> ExchangeView:
    call = problem.exchanges(strategy)[slot]
    phases = problem.weights[strategy]
    k = notes.agent
    A = phases[notes.round % len(phases)][call.weights]
    column = slice(A.indptr[k], A.indptr[k + 1])
    senders, a = A.indices[column], A.data[column]
    names = problem.graph.labels[senders].tolist()
    others = senders != k
    sizes = problem.links_of(strategy).size(senders, np.full(len(senders), k), call.numbers, call.bytes)
    sent = np.flatnonzero(others & heard.was_sent)
    arrived = others & heard.arrived
    own = {problem.graph.labels[k].item(): float(a[~arrived].sum())}
    return ExchangeView(
        sent=heard.sent,
        inbox={
            names[i]: heard.values[i] if arrived[i] else None
            for i in np.flatnonzero(others & (heard.was_sent | arrived))
        },
        weights=own | {names[i]: float(a[i]) for i in np.flatnonzero(arrived)},
        bytes={names[i]: int(sizes[i]) for i in sent},
        combined=heard.combined,
    )
