"""The exact Gaussian recursion: its curves, its error bars and its stability limits."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from cases import LECTURE, example_11_4, from_oracle, run_local, small, stages, strategy_of
from scipy import stats

import adaptnet as an


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("kind", ["general", "white", "centralized"])
def test_the_whole_curve_matches_the_oracle(kind, h):
    net = oracle.random_net(np.random.default_rng(2), h, N=4, M=3, mu=0.03)
    changes = {}
    if kind == "white":
        net = replace(
            net,
            R=np.arange(1, 5)[:, None, None] / 3 * np.eye(3),
            **stages("cta", np.full((4, 4), 0.2) + 0.2 * np.eye(4)),
        )
        changes["cost"] = dict(
            complex=h == 2, noise_variance=net.s2v, model=net.wo, regressor_power=net.R[:, 0, 0]
        )
    elif kind == "centralized":
        net, changes["strategies"] = replace(net, **stages("atc", np.full((4, 4), 1 / 4))), [kind]
    data = run_local(from_oracle(net, trials=1, rounds=400, **changes)).data
    msd, er = np.mean(oracle.transient(net, 400), axis=2)
    np.testing.assert_allclose(data.msd_exact[0], msd, rtol=1e-8)
    np.testing.assert_allclose(data.er_exact[0], er[data.er_round - 1], rtol=1e-8)


@pytest.mark.parametrize("mu", [0.002, 0.01, 0.05])
def test_long_simulations_are_within_three_standard_errors(mu):
    result = run_local(example_11_4(mu, rounds=20_000))
    for name in LECTURE:
        for metric in ("msd", "er"):
            values = strategy_of(result, name)[metric]
            assert abs(values["measured"] - values["exact"]) < 3 * values["stderr"]


def test_the_95_percent_interval_covers_the_exact_value():
    covered = []
    for seed in range(200):
        msd = strategy_of(run_local(small(seed=seed, mu=0.05, trials=30, rounds="auto")))["msd"]
        covered.append(abs(msd["measured"] - msd["exact"]) < stats.t.ppf(0.975, 29) * msd["stderr"])
    assert 0.90 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("h", [1, 2])
def test_sampled_excess_risk_meets_its_prediction(h):
    net = oracle.random_net(np.random.default_rng(4), h, N=4, M=3)
    strategies = [an.General(net.A1, net.Ao, net.A2), "non-cooperative"]
    for strategy in (
        run_local(from_oracle(net, trials=500, rounds=2000, strategies=strategies))
        .summary["strategies"]
        .values()
    ):
        assert abs(strategy["er"]["measured"] - strategy["er"]["exact"]) < 3.3 * strategy["er"]["stderr"]


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("name", LECTURE)
def test_the_largest_stable_step_sizes_are_where_the_oracle_turns_unstable(name, h):
    net = oracle.random_net(np.random.default_rng(7), h, N=3, M=2)
    net = replace(net, **stages(name, net.A1))

    def scaled(mu):
        return replace(net, mu=net.mu * mu / net.mu.max())

    limits = strategy_of(an.predict(from_oracle(net, strategies=[name])))["largest_stable_mu"]
    assert oracle.radius(oracle.moment_map(scaled(limits["mean"]))[1]) == pytest.approx(1, abs=1e-3)
    assert oracle.ms_radius(scaled(limits["mean_square"])) == pytest.approx(1, abs=1e-3)
    for factor in (0.9, 1.1):
        result = an.predict(from_oracle(scaled(factor * limits["mean_square"]), strategies=[name]))
        assert strategy_of(result)["stable"] == (factor < 1)


def test_a_lone_agent_has_its_closed_form_limits():
    result = an.predict(
        small(strategies=["non-cooperative"], cost=an.LeastSquares(dim=10, regressor_power=2))
    )
    assert strategy_of(result)["largest_stable_mu"] == pytest.approx(
        {"mean": 1 / 2, "mean_square": 1 / 24}, rel=1e-3
    )


def test_the_measured_rate_is_the_predicted_one():
    rate = strategy_of(run_local(example_11_4(0.002)))["rate"]
    assert 1 - rate["measured"] == pytest.approx(1 - rate["first_order"], rel=0.02)


def test_only_the_noisier_of_two_agents_gains_from_cooperating():
    network, cost = an.Network(matrix=np.full((2, 2), 0.5)), an.LeastSquares(noise_variance=[1, 9])
    gain = an.predict(small(network=network, cost=cost, mu=1e-3)).data.cooperation_gain[0]
    np.testing.assert_allclose(gain, [1 / 2.5, 9 / 2.5])  # Example 11.5
