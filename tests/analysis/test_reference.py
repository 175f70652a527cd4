"""The point that errors are measured from follows from the step, and is named."""

import numpy as np
import pytest
from cases import run_local, strategy_of

import adaptnet as an

STAR = an.Network("star", agents=5, rule="averaging")
P = np.array([5, 2, 2, 2, 2]) / 13  # its Perron vector (eq. 11.150)
MU = np.array([0.01, 0.02, 0.005, 0.01, 0.015])
MODELS = np.random.default_rng(0).normal(size=(5, 2))
CLUSTERS = dict(graph="block-model", agents=12, blocks=3, probability=1, between=0.3)


def mean_model(q):
    return q @ MODELS / q.sum()


class Bowls(an.Cost):
    dim = 2

    def gradient(self, agent, w):
        return 2 * (w - MODELS[agent.id[:, 0, 0], :, None])


def on_star(strategy, **changes):
    settings = dict(network=STAR, cost=dict(model=MODELS), mu=MU, strategies=[strategy], trials=20)
    return an.Experiment(**settings | changes)


def stepping(step, base=an.Strategy, **more):
    return type("Mine", (base,), dict(step=lambda self, agent, **state: step(agent, **state)) | more)()


def tripled(agent, w):
    return dict(w=agent.combine(w - 3 * agent.mu * agent.gradient(w)))


def tracking(agent, w, z):
    y = z + (gradient := agent.gradient(w))
    return dict(w=agent.combine(w - agent.mu * y), z=agent.combine(y) - gradient)


def with_z(self, agent, w):
    return dict(w=w, z=0 * w)


def symmetric_weights(self, A):
    between = A.minimum(A.T).toarray()
    return {"A": between + np.diag(1 - between.sum(0))}


@pytest.mark.parametrize(
    ("strategy", "q"),
    [
        ("atc", MU * P),
        ("centralized", MU),
        ("push-sum", np.ones(5)),
        (stepping(tripled), MU * P),
        (stepping(tripled, weights=symmetric_weights), MU),
        (stepping(lambda agent, w: dict(w=agent.combine(w) - 0.01 * agent.gradient(w))), P),
        (stepping(tracking, init=with_z), P),
        (
            stepping(
                lambda agent, w, z, v: tripled(agent, w) | dict(z=z, v=v),
                an.PushSum,
                needs="columns that sum to one",
                weights=an.Strategy.weights,
            ),
            MU * P,
        ),
    ],
)
def test_the_limit_is_derived_from_the_step(strategy, q):
    result = run_local(on_star(strategy, cost=Bowls(), mu=MU / 10, trials=1, rounds=10_000))
    assert strategy_of(result)["reference"] == "limit"
    np.testing.assert_allclose(result.data.w_star[0], mean_model(q), rtol=1e-6)
    # The iterates end there too, but for a bias of the order of mu.
    np.testing.assert_allclose(result.data.w[0, 0].mean("agent"), mean_model(q), atol=0.01)


@pytest.mark.parametrize(
    ("strategy", "changes"),
    [
        ("adaptive-atc", {}),
        (stepping(lambda agent, w: dict(w=agent.combine(w - agent.mu * np.sign(agent.gradient(w))))), {}),
        (stepping(lambda agent, w: dict(w=agent.combine(0.99 * w - agent.mu * agent.gradient(w)))), {}),
        ("exact-diffusion", dict(links=dict(drop=0.1))),
        ("atc", dict(links=dict(events=[dict(start=5, absent=[1])]))),
    ],
)
def test_an_unknown_limit_gives_way_to_the_pooled_minimiser(strategy, changes):
    result = run_local(on_star(strategy, rounds=20, **changes))
    assert strategy_of(result)["reference"] == "pooled"
    np.testing.assert_allclose(result.data.w_star[0], MODELS.mean(0))


def test_a_strategy_that_makes_its_own_weights_has_one_msd_under_any_rule():
    first, second = (
        run_local(on_star("adaptive-atc", network=an.Network("star", agents=5, rule=rule), rounds=2000))
        for rule in ("averaging", "metropolis")
    )
    np.testing.assert_array_equal(first.data.w, second.data.w)
    assert strategy_of(first)["msd"] == strategy_of(second)["msd"]


def test_on_clusters_the_distance_from_each_agents_own_model_ranks_the_strategies():
    names = ["atc", "adaptive-atc", "non-cooperative"]
    experiment = an.Experiment(
        network=CLUSTERS, cost=dict(group_models="random"), strategies=names, trials=20
    )
    result = run_local(experiment)
    atc, adaptive, alone = result.summary["strategies"].values()
    assert [one["reference"] for one in (atc, adaptive, alone)] == ["limit", "pooled", "own"]
    assert adaptive["msd_own"]["measured"] < alone["msd_own"]["measured"] < atc["msd_own"]["measured"]
    assert alone["msd_own"] == pytest.approx(alone["msd"])
    assert atc["msd_own"].keys() == atc["msd"].keys()
    assert abs(atc["msd_own"]["measured"] - atc["msd_own"]["exact"]) < 4 * atc["msd_own"]["stderr"]

    from adaptnet.experiment.problem import resolve

    squared = ((result.data.w.values - resolve(experiment).cost.model) ** 2).sum(-1)
    np.testing.assert_allclose(result.data.msd_own[:, -1], squared.mean(axis=(1, 2)), rtol=1e-12)
    for name, group in adaptive["groups"].items():
        members = result.data.agent_msd_own.sel(strategy="adaptive-atc")[result.data.group == name]
        assert group["measured_own"] == pytest.approx(members.mean().item())
    assert "non-cooperative: the MSD is from each agent's own minimiser" in repr(result)
    assert result.plot(metric="msd_own").lines


def test_with_one_model_there_is_no_second_curve():
    result = run_local(on_star("atc", cost={}, rounds=5))
    assert strategy_of(result)["msd_own"] is None and "msd_own" not in result.data
    with pytest.raises(an.InputError, match="no such curve"):
        result.plot(metric="msd_own")


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("atc", tripled),
        ("non-cooperative", lambda agent, w: dict(w=w - 3 * agent.mu * agent.gradient(w))),
        (
            "centralized",
            lambda agent, w: dict(
                w=agent.combine(agent.combine(w - 3 * agent.mu * agent.gradient(w), "gather"), "broadcast")
            ),
        ),
    ],
)
def test_a_subclass_gets_the_theory_of_its_own_step(name, step):
    parent = type(on_star(name).strategies[0])
    mine, expected = an.predict(on_star(stepping(step, parent))), an.predict(on_star(name, mu=3 * MU))
    for key in ("msd", "msd_own", "er", "rate"):
        found, wanted = strategy_of(mine)[key], strategy_of(expected)[key]
        for theory in filter(wanted.get, wanted):
            assert found[theory] == pytest.approx(wanted[theory], rel=1e-8)


class Lms(an.Cost):
    def __init__(self, scales, spread=0.0):
        self.dim, self.scales, self.spread = len(scales), np.array(scales)[:, None], spread

    def gradient(self, agent, w):
        u = self.scales * agent.normal(self.dim)
        residual = (u * (1 + self.spread * agent.id - w)).sum(axis=1, keepdims=True) + 0.1 * agent.normal(1)
        return -2 * u * residual


@pytest.mark.parametrize("scales", [[1, 1], [3, 1, 0.3, 0.1]])
def test_the_minimisers_of_a_cost_in_numpy_are_found(scales):
    result = run_local(on_star("atc", cost=Lms(scales, spread=0.1), rounds=1, theory=False))
    # A mean over four million samples, with noise of about 0.6 on the flattest regressor.
    error = 4 * 0.6 / np.sqrt(4e6) / min(scales)
    np.testing.assert_allclose(result.data.w_star[0], 1 + 0.1 * (MU * P) @ range(5) / (MU @ P), atol=error)
    own = ((result.data.w[0] - (1 + 0.1 * np.arange(5))[:, None]) ** 2).sum("dim").mean()
    assert result.data.msd_own.item() == pytest.approx(own.item(), rel=4 * error)


def test_a_cost_that_is_flat_in_one_direction_runs_without_a_theory():
    flat, twin = (
        run_local(on_star("atc", cost=cost, trials=50)) for cost in (Lms([1, 1, 0]), dict(model=[1, 1]))
    )
    assert (
        strategy_of(flat)["verdict"] == "no-theory" and "not strongly convex" in strategy_of(flat)["reason"]
    )
    msd = strategy_of(flat)["msd"]
    assert abs(msd["measured"] - strategy_of(twin)["msd"]["exact"]) < 4 * msd["stderr"]


def test_a_table_with_dependent_columns_is_measured_from_the_shortest_solution():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X, y = np.c_[X, 2 * X[:, 0]], X @ [1, 2] + np.sin(range(200))
    data = an.Data(X, y, standardise=False, intercept=False)
    result = run_local(an.Experiment(network=an.Network("ring", agents=4), data=data, trials=20))
    np.testing.assert_allclose(result.data.w_star[0], np.linalg.pinv(X) @ y, rtol=1e-8)
    assert strategy_of(result)["verdict"] == "no-theory" and "features 1, 3" in strategy_of(result)["reason"]
    assert strategy_of(result)["msd"]["measured"] < 0.1


def test_with_no_minimiser_there_is_no_msd_but_still_a_model(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    experiment = an.Experiment(network=STAR, data=an.Data(X, X[:, 0] > 0), cost=an.Logistic(rho=0), trials=5)
    result = an.run(experiment, an.Local(), out=tmp_path)
    strategy = strategy_of(result)
    assert strategy["verdict"] == "no-theory" and "No minimiser" in strategy["reason"]
    assert not any(strategy["msd"].values()) and result.data.msd.isnull().all()
    assert strategy["accuracy"]["training"]["measured"] > 0.95
    assert "No minimiser" in an.report(tmp_path).read_text()
