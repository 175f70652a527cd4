import networkx as nx
import numpy as np
import pytest
from scipy.sparse import block_diag, csc_array, eye_array

from adaptnet.topology.graph import Graph
from adaptnet.topology.rules import apply_rule
from adaptnet.topology.spectrum import slem


def circulant(agents, weights):
    """The matrix with these weights by offset, and its SLEM from the Fourier transform."""
    A = sum(w * (eye_array(agents, k=s) + eye_array(agents, k=s - agents)) for s, w in weights.items())
    column = np.zeros(agents)
    column[list(weights)] = list(weights.values())
    return csc_array(A), abs(np.fft.fft(column))[1:].max()


@pytest.mark.parametrize(
    ("agents", "weights"),
    [
        (9, {0: 0.5, 1: 0.5}),
        (100_000, {0: 1 / 3, 1: 1 / 3, 99_999: 1 / 3}),
        (5001, {1: 0.5, 5000: 0.5}),  # nearly bipartite: the SLEM is at the negative end
        (20_000, {0: 0.5, 1: 0.5}),
        (4000, {0: 1 / 13} | {2**j: 1 / 13 for j in range(12)}),
        (701, {0: 1e-3, 1: 0.5, 3: 0.499}),  # the eigenvalues nearest to 1 are not the largest
    ],
)
def test_circulants(agents, weights):
    A, expected = circulant(agents, weights)
    assert 1 - slem(A) == pytest.approx(1 - expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("rule", ["metropolis", "averaging"])
@pytest.mark.parametrize(
    "source",
    [
        nx.random_regular_graph(3, 600, seed=0),
        nx.complete_bipartite_graph(300, 310),
        nx.barbell_graph(100, 400),
        nx.random_labeled_tree(600, seed=0),
        nx.star_graph(600),
    ],
)
def test_the_sparse_routes_agree_with_all_eigenvalues(source, rule):
    A = apply_rule(rule, Graph.from_networkx(source))
    scale = np.sqrt([1 + source.degree(k) if rule == "averaging" else 1 for k in sorted(source)])
    expected = np.sort(abs(np.linalg.eigvalsh(A.toarray() * scale / scale[:, None])))[-2]
    assert 1 - slem(A) == pytest.approx(1 - expected, rel=1e-5, abs=0)


def test_one_agent_and_two_parts():
    assert slem(csc_array([[1.0]])) == 0
    assert slem(block_diag([csc_array(np.full((2, 2), 0.5))] * 2)) == 1
