"""The theory of gossip, failures, absences, bursts, a moving model, events and a decaying step size."""

import numpy as np
import oracle_random
import pytest
from cases import run_local, small, strategy_of

import adaptnet as an
from adaptnet.experiment.problem import resolve

KITE = [[0, 1], [1, 2], [2, 0], [2, 3]]
MU, POWER, NOISE = (
    np.array([0.02, 0.03, 0.05, 0.04]),
    np.array([1, 2, 0.7, 1.3]),
    np.array([0.01, 0.1, 0.03, 0.002]),
)
PRESENT = [0.5, 0.9, 1, 0.7]
MODELS = np.random.default_rng(0).normal(size=(4, 2, 2)) @ [1, 1j]


def kite(rule="averaging", **more):
    return small(network=dict(edges=KITE, rule=rule), **more)


@pytest.mark.parametrize("drift", [0, 1e-5])
@pytest.mark.parametrize(
    ("is_gossip", "links"),
    [
        (False, {}),
        (True, {}),
        (False, dict(failure=0.3)),
        (False, dict(participation=PRESENT)),
        (False, dict(failure=0.2, participation=PRESENT)),
        (True, dict(failure=0.2, participation=PRESENT)),
        (False, dict(failure=0.2, drop=0.3)),
    ],
)
def test_atc_has_the_level_and_the_rate_of_all_its_outcomes(is_gossip, links, drift):
    cost = dict(dim=3, regressor_power=POWER, noise_variance=NOISE, drift=drift)
    experiment = kite("gossip" if is_gossip else "averaging", cost=cost, mu=MU, links=links)
    outcomes = oracle_random.outcomes_of(resolve(experiment).phases[0].toarray(), is_gossip, **links)
    msd, rate = oracle_random.steady_state(outcomes, MU, POWER, NOISE, 3, drift)
    result = an.predict(experiment)
    np.testing.assert_allclose(result.data.agent_msd_exact[0], msd, rtol=1e-8)
    assert strategy_of(result)["rate"]["exact"] == pytest.approx(rate, abs=1e-5)


@pytest.mark.parametrize(("drop", "length"), [(0.5, 15), (0.2, 4)])
def test_bursts_are_sampled_to_within_their_stated_error(drop, length):
    cost = dict(dim=3, regressor_power=POWER[:3], noise_variance=NOISE[:3])
    experiment = small(
        network=dict(graph="path", agents=3), cost=cost, mu=MU[:3], links=dict(drop=drop, burst=length)
    )
    A = resolve(experiment).A.toarray()
    exact = oracle_random.steady_state_in_bursts(A, drop, length, MU[:3], POWER[:3], NOISE[:3], 3).mean()
    msd = strategy_of(an.predict(experiment))["msd"]
    assert abs(msd["lyapunov"] - exact) < 3 * msd["lyapunov_stderr"] < 0.03 * exact


ROOTS = np.random.default_rng(1).normal(size=(4, 2, 2, 2)) @ [0.4, 0.4j]
HARD = dict(complex=True, model=MODELS, regressor_covariance=ROOTS @ ROOTS.conj().swapaxes(1, 2) + np.eye(2))
EVENTS = [dict(start=20, stop=50, absent=[1]), dict(start=40, stop=80, split=[0, 1])]
SHARED = dict(failure=0.3, participation=PRESENT)
CHANGING = {
    "cta": dict(strategies=["cta"], links=SHARED | dict(drop=0.2, noise_variance=1e-3)),
    "consensus": dict(strategies=["consensus"], rule="gossip", links=dict(participation=PRESENT)),
    "delay": dict(strategies=["atc"], links=SHARED | dict(delay={"uniform": [0, 3]})),
    "tracking": dict(strategies=["gradient-tracking"], rule="metropolis", links=SHARED, mu=0.01),
    "exact-diffusion": dict(strategies=["exact-diffusion"], rule="metropolis", links=dict(failure=0.2)),
    "momentum": dict(
        strategies=[an.LocalSteps(2, update=dict(name="momentum", beta=0.3))], links=SHARED, mu=0.01
    ),
    "events": dict(strategies=["cta"], links=dict(events=EVENTS, drop=0.2)),
    "drift": dict(strategies=["extra"], rule="metropolis", cost=HARD | dict(drift=1e-3)),
    "jump": dict(strategies=["centralized"], cost=HARD | dict(drift=1e-4, jump=dict(round=60, size=2))),
    "decay": dict(strategies=["admm"], mu_decay=dict(after=10, power=0.7)),
    "for ever": dict(strategies=["atc"], links=dict(events=[dict(start=30, absent=[2])], failure=0.2)),
}


@pytest.mark.parametrize("case", CHANGING)
def test_the_exact_curve_and_the_level_are_those_of_a_simulation(case):
    experiment = kite(**dict(cost=HARD, mu=0.03) | CHANGING[case])
    early = run_local(experiment.model_copy(update=dict(rounds=120, trials=10_000))).data
    assert (abs(early.msd - early.msd_exact) < 4.5 * early.msd_stderr).all()
    one = strategy_of(run_local(experiment.model_copy(update=dict(rounds=2500, trials=200))))
    assert one["verdict"] == "agrees"
    if case not in ("decay", "for ever"):
        assert abs(one["msd"]["measured"] - one["msd"]["exact"]) < 3 * one["msd"]["stderr"]


def test_the_curve_on_weights_that_cycle_with_absences_and_drift():
    network = dict(sequence=["ring", "star"], agents=4)
    experiment = small(
        network=network, cost=HARD | dict(drift=1e-4), links=SHARED, mu=0.05, rounds=1200, trials=2000
    )
    result = run_local(experiment)
    assert (abs(result.data.msd - result.data.msd_exact) < 4.5 * result.data.msd_stderr).all()
    assert result.data.msd_exact[0, -2:].mean() == pytest.approx(
        strategy_of(result)["msd"]["exact"], rel=1e-6
    )


@pytest.mark.parametrize("links", [SHARED, dict(drop=0.3, burst=5, delay=1, noise_variance=1e-3)])
def test_two_exchanges_in_a_row_over_the_same_random_links_are_sampled(links):
    experiment = kite(
        cost=HARD, strategies=[an.General("A", "I", "A")], links=links, mu=0.03, rounds=3000, trials=200
    )
    one = strategy_of(run_local(experiment))
    msd = one["msd"]
    assert (one["route"], one["stable"], msd["exact"]) == ("paths", None, None)
    assert abs(msd["measured"] - msd["lyapunov"]) < 3 * np.hypot(msd["stderr"], msd["lyapunov_stderr"])


def test_a_large_lossy_network_is_sampled():
    network = dict(graph="small-world", agents=2000, degree=4)
    one = strategy_of(run_local(small(network=network, links=dict(drop=0.3), mu=0.05, rounds=400, trials=8)))
    msd = one["msd"]
    assert one["route"] == "paths" and one["verdict"] == "agrees"
    assert abs(msd["measured"] - msd["lyapunov"]) < 3 * np.hypot(msd["stderr"], msd["lyapunov_stderr"])


@pytest.mark.parametrize("name", ["gradient-tracking", "exact-diffusion", "extra", "admm"])
def test_lost_messages_leave_a_corrected_strategy_no_steady_state(name):
    experiment = kite("metropolis", strategies=[name], links=dict(drop=0.2), mu=0.02, rounds=4000, trials=100)
    result = run_local(experiment)
    one, curve = strategy_of(result), result.data.msd[0]
    assert one["stable"] is False and "no steady state" in one["note"] and one["msd"]["measured"] is None
    assert curve[-500:].mean() > 1.2 * curve[500:1000].mean()


def test_a_network_that_blows_up_while_it_is_split_is_not_called_stable():
    events = [dict(start=10, stop=300, split=[3])]
    whole, split = (
        strategy_of(an.predict(small(network=dict(graph="complete", agents=8), mu=0.35, links=links)))
        for links in ({}, dict(events=events))
    )
    assert (whole["stable"], split["stable"]) == (True, None)


class Leaky(an.Strategy):
    def step(self, agent, w):
        return dict(w=agent.combine(0.99 * w - agent.mu * agent.gradient(w)))


def test_a_step_that_is_drawn_to_the_origin_has_no_theory_of_drift():
    one = strategy_of(an.predict(small(strategies=[Leaky()], cost=dict(dim=2, drift=1e-6))))
    assert one["msd"]["exact"] is None and "does not move along" in one["note"]


LARGE = dict(network=dict(graph="random-regular", agents=2000), mu=0.1)


def test_drift_is_predicted_on_a_large_network():
    one = strategy_of(run_local(small(**LARGE, cost=dict(dim=2, drift=1e-5), trials=10, rounds=600)))
    msd = one["msd"]
    assert one["route"] == "paths" and one["verdict"] == "agrees"
    assert abs(msd["measured"] - msd["lyapunov"]) < 3 * np.hypot(msd["stderr"], msd["lyapunov_stderr"])


def test_a_jump_leaves_the_steady_state_of_a_large_network_as_it_is():
    still, jumping = (
        strategy_of(an.predict(small(**LARGE, cost=dict(dim=2, **more))))["msd"]["lyapunov"]
        for more in ({}, dict(jump=dict(round=20, size=3)))
    )
    assert jumping == pytest.approx(still)


def test_random_peers_are_fresh_in_each_round_and_beat_a_fixed_graph_of_their_degree():
    def ring_or(graph, **more):
        network = dict(graph=graph, agents=30, degree=2, **more)
        return small(network=network, mu=0.03, trials=100, rounds=1000)

    phases = resolve(ring_or("random-peers", period=20)).graph.phases
    assert len({links.toarray().tobytes() for links in phases}) == 20
    assert all((links.sum(axis=0) == 2).all() for links in phases)
    result = run_local(ring_or("random-peers"))
    fresh, fixed = strategy_of(result), strategy_of(run_local(ring_or("random-regular")))
    assert fresh["verdict"] == "agrees" and fresh["msd"]["high"] < fixed["msd"]["low"]
    assert fresh["messages"] == fixed["messages"] and result.data.msd_exact.notnull().all()


@pytest.mark.parametrize("links", [dict(failure=0.3), dict(participation=0.7)])
@pytest.mark.parametrize("name", ["admm", "exact-diffusion"])
def test_links_that_close_both_ways_keep_a_reversible_invariant(name, links):
    cost = dict(model=MODELS, complex=True)
    one = strategy_of(run_local(kite(strategies=[name], cost=cost, links=links, trials=200, rounds=4000)))
    assert "invariant" not in (one["broken_invariant"] or "")
    assert abs(one["msd"]["measured"] - one["msd"]["exact"]) < 3 * one["msd"]["stderr"]


def test_under_drift_the_predicted_best_step_size_is_the_measured_one():
    experiment = small(cost=dict(dim=3, drift=1e-6), rounds="auto", trials=100)
    frame = an.sweep(experiment, {"mu": [0.003, 0.006, 0.012, 0.024, 0.048]}, an.Local())
    assert frame.msd_exact.argmin() == frame.msd_measured.argmin() == 2
    best = strategy_of(an.predict(experiment.model_copy(update=dict(mu="best"))))
    assert 0.006 < best["mu"] < 0.024 and best["msd"]["exact"] <= frame.msd_exact.min()


@pytest.mark.parametrize(
    ("graph", "rate", "neighbours"), [("ring", 0.908798, 6.632), ("star", 0.965234, 1.674)]
)
def test_the_rate_and_the_neighbours_tell_a_ring_from_a_star(graph, rate, neighbours):
    experiment = an.Experiment(network=dict(graph=graph, agents=32), cost=dict(dim=48), mu=0.025)
    rates = strategy_of(an.predict(experiment))["rate"]
    assert rates["exact"] == pytest.approx(rate, abs=1e-6) and rates["first_order"] == pytest.approx(0.9)
    assert an.describe(experiment).summary["effective_neighbours"] == pytest.approx(neighbours, abs=1e-3)


def test_the_neighbours_of_a_long_ring_are_estimated():
    values = (1 + 2 * np.cos(2 * np.pi * np.arange(5000) / 5000)) / 3
    expected = 10 / np.mean(values**2 / (1 - 0.9 * values**2))
    found = an.describe(an.Network("ring", agents=5000)).summary["effective_neighbours"]
    assert found == pytest.approx(expected, rel=0.01)
