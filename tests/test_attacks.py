"""Agents that lie, against a loop in NumPy, and the defences against them."""

import numpy as np
import pytest
from cases import gradients_of, run_local, small, strategy_of

import adaptnet as an
from adaptnet.experiment.problem import resolve

LIARS = [1, 4]
HONEST = [0, 2, 3, 5]
MODELS = np.random.default_rng(0).normal(size=(6, 3))


def heard(kind, size, psi, A, k):
    """What agent k gets from each agent."""
    values = psi.copy()
    liars = [l for l in LIARS if l != k]
    if kind == "dissensus" and A[liars, k].any():
        pull = sum(A[l, k] * (psi[l] - psi[k]) for l in HONEST)
        values[liars] = psi[k] - size * pull / A[liars, k].sum()
    else:
        values[liars] = size if kind == "constant" else -size * psi[liars]
    return values


@pytest.mark.parametrize(("kind", "size"), [("constant", -3), ("sign-flip", 2), ("dissensus", 0.7)])
def test_atc_under_attack_follows_a_loop(kind, size):
    network = dict(graph="geometric", agents=6, rule="averaging", groups=[0, 1, 0, 2, 1, 2])
    experiment = small(
        network=network, attack=dict(agents=LIARS, kind=kind, size=size), cost=dict(model=MODELS)
    )
    problem = resolve(experiment)
    A, gradient = problem.A.toarray(), gradients_of(problem)
    w = np.zeros((6, 3, 5))
    for i in range(40):
        psi = w - 0.01 * np.array([gradient(k, i, w[k]) for k in range(6)])
        w = np.array([np.tensordot(A[:, k], heard(kind, size, psi, A, k), 1) for k in range(6)])
    result = run_local(experiment)
    data = result.data.isel(strategy=0)
    np.testing.assert_allclose(data.w.transpose("agent", "dim", "trial"), w, atol=1e-12)
    honest = w[HONEST]
    assert data.msd[-1] == pytest.approx(((honest - MODELS[HONEST].mean(0)[:, None]) ** 2).sum(1).mean())
    assert data.disagreement[-1] == pytest.approx(((honest - honest.mean(0)) ** 2).sum(1).mean())
    assert result.summary["liars"] == LIARS and "honest" in repr(result)


@pytest.mark.parametrize("is_complex", [False, True])
def test_noise_has_its_size(is_complex):
    attack = dict(agents=[0], kind="noise", size=3)
    cost = dict(dim=4, complex=is_complex)
    experiment = small(
        network=dict(graph="path", agents=2), attack=attack, cost=cost, mu=1e-12, rounds=1, trials=5000
    )
    squares = abs(2 * run_local(experiment).data.w.values[0, :, 1]) ** 2
    assert squares.mean() == pytest.approx(9, abs=4 * squares.std() / np.sqrt(squares.size))


def test_two_liars_ruin_atc_and_not_the_median():
    strategies = ["atc", an.ATC(combiner="median", label="median"), "centralized"]
    network = dict(graph="complete", agents=13, groups=[int(k in (3, 7)) for k in range(13)])
    attack = an.Attack(agents=[3, 7], size=50)
    result = run_local(
        an.Experiment(network=network, attack=attack, strategies=strategies, trials=20, rounds=6000)
    )
    atc, median, centralized = (one["msd"]["measured"] for one in result.summary["strategies"].values())
    assert atc > 1e4 and median < 10**-1.5 and centralized < 1e-3
    assert strategy_of(result, "median")["groups"] == {
        "0": dict(measured=pytest.approx(median), predicted=None),
        "1": dict(measured=None, predicted=None),
    }
    assert np.flatnonzero(result.data.agent_msd[1].isnull()).tolist() == [3, 7]
    assert result.plot_network().get_legend().get_texts()[0].get_text() == "liar"


def test_a_lie_is_lost_like_any_message():
    experiment = small(
        network=dict(graph="complete", agents=3), links=dict(drop=dict(links=[[0, 1, 1]])), rounds=1
    )
    attacked = run_local(experiment.model_copy(update=dict(attack=an.Attack(agents=[0], size=9)))).data.w
    changed = (attacked != run_local(experiment).data.w).any(["strategy", "trial", "dim"])
    assert changed.values.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        (dict(agents=list(range(6))), "no honest one"),
        (dict(agents=[]), "attack.agents"),
        (dict(agents=[9]), "names the agent 9"),
        (dict(agents=[1], kind="signflip"), "sign-flip"),
        (dict(agents=[1], kind="noise", size=-1), "only a constant"),
    ],
)
def test_an_attack_that_makes_no_sense_is_refused(attack, message):
    with pytest.raises(an.InputError, match=message):
        resolve(small(attack=attack))
