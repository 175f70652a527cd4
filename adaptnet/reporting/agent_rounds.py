"""One agent's round, cut down to what the replay shows."""

import math
from typing import Any

import numpy as np

from adaptnet.agents.strategies.book import ATC, CTA, Consensus
from adaptnet.live.run import Live
from adaptnet.live.views import AgentView, ExchangeView, Label

ENTRIES = 4  # real numbers of each vector
DIGITS = 7
MOST_OUTSIDERS = 8  # senders beyond the drawn agents; the rest share one row


def numbers(values: Any, digits: int = DIGITS) -> list[float | None]:
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]


def agent_round(live: Live, agent: Label, label: str, index: dict[Label, int]) -> dict[str, Any]:
    """`index` numbers the drawn agents."""
    view = live.agent(agent, label)
    recursion = live.problem.recursions[label]
    strategy = recursion.strategy
    with np.errstate(all="ignore"):  # a strategy may be blowing up
        is_known = (
            recursion.is_plain
            and type(strategy) in (ATC, CTA, Consensus)
            and _follows(view, type(strategy) is ATC)
        )
        return {
            "form": strategy.name if is_known else None,
            "mu": numbers([view.mu])[0],
            "before": _start(view.before),
            "gradients": list(map(_start, view.gradients)),
            "exchanges": [_exchange(view.agent, exchange, index) for exchange in view.exchanges],
            "w": _start(view.w),
        }


def _follows(view: AgentView, adapts_first: bool) -> bool:
    """Whether the round went by the book. That of an agent who sat out did not."""
    step = view.mu * view.gradients[0]
    combined = view.exchanges[0].combined
    sent, w = (view.before - step, combined) if adapts_first else (view.before, combined - step)
    return np.allclose([view.exchanges[0].sent, view.w], np.array([sent, w]), rtol=1e-9, atol=1e-15)


def _exchange(agent: Label, exchange: ExchangeView, index: dict[Label, int]) -> dict[str, Any]:
    """Each term is [sender, weight, value]. A sender is a drawn agent's number, or else a name."""
    weights, inbox = exchange.weights, exchange.inbox
    lumped = set([sender for sender in inbox if sender not in index][MOST_OUTSIDERS:])
    terms = [
        [index.get(sender, str(sender)), numbers([weights.get(sender, 0)])[0], _start(value)]
        for sender, value in ({agent: exchange.sent} | inbox).items()
        if sender not in lumped
    ]
    arrived = [
        (weights[sender], value) for sender, value in inbox.items() if sender in lumped and value is not None
    ]
    if total := sum(weight for weight, _ in arrived):
        mean = sum(weight * value for weight, value in arrived) / total
        terms.append([f"{len(arrived):,} others (weighted mean)", numbers([total])[0], _start(mean)])
    return {"terms": terms, "combined": _start(exchange.combined)}


def _start(vector: Any) -> list[float | None] | None:
    """A complex entry takes two numbers."""
    if vector is None:
        return None
    entries = np.ravel(vector)[:ENTRIES]
    return numbers(entries.astype(complex).view(float)[:ENTRIES] if np.iscomplexobj(entries) else entries)
