import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from adaptnet.display.figures.layout import layout
from adaptnet.display.figures.network import Shading, draw_network
from adaptnet.topology.graph import Graph

EDGES = [["a", "b"], ["b", r"$\c$"], [r"$\c$", "a"]]


def test_a_layout_repeats_and_yields_to_positions():
    graph, places = Graph.from_edges(EDGES), np.arange(6.0).reshape(3, 2)
    np.testing.assert_array_equal(layout(graph), layout(graph))
    np.testing.assert_array_equal(layout(replace(graph, positions=places)), places)


@pytest.mark.parametrize("directed", [False, True])
def test_values_colour_the_agents_and_names_stay_text(directed):
    figure = Figure()
    ax = figure.subplots()
    draw_network(Graph.from_edges(EDGES, directed), ax, Shading(np.array([3.0, 1, 2]), r"$\nonsense$", 1, 3))
    figure.savefig(io.BytesIO())
    assert list(ax.collections[-1].get_array()) == [3, 1, 2]


@pytest.mark.parametrize("agents", [30, 3000])
def test_a_ring_is_drawn_round(agents):
    k = np.arange(agents)
    places = layout(Graph.from_indices(agents, k, np.roll(k, 1)))
    radii = np.linalg.norm(places - places.mean(axis=0), axis=1)
    assert radii.min() > 0.8 * radii.max()


def test_an_agent_without_coordinates_goes_between_its_neighbours():
    graph = replace(Graph.from_edges([[0, 1], [1, 2]]), positions=np.array([[0, 0], [np.nan] * 2, [4, 2]]))
    np.testing.assert_allclose(layout(graph), [[0, 0], [2, 1], [4, 2]], atol=0.2)


def test_a_large_graph_is_sampled_and_says_so():
    ax, k = Figure().subplots(), np.arange(40_000)
    draw_network(Graph.from_indices(len(k), k, k // 2), ax)
    assert "30,000 of 40,000 agents" in ax.texts[0].get_text()
