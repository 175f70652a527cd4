import networkx as nx
import numpy as np
import pytest

from adaptnet.errors import InputError
from adaptnet.experiment.settings.network.section import Network
from adaptnet.topology.families.catalogue import ALIASES, FAMILIES, generate
from adaptnet.topology.families.random_graphs import block_model, random_regular


def degrees(graph):
    return graph.links.sum(axis=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_size_is_connected_and_has_valid_weights(family):
    for agents in [1, 2, 4, 8, 512] if family == "hypercube" else [*range(1, 14), 20, 500]:
        graph, A, phases, _ = Network(family, agents=agents).build(seed=1)
        assert graph.agents == agents
        assert nx.is_strongly_connected(nx.from_scipy_sparse_array(graph.links, create_using=nx.DiGraph))
        assert graph.positions is None or len(np.unique(graph.positions, axis=0)) == agents
        for matrix in A, *phases:
            assert matrix.format == "csc" and matrix.min() >= 0
            np.testing.assert_allclose(matrix.sum(axis=0), 1)


@pytest.mark.parametrize(
    ("values", "reference"),
    [
        (dict(graph="Cycle", agents=7), nx.cycle_graph(7)),
        (dict(graph="path", agents=7), nx.path_graph(7)),
        (dict(graph="star", agents=7), nx.star_graph(6)),
        (dict(graph="complete", agents=6), nx.complete_graph(6)),
        (dict(graph="grid", agents=12), nx.grid_2d_graph(3, 4)),
        (dict(graph="grid", agents=12, columns=2), nx.grid_2d_graph(6, 2)),
        (dict(graph="torus", rows=5, columns=3), nx.grid_2d_graph(5, 3, periodic=True)),
        (dict(graph="torus", agents=4), nx.grid_2d_graph(2, 2)),
        (dict(graph="hypercube"), nx.hypercube_graph(4)),
        (dict(graph="tree", agents=11, branching=3), nx.full_rary_tree(3, 11)),
        (dict(graph="barbell", agents=10, bridge=2), nx.barbell_graph(4, 2)),
        (dict(graph="exponential", agents=12), nx.circulant_graph(12, [1, 2, 4, 8])),
        (dict(graph="small_world", agents=9, probability=0), nx.watts_strogatz_graph(9, 4, 0)),
    ],
)
def test_shapes_match_networkx(values, reference):
    links = Network(**values).whole_graph(0).links.toarray()
    np.testing.assert_array_equal(links, nx.to_numpy_array(reference, sorted(reference)))


def test_aliases_name_families():
    assert set(ALIASES.values()) <= set(FAMILIES)


@pytest.mark.parametrize("family", [name for name in FAMILIES if FAMILIES[name].density])
def test_the_seed_decides_the_graph(family):
    first, again, other = (generate(family, 30, seed).rounds()[0].pairs() for seed in (1, 1, 2))
    assert first == again != other


def test_random_regular_has_every_possible_degree():
    rng = np.random.default_rng(0)
    for agents in [*range(2, 14), 40]:
        for degree in range(1 + agents % 2, agents, 1 + agents % 2):
            assert set(degrees(random_regular(agents, rng, degree))) == {degree}


def test_small_world_moves_its_share_of_links():
    graph = generate("small-world", 5000, 0, degree=6, probability=0.2)
    l, k = graph.links.nonzero()
    moved = np.mean(np.minimum((l - k) % 5000, (k - l) % 5000) > 3)
    assert graph.edges == 15_000
    assert moved == pytest.approx(0.2, abs=4 * np.sqrt(0.2 * 0.8 / 15_000))


def test_scale_free_follows_the_power_law():
    agents, m = 50_000, 3
    graph = generate("scale-free", agents, 0, degree=2 * m)
    assert graph.edges == m * (agents - m)
    for d in 3, 4, 6, 12:
        share = 2 * m * (m + 1) / (d * (d + 1) * (d + 2))
        assert np.mean(degrees(graph) == d) == pytest.approx(share, abs=4 * np.sqrt(share / agents))


def test_block_model_has_its_two_probabilities():
    rng = np.random.default_rng(0)
    share = np.mean([block_model(5, rng, [2, 3], 0.7, 0.2).links.toarray() for _ in range(600)], axis=0)
    block = np.array([0, 0, 1, 1, 1])
    expected = np.where(block[:, None] == block, 0.7, 0.2) * (1 - np.eye(5))
    np.testing.assert_allclose(share, expected, atol=4 * np.sqrt(0.7 * 0.3 / 600))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (dict(graph="hypercube", agents=20), "16 or 32"),
        (dict(graph="grid", agents=10, rows=3), "does not divide"),
        (dict(graph="grid", agents=12, rows=2, columns=2), "rows x columns is 4"),
        (dict(graph="grid", rows=10**6, columns=10**6), "at most"),
        (dict(graph="complete", agents=10**6), "the limit is"),
        (dict(graph="barbell", agents=10**6), "the limit is"),
        (dict(graph="barbell", agents=4, bridge=3), "no room"),
        (dict(graph="random-regular", agents=7, degree=3), "even degree below 7"),
        (dict(graph="small-world", degree=20), "below 20"),
        (dict(graph="sbm", agents=5, blocks=[2, 2]), "does not fit"),
        (dict(graph="sbm", between=0), "Raise network.between"),
        (dict(graph="star", probability=0), "does not apply"),
        (dict(graph="one-peer-exponential", directed=False), "one-way"),
    ],
)
def test_impossible_families(values, message):
    with pytest.raises(InputError, match=f"^network.*{message}"):
        Network(**values).build(0)
