"""The points of a sweep: an experiment for each combination of the swept values."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adaptnet.agents.strategies.protocol import SETTINGS, Strategy
from adaptnet.api.step_size import with_best_steps
from adaptnet.errors import InputError, RunError
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.sweep import assign, checked_sweep, given
from adaptnet.experiment.settings.user_code import GIVEN_OPTIONS
from adaptnet.experiment.summary import Setting

LONGEST_LABEL = 80


@dataclass(frozen=True)
class Point:
    settings: dict[str, Setting]  # the swept values, as tables and figures show them
    experiment: Experiment


def points_of(experiment: Experiment, over: Mapping[str, Any] | None) -> list[Point]:
    """Every combination, with the last setting changing fastest."""
    sweep = experiment.sweep if over is None else checked_sweep(over)
    if not sweep:
        raise InputError(
            "There is nothing to sweep. Add a [sweep] table with a line such as mu = [0.01, 0.02], "
            'or from Python give over={"mu": [0.01, 0.02]}.'
        )
    points = []
    for combination in itertools.product(*(zip(labels(values), values) for values in sweep.values())):
        chosen = dict(zip(sweep, combination))
        settings = {key: shown for key, (shown, _) in chosen.items()}
        values: dict[str, Any] = given(experiment) | {"sweep": {}}
        with naming(settings):
            for key in sorted(chosen):  # a whole table comes before the settings within it
                _, value = chosen[key]
                is_bare_graph = key == "network" and not isinstance(value, dict | Settings)
                assign(values, key, {"graph": value} if is_bare_graph else value)
            points.append(Point(settings, with_best_steps(Experiment(**values))))
    return points


@contextmanager
def naming(settings: dict[str, Setting]) -> Iterator[None]:
    """Say at which point an error arose."""
    try:
        yield
    except (InputError, RunError) as error:
        point = ", ".join(f"{key} = {value!r}" for key, value in settings.items())
        raise type(error)(f"At the sweep's point {point}: {error}") from None


def labels(values: list[Any]) -> list[Setting]:
    """Numbers stay as they are. The rest become short texts, numbered where two would read the same."""
    seen: Counter[str] = Counter()
    result: list[Setting] = []
    for value in values:
        if isinstance(value, int | float):
            result.append(value)
            continue
        text = as_text(value)
        text = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "…"
        seen[text] += 1
        result.append(text if seen[text] == 1 else f"{text} ({seen[text]})")
    return result


def as_text(value: Any) -> str:
    match value:
        case Settings():
            return as_text(given(value)) or type(value).__name__
        case Strategy():
            options = {key: one for key, one in vars(value).items() if key not in (GIVEN_OPTIONS, SETTINGS)}
            return as_text({"name": value.name} | options | vars(value).get(SETTINGS, {}))
        case type():
            return value.__name__
        case Path():
            return value.name
        case dict():
            names = ("graph", "file", "name", "kind")  # their values speak for themselves
            return " ".join(
                as_text(inner) if key in names else f"{key}={as_text(inner)}" for key, inner in value.items()
            )
        case list() | tuple() | np.ndarray():
            return f"[{', '.join(map(as_text, value[:LONGEST_LABEL]))}]"
        case str() | int() | float() | np.generic() | None:
            return str(value)
    return str(getattr(value, "name", "") or f"{type(value).__name__}")
