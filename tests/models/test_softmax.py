"""Several classes, one-hot features, and a user's own cost on a table."""

import numpy as np
import pandas as pd
import pytest
from cases import run_local, strategy_of
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import adaptnet as an
from adaptnet.experiment.problem import resolve

X, Y = load_iris(return_X_y=True)


def iris(cost=None, data=(), **changes):
    settings = dict(
        network=dict(graph="ring", agents=5), cost=cost or an.Softmax(rho=0.1), mu=0.05, rounds=50
    )
    return an.Experiment(**settings | dict(data=an.Data(X, Y, **dict(data))) | changes)


@pytest.mark.parametrize(("load", "rho"), [(load_iris, 0.1), (load_digits, 0.01)])
def test_the_minimiser_is_scikit_learns(load, rho):
    X, y = load(return_X_y=True)
    data = an.Data(X, y, split={"dirichlet": 0.5})
    experiment = an.Experiment(
        network=dict(graph="ring", agents=5), cost=an.Softmax(rho=rho), data=data, rounds=1
    )
    problem = resolve(experiment)
    rows = problem.dataset.rows(np.arange(len(y)))[:, :-1]
    theirs = LogisticRegression(alpha=len(y) * rho, solver="newton-cg", tol=1e-13).fit(rows, y)
    expected = np.vstack([theirs.coef_.T, theirs.intercept_ - theirs.intercept_.mean()])
    result = run_local(experiment.model_copy(update=dict(theory=False)))
    np.testing.assert_allclose(result.data.w_star[0], expected.ravel(), atol=1e-6)
    one = strategy_of(result)
    assert one["accuracy"]["training"]["optimal"] == theirs.score(rows, y)
    assert one["loss"]["training"]["optimal"] == pytest.approx(log_loss(y, theirs.predict_proba(rows)))


def test_the_weights_are_in_the_original_units():
    result = an.predict(iris())
    W = np.reshape(strategy_of(result)["weights"]["optimal"], (5, 3))
    assert (
        np.mean((X @ W[:4] + W[4]).argmax(1) == Y) == strategy_of(result)["accuracy"]["training"]["optimal"]
    )
    assert result.summary["data"]["weight_names"][:2] == ["1, for 0", "1, for 1"]


@pytest.mark.parametrize("split", ["iid", "sorted"])
def test_the_measured_msd_is_the_predicted_one(split):
    one = strategy_of(run_local(iris(data=dict(split=split), mu=0.01, trials=50, rounds=12000)))
    assert one["verdict"] == "agrees"
    for metric in ("msd", "er"):
        assert abs(10 * np.log10(one[metric]["measured"] / one[metric]["lyapunov"])) < 0.3


class OwnSoftmax(an.Cost):
    classifies = True

    def gradient(self, agent, w):
        X, y = agent.data()
        W = w.reshape(len(w), X.shape[2], 3, -1)
        chances = np.exp(np.einsum("krft,kfct->krct", X, W))
        slopes = chances / chances.sum(2, keepdims=True) - (y[:, :, None] == np.arange(3)[:, None])
        return np.einsum("krft,krct->kfct", X, slopes).reshape(w.shape) / X.shape[1]


@pytest.mark.parametrize("trials", [1, 3])
def test_a_users_cost_gets_the_same_batches_and_scores(trials, shared_ray):
    data = dict(batch=4, held_out=0.2, split={"dirichlet": 0.5})
    settings = dict(data=data, trials=trials, theory=False, strategies=["atc", an.LocalSteps(2)])
    own, built_in = (iris(cost, **settings) for cost in (OwnSoftmax(), an.Softmax(rho=0)))
    expected, found = run_local(built_in).data, run_local(own).data
    for name in ("w", "accuracy", "accuracy_averaged", "loss"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-12)
    np.testing.assert_array_equal(an.run(built_in, an.Ray(2)).data.w, expected.w)
    np.testing.assert_allclose(an.run(own, an.Ray(2)).data.w, found.w, atol=1e-14)


class Quantile(an.Cost):
    def gradient(self, agent, w):
        X, y = agent.data()
        return np.einsum("krft,krt->kft", X, (np.einsum("krft,kft->krt", X, w) > y) - 0.9) / X.shape[1]

    def loss(self, X, y, w):
        return np.mean(np.maximum(0.9 * (y - X @ w), 0.1 * (X @ w - y)))


def test_a_users_cost_may_bring_its_loss():
    experiment = iris(Quantile(), rounds=600, theory=False).model_copy(update=dict(data=an.Data(X, batch=8)))
    result = run_local(experiment)
    w = result.data.w.values[0, 0].mean(0)
    rows = resolve(experiment).dataset.rows(np.arange(150))
    assert np.mean(rows @ w > X[:, 3]) == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / 150))
    assert result.data.loss_averaged[0, -1] == pytest.approx(Quantile().loss(rows, X[:, 3], w))


def test_the_curves_are_the_scores_of_the_iterates():
    settings = dict(data=dict(held_out=0.3, split="sorted", score_every=5), target_accuracy=0.7, mu=0.1)
    experiment = iris(clock=dict(compute=2), **settings)
    result = run_local(experiment)
    data, dataset = result.data.isel(strategy=0), resolve(experiment).dataset
    held_out = dataset.rows(dataset.is_held_out)
    W = data.w.values[0].reshape(5, 5, 3)
    assert data.accuracy[-1] == pytest.approx(np.mean((held_out @ W).argmax(-1) == Y[dataset.is_held_out]))
    assert data.accuracy_averaged[-1] == np.mean((held_out @ W.mean(0)).argmax(-1) == Y[dataset.is_held_out])
    first = int(data.score_round[data.accuracy >= 0.7][0])
    assert strategy_of(result)["seconds_to_target"] == dict(measured=2 * first, predicted=None)
    line = result.plot(metric="accuracy", against="seconds").lines[0]
    assert line.get_xdata().tolist() == list(range(10, 101, 10))


def test_the_best_step_size_is_found_by_trial_for_each_point(tmp_path):
    experiment = iris(
        an.Softmax(rho=1e-3), dict(split="sorted", batch=4), mu="best", target_accuracy=0.9, rounds=200
    )
    frame = an.sweep(experiment, {"network.graph": ["path", "complete"]}, out=tmp_path)
    for graph, mu, rounds in frame[["network.graph", "mu", "rounds_to_target_measured"]].values:
        point = experiment.model_copy(update=dict(network=an.Network(graph, agents=5)))
        others = an.sweep(point, {"mu": [mu / 2, 2 * mu]}).rounds_to_target_measured
        assert rounds <= others.fillna(np.inf).min()
    assert (tmp_path / "accuracy.png").exists() and "Accuracy" in an.report(tmp_path).read_text()


def test_a_model_gets_one_trial_and_a_stated_length():
    experiment = an.Experiment(network="ring", cost=an.Softmax(), data=an.Data(X, Y))
    assert (experiment.trials, experiment.rounds) == (1, 1000)


def test_text_columns_become_one_hot_features(tmp_path):
    frame = pd.DataFrame(
        dict(size=[1, 2, 3, 4], colour=["Red", "blue", "red", None], zone=[7, 9, 9, 7], y=list("abca"))
    )
    pd.DataFrame(dict(size=[5], colour=["green"], zone=[9], y=["B"])).to_csv(
        tmp_path / "test.csv", index=False
    )
    options = dict(features=["size", "colour"], one_hot="zone", held_out=tmp_path / "test.csv")
    network = dict(graph="path", agents=2)
    examples = resolve(
        an.Experiment(network=network, cost=an.Softmax(), data=an.Data(frame, **options))
    ).dataset.examples
    assert examples.features == ["size", "colour = blue", "colour = Red", "zone = 7", "zone = 9"]
    assert examples.X.tolist() == [[1, 0, 1, 1, 0], [2, 1, 0, 0, 1], [3, 0, 1, 0, 1], [5, 0, 0, 0, 1]]
    assert examples.y.tolist() == [0, 1, 2, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(data=None), r"Add a \[data\]"),
        (dict(data=an.Data(X, 0 * Y)), "has 1 values"),
        (dict(data=an.Data(X, X[:, 0] + X[:, 1] / 7)), "least squares"),
        (
            dict(data=an.Data(X, np.r_[np.arange(3, 23), Y[20:]], held_out=0.5)),
            "no training row has the class",
        ),
        (dict(data=an.Data(X, Y, order="file")), "data.order"),
        (dict(data=an.Data(X, Y), cost=an.LeastSquares(), target_accuracy=0.9), "whose target is a class"),
        (dict(data=an.Data(X, Y), target_accuracy=0.9, target_db=-9), "Keep one"),
        (dict(data=an.Data(X, Y), cost=an.Logistic()), "softmax"),
        (dict(data=an.Data(X, Y), strategies=[an.ATC(update="nlms")]), "needs the error"),
    ],
)
def test_what_cannot_be_learned_is_refused(changes, message):
    with pytest.raises(an.InputError, match=message):
        resolve(an.Experiment(**dict(network=dict(graph="ring", agents=3), cost=an.Softmax()) | changes))


@pytest.mark.parametrize("twin", ["red.", "ｒｅｄ"])
def test_categories_that_are_almost_alike_are_refused(twin):
    frame = pd.DataFrame(dict(colour=["red", "blue", twin, "blue"], y=[1.0, 2, 3, 4]))
    with pytest.raises(an.InputError, match=f"both 'red' and '{twin}'"):
        resolve(an.Experiment(network=dict(graph="path", agents=2), data=an.Data(frame, one_hot="colour")))
