"""A latency that follows from where the agents are."""

from typing import Any

import numpy as np

from adaptnet.errors import InputError
from adaptnet.topology.coordinates import places_on_earth
from adaptnet.topology.graph import Graph

LIGHT_IN_FIBRE = 2e8  # metres a second
EARTH_RADIUS = 6371e3
METRES = {"m": 1.0, "km": 1e3}
UNITS = ("degrees", *METRES)
MOST_NAMED = 20


def is_distance(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and "distance" in value)


def checked_distance(value: Any) -> Any:
    if value not in ("distance", *({"distance": unit} for unit in UNITS)):
        raise ValueError(
            f'give a number, "distance", or {{ distance = UNIT }} with one of {", ".join(UNITS)}'
        )
    return value


def travel_seconds(value: Any, graph: Graph, l: np.ndarray, k: np.ndarray) -> np.ndarray:
    """Along a great circle or, in metres and kilometres, a straight line."""
    unit = value["distance"] if isinstance(value, dict) else None
    places = None if unit in METRES else places_on_earth(graph.attributes)
    if places is None:
        places = graph.positions
        if places is None:
            raise InputError(
                'clock.latency = "distance" needs coordinates, and the nodes have none. Set network.positions.'
            )
        if not unit:
            raise InputError(
                'clock.latency = "distance" needs the unit of the coordinates. Write { distance = "degrees" } for '
                'longitude and latitude, or { distance = "km" } or { distance = "m" }.'
            )
    lacking = np.flatnonzero(~np.isfinite(places).all(axis=1))
    if len(lacking):
        names = ", ".join(map(graph.name_of, lacking[:MOST_NAMED])) + (
            ", ..." if len(lacking) > MOST_NAMED else ""
        )
        raise InputError(
            f'clock.latency = "distance", but {len(lacking):,} nodes have no coordinates: {names}. '
            "Add them to the file, or give the latency another way."
        )
    if unit in METRES:
        heights = graph.attribute("z")
        places = places if heights is None else np.c_[places, heights.astype(float)]
        return METRES[unit] * np.linalg.norm(places[l] - places[k], axis=1) / LIGHT_IN_FIBRE
    if (beyond := (abs(places) > [360, 90]).any(axis=1)).any():
        raise InputError(
            f"clock.latency: the node {graph.name_of(int(beyond.argmax()))} is not at a longitude and a latitude."
        )
    longitude, latitude = np.radians(places).T
    across = np.cos(latitude[l]) * np.cos(latitude[k]) * np.sin((longitude[l] - longitude[k]) / 2) ** 2
    haversine = np.sin((latitude[l] - latitude[k]) / 2) ** 2 + across
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(haversine.clip(max=1))) / LIGHT_IN_FIBRE
