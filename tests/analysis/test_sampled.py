"""The sampled routes, against the dense ones on networks that both can serve."""

import numpy as np
import pytest
from cases import LECTURE, prediction_of

import adaptnet as an
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.analysis.theory.dense import route
from adaptnet.analysis.theory.sampled import probes, products
from adaptnet.experiment.problem import resolve

M = 3


def problem_for(strategy="atc", kind="white", is_complex=False, agents=40, mu=0.02, network=None):
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)

    vectors = np.linalg.qr(normal(agents if kind == "general" else 1, M, M))[0]
    R = (vectors * rng.uniform(0.5, 2, (agents, 1, M))) @ vectors.conj().swapaxes(1, 2)
    data = {"regressor_power": {"uniform": [1, 2]}} if kind == "white" else {"regressor_covariance": R}
    cost = an.LeastSquares(
        complex=is_complex, model=1 + 0.03 * normal(agents, M), noise_variance=0.01, **data
    )
    network = network or an.Network("geometric", agents=agents, rule="averaging")
    steps = mu * rng.uniform(0.5, 1, agents)
    return resolve(an.Experiment(network=network, cost=cost, strategies=[strategy], mu=steps))


def dense_and_sampled(problem, monkeypatch):
    dense = prediction_of(problem)
    monkeypatch.setattr(route, "MOST_DENSE_AGENTS", 0)
    return dense, prediction_of(problem)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("kind", ["white", "commuting", "general"])
@pytest.mark.parametrize("name", LECTURE)
@pytest.mark.parametrize("route", ["probing", "series"])
def test_with_a_colour_for_each_agent_only_truncation_is_left(route, name, kind, is_complex, monkeypatch):
    network = an.Network("erdos-renyi", agents=40, directed=True) if route == "series" else None
    dense, sampled = dense_and_sampled(problem_for(name, kind, is_complex, network=network), monkeypatch)
    assert (sampled.route, sampled.stable) == (route, True)
    np.testing.assert_allclose(sampled.lyapunov[:2], dense.lyapunov[:2], rtol=3.3 * sampled.lyapunov.error)
    np.testing.assert_allclose(sampled.squared_bias, dense.squared_bias, atol=3e-3 * dense.squared_bias.max())
    assert 1 - sampled.transients[0].factor == pytest.approx(1 - dense.radius**2, rel=0.15)
    assert sampled.radius is None or sampled.radius == pytest.approx(dense.radius, abs=1e-7)


@pytest.mark.parametrize("mu", [0.02, 1e-4])
@pytest.mark.parametrize("graph", ["geometric", "ring", "erdos-renyi"])
def test_few_colours_stay_within_the_error_bar(graph, mu, monkeypatch):
    monkeypatch.setattr(probes, "colouring", lambda A, _, colouring=probes.colouring: colouring(A, 60))
    problem = problem_for(agents=400, mu=mu, network=an.Network(graph, agents=400, rule="averaging"))
    dense, sampled = dense_and_sampled(problem, monkeypatch)
    assert sampled.lyapunov.error < 0.1
    assert sampled.best.msd.mean() == pytest.approx(dense.lyapunov.msd.mean(), rel=3.3 * sampled.best.error)


def test_a_copy_of_atc_is_recognised_by_its_step(monkeypatch):
    class Mine(Strategy):
        name = "mine"

        def step(self, agent, w):
            return dict(w=agent.combine(w) - agent.combine(agent.mu * agent.gradient(w)))

    assert dense_and_sampled(problem_for(Mine()), monkeypatch)[1].route == "probing"


@pytest.mark.parametrize(("name", "mu"), [("consensus", 0.6), ("atc", 3)])
def test_instability_is_found(name, mu, monkeypatch):
    dense, sampled = dense_and_sampled(problem_for(name, mu=mu), monkeypatch)
    assert dense.radius > 1
    assert (sampled.stable, sampled.lyapunov) == (False, None)


def test_a_step_size_out_of_reach_gives_the_reason():
    problem = problem_for(agents=2000, mu=1e-9, network=an.Network("ring", agents=2000))
    prediction = prediction_of(problem)
    assert prediction.best is None and "too large" in prediction.note


@pytest.mark.parametrize("kind", ["white", "general"])
def test_sharing_products_among_cores_changes_no_prediction(kind, monkeypatch):
    problem = problem_for(kind=kind, is_complex=True)
    _, whole = dense_and_sampled(problem, monkeypatch)
    monkeypatch.setattr(products, "THREAD_ENTRIES", 1)
    monkeypatch.setattr(products, "cores", lambda: 3)
    assert len(products.SplitMatrix(problem.A.tocsr()).parts) == 3
    np.testing.assert_array_equal(prediction_of(problem).lyapunov.msd, whole.lyapunov.msd)
