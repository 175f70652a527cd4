import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from adaptnet.analysis.drawing import draw_network, layout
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
    draw_network(Graph.from_edges(EDGES, directed), ax, np.array([3.0, 1, 2]), r"$\nonsense$")
    figure.savefig(io.BytesIO())
    assert list(ax.collections[-1].get_array()) == [3, 1, 2]
