"""One agent's step, cut down to what the replay shows."""

import math
from typing import Any

import numpy as np

from adaptnet.agents.strategies.book import ATC, CTA, Consensus
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.strategies.updates import UPDATES
from adaptnet.display.text import counted
from adaptnet.live.views import AgentView, ExchangeView, Label

ENTRIES = 4  # real numbers of each vector
DIGITS = 7
MOST_OUTSIDERS = 8  # senders beyond the drawn agents; the rest share one row
Sender = int | str  # a drawn agent's number, or else a name


def numbers(values: Any) -> list[float | None]:
    return [float(f"{value:.{DIGITS}g}") if math.isfinite(value) else None for value in values]


def agent_round(view: AgentView | None, senders: dict[Label, Sender]) -> dict[str, Any] | None:
    """None for an agent that ended no step in the round."""
    if view is None:
        return None
    with np.errstate(all="ignore"):  # a strategy may be blowing up
        return {
            "step": view.step,
            "sat_out": view.sat_out,
            "mu": numbers([view.mu])[0],
            "before": _start(view.before),
            "gradients": list(map(_start, view.gradients)),
            "exchanges": [_exchange(view.agent, exchange, senders) for exchange in view.exchanges],
            "w": _start(view.w),
        }


def form_of(recursion: Recursion) -> dict[str, Any]:
    """What the page may say of a strategy's arithmetic."""
    is_in_the_book = recursion.is_plain and type(recursion.strategy) in (ATC, CTA, Consensus)
    return {
        "name": recursion.name if is_in_the_book else None,
        "updates": [update.name for update in recursion.updates if update.name in UPDATES],
        "combiner": recursion.combiner and recursion.combiner.name,
        "is_yardstick": recursion.strategy.is_reference,
    }


def _exchange(agent: Label, exchange: ExchangeView, senders: dict[Label, Sender]) -> dict[str, Any]:
    """Each term is [sender, weight, value, delay]. The first is the agent's own."""
    outsiders = [sender for sender in exchange.inbox if isinstance(senders[sender], str)]
    lumped = set(outsiders[MOST_OUTSIDERS:])
    terms = [
        [senders[sender], _weight(exchange, [sender]), _start(value), exchange.delays.get(sender, 0)]
        for sender, value in ({agent: exchange.sent} | exchange.inbox).items()
        if sender not in lumped
    ]
    return {
        "name": exchange.name,
        "gradients_before": exchange.gradients_before,
        "terms": terms + _lumped(exchange, outsiders[MOST_OUTSIDERS:]),
        "combined": _start(exchange.combined),
    }


def _lumped(exchange: ExchangeView, others: list[Label]) -> list[list[Any]]:
    """A term for those whose messages arrived, and one for the rest."""
    arrived = {sender: value for sender in others if (value := exchange.inbox[sender]) is not None}
    terms: list[list[Any]] = []
    if arrived:
        shares = np.array([exchange.weights.get(sender, 1) for sender in arrived])
        mean = shares @ np.array(list(arrived.values())) / shares.sum()
        name = f"{counted(len(arrived), 'other')}, as a {'weighted ' if exchange.weights else ''}mean"
        terms.append([name, _weight(exchange, list(arrived)), _start(mean), 0])
    if missing := len(others) - len(arrived):
        terms.append([counted(missing, "other"), None, None, 0])
    return terms


def _weight(exchange: ExchangeView, senders: list[Label]) -> float | None:
    return numbers([sum(exchange.weights.get(one, 0) for one in senders)])[0] if exchange.weights else None


def _start(vector: Any) -> list[float | None] | None:
    """A complex entry takes two numbers."""
    if vector is None:
        return None
    entries = np.ravel(vector)[:ENTRIES]
    return numbers(entries.astype(complex).view(float)[:ENTRIES] if np.iscomplexobj(entries) else entries)
