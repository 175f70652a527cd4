"""Where the replay draws the agents, and in which colours."""

from typing import Any

import numpy as np
from matplotlib import colormaps, colors
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist

from adaptnet.display.figures.layout import layout
from adaptnet.display.figures.names import placed_names
from adaptnet.display.figures.style import decibels
from adaptnet.topology.graph import Graph

MOST_SHOWN = 40  # agents
BINS = 30
CLOSEST = 0.04  # of the drawing's width; agents any nearer hide each other, and are laid out afresh
REACH, EDGE, RADIUS, FONT = 96, 120, 5.5, 7.5  # in the units of the page's drawing


def neighbourhood(graph: Graph) -> np.ndarray:
    """All the agents, or those nearest to the first one of the largest component."""
    if graph.agents <= MOST_SHOWN:
        return np.arange(graph.agents)
    _, part = graph.components(strong=False)
    first = np.argmax(part == np.bincount(part).argmax())
    return np.sort(csgraph.breadth_first_order(graph.links, first, directed=False)[0][:MOST_SHOWN])


def drawing(graph: Graph, shown: np.ndarray, names: list[str]) -> dict[str, Any]:
    positions = None if graph.positions is None else graph.positions[shown]
    if positions is not None and (pdist(positions) < CLOSEST * np.ptp(positions, axis=0).max()).any():
        positions = None
    part = Graph(
        graph.links[shown][:, shown],
        graph.labels[shown],
        graph.directed,
        positions,
        {"name": np.array(names)},
    )
    places = layout(part)
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    places *= REACH / (abs(places).max() or 1)
    corner = np.array([EDGE, abs(places[:, 1]).max() + EDGE - REACH]).round()
    frame = np.array([-corner, corner])
    return {
        "corner": corner.tolist(),
        "radius": RADIUS,
        "font": FONT,
        "places": places.round(1).tolist(),
        "names": [one._asdict() for one in placed_names(part, places, RADIUS + 1, FONT, frame)],
        "links": np.column_stack(part.with_direction(False).links.nonzero()).tolist(),
    }


def colouring(errors: np.ndarray, shown: np.ndarray, is_honest: np.ndarray) -> dict[str, Any]:
    """From squared errors (frame, strategy, agent). The scale ignores the liars, and whatever blows up."""
    levels = decibels(errors)
    honest = levels[..., is_honest]
    finite = honest[np.isfinite(honest)]
    starts = honest[0].max(axis=1)  # of each strategy
    high = np.ceil(np.median(starts[np.isfinite(starts)])) if np.isfinite(starts).any() else 0
    low = min(np.floor(np.percentile(finite, 1)) if finite.size else 0, high - 10)
    shares = (np.nan_to_num(levels, nan=high, posinf=high, neginf=low) - low) / (high - low)
    bins = (BINS * shares).clip(0, BINS - 1).astype(int)
    with np.errstate(over="ignore"):
        means = decibels(errors[..., is_honest].mean(axis=2))
    return {
        "scale": [int(low), int(high)],
        "colours": [colors.to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, BINS))],
        "bins": bins[..., shown].tolist(),
        "levels": _in_words(levels[..., shown]),
        "means": _in_words(means),
        "histograms": [
            [np.bincount(row[is_honest], minlength=BINS).tolist() for row in frame] for frame in bins
        ],
    }


def _in_words(levels: np.ndarray) -> list[Any]:
    words = np.where(levels < np.inf, np.char.mod("%.1f dB", levels), "beyond any number")
    return list(np.where(levels == -np.inf, "zero", words).tolist())
