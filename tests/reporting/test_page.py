"""Reports, opened in real browsers with no network, at a phone's width and in the dark theme."""

import re
import warnings
from functools import cache
from html import unescape

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cases import LECTURE, small

import adaptnet as an

SCRIPT = "<script>alert(1)</script>"
NAMES = [
    "東京",
    "서울",
    "नई दिल्ली",
    "University of California, Berkeley",
    "University of California, San Diego",
    "a sensor whose name is so long that no drawing could ever find room for all of it",
]
X = np.random.default_rng(0).normal(size=(240, 25))


class Named(an.ATC):
    name = SCRIPT


def named_in_gml(folder):
    nodes = "".join(f'node [ id {k} label "{name}" ] ' for k, name in enumerate(NAMES))
    edges = "".join(f"edge [ source {k} target {(k + 1) % 6} ] " for k in range(6))
    (file := folder / "ring.gml").write_text(f"graph [ {nodes} {edges} ]", encoding="utf-8")
    strategies = ["atc", "adaptive-atc", an.Consensus(mu=0.5), "non-cooperative"]
    links = dict(delay=2, events=[dict(start=3, stop=5, absent=[1])])
    return small(network=an.Network(file=file), strategies=strategies, links=links, mu=0.05, rounds=400)


def with_users_text(folder):
    table = pd.DataFrame(X).add_prefix("x").assign(**{SCRIPT: X[:, 0] ** 2})
    table.assign(y=X @ np.arange(25) + 50 * table[SCRIPT]).to_csv(folder / "rows.csv", index=False)
    data = an.Data(file=folder / "rows.csv")
    return an.Experiment(
        network=nx.path_graph([SCRIPT, "b", "c"]), data=data, strategies=[Named()], trials=2, rounds=20
    )


EXPERIMENTS = {
    "lossy": lambda _: small(strategies=[*LECTURE, "push-sum"], links=dict(drop=0.3), rounds=300),
    "names": named_in_gml,
    "text": with_users_text,
    "exact": lambda _: small(cost=dict(model=[0, 0, 0], noise_variance=0), theory=False),
    "timeout": lambda _: small(
        clock=dict(compute=[0.01, 0.02, 0.05, 0.01, 0.01, 0.01], timeout=0), theory=False
    ),
    "attack": lambda _: small(
        network=dict(graph="complete", agents=6),
        attack=dict(agents=[2], kind="constant", size=50),
        strategies=["atc", an.ATC(label="median", combiner="median")],
    ),
    "update": lambda _: small(strategies=[an.ATC(update="momentum")], mu_decay=dict(after=5), theory=False),
    "classifier": lambda _: small(
        cost=an.Softmax(),
        data=an.Data(X[:, :3], X[:, :3].argmax(1), held_out=0.2),
        target_accuracy=0.6,
        mu=0.1,
    ),
    "design": lambda _: an.design(small(network=dict(graph="path", agents=6), target_db=-25), 1).experiment,
}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """The result and the page of one of those, made once for both browsers."""

    @cache
    def make(name):
        folder = tmp_path_factory.mktemp(name)
        experiment = EXPERIMENTS[name](folder)
        with warnings.catch_warnings(action="error", category=UserWarning):
            result = an.run(experiment, an.Local(), out=folder / "run")
            return result, an.report(folder / "run", experiment if name in ("text", "classifier") else None)

    return make


def choose(page, strategy=None, agent=None, frame=None):
    if strategy is not None:
        page.select_option("#strategy", label=strategy)
    if agent is not None:
        page.select_option("#agent", index=agent)
    if frame is not None:
        page.eval_on_selector("#slider", f"slider => (slider.value = {frame}, slider.oninput())")


def rows(page, selector):
    return page.eval_on_selector_all(
        selector, "rows => rows.map(row => [...row.cells].map(one => one.textContent))"
    )


def shown(page, kind):
    """The factors and the vectors in the rows of one kind of the agent's table."""
    found = rows(page, f"#view tr.{kind}")
    return [row[1] for row in found], np.array([row[2:] for row in found], float)


def assert_weighted_sum_is_next(page):
    weights, values = shown(page, "term")
    np.testing.assert_allclose(
        np.array(weights, float) @ values, shown(page, "next")[1][0], rtol=1e-4, atol=1e-5
    )


def test_the_replay_plays_and_its_numbers_give_the_next_iterate(reported, visit):
    result, path = reported("lossy")
    page, lost = visit(path), 0
    assert "invariant" in page.inner_text(".verdicts")
    for name in LECTURE:
        choose(page, name)
        for agent in (1, 4):
            page.locator("#agents circle").nth(agent).dispatch_event("click")
            page.click("#step")
            (weights, values), (mu, gradient) = shown(page, "term"), shown(page, "gradient")
            step, combined = float(mu[0]) * gradient[0], np.array(weights, float) @ values
            # Six digits are shown, of numbers below 10.
            np.testing.assert_allclose(
                values[0], shown(page, "before")[1][0] + step * (name == "atc"), atol=1e-5
            )
            np.testing.assert_allclose(
                shown(page, "next")[1][0], combined + step * (name != "atc"), atol=1e-5
            )
            lost += page.locator("#messages .lost").count()
    assert lost and "Round 7 " in page.inner_text("#status")
    page.press("#play", "Enter")
    page.wait_for_function("() => !document.getElementById('status').textContent.includes('Round 7 ')")
    page.press("#slider", "End")
    for name in result.summary["strategies"]:
        choose(page, name)
        np.testing.assert_allclose(
            shown(page, "next")[1][0], result.data.w.sel(strategy=name)[0, 4], rtol=1e-5
        )


def test_going_back_finds_the_choosers_and_the_table_as_they_were(reported, visit):
    page = visit(reported("lossy")[1])
    choose(page, "cta", 3, 5)
    before = page.inner_text("#replay")
    visit(reported("exact")[1])
    page.evaluate("setTimeout(() => history.back(), 200)")  # once this call has returned
    page.wait_for_selector("#strategy:has(option:text('cta'))")
    assert [page.input_value(f"#{name}") for name in ("strategy", "agent", "slider")] == ["1", "3", "5"]
    assert page.inner_text("#replay") == before


def test_names_are_whole_text_and_hide_nothing(reported, visit):
    page = visit(reported("names")[1])
    assert page.locator("#agent option").all_text_contents() == NAMES
    for place in ("#each-agent svg >> nth=0", "#replay .stage"):
        text = "".join(page.locator(place).locator("text, #tags").all_text_contents()).replace(" ", "")
        assert all(name.replace(" ", "") in text for name in NAMES)
    parts = "[...one.querySelectorAll('circle, text')].map(part => part.getBoundingClientRect().toJSON())"
    boxes = page.eval_on_selector_all("#agents g", f"all => all.map(one => {parts})")
    for k, own in enumerate(boxes):
        for a, b in ((a, b) for a in own for other in boxes[:k] for b in other):
            assert (
                a["right"] <= b["left"]
                or b["right"] <= a["left"]
                or a["bottom"] <= b["top"]
                or b["bottom"] <= a["top"]
            )


def test_a_phone_shows_every_number_and_the_dark_theme_reaches_the_charts(reported, visit):
    page = visit(reported("names")[1])
    page.eval_on_selector_all("details", "all => all.forEach(one => (one.open = true))")
    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.textContent)"
    assert page.eval_on_selector_all(".scrolls, td", cut) == []

    def brightness(selector, name):
        colour = page.eval_on_selector(selector, f"one => getComputedStyle(one).{name}")
        return np.mean(list(map(int, re.findall(r"\d+", colour)[:3])))

    assert brightness("section", "backgroundColor") < 60 and brightness("figure text", "fill") > 200


def test_the_replay_tells_of_absence_age_learned_weights_and_an_error_of_zero(reported, visit):
    page = visit(reported("names")[1])
    choose(page, "atc", 1, 2)
    assert "sat this round out" in page.inner_text("#formula")
    assert [row[0] for row in rows(page, "#view tbody tr")] == ["w before", "next w"]
    choose(page, agent=4)
    assert "2 rounds old" in page.inner_text("#view") and page.locator("#messages .old").count()
    assert_weighted_sum_is_next(page)
    choose(page, "adaptive-atc")
    assert shown(page, "term")[0] == ["", "", ""] and "works out its own" in page.inner_text("#formula")

    page = visit(reported("exact")[1])
    assert page.inner_text("#view-title").endswith("error zero")
    lowest = page.eval_on_selector("#histogram div", "one => getComputedStyle(one).backgroundColor")
    assert page.eval_on_selector("#agents g", "one => getComputedStyle(one).color") == lowest


def test_the_page_names_the_best_and_draws_all_on_one_scale_but_the_diverged(reported, visit):
    result, path = reported("names")
    page, levels = visit(path), result.data.msd[:, -100:].mean("round")
    assert page.inner_text("#best").startswith(f"{levels.idxmin().item()} has the lowest MSD")
    texts = [
        figure.locator("text").all_text_contents() for figure in page.locator("#each-agent figure").all()
    ]
    scales = [[text for text in some if re.fullmatch(r"−[\d.]+", text)] for some in texts]
    assert scales[0] == scales[-1] != []
    assert [scale for scale, some in zip(scales, texts) if "consensus: diverged" in some] == [[]]


def test_users_text_stays_text_and_the_largest_weights_are_listed(reported, visit):
    result, path = reported("text")
    page = visit(path)
    for place in ("#view-title", "#strategy", ".verdicts", "#fit tbody", "#each-agent svg", "figure"):
        assert SCRIPT in page.locator(place).first.text_content().replace("\n", "")
    assert page.locator("script").count() == 2
    assert SCRIPT not in result._repr_html_() and SCRIPT in unescape(result._repr_html_())
    assert [row[0] for row in rows(page, "#fit tbody tr")][-20:] == [
        SCRIPT,
        *(f"x{j}" for j in range(24, 5, -1)),
    ]
    assert "20 largest of 27 weights. summary.json" in page.inner_text("#fit")
    without = an.report(path.parent, out=path.with_name("without.html"))
    assert "--trust" in visit(without).inner_text("#no-replay")


@pytest.mark.parametrize("name", ["timeout", "attack", "update", "classifier", "design"])
def test_every_kind_of_run_replays_to_its_own_end(name, reported, visit):
    result, path = reported(name)
    page = visit(path)
    choose(page, agent=0, frame=1000)
    assert f"Round {result.summary['rounds']} " in page.inner_text("#status")
    assert f"{10 * np.log10(squared_error(result)):.1f} dB" in page.inner_text("#status")
    np.testing.assert_allclose(shown(page, "next")[1][0], result.data.w[0, 0, 0, :4], rtol=1e-5)
    assert_weighted_sum_is_next(page)
    if name == "timeout":
        choose(page, agent=2, frame=1)
        assert "ended no step" in page.inner_text("#formula") and not rows(page, "#view tr")
    if name == "attack":
        choose(page, "median")
        weights, values = shown(page, "term")
        assert not any(weights) and rows(page, "#view tr.lie") == [
            ["psi from 2, a lie", "", *["50.0000"] * 3]
        ]
        np.testing.assert_allclose(np.median(values, 0), shown(page, "next")[1][0], atol=1e-5)
    if name == "update":
        assert f"μ = {0.01 / (1 + 39 / 5):.7g}. Its step" in page.inner_text("#formula")
        assert "momentum" in page.inner_text("#formula")
    if name == "classifier":
        accuracy = result.summary["strategies"]["atc"]["accuracy"]["held_out"]["measured"]
        assert f"{accuracy:.1%}" in page.inner_text("section table")


def squared_error(result):
    """Of the first strategy's honest agents, at the end of the first trial."""
    errors = ((result.data.w[0, 0] - result.data.w_star[0]) ** 2).sum("dim")
    return float(errors.drop_sel(agent=result.summary["liars"]).mean())


def test_a_sweeps_page_tells_its_points_and_columns_apart(tmp_path, visit):
    over = {"mu": [0.05, 2], "cost.noise_variance": [0.01, 0.1], "links.noise_variance": [0]}
    an.sweep(small(rounds=400), over, out=tmp_path)
    page = visit(an.report(tmp_path))
    assert rows(page, "#points thead tr")[0][:3] == list(over)
    assert [row[:2] for row in rows(page, "#points tr.bold")] == [["0.05", "0.01"]]
    assert [row[0] for row in rows(page, "#points tr.red")] == ["2", "2"]
    colours = page.eval_on_selector_all(
        "#points tbody tr", "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert len(set(colours)) == 3
    assert "atc at mu = 2, cost.noise_variance = 0.1, " in page.text_content("#points details")
