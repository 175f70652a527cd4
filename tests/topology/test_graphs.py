import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from adaptnet.topology.families.catalogue import generate
from adaptnet.topology.families.random_graphs import erdos_renyi
from adaptnet.topology.graph import Graph
from adaptnet.topology.rules import apply_rule

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
edge_lists = st.lists(st.tuples(st.integers(-2, 11), st.integers(-2, 11)), min_size=1, max_size=30)


@seeded
@given(edge_lists, st.booleans())
def test_links_and_components_match_networkx(edges, directed):
    reference = (nx.DiGraph if directed else nx.Graph)(edges)
    reference.remove_edges_from(list(nx.selfloop_edges(reference)))
    parts = list(nx.strongly_connected_components(reference.to_directed()))
    largest = min(map(sorted, parts), key=lambda part: (-len(part), part))
    multigraph = (nx.MultiDiGraph if directed else nx.MultiGraph)(edges)
    for graph in Graph.from_edges(edges, directed), Graph.from_networkx(multigraph):
        np.testing.assert_array_equal(graph.links.toarray(), nx.to_numpy_array(reference, sorted(reference)))
        assert graph.edges == reference.number_of_edges()
        assert graph.components()[0] == len(parts)
        assert graph.largest_component().labels.tolist() == largest


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (["10", "9"], [9, 10]),
        (["10", "a"], ["10", "a"]),
        (["7", "07"], ["07", "7"]),
        (["1_2", "3"], ["1_2", "3"]),
        ([10.5, 9.5], ["9.5", "10.5"]),
        ([10**30, 2], ["2", str(10**30)]),
    ],
)
def test_agents_are_ordered_by_id(ids, labels):
    assert Graph.from_edges([ids]).labels.tolist() == labels


def test_attributes_follow_their_agents():
    source = nx.Graph([(5, 3)])
    source.add_nodes_from([(1, {"city": "Oslo"}), (5, {"city": "Rome"})])
    assert Graph.from_networkx(source).largest_component().attributes["city"].tolist() == [None, "Rome"]


def test_geometric_links_exactly_the_near_pairs():
    graph = generate("geometric", 50, seed=0, radius=0.3)
    near = cdist(graph.positions, graph.positions) <= 0.3
    np.testing.assert_array_equal(graph.links.toarray() + np.eye(50), near)


@pytest.mark.parametrize("directed", [False, True])
def test_erdos_renyi_gives_every_pair_the_same_chance(directed):
    rng = np.random.default_rng(0)
    share = np.mean([erdos_renyi(4, rng, 0.3, directed).links.toarray() for _ in range(1000)], axis=0)
    np.testing.assert_allclose(share, 0.3 * (1 - np.eye(4)), atol=4 * np.sqrt(0.3 * 0.7 / 1000))


def test_rules_on_a_path():
    path = Graph.from_edges([[0, 1], [1, 2]])
    averaging = np.array([[3, 2, 0], [3, 2, 3], [0, 2, 3]]) / 6
    metropolis = np.array([[2, 1, 0], [1, 1, 1], [0, 1, 2]]) / 3
    np.testing.assert_allclose(apply_rule("averaging", path).toarray(), averaging)
    np.testing.assert_allclose(apply_rule("metropolis", path).toarray(), metropolis)


def test_the_receiver_of_a_directed_edge_weights_its_sender():
    A = apply_rule("averaging", Graph.from_edges([[0, 1]], directed=True))
    assert A.toarray().tolist() == [[1, 0.5], [0, 0.5]]
