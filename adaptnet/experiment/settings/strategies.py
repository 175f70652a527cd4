"""The `strategies` setting: a name, "my_file:MyClass", a table of a name and options, or a Strategy itself."""

from collections import Counter
from typing import Any

from adaptnet.agents.strategies.adaptive import AdaptiveATC
from adaptnet.agents.strategies.bias_corrected import EXTRA, ExactDiffusion, GradientTracking, PushSum
from adaptnet.agents.strategies.book import ATC, CTA, Centralized, Consensus, General, NonCooperative
from adaptnet.agents.strategies.compressed import CHOCO
from adaptnet.agents.strategies.local_steps import LocalSteps
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.errors import InputError, suggest
from adaptnet.experiment.settings.user_code import construct, find_class, options_of, reference_to

BOOK = (ATC, CTA, Consensus, General, NonCooperative, Centralized)
MODERN = (ExactDiffusion, EXTRA, GradientTracking, PushSum, CHOCO, AdaptiveATC, LocalSteps)
BUILT_IN: dict[str, type[Strategy]] = {kind.name: kind for kind in (*BOOK, *MODERN)}


def make_strategy(entry: Any) -> Strategy:
    if isinstance(entry, Strategy):
        return entry
    if isinstance(entry, type) and issubclass(entry, Strategy):
        return entry()
    options = dict(entry) if isinstance(entry, dict) else {"name": entry}
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise InputError(f'strategies holds {entry!r}. Give a name such as "atc", or a table with a name.')
    kind = find_class(name, Strategy, "strategies") if ":" in name else BUILT_IN.get(name.lower())
    if kind is None:
        raise InputError(
            f"strategies holds {name!r}, which is not a strategy. {suggest(name, BUILT_IN)} "
            'For a class of your own in my_file.py, write "my_file:MyClass".'
        )
    return construct(kind, options, f"strategies.{name.rpartition(':')[2]}")


def is_built_in(strategy: Strategy) -> bool:
    return type(strategy) in BUILT_IN.values()


def describe(strategy: Strategy) -> Any:
    """The entry that `make_strategy` turns into this strategy."""
    name = strategy.name if is_built_in(strategy) else reference_to(type(strategy))
    options = options_of(strategy)
    return options | {"name": name} if options else name


def labelled(entries: list[Strategy]) -> dict[str, Strategy]:
    """The strategies by label. A name that comes again is numbered: general, general-2."""
    seen: Counter[str] = Counter()
    labels = {}
    for strategy in entries:
        inherits_name = strategy.name in BUILT_IN and not is_built_in(strategy)
        name = type(strategy).__name__ if inherits_name else strategy.name
        seen[name] += 1
        labels[name + (f"-{seen[name]}" if seen[name] > 1 else "")] = strategy
    return labels
