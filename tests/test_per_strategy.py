"""What each strategy may set for itself, and the first iterate."""

import numpy as np
import pytest
from cases import DIRECTED, run_local, small, strategy_of

import adaptnet as an

NETWORK = dict(graph="geometric", agents=6)
COST = dict(dim=3, noise_variance={"uniform_db": [-30, -10]})
OWN = {
    "plain": {},
    "fast": dict(mu={"uniform": [0.02, 0.04]}),
    "hastings": dict(rule="hastings"),
    "variance": dict(rule="relative-variance", mu={"uniform": [0.01, 0.03]}),
    "gossip": dict(rule="gossip"),
    "decaying": dict(mu_decay=dict(after=30), mu=0.05),
}


@pytest.mark.parametrize("more", [{}, dict(links=dict(drop=0.2), clock=dict(latency=0.01, compute=0.001))])
def test_one_run_gives_what_each_would_give_alone(more):
    common = dict(cost=COST, rounds=600, **more)
    entries = [dict(name="atc", label=label, **own) for label, own in OWN.items()]
    together = run_local(small(network=NETWORK, strategies=entries, **common))
    for label, own in OWN.items():
        settings = {key: value for key, value in own.items() if key != "rule"}
        alone = run_local(small(network=NETWORK | dict(rule=own.get("rule")), **settings, **common))
        one = together.data.sel(strategy=label)
        np.testing.assert_array_equal(one.w, alone.data.w[0])
        np.testing.assert_array_equal(one.strategy_mu, alone.data.mu)
        np.testing.assert_allclose(one.cooperation_gain, alone.data.cooperation_gain[0])
        assert strategy_of(together, label) == strategy_of(alone)


def test_a_decaying_strategy_does_not_cut_another_short():
    strategies = [an.ATC(mu_decay=dict(after=5)), an.ATC(update="sign", mu=0.0005, label="slow")]
    result = run_local(small(strategies=strategies, rounds="auto", trials=20))
    assert strategy_of(result, "slow")["msd"]["measured"]
    assert strategy_of(result, "atc")["msd"]["measured"] is None


class Scaled(an.Strategy):
    def __init__(self, mu=1.0, label=None):
        self.mu, self.label = mu, label

    def step(self, agent, w):
        return dict(w=agent.combine(w - self.mu * agent.mu * agent.gradient(w)))


def test_a_class_keeps_the_arguments_that_it_names():
    entries = [
        dict(name=Scaled, mu=2, label="its own", rule="metropolis"),
        an.ATC(mu=0.02, rule="metropolis"),
    ]
    experiment = small(strategies=entries)
    assert experiment.strategies[0].label == "its own"
    result = run_local(experiment)
    assert list(result.summary["strategies"]) == ["Scaled", "atc"]
    np.testing.assert_array_equal(*result.data.w)


def test_settings_survive_a_file_and_a_sweep(tmp_path):
    entries = [
        "atc",
        an.CHOCO(k=1, label="atc", update=["huber", "momentum"], mu=0.001, mu_decay=dict(after=5)),
    ]
    experiment = small(network=NETWORK, strategies=entries, initial=[1, 2, 3])
    result = an.run(experiment, an.Local(), out=tmp_path / "run")
    assert list(result.summary["strategies"]) == ["atc-2", "atc"]
    np.testing.assert_array_equal(run_local(an.Experiment(**experiment.as_dict())).data.w, result.data.w)
    assert "no replay" not in an.report(tmp_path / "run").read_text()
    frame = an.sweep(small(), {"strategies": [an.ATC(update="sign"), an.ATC(mu=0.03)]}, an.Local())
    assert list(frame.strategies) == ["atc update=sign", "atc mu=0.03"]


def test_a_changed_setting_is_another_experiment():
    from adaptnet.experiment.problem import resolve

    stored = resolve(small()).fingerprint
    for changes in (
        dict(strategies=[an.ATC(update="sign")]),
        dict(initial=1),
        dict(cost=dict(dim=3, regressors=dict(ar=0))),
    ):
        assert resolve(small(**changes)).differences(stored)


START = np.random.default_rng(0).normal(size=(6, 3))


@pytest.mark.parametrize("initial", [2, [1, -2, 3], START, dict(normal=2)])
def test_the_exact_curve_runs_from_the_first_iterate(initial):
    root = np.tril(np.ones((3, 3)))
    cost = dict(regressor_covariance=root @ root.T, model=START[::-1])
    strategies = ["atc", "non-cooperative", "exact-diffusion", "admm"]
    data = run_local(small(cost=cost, strategies=strategies, initial=initial, trials=4000)).data
    assert (abs(data.msd - data.msd_exact) < 4.5 * data.msd_stderr).all()


@pytest.mark.parametrize("name", ["atc", "choco", "push-sum", "extra", "gradient-tracking", "admm"])
def test_different_starts_are_forgotten(name):
    cost = dict(dim=3, noise_variance=0)
    experiment = small(
        network=NETWORK, cost=cost, strategies=[name], initial=dict(normal=5), mu=0.03, rounds=4000
    )
    assert strategy_of(run_local(experiment))["msd"]["final"] < 1e-20


def test_a_start_on_the_minimiser_has_not_diverged():
    cost = dict(model=[0.1, 0.2, 0.7], noise_variance=0)
    result = run_local(small(cost=cost, initial=[0.1, 0.2, 0.7], strategies=["atc", "cta"], rounds=500))
    assert [one["verdict"] for one in result.summary["strategies"].values()] == ["agrees"] * 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (dict(initial=[1, 2]), "a list of 3"),
        (dict(initial="1+2j"), "complex"),
        (dict(initial=dict(uniform=1)), "normal = 1"),
        (dict(strategies=[an.ATC(label="a"), an.CTA(label="a")]), "label 'a' twice"),
        (dict(strategies=[dict(name="atc", mu=-1)]), "strategies.mu = -1"),
        (dict(strategies=[dict(name="atc", mu=[0.1, 0.2])]), "6 agents"),
        (dict(strategies=[dict(name="atc", rule="hasting")]), "Did you mean 'hastings'.*averaging"),
        (dict(strategies=[dict(name=Scaled(), mu=2)]), "already made with it"),
        (
            dict(strategies=[an.ATC(rule="hastings")], network=dict(edges=DIRECTED, directed=True)),
            "atc.rule.*undirected",
        ),
        (dict(strategies=[an.EXTRA(rule="averaging")], network=NETWORK), "symmetric"),
    ],
)
def test_bad_settings_are_named(changes, words):
    with pytest.raises(an.InputError, match=words):
        run_local(small(**changes))
