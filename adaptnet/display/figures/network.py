"""A picture of a network."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from adaptnet.display.figures.agent_levels import FAILURES, AgentLevels
from adaptnet.display.figures.fonts import letters_covered
from adaptnet.display.figures.layout import layout
from adaptnet.display.figures.legends import add_key, figure_of, legend_beside
from adaptnet.display.figures.names import placed_names, tag_of
from adaptnet.display.figures.style import PALETTE, TALL, literal
from adaptnet.topology.graph import Graph

MOST_NAMED = 60  # beyond this many agents, names and arrowheads would hide the links
MOST_ARROWS = 200
MOST_SHOWN = 30_000  # agents, and links: more would take longer to draw and show no more
FONT = 8  # points
MARGIN = 0.08  # of the drawing's size, for the names
ALARM = PALETTE[4]


class Shading(NamedTuple):
    """The agents' colours, on a scale."""

    values: np.ndarray
    label: str
    low: float
    high: float


def draw_network(
    graph: Graph,
    ax: Axes,
    shading: Shading | str | None = None,
    new_links: np.ndarray | None = None,
    liars: np.ndarray | None = None,
) -> None:
    """Agents and links. `shading` may be one colour for all. Without it, the colours are those of the groups.

    `new_links` are pairs of positions to mark, and `liars` positions.
    """
    places = layout(graph)
    links = _draw_links(graph, places, ax)
    if new_links is not None and len(new_links):
        marked = LineCollection(list(places[new_links]), colors=ALARM, linewidths=2, zorder=1.5)
        ax.add_collection(marked).set_label("new link")
    size = float(np.clip(5000 / graph.agents, 4, 130))
    shown = _sample(graph.agents)
    if liars is not None and len(liars):
        shown = np.setdiff1d(shown, liars)
        style: dict[str, Any] = dict(marker="X", linewidths=0, zorder=2.5)
        ax.scatter(places[liars, 0], places[liars, 1], max(1.3 * size, 40), ALARM, **style)
        add_key(ax, "liar", color=ALARM, marker="X", markersize=9, markeredgewidth=0, linestyle="")
    _draw_agents(graph, places, shown, size, shading, ax)
    if max(graph.agents, graph.edges) > MOST_SHOWN:
        note = f"A sample: {len(shown):,} of {graph.agents:,} agents, {links:,} of {graph.edges:,} links"
        ax.text(0.5, 0, note, transform=ax.transAxes, ha="center", va="top", fontsize=8)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    if graph.agents <= MOST_NAMED:
        margin = MARGIN * np.ptp(places, axis=0).max()
        ax.update_datalim([places.min(axis=0) - margin, places.max(axis=0) + margin])
        _draw_names(graph, places, 0.55 * np.sqrt(size), ax)
    legend_beside(ax)


def draw_levels(
    graph: Graph, ax: Axes, levels: dict[str, AgentLevels], strategy: str, liars: np.ndarray
) -> None:
    """The agents under one strategy, on a scale that holds them all."""
    kind, values = levels[strategy]
    if values is None:
        if kind:
            ax.set_title(literal(f"{strategy}: {kind}"), fontsize=10)
        draw_network(graph, ax, ALARM if kind in FAILURES else "0.6", liars=liars)
        return
    every = np.concatenate([one.values for one in levels.values() if one.values is not None])
    finite = every[np.isfinite(every)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    scale = Shading(values, f"{strategy}: {kind} MSD (dB)", low - 0.01, high + 0.01)
    draw_network(graph, ax, scale, liars=liars)


def _draw_links(graph: Graph, places: np.ndarray, ax: Axes) -> int:
    """Gives how many are drawn."""
    pairs = np.column_stack(graph.links.nonzero())
    pairs = pairs[graph.directed | (pairs[:, 0] < pairs[:, 1])]
    links = places[pairs[_sample(len(pairs))]]
    if graph.directed and graph.agents <= MOST_NAMED and len(links) <= MOST_ARROWS:
        for sender, receiver in links:
            arrow = dict(arrowstyle="-|>", color="0.6", shrinkA=6, shrinkB=6)
            ax.annotate("", receiver, sender, arrowprops=arrow, zorder=1)
    else:
        width = 0.6 if len(links) < 1000 else 0.25
        ax.add_collection(LineCollection(list(links), colors="0.7", linewidths=width, zorder=1))
    return len(links)


def _draw_agents(
    graph: Graph, places: np.ndarray, shown: np.ndarray, size: float, shading: Shading | str | None, ax: Axes
) -> None:
    x, y = places[shown].T
    style: dict[str, Any] = dict(edgecolors="0.5", linewidths=0.5 * (size > 30), zorder=2)
    if isinstance(shading, Shading):
        values = shading.values[shown].clip(shading.low, shading.high)
        dots = ax.scatter(x, y, size, values, vmin=shading.low, vmax=shading.high, **style)
        ax.figure.colorbar(dots, ax=ax, label=literal(shading.label), shrink=0.8)
    elif shading or graph.groups is None:
        ax.scatter(x, y, size, shading or PALETTE[0], **style)
    else:
        ax.scatter(x, y, size, np.take(PALETTE, graph.groups[shown], mode="wrap"), **style)
        if len(graph.group_names) <= len(PALETTE):  # beyond that, colours repeat
            for name, colour in zip(graph.group_names, PALETTE):
                add_key(ax, f"group {literal(name)}", color=colour, marker="o", linestyle="")


def _draw_names(graph: Graph, places: np.ndarray, radius: float, ax: Axes) -> None:
    """Beside the agents. The legend gives any that has no room there."""
    figure = ax.get_figure(root=True)
    assert figure
    with letters_covered(figure):
        if engine := figure.get_layout_engine():
            engine.execute(figure)  # for the axes' size
        ax.autoscale_view()
        ax.apply_aspect()
        points = 72 / figure.dpi
        on_page = points * ax.transData.transform(places)
        placed = placed_names(graph, on_page, radius, FONT, points * ax.bbox.get_points())
        for k, (lines, (right, up), is_tag) in enumerate(placed):
            style: dict[str, Any] = dict(ha="center", va="center", fontsize=FONT, in_layout=False)
            ax.annotate(
                literal("\n".join(lines)), places[k], (right, up), textcoords="offset points", **style
            )
            if is_tag:
                add_key(ax, f"{tag_of(k)} {literal(graph.names[k])}", linestyle="")


def _sample(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, MOST_SHOWN), replace=False))


def network_figure(graph: Graph, new_links: np.ndarray | None = None) -> Figure:
    """The network alone, filling the page."""
    return figure_of(partial(draw_network, graph, new_links=new_links), TALL)
