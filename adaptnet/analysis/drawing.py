"""A picture of a network."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from adaptnet.analysis.figures import PALETTE, literal
from adaptnet.topology.graph import Graph

MOST_NAMED = 60  # beyond this many agents, names and arrowheads would hide the links
MOST_SPRUNG = 1000  # the spring layout takes time in N^2


def layout(graph: Graph) -> np.ndarray:
    """The graph's own positions (agent, 2), or else a layout that is the same every time."""
    if graph.positions is not None:
        return graph.positions
    undirected = nx.from_scipy_sparse_array(graph.links)
    circle = nx.circular_layout(undirected)
    places = nx.spring_layout(undirected, pos=circle, seed=0) if graph.agents <= MOST_SPRUNG else circle
    return np.array([places[k] for k in range(graph.agents)])


def draw_network(graph: Graph, ax: Axes, values: np.ndarray | None = None, label: str | None = None) -> None:
    """Agents and links. `values`, one per agent, colour the agents, on a scale that is named `label`."""
    places, is_small = layout(graph), graph.agents <= MOST_NAMED
    links = places[np.column_stack(graph.links.nonzero())]
    if graph.directed and is_small:
        for sender, receiver in links:
            arrow = dict(arrowstyle="-|>", color="0.6", shrinkA=9, shrinkB=9)
            ax.annotate("", receiver, sender, arrowprops=arrow, zorder=1)
    else:
        ax.add_collection(LineCollection(list(links), colors="0.7", linewidths=0.6, zorder=1))
    colours = PALETTE[5] if values is None else values
    size = 260 if is_small else 6000 / graph.agents
    dots = ax.scatter(places[:, 0], places[:, 1], size, colours, linewidths=0, zorder=2)
    if values is not None:
        ax.figure.colorbar(dots, ax=ax, label=literal(label or ""), shrink=0.8)
    if is_small:
        plate = dict(boxstyle="round,pad=0.1", color="white", alpha=0 if values is None else 0.75)
        for name, (x, y) in zip(graph.labels, places):
            ax.text(x, y, literal(name), ha="center", va="center", fontsize=7, bbox=plate)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
