"""The strategies beyond the book: against their papers' equations, and against the theory derived for them."""

import numpy as np
import pytest
from cases import DIRECTED, run_local, small, strategy_of

import adaptnet as an
from adaptnet.experiment.problem import resolve

CORRECTED = ["exact-diffusion", "extra", "gradient-tracking", "push-sum"]
MODELS = np.random.default_rng(0).standard_normal((6, 3))
CURVATURES = np.linspace(1, 2, 6)
NETWORK = an.Network("geometric", agents=6, radius=0.55)


class Bowls(an.Cost):
    """Gradients without noise, towards a different point for each agent."""

    dim = 3

    def gradient(self, agent, w):
        k = agent.id[:, 0, 0]
        return CURVATURES[k, None, None] * (w - MODELS[k, :, None])


def bowls(w):
    return CURVATURES[:, None] * (w - MODELS)


def final(strategy, rounds, network=NETWORK):
    experiment = small(network=network, cost=Bowls(), strategies=[strategy], mu=0.05, rounds=rounds, trials=1)
    return run_local(experiment).data.w.values[0, 0], resolve(experiment).A.toarray().T


def test_exact_diffusion_and_extra_follow_their_two_step_recursions():
    for name in ("exact-diffusion", "extra"):
        w, W = final(name, 10)
        half, before = (np.eye(6) + W) / 2, np.zeros((6, 3))
        now = -0.05 * (bowls(before) if name == "extra" else half @ bowls(before))
        for _ in range(9):
            change = 0.05 * (bowls(now) - bowls(before))
            before, now = now, half @ (2 * now - before) - (change if name == "extra" else half @ change)
        np.testing.assert_allclose(w, now, atol=1e-13)


@pytest.mark.parametrize("name", ["gradient-tracking", "push-sum"])
def test_the_trackers_follow_diging(name):
    is_push = name == "push-sum"
    w, W = final(name, 10, an.Network(edges=DIRECTED, directed=True) if is_push else NETWORK)
    C = (W > 0) / (W > 0).sum(0) if is_push else W
    u, v, x = np.zeros((6, 3)), np.ones((6, 1)), np.zeros((6, 3))
    y = bowls(x)
    for _ in range(10):
        u, v = C @ (u - 0.05 * y) if is_push else C @ u - 0.05 * y, C @ v
        x, y = u / v, C @ y + bowls(u / v) - bowls(x)
    np.testing.assert_allclose(w, x, atol=1e-13)


def test_corrected_strategies_reach_the_minimiser_while_atc_keeps_its_predicted_bias():
    best = CURVATURES @ MODELS / CURVATURES.sum()
    for name in CORRECTED:
        assert abs(final(name, 3000)[0] - best).max() < 1e-10
    assert abs(final("push-sum", 3000, an.Network(edges=DIRECTED, directed=True))[0] - best).max() < 1e-10
    result = run_local(small(network=NETWORK, cost=Bowls(), mu=0.05, rounds=3000, trials=1))
    assert strategy_of(result)["msd"]["measured"] > 1e-3
    left = ((result.data.w[:, 0] - best) ** 2).sum("dim")
    np.testing.assert_allclose(left, result.data.agent_squared_bias, rtol=1e-8)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("graph", ["geometric", "one-peer-exponential"])
def test_derived_theory_is_within_fifteen_hundredths_of_a_decibel(graph, is_complex):
    names = ["gradient-tracking", "local-steps"] + ["exact-diffusion", "extra"] * (graph == "geometric")
    cost = an.LeastSquares(model=0.3 * MODELS, regressor_power=CURVATURES, complex=is_complex)
    experiment = small(
        network=an.Network(graph, agents=6), cost=cost, strategies=names, mu={"uniform": [0.004, 0.006]}
    )
    result = run_local(experiment.model_copy(update=dict(trials=200, rounds=6000)))
    for name in names:
        msd = strategy_of(result, name)["msd"]
        # Local steps carry an agent towards its own model, where the noise is not the target's of eq. 11.178.
        for theory in ["exact"] + ["lyapunov"] * (name != "local-steps"):
            assert abs(10 * np.log10(msd["measured"] / msd[theory])) < 0.15
        assert strategy_of(result, name)["verdict"] == "agrees"


@pytest.mark.parametrize(
    ("options", "size"),
    [
        (dict(compressor="top-k", k=2), 2 * 12),
        (dict(compressor="random-k"), 3 * 8),
        (dict(compressor="quantise"), 5 + 8),
    ],
)
def test_choco_learns_from_compressed_messages(options, size):
    strategies = [an.CHOCO(**options), "non-cooperative"]
    result = run_local(
        small(network=NETWORK, cost=an.LeastSquares(), strategies=strategies, rounds="auto", trials=20)
    )
    choco, alone = result.summary["strategies"].values()
    assert choco["verdict"] == "no-theory"
    assert choco["bytes"] == choco["messages"] * size
    assert choco["msd"]["measured"] < alone["msd"]["measured"] / 2


def test_choco_without_compression_is_atc():
    data = run_local(small(network=NETWORK, strategies=[an.CHOCO(k=3, gamma=1), "atc"])).data
    np.testing.assert_allclose(data.w[0], data.w[1], atol=1e-13)


def test_adaptive_weights_do_as_well_as_the_rule_that_knows_the_noise():
    def msd(strategy, rule):
        cost = an.LeastSquares(noise_variance={"uniform_db": [-30, -10]})
        network = an.Network("geometric", agents=20, rule=rule)
        result = run_local(
            small(network=network, cost=cost, strategies=[strategy], mu=0.005, rounds="auto", trials=20)
        )
        return 10 * np.log10(strategy_of(result)["msd"]["measured"])

    adaptive = msd("adaptive-atc", "metropolis")
    assert adaptive < msd("atc", "metropolis") - 3
    assert adaptive < msd("atc", "relative-variance") + 1


def test_robust_tracking_has_no_bias_over_lossy_links():
    models = np.random.default_rng(1).standard_normal((24, 3))
    network, cost = dict(graph="path", agents=24), dict(model=models)
    strategies = ["atc", "robust-tracking"]
    experiment = small(network=network, cost=cost, strategies=strategies, links=dict(drop=0.3), theory=False)
    data = run_local(experiment.model_copy(update=dict(trials=300, rounds=6000))).data
    # What sampling adds to the squared mean is left in, and counts against it.
    atc, robust = ((data.w.mean("trial") - models.mean(0)) ** 2).sum("dim").mean("agent").values
    assert robust < atc / 100


@pytest.mark.parametrize("links", [{}, dict(drop=0.3), dict(participation=0.7, delay=1)])
def test_robust_tracking_has_a_theory(links):
    network, cost = dict(edges=DIRECTED, directed=True), dict(model=MODELS)
    experiment = small(
        network=network, cost=cost, strategies=["robust-tracking"], links=links, trials=100, rounds=3000
    )
    one = strategy_of(run_local(experiment))
    assert (one["verdict"], one["broken_invariant"], one["route"]) == (
        "agrees",
        None,
        "paths" if links else "doubling",
    )


def test_a_decaying_step_size_follows_its_schedule_and_has_no_steady_state():
    experiment = small(
        network=NETWORK, cost=Bowls(), strategies=["non-cooperative"], mu_decay=dict(after=10), mu=0.1
    )
    result = run_local(experiment)
    left = np.prod(1 - 0.1 / (1 + np.arange(40) / 10) * CURVATURES[:, None], axis=1)
    np.testing.assert_allclose(result.data.w[0, 0], MODELS * (1 - left[:, None]), atol=1e-14)
    np.testing.assert_allclose(result.data.msd_exact, result.data.msd, rtol=1e-3)
    assert strategy_of(result)["verdict"] == "agrees"
    assert strategy_of(result)["msd"]["measured"] is None


@pytest.mark.parametrize("name", [*CORRECTED, "choco"])
def test_the_summary_says_when_links_break_an_invariant(name):
    def broken(**links):
        return strategy_of(an.predict(small(network=NETWORK, strategies=[name], links=links)))[
            "broken_invariant"
        ]

    assert broken() is None
    assert "invariant" in broken(drop=0.1)
    assert (broken(failure=0.1) is None) == (name not in ("push-sum", "choco"))


def test_links_that_fail_both_ways_do_keep_the_minimiser():
    experiment = small(
        network=NETWORK, cost=Bowls(), strategies=CORRECTED[:3], mu=0.02, rounds=4000, trials=2
    )
    w = run_local(experiment.model_copy(update={"links": an.Links(failure=0.2)})).data.w
    assert abs(w - CURVATURES @ MODELS / CURVATURES.sum()).max() < 1e-10


@pytest.mark.parametrize(
    ("strategy", "network", "words"),
    [
        ("extra", dict(graph="star", rule="averaging"), "symmetric"),
        ("gradient-tracking", dict(edges=DIRECTED, directed=True), "doubly stochastic.*push-sum"),
        ("exact-diffusion", dict(edges=DIRECTED, directed=True), "reversible"),
        ("adaptive-atc", dict(graph="one-peer-exponential"), "fixed network"),
        (dict(name="choco", compressor="topk"), dict(graph="ring"), "'top-k'"),
        (dict(name="choco", k=4), dict(graph="ring"), "dimension, 3"),
        (dict(name="local-steps", step=3), dict(graph="ring"), "'steps'"),
    ],
)
def test_what_a_strategy_needs_is_checked(strategy, network, words):
    with pytest.raises(an.InputError, match=words):
        an.predict(small(network=network, strategies=[strategy]))
