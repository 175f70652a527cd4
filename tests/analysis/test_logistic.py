import numba
import numpy as np
import pytest
from cases import LECTURE, prediction_of, run_local, small, strategy_of
from scipy.special import expit

import adaptnet as an
from adaptnet.agents.costs import losses
from adaptnet.experiment.problem import resolve


def test_the_exponential_matches_the_library_function():
    exp = numba.njit(lambda x: losses.exp(x))
    x = np.r_[np.linspace(-30, 30, 1001), -700, 700]
    np.testing.assert_allclose([exp(one) for one in x], np.exp(x), rtol=1e-13)


@pytest.mark.parametrize(("dim", "rho", "separation"), [(4, 0.1, 2), (1, 1, 1), (3, 0, 4)])
def test_the_offline_solution_holds_for_the_streamed_data(dim, rho, separation):
    problem = resolve(small(cost=an.Logistic(dim=dim, rho=rho, separation=separation, feature_power=1.5)))
    modes, count = prediction_of(problem).modes, 400_000
    data = problem.cost.stream(0, np.arange(1), range(count))
    data.draw(0, 0)
    x, w = (data.sample.u[0, 0] * data.sample.d[0, 0]).T, problem.cost.minimiser(None)[0]

    def assert_mean(samples, expected):
        assert np.all(abs(samples.mean(0) - expected) < 4 * samples.std(0) / np.sqrt(count))

    miss = expit(-x @ w)
    gradients = rho * w - miss[:, None] * x
    computed = np.empty((1, dim, count))
    data.sample.gradient(np.tile(w[:, None], (1, 1, count)), computed)
    np.testing.assert_allclose(computed[0].T, gradients, atol=1e-13)
    assert_mean(gradients, 0)
    assert_mean((gradients**2).sum(1), modes.S[:, 0].sum())
    assert_mean(dim * rho + miss * (1 - miss) * (x**2).sum(1), modes.H[:, 0, 0, 0] @ [1, dim - 1][:dim])
    far = w + 0.3
    gap = np.logaddexp(0, -x @ far) - np.logaddexp(0, -x @ w) + rho / 2 * (far @ far - w @ w)
    assert_mean(gap, problem.cost.excess_risk(None, w[None])(far[None, :, None]).item())


@pytest.mark.parametrize("mu", [1e-4, 3e-4])
def test_measured_excess_risk_is_within_three_tenths_of_a_decibel(mu):
    network, cost = an.Network("geometric", agents=20), an.Logistic(dim=50, rho=10)
    result = run_local(an.Experiment(network=network, cost=cost, strategies=LECTURE, mu=mu, trials=32))
    for name in LECTURE:
        er = strategy_of(result, name)["er"]
        assert abs(10 * np.log10(er["measured"] / er["lyapunov"])) < 0.3
        assert er["exact"] is None
        assert strategy_of(result, name)["verdict"] == "agrees"
