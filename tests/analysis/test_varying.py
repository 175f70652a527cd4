"""Networks that change from round to round, and networks with groups."""

import itertools

import numpy as np
import pytest
from cases import LECTURE, run_local, small, strategy_of

import adaptnet as an
from adaptnet.experiment.problem import resolve

SEQUENCE = [[[0, 1], [2, 3], [1, 2]], [[3, 4], [0, 4]], [[1, 3]]]


def test_each_round_uses_its_own_weights():
    experiment = small(network=an.Network(sequence=SEQUENCE, rule="averaging"), rounds=10)
    problem = resolve(experiment)
    data = problem.cost.stream(experiment.seed, np.arange(5), range(experiment.trials))
    u, d = data.sample.u[0], data.sample.d[0]
    w = np.zeros_like(u)
    for i, edges in zip(range(10), itertools.cycle(SEQUENCE)):
        links = np.eye(5)
        for l, k in edges:
            links[l, k] = links[k, l] = 1
        data.draw(i, 0)
        w = np.einsum("lk,lmt->kmt", links / links.sum(0), w + 0.02 * u * (d - (u * w).sum(1))[:, None])
    result = run_local(experiment)
    np.testing.assert_allclose(result.data.w[0], w.transpose(2, 0, 1), atol=1e-14)
    assert strategy_of(result)["messages"] == 2 * (4 * 3 + 3 * 2 + 3 * 1)
    assert strategy_of(result)["bytes"] == strategy_of(result)["messages"] * 3 * 8


@pytest.mark.parametrize(
    "network", [dict(sequence=SEQUENCE, rule="averaging"), dict(graph="one-peer-exponential", agents=5)]
)
def test_weights_that_cycle_meet_their_exact_theory(network):
    cost = an.LeastSquares(model=np.eye(5)[:, :3], regressor_power={"uniform": [1, 2]})
    result = run_local(
        small(network=an.Network(**network), cost=cost, strategies=LECTURE, trials=300, rounds=3000)
    )
    for name in LECTURE:
        assert strategy_of(result, name)["verdict"] == "agrees"
        assert strategy_of(result, name)["msd"]["exact"]


def test_the_limit_point_of_weights_that_cycle_leaves_a_bias_that_vanishes_with_mu():
    network, cost = an.Network(sequence=SEQUENCE, rule="averaging"), an.LeastSquares(model=np.eye(5))
    bias = [
        an.predict(small(network=network, cost=cost, mu=mu)).data.agent_squared_bias.mean()
        for mu in (1e-4, 1e-5)
    ]
    assert bias[0] / bias[1] == pytest.approx(100, rel=0.01)


def test_gossip_averages_one_uniformly_random_pair():
    network, trials = an.Network("star", agents=5, rule="gossip"), 4000
    result = run_local(small(network=network, strategies=["atc", "non-cooperative"], rounds=1, trials=trials))
    together, alone = result.data.w.values
    moved = (together != alone).any(-1)
    assert (moved.sum(1) == 2).all() and moved[:, 0].all()
    np.testing.assert_allclose(
        together[moved].reshape(trials, 2, 3)[:, 0], alone[moved].reshape(trials, 2, 3).mean(1), atol=1e-16
    )
    np.testing.assert_allclose(moved[:, 1:].mean(0), 1 / 4, atol=4 * np.sqrt(3 / 16 / trials))
    assert strategy_of(result)["messages"] == 2
    assert strategy_of(run_local(small(network=network, rounds="auto", trials=50)))["verdict"] == "agrees"


def test_each_group_has_its_model_and_its_msd(tmp_path):
    cost = an.LeastSquares(group_models=[[1, 0], [0, 1]])
    experiment = small(
        network=an.Network("barbell", agents=8),
        cost=cost,
        strategies=["atc", "non-cooperative"],
        rounds="auto",
        trials=50,
    )
    result = an.run(experiment, an.Local(), out=tmp_path)
    np.testing.assert_allclose(result.data.w[1].mean("trial"), [[1, 0]] * 4 + [[0, 1]] * 4, atol=0.01)
    for name, msd in strategy_of(result)["groups"].items():
        assert msd["measured"] == pytest.approx(
            float(result.data.agent_msd[0][result.data.group == name].mean())
        )
    assert (tmp_path / "network.png").exists()
    assert "by group" in str(result.details)


def test_hastings_weights_reach_their_optimum():
    noise = np.array([0.01, 0.3, 0.02, 0.1, 0.05, 0.5])
    result = an.predict(
        small(
            network=an.Network("path", agents=6, rule="hastings"),
            cost=an.LeastSquares(dim=4, noise_variance=noise),
        )
    )
    assert strategy_of(result)["msd"]["first_order"] == pytest.approx(0.01 * 4 / (1 / noise).sum())
