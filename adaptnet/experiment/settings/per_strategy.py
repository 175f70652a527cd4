"""What any entry of `strategies` may set for itself, whatever its class."""

import dataclasses
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import Field, create_model, field_validator

from adaptnet.agents.strategies.combiners import COMBINERS
from adaptnet.agents.strategies.protocol import SETTINGS, Strategy
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.strategies.updates import UPDATES
from adaptnet.errors import InputError, suggest
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.network.section import known_rule
from adaptnet.io.values import StepSize

KINDS: dict[str, dict[str, Any]] = {"update": UPDATES, "combiner": COMBINERS}


class MuDecay(Settings):
    """Round i, counted from 0, uses the step size mu / (1 + i / after)^power."""

    section: ClassVar[str] = "mu_decay"

    after: float = Field(gt=0)
    power: float = Field(1.0, gt=0, le=2)


class PerStrategy(Settings):
    """`mu`, `mu_decay` and `rule` are the experiment's, unless they are given here."""

    section: ClassVar[str] = "strategies"

    label: Annotated[str, Field(pattern=r"\S", max_length=200)] | None = None
    mu: StepSize | None = None
    mu_decay: MuDecay | None = None
    rule: str | None = None
    update: Any = None  # a name, a table of a name and options, or a list of those
    combiner: Any = None

    @field_validator("rule")
    @classmethod
    def _known_rule(cls, rule: str | None) -> str | None:
        return known_rule(rule, "strategies.rule")

    @field_validator("update")
    @classmethod
    def _valid_updates(cls, value: Any) -> Any:
        updates = _updates(value)
        if late := [update.name for update in updates[1:] if update.needs_error]:
            raise ValueError(
                f"{late[0]} works from the rows and not from a gradient, so only it can come first"
            )
        if len({update.name for update in updates}) < len(updates):
            raise ValueError("give each update once")
        return value

    @field_validator("combiner")
    @classmethod
    def _valid_combiner(cls, value: Any) -> Any:
        if value is not None:
            _made("combiner", value)
        return value


def settings_of(strategy: Strategy) -> PerStrategy:
    return PerStrategy(**vars(strategy).get(SETTINGS, {}))


def recursion_of(strategy: Strategy) -> Recursion:
    settings = settings_of(strategy)
    combiner = None if settings.combiner is None else _made("combiner", settings.combiner)
    return Recursion(strategy, _updates(settings.update), combiner)


def _updates(value: Any) -> tuple[Any, ...]:
    entries = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return tuple(_made("update", entry) for entry in entries)


def _made(key: str, entry: Any) -> Any:
    options = dict(entry) if isinstance(entry, dict) else {"name": entry}
    name = str(options.pop("name", entry))
    if not (kind := KINDS[key].get(name.lower())):
        raise InputError(f"strategies.{key} = {name!r} is not known. {suggest(name, KINDS[key])}")
    if options and not dataclasses.fields(kind):
        raise InputError(
            f"{kind.name}.{next(iter(options))} is not a setting: {kind.name} has none. Remove it."
        )
    return kind(**dict(_section_for(kind)(**options)))


@cache
def _section_for(kind: Any) -> type[Settings]:
    fields: dict[str, Any] = {field.name: (field.type, field.default) for field in dataclasses.fields(kind)}
    section = create_model(kind.__name__, __base__=Settings, **fields)
    section.section = kind.name
    return section
