import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

from adaptnet.errors import InputError
from adaptnet.experiment.settings.network.section import Network

TWO = [[0.7, 0.4], [0.3, 0.6]]
ONE_WAY = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [
        dict(graph="geometric", agents=12, radius=0.5),
        dict(graph="ring", agents=3, directed=True),
        dict(graph=nx.karate_club_graph(), rule="averaging"),
        dict(graph=nx.grid_2d_graph(2, 11)),
        dict(graph=nx.cycle_graph(3, nx.MultiDiGraph)),
        dict(graph=nx.cycle_graph(3), directed=True),
        dict(graph=nx.Graph({"a": [], "10": ["9"]}), largest_component=True),
        dict(graph=nx.empty_graph(1)),
        dict(graph=nx.karate_club_graph(), groups="club"),
        dict(graph=nx.les_miserables_graph(), groups="communities"),
        dict(graph=nx.random_geometric_graph(30, 0.2, seed=0), largest_component=True),
        dict(sequence=[nx.karate_club_graph(), "geometric"], groups="club"),
        dict(sequence=["geometric", nx.path_graph(4), nx.DiGraph([(3, 0)]), "ring", [[0, 2]]]),
        dict(edges=np.array([[5, 1], [1, 3]])),
        dict(edges=nx.path_graph(3).edges),
        dict(matrix=np.array(TWO, dtype=np.float32)),
        dict(matrix=csr_array(ONE_WAY)),
    ],
)
def test_a_saved_network_rebuilds_the_same(values):
    network = Network(**values)
    saved = json.dumps(network.model_dump(mode="json", exclude_none=True))
    (graph, A, *_), (again, B, *_) = network.build(3), Network(**json.loads(saved)).build(3)
    assert (graph.labels.tolist(), graph.directed) == (again.labels.tolist(), again.directed)
    for detail in "groups", "group_names", "positions":
        np.testing.assert_array_equal(getattr(graph, detail), getattr(again, detail))
    np.testing.assert_array_equal(A.toarray(), B.toarray())
    np.testing.assert_allclose(A.sum(axis=0), 1, rtol=1e-14)


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        (Network("ring", agents=1), [[1]]),
        (Network("ring", agents=2), [[0.5, 0.5], [0.5, 0.5]]),
        (Network(matrix=TWO), TWO),
        (Network(edges=[[0, 1], [1, 2], [2, 0]], directed=True), ONE_WAY),
        (Network(nx.DiGraph([(0, 1)]), directed=False), [[0.5, 0.5], [0.5, 0.5]]),
        (Network(matrix=[[0, 0.5, 1], [1, 0, 0], [0, 0.5, 0]]), [[0, 0.5, 1], [1, 0, 0], [0, 0.5, 0]]),
    ],
)
def test_weights(network, expected):
    assert network.build(0)[1].toarray().tolist() == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (dict(), "no graph"),
        (dict(graph="ring", edges=[[0, 1]]), "graph and edges"),
        (dict(graph="rign"), "Did you mean 'ring'"),
        (dict(graph="ring", agnets=3), "Did you mean 'agents'"),
        (dict(graph="ring", rule="metro"), "Did you mean 'metropolis'"),
        (dict(graph="ring", agents=0), "agents = 0"),
        (dict(graph="ring", agents=10**12), "agents = 1000000000000"),
        (dict(graph="ring", radius=0.2), "radius = 0.2 does not apply"),
        (dict(graph="ring", directed=True, rule="metropolis"), "undirected.*averaging"),
        (dict(graph="erdos-renyi", agents=10**6, probability=0.5), "probability = 0.5.*Lower"),
        (dict(graph="erdos-renyi", probability=1e-300), "20 parts.*Raise network.probability"),
        (dict(graph=nx.Graph()), "no nodes"),
        (dict(graph=nx.Graph([(1, "1")])), "Rename"),
        (dict(file="absent.graphml"), "absent.graphml.*no such file"),
        (dict(edges=[]), "pairs of ids"),
        (dict(edges=[[0, 1, 2]]), "is not an edge"),
        (dict(edges=[[0, 1]], agents=3), "agents = 3, but network.edges has 2"),
        (dict(edges=[[0, 1], [2, 3], [3, 4]]), "2 parts.*largest_component = true to keep 3 of the 5"),
        (dict(edges=[[0, 1], [1, 2]], directed=True), "not strongly connected: it has 3 parts"),
        (dict(matrix=TWO, rule="averaging"), "does not apply to network.matrix"),
        (dict(matrix=ONE_WAY, directed=False), "one-way"),
        (dict(matrix=[[1, 0], [1]]), "N rows of N real numbers"),
        (dict(matrix=[[1j]]), "N rows of N real numbers"),
        (dict(matrix=[[1, 1]]), "1 x 2"),
        (dict(matrix=[[1.5, 0], [-0.5, 1]]), "reducible"),
        (dict(matrix=[[np.nan]]), "= nan"),
        (dict(matrix=np.transpose(TWO)), "rows sum to one.*Transpose"),
        (dict(matrix=[[0.333] * 3] * 3), "sums to 0.999, not 1.*rounded"),
        (dict(matrix=[[1, 1], [1, 1]]), "divide each column"),
        (dict(matrix=np.eye(2)), "reducible.*2 parts"),
        (dict(matrix=np.roll(np.eye(3), 1, axis=0)), "period 3"),
    ],
)
def test_bad_networks(values, message):
    with pytest.raises(InputError, match=f"^network.*{message}"):
        Network(**values).build(0)


def test_a_family_needs_no_slow_import():
    script = (
        "import sys; from adaptnet.experiment.settings.network.section import Network; Network('ring').build(0);"
        "assert not {'networkx', 'pandas', 'clevercsv'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
