"""Whether a run has settled is read from its curve, whatever the theory expects."""

import numpy as np
import pytest
from cases import run_local, strategy_of
from hypothesis import given
from hypothesis import strategies as st

import adaptnet as an
from adaptnet.analysis.steady import Level, including, level_of, trend_of
from adaptnet.experiment.measurement import Sums
from adaptnet.experiment.plan import PARTS, STRETCHES, Recording

RING = an.Network("ring", agents=10)


def on_ring(**changes):
    return an.Experiment(**{"network": RING} | changes)


def db(value):
    return 10 * np.log10(value)


def assert_settles_at(strategy, expected):
    msd = strategy["msd"]
    assert abs(msd["measured"] - expected) < 4 * msd["stderr"]


class SignError(an.Cost):
    dim, minimiser = 4, np.ones(4)

    def gradient(self, agent, w):
        u, noise = agent.normal(self.dim), 0.1 * agent.normal(1)
        return -u * np.sign((u * (1 - w)).sum(axis=1, keepdims=True) + noise)


def starting_at(start):
    class Far(an.ATC):
        def init(self, agent, w):
            return dict(w=w + start)

    return Far()


def sums_of(cells):
    return Sums(cells, cells.mean(1).reshape(PARTS, -1).sum(1)[:, None], np.ones(STRETCHES))


@pytest.mark.parametrize("name", ["choco", "gradient-tracking", "exact-diffusion"])
@pytest.mark.parametrize("trials", [1, 20])
def test_a_broken_invariant_that_keeps_growing_gets_no_steady_state(name, trials):
    strategy = strategy_of(run_local(on_ring(strategies=[name], links=dict(drop=0.05), trials=trials)))
    assert strategy["verdict"] in ("unsettled", "diverged")
    assert strategy["msd"]["measured"] is None
    assert (
        "invariant" in strategy["reason"] and f"{db(strategy['msd']['final']):.2f} dB" in strategy["reason"]
    )


@pytest.mark.parametrize(
    "changes",
    [
        dict(links=dict(events=[dict(start=3000, stop=4000, absent=[2, 3])])),
        dict(cost=dict(jump=dict(round=5000))),
        dict(cost=dict(jump=dict(round=5000, size=1e5))),
        dict(cost=dict(jump=dict(round=5000)), rounds=6000),
        dict(theory=False),
    ],
)
def test_after_a_disturbance_it_settles_where_an_undisturbed_run_does(changes):
    strategy = strategy_of(run_local(on_ring(**changes)))
    assert strategy["verdict"] == ("no-theory" if "theory" in changes else "agrees")
    assert_settles_at(strategy, strategy_of(an.predict(on_ring()))["msd"]["exact"])


@pytest.mark.parametrize("start", [10, 1e4])
@pytest.mark.parametrize("rounds", ["auto", 2000])
def test_a_far_start_ends_on_the_predicted_level(start, rounds):
    strategy = strategy_of(run_local(on_ring(strategies=[starting_at(start)], rounds=rounds)))
    assert strategy["verdict"] == "agrees"
    assert_settles_at(strategy, strategy_of(an.predict(on_ring()))["msd"]["exact"])


def test_a_sign_error_cost_gets_its_level():
    experiment = on_ring(cost=SignError(), trials=30)
    result = run_local(experiment)
    longer = run_local(experiment.model_copy(update=dict(rounds=4 * result.summary["rounds"], theory=False)))
    assert strategy_of(result)["verdict"] != "disagrees"
    assert_settles_at(strategy_of(result), longer.data.msd[0, result.summary["rounds"] :].mean().item())


def test_auto_goes_on_until_a_slow_curve_has_settled():
    slow = dict(cost=dict(regressor_power=0.01), trials=20)
    result = run_local(on_ring(theory=False, **slow))
    assert_settles_at(strategy_of(result), strategy_of(an.predict(on_ring(**slow)))["msd"]["exact"])
    same_length = run_local(on_ring(rounds=result.summary["rounds"], **slow))
    np.testing.assert_array_equal(result.data.w, same_length.data.w)
    np.testing.assert_allclose(result.data.msd, same_length.data.msd, rtol=1e-12)
    assert strategy_of(result)["msd"]["measured"] == pytest.approx(
        strategy_of(same_length)["msd"]["measured"]
    )


def test_a_lengthened_run_thins_its_curves_as_a_planned_one_does(monkeypatch):
    monkeypatch.setattr("adaptnet.experiment.plan.MOST_POINTS", 1000)
    settings = dict(cost=dict(regressor_covariance=[[0.1, 0], [0, 1]]), theory=False, trials=20)
    data = run_local(on_ring(**settings)).data
    monkeypatch.undo()
    whole = run_local(on_ring(rounds=int(data["round"][-1]), **settings)).data
    assert data.sizes["round"] == 1000 < whole.sizes["round"]
    np.testing.assert_allclose(data.msd, whole.msd.sel(round=data["round"]), rtol=1e-12)
    for column in (0, 7, -1):
        ending_there = run_local(on_ring(rounds=int(data.er_round[column]), **settings)).data
        risk = ((ending_there.w - ending_there.w_star) ** 2 * [0.1, 1]).sum("dim").mean()
        assert data.er[0, column].item() == pytest.approx(risk.item(), rel=1e-12)


def test_a_curve_that_has_barely_begun_to_fall_is_no_steady_state():
    strategy = strategy_of(run_local(on_ring(mu=1e-7, rounds=500, theory=False)))
    assert (strategy["verdict"], strategy["msd"]["measured"]) == ("unsettled", None)
    assert "still falling" in strategy["reason"]


def test_one_trial_of_one_parameter_seldom_disagrees():
    """At one in a thousand, two in 300 would come once in thirty tries."""
    runs = (on_ring(cost=dict(dim=1), trials=1, seed=seed) for seed in range(300))
    verdicts = [strategy_of(run_local(one))["verdict"] for one in runs]
    assert verdicts.count("disagrees") <= 1 and verdicts.count("agrees") >= 297


def test_a_small_step_formula_does_not_disagree_with_a_large_step():
    strategy = strategy_of(run_local(on_ring(cost=an.Logistic(dim=200), mu=0.1, trials=20)))
    assert abs(db(strategy["msd"]["measured"] / strategy["msd"]["lyapunov"])) > 0.3
    assert strategy["verdict"] in ("agrees", "no-theory")


def test_a_small_step_formula_still_exposes_a_wrong_simulation(monkeypatch):
    from adaptnet.agents.costs.logistic import TwoClasses

    stream = TwoClasses.stream
    monkeypatch.setattr(TwoClasses, "stream", lambda *given: stream(*given)._replace(scale=1.15))
    assert strategy_of(run_local(on_ring(cost=an.Logistic(rho=1), mu=0.005)))["verdict"] == "disagrees"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dim", [1, 10])
def test_heavy_tails_near_the_limit_do_not_disagree(dim, seed):
    limit = strategy_of(an.predict(on_ring(cost=dict(dim=dim))))["largest_stable_mu"]["mean_square"]
    strategy = strategy_of(run_local(on_ring(cost=dict(dim=dim), mu=0.98 * limit, seed=seed)))
    assert strategy["stable"] and strategy["verdict"] == "agrees"


@pytest.mark.parametrize("trials", [1, 4, 50])
def test_the_interval_holds_the_mean_of_correlated_noise(trials):
    rng, misses = np.random.default_rng(trials), 0
    for _ in range(1000):
        walk = rng.normal(size=(STRETCHES, trials))
        for i in range(1, STRETCHES):
            walk[i] = 0.5 * walk[i - 1] + 0.75**0.5 * walk[i]
        level = level_of(sums_of(1 + 0.1 * walk), first_part=4)
        misses += not -level.above <= np.log(level.mean) <= level.below
    assert misses <= 5  # one is expected, and six or more would come once in 1,700 tries


def test_a_growing_spread_hides_no_growth():
    rng = np.random.default_rng(0)
    cells = np.exp(3 * rng.normal(size=30)) * np.linspace(1, 2, STRETCHES)[:, None]
    assert trend_of(sums_of(cells * rng.uniform(0.9, 1.1, cells.shape)), floor=0).course == "rising"


def test_trials_that_still_keep_to_their_own_levels_get_no_steady_state():
    """Rounding holds each trial near one of many points, and they leave those slowly: 4 dB in 100,000 rounds."""
    cost = dict(dim=5, complex=True, noise_variance=0.1, jump=dict(round=193, size=100))
    experiment = an.Experiment(
        network=an.Network("path", agents=3),
        cost=cost,
        links=dict(quantisation_bits=10),
        strategies=["consensus"],
        mu=0.02,
        trials=10,
        rounds=1000,
        seed=486,
    )
    strategy = strategy_of(run_local(experiment))
    assert (strategy["verdict"], strategy["msd"]["measured"]) == ("unsettled", None)


def test_trials_that_stay_at_their_own_levels_for_good_are_flat():
    rng = np.random.default_rng(0)
    cells = np.exp(rng.normal(size=30)) * rng.uniform(0.98, 1.02, (STRETCHES, 30))
    assert trend_of(sums_of(cells), floor=0).course == "flat"


@pytest.mark.parametrize("seed", range(10))
def test_auto_goes_on_until_the_interval_is_within_a_decibel(seed):
    experiment = on_ring(cost=dict(dim=1), mu=0.05, trials=10, seed=seed)
    msd = strategy_of(run_local(experiment))["msd"]
    assert db(msd["high"] / msd["measured"]) <= 1


@given(st.integers(1, 10**7), st.integers(0, 10**4), st.sampled_from([None, 0, 2000]))
def test_doubling_joins_stretches_in_pairs_and_keeps_whole_strides(rounds, quiet_from, spacing):
    first = Recording.of(rounds + quiet_from, quiet_from, spacing or 0)
    second = first.doubled()
    np.testing.assert_array_equal(second.stretch_ends[: STRETCHES // 2], first.stretch_ends[1::2])
    assert second.stride % first.stride == second.risk_stride % first.risk_stride == 0
    assert second.risk_stride % second.stride == 0 and len(second.recorded) <= 100_000


def test_an_offset_does_not_narrow_the_interval_of_a_skewed_level():
    part, whole = Level(1, 0.5, 1, np.log(6), np.ones(1), 1), Level(10, 0.5, 0.1, 0.1, np.ones(1), 0.1)
    assert 10 * np.exp(including(whole, part).above) == pytest.approx(9 + 6)
    assert including(part, whole) is part


def test_iterates_that_stall_while_another_variable_grows_have_not_settled():
    class Stalling(an.Strategy):
        invariant = "the mass stays one"

        def init(self, agent, w):
            return dict(w=w, mass=np.ones_like(w))

        def step(self, agent, w, mass):
            return dict(w=agent.combine(w - agent.mu / mass * agent.gradient(w)), mass=1.05 * mass)

    strategy = strategy_of(
        run_local(on_ring(strategies=[Stalling()], links=dict(drop=0.1), rounds=2000, trials=4))
    )
    assert (strategy["verdict"], strategy["msd"]["measured"]) == ("diverged", None)
    assert "its variable mass blew up" in strategy["reason"]
