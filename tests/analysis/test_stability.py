"""A strategy is called stable only where that is established in the mean square."""

import numpy as np
import pytest
from cases import run_local, strategy_of
from sklearn.datasets import load_digits

import adaptnet as an
from adaptnet.analysis.theory.dense import route
from adaptnet.experiment.problem import resolve

RING = an.Network("ring", agents=10)


def table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, X @ [1, 2, 3] + 0.1 * rng.normal(size=rows)


def second_moment_map(problem):
    """For ATC on a table: E[B (x) B] on the errors with a 1 appended, summed over every choice of rows."""
    cost, (N, M) = problem.cost, (problem.agents, problem.cost.dim)
    w_star = np.linalg.lstsq(cost.X, cost.y)[0]
    T, total = np.kron(problem.A.toarray().T, np.eye(M)), 0
    choices = np.stack(np.meshgrid(*map(np.arange, cost.starts[:-1], cost.starts[1:])), -1).reshape(-1, N)
    for rows in choices:
        B = np.eye(N * M + 1)
        for k, row in enumerate(rows):
            x, own, step = cost.X[row], slice(k * M, k * M + M), 2 * problem.mu[k] * cost.share[k]
            B[own, own] -= step * np.outer(x, x)
            B[own, -1] = step * x * (cost.y[row] - x @ w_star)
        B[:-1] = T @ B[:-1]
        total = total + np.kron(B, B) / len(choices)
    return total, np.r_[np.tile(-w_star, N), 1]


def test_least_squares_on_a_table_matches_a_sum_over_every_draw():
    def experiment(mu):
        data = an.Data(*table(rows=14), intercept=False)
        return an.Experiment(network=an.Network("path", agents=3), data=data, mu=mu, rounds=60, trials=1)

    result = run_local(experiment(0.05))
    step, start = second_moment_map(resolve(experiment(0.05)))

    def msd_after(rounds):
        moments = np.linalg.matrix_power(step, rounds) @ np.kron(start, start)
        return (np.trace(moments.reshape(10, 10)) - moments[-1]) / 3

    assert strategy_of(result)["msd"]["exact"] == pytest.approx(msd_after(5000), rel=1e-8)
    np.testing.assert_allclose(result.data.msd_exact[0], [msd_after(i) for i in range(1, 61)], rtol=1e-7)

    def radius(mu):
        errors_alone = second_moment_map(resolve(experiment(mu)))[0].reshape(10, 10, 10, 10)[:9, :9, :9, :9]
        return abs(np.linalg.eigvals(errors_alone.reshape(81, 81))).max()

    limit = strategy_of(result)["largest_stable_mu"]["mean_square"]
    assert radius(0.999 * limit) < 1 < radius(1.001 * limit)


def test_one_wild_cell_is_named_with_a_step_size_that_is_safe():
    X, y = table(rows=2000)
    X[5, 0], X[41, 1] = np.nan, 999
    experiment = an.Experiment(network=RING, data=an.Data(X, y), mu=0.05, trials=20)
    strategy = strategy_of(result := run_local(experiment))
    assert (strategy["stable"], strategy["stable_in_mean"], strategy["verdict"]) == (False, True, "diverged")
    assert "on row 42 (by its '2')" in strategy["reason"]
    safe = float(strategy["reason"].split("up to mu = ")[1].split(". ")[0])
    assert 0.9 < safe / strategy["largest_stable_mu"]["mean_square"] <= 1
    assert strategy_of(an.predict(experiment.model_copy(update={"mu": safe})))["stable"] is True
    assert "row 42" in " ".join(repr(result).split())


def test_the_digits_are_unstable_at_the_default_step_size():
    strategy = strategy_of(
        run_local(an.Experiment(network=RING, data=an.Data(*load_digits(return_X_y=True)), trials=8))
    )
    assert (strategy["stable"], strategy["verdict"]) == (False, "diverged")
    assert 0 < strategy["largest_stable_mu"]["mean_square"] < 0.01


@pytest.mark.parametrize("agents", [1000, 1600])
def test_a_large_ring_with_many_parameters_is_unstable_on_every_route(agents):
    strategy = strategy_of(
        an.predict(an.Experiment(network=an.Network("ring", agents=agents), cost=dict(dim=1000)))
    )
    assert (strategy["stable"], strategy["stable_in_mean"]) == (False, True)
    assert strategy["msd"]["lyapunov"] is None


@pytest.mark.parametrize("name", ["atc", "cta", "consensus"])
@pytest.mark.parametrize("graph", ["ring", "star", "geometric"])
def test_a_sampled_route_never_contradicts_the_exact_test(graph, name, monkeypatch):
    def stable(mu):
        cost = dict(dim=100, regressor_power={"uniform": [1, 2]}, noise_variance={"uniform_db": [-25, -15]})
        experiment = an.Experiment(network=dict(graph=graph, agents=40), cost=cost, strategies=[name], mu=mu)
        return strategy_of(an.predict(experiment))["stable"]

    steps = np.geomspace(1e-3, 0.1, 9)
    exact = list(map(stable, steps))
    monkeypatch.setattr(route, "MOST_DENSE_AGENTS", 0)
    sampled = list(map(stable, steps))
    assert sampled[0] is True and exact[-1] is False
    assert all(one in (None, truth) for one, truth in zip(sampled, exact))


def test_stability_in_the_mean_is_not_called_stability():
    result = an.predict(an.Experiment(network=RING, cost=an.Logistic()))
    assert (strategy_of(result)["stable"], strategy_of(result)["stable_in_mean"]) == (None, True)
    assert "in the mean" in repr(result)


@pytest.mark.parametrize("name", ["exact-diffusion", "extra"])
@pytest.mark.parametrize(
    "changes",
    [
        dict(network=an.Network("ring", agents=10, rule="gossip")),
        dict(network=an.Network("ring", agents=10, rule="gossip"), links=dict(quantisation_bits=8)),
        dict(network=RING, links=dict(failure=0.95)),
    ],
)
def test_corrections_that_blow_up_under_changing_weights_are_explained(name, changes):
    result = run_local(an.Experiment(strategies=[name], trials=10, **changes))
    strategy = strategy_of(result)
    assert strategy["verdict"] == "diverged"
    assert strategy["broken_invariant"] in " ".join(repr(result).split())


@pytest.mark.parametrize("cost", [dict(), dict(kind="logistic", rho=10)])
def test_a_diverged_strategy_shows_no_steady_state_and_no_rate(cost):
    strategy = strategy_of(run_local(an.Experiment(network=RING, cost=cost, mu=0.4, trials=5)))
    assert strategy["verdict"] == "diverged"
    assert strategy["rate"]["first_order"] is None
    assert [
        strategy[metric][theory] for metric in ("msd", "er") for theory in ("first_order", "lyapunov")
    ] == [None] * 4
