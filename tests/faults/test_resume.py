import importlib
import json
import os
import resource
import signal
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import xarray as xr
from cases import ALL_IMPAIRMENTS, small
from processes import launched, wait_until

import adaptnet as an
from adaptnet.api import run as api
from adaptnet.cli.main import main
from adaptnet.io.folders import locked
from adaptnet.orchestrator import interrupts, snapshot_timer
from adaptnet.orchestrator.checkpoints.file import read_checkpoint
from adaptnet.orchestrator.checkpoints.state_arrays import arrays_of

ON = an.Local(window=7)


def unreachable_strategy():
    """Like a class in a notebook, it cannot be loaded by its name."""

    class Mine(an.Strategy):
        def step(self, agent, w):
            return dict(w=agent.combine(w - agent.mu * agent.gradient(w)))

    return Mine()


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda _, path, **__: isinstance(path, Path) and path.touch()
    )


@contextmanager
def at_round(round, action):
    @contextmanager
    def bar(*_):
        yield lambda done, _: done == round and action()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "progress_bar", bar)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def interrupted(experiment, folder):
    with at_round(21, ctrl_c), pytest.raises(KeyboardInterrupt):
        an.run(experiment, ON, out=folder)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, message, **options):
    before = contents(folder)
    with pytest.raises(an.InputError, match=message):
        an.resume(folder, **options)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "changes",
    [
        dict(links=ALL_IMPAIRMENTS, cost=an.LeastSquares(dim=3, complex=True, drift=1e-4)),
        dict(cost=an.Logistic(dim=3), network=nx.karate_club_graph()),
        dict(rounds="auto", mu=0.1, strategies=["centralized", an.General("A", "I", "A")]),
    ],
)
def test_ctrl_c_then_resume_changes_no_bit(changes, tmp_path):
    expected = an.run(small(**changes), ON).data
    interrupted(small(**changes), tmp_path)
    partial = xr.load_dataset(tmp_path / "partial.nc")
    for name in ("msd", "msd_stderr", "round", "strategy"):
        np.testing.assert_array_equal(partial[name], expected.isel(round=slice(21))[name])
    with pytest.raises(an.InputError, match="not finished"):
        an.load_result(tmp_path)
    xr.testing.assert_equal(an.resume(tmp_path).data, expected)
    assert not {"checkpoint.npz", "partial.nc"} & {path.name for path in tmp_path.iterdir()}
    finished = contents(tmp_path)
    xr.testing.assert_equal(an.resume(tmp_path).data, expected)
    assert contents(tmp_path) == finished


def test_ctrl_c_does_not_wait_for_a_long_window(tmp_path, monkeypatch):
    monkeypatch.setattr(interrupts, "GRACE_SECONDS", 0.05)
    slept = []

    def wait_as_for_hosts():
        ctrl_c()
        for _ in range(80):
            time.sleep(0.25)
        slept.append(True)

    with at_round(7, wait_as_for_hosts), pytest.raises(KeyboardInterrupt):
        an.run(small(), ON, out=tmp_path)
    assert not slept and not read_checkpoint(tmp_path).snapshot
    np.testing.assert_array_equal(an.resume(tmp_path).data.w, an.run(small(), ON).data.w)


def test_the_command_says_how_to_resume(tmp_path):
    (file := tmp_path / "long.toml").write_text(
        'rounds = 100000000\nnetwork = { graph = "ring", agents = 4 }'
    )
    out = tmp_path / "out"
    with launched(sys.executable, "-m", "adaptnet", "run", file, "--local", "--out", out) as driver:
        wait_until((out / "partial.nc").exists, 90)
        earlier = read_checkpoint(out).snapshot.round
        with pytest.raises(an.InputError, match="Another run is at work"):
            an.resume(out)
        os.killpg(driver.pid, signal.SIGINT)
        _, messages = driver.communicate(timeout=30)
    assert driver.returncode == 130 and f"adaptnet resume {out}" in messages
    assert read_checkpoint(out).snapshot.round > earlier


def test_a_locked_folder_takes_no_new_run(tmp_path):
    with locked(tmp_path), pytest.raises(an.InputError, match="Another run is at work"):
        an.run(small(), ON, out=tmp_path)


def test_no_damage_passes_unnoticed(tmp_path):
    def plain(snapshot):
        return vars(snapshot) | dict(state=arrays_of(snapshot.state))

    path = interrupted(small(), tmp_path) / "checkpoint.npz"
    whole, original = path.read_bytes(), read_checkpoint(tmp_path)
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            read = read_checkpoint(tmp_path)
        except an.InputError:
            continue
        np.testing.assert_equal(plain(read.snapshot), plain(original.snapshot))  # a byte such as a zip's date
        np.testing.assert_equal([read.targets, read.experiment], [original.targets, original.experiment])
    path.write_bytes(whole[: len(whole) // 2])
    assert_refused(tmp_path, "checkpoint.npz is damaged")


def test_a_newer_checkpoint_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "checkpoint.npz", "w") as archive:
        archive.writestr("header.json", '{"format_version": 99}')
    assert_refused(tmp_path, "format 99, from a newer adaptnet")


def test_other_settings_are_refused_by_name(tmp_path):
    interrupted(small(), tmp_path)
    others = {
        "mu": dict(mu=0.02),
        "trials": dict(trials=6),
        "rounds": dict(rounds=41),
        "cost.noise_variance": dict(cost=an.LeastSquares(dim=3, noise_variance=0.5)),
        "cost.motion": dict(cost=an.LeastSquares(dim=3, drift=0.1)),
        "links": dict(links=dict(drop=0.1)),
        "clock": dict(clock=dict(latency=0.1)),
        "strategies": dict(strategies=["atc", "cta"]),
    }
    for name, changes in others.items():
        assert_refused(tmp_path, rf"These differ: {name}\.", experiment=small(**changes))


@pytest.mark.parametrize("is_sweep", [False, True])
def test_an_edited_graph_file_is_refused(is_sweep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (graph := tmp_path / "graph.txt").write_text(edges := "0 1\n1 2\n2 3\n")
    experiment, out = small(network=an.Network(file="graph.txt")), tmp_path / "out"
    if is_sweep:
        an.sweep(experiment, {"mu": [0.01, 0.02]}, out=out)
        (out / "points" / "0001.json").unlink()
    else:
        interrupted(experiment, out)
    monkeypatch.chdir(out)
    graph.write_text(edges + "3 0\n")
    assert_refused(out, r"graph.txt was edited. These differ: network.weights")
    graph.write_text("# a comment changes no weight\n" + edges)
    an.resume(out)


def test_a_strategy_of_ones_own_needs_the_experiment(tmp_path):
    experiment = small(strategies=[unreachable_strategy()])
    interrupted(experiment, tmp_path)
    assert_refused(tmp_path, "experiment=")
    np.testing.assert_array_equal(
        an.resume(tmp_path, experiment=experiment).data.w, an.run(small(), ON).data.w
    )


def test_a_sweep_of_ones_own_strategy_needs_the_experiment(tmp_path):
    experiment = small(strategies=[unreachable_strategy()], sweep={"mu": [0.01, 0.02]})
    whole = an.sweep(experiment, out=tmp_path)
    (tmp_path / "points" / "0001.json").unlink()
    assert_refused(tmp_path, "experiment=")
    assert_refused(
        tmp_path, "other points", experiment=small(strategies=[unreachable_strategy()], sweep={"mu": [0.01]})
    )
    assert an.resume(tmp_path, experiment=experiment).equals(whole)


def test_an_edited_strategy_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "edited.py").write_text("import adaptnet as an\nclass Own(an.ATC): pass\n")
    experiment = small(strategies=[importlib.import_module("edited").Own()])
    interrupted(experiment, tmp_path / "out")
    file.write_text(file.read_text() + "GAIN = 2\n")
    assert_refused(tmp_path / "out", r"strategies.Own \(its code\)", experiment=experiment)


@pytest.mark.parametrize("round, file", [(14, "checkpoint.npz"), (40, "results.nc")])
def test_a_full_disk_leaves_the_last_checkpoint(round, file, tmp_path, monkeypatch, capsys):
    expected, limits = an.run(small(), ON).data, resource.getrlimit(resource.RLIMIT_FSIZE)
    monkeypatch.setattr(snapshot_timer.SnapshotTimer, "is_due", True)
    monkeypatch.setattr(an, "load_experiment", lambda *_: small(), raising=False)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))

    try:
        with at_round(round, fill_the_disk), pytest.raises(SystemExit, match="1"):
            main(["run", "small.toml", "--local", "--window", "7", "--out", str(tmp_path)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    messages = capsys.readouterr().err
    assert f"Cannot write {tmp_path / file}" in messages and "adaptnet resume" in messages
    assert {path.name for path in tmp_path.iterdir()} == {"checkpoint.npz", "partial.nc"}
    assert read_checkpoint(tmp_path).snapshot.round == min(round, 35)
    main(["resume", str(tmp_path), "--window", "3", "--json"])
    assert json.loads(capsys.readouterr().out)["actors"] == 0
    xr.testing.assert_equal(an.load_result(tmp_path).data, expected)


OWN_COST = """
import adaptnet as an, numpy as np

class Bowl(an.Cost):
    def __init__(self, file):
        self.minimiser = np.loadtxt(file)
        self.dim = len(self.minimiser)
        KEEP

    def gradient(self, agent, w):
        return w - self.minimiser[:, None] + agent.normal(self.dim)
"""


def project_in(folder, keep="self.file = file"):
    folder.mkdir()
    (folder / "mine.py").write_text(OWN_COST.replace("KEEP", keep))
    (folder / "centre.txt").write_text("1 2")
    (folder / "graph.txt").write_text("0 1\n1 2\n")
    (folder / "mine.toml").write_text(
        'rounds = 40\ntrials = 2\ncost = { kind = "mine:Bowl", file = "centre.txt" }\nnetwork.file = "graph.txt"'
    )
    return an.load_experiment(folder / "mine.toml")


@pytest.mark.parametrize("keep", ["self.file = file", "self.source = str(file)", "pass"])
def test_a_renamed_project_with_a_cost_that_reads_a_file_resumes(keep, tmp_path):
    experiment = project_in(old := tmp_path / "old", keep)
    expected, frame = an.run(experiment, ON).data, an.sweep(experiment, {"mu": [0.1, 0.2]}, out=old / "sweep")
    (old / "sweep/points/0001.json").unlink()
    interrupted(experiment, old / "runs/first")
    new = old.rename(tmp_path / "new")
    (new / "centre.txt").write_text("1 3")
    assert_refused(new / "runs/first", "These differ: cost")
    (new / "centre.txt").write_text("1 2")
    xr.testing.assert_equal(an.resume(new / "runs/first").data, expected)
    assert an.resume(new / "sweep").equals(frame)
    assert "no replay" not in an.report(new.rename(tmp_path / "newer") / "runs/first", trust=True).read_text()


def test_files_that_moved_without_the_folder_are_given_again(tmp_path, capsys):
    experiment = project_in(tmp_path / "old")
    expected = an.run(experiment, ON).data
    interrupted(experiment, tmp_path / "out")
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert_refused(tmp_path / "out", "--experiment")
    main(["resume", str(tmp_path / "out"), "--experiment", str(new / "mine.toml")])
    np.testing.assert_array_equal(an.load_result(tmp_path / "out").data.w, expected.w)


def test_a_run_that_was_lengthened_resumes_to_the_same_end(tmp_path):
    experiment = small(
        rounds="auto", theory=False, trials=10, cost=dict(regressor_power=0.1, model=np.eye(6))
    )
    expected = an.run(experiment, an.Local()).data
    with at_round(2500, ctrl_c), pytest.raises(KeyboardInterrupt):
        an.run(experiment, an.Local(window=500), out=tmp_path)
    assert read_checkpoint(tmp_path).snapshot.recording.rounds == 4000 < expected["round"][-1]
    xr.testing.assert_equal(an.resume(tmp_path, an.Local()).data, expected)
