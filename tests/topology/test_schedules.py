from functools import reduce

import networkx as nx
import numpy as np
import pytest

from adaptnet.errors import InputError
from adaptnet.experiment.settings.network.section import Network


@pytest.mark.parametrize("rounds", [3, 4, 5])
def test_one_peer_exponential_averages_exactly(rounds):
    agents = 2**rounds
    phases = Network("one-peer-exponential", agents=agents).build(0).phases
    assert len(phases) == rounds
    assert all(A[0, 2**j] == 0.5 for j, A in enumerate(phases))
    assert (reduce(lambda A, B: A @ B, phases).toarray() == 1 / agents).all()


@pytest.mark.parametrize("rule", ["metropolis", "fastest-mixing"])
def test_a_sequence_is_matched_by_id(rule):
    graph, A, phases, _ = Network(sequence=[[["b", "c"]], nx.Graph([("a", "b")])], rule=rule).build(0)
    expected = np.array([[[2, 0, 0], [0, 1, 1], [0, 1, 1]], [[1, 1, 0], [1, 1, 0], [0, 0, 2]]]) / 2
    assert graph.pairs() == [["a", "b"], ["b", "c"]]
    np.testing.assert_allclose([phase.toarray() for phase in phases], expected, atol=1e-6)
    np.testing.assert_allclose(A.toarray(), expected.mean(axis=0), atol=1e-6)


def test_random_families_in_a_sequence_are_drawn_apart():
    first, second = Network(sequence=["geometric"] * 2).build(0).phases
    assert (first != second).nnz


def test_the_largest_component_is_kept_in_every_round():
    network = Network(sequence=[[[0, 1], [7, 8]], [[1, 2]]], largest_component=True)
    assert [phase.shape for phase in network.build(0).phases] == [(3, 3)] * 2


def test_gossip_expects_the_mean_of_its_pairwise_averages():
    star, I = nx.star_graph(3), np.eye(4)
    topology = Network(star, rule="gossip").build(0)
    pairwise = [I - np.outer(I[l] - I[k], I[l] - I[k]) / 2 for l, k in star.edges]
    np.testing.assert_allclose(topology.A.toarray(), np.mean(pairwise, axis=0))
    assert topology.gossip and topology.phases[0].toarray()[0].tolist() == [-0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (dict(sequence=[]), "should list graphs"),
        (dict(sequence=[[0, 1], [1, 2]]), "is not an edge"),
        (dict(sequence=["ring", "str"]), r"sequence\[1\].*'star'"),
        (dict(sequence=[[[0, 1]], [[2, 3]]]), "not connected"),
        (dict(sequence=["ring", "star"], rule="gossip"), "one fixed graph"),
    ],
)
def test_bad_sequences(values, message):
    with pytest.raises(InputError, match=f"^network.*{message}"):
        Network(**values).build(0)
