"""What it takes to reach a level, and the step size that does it soonest."""

import numpy as np
import pytest
from cases import run_local, small, strategy_of

import adaptnet as an

LONE = dict(network=dict(graph="ring", agents=1), cost=dict(model=[0.6, 0.8]))


def lone_rounds(mu, target_db):
    """LMS on white data: MSD <- f MSD + 4 mu^2 s M, from 1."""
    factor = 1 - 4 * mu + 4 * mu**2 * (2 + 2)
    level = 4 * mu**2 * 0.01 * 2 / (1 - factor)
    with np.errstate(invalid="ignore"):
        return np.log((10 ** (target_db / 10) - level) / (1 - level)) / np.log(factor)


def test_a_lone_agent_needs_the_rounds_of_the_closed_form():
    one = strategy_of(run_local(small(**LONE, target_db=-30, rounds=400, trials=2000)))
    expected = np.ceil(lone_rounds(0.01, -30))
    assert one["rounds_to_target"] == dict(measured=pytest.approx(expected, abs=2), predicted=expected)
    assert one["seconds_to_target"] == dict(measured=None, predicted=None)


def test_seconds_and_bytes_follow_from_the_rounds():
    experiment = small(
        network=dict(graph="ring", agents=4), clock=dict(latency=0.01), target_db=-20, rounds=300
    )
    result = run_local(experiment)
    one = strategy_of(result)
    for kind, rounds in one["rounds_to_target"].items():
        assert one["seconds_to_target"][kind] == pytest.approx(0.01 * rounds)
        assert one["bytes_to_target"][kind] == 8 * 3 * 8 * rounds
    assert "To -20 dB, measured / predicted" in repr(result.details)


@pytest.mark.parametrize(("target_db", "is_reached"), [(-30, True), (-60, False)])
def test_a_short_run_still_has_the_prediction(target_db, is_reached):
    rounds = strategy_of(run_local(small(**LONE, target_db=target_db, rounds=20)))["rounds_to_target"]
    assert rounds["measured"] is None and (rounds["predicted"] is not None) == is_reached


def test_a_prediction_plots_its_curve(tmp_path):
    result = an.predict(small(strategies=["atc", "choco"], network="ring", rounds="auto", target_db=-30))
    lines = {line.get_label(): line for line in result.plot().lines}
    np.testing.assert_allclose(lines["atc"].get_ydata(), 10 * np.log10(result.data.msd_exact[0]))
    assert "choco (no curve)" in lines and "target" in lines
    folder = result.save(tmp_path / "theory")
    assert (folder / "learning-curves.png").exists() and an.report(folder).exists()


def test_the_best_step_size_is_that_of_the_closed_form():
    steps = np.geomspace(0.01, 0.06, 2000)
    rounds = lone_rounds(steps, -30)
    one = strategy_of(an.predict(small(**LONE, target_db=-30, mu="best")))
    assert one["mu"] == pytest.approx(steps[np.nanargmin(rounds)], rel=0.01)
    assert one["rounds_to_target"]["predicted"] == np.ceil(np.nanmin(rounds))


def test_each_point_and_strategy_of_a_sweep_gets_its_own(tmp_path):
    strategies = ["atc", "consensus", an.CTA(mu=0.004)]
    experiment = small(
        network="ring", strategies=strategies, mu="best", target_db=-38, rounds="auto", trials=200
    )
    frame = an.sweep(experiment, {"network.graph": ["star", "complete"]}, an.Local(), out=tmp_path)
    mu = frame.pivot(index="strategy", columns="network.graph", values="mu")
    assert mu.loc["atc", "complete"] > 2 * mu.loc["atc", "star"] and (mu.loc["cta"] == 0.004).all()
    np.testing.assert_allclose(frame.rounds_to_target_measured, frame.rounds_to_target_predicted, rtol=0.15)
    (tmp_path / "points" / "0001.json").unlink()
    np.testing.assert_array_equal(an.resume(tmp_path).mu, frame.mu)


def test_a_swept_step_size_keeps_its_column():
    frame = an.sweep(small(), {"mu": [[0.01] * 6, 0.02]}, an.Local())
    assert list(frame.mu) == ["[0.01, 0.01, 0.01, 0.01, 0.01, 0.01]", 0.02]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "needs target_db"),
        (dict(target_db=-30, cost=an.Logistic()), "exact theory of atc"),
        (dict(target_db=-30, strategies=[an.ATC(update="sign")]), "exact theory of atc.*not linear in w"),
    ],
)
def test_a_best_step_size_that_cannot_be_found_is_refused(changes, words):
    with pytest.raises(an.InputError, match=words):
        run_local(small(mu="best", **changes))
