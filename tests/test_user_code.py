"""Users' own strategies and costs."""

import json
import subprocess
import sys

import numpy as np
import pytest
from cases import run_local, small, strategy_of

import adaptnet as an

MINE = """
import adaptnet as an

class MyDiffusion(an.Strategy):
    def step(self, agent, w):
        psi = w - agent.mu * agent.gradient(w)
        return dict(w=agent.combine(psi))
"""
NETWORK = '[network]\ngraph = "star"\nagents = 4\nrule = "averaging"\n'


class Lms(an.Cost):
    dim = 3

    def __init__(self, minimiser=None):
        self.minimiser = minimiser

    def gradient(self, agent, w):
        u, noise = agent.normal(self.dim), 0.1 * agent.normal(1)
        return -2 * u * ((u * (1 - w)).sum(axis=1, keepdims=True) + noise)


def test_annotations_may_name_what_only_a_type_checker_imports(tmp_path):
    annotated = "    def __init__(self, share: ArrayLike = 1):\n        self.share = share\n"
    (tmp_path / "annotated.py").write_text(MINE.replace("(psi))", "(psi * self.share))") + annotated)
    mine = dict(name=f"{tmp_path / 'annotated.py'}:MyDiffusion", share=0)
    assert not run_local(small(strategies=[mine], theory=False)).data.w.values.any()


def test_a_strategy_beside_the_experiment_runs_on_ray_as_atc_does(tmp_path, shared_ray):
    (tmp_path / "beside_it.py").write_text("def same(x):\n    return x\n")
    (tmp_path / "my_file.py").write_text(
        "import beside_it\n" + MINE.replace("(psi)", "(beside_it.same(psi))")
    )
    (tmp_path / "mine.toml").write_text('trials = 4\nstrategies = ["atc", "my_file:MyDiffusion"]\n' + NETWORK)
    experiment = an.load_experiment(tmp_path / "mine.toml")
    assert an.Experiment(**experiment.as_dict()).strategies[1].name == "MyDiffusion"
    result = an.run(experiment, an.Ray(2))
    np.testing.assert_array_equal(result.data.w[0], result.data.w[1])
    assert strategy_of(result, "MyDiffusion") == strategy_of(result, "atc")


def test_a_strategy_from_a_script_runs_on_ray():
    run = 'an.run(an.Experiment(network=an.Network("ring", agents=2), strategies=["atc", MyDiffusion()], trials=2))'
    code = f"{MINE}\nimport json\nprint(json.dumps({run}.summary['strategies']))"
    atc, mine = json.loads(subprocess.check_output([sys.executable, "-c", code])).values()
    assert mine == atc


@pytest.mark.parametrize(
    ("entry", "words"),
    [("no_file:A", "no no_file.py"), ("my_file:MyDifusion", "'MyDiffusion'"), ("json:loads", "no such")],
)
def test_a_class_that_is_not_there_is_named(tmp_path, entry, words):
    (tmp_path / "my_file.py").write_text(MINE)
    (tmp_path / "mine.toml").write_text(f'strategies = ["{entry}"]\n' + NETWORK)
    with pytest.raises(an.InputError, match=words):
        an.load_experiment(tmp_path / "mine.toml")


def strategy_from(adapt):
    class Mine(an.Strategy):
        def step(self, agent, w):
            return dict(w=agent.combine(adapt(self, agent, w)))

    return Mine()


def remembers(self, agent, w):
    self.count = getattr(self, "count", 0) + 1
    return w - agent.mu / self.count * agent.gradient(w)


def in_place(self, agent, w):
    w -= agent.mu * agent.gradient(w)
    return w


@pytest.mark.parametrize(
    ("adapt", "words"),
    [
        (remembers, "state on self"),
        (in_place, "modifies its argument w"),
        (lambda self, agent, w: w - agent.mu * agent.gradient(w).mean(axis=0), "across agents"),
        (
            lambda self, agent, w: (
                w - agent.mu * (g := agent.gradient(w)) / abs(g).max(axis=2, keepdims=True)
            ),
            "mixes trials",
        ),
        (lambda self, agent, w: w - np.random.default_rng().random() * agent.gradient(w), "agent.normal"),
        (lambda self, agent, w: agent.combine(w) if agent.round % 2 else w, "same exchanges"),
    ],
)
def test_habits_that_depend_on_the_placement_are_refused(adapt, words):
    with pytest.raises(an.InputError, match=words):
        an.check_strategy(strategy_from(adapt))
    with pytest.raises(an.InputError, match=words):
        run_local(small(strategies=[strategy_from(adapt)]))


@pytest.mark.parametrize(
    ("adapt", "has_theory"),
    [
        (lambda self, agent, w: np.subtract(w, agent.mu * agent.gradient(w) / 3), True),
        (lambda self, agent, w: w - agent.mu * (agent.gradient(w) + agent.gradient(w / 1)) / 2, True),
        (lambda self, agent, w: w - agent.mu * np.clip(agent.gradient(w), -100, 100), True),
        (lambda self, agent, w: w - agent.mu * np.sign(agent.gradient(w)), True),
        (lambda self, agent, w: w - agent.mu * (agent.gradient(w) + w * w * w), False),
        (
            lambda self, agent, w: w - agent.mu * np.linspace(1, 3, w.shape[1])[:, None] * agent.gradient(w),
            False,
        ),
        (lambda self, agent, w: w - agent.mu * (agent.gradient(w) + agent.normal(w.shape[1])), False),
    ],
)
def test_a_step_has_a_theory_if_it_is_linear_in_a_function_of_its_gradient(adapt, has_theory):
    an.check_strategy(strategy_from(adapt))
    result = run_local(small(strategies=[strategy_from(adapt)], rounds="auto", trials=50))
    assert strategy_of(result)["verdict"] == ("agrees" if has_theory else "no-theory")


@pytest.mark.parametrize("minimiser", [None, [1, 1, 1]])
def test_a_cost_in_numpy_gets_the_theory_of_its_built_in_twin(minimiser):
    result = run_local(
        small(cost=Lms(minimiser), strategies=["atc", "cta", "non-cooperative"], rounds="auto", trials=50)
    )
    twin = an.predict(
        small(cost=an.LeastSquares(model=[1, 1, 1]), strategies=["atc", "cta", "non-cooperative"])
    )
    for name, strategy in result.summary["strategies"].items():
        assert strategy["verdict"] == "agrees"
        assert strategy["msd"]["lyapunov"] == pytest.approx(
            strategy_of(twin, name)["msd"]["lyapunov"], rel=0.02
        )


def test_a_cost_in_numpy_runs_on_ray(shared_ray):
    experiment = small(cost=Lms([1, 1, 1]))
    np.testing.assert_allclose(an.run(experiment, an.Ray(3)).data.w, run_local(experiment).data.w, rtol=1e-12)


def counts_its_calls(self, agent, w):
    self.calls = getattr(self, "calls", 0) + 1
    return w / self.calls


def shifts_in_place(self, agent, w):
    w -= 1
    return w


@pytest.mark.parametrize(
    ("gradient", "words"),
    [
        (lambda self, agent, w: w + np.random.default_rng().normal(size=w.shape), "agent.normal"),
        (lambda self, agent, w: w + np.random.default_rng(0).normal(size=w.shape), "across agents"),
        (lambda self, agent, w: w + self.rng.normal(), "state on self"),
        (lambda self, agent, w: w - w.mean(axis=2, keepdims=True), "mixes trials"),
        (lambda self, agent, w: w[:, :1], "shape"),
        (counts_its_calls, "state on self"),
        (shifts_in_place, "modifies its argument"),
    ],
)
def test_a_cost_that_depends_on_the_placement_is_refused(gradient, words):
    cost = type("Impure", (an.Cost,), dict(dim=2, gradient=gradient))()
    cost.rng = np.random.default_rng(0)
    with pytest.raises(an.InputError, match=words):
        run_local(small(cost=cost))
