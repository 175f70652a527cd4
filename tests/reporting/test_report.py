"""Reports, opened in a real browser with no network."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from html import unescape

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cases import LECTURE, run_local, small
from matplotlib.figure import Figure
from scipy import stats

import adaptnet as an
from adaptnet.cli.main import main
from adaptnet.reporting import replay

SCRIPT = "<script>alert(1)</script>"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(replay, "MOST_SECONDS", 100)


@pytest.fixture
def visit():
    """Opens a page, and fails the test on any console error, dialog or request for another file."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on PATH")
    api, faults = pytest.importorskip("playwright.sync_api"), []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda one: one.is_navigation_request() or faults.append(one.url[:80]))

        def opened(path):
            page.goto(path.as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            return page

        yield opened
        browser.close()
    assert not faults


def shown(page, kind):
    """The factors and the vectors in the rows of one kind of the agent's table."""
    rows = [row.split("\t") for row in page.locator(f"#view tr.{kind}").all_inner_texts()]
    return [row[1] for row in rows], np.array([row[2:] for row in rows], float)


def recorded(path):
    found = re.search(r'id="replay-data"[^>]*>(.*?)</script>', path.read_text())
    return found and json.loads(found[1])


def settings_in(path):
    return tomllib.loads(unescape(re.search(r'id="settings"[^>]*>(.*?)</pre>', path.read_text(), re.S)[1]))


def test_the_replay_plays_and_its_numbers_give_the_next_iterate(tmp_path, visit):
    experiment = small(strategies=[*LECTURE, "push-sum"], links=dict(drop=0.3), rounds=300)
    result = an.run(experiment, an.Local(), out=tmp_path)
    main(["report", str(tmp_path)])
    page, lost = visit(tmp_path / "report.html"), 0
    assert "invariant" in page.inner_text(".verdicts")
    for name in LECTURE:
        page.select_option("#strategy", name)
        for agent in (1, 4):
            page.locator("#agents circle").nth(agent).dispatch_event("click")
            page.click("#step")
            (weights, values), (mu, gradient) = shown(page, "term"), shown(page, "gradient")
            step, combined = float(mu[0]) * gradient[0], np.array(weights, float) @ values
            # Six digits are shown, of numbers below 10.
            sent = shown(page, "before")[1][0] + step * (name == "atc")
            np.testing.assert_allclose(values[0], sent, atol=1e-5)
            np.testing.assert_allclose(
                shown(page, "next")[1][0], combined + step * (name != "atc"), atol=1e-5
            )
            lost += page.locator("#messages .lost").count()
    assert lost and "Round 7 " in page.inner_text("#status")
    page.press("#play", "Enter")
    page.locator("#status", has_text="Round 8 ").wait_for()
    page.press("#slider", "End")
    for name in result.summary["strategies"]:
        page.select_option("#strategy", name)
        np.testing.assert_allclose(
            shown(page, "next")[1][0], result.data.w.sel(strategy=name)[0, 4], rtol=1e-5
        )


def test_users_text_stays_text(tmp_path, visit):
    class Named(an.ATC):
        name = SCRIPT

    x = np.random.default_rng(0).normal(size=(60, 2))
    pd.DataFrame({SCRIPT: x[:, 0], "y": x.sum(axis=1)}).to_csv(tmp_path / "rows.csv", index=False)
    experiment = an.Experiment(
        network=nx.path_graph([SCRIPT, "b", "c"]),
        data=an.Data(file=tmp_path / "rows.csv"),
        strategies=[Named()],
        trials=2,
        rounds=20,
    )
    result = run_local(experiment)
    page = visit(an.report(result, out=tmp_path / "page.html"))
    for place in ("#view-title", "#strategy", ".verdicts", "section:has(h2:text('fitted')) tbody"):
        assert SCRIPT in page.inner_text(place)
    assert page.locator("script").count() == 2
    assert SCRIPT not in result._repr_html_() and SCRIPT in unescape(result._repr_html_())

    folder = result.save(tmp_path / "stored")
    assert "cannot be rebuilt" in visit(an.report(folder, trust=True)).inner_text("#no-replay")
    assert recorded(an.report(folder, experiment))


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
    result = run_local(small(network=an.Network("star", agents=300), trials=1, rounds=3))
    data = replay.record(result, result.experiment)
    assert len(data["agents"]) == 40 and nx.is_connected(nx.Graph(map(tuple, data["links"])))
    assert sum(data["histograms"][-1][0]) == 300
    terms = data["agent_rounds"][-1][0][0]["exchanges"][0]["terms"]
    hub = sum(weight * np.array(value) for _, weight, value in terms)
    assert len(terms) < 50
    np.testing.assert_allclose(hub, result.data.w[0, 0, 0], atol=1e-6)


def test_a_sweep_and_a_prediction(tmp_path, visit):
    over = {"mu": [0.01, 5], "network": [dict(graph="ring", agents=4), dict(graph="star", agents=5)]}
    frame = an.sweep(small(), over, out=tmp_path / "sweep", theory_only=True)
    page = an.report(tmp_path / "sweep", figures="pdf")
    assert visit(page).inner_text("h1") == "Of 4 cases, 2 should be stable and 2 should be unstable."
    assert (tmp_path / "sweep/msd-by-mu.pdf").exists()
    again = an.sweep(an.Experiment(**settings_in(page)), theory_only=True)
    np.testing.assert_array_equal(again.msd_exact, frame.msd_exact)
    folder = an.predict(small()).save(tmp_path / "theory")
    assert visit(an.report(folder)).inner_text("h1") == "The strategy should be stable."


def test_figures_for_a_paper(tmp_path):
    result = run_local(small(trials=30))
    assert len(result.save_figures(tmp_path, "svg, pdf")) == 4
    pdf = (tmp_path / "learning-curves.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    band = result.plot(Figure().subplots()).collections[0].get_paths()[0].vertices
    squares = ((result.data.w[0] - result.data.w_star[0]) ** 2).sum("dim").mean("agent").values
    interval = stats.t.interval(0.95, 29, squares.mean(), stats.sem(squares))
    np.testing.assert_allclose(np.unique(band[band[:, 0] == 40, 1]), 10 * np.log10(interval))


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
