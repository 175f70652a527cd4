"""The theory of steps that are not linear, against closed forms, the exact theory and long simulations."""

import numpy as np
import pytest
from cases import DIRECTED, run_local, small, strategy_of

import adaptnet as an

COLOURED = 0.8 ** abs(np.subtract.outer(range(3), range(3)))
MODELS = 1 + 0.5 * np.random.default_rng(0).normal(size=(6, 3))


class Normalised(an.Strategy):
    def step(self, agent, w):
        gradient = agent.gradient(w)
        return dict(w=agent.combine(w - agent.mu * gradient / np.sqrt(1 + agent.squared_norm(gradient))))


class OwnNLMS(an.Strategy):
    def step(self, agent, w):
        psi = agent.combine(w)
        u, d = agent.data()
        return dict(w=psi + u.conj() * (d - agent.dot(u, psi)) * agent.mu / (1e-6 + agent.squared_norm(u)))


def updated(update, name="atc", **own):
    return [dict(name=name, update=update, **own)]


def predicted(**changes):
    return strategy_of(an.predict(small(**changes)))


@pytest.mark.parametrize("mu", [0.1, 1])
def test_lone_nlms_has_its_closed_form_even_at_a_large_step(mu):
    msd = predicted(strategies=updated("nlms", "non-cooperative", mu=mu), cost=dict(dim=8))["msd"]
    assert abs(msd["lyapunov"] - 0.01 * mu / (2 - mu) * 8 / (8 - 2)) < 3 * msd["lyapunov_stderr"]
    assert msd["lyapunov_stderr"] < 0.01 * msd["lyapunov"] and msd["exact"] is None


def test_lone_rls_is_within_the_next_order_of_the_textbooks_level():
    cost = dict(regressor_covariance=COLOURED)
    one = predicted(strategies=updated("rls", "non-cooperative", mu=1), cost=cost)
    factor = 0.01 * (1 - 0.99) / (1 + 0.99)
    slack = 3 * one["msd"]["lyapunov_stderr"] / one["msd"]["lyapunov"] + (1 - 0.99) * 3
    assert one["msd"]["lyapunov"] == pytest.approx(factor * np.trace(np.linalg.inv(COLOURED)), rel=slack)
    assert one["er"]["lyapunov"] == pytest.approx(factor * 3, rel=slack)


@pytest.mark.parametrize("links", [{}, dict(drop=0.3, delay=1), dict(participation=0.7)])
def test_huber_that_never_cuts_has_the_exact_theory_of_lms(links):
    settings = dict(cost=dict(dim=3, complex=True), links=links, mu=0.15)
    msd = predicted(strategies=updated(dict(name="huber", delta=1e6)), **settings)["msd"]
    assert abs(msd["lyapunov"] - predicted(**settings)["msd"]["exact"]) < 3 * msd["lyapunov_stderr"]


def test_a_filter_that_is_written_out_has_the_theory_of_its_update():
    own, built_in = (
        predicted(strategies=one, mu=0.4)["msd"] for one in ([OwnNLMS()], updated("nlms", "cta"))
    )
    assert own["lyapunov"] == pytest.approx(built_in["lyapunov"], rel=1e-6)


@pytest.mark.parametrize(
    "changes",
    [
        dict(network=dict(edges=DIRECTED, directed=True), cost=dict(model=MODELS)),
        dict(network=dict(sequence=["ring", "star"], agents=5), cost=dict(dim=2, complex=True)),
        dict(network=dict(graph="ring", agents=5), links=dict(failure=0.3)),
    ],
)
def test_push_sum_has_an_exact_steady_state(changes):
    one = strategy_of(run_local(small(strategies=["push-sum"], mu=0.03, trials=200, rounds=3000, **changes)))
    assert abs(one["msd"]["measured"] - one["msd"]["exact"]) < 3 * one["msd"]["stderr"] and one["stable"]


@pytest.mark.parametrize(
    "changes",
    [
        dict(strategies=updated("nlms", mu=0.2), cost=dict(model=MODELS), links=dict(drop=0.3)),
        dict(strategies=updated("nlms", "gradient-tracking", mu=0.1), network=dict(graph="ring", agents=6)),
        dict(strategies=updated("rls", mu=1), cost=dict(regressor_covariance=COLOURED, drift=1e-7)),
        dict(
            strategies=updated(dict(name="huber", delta=0.1)),
            cost=dict(impulses=dict(chance=0.05, variance=20)),
        ),
        dict(strategies=updated(["huber", "momentum"], mu=0.003), cost=dict(model=MODELS)),
        dict(strategies=updated("adam"), cost=dict(regressor_covariance=COLOURED), rounds=25000, trials=10),
        dict(strategies=[Normalised()], cost=dict(kind="logistic", dim=3, rho=0.5), mu=0.03),
        dict(
            links=dict(quantisation_bits=8), cost=dict(regressor_covariance=COLOURED, complex=True), mu=0.05
        ),
        dict(links=dict(quantisation_bits=8, drop=0.2), cost=dict(kind="logistic", dim=3, rho=0.5), mu=0.03),
    ],
)
def test_an_approximation_is_within_a_quarter_of_a_decibel_of_a_long_simulation(changes):
    one = strategy_of(run_local(small(**dict(trials=100, rounds=4000) | changes)))
    assert one["verdict"] == "agrees" and one["stable"] is None
    for metric in ("msd", "er"):
        assert abs(10 * np.log10(one[metric]["measured"] / one[metric]["lyapunov"])) < 0.25


@pytest.mark.parametrize("noise_variance", [0.001, 0.1])
def test_a_function_of_a_momentum_is_within_what_its_verdict_allows(noise_variance):
    strategies = [Normalised(update=dict(name="momentum", beta=0.5))]
    experiment = small(
        strategies=strategies, cost=dict(noise_variance=noise_variance), rounds=2000, trials=50
    )
    assert strategy_of(run_local(experiment))["verdict"] == "agrees"


def test_rls_among_different_models_is_known_to_be_rough():
    strategies = updated(dict(name="rls", forgetting=0.97), mu=1)
    one = strategy_of(
        run_local(small(strategies=strategies, cost=dict(model=MODELS), rounds=2000, trials=50))
    )
    assert one["verdict"] == "no-theory" and "several dB" in one["note"]


@pytest.mark.parametrize(
    "changes", [dict(strategies=[Normalised()]), dict(cost=dict(kind="logistic", dim=3, rho=0.5))]
)
def test_the_curve_of_a_decaying_step_is_followed(changes):
    result = run_local(small(mu=0.05, mu_decay=dict(after=50), rounds=300, trials=1000, **changes))
    assert strategy_of(result)["verdict"] == "agrees"
    assert abs(10 * np.log10(result.data.msd / result.data.msd_exact)).max() < 0.5


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (dict(strategies=updated(dict(name="rls", forgetting=1), mu=1)), "forgets nothing"),
        (dict(strategies=updated("prox-l1"), cost=dict(drift=1e-6)), "does not move along"),
        (dict(strategies=updated(["momentum", "prox-l1"])), "not linear"),
        (dict(strategies=updated("nlms", "non-cooperative", mu=2.5)), "no steady state"),
        (dict(links=dict(quantisation_bits=8), cost=dict(drift=1e-6)), "the levels move"),
    ],
)
def test_what_cannot_be_linearised_says_why(changes, words):
    one = predicted(**changes)
    assert one["msd"]["lyapunov"] is None and words in one["note"]
