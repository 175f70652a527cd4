"""Where the agents are, under the many names that files give to it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

# Each is the name of a point, or the names of its two coordinates.
Names = list[tuple[str, ...]]
ON_A_PLANE: Names = [("pos",), ("x", "y")]
ON_EARTH: Names = [("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat")]
IN_A_DRAWING: Names = [("position",), ("viz",), ("graphics",)]


def coordinates(attributes: dict[str, np.ndarray]) -> np.ndarray | None:
    """Positions (agent, 2), NaN for an agent that has none. None unless at least half have one."""
    for places in _places(attributes, ON_A_PLANE + ON_EARTH + IN_A_DRAWING):
        known = np.isfinite(places).all(axis=1)
        if known.mean() >= 0.5 and np.ptp(places[known], axis=0).any():
            return np.where(known[:, None], places, np.nan)
    return None


def places_on_earth(attributes: dict[str, np.ndarray]) -> np.ndarray | None:
    """Longitude and latitude in degrees (agent, 2), NaN for an agent that has none. None if they are not given.

    `pos` counts if it lies within their ranges, and not within the square that networkx's layouts fill.
    """
    if (places := next(_places(attributes, ON_EARTH), None)) is not None:
        return places
    if (places := next(_places(attributes, [("pos",)]), None)) is None:
        return None
    sizes = np.nan_to_num(abs(places))
    return places if sizes.max() > 1 and (sizes <= [180, 90]).all() else None


def _places(attributes: dict[str, np.ndarray], candidates: Names) -> Iterator[np.ndarray]:
    """(agent, 2), for each candidate that the nodes have, in any letter case."""
    named = {name.lower(): values for name, values in attributes.items()}
    for names in candidates:
        if named.keys() >= set(names):
            columns = [named[name] for name in names]
            points = columns[0] if len(columns) == 1 else zip(*columns)
            yield np.array([_point(point) for point in points])


def _point(value: Any) -> tuple[float, float]:
    try:
        if isinstance(value, dict):
            value = value.get("position", value)
            value = value["x"], value["y"]
        x, y, *_ = value.strip("()[]!").split(",") if isinstance(value, str) else value
        return float(x), float(y)
    except KeyError, TypeError, ValueError:
        return np.nan, np.nan
