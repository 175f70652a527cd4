"""What goes into a report, and what is kept out. test_page.py opens them in browsers."""

import json
import re
import subprocess
import sys
import tomllib
from html import unescape

import networkx as nx
import numpy as np
import pytest
from cases import LECTURE, run_local, small

import adaptnet as an
from adaptnet.reporting import replay


def recorded(path):
    found = re.search(r'id="replay-data"[^>]*>(.*?)</script>', path.read_text())
    return found and json.loads(found[1])


def settings_in(path):
    return tomllib.loads(unescape(re.search(r'id="settings"[^>]*>(.*?)</pre>', path.read_text(), re.S)[1]))


@pytest.mark.parametrize("setting", ['strategies = ["mine:Diffusion"]', 'cost = { kind = "mine:Bowl" }'])
def test_a_folder_runs_its_code_only_if_it_is_trusted(setting, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import adaptnet as an, pathlib\n"
        "pathlib.Path(__file__).with_name('ran').touch()\n"
        "class Diffusion(an.ATC): pass\n"
        "class Bowl(an.Cost):\n"
        "    dim, minimiser, gradient = 1, [1], lambda self, agent, w: w - 1 + agent.normal(1)\n"
    )
    (file := tmp_path / "mine.toml").write_text(
        f'{setting}\nrounds = 5\nnetwork.graph = "ring"\nsweep.seed = [0]'
    )
    an.run(experiment := an.load_experiment(file), an.Local(), out=tmp_path / "run")
    an.sweep(experiment, out=tmp_path / "sweep")

    def runs_it(*arguments):
        (tmp_path / "ran").unlink(missing_ok=True)
        command = [sys.executable, "-m", "adaptnet", *arguments]
        messages = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
        return (tmp_path / "ran").exists(), "--trust" in messages

    assert runs_it("report", "run") == (False, True) and not recorded(tmp_path / "run/report.html")
    assert runs_it("report", "run", "--trust") == (True, False) and recorded(tmp_path / "run/report.html")
    assert runs_it("resume", "sweep") == (False, False)
    assert recorded(an.report(tmp_path / "run", experiment))


def test_a_replay_never_shows_another_run(tmp_path):
    (edges := tmp_path / "graph.txt").write_text("0 1\n1 2\n2 3\n")
    an.run(small(network=an.Network(file=edges)), an.Local(), out=tmp_path / "run")
    edges.write_text("0 1\n1 2\n2 3\n3 0\n")
    page = an.report(tmp_path / "run")
    assert not recorded(page) and "differs in network.weights" in page.read_text()


def test_twenty_agents_make_a_small_page_whose_settings_repeat_the_run(tmp_path):
    cost = an.LeastSquares(dim=10, complex=True, noise_variance={"uniform_db": [-25, -15]})
    result = run_local(
        small(network=an.Network("complete", agents=20), cost=cost, strategies=LECTURE, rounds=2000)
    )
    page = an.report(result, out=tmp_path / "page.html")
    assert page.stat().st_size < 4e6 and recorded(page)["rounds"][-1] == 2000
    np.testing.assert_array_equal(run_local(an.Experiment(**settings_in(page))).data.w, result.data.w)


def test_a_large_network_is_summarised():
    result = run_local(
        small(network=an.Network("star", agents=300), trials=1, rounds=3, links=dict(drop=0.3))
    )
    data = replay.record(result, result.experiment)
    assert len(data["agents"]) == 40 and nx.is_connected(nx.Graph(map(tuple, data["links"])))
    assert sum(data["histograms"][-1][0]) == 300
    terms = data["agent_rounds"][-1][0][0]["exchanges"][0]["terms"]
    hub = sum(weight * np.array(value) for _, weight, value, _ in terms if value)
    *named, (arrived, *_), (lost, _, nothing, _) = terms
    assert nothing is None and len(named) + int(arrived.split()[0]) + int(lost.split()[0]) == 300
    assert len(terms) == 50  # those that are drawn, eight more, and two rows for the rest
    np.testing.assert_allclose(hub, result.data.w[0, 0, 0], atol=1e-6)


def test_a_sweep_and_a_prediction(tmp_path):
    over = {"mu": [0.01, 5], "network": [dict(graph="ring", agents=4), dict(graph="star", agents=5)]}
    frame = an.sweep(small(), over, out=tmp_path / "sweep", theory_only=True)
    page = an.report(tmp_path / "sweep", figures="pdf")
    assert "<h1>Of 4 cases, 2 should be stable and 2 should be unstable." in page.read_text()
    assert (tmp_path / "sweep/msd-by-mu.pdf").exists()
    again = an.sweep(an.Experiment(**settings_in(page)), theory_only=True)
    np.testing.assert_array_equal(again.msd_exact, frame.msd_exact)
    folder = an.predict(small()).save(tmp_path / "theory")
    assert "<h1>The strategy should be stable." in an.report(folder).read_text()


@pytest.mark.parametrize(
    ("options", "named"),
    [({}, "results.nc"), (dict(figures="jpg"), "jpg"), (dict(out="results.nc"), r"\.html")],
)
def test_mistakes_are_named(options, named, tmp_path):
    with pytest.raises(an.InputError, match=named):
        an.report(tmp_path, **options)


def test_a_decaying_step_size_is_not_said_to_settle(tmp_path):
    result = run_local(small(mu_decay=dict(after=10)))
    text = an.report(result, out=tmp_path / "page.html", replay=False).read_text()
    assert (
        f"ended at {10 * np.log10(result.data.msd.values[0, -1]):.2f} dB" in text
        and "settled" not in text.split("</style>")[1]
    )
