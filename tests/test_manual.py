"""The manual's snippets run, its command lines parse, and its links lead somewhere."""

import inspect
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adaptnet as an
from adaptnet.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("lessons/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def snippets(page, language):
    return [code for kind, code in FENCE.findall(page.read_text()) if kind == language]


def prose(page):
    return FENCE.sub("", page.read_text())


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """The files that the manual supposes its reader to have."""
    monkeypatch.chdir(tmp_path)
    table = np.random.default_rng(0).normal(size=(200, 3))
    pd.DataFrame(table, columns=["pH", "alcohol", "quality"]).to_csv("wine.csv", index=False)
    nx.write_gml(nx.petersen_graph(), "backbone.gml")
    Path("my_file.py").write_text(snippets(ROOT / "README.md", "python")[0])
    Path("survey.csv").write_text("from,to,prr,ms\na,b,0.9,12\nb,c,0.7,30\n")
    Path("running").mkdir()
    xr.Dataset({"msd": (("strategy", "round"), [[1, 0.1]])}).to_netcdf("running/partial.nc")
    yield
    plt.close("all")


@for_each([page for page in PAGES if snippets(page, "python")])
def test_python_runs(page, stand_ins):
    exec(compile("\n".join(snippets(page, "python")), page.name, "exec"), {"__name__": "__main__"})


@for_each([page for page in PAGES if snippets(page, "toml")])
def test_experiments_run(page, stand_ins):
    for text in snippets(page, "toml"):
        Path("snippet.toml").write_text(text)
        experiment = an.load_experiment("snippet.toml", {"trials": 2})
        assert len(an.sweep(experiment, experiment.sweep or {"seed": [0]})) > 0


@for_each(PAGES)
def test_command_lines_parse(page):
    lines = re.findall(r"^adaptnet .*", "".join(snippets(page, "sh")), re.MULTILINE)
    for line in lines + re.findall(r"[`'](adaptnet [^`']+)", prose(page)):
        words = shlex.split(re.sub(r"\[[A-Z]+\]", "", line), comments=True)[1:]
        if words[0] == "COMMAND":
            continue
        assert words[0] in app, line
        if line not in lines and len(words) == 2 and words[1].startswith("--"):  # a sentence names an option
            assert any(words[1] in one.names for one in app[words[0]].assemble_argument_collection()), line
        elif line in lines or len(words) > 1:
            app.parse_args(words, exit_on_error=False, print_error=False)
        assert all((ROOT / word).exists() for word in words if word.startswith("examples/")), line


@for_each(PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings], link


def test_every_page_and_command_is_listed():
    readme, commands = prose(ROOT / "README.md"), prose(ROOT / "docs/commands.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
    assert [name for name in app if name[0] != "-" and f"`adaptnet {name} " not in commands] == []


@pytest.mark.parametrize("name", an.__all__)
def test_a_public_name_is_listed_with_its_true_parameters(name):
    listed = re.search(rf"`{name}(?:\((.*?)\))?`", prose(ROOT / "docs/api.md"))
    assert listed
    if listed[1] is not None:
        parameters = re.findall(r"(?:^|, )(\w+)", listed[1])
        assert parameters == list(inspect.signature(getattr(an, name)).parameters)
