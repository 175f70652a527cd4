"""Where the agents are, under the many names that files give to it."""

from typing import Any

import numpy as np

# Places on the earth come before places on a page.
AXES = [("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat"), ("x", "y")]
POINTS = ["pos", "position", "viz", "graphics"]


def coordinates(attributes: dict[str, np.ndarray]) -> np.ndarray | None:
    """Positions (agent, 2), NaN for an agent that has none. None unless at least half have one."""
    named = {name.lower(): values for name, values in attributes.items()}
    candidates: list[Any] = [zip(named[x], named[y]) for x, y in AXES if x in named and y in named]
    for points in candidates + [named[name] for name in POINTS if name in named]:
        places = np.array([_point(point) for point in points])
        known = np.isfinite(places).all(axis=1)
        if known.mean() >= 0.5 and np.ptp(places[known], axis=0).any():
            return np.where(known[:, None], places, np.nan)
    return None


def places_on_earth(attributes: dict[str, np.ndarray]) -> np.ndarray | None:
    """Longitude and latitude in degrees (agent, 2), NaN for an agent that has none. None if they are not given.

    `pos` counts if it lies within their ranges, and not within the square that networkx's layouts fill.
    """
    named = {name.lower(): values for name, values in attributes.items()}
    for x, y in AXES[:-1]:
        if x in named and y in named:
            return np.array([_point(point) for point in zip(named[x], named[y])])
    places = np.array([_point(point) for point in named.get("pos", [None])])
    sizes = np.nan_to_num(abs(places))
    return places if sizes.max() > 1 and (sizes <= [180, 90]).all() else None


def _point(value: Any) -> tuple[float, float]:
    try:
        if isinstance(value, dict):
            value = value.get("position", value)
            value = value["x"], value["y"]
        x, y, *_ = value.strip("()[]!").split(",") if isinstance(value, str) else value
        return float(x), float(y)
    except (KeyError, TypeError, ValueError):
        return np.nan, np.nan
