"""Imperfect links: the theory against the oracle, and the simulation against both."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from cases import ALL_IMPAIRMENTS, IMPAIRMENTS, LECTURE, from_oracle, run_local, small, stages, strategy_of

import adaptnet as an

SETTINGS = [
    dict(drop=0.3),
    dict(noise_variance=1e-3),
    dict(delay=2),
    dict(drop=0.3, noise_variance=1e-3, delay=2),
]
PAIR = an.Network(matrix=[[0.5, 0.5], [0.5, 0.5]])


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("name", LECTURE)
@pytest.mark.parametrize("links", SETTINGS, ids=str)
def test_exact_theory_matches_the_oracle_and_the_simulation(links, name, h):
    net = oracle.random_net(np.random.default_rng(h), h, N=4, M=2)
    net = replace(net, **stages(name, net.A1))
    result = run_local(from_oracle(net, strategies=[name], links=links, trials=200, rounds=2000))
    rough = replace(net, drop=links.get("drop", 0), s2link=links.get("noise_variance", 0))
    msd, er, _ = oracle.steady_state(
        oracle.with_delays(rough, np.full((4, 4), 2)) if "delay" in links else rough
    )
    np.testing.assert_allclose(result.data.agent_msd_exact[0], msd[:4], rtol=1e-8)
    np.testing.assert_allclose(result.data.agent_er_exact[0], er[:4], rtol=1e-8)
    values = strategy_of(result)["msd"]
    assert abs(values["measured"] - values["exact"]) < 3 * values["stderr"]
    assert values["first_order"] is None


@pytest.mark.parametrize("h", [1, 2])
def test_settings_per_link_match_the_oracle_over_the_whole_curve(h):
    rng = np.random.default_rng(0)
    net = replace(oracle.random_net(rng, h), drop=0.6 * rng.random((3, 3)), s2link=0.01 * rng.random((3, 3)))
    result = run_local(
        from_oracle(net, links=dict(drop=net.drop, noise_variance=net.s2link), trials=500, rounds=600)
    )
    np.testing.assert_allclose(result.data.msd_exact[0], oracle.transient(net, 600)[0].mean(1), rtol=1e-8)
    assert strategy_of(result)["verdict"] == "agrees"


@pytest.mark.parametrize("cost", [an.LeastSquares(dim=5, complex=True), an.Logistic(dim=5, rho=1)])
def test_link_noise_reaches_every_coordinate(cost):
    links = dict(drop=0.2, noise_variance=1e-4, delay={"uniform": [0, 2]})
    assert (
        strategy_of(run_local(small(cost=cost, links=links, trials=100, rounds="auto")))["verdict"]
        == "agrees"
    )


def test_what_no_theory_covers_is_compared_with_nothing():
    strategies = [dict(name="atc", combiner="median"), "centralized"]
    result = run_local(small(links=dict(drop=0.1), strategies=strategies, rounds="auto", trials=100))
    assert [one["verdict"] for one in result.summary["strategies"].values()] == ["no-theory", "agrees"]
    assert {strategy_of(result)["msd"][theory] for theory in ("first_order", "lyapunov", "exact")} == {None}


@pytest.mark.parametrize("name", ["bursts", "failures", "participation", "events"])
def test_links_that_are_coupled_in_space_or_time_agree_with_their_theory(name):
    result = run_local(small(links=IMPAIRMENTS[name], rounds="auto", trials=100))
    assert strategy_of(result)["verdict"] == "agrees"


def test_coarse_rounding_holds_each_trial_at_a_level_that_it_leaves_only_slowly():
    """Its first 1,300 rounds look flat at -29 dB."""
    result = run_local(small(links=dict(quantisation_bits=6), rounds="auto", trials=100))
    assert (strategy_of(result)["verdict"], strategy_of(result)["msd"]["measured"]) == ("unsettled", None)
    curve = result.data.msd[0].values
    assert 10 * np.log10(curve[1000:2000].mean() / curve[-1000:].mean()) > 1


def test_impairments_leave_the_data_alone():
    harmless = dict(drop=1e-12, noise_variance=1e-40, quantisation_bits=52, participation=1 - 1e-12)
    np.testing.assert_allclose(run_local(small(links=harmless)).data.w, run_local(small()).data.w, atol=1e-13)


def arrivals(links, rounds, trials=4000):
    """(round, trial, receiver): whether the other agent's message arrived."""

    class Listen(an.Strategy):
        def step(self, agent, w):
            names = agent.mu / 0.01 + 0 * w
            heard = agent.combine(names) != names
            return dict(w=2 * w + heard)

    experiment = small(
        network=PAIR, links=links, strategies=[Listen()], mu=[0.01, 0.02], rounds=rounds, trials=trials
    )
    result = run_local(experiment)
    bits = result.data.w.values[0, :, :, 0].astype(int) >> np.arange(rounds)[::-1, None, None] & 1
    assert result.data.delivered.sum() == pytest.approx(bits.sum() / trials)
    return bits.astype(bool)


def assert_share(flags, chance):
    assert flags.mean() == pytest.approx(chance, abs=4 * np.sqrt(chance * (1 - chance) / flags.size))


def test_bursts_have_their_share_and_their_length():
    heard = arrivals(dict(drop=0.3, burst=5), 40)
    for round in (0, 39):
        assert_share(~heard[round], 0.3)
    assert_share(heard[1:][~heard[:-1]], 1 / 5)


def test_a_failure_cuts_both_directions_and_a_loss_only_one():
    heard = arrivals(dict(failure=0.3), 20)
    assert (heard[..., 0] == heard[..., 1]).all()
    assert_share(heard[..., 0], 0.7)
    assert_share(arrivals(dict(drop=0.3), 20).all(-1), 0.49)
    assert arrivals(dict(drop={"links": [[0, 1, 0.5]]}), 20)[..., 0].all()


def test_events_and_delays_keep_their_rounds():
    heard = arrivals(
        dict(delay=2, events=[dict(start=5, stop=7, cut=[[0, 1]]), dict(start=9, split=[0])]), 10, 2
    )
    assert heard[:, 0, 0].tolist() == heard[:, 1, 1].tolist() == [0, 0, 1, 1, 0, 0, 1, 1, 0, 0]


def test_an_absent_agent_stands_still_and_is_not_heard():
    links = dict(events=[dict(start=1, absent=[0])])
    w = run_local(small(network=PAIR, links=links, strategies=["atc", "non-cooperative"])).data.w.values
    assert not w[0, :, 0].any()
    np.testing.assert_allclose(w[0, :, 1], w[1, :, 1], atol=1e-15)
    result = run_local(small(network=PAIR, links=dict(participation=0.6), rounds=1, trials=5000))
    assert_share(result.data.w.values.any(-1), 0.6)
    assert result.data.delivered.sum() / 2 == pytest.approx(0.36, abs=4 * 0.48 / np.sqrt(5000))


def test_quantised_messages_have_their_levels_and_their_size():
    result = run_local(
        small(
            network=PAIR,
            links=dict(quantisation_bits=3),
            theory=False,
            strategies=["atc", "non-cooperative"],
            rounds=1,
        )
    )
    mixed, psi = result.data.w.values
    largest = abs(psi).max(-1, keepdims=True)
    np.testing.assert_allclose(
        mixed, (psi + (np.rint(3 * psi / largest) * largest / 3)[:, ::-1]) / 2, atol=1e-16
    )
    assert strategy_of(result)["bytes"] == 2 * (2 + 8)


@pytest.mark.parametrize("h", [1, 2])
def test_a_lone_agent_tracks_a_random_walk_as_the_closed_form_says(h):
    mu, q, s, M, c = 0.02, 1e-5, 0.01, 4, 2 / h
    cost = an.LeastSquares(dim=M, drift=q, noise_variance=s, complex=h == 2)
    result = run_local(small(cost=cost, mu=mu, strategies=["non-cooperative"], rounds=3000, trials=200))
    factor = 1 - 2 * c * mu + (c * mu) ** 2 * (M + c)  # the walk's step comes before the update
    msd = strategy_of(result)["msd"]
    closed_form = (factor * M * q + (c * mu) ** 2 * M * s) / (1 - factor)
    assert msd["measured"] == pytest.approx(closed_form, abs=3.3 * msd["stderr"])
    assert msd["exact"] == pytest.approx(closed_form, rel=1e-8)


def test_a_jump_comes_at_its_round_and_auto_waits_for_it():
    result = run_local(small(cost=an.LeastSquares(jump=dict(round=2000, size=3)), rounds="auto", trials=50))
    assert result.data.msd.sel(round=1999) < 1e-3 and 8 < result.data.msd.sel(round=2000) < 9
    assert strategy_of(result)["msd"]["measured"] < 1e-3


@pytest.mark.parametrize(
    ("links", "words"),
    [
        (dict(drop=1.5), "links.drop = 1.5: use values from 0 to 1"),
        (dict(drop=1), "6 parts"),
        (dict(delay=0.5), "whole numbers"),
        (dict(drop=[[0, 0.1], [0.1, 0]]), "2 x 2, but there are 6"),
        (dict(drop={"pairs": [[0, 9, 0.1]]}), "agent 9"),
        (dict(drop={"pairs": [0, 1, 0.1]}), "give one number"),
        (dict(burst=4), "links.drop"),
        (dict(drop=0.5, burst=1.5), "runs of 2"),
        (dict(participation=2), "at most 1"),
        (dict(events=[dict(start=5, stop=5, absent=[0])]), "later"),
        (dict(events=[dict(start=5, absnt=[0])]), "'absent'"),
    ],
)
def test_bad_links_are_refused(links, words):
    with pytest.raises(an.InputError, match=words):
        an.predict(small(links=links))


def test_the_stored_experiment_holds_the_links():
    experiment = small(links=ALL_IMPAIRMENTS, theory=False)
    np.testing.assert_array_equal(
        run_local(an.Experiment(**experiment.as_dict())).data.w, run_local(experiment).data.w
    )
