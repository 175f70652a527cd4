import csv
import json
import re
from ast import literal_eval
from importlib.resources import files
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import adaptnet as an
from adaptnet.cli.main import main

STARTER = files("adaptnet.cli").joinpath("starter.toml").read_text()
OPTIONS = re.findall(r"^# (\S+ = .*)$", STARTER, re.MULTILINE)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        main(list(arguments))
    return capsys.readouterr().err


def test_the_starter_runs_as_it_is(capsys):
    main(["init"])
    main(["run", "experiment.toml", "--local", "--json"])
    assert {one["verdict"] for one in json.loads(capsys.readouterr().out)["strategies"].values()} == {
        "agrees"
    }


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.split()[0])
def test_each_commented_option_is_valid(option):
    text = STARTER.replace(f"# {option}", option)
    if option.startswith(("file", "edges", "matrix")):
        text = re.sub(r"^(graph|agents) = .*$", "", text, flags=re.MULTILINE)
    nx.write_gml(nx.path_graph(4), "backbone.gml")
    Path("changed.toml").write_text(text)
    experiment = an.load_experiment("changed.toml")
    predicted = an.sweep(experiment, None if experiment.sweep else {"seed": [0]}, theory_only=True)
    assert (predicted.msd_lyapunov > 0).all()


def test_init_never_overwrites(capsys):
    Path("mine.toml").write_text("seed = 1")
    assert "never overwritten" in refusal(capsys, "init", "mine.toml")
    assert Path("mine.toml").read_text() == "seed = 1"
    assert "Cannot write" in refusal(capsys, "init", "absent/mine.toml")
    assert ".toml" in refusal(capsys, "init", "mine")


def test_trace_writes_the_messages_and_the_timeline(capsys):
    Path("pair.toml").write_text('[network]\nedges = [["=A1", "b"]]')
    command = ["trace", "pair.toml", "--local", "--set", "links.drop=0.5", "--out", "traced"]
    assert "--rounds = 0" in refusal(capsys, *command, "--rounds", "0")
    main([*command, "--rounds", "12", "--window", "5"])
    assert "24 messages" in capsys.readouterr().err
    with an.Live(an.load_experiment("pair.toml", {"links.drop": 0.5}), an.Local()) as live:
        expected = live.step(12).messages
    rows = list(csv.DictReader(Path("traced/messages.csv").read_text().splitlines()))
    assert {row["sender"] for row in rows} == {"'=A1", "b"}
    assert {row["delivered"] for row in rows} == {"True", "False"}
    for row, values in zip(rows, expected["values"], strict=True):
        np.testing.assert_array_equal(literal_eval(row["values"] or "None"), values)
    events = json.loads(Path("traced/timeline.json").read_text())["traceEvents"]
    assert {event["args"]["round"] for event in events if event["ph"] == "X"} == set(range(1, 13))
    assert "never overwritten" in refusal(capsys, *command)
