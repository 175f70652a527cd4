import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptnet.orchestrator.partition import cuts
from adaptnet.orchestrator.partition.cuts import partition


def shuffled(graph):
    order = np.random.default_rng(0).permutation(len(graph))
    return nx.to_scipy_sparse_array(graph, dtype=float)[order][:, order]


def crossing(links, owner):
    senders, receivers = links.nonzero()
    return (owner[senders] != owner[receivers]).sum() // 2


def test_cliques_in_a_ring_are_found():
    links = shuffled(nx.ring_of_cliques(4, 10))
    assert crossing(links, partition(links, 4)) == 4


@pytest.mark.parametrize("limit", [0, cuts.METIS_LINKS])
def test_a_grid_is_cut_nearly_straight(limit, monkeypatch):
    monkeypatch.setattr(cuts, "METIS_LINKS", limit)
    links = shuffled(nx.grid_2d_graph(40, 40))
    assert crossing(links, partition(links, 2)) <= 2 * 40  # a diagonal; the best is 40, and ranges cut 1,560


@given(st.integers(2, 30), st.integers(1, 30), st.floats(0, 1), st.booleans())
def test_no_part_is_empty_and_the_answer_repeats(agents, parts, density, directed):
    links, parts = shuffled(nx.gnp_random_graph(agents, density, 1, directed)), min(parts, agents)
    owner = partition(links, parts)
    assert set(owner) == set(range(parts))
    np.testing.assert_array_equal(owner, partition(links, parts))
