"""Delay lines, impulses, and a table's rows in their order."""

import numpy as np
import pytest
from cases import run_local, run_to_a_checkpoint, small, strategy_of

import adaptnet as an
from adaptnet.experiment.problem import resolve

COUNT = 40_000


def stream_of(trials, **cost):
    problem = resolve(small(network=dict(graph="ring", agents=2), cost=dict(dim=4, **cost)))
    return problem.cost, problem.cost.stream(0, np.arange(2), range(trials))


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("pole", [0.9, 0, -0.5])
def test_a_delay_line_shifts_and_is_stationary(pole, is_complex):
    cost, data = stream_of(COUNT, regressors=dict(ar=pole), complex=is_complex, regressor_power=[1, 3])
    u, d = data.sample.u[0], data.sample.d[0]
    expected = np.array([1, 3])[:, None, None] * pole ** abs(np.subtract.outer(range(4), range(4)))
    for round in (0, 20):
        data.draw(round, 0)
        np.testing.assert_allclose(
            u.conj() @ u.swapaxes(1, 2) / COUNT, expected, atol=5 * 3 * np.sqrt(2 / COUNT)
        )
        noise = d - np.einsum("kmt,km->kt", u, cost.model)
        np.testing.assert_allclose(np.mean(abs(noise) ** 2, 1), 0.01, rtol=5 * np.sqrt(2 / COUNT))
    before = u.copy()
    data.draw(21, 0)
    np.testing.assert_array_equal(u[:, 1:], before[:, :-1])


@pytest.mark.parametrize("is_complex", [False, True])
def test_impulses_come_with_their_chance_and_variance(is_complex):
    cost, data = stream_of(
        COUNT, impulses=dict(chance=0.1, variance=50), noise_variance=0, complex=is_complex
    )
    data.draw(3, 0)
    noise = abs(data.sample.d[0] - np.einsum("kmt,km->kt", data.sample.u[0], cost.model)).ravel()
    hits = noise[noise > 1e-9]
    assert len(hits) / len(noise) == pytest.approx(0.1, abs=4 * np.sqrt(0.09 / len(noise)))
    assert np.mean(hits**2) == pytest.approx(50, rel=4 * np.sqrt(2 / len(hits)))


def test_impulses_have_an_exact_theory_and_huber_resists_them():
    cost = an.LeastSquares(dim=3, impulses=dict(chance=0.05, variance=20))
    huber = an.ATC(update=dict(name="huber", delta=0.2), label="huber")
    result = run_local(small(cost=cost, strategies=["atc", huber], rounds="auto", trials=100))
    plain = strategy_of(result, "atc")
    twin = strategy_of(an.predict(small(cost=an.LeastSquares(dim=3, noise_variance=1.01))))
    assert plain["verdict"] == "agrees" and plain["msd"]["exact"] == pytest.approx(twin["msd"]["exact"])
    assert strategy_of(result, "huber")["msd"]["high"] < plain["msd"]["low"] / 30


@pytest.mark.parametrize(("mu", "verdict"), [(0.002, "agrees"), (0.11, "unsettled")])
def test_the_theory_of_a_delay_line_says_what_it_assumes(mu, verdict):
    cost = an.LeastSquares(dim=5, regressors=dict(ar=0.8))
    one = strategy_of(run_local(small(cost=cost, mu=mu, rounds="auto", trials=50)))
    assert (one["verdict"], one["stable"], one["msd"]["exact"]) == (verdict, None, None)
    assert "assumes that each row is independent" in one["note"]


def test_a_delay_line_resumes_elsewhere_with_drift_and_impulses(tmp_path, shared_ray):
    cost = dict(dim=3, regressors=dict(ar=0.9), impulses=dict(chance=0.1, variance=1), drift=1e-4)
    experiment = small(cost=cost, strategies=["atc", an.CTA(update="rls", mu=1)], theory=False)
    run_to_a_checkpoint(experiment, an.Local(window=13), out=tmp_path)
    resumed, whole = an.resume(tmp_path, an.Ray(2)).data, run_local(experiment).data
    np.testing.assert_array_equal(resumed.w, whole.w)
    np.testing.assert_array_equal(resumed.disagreement, whole.disagreement)


class AsWritten(an.ATC):
    def step(self, agent, w):
        return super().step(agent, np.asarray(w))


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("has_classes", [False, True])
def test_rows_in_order_give_the_error_before_each_update(has_classes, batch, shared_ray):
    rng = np.random.default_rng(0)
    X, sites = rng.normal(size=(50, 2)), np.arange(50) % 3
    y = X @ [1, -2] + 0.1 * rng.normal(size=50)
    y = np.sign(y) if has_classes else y
    options = dict(split=dict(column=1), order="file", batch=batch, standardise=False, intercept=False)
    experiment = an.Experiment(
        network=dict(graph="path", agents=3),
        data=an.Data(np.c_[sites, X, y], **options),
        cost=dict(kind="logistic", rho=0.1) if has_classes else {},
        strategies=["atc", AsWritten()],
        mu=0.05,
    )
    A, w, expected = resolve(experiment).A.toarray(), np.zeros((3, 2)), []
    for i in range(-(-17 // batch)):  # one pass, in which the agent with 16 rows starts again
        errors, psi = [], []
        for k in range(3):
            own = np.flatnonzero(sites == k)
            rows = own.take(range(i * batch, (i + 1) * batch), mode="wrap")
            guess = X[rows] @ w[k]
            errors.append(np.mean((guess > 0) != (y[rows] > 0) if has_classes else (y[rows] - guess) ** 2))
            slopes = -y[rows] / (1 + np.exp(y[rows] * guess)) if has_classes else 2 * (guess - y[rows])
            psi.append(
                w[k] - 0.05 * (len(own) / (50 / 3) * slopes @ X[rows] / batch + 0.1 * has_classes * w[k])
            )
        w = A.T @ psi
        expected.append(np.mean(errors))
    for on in (an.Local(), an.Ray(2)):
        result = an.run(experiment, on)
        assert result.summary["trials"] == 1
        np.testing.assert_allclose(result.data.w[:, 0], [w, w], atol=1e-12)
        np.testing.assert_allclose(result.data.prediction_error, [expected, expected], atol=1e-12)
    assert strategy_of(result)["prediction_error"] == pytest.approx(np.mean(expected))
    assert "before an update" in repr(result.details) and result.plot(metric="prediction_error")


def test_an_event_after_the_last_row_does_not_count():
    data = an.Data(np.random.default_rng(0).normal(size=(300, 3)), order="file")
    links = dict(events=[dict(start=400, stop=500, absent=[1])])
    result = run_local(small(cost={}, data=data, links=links, rounds="auto"))
    assert result.summary["rounds"] == 50 and strategy_of(result)["prediction_error"] > 0
