"""A picture of a network."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from adaptnet.display.figures.layout import layout
from adaptnet.display.figures.style import PALETTE, literal
from adaptnet.topology.graph import Graph

MOST_NAMED = 60  # beyond this many agents, names and arrowheads would hide the links
MOST_ARROWS = 200
MOST_SHOWN = 30_000  # agents, and links: more would take longer to draw and show no more


def draw_network(
    graph: Graph,
    ax: Axes,
    values: np.ndarray | None = None,
    label: str | None = None,
    new_links: np.ndarray | None = None,
    liars: np.ndarray | None = None,
) -> None:
    """Agents and links. `values`, one per agent, colour the agents, on a scale that is named `label`.

    Without values, the colours are those of the groups. `new_links` are pairs of positions to mark, and
    `liars` positions.
    """
    places = layout(graph)
    is_small = graph.agents <= MOST_NAMED
    pairs = np.column_stack(graph.links.nonzero())
    pairs = pairs[graph.directed | (pairs[:, 0] < pairs[:, 1])]
    links = places[pairs[_sample(len(pairs))]]
    shown = _sample(graph.agents)
    if graph.directed and is_small and len(links) <= MOST_ARROWS:
        for sender, receiver in links:
            arrow = dict(arrowstyle="-|>", color="0.6", shrinkA=7, shrinkB=7)
            ax.annotate("", receiver, sender, arrowprops=arrow, zorder=1)
    else:
        width = 0.6 if len(links) < 1000 else 0.25
        ax.add_collection(LineCollection(list(links), colors="0.7", linewidths=width, zorder=1))
    if new_links is not None and len(new_links):
        marked = LineCollection(
            list(places[new_links]), colors=PALETTE[4], linewidths=2, zorder=1.5, label="new link"
        )
        ax.legend(handles=[ax.add_collection(marked)], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    size = np.clip(5000 / len(shown), 4, 260)
    colours = _group_colours(graph, shown) if values is None else np.asarray(values)[shown]
    dots = ax.scatter(places[shown, 0], places[shown, 1], size, colours, linewidths=0, zorder=2)
    if liars is not None and len(liars):
        style: dict[str, Any] = dict(marker="X", linewidths=0, zorder=2.5, label="liar")
        crosses = ax.scatter(places[liars, 0], places[liars, 1], max(1.5 * size, 40), PALETTE[4], **style)
        ax.legend(
            handles=[crosses], loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, markerscale=0.6
        )
    if values is not None:
        ax.figure.colorbar(dots, ax=ax, label=literal(label or ""), shrink=0.8)
    if is_small:
        plate = dict(boxstyle="round,pad=0.1", color="white", alpha=0 if values is None else 0.75)
        names = _names(graph)
        for k in _uncrowded(places, names):
            x, y = places[k]
            ax.text(x, y, literal(names[k]), ha="center", va="center", fontsize=6, bbox=plate)
    if max(graph.agents, len(pairs)) > MOST_SHOWN:
        note = f"A sample: {len(shown):,} of {graph.agents:,} agents, {len(links):,} of {len(pairs):,} links"
        ax.text(0.5, 0, note, transform=ax.transAxes, ha="center", va="top", fontsize=8)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()


def _sample(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, MOST_SHOWN), replace=False))


def _group_colours(graph: Graph, shown: np.ndarray) -> str | list[str]:
    light = [PALETTE[i] for i in (5, 1, 2, 3, 7, 4, 0)]  # names are written on them in black
    return light[0] if graph.groups is None else [light[group % len(light)] for group in graph.groups[shown]]


def _names(graph: Graph) -> list[object]:
    """What the file calls each agent, or else its id."""
    if (names := graph.attribute("label", "name")) is None:
        return list(graph.labels)
    return [label if name in (None, "") else name for name, label in zip(names, graph.labels)]


def _uncrowded(places: np.ndarray, names: list[object]) -> list[int]:
    """The agents whose names would not run into an earlier one."""
    letter = 0.009 * np.ptp(places, axis=0).max()
    boxes = letter * np.array([(len(str(name)), 2) for name in names])
    kept: list[int] = []
    for k in range(len(names)):
        if not (2 * abs(places[kept] - places[k]) < boxes[kept] + boxes[k]).all(axis=1).any():
            kept.append(k)
    return kept


def network_figure(graph: Graph) -> Figure:
    """The network alone, filling the page."""
    figure = Figure(figsize=(8, 6.5), dpi=150)
    draw_network(graph, figure.add_axes((0.02, 0.04, 0.96, 0.94)))
    return figure
