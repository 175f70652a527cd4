"""One round, as one agent lived it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptnet.agents.observer import Notes
from adaptnet.display.text import counted
from adaptnet.experiment.problem import Problem

Label = int | str


@dataclass(frozen=True)
class ExchangeView:
    """`combined` is the sum over `weights` of weight * value, with `sent` as the agent's own value.

    If the strategy weighs the messages itself, `combined` is None and `weights` is empty.
    """

    name: str
    sent: np.ndarray | None  # None if the agent sat out
    inbox: dict[Label, np.ndarray | None]  # by sender, as it arrived; None if lost or still on its way
    weights: dict[Label, float]  # as used: a missing message's weight has gone to the agent itself
    bytes: dict[Label, int]  # of each message that was sent to it
    delays: dict[Label, int]  # of the links that have one: how many rounds old their messages are
    combined: np.ndarray | None
    gradients_before: int  # how many the agent had taken by then


@dataclass(frozen=True, repr=False)
class AgentView:
    """`sent`, `inbox` and `weights` are those of the step's first exchange, and `exchanges` holds them all."""

    agent: Label
    strategy: str
    round: int  # counted from 1
    step: int  # likewise: the agent's own count, which differs from the round only with a timeout
    mu: float
    sat_out: bool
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
        for exchange in [] if self.sat_out else self.exchanges:
            rows += self._rows_of(exchange)
        rows.append(("w", self.w))
        width = max(len(name) for name, _ in rows)
        with np.printoptions(
            precision=4, floatmode="fixed", sign=" ", suppress=True, threshold=6, linewidth=200
        ):
            lines = [f"  {name:<{width}}  {'missing' if value is None else value}" for name, value in rows]
        step = f" (its step {self.step})" if self.step != self.round else ""
        remark = ": it sat out" if self.sat_out else ""
        return "\n".join([f"Agent {self.agent}, round {self.round}{step}, {self.strategy}{remark}", *lines])

    def _rows_of(self, exchange: ExchangeView) -> Iterator[tuple[str, Any]]:
        for sender, value in ({self.agent: exchange.sent} | exchange.inbox).items():
            weight = f"{exchange.weights.get(sender, 0):.3f} x " if exchange.weights else ""
            origin = f"own {exchange.name}" if sender == self.agent else f"{exchange.name} from {sender}"
            age = f", {counted(exchange.delays[sender], 'round')} old" if sender in exchange.delays else ""
            yield weight + origin + age, value
        if exchange.combined is not None:
            yield "combined", exchange.combined


def view_of(problem: Problem, notes: Notes) -> AgentView:
    assert notes.after is not None
    strategy = list(problem.strategies)[notes.strategy]
    exchanges = [_exchange(problem, strategy, notes, slot) for slot in range(len(notes.exchanges))]
    sat_out = any(exchange.sent is None for exchange in exchanges)
    return AgentView(
        agent=problem.graph.labels[notes.agent].item(),
        strategy=strategy,
        round=notes.round + 1,
        step=notes.step + 1,
        mu=notes.mu,
        sat_out=sat_out,
        before=notes.before,
        gradients=[] if sat_out else notes.gradients,
        exchanges=exchanges,
        w=notes.after,
    )


def _exchange(problem: Problem, strategy: str, notes: Notes, slot: int) -> ExchangeView:
    heard = notes.exchanges[slot]
    call = problem.exchanges(strategy)[slot]
    links = problem.links_of(strategy)
    phases = problem.weights[strategy]
    k = notes.agent
    A = phases[notes.step % len(phases)][call.weights]
    column = slice(A.indptr[k], A.indptr[k + 1])
    senders, a = A.indices[column], A.data[column]
    receivers = np.full(len(senders), k)
    names = problem.graph.labels[senders].tolist()
    others = senders != k
    arrived = others & heard.arrived
    takes_part = heard.arrived[~others].all()  # then its link to itself is open
    combined = heard.combined if takes_part else None
    weights = {problem.graph.labels[k].item(): float(a[~arrived].sum())}
    weights |= {names[i]: float(a[i]) for i in np.flatnonzero(arrived)}
    awaited = others & (heard.was_sent | arrived | problem.links.has_timeout)
    sizes = links.size(senders, receivers, call.numbers, call.bytes)
    delays = links.delay.at(senders, receivers)
    return ExchangeView(
        name=problem.exchange_name(strategy, slot),
        sent=heard.sent if takes_part else None,
        inbox={names[i]: heard.values[i] if arrived[i] else None for i in np.flatnonzero(awaited)},
        weights={} if combined is None else weights,
        bytes={names[i]: int(sizes[i]) for i in np.flatnonzero(others & heard.was_sent)},
        delays={names[i]: int(delays[i]) for i in np.flatnonzero(arrived & (delays > 0))},
        combined=combined,
        gradients_before=heard.gradients_before,
    )
