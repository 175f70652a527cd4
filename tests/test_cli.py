import json
import os
import re
import signal
import sys

import numpy as np
import pytest
import xarray as xr
from processes import launched, processes_of, wait_until

import adaptnet as an
from adaptnet.cli.main import main

RING = 'trials = 8\n[network]\ngraph = "ring"\nagents = 4\n'


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command on an experiment, and returns its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(name, text, *options):
        (tmp_path / "trial.toml").write_text(text)
        status = 0
        try:
            main([name, "trial.toml", *options])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


def test_a_run_writes_its_folder(command, tmp_path):
    status, out, _ = command(
        "run", RING, "--local", "--json", "--set", "cost.complex=true", "--set", "cost.dim=2"
    )
    (folder,) = (tmp_path / "runs").iterdir()
    summary = json.loads(out)
    assert status == 0
    assert summary == json.loads((folder / "summary.json").read_text()) == an.load_result(folder).summary
    assert (folder / "learning-curves.png").read_bytes().startswith(b"\x89PNG")
    with xr.open_dataset(folder / "results.nc") as data:
        assert data.w.sizes == dict(strategy=1, trial=8, agent=4, dim=2)
        assert data.msd.sizes == dict(strategy=1, round=summary["rounds"])
        assert data.agent_msd.mean() == pytest.approx(summary["strategies"]["atc"]["msd"]["measured"])
        again = an.run(an.Experiment(**json.loads(data.attrs["experiment"])), an.Local())
        assert data.w.dtype == complex
        np.testing.assert_array_equal(again.data.w, data.w)


def test_results_are_never_overwritten(command, tmp_path):
    assert command("run", RING, "--local", "--out", "here")[0] == 0
    before = (tmp_path / "here/results.nc").read_bytes()
    status, _, message = command("run", RING, "--local", "--out", "here", "--set", "seed=2")
    assert (status, (tmp_path / "here/results.nc").read_bytes()) == (2, before)
    assert "not empty" in message


def test_theory_prints_predictions_and_writes_nothing(command, tmp_path):
    status, out, _ = command("theory", RING, "--json")
    assert status == 0
    assert json.loads(out)["strategies"]["atc"]["msd"].keys() >= {"first_order", "lyapunov", "exact"}
    assert "-36.02" in command("theory", RING, "--details")[1]  # mu M s / N
    assert [path.name for path in tmp_path.iterdir()] == ["trial.toml"]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("trails = 3\n" + RING, [], ["trails", "'trials'"]),
        (RING + "[cost]\nnoise_varience = 1", [], ["cost.noise_varience", "'noise_variance'"]),
        ("mu = -0.1\n" + RING, [], ["mu = -0.1", "above zero"]),
        ("mu = nan\n" + RING, [], ["mu = nan", "finite"]),
        ('mu = "fast"\n' + RING, [], ["mu = 'fast'", "one number"]),
        ("mu = [0.1, 0.2]\n" + RING, [], ["mu lists 2", "4 agents"]),
        ("mu = 1e-10\n" + RING, [], ["auto", "Raise mu"]),
        ("rounds = 0\n" + RING, [], ["rounds = 0", "auto"]),
        ('strategies = ["concensus"]\n' + RING, [], ["'concensus'", "'consensus'"]),
        ('strategies = [{name = "general"}]\n' + RING, [], ["general", "reducible"]),
        ('strategies = [{name = "general", A1 = [[1]]}]\n' + RING, [], ["A1", "has 4"]),
        (
            RING + "[cost]\nregressor_covariance = [[1, 2], [2, 1]]",
            [],
            ["covariance", "positive definite", "-1"],
        ),
        (RING + "[cost]\ndim = 3\nmodel = [1, 2]", [], ["cost.model", "cost.dim is 3"]),
        (RING + '[cost]\nmodel = ["1+2j"]', [], ["cost.model", "complex = true"]),
        ("[network]\nedges = [[0, 1], [2, 3]]", [], ["2 parts", "largest_component"]),
        ("[network]\nedges = [[0, 1], [1, 2]]\ndirected = true", [], ["not strongly connected"]),
        ("[network]\nmatrix = [[0, 1], [1, 0]]", [], ["network.matrix", "periodic"]),
        ("[network]\nmatrix = [[0.7, 0.3], [0.4, 0.6]]", [], ["rows sum to one", "Transpose"]),
        ('[network]\nfile = "absent.graphml"', [], ["absent.graphml"]),
        ("mu = \n", [], ["not valid TOML", "line 1"]),
        ("", [], ["network is missing"]),
        (RING, ["--actors", "some"], ["actors = 'some'", "per-agent"]),
        (RING, ["--actors", "2", "--local"], ["--local", "--actors"]),
        (RING, ["--window", "0"], ["window = 0"]),
        (RING, ["--set", "mu"], ["KEY=VALUE"]),
        (RING, ["--fast"], ["--fast"]),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(command, tmp_path, text, options, words):
    status, out, message = command("run", text, *options)
    assert (status, out, message.count("\n")) == (2, "", 1)
    assert all(word in message for word in words), message
    assert not list(tmp_path.glob("runs/*"))


def test_ctrl_c_ends_every_process(tmp_path):
    (tmp_path / "long.toml").write_text("rounds = 10_000_000\n" + RING)
    arguments = ["run", str(tmp_path / "long.toml"), "--actors", "2", "--out", str(tmp_path / "out")]
    with launched(sys.executable, "-m", "adaptnet", *arguments) as driver:
        wait_until(
            lambda: sum("HostActor.call" in " ".join(one.cmdline()) for one in processes_of(driver)) == 2, 90
        )
        os.killpg(driver.pid, signal.SIGINT)
        assert driver.wait(30) == 130
        assert not processes_of(driver)


def test_ctrl_c_during_the_imports_gives_no_traceback(tmp_path):
    (tmp_path / "long.toml").write_text("rounds = 100_000\n" + RING)
    for module in ("cyclopts", "numpy", "numba", "scipy", "pydantic"):
        press = (
            f"lambda event, given: event == 'import' and given[0] == {module!r} and signal.raise_signal(2)"
        )
        code = f"import signal, sys; from adaptnet.__main__ import main; sys.addaudithook({press}); main()"
        with launched(sys.executable, "-c", code, "run", "long.toml", "--local", cwd=tmp_path) as driver:
            assert (driver.communicate(timeout=60)[1], driver.returncode) == ("adaptnet: Interrupted.\n", 130)


@pytest.mark.parametrize("options", [["run", "--local"], ["theory"], ["sweep"]])
def test_a_users_print_stays_out_of_the_json(options, command, tmp_path):
    (tmp_path / "loud.py").write_text(
        "import adaptnet as an\nprint('loading')\nclass Loud(an.ATC):\n"
        "    def step(self, agent, w):\n        print('stepping')\n        return super().step(agent, w)\n"
    )
    text = 'strategies = ["loud:Loud"]\nrounds = 3\nsweep.seed = [0]\n' + RING
    status, out, messages = command(options[0], text, *options[1:], "--json")
    assert status == 0 and json.loads(out)
    assert "loading" in messages and "stepping" in messages


def test_no_theory_only_simulates(command):
    (strategy,) = json.loads(command("run", RING, "--local", "--no-theory", "--json")[1])[
        "strategies"
    ].values()
    assert (strategy["verdict"], strategy["stable"], strategy["msd"]["lyapunov"]) == ("no-theory", None, None)
    assert strategy["msd"]["measured"] > 0


def test_the_rounds_the_time_and_each_wait_are_announced(tmp_path):
    from sklearn.datasets import load_breast_cancer

    load_breast_cancer(as_frame=True).frame.to_csv(tmp_path / "cancer.csv", index=False)
    (tmp_path / "long.toml").write_text(
        'mu = 0.002\ndata.file = "cancer.csv"\nnetwork = { graph = "ring", agents = 10 }'
    )
    impatient = "from adaptnet.io import progress; progress.PATIENCE_SECONDS = 0.02; "
    impatient += "from adaptnet.cli.main import main; main()"
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with launched(
        sys.executable, "-c", impatient, "run", "long.toml", "--local", cwd=tmp_path, env=cold
    ) as driver:
        told = ""
        while "will take" not in told:
            told += (line := driver.stderr.readline())
            assert line, told
    assert "Working out the theory" in told and "Compiling" in told
    assert re.search(
        r": (\d+,\d00,000 rounds), or until.*\1 will take about \d+ (minutes|hours|days)", told, re.S
    ), told
