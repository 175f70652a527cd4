"""Figures for a paper, and the table of their curves."""

import numpy as np
import pandas as pd
import pytest
from cases import run_local, small
from matplotlib.figure import Figure
from scipy import stats

import adaptnet as an
from adaptnet.display import curve_table
from adaptnet.sweeps.figures import msd_against


def curves_on(ax):
    return [line for line in ax.lines if line.get_markevery()]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_figures_for_a_paper(tmp_path):
    result = run_local(small(trials=30))
    assert len(result.save_figures(tmp_path, "svg, pdf")) == 4
    pdf = (tmp_path / "learning-curves.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    band = result.plot(Figure().subplots()).collections[0].get_paths()[0].vertices
    squares = ((result.data.w[0] - result.data.w_star[0]) ** 2).sum("dim").mean("agent").values
    interval = stats.t.interval(0.95, 29, squares.mean(), stats.sem(squares))
    np.testing.assert_allclose(np.unique(band[band[:, 0] == 40, 1]), 10 * np.log10(interval))


def test_several_results_share_axes_and_continue_their_colours():
    ax = Figure().subplots()
    ax.set_prop_cycle(color="rgbm")
    ax.plot([1, 2], [0, -1], label="mine")
    for rounds in (60, 40, 20):
        run_local(small(rounds=rounds)).plot(ax, label=f"_{rounds} rounds")
    assert [line.get_color() for line in curves_on(ax)] == ["g", "b", "m"]
    assert [text.split()[0] for text in legend_of(ax)[:4]] == ["mine", "_60", "_40", "_20"]
    assert len(set(legend_of(ax))) == len(legend_of(ax)) and ax.get_xlim() == (0, 60)
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= legend.x0 and legend.x1 <= ax.figure.bbox.x1


def test_twelve_curves_differ_in_colour_and_in_grey_but_not_in_width():
    strategies = [an.ATC(mu=0.002 * i) for i in range(1, 13)]
    lines = curves_on(run_local(small(strategies=strategies, theory=False)).plot(Figure().subplots()))
    assert len({line.get_color() for line in lines}) == len({line.get_marker() for line in lines}) == 12
    assert len({line.get_linewidth() for line in lines}) == 1


def test_names_lie_beside_the_agents():
    ax = run_local(small(network=dict(graph="grid", agents=25))).plot_network(Figure().subplots())
    ax.figure.draw_without_rendering()
    centres = ax.transData.transform(ax.collections[-1].get_offsets())
    assert len(ax.texts) == 25
    assert not any(text.get_window_extent().padded(4).count_contains(centres) for text in ax.texts)


def test_a_sweep_joins_its_points_and_claims_no_more_than_it_has(tmp_path):
    experiment = small(strategies=["atc", "cta"], theory=False, rounds=600)
    frame = an.sweep(experiment, {"mu": [0.02, 0.04, 0.08]}, out=tmp_path)
    assert [path.name for path in tmp_path.glob("*.png")] == ["msd-by-mu.png"]
    msd_against(frame, "mu", ax := Figure().subplots())
    assert legend_of(ax) == ["atc", "cta", "measured (filled)"]
    joined = [line.get_ydata() for line in ax.lines if line.get_linestyle() == "-" and len(line.get_ydata())]
    np.testing.assert_allclose(
        joined, 10 * np.log10(frame.pivot(index="strategy", columns="mu", values="msd_measured"))
    )


def test_curves_csv_has_every_curve_under_a_plain_name(tmp_path, monkeypatch):
    strategies = [an.ATC(label="=fast, really"), an.CTA(label="fast really")]
    data = an.run(small(strategies=strategies, clock=dict(compute=0.5)), an.Local(), out=tmp_path).data
    table = pd.read_csv(tmp_path / "curves.csv", index_col="round")
    assert not set('"=') & set((tmp_path / "curves.csv").read_text())
    for name in ("msd", "msd_exact", "simulated_seconds", "disagreement"):
        assert table[f"fast_really_2_{name}"].dropna().to_dict() == pytest.approx(
            data[name][1].to_series().to_dict(), rel=1e-14
        )
    monkeypatch.setattr(curve_table, "MOST_ROWS", 4)
    assert [row[0] for row in curve_table.curve_rows(data[["msd"]])] == ["round", "10", "20", "30", "40"]


def test_a_curve_that_is_missing_is_named():
    with pytest.raises(an.InputError, match=r"no such curve.* msd, er"):
        run_local(small()).plot(metric="accuracy")
