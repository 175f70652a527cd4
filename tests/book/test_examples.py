import json

import numpy as np
import pytest

import adaptnet as an
from adaptnet.book.catalogue import EXAMPLES, example_named
from adaptnet.book.regions import book_regions, true_regions, two_agent_msd
from adaptnet.book.report import EXPERIMENTS
from adaptnet.cli.main import main


def verdicts(name, **overrides):
    return [claim.holds for claim in an.reproduce(name, overrides=overrides).claims]


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_has_the_verdicts_of_the_manual_and_writes_its_files(name, tmp_path):
    report = an.reproduce(name, out=tmp_path)
    holds = [claim.holds for claim in report.claims]
    assert holds == ([True, False, False, True] if name == "example-11.12" else [True] * max(1, len(holds)))
    written = {path.stem for path in tmp_path.iterdir()}
    assert {name, *EXAMPLES[name].makes} <= written
    assert {path.suffix for path in tmp_path.iterdir()} == {".toml", ".png", ".csv", ".json"}
    assert "stand-ins" in repr(report)
    for file in tmp_path.glob("*.toml"):
        assert file.read_bytes() == EXPERIMENTS[file.name].read_bytes()


def test_a_claim_follows_the_run():
    assert verdicts("11.4", trials=10, mu=0.05)[0] is False
    assert verdicts("11.4", trials=2, rounds=30) == [None, None, None]


@pytest.mark.parametrize("name", ["11.4", "example-11.4", "Figure 11.3", "table-11.1"])
def test_names(name):
    assert example_named(name) == "example-11.4"


@pytest.mark.parametrize(
    "arguments", [["11.1"], ["11.4", "--set", "mu=-1"], ["11.4", "--set", "strategies=atc"]]
)
def test_bad_input_leaves_no_folder(arguments, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["reproduce", *arguments, "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


def test_the_command_lists_and_runs_in_process(tmp_path, capsys):
    main(["reproduce", "--json"])
    assert list(json.loads(capsys.readouterr().out)) == [f"example-11.{n}" for n in range(2, 14)]
    main(["reproduce", "11.8", "--json", "--set", "rounds=20", "--out", str(tmp_path)])
    (run,) = json.loads(capsys.readouterr().out)["runs"].values()
    assert (run["actors"], run["rounds"]) == (0, 20)
    assert json.loads((tmp_path / "summary.json").read_text())["overrides"]["rounds"] == 20


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.7), (0.9, 0.3), (0.4, 0.4)])
def test_two_agents_match_the_general_theory(a, b):
    experiment = an.Experiment(
        network=an.Network(matrix=[[1 - a, b], [a, 1 - b]]),
        cost=an.LeastSquares(dim=1, noise_variance=[1, 9]),
        strategies=["atc", "cta", "consensus", "non-cooperative"],
        mu=0.2,
    )
    expected = an.predict(experiment).data.agent_msd_lyapunov.mean("agent")
    np.testing.assert_allclose(2 * 0.2**2 * two_agent_msd(a, b, 0.2, np.array([1, 9])), expected, rtol=1e-10)


def test_the_books_regions_are_true_on_the_diagonal():
    a = np.array([0.2, 0.5, 0.7, 0.9])
    found = true_regions(two_agent_msd(a, a, 0.2, np.array([1, 9])))
    assert list(found) == list(book_regions(a, a, 0.2)) == [2, 1, 0, 3]
