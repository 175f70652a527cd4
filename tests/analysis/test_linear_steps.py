"""The theory of steps with link arrays, groups, duals and momentum, and of the disagreement."""

import numpy as np
import pytest
from cases import DIRECTED, run_local, small, strategy_of
from scipy.linalg import solve_discrete_lyapunov

import adaptnet as an
from adaptnet.experiment.problem import resolve

MODELS = np.random.default_rng(0).normal(size=(6, 2))
GROUPED = an.Network("geometric", agents=6, radius=0.6, groups=[0, 0, 0, 1, 1, 1])
LOSSY = dict(drop={"uniform": [0.1, 0.4]}, noise_variance=1e-4, delay={"uniform": [0, 2]})


class ByLinks(an.Strategy):
    def step(self, agent, w):
        values, _ = agent.neighbours(w - agent.mu * agent.gradient(w))
        return dict(w=agent.sum_links(agent.weights * values))


class Smoothed(an.Strategy):
    """Keeps a running mean of what each link brings."""

    def init(self, agent, w):
        return dict(w=w, heard=agent.to_links(w))

    def step(self, agent, w, heard):
        heard = 0.5 * heard + 0.5 * agent.neighbours(w - agent.mu * agent.gradient(w))[0]
        return dict(w=agent.sum_links(agent.weights * heard), heard=heard)


@pytest.mark.parametrize("links", [{}, LOSSY])
def test_atc_written_with_link_arrays_gets_the_theory_of_atc(links):
    network = an.Network(edges=DIRECTED, directed=True)
    result = an.predict(
        small(network=network, cost=dict(model=MODELS), strategies=["atc", ByLinks()], links=links)
    )
    atc, mine = result.summary["strategies"].values()
    assert mine["reference"] == "limit"
    for key in ("msd", "disagreement", "largest_stable_mu"):
        np.testing.assert_allclose(
            *(np.array(list(one[key].values()), float) for one in (mine, atc)), rtol=1e-6
        )


def test_link_arrays_on_a_network_too_large_for_dense_matrices():
    experiment = small(
        network=dict(graph="small-world", agents=1600, degree=4), strategies=["atc", ByLinks()], mu=0.05
    )
    atc, mine = an.predict(experiment).summary["strategies"].values()
    assert mine["msd"]["lyapunov"] == pytest.approx(atc["msd"]["lyapunov"], rel=1e-9)


@pytest.mark.parametrize(
    ("strategy", "links"),
    [
        *((one, {}) for one in ("atc", "non-cooperative", an.Multitask(0.5), an.ADMM(5), Smoothed())),
        *((one, LOSSY) for one in ("cta", an.Multitask(0.5), Smoothed())),
        (an.GradientTracking(update=dict(name="momentum", beta=0.5)), {}),
        (an.NonCooperative(update=dict(name="momentum", beta=0.5)), {}),
    ],
    ids=repr,
)
def test_the_msd_and_the_disagreement_are_as_predicted(strategy, links):
    experiment = small(network=GROUPED, cost=dict(model=MODELS), strategies=[strategy], links=links, mu=0.02)
    one = strategy_of(run_local(experiment.model_copy(update=dict(rounds="auto", trials=200))))
    assert (one["verdict"], one["stable"]) == ("agrees", True)
    assert one["disagreement"]["low"] < one["disagreement"]["predicted"] < one["disagreement"]["high"]


def test_the_disagreement_on_weights_that_vary_and_at_a_fusion_centre():
    network = an.Network(sequence=["ring", "star", "path"], agents=6)
    cost = dict(dim=3, regressor_power={"uniform": [0.5, 2]})
    # Samples 192 rounds apart would all see one of the three graphs.
    result = run_local(
        small(network=network, cost=cost, strategies=["atc", "centralized"], rounds=48_000, trials=40)
    )
    risk = strategy_of(result)["er"]
    assert risk["low"] < risk["exact"] < risk["high"]
    atc, centralized = (one["disagreement"] for one in result.summary["strategies"].values())
    assert atc["low"] < atc["predicted"] < atc["high"]
    assert centralized["predicted"] == 0 and centralized["measured"] < 1e-30


@pytest.mark.parametrize("is_complex", [False, True])
def test_the_curve_of_the_disagreement_ends_on_that_of_the_iterates(is_complex, shared_ray):
    experiment = small(cost=dict(dim=3, complex=is_complex), rounds=32)
    result = run_local(experiment)
    w = result.data.w[0]
    expected = (abs(w - w.mean("agent")) ** 2).sum("dim").mean()
    assert result.data.disagreement.sel(disagreement_round=32).item() == pytest.approx(
        expected.item(), rel=1e-12
    )
    np.testing.assert_array_equal(an.run(experiment, an.Ray(3)).data.disagreement, result.data.disagreement)
    assert result.plot(metric="disagreement").get_ylabel() == "disagreement (dB)"


def test_multitask_has_the_lyapunov_value_of_its_paper_matrices():
    experiment = small(network=GROUPED, cost=dict(dim=1), strategies=[an.Multitask(3)], mu=0.02)
    A, I = resolve(experiment).A.toarray(), np.eye(6)
    same = np.equal.outer(GROUPED.groups, GROUPED.groups)
    inside = A * same + np.diag((A * ~same).sum(0))
    shares = (A > 0) * ~same / np.maximum(((A > 0) * ~same).sum(0), 1)
    B = inside.T @ (I - 0.02 * (2 * I + 3 * (np.diag(shares.sum(0)) - shares.T)))
    X = solve_discrete_lyapunov(B, 0.02**2 * 4 * 0.01 * inside.T @ inside)
    one = strategy_of(an.predict(experiment))
    assert one["reference"] == "own" and one["msd"]["lyapunov"] == pytest.approx(np.trace(X) / 6, rel=1e-9)


def test_admm_has_no_bias_whatever_the_step_sizes():
    experiment = small(
        network=GROUPED, cost=dict(model=MODELS), strategies=["admm"], mu={"uniform": [0.005, 0.03]}
    )
    data = an.predict(experiment).data
    np.testing.assert_allclose(data.w_star[0], MODELS.mean(0), atol=1e-12)
    assert data.agent_squared_bias.max() < 1e-20


class Watchful(an.Strategy):
    def step(self, agent, w):
        values, arrived = agent.neighbours(w - agent.mu * agent.gradient(w))
        return dict(w=agent.sum_links(arrived * values) / agent.sum_links(arrived))


class Uneven(an.Strategy):
    def step(self, agent, w):
        return dict(w=agent.combine(w - np.where(agent.id == 5, 3, 1) * agent.mu * agent.gradient(w)))


class Squaring(an.Strategy):
    def step(self, agent, w):
        return dict(w=agent.combine(w - agent.mu * agent.gradient(w + w * w)))


class Cautious(an.Strategy):
    def step(self, agent, w):
        return dict(w=agent.combine(w - agent.mu * agent.gradient(np.clip(w, -1e12, 1e12))))


@pytest.mark.parametrize(
    ("strategy", "words"),
    [
        (Uneven(), "tells agents or entries apart"),
        (Cautious(), "it calls maximum"),
        (Squaring(), "it multiplies two values"),
        (an.ATC(update=["nlms", "momentum", "prox-l1"]), "the rows u and d"),
        (an.ATC(combiner="median"), "it calls trimmed_mean"),
        (an.EXTRA(combiner="median"), "with a combiner"),
    ],
)
def test_a_step_without_a_theory_is_told_why(strategy, words):
    one = strategy_of(an.predict(small(network=GROUPED, strategies=[strategy], links=dict(drop=0.2))))
    assert one["msd"]["lyapunov"] is None and words in one["note"]


def test_a_step_that_looks_at_which_messages_arrived_is_sampled():
    experiment = small(
        network=GROUPED, strategies=[Watchful()], links=dict(drop=0.2), trials=100, rounds=2000
    )
    one = strategy_of(run_local(experiment))
    assert (one["verdict"], one["route"]) == ("agrees", "paths")


def test_multitask_on_groups_that_nothing_joins_inside():
    network = an.Network("path", agents=4, groups=[0, 1, 0, 1])
    assert strategy_of(an.predict(small(network=network, strategies=["multitask"])))["stable"]
