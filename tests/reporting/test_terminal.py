"""What a run prints first, and what it keeps for those who ask."""

import numpy as np
import pytest
from cases import run_local, small

import adaptnet as an
from adaptnet.cli.main import main

X = np.random.default_rng(0).normal(size=(90, 3))
TWO = [an.ATC(label="slow", mu=0.02), an.ATC(label="quick", mu=0.08)]


def words(printable):
    return " ".join(repr(printable).split())


def test_one_table_leads_and_the_rest_have_keys(tmp_path, capsys):
    result = an.run(small(strategies=TWO, rounds=600), an.Local(), out=tmp_path)
    assert words(result).count("─ ") == 1 and "mean-square deviation" in words(result)
    for term in ("excess risk is", "rate is", "Lyapunov level", "grows without bound"):
        assert term in words(result.details) and term not in words(result)
    main(["resume", str(tmp_path), "--details"])
    assert "Largest stable mu" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        (dict(), "slow has the lowest MSD"),
        (dict(target_db=-15), "quick reaches -15 dB soonest"),
        (dict(target_db=-90), "slow has the lowest MSD"),
        (dict(strategies=[an.ATC(mu=5), "cta"], mu=0.05), "cta has the lowest MSD"),
        (dict(strategies=[an.ATC(mu=5), an.CTA(mu=5)]), "No strategy has a result"),
        (dict(strategies=[an.ATC(), an.ATC()], mu=0.05), "and so does atc-2."),
        (dict(strategies=[an.ATC(mu=0.05), an.ATC(mu=0.0503)]), "within the error"),
        (
            dict(cost=dict(model=X[:6]), strategies=["atc", "non-cooperative"], mu=0.05),
            "non-cooperative has the lowest MSD from each agent's own model",
        ),
        (
            dict(
                cost=an.Softmax(),
                data=an.Data(X, X.argmax(1), split="sorted"),
                target_accuracy=0.75,
                rounds=200,
                strategies=["non-cooperative", "atc"],
            ),
            "atc reaches 75% accuracy soonest",
        ),
    ],
)
def test_the_best_strategy_is_named_by_what_was_asked_for(changes, sentence):
    assert sentence in words(run_local(small(**dict(strategies=TWO, rounds=600) | changes)))


def test_each_table_of_a_sweep_marks_its_own_best(tmp_path, capsys):
    study = 'network = "ring"\nstrategies = ["atc"]\ntarget_db = -15\n[sweep]\nmu = [0.02, 0.04]'
    (tmp_path / "study.toml").write_text(study)
    main(["sweep", str(tmp_path / "study.toml"), "--local", "--out", str(tmp_path / "out")])
    marked = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "best:" in line]
    assert marked == ["0.02", "0.04"]  # the lowest MSD, and then the fewest rounds


def test_a_prediction_says_what_should_be():
    assert "slow should have the lowest MSD" in words(an.predict(small(strategies=TWO)))


def test_a_wrong_option_or_setting_lists_the_right_ones(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "any.toml", "--quick"])
    assert "--local, --window" in capsys.readouterr().err
    with pytest.raises(an.InputError, match=r"Did you mean 'initial'\? Use one of: .*trials"):
        small(inital=1)
    with pytest.raises(an.InputError, match=r"compressor, k"):
        small(strategies=[dict(name="choco", ratio=2)])
