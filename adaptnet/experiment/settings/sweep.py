"""The [sweep] section: for each setting's dotted path, the values to try."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from adaptnet.errors import InputError
from adaptnet.experiment.settings.base import Settings

MOST_POINTS = 10_000


def dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted network.graph as a table within a table. This joins the path again."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def checked_sweep(table: Any) -> dict[str, list[Any]]:
    if not isinstance(table, Mapping):
        raise InputError(
            f"sweep = {reprlib.repr(table)}: give a table of settings, such as mu = [0.01, 0.02]."
        )
    sweep: dict[str, Any] = {}
    for key, values in dotted(table):
        is_list = isinstance(values, Iterable) and isinstance(values, Sized) and not isinstance(values, str)
        if not is_list or not len(values):
            raise InputError(
                f"sweep.{key} = {reprlib.repr(values)}: give a list of one or more values to try."
            )
        if key in sweep:
            raise InputError(f"sweep.{key} is given twice. Keep one.")
        if key.split(".")[0] == "sweep":
            raise InputError(f"sweep.{key}: a sweep cannot vary itself. Name a setting, such as mu.")
        sweep[key] = values
    if (points := math.prod(map(len, sweep.values()))) > MOST_POINTS:
        sizes = " x ".join(f"{len(values):,} of {key}" for key, values in sweep.items())
        raise InputError(
            f"sweep has {points:,} points ({sizes}), and the limit is {MOST_POINTS:,}. Try fewer values."
        )
    return {
        key: [value.item() if isinstance(value, np.generic) else value for value in values]
        for key, values in sweep.items()
    }


def given(section: Settings) -> dict[str, Any]:
    """The settings of a section that were not left to their defaults."""
    return {key: value for key, value in section if key in section.model_fields_set}


def assign(values: dict[str, Any], path: str, value: Any) -> None:
    """Set a dotted path. The sections on the way are copied, since other points may share them."""
    *sections, key = path.split(".")
    for name in sections:
        section = values.get(name)
        if not isinstance(section, dict | Settings | None):
            raise InputError(f"Cannot set {path}: {name} is a value, not a section. Set {name} itself.")
        values[name] = given(section) if isinstance(section, Settings) else dict(section or {})
        values = values[name]
    values[key] = value
