"""The theory stands beside a run. It can be off, fail or run out of its budget, and the run is still whole."""

import importlib
import inspect
import json
import pkgutil
import tracemalloc

import numpy as np
import pytest
from cases import run_local, small, strategy_of
from faults.generated import Momentum

import adaptnet as an
import adaptnet.budget as budget
from adaptnet.agents.costs import least_squares, modes, table
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.analysis import forecast, theory
from adaptnet.analysis.theory.prediction import Prediction

MODULES = [
    importlib.import_module(one.name) for one in pkgutil.walk_packages(theory.__path__, f"{theory.__name__}.")
]
ROWS = np.random.default_rng(0).normal(size=(120, 3))
EXPERIMENTS = [
    small(cost=dict(model=ROWS[:6]), strategies=["atc", "exact-diffusion"], mu=0.05, rounds=400, trials=10),
    small(cost=an.Logistic(dim=3, rho=1), mu=0.3, rounds=400, trials=200, links=dict(drop=0.1)),
    small(cost={}, data=an.Data(ROWS), mu=0.05, rounds=400, trials=10),
]


def places():
    """Every function and method of the theory, wherever it is known by name, and what costs do for it."""
    for module in [forecast, modes, least_squares, table, *MODULES]:
        for name, value in vars(module).items():
            is_theory = getattr(value, "__module__", "").startswith((theory.__name__, modes.__name__))
            # The record that says why there is no theory, and a mean that minimisers take too.
            if not is_theory or value is Prediction or value is modes.pooled:
                continue
            if inspect.isfunction(value):
                yield module, name
            elif inspect.isclass(value) and value.__module__ == module.__name__:
                yield from ((value, key) for key, one in vars(value).items() if inspect.isfunction(one))
    yield from ((cost, "modes") for cost in AgentCosts.__subclasses__())
    for noise in (least_squares.GaussianNoise, table.RowNoise):
        yield from ((noise, method) for method in ("at", "growth"))


def measured(result):
    keys = ("measured", "stderr", "final")
    levels = [
        [one[metric].get(key) for key in keys]
        for one in result.summary["strategies"].values()
        for metric in ("msd", "er")
    ]
    return levels, [result.data[name].values for name in ("w", "msd", "er", "agent_msd")]


def reached_by(experiment):
    reached = []

    def noting(place, original):
        return lambda *given, **named: (reached.append(place), original(*given, **named))[1]

    with pytest.MonkeyPatch.context() as patch:
        for place in places():
            patch.setattr(*place, noting(place, getattr(*place)))
        return measured(run_local(experiment)), dict.fromkeys(reached)


def test_an_exception_anywhere_in_the_theory_leaves_the_run_whole():
    struck, tried = [], set()

    def fail(*_, **__):
        struck.append(True)
        raise ZeroDivisionError("planted")

    for experiment in EXPERIMENTS:
        expected, reached = reached_by(experiment)
        for place in [place for place in reached if place not in tried]:
            tried.add(place)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(*place, fail)
                struck.clear()
                result = run_local(experiment)
                is_in_summary = bool(struck)
                np.testing.assert_equal(measured(result), expected)
            text = json.dumps(result.summary, allow_nan=False)
            assert "disagrees" not in text
            # A step that cannot be probed counts as not linear.
            assert not is_in_summary or "planted" in text or "not linear" in text, place
    assert len(tried) > 60


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_without_the_theory_the_measurement_is_the_same(experiment, monkeypatch):
    expected = measured(run_local(experiment))
    for owner, name in places():
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("the theory ran"))
    result = run_local(experiment.model_copy(update={"theory": False}))
    np.testing.assert_equal(measured(result), expected)
    assert strategy_of(result)["verdict"] == "no-theory" and "turned off" in strategy_of(result)["reason"]


def test_predicting_ignores_that_a_run_would_not():
    assert strategy_of(an.predict(small(theory=False)))["msd"] == strategy_of(an.predict(small()))["msd"]


class Undamped(Momentum):
    def step(self, agent, w, velocity):
        velocity = self.beta * velocity + agent.gradient(w)
        return dict(w=agent.combine(w - agent.mu * velocity), velocity=velocity)


def test_heavy_momentum_is_predicted():
    ring = an.Network("ring", agents=8)
    strategy = strategy_of(run_local(an.Experiment(network=ring, strategies=[Undamped(0.9)])))
    assert (strategy["verdict"], strategy["note"]) == ("agrees", None)
    assert strategy["msd"]["first_order"] == pytest.approx(0.01 / (1 - 0.9) * 10 * 0.01 / 8)  # eq. 11.145
    limit = strategy["largest_stable_mu"]["mean_square"]
    assert (
        strategy_of(run_local(an.Experiment(network=ring, strategies=[Undamped(0.9)], mu=1.5 * limit)))[
            "verdict"
        ]
        == "diverged"
    )


def test_a_cost_with_many_parameters_is_not_differenced_for_hours():
    drawn = []

    class Wide(an.Cost):
        dim, minimiser = 650, np.ones(650)

        def gradient(self, agent, w):
            drawn.append(w.size)
            return w - 1 + agent.normal(self.dim)

    strategy = strategy_of(
        run_local(small(network=an.Network("ring", agents=64), cost=Wide(), trials=1, rounds=3))
    )
    assert sum(drawn) < 10**6
    assert "The theory would" in strategy["note"] and strategy["msd"]["final"]


def test_the_theory_gives_up_before_it_takes_gigabytes():
    tracemalloc.start()
    strategy = strategy_of(
        an.predict(small(network=an.Network("complete", agents=300), links=dict(drop=0.1)))
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**30 and "GiB" in strategy["note"]


def test_the_budget_is_shared_and_repeats(monkeypatch):
    monkeypatch.setattr(budget, "SECONDS", 0.1)
    experiment = small(network=an.Network("ring", agents=300), strategies=["atc"] * 12)
    first, second = (an.predict(experiment).summary["strategies"] for _ in range(2))
    assert first == second
    assert first["atc"]["msd"]["exact"] and "longer than it may" in first["atc-12"]["note"]
    assert an.predict(experiment, thorough=True).summary["strategies"]["atc-12"]["msd"]["exact"]
