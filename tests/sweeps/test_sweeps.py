import csv
import json
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cases import run_local, small, strategy_of
from matplotlib.figure import Figure

import adaptnet as an
from adaptnet.api import predict
from adaptnet.cli.main import main
from adaptnet.experiment import problem
from adaptnet.sweeps import running
from adaptnet.sweeps.figures import msd_against
from adaptnet.sweeps.points import points_of
from adaptnet.sweeps.result import SweepResult, flattened

RING = 'trials = 4\nrounds = 50\n[network]\ngraph = "ring"\nagents = 6\n'


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return write


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(SweepResult, "write_figures", lambda *_: None)


def test_each_row_is_the_run_of_its_point():
    settings = dict(rounds=600, strategies=["atc", "cta"])
    frame = an.sweep(small(**settings), {"mu": np.array([0.02, 0.05]), "cost.dim": range(2, 4)})
    assert list(frame.columns[:5]) == ["mu", "cost.dim", "strategy", "verdict", "spectral_gap"]
    assert len(frame) == 8
    for row in frame.to_dict("records"):
        alone = run_local(small(**settings, mu=row["mu"], cost=an.LeastSquares(dim=row["cost.dim"])))
        expected = strategy_of(alone, row["strategy"])
        assert row["msd_measured"] == pytest.approx(expected["msd"]["measured"], rel=1e-12)
        assert (row["bytes"], row["rounds_to_settle"]) == (expected["bytes"], expected["rounds_to_settle"])


def test_the_gap_of_a_ring_is_its_closed_form():
    sizes = np.array([5, 8, 13])
    frame = an.sweep(
        small(network=an.Network("ring", rule="averaging")), {"network.agents": sizes}, theory_only=True
    )
    np.testing.assert_allclose(frame["spectral_gap"], 2 / 3 * (1 - np.cos(2 * np.pi / sizes)))
    assert frame["msd_measured"].isna().all() and frame["msd_exact"].gt(0).all()


def test_a_diverged_point_is_recorded_and_drawn():
    frame = an.sweep(small(rounds=600), {"mu": [5.0, 0.02]})
    assert list(frame["verdict"]) == ["diverged", "agrees"]
    ax = Figure().subplots()
    msd_against(frame, "mu", ax, "atc")
    line, theory = (one.get_ydata()[0] for one in ax.lines[:2])
    assert [line, theory] == pytest.approx(10 * np.log10([frame["msd_measured"][1], frame["msd_exact"][1]]))
    assert [
        list(line.get_xdata()) for line in ax.lines if line.get_marker() == "x" and not line.get_gid()
    ] == [[5.0]]


@pytest.mark.parametrize(
    "over, message",
    [
        ({"mu": [0.01, -1]}, "point mu = -1: mu = -1"),
        ({"network.radius": [0.9, 1e-4]}, "point network.radius = 0.0001: .*not connected"),
        ({"rounds": ["auto"], "mu": [0.01, 1e-10]}, "mu = 1e-10: .*rounds to settle"),
        ({"network.rul": ["averaging"]}, "Did you mean 'rule'"),
        ({"mu": 0.01}, "sweep.mu = 0.01: give a list"),
        ({"mu": []}, "give a list"),
        ({"seed": range(10**9)}, "1,000,000,000 points"),
        ({}, "nothing to sweep"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_point_runs(over, message, tmp_path):
    with pytest.raises(an.InputError, match=message):
        an.sweep(small(), over, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_tables_are_swept_whole_and_files_are_relative(file, tmp_path, no_figures):
    (tmp_path / "=1+1.txt").write_text("0 1\n1 2\n2 0\n")
    path = file(
        '[sweep]\nstrategies = ["cta", ["atc", "consensus"]]\ncost.dim = [2]\n'
        'network = [{ file = "=1+1.txt" }, { graph = "ring", agents = 5 }]\n"network.rule" = ["averaging"]\n'
    )
    frame = an.sweep(an.load_experiment(path), theory_only=True, out=tmp_path / "out")
    assert list(frame["agents"]) == [3, 5, 3, 3, 5, 5]
    assert list(frame["strategy"]) == ["cta", "cta", "atc", "consensus", "atc", "consensus"]
    rows = list(csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines()))
    assert [row["network"] for row in rows[:2]] == ["'=1+1.txt", "ring agents=5"]


def test_overrides_reach_every_point(file):
    path = file(RING + '[sweep]\nmu = [0.1, 0.2]\nnetwork = [{ graph = "ring" }]\n')
    experiment = an.load_experiment(path, {"mu": 0.3, "network.agents": 9, "sweep.cost.dim": [1, 2]})
    experiments = [point.experiment for point in points_of(experiment, None)]
    assert [(one.mu, one.network.agents, one.cost.dim) for one in experiments] == [(0.3, 9, 1), (0.3, 9, 2)]


def test_an_interrupted_sweep_resumes_to_the_same_rows(tmp_path, monkeypatch, no_figures):
    experiment = small(network=nx.path_graph(4), rounds=600)
    over = {"network": [nx.path_graph(4), nx.star_graph(4)], "network.rule": ["averaging", "metropolis"]}
    whole, run_problem, started = an.sweep(experiment, over), running.run_problem, []

    def interrupt_the_third(problem, *arguments, **options):
        started.append(problem.agents)
        if len(started) == 3:
            raise KeyboardInterrupt
        return run_problem(problem, *arguments, **options)

    monkeypatch.setattr(running, "run_problem", interrupt_the_third)
    with pytest.raises(KeyboardInterrupt):
        an.sweep(experiment, over, out=tmp_path)
    assert len(pd.read_csv(tmp_path / "summary.csv")) == 2
    pd.testing.assert_frame_equal(an.resume(tmp_path), whole, rtol=1e-12, atol=0)
    assert started == [4, 4, 5, 5, 5]


@pytest.mark.parametrize(
    "plan, message", [(None, "holds no sweep.json"), ("{", "damaged"), ('{"format_version": 99}', "newer")]
)
def test_a_folder_that_cannot_be_resumed_says_why(plan, message, tmp_path):
    if plan:
        (tmp_path / "sweep.json").write_text(plan)
    with pytest.raises(an.InputError, match=message):
        an.resume(tmp_path)


def test_one_ray_serves_the_whole_sweep(monkeypatch):
    from adaptnet.orchestrator.ray import embedded

    start, starts = embedded._start, []
    monkeypatch.setattr(embedded, "_start", lambda *arguments: starts.append(start(*arguments)))
    experiment = small(rounds=300, sweep={"mu": [0.05, 0.06]})
    pd.testing.assert_frame_equal(an.sweep(experiment, on=an.Ray(2)), an.sweep(experiment), atol=0)
    assert len(starts) == 1


def test_the_commands(file, tmp_path, capsys):
    path, out = str(file(RING + "[sweep]\nmu = [0.02, 0.05]\n")), tmp_path / "out"
    main(["sweep", path, "--json", "--out", str(out)])
    summary = json.loads(capsys.readouterr().out)
    assert [point["settings"] for point in summary["points"]] == [{"mu": 0.02}, {"mu": 0.05}]
    assert {one.stem for one in out.glob("*.png")} == {"msd-by-mu"}
    main(["resume", str(out)])
    assert "2 points: MSD in dB" in capsys.readouterr().out
    main(["theory", path])
    assert "base point" in capsys.readouterr().err


def test_nested_entries_become_columns():
    assert dict(flattened({"a": {"b": [1, None]}, "c": "x"})) == {"a_b_0": 1, "a_b_1": None, "c": "x"}


@pytest.mark.parametrize("name, points", [("topologies", 24), ("rules", 21)])
def test_the_examples_are_valid(name, points):
    experiment = an.load_experiment(Path(__file__).parents[2] / "examples" / f"{name}.toml")
    assert len(running.Runner(points_of(experiment, None), {}, None, theory_only=True).waiting) == points


def test_each_point_is_predicted_and_fingerprinted_once(tmp_path, monkeypatch):
    """So small a step size has the check predict whether the run will end."""
    calls = Counter()

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *given, **named: calls.update([name]) or function(*given, **named)
        )

    count(predict, "forecast_for")
    count(problem, "digests_of")
    experiment = small(rounds="auto", mu=1e-6, cost=dict(dim=3, regressor_power=1e4))
    an.sweep(experiment, {"seed": [0, 1]}, out=tmp_path)
    assert calls == {"forecast_for": 2, "digests_of": 2}
