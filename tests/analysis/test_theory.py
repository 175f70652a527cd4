"""The predictions, against the dense oracle and against closed forms."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from cases import LECTURE, from_oracle, small, stages, strategy_of

import adaptnet as an
from adaptnet.api.predict import forecast_of
from adaptnet.experiment.problem import resolve


def assert_matches_oracle(experiment, net, agents=slice(None)):
    forecast = forecast_of(resolve(experiment))
    (prediction,), (reference,) = forecast.predictions, forecast.references.strategies.values()
    q, star = oracle.limit_point(net)
    *exact, bias = oracle.steady_state(net)
    squared_bias = (
        (abs(bias) ** 2).sum(1),
        np.einsum("ki,l,lij,kj->k", bias.conj(), q / q.sum(), net.R, bias).real,
    )
    expected = dict(
        first_order=oracle.first_order(net)[:2],
        lyapunov=np.add(oracle.lyapunov(net), squared_bias),
        exact=exact,
    )
    for theory, (msd, er) in expected.items():
        np.testing.assert_allclose(getattr(prediction, theory).msd[agents], msd, rtol=1e-9)
        np.testing.assert_allclose(getattr(prediction, theory).er[agents], er, rtol=1e-9)
    np.testing.assert_allclose(reference.point[agents][0], star, rtol=1e-10)
    return prediction


def covariances(kind, net, rng):
    N, M = net.wo.shape
    vectors = np.linalg.eigh(net.R[0])[1]
    return {
        "white": rng.uniform(0.5, 2, (N, 1, 1)) * np.eye(M),
        "equal": np.array([net.R[0]] * N),
        "commuting": (vectors * rng.uniform(0.5, 2, (N, 1, M))) @ vectors.conj().T,
        "general": net.R,
    }[kind]


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_the_general_recursion_matches_the_oracle(seed, h):
    net = oracle.random_net(np.random.default_rng(seed), h, N=2 + seed, M=1 + seed % 4, mu=0.03)
    prediction = assert_matches_oracle(from_oracle(net), net)
    assert prediction.rate == pytest.approx(oracle.first_order(net)[2], rel=1e-12)
    assert prediction.radius == pytest.approx(oracle.radius(oracle.moment_map(net)[1]), rel=1e-10)


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("name", LECTURE)
@pytest.mark.parametrize("kind", ["white", "equal", "commuting", "general"])
@pytest.mark.parametrize("route", ["spectral", "doubling"])
def test_every_dense_route_matches_the_oracle(route, kind, name, h):
    rng = np.random.default_rng(0)
    net = oracle.random_net(rng, h, N=5, M=3, mu=0.03)
    A = net.A1 if route == "doubling" else (net.A1 + net.A1.T) / (net.A1 + net.A1.T).sum(0)  # reversible
    net = replace(net, R=covariances(kind, net, rng), **stages(name, A))
    experiment = from_oracle(net, strategies=[name])
    if kind == "white":
        cost = dict(complex=h == 2, noise_variance=net.s2v, model=net.wo, regressor_power=net.R[:, 0, 0])
        experiment = from_oracle(net, strategies=[name], cost=cost)
    prediction = assert_matches_oracle(experiment, net)
    assert prediction.route == route
    assert prediction.modes.H.shape[-1] == (3 if kind == "general" else 1)


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("kind", ["commuting", "general"])
def test_the_two_references_match_the_oracle(kind, h):
    rng = np.random.default_rng(1)
    net = oracle.random_net(rng, h, N=4, M=3, mu=0.03)
    net = replace(net, R=covariances(kind, net, rng))
    centre = replace(net, **stages("atc", np.full((4, 4), 1 / 4)))
    assert_matches_oracle(from_oracle(net, strategies=["centralized"]), centre)
    alone = from_oracle(net, strategies=["non-cooperative"])
    for k in range(4):
        one = slice(k, k + 1)
        lone = oracle.Net(*np.ones((3, 1, 1)), net.mu[one], net.R[one], net.s2v[one], net.wo[one], h)
        assert_matches_oracle(alone, lone, agents=one)


@pytest.mark.parametrize("h", [1, 2])
def test_first_order_has_its_closed_form_on_a_doubly_stochastic_network(h):
    cost = an.LeastSquares(dim=4, noise_variance=0.1, complex=h == 2)
    result = an.predict(small(network=an.Network("ring", agents=5), cost=cost, mu=0.01))
    assert strategy_of(result)["msd"]["first_order"] == pytest.approx(0.01 * 4 / h * 0.1 / 5)  # eq. 11.145
    assert strategy_of(result)["rate"]["first_order"] == pytest.approx(1 - 2 * 0.01 * 2 / h)  # eq. 11.141
