"""Measured against predicted."""

import json

import numpy as np
import oracle
import pytest
from cases import LECTURE, example_11_4, from_oracle, run_local, small, strategy_of

import adaptnet as an


@pytest.mark.parametrize("mu", [0.002, 0.01])
def test_measured_msd_is_within_a_tenth_of_a_decibel_of_lyapunov(mu):
    result = run_local(example_11_4(mu))
    for name in LECTURE:
        msd = strategy_of(result, name)["msd"]
        assert abs(10 * np.log10(msd["measured"] / msd["lyapunov"])) < 0.1
        assert strategy_of(result, name)["verdict"] == "agrees"


@pytest.mark.parametrize("h", [1, 2])
def test_each_agent_meets_its_prediction_when_nothing_is_symmetric(h):
    net = oracle.random_net(np.random.default_rng(5), h, N=4, M=3)
    strategies = [an.General(net.A1, net.Ao, net.A2), "non-cooperative", "centralized"]
    result = run_local(from_oracle(net, trials=1000, strategies=strategies))
    for name, strategy in result.summary["strategies"].items():
        assert strategy["verdict"] == "agrees"
        # One agent's standard error is at most sqrt(N) times that of the mean of the N.
        data, stderr = result.data.sel(strategy=name), strategy["msd"]["stderr"]
        np.testing.assert_allclose(data.agent_msd, data.agent_msd_exact, rtol=0, atol=4 * 2 * stderr)


@pytest.mark.parametrize("rounds", [1, 2, 100, 300])
def test_a_short_run_reports_no_steady_state(rounds):
    result = run_local(small(rounds=rounds, trials=100))
    assert strategy_of(result)["verdict"] == "unsettled"
    assert strategy_of(result)["msd"]["measured"] is None
    assert result.data.agent_msd.isnull().all()


def test_a_strategy_that_blows_up_leaves_the_others_alone(tmp_path, capfd):
    settings = dict(network=an.Network(matrix=[[0.01, 0.99], [0.99, 0.01]]), mu=0.15, rounds=5000, trials=50)
    result = an.run(small(strategies=["consensus", "atc"], **settings), an.Local(), out=tmp_path)
    assert [one["verdict"] for one in result.summary["strategies"].values()] == ["diverged", "agrees"]
    assert [one["stable"] for one in result.summary["strategies"].values()] == [False, True]
    np.testing.assert_array_equal(result.data.w[1], run_local(small(**settings)).data.w[0])
    json.dumps(result.summary, allow_nan=False)
    assert capfd.readouterr() == ("", "")


def test_a_simulation_that_departs_from_its_theory_disagrees(monkeypatch):
    from adaptnet.agents.costs.least_squares import Regression

    stream = Regression.stream

    def noisier(self, *arguments):
        data = stream(self, *arguments)
        return data._replace(noise=data.noise * 1.05)

    monkeypatch.setattr(Regression, "stream", noisier)
    assert strategy_of(run_local(small(rounds=3000, trials=200)))["verdict"] == "disagrees"


@pytest.mark.parametrize(
    "changes",
    [
        dict(trials=1),
        dict(cost=an.LeastSquares(noise_variance=0)),
        dict(cost=an.LeastSquares(model=[0, 0])),
        dict(cost=an.LeastSquares(model=[0, 0], noise_variance=0)),
        dict(cost=an.LeastSquares(model=[1e6, 2e6])),
        dict(rounds=250_001, trials=2),
    ],
)
def test_edge_cases_settle_and_agree(changes, tmp_path):
    result = an.run(small(**{"rounds": "auto", "trials": 50} | changes), an.Local(), out=tmp_path)
    assert strategy_of(result)["verdict"] == "agrees"
    assert result.data.sizes["round"] <= 100_000
