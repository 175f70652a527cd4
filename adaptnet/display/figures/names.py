"""Where the agents' names go in a drawing, so that they hide neither an agent nor each other."""

import textwrap
import unicodedata
from typing import NamedTuple

import numpy as np

from adaptnet.topology.graph import Graph

LETTERS_IN_LINE = 16
MOST_LINES = 3
LONGEST_TAG = 4  # letters
SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
CLEARANCE = 2  # in radii, from other agents, lest a name seem to be theirs
LETTER, LINE = 0.62, 1.2  # a width and a height, in units of the font's size


class Name(NamedTuple):
    lines: list[str]
    offset: list[float]  # of its centre, from the agent's
    is_tag: bool  # whether a number stands in for a name that has no room


def placed_names(
    graph: Graph, places: np.ndarray, radius: float, font: float, frame: np.ndarray
) -> list[Name]:
    """All lengths are in the drawing's units. `frame` holds its lower corner and its upper one.

    Every agent first gets room for a short tag, and then its whole name where that fits.
    """
    names, count = graph.names, graph.agents
    links = graph.with_direction(False).links
    centres = np.vstack([places, places])  # the agents, and then their names
    halves = np.vstack([np.full((count, 2), CLEARANCE * radius), np.zeros((count, 2))])

    def best_side(k: int, lines: list[str]) -> tuple[float, np.ndarray, np.ndarray]:
        half = 0.5 * font * np.array([LETTER * max(map(_width, lines)) + 0.3, LINE * len(lines)])
        sides = _clearest_first(places[links[[k]].indices] - places[k])
        reach = radius * np.where(sides.all(axis=1, keepdims=True), 0.8, 1.1)
        tried = places[k] + sides * (half + reach)
        others = ~np.isin(np.arange(2 * count), [k, count + k])
        overlap = (half + halves[others] - abs(tried[:, None] - centres[others])).clip(0).prod(axis=2)
        outside = np.maximum(frame[0] - tried + half, tried + half - frame[1]).clip(0).sum(axis=1)
        cost = overlap.sum(axis=1) + font * outside
        return cost.min(), tried[cost.argmin()], half

    whole = [textwrap.wrap(name, LETTERS_IN_LINE) or [""] for name in names]
    are_short = max(map(_width, names)) <= LONGEST_TAG
    shown = whole if are_short else [[tag_of(k)] for k in range(count)]
    for k in range(count):
        _, centres[count + k], halves[count + k] = best_side(k, shown[k])
    for k in range(count):
        cost, centre, half = best_side(k, whole[k])
        if not cost and len(whole[k]) <= MOST_LINES:
            shown[k], centres[count + k], halves[count + k] = whole[k], centre, half
    offsets = (centres[count:] - places).round(2).tolist()
    return [Name(lines, offset, lines is not full) for lines, offset, full in zip(shown, offsets, whole)]


def tag_of(agent: int) -> str:
    return f"#{agent + 1}"


def _clearest_first(links: np.ndarray) -> np.ndarray:
    """The sides, from the one that lies furthest from all these directions."""
    turns = np.angle((SIDES @ [1, 1j])[:, None] * (links @ [1, -1j]))
    clearance = abs(turns).min(axis=1, initial=np.pi / 2) - 0.3 * SIDES.all(axis=1)  # corners come later
    return SIDES[np.argsort(-clearance, kind="stable")]


def _width(text: str) -> float:
    """In letters."""
    return sum(1.7 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
