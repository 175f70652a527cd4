"""`adaptnet design`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import DIRECTED, small, strategy_of

import adaptnet as an
from adaptnet.api.step_size import StepSizes
from adaptnet.designing.model import model_of
from adaptnet.designing.weights import Free, Reversible
from adaptnet.experiment.problem import resolve

NOISY = dict(dim=4, noise_variance={"uniform_db": [-30, -10]})
RULES = ["averaging", "metropolis", "relative-degree", "relative-variance", "hastings"]
MODELS = np.random.default_rng(0).normal(size=(6, 2))


def network(agents, **more):
    return an.Network("geometric", agents=agents, **more)


@pytest.mark.parametrize("name", ["atc", "cta"])
def test_the_model_has_the_exact_level_and_its_own_gradient(name):
    cost = dict(
        dim=3, noise_variance={"uniform_db": [-30, -10]}, regressor_power={"uniform": [1, 2]}, drift=1e-6
    )
    links = dict(drop={"uniform": [0, 0.4]}, noise_variance=1e-5)
    experiment = small(
        network=an.Network(edges=DIRECTED, directed=True), cost=cost, links=links, strategies=[name]
    )
    problem = resolve(experiment)
    model = model_of(problem, StepSizes(problem).modes, initial=1, target=3e-3)
    exact = strategy_of(an.predict(experiment))["msd"]["exact"]
    assert np.exp(model.level(problem.A.toarray(), 0.01).value) == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("is_free", [True, False])
@pytest.mark.parametrize("name", ["atc", "cta"])
def test_the_gradient_is_that_of_finite_differences(name, is_free, monkeypatch):
    monkeypatch.setattr("adaptnet.designing.model.SETTLED", 1e-13)
    cost = dict(model=0.1 * MODELS, regressor_power={"uniform": [1, 2]}, drift=1e-6)
    problem = resolve(small(cost=cost, links=dict(drop=0.3, noise_variance=1e-5), strategies=[name]))
    model = model_of(problem, StepSizes(problem).modes, initial=1, target=0.01)
    links = problem.graph.links.toarray() > 0
    family = Free(links) if is_free else Reversible(links, 6 * problem.perron)
    rng = np.random.default_rng(0)
    x = rng.normal(size=len(family.parameters(problem.A.toarray())))
    direction = rng.normal(size=len(x))
    A, pullback = family.weights(x)
    found = model.rounds(A, 0.02)
    up, down = (
        model.rounds(family.weights(x + h * direction)[0], 0.02 + 0.01 * h).value for h in (1e-5, -1e-5)
    )
    assert (up - down) / 2e-5 == pytest.approx(
        pullback(found.by_weight) @ direction + 0.01 * found.by_mu, rel=1e-5
    )


def test_it_beats_the_best_rule_and_new_links_gain_more():
    experiment = an.load_experiment(Path(__file__).parents[1] / "examples/design.toml")
    rules = an.sweep(experiment, {"network.rule": RULES, "mu": ["best"]}, theory_only=True)
    found = an.design(experiment, add_links=5).summary
    rounds = {choice["choice"]: choice["rounds"] for choice in found["choices"]}
    assert rounds["weights"] <= 0.9 * rules.rounds_to_target_predicted.min()
    assert (
        rounds["new links"] <= 0.65 * rules.rounds_to_target_predicted.min() and len(found["new_links"]) == 5
    )
    assert found["check"]["verdict"] == "agrees"


@pytest.mark.parametrize("measure", ["seconds", "bytes"])
def test_it_beats_a_grid_with_a_clock_and_lossy_links(measure):
    experiment = an.Experiment(
        network=network(12),
        cost=NOISY,
        links=dict(drop={"uniform": [0, 0.5]}),
        clock=dict(latency={"uniform": [0.001, 0.05]}, compute=0.002),
        target_db=-38,
    )
    grid = an.sweep(experiment, {"network.rule": RULES, "mu": np.geomspace(0.004, 0.04, 8)}, theory_only=True)
    found = an.design(experiment, minimise=measure)
    predicted = strategy_of(an.predict(found.experiment))[f"{measure}_to_target"]["predicted"]
    assert predicted == found.summary["choices"][-1][measure] < grid[f"{measure}_to_target_predicted"].min()
    assert found.summary["unused_links"] and (found.check.data.messages > 0).sum() == found.graph.links.nnz


def test_a_target_out_of_reach_gets_the_lowest_level():
    experiment = small(network=network(8), cost=NOISY | dict(drift=1e-6), target_db=-80)
    found = an.design(experiment)
    levels = [choice["msd"] for choice in found.summary["choices"]]
    grid = an.sweep(experiment, {"network.rule": RULES, "mu": ["best"]}, theory_only=True)
    assert not found.summary["reaches_target"] and "No design reaches -80 dB" in repr(found)
    assert levels == sorted(levels, reverse=True) and levels[-1] <= grid.msd_exact.min()


@pytest.mark.parametrize("name", ["atc", "extra"])
def test_it_keeps_what_is_learnt(name):
    experiment = small(
        network=an.Network("path", agents=6), cost=dict(model=MODELS + 3), strategies=[name], target_db=-15
    )
    found = an.design(experiment, add_links=1)
    assert found.summary["choices"][-1]["choice"] == "new links"
    np.testing.assert_allclose(found.check.data.w_star[0], MODELS.mean(0) + 3, atol=1e-9)


def test_the_command_writes_an_experiment_that_runs_as_designed(tmp_path):
    (tmp_path / "sites.csv").write_text(
        "from,to,prr\nOslo,Bergen,0.9\nBergen,Bodø,0.7\nBodø,Alta,0.8\nAlta,Vardø,0.95\n"
    )
    (tmp_path / "sites.toml").write_text(
        'target_db = -35\nstrategies = [{ name = "cta", label = "mine", mu = 0.02 }, "atc"]\n'
        '[network]\nfile = "sites.csv"\n[links]\ndelivery = { attribute = "prr", default = 0.6 }\n'
    )

    def command(*words):
        return json.loads(
            subprocess.check_output([sys.executable, "-m", "adaptnet", *words, "--json"], cwd=tmp_path)
        )

    designed = command("design", "sites.toml", "--add-links", "1", "--out", "out")
    again = command("theory", "out/experiment.toml")["strategies"]["mine"]
    assert designed["choices"][0]["mu"] == 0.02 and set(*designed["new_links"]) < {
        "Oslo",
        "Bergen",
        "Bodø",
        "Alta",
        "Vardø",
    }
    assert again["rounds_to_target"]["predicted"] == designed["choices"][-1]["rounds"]
    names = {"experiment.toml", "design.json", "network.png", "learning-curves.png"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        (dict(target_db=None), {}, "Set target_db"),
        (dict(target_db=20), {}, "start below target_db = 20"),
        ({}, dict(minimise="seconds"), "needs a clock"),
        ({}, dict(minimise="joules"), "rounds, seconds or bytes"),
        ({}, dict(add_links=-1), "add_links = -1"),
        (dict(cost=an.Logistic()), {}, "exact theory"),
        (dict(strategies=["admm"], network="ring"), {}, "does not combine with the network's weights"),
        (dict(network=an.Network("ring", rule="gossip")), {}, "fixed network"),
        (dict(network=an.Network("ring", agents=451)), {}, "2 to 450"),
        (dict(links=dict(drop={"uniform": [0, 0.2]})), dict(add_links=1), "links.drop covers only"),
    ],
)
def test_what_cannot_be_designed_is_refused_before_any_work(changes, options, words, tmp_path):
    with pytest.raises(an.InputError, match=words):
        an.design(small(**dict(target_db=-30) | changes), out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
