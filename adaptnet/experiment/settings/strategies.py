"""The `strategies` setting: a name, "my_file:MyClass", a table of a name and options, or a Strategy itself."""

import copy
from typing import Any

from adaptnet.agents.strategies.adaptive import AdaptiveATC
from adaptnet.agents.strategies.bias_corrected import ADMM, EXTRA, ExactDiffusion, GradientTracking, PushSum
from adaptnet.agents.strategies.book import (
    ATC,
    CTA,
    AllReduce,
    Centralized,
    Consensus,
    General,
    NonCooperative,
)
from adaptnet.agents.strategies.compressed import CHOCO
from adaptnet.agents.strategies.local_steps import LocalSteps
from adaptnet.agents.strategies.multitask import Multitask
from adaptnet.agents.strategies.protocol import SETTINGS, Strategy
from adaptnet.agents.strategies.robust_tracking import RobustTracking
from adaptnet.errors import InputError, suggest
from adaptnet.experiment.settings.per_strategy import PerStrategy, settings_of
from adaptnet.experiment.settings.user_code import (
    construct,
    find_class,
    options_of,
    reference_to,
    signature_of,
)

BOOK = (ATC, CTA, Consensus, General, NonCooperative, Centralized)
MODERN = (ExactDiffusion, EXTRA, GradientTracking, PushSum, CHOCO, AdaptiveATC, LocalSteps, Multitask, ADMM)
BUILT_IN: dict[str, type[Strategy]] = {
    kind.name: kind for kind in (*BOOK, *MODERN, RobustTracking, AllReduce)
}


def make_strategy(entry: Any) -> Strategy:
    options = dict(entry) if isinstance(entry, dict) else {"name": entry}
    named = options.pop("name", None)
    if isinstance(named, Strategy):
        if taken := options.keys() & _options_of_class(type(named)):
            raise InputError(
                f"strategies gives {min(taken)} beside a {named.name} that is already made with it."
            )
        return _with_settings(named, options)
    kind = _class_of(named, entry)
    # A class gets whatever it asks for by name, and a user's class with **options gets everything.
    parameters = signature_of(kind).parameters.values()
    is_users = not kind.__init__.__module__.startswith("adaptnet.")
    takes_all = is_users and any(one.kind is one.VAR_KEYWORD for one in parameters)
    own = {key: value for key, value in options.items() if takes_all or key in _options_of_class(kind)}
    settings = {key: value for key, value in options.items() if key not in own}
    _require_known(kind, settings)
    return _with_settings(construct(kind, own, _setting_for(kind)), settings)


def _class_of(named: Any, entry: Any) -> type[Strategy]:
    if isinstance(named, type) and issubclass(named, Strategy):
        return named
    if not isinstance(named, str):
        raise InputError(f'strategies holds {entry!r}. Give a name such as "atc", or a table with a name.')
    kind = find_class(named, Strategy, "strategies") if ":" in named else BUILT_IN.get(named.lower())
    if kind is None:
        raise InputError(
            f"strategies holds {named!r}, which is not a strategy. {suggest(named, BUILT_IN)} "
            'For a class of your own in my_file.py, write "my_file:MyClass".'
        )
    return kind


def _options_of_class(kind: type[Strategy]) -> list[str]:
    parameters = signature_of(kind).parameters.values()
    return [one.name for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]


def _setting_for(kind: type[Strategy]) -> str:
    return f"strategies.{kind.name if kind in BUILT_IN.values() else kind.__name__}"


def _require_known(kind: type[Strategy], settings: dict[str, Any]) -> None:
    if unknown := [key for key in settings if key not in PerStrategy.model_fields]:
        known = dict.fromkeys([*_options_of_class(kind), *PerStrategy.model_fields])
        raise InputError(
            f"{_setting_for(kind)}.{unknown[0]} is not an option. {suggest(str(unknown[0]), known)}"
        )


def _with_settings(strategy: Strategy, more: dict[str, Any]) -> Strategy:
    """Checked, and as plain data."""
    if not (settings := vars(strategy).get(SETTINGS, {}) | more):
        return strategy
    _require_known(type(strategy), settings)
    strategy = copy.copy(strategy)
    vars(strategy)[SETTINGS] = PerStrategy(**settings).model_dump(mode="json", exclude_none=True)
    return strategy


def is_built_in(strategy: Strategy) -> bool:
    return type(strategy) in BUILT_IN.values()


def describe(strategy: Strategy) -> Any:
    """The entry that `make_strategy` turns into this strategy."""
    name = strategy.name if is_built_in(strategy) else reference_to(type(strategy))
    options = options_of(strategy) | vars(strategy).get(SETTINGS, {})
    return options | {"name": name} if options else name


def labelled(entries: list[Strategy]) -> dict[str, Strategy]:
    """The strategies by label. Without one it is the name, numbered if that comes again: general, general-2."""
    given = [settings_of(strategy).label for strategy in entries]
    if twice := next((label for label in given if label and given.count(label) > 1), None):
        raise InputError(f"strategies has the label {twice!r} twice. Give each its own.")
    labels: dict[str, Strategy] = {}
    for strategy, label in zip(entries, given):
        inherits_name = strategy.name in BUILT_IN and not is_built_in(strategy)
        name = type(strategy).__name__ if inherits_name else strategy.name
        numbered = (name + f"-{n}" * (n > 1) for n in range(1, len(entries) + 1))
        labels[label or next(one for one in numbered if one not in labels and one not in given)] = strategy
    return labels
