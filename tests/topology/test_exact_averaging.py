"""The Base-(k+1) graph, and weights that may be negative."""

import math
from functools import reduce

import numpy as np
import pytest
from cases import run_local, small, strategy_of

import adaptnet as an


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_the_base_graph_averages_any_number_of_agents_exactly(degree):
    for agents in [*range(1, 45), 97, 250]:
        phases = [A.toarray() for A in an.Network("base", agents=agents, degree=degree).build(0).phases]
        np.testing.assert_allclose(reduce(np.matmul, phases), 1 / agents, atol=1e-14)
        assert len(phases) <= 2 * math.log(agents, degree + 1) + 2
        for A in phases:
            links = A - np.diag(A.diagonal())
            assert (A == A.T).all() and A.min() >= 0 and (links > 0).sum(0).max() <= degree


def test_the_base_graph_has_its_theory():
    result = run_local(small(network=an.Network("base", agents=7), rounds="auto", trials=100))
    assert strategy_of(result)["verdict"] == "agrees"


def test_fastest_averaging_on_a_star_has_its_closed_form():
    """Every link has the weight 2 / (N + 1), which leaves the hub a negative one."""
    network = an.Network("star", agents=7, rule="fastest-averaging")
    A = network.build(0).A.toarray()
    np.testing.assert_allclose(A[0], [-0.5] + [0.25] * 6, atol=1e-5)
    assert an.describe(network).summary["slem"] == pytest.approx(6 / 8, abs=1e-5)


NEGATIVE = [[0.7, 0.5, -0.1], [0.4, 0.2, 0.5], [-0.1, 0.3, 0.6]]


@pytest.mark.parametrize("links", [{}, dict(drop=0.2, failure=0.1)])
def test_negative_weights_run_with_their_theory_and_their_limit(links):
    models = np.array([[1.0], [2], [4]])
    experiment = small(
        network=an.Network(matrix=NEGATIVE), cost=dict(model=models), links=links, rounds="auto", trials=100
    )
    result = run_local(experiment)
    p = np.linalg.matrix_power(NEGATIVE, 200)[:, 0]
    assert strategy_of(result)["verdict"] == "agrees"
    np.testing.assert_allclose(result.data.w_star[0], p @ models)


@pytest.mark.parametrize(
    ("matrix", "words"),
    [([[1.5, -0.5], [-0.5, 1.5]], "do not settle"), ([[1.2, 0.5], [-0.2, 0.5]], "no positive say")],
)
def test_negative_weights_that_cannot_work_are_refused(matrix, words):
    with pytest.raises(an.InputError, match=words):
        run_local(small(network=an.Network(matrix=matrix)))
