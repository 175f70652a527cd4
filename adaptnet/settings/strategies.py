"""The `strategies` setting: a name, a table of a name and options, or a Strategy itself."""

import inspect
from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.agents import strategies
from adaptnet.agents.cost import AgentCosts
from adaptnet.agents.itinerary import Call, itinerary
from adaptnet.agents.strategy import Strategy
from adaptnet.errors import InputError, suggest
from adaptnet.topology.matrix import combination_matrix, require_primitive

Weights = dict[str, sparse.csc_array]

BUILT_IN: dict[str, type[Strategy]] = {
    kind.name: kind
    for kind in (
        strategies.ATC,
        strategies.CTA,
        strategies.Consensus,
        strategies.General,
        strategies.NonCooperative,
        strategies.Centralized,
    )
}


def make_strategy(entry: Any) -> Strategy:
    if isinstance(entry, Strategy):
        return entry
    if isinstance(entry, type) and issubclass(entry, Strategy):
        return entry()
    options = dict(entry) if isinstance(entry, dict) else {"name": entry}
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise InputError(f'strategies holds {entry!r}. Give a name such as "atc", or a table with a name.')
    if (kind := BUILT_IN.get(name.lower())) is None:
        raise InputError(f"strategies holds {name!r}, which is not a strategy. {suggest(name, BUILT_IN)}")
    known = inspect.signature(kind).parameters
    for option in options.keys() - known:
        mend = suggest(option, known) if known else "It takes none."
        raise InputError(f"strategies: {name} has no option {option!r}. {mend}")
    return kind(**options)


def describe(strategy: Strategy) -> Any:
    """The entry that `make_strategy` turns into this strategy."""
    kind = type(strategy)
    name = kind.name if kind in BUILT_IN.values() else f"{kind.__module__}:{kind.__qualname__}"
    options = {key: _plain(value) for key, value in vars(strategy).items()}
    return {"name": name, **options} if options else name


def _plain(value: Any) -> Any:
    value = value.toarray() if sparse.issparse(value) else value
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return value if isinstance(value, str | int | float | list | None) else repr(value)


def labelled(entries: list[Strategy]) -> dict[str, Strategy]:
    """The strategies by label. A name that comes again is numbered: general, general-2."""
    seen: Counter[str] = Counter()
    labels = {}
    for strategy in entries:
        seen[strategy.name] += 1
        labels[strategy.name + (f"-{seen[strategy.name]}" if seen[strategy.name] > 1 else "")] = strategy
    return labels


def checked_weights(label: str, strategy: Strategy, phases: list[sparse.csc_array]) -> list[Weights]:
    """The matrices that the strategy combines with in each phase, once they are known to be usable."""
    weights = [_usable(label, strategy, A) for A in phases]
    if isinstance(strategy, strategies.General):
        linked = sum(abs(one["A1"]) @ abs(one["Ao"]) @ abs(one["A2"]) for one in weights)
        require_primitive(linked, f"strategies.{label}: A1 Ao A2")
    return weights


def checked_itinerary(label: str, strategy: Strategy, cost: AgentCosts, weights: Weights) -> list[Call]:
    calls = itinerary(strategy, cost.dim, cost.dtype)
    for name in {call.weights for call in calls} - {"", *weights}:
        raise InputError(f"strategies.{label} combines with {name!r}, which its weights() does not give.")
    return calls


def _usable(label: str, strategy: Strategy, A: sparse.csc_array) -> Weights:
    weights = strategy.weights(A)
    for name, matrix in weights.items():
        if matrix is A:
            continue
        setting = f"strategies.{label}.{name}"
        if isinstance(matrix, str):
            raise InputError(f'{setting} = {matrix!r}: give a matrix, "A" for the network\'s own, or "I".')
        weights[name] = combination_matrix(matrix, setting)
        if weights[name].shape != A.shape:
            raise InputError(
                f"{setting} is for {weights[name].shape[0]} agents, but the network has {A.shape[0]}. "
                "Give one row and one column per agent."
            )
    return weights
