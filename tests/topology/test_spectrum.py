import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.sparse import csc_array, diags_array

from adaptnet.topology.families.catalogue import generate
from adaptnet.topology.rules import apply_rule
from adaptnet.topology.spectrum import perron


def completed(W):
    return csc_array(W + diags_array(1 - W.sum(axis=0)))


@pytest.mark.parametrize("agents", [1, 2, 20_000])
def test_the_rules_have_their_closed_forms(agents):
    graph = generate("geometric", agents, seed=0)
    n = graph.links.sum(axis=0) + 1
    np.testing.assert_allclose(perron(apply_rule("averaging", graph)), n / n.sum(), rtol=1e-12)
    np.testing.assert_allclose(perron(apply_rule("metropolis", graph)), 1 / agents, rtol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.integers(2, 12), st.integers(0, 1000))
def test_any_positive_matrix_matches_its_null_space(agents, seed):
    A = np.random.default_rng(seed).random((agents, agents))
    A /= A.sum(axis=0)
    p = null_space(A - np.eye(agents), rcond=1e-12)[:, 0]
    np.testing.assert_allclose(perron(csc_array(A)), p / p.sum(), rtol=1e-11)


@pytest.mark.parametrize("agents", [5, 20_000])
def test_a_one_way_ring_lingers_where_weights_are_small(agents):
    k = np.arange(agents)
    weights = np.random.default_rng(0).uniform(0.01, 0.9, agents)
    A = completed(csc_array((weights, ((k - 1) % agents, k))))
    np.testing.assert_allclose(perron(A), (1 / weights) / (1 / weights).sum(), rtol=1e-11)


def test_a_fast_mixing_directed_graph():
    A = apply_rule("averaging", generate("erdos-renyi", 20_000, seed=0, directed=True))
    p = perron(A)
    np.testing.assert_allclose(A @ p, p, rtol=1e-12)
    assert p.sum() == pytest.approx(1)


@pytest.mark.parametrize(("size", "weak"), [(3, 1e-13), (400, 1e-7)])
def test_weak_links_decide_between_two_one_way_rings(size, weak):
    W = np.kron(np.eye(2), 0.5 * np.roll(np.eye(size), 1, axis=0))
    W[size, 0], W[0, size] = 3 * weak, weak
    expected = np.repeat([1, 3], size) / (4 * size)
    np.testing.assert_allclose(perron(completed(csc_array(W))), expected, rtol=0, atol=1e-12)


def test_a_steep_reversible_chain_does_not_overflow():
    A = completed(diags_array([0.4, 0.2], offsets=[-1, 1], shape=(3000, 3000)))
    np.testing.assert_allclose(perron(A), 0.5 ** np.arange(3000, 0, -1), atol=1e-12, rtol=0)
