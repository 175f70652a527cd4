"""Small files, each with a quirk of a real public one, and the right reading of each."""

import bz2
import gzip
import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cases import strategy_of

import adaptnet as an
from adaptnet.cli.main import main
from adaptnet.experiment.problem import resolve

FILES = Path(__file__).parent / "files"
RING = dict(graph="ring", agents=4)
LOGISTIC = dict(kind="logistic")


@pytest.fixture(autouse=True)
def among_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


def size(**network):
    summary = an.describe(an.Network(**network)).summary
    return summary["agents"], summary["edges"], summary["directed"]


def predicted(data, **changes):
    return an.predict(an.Experiment(**dict(network=RING, data=data) | changes))


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("quality.txt", (8, 7, False)),
        ("mesh.adjlist", (7, 11, False)),
        ("latencies.intra", (5, 5, False)),
        ("out.relays", (8, 8, False)),
        ("two-mode.net", (5, 4, False)),
        ("nested.graphml", (4, 4, False)),
        ("mixed.graphml", (3, 3, True)),
        ("old-namespace.gexf", (4, 3, False)),
        ("matrix.json", (6, 6, False)),
        ("ring.txt.gz", (6, 6, False)),
        ("ring-v73.mat", (6, 6, False)),
    ],
)
def test_a_graph_reads_right_under_its_name_packed_or_as_txt(file, expected):
    assert size(file=file) == expected
    if not file.endswith(".gz"):
        Path(f"{file}.bz2").write_bytes(bz2.compress(Path(file).read_bytes()))
        assert size(file=f"{file}.bz2") == expected
    if not file.endswith((".gz", ".mat")):
        assert size(file=Path(file).rename("plain.txt")) == expected


@pytest.mark.parametrize(
    ("file", "words", "remedy", "expected"),
    [
        ("links.txt", "network.ends", dict(ends=[2, 3]), (6, 8, False)),
        ("friends.csv", "network.header", dict(header=True), (3, 3, False)),
        ("lazy-ring.csv", "network.matrix.*network.rule", dict(rule="metropolis"), (6, 6, False)),
        ("row-stochastic.csv", "network.transpose.*network.rule", dict(rule="averaging"), (5, 8, True)),
        ("matrix-with-na.csv", "'NA' at line 3, column 5", None, None),
        ("woods.txt", "SNDlib's native format", None, None),
        ("ring.dot", "Graphviz", None, None),
    ],
)
def test_a_refusal_names_the_cause_and_its_remedy_works(file, words, remedy, expected):
    with pytest.raises(an.InputError, match=words):
        size(file=file)
    assert not remedy or size(file=file, **remedy) == expected


@pytest.mark.parametrize(
    ("text", "words", "remedy", "edges"),
    [
        ("a,+x b,+y 2\na,+x c,+z 3\n", "network.separator", dict(separator=" "), 2),
        ("Ash,Elm\nElm,Fir\nfir,Ash\n", "'fir' at line 3.*almost 'Fir'", dict(format="edges"), 3),
        ("1 2\n2 hub\n3 1\n1 4\n", "'hub' at line 2.*network.format", dict(format="edges"), 4),
        ("0 1 4\n1 0 2\n2 1 3\n3 2 4\n4 3 0\n", "adjacency-list", dict(format="adjacency-list"), 5),
        ("from,to,up\n1,2,1\n2,3,0\n3,1,1\n", "network.weight", dict(weight="up"), 2),
        ("from,to,up\n1,2,1\n2,3,0\n3,1,1\n", "network.weight", dict(weight=False), 3),
        ("when,who,whom\n9,a,b\n9,b,c\n8,c,a\n", "network.ends", dict(ends=["Who", "whom"]), 3),
        ("17,4,9\n0,1,1\n1,0,0\n1,0,0\n", "network.header", dict(header=True), 2),
        ("0,1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", "network.header", dict(header=True), 2),
    ],
)
def test_each_doubt_has_a_setting_that_settles_it(text, words, remedy, edges):
    Path("doubt.txt").write_text(text)
    with pytest.raises(an.InputError, match=words):
        size(file="doubt.txt")
    assert size(file="doubt.txt", **remedy)[1] == edges


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('a,b\nb,"c\nc,d\nd,a\n', "quotation mark on line 2"),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3, column 1 repeats the header"),
        ("a,b\n#N/A,b\nb,c\n", "spreadsheet's error"),
        ("1 2,\n2 3,\n3 1,\n", "'2,' at line 1"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nx,1,1,0\n", "'x' at line 4, column 1 names a row, but no column"),
        ("1,2\n2;3\n3,4\n4,1\n", "line 2"),
        ("<network><node/></network>", None),
    ],
)
def test_a_damaged_file_is_refused(text, words):
    (file := Path("graph.csv" if words else "graph.xml")).write_text(text)
    with pytest.raises(an.InputError, match=words or "XML of the kind <network>"):
        size(file=file)


def test_a_matrix_from_a_file_is_the_combination_matrix():
    lazy = an.predict(an.Experiment(network=dict(matrix="lazy-ring.csv")))
    assert 10 * np.log10(strategy_of(lazy)["msd"]["lyapunov"]) == pytest.approx(-33.55, abs=0.005)
    with pytest.raises(an.InputError, match=r"network\.transpose"):
        size(matrix="row-stochastic.csv")
    perron = an.describe(an.Network(matrix="row-stochastic.csv", transpose=True)).summary["perron"]
    np.testing.assert_allclose(perron, np.array([10, 10, 20, 12, 5]) / 57)


@pytest.mark.parametrize("save", [np.save, lambda path, A: path.write_text(json.dumps(A.tolist()))])
@pytest.mark.parametrize("rule", ["metropolis", "averaging"])
@pytest.mark.parametrize("digits", [3, 4])
def test_a_rounded_matrix_is_rescaled_and_says_so(digits, rule, save):
    A = an.Network("geometric", agents=30, rule=rule).build(0).A.toarray()
    save(file := Path("A.npy" if save is np.save else "A.json"), A.round(digits))
    problem = resolve(
        an.Experiment(network=dict(matrix=file), strategies=["extra" if rule == "metropolis" else "atc"])
    )
    np.testing.assert_allclose(problem.A.sum(axis=0), 1, atol=1e-14)
    np.testing.assert_allclose(problem.A.toarray(), A, atol=2 * 10.0**-digits)
    assert "rescaled" in problem.files[0]["line"]


def test_weights_that_are_further_off_than_rounding_are_refused():
    Path("A.csv").write_text("0.5,0.5\n0.49,0.5\n")
    with pytest.raises(an.InputError, match=r"column 0 sums to 0\.99"):
        size(matrix="A.csv")


@pytest.mark.parametrize(
    ("data", "weights"),
    [
        (dict(file="room.txt", target="co2"), [29.993, 2.004, -0.014]),
        (dict(file="latin1.csv"), [29.993, 2.004, -0.014]),
        (dict(file="utf16.txt"), [29.993, 2.004, -0.014]),
        (dict(file="log.txt", target=5, features=[6, 7]), [0.10357, 0.009965, 14.868]),
        (dict(file="cars.data", target=1), [-0.99276, -0.003977, 0.10850, 44.667]),
    ],
)
def test_no_cell_of_a_table_slides(data, weights):
    found = strategy_of(predicted(data))["weights"]["optimal"]
    assert found[:-1] == pytest.approx(weights[:-1], rel=2e-4) and found[-1] == pytest.approx(
        weights[-1], abs=5e-4
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,y\n1,2,3\n4,6\n7,8,2\n3,1,2\n", "line 3"),
        ("a,b,y\n1,2,3\n4,5,1,6\n7,8,2\n3,1,2\n", "line 3"),
        ("a,b\n1,2,3\n4,5,6\n7,8,2\n3,1,2\n", "line 1"),
        ("a,b,c,y\n1,2,3\n4,5,6\n7,8,2\n3,1,2\n", "line 1"),
        ("1   2   3\n4       6\n7   8   2\n3   1   2\n", "line 2"),
    ],
)
def test_a_ragged_table_is_refused_by_its_line(text, words):
    Path("table.txt").write_text(text)
    with pytest.raises(an.InputError, match=words):
        predicted(dict(file="table.txt"))


def test_an_empty_column_keeps_its_number():
    Path("table.csv").write_text("".join(f"{x},,{x * x % 7},{2 * x}\n" for x in range(20)))
    found = strategy_of(predicted(dict(file="table.csv", target=4, features=[1])))["weights"]["optimal"]
    assert found == pytest.approx([2, 0], abs=1e-9)


def test_workbooks_and_packed_tables_read_like_text():
    table = pd.read_csv("latin1.csv", encoding="latin-1")
    with pd.ExcelWriter("book.xlsx") as book:
        table.to_excel(book, sheet_name="room", index=False, startrow=2, startcol=1)
        pd.DataFrame(nx.cycle_graph(4).edges, columns=["From", "To"]).to_excel(
            book, sheet_name="ring", index=False
        )
    Path("room.csv.gz").write_bytes(gzip.compress(Path("latin1.csv").read_bytes()))
    expected = strategy_of(predicted(dict(file="latin1.csv", target="temp (°c)")))
    for data in (dict(file="book.xlsx", sheet="room"), dict(file="room.csv.gz")):
        found = predicted(data | dict(target="temp (°c)"), network=dict(file="book.xlsx", sheet="ring"))
        assert strategy_of(found) == expected
    with pytest.raises(an.InputError, match=r"\['room', 'ring'\]. Set sheet"):
        size(file="book.xlsx")


def test_libsvm_may_begin_with_a_label_alone():
    data = predicted(dict(file="empty_first.svm"), cost=LOGISTIC).summary["data"]
    assert (data["rows"], data["features"]) == (41, 3)


def test_a_wider_test_file_is_scored():
    from sklearn.datasets import load_svmlight_file

    result = predicted(dict(file="train.svm", held_out="test.svm"), cost=LOGISTIC)
    alone = strategy_of(predicted(dict(file="train.svm"), cost=LOGISTIC))["weights"]["optimal"]
    X, y = load_svmlight_file("test.svm")
    expected = np.mean(np.sign(X[:, :3] @ alone[:3] + alone[3]) == y)
    assert strategy_of(result)["accuracy"]["held_out"]["optimal"] == expected
    assert result.summary["data"]["held_out_rows"] == 11


def test_held_out_columns_are_matched_by_name_and_may_hold_one_class():
    table = pd.read_csv("rows.csv").assign(y=lambda rows: np.where(rows.y > 0, "up", "down"))
    table.to_csv("train.csv", index=False)
    pd.DataFrame({"Y": ["UP", "UP", "UP"], "X": [2, 1, -3]}).to_csv("test.csv", index=False, sep=";")
    strategy = strategy_of(predicted(dict(file="train.csv", held_out="test.csv"), cost=LOGISTIC))
    assert strategy["accuracy"]["held_out"]["optimal"] == pytest.approx(2 / 3)


def test_sites_go_to_the_nodes_with_those_labels():
    def slope():
        data = dict(file="rows.csv", target="y", split=dict(column="site"))
        return strategy_of(predicted(data, network=dict(file="star.gml", rule="averaging")))["weights"][
            "optimal"
        ][0]

    assert slope() == pytest.approx(2.5385, abs=1e-4)
    Path("rows.csv").write_text(Path("rows.csv").read_text().replace("Oak", "Oka"))
    with pytest.raises(an.InputError, match="'Oka' is no id"):
        slope()


@pytest.mark.parametrize("command", ["graph", "theory", "run --local", "sweep", "trace --local"])
def test_every_command_says_once_how_it_read_each_file(command, capsys):
    Path("both.toml").write_text(
        "rounds = 3\ntrials = 2\nsweep.seed = [0, 1]\n"
        'network.file = "wan.gml"\ndata = { file = "cars.data", target = 1 }\n'
        'clock.latency = { attribute = "latency" }'
    )
    main([*command.split(), "both.toml", "--out", "out"])
    told = "".join(capsys.readouterr())
    assert told.count("Read wan.gml as GML: 3 agents, 3 edges; columns not used: 'capacity'.\n") == 1
    assert told.count(
        "40 rows, 3 features, the target '1'; the features are '2', '3', '4'; columns not used: '5'."
    ) == (command != "graph")
    if command in ("theory", "run --local"):
        graph, table = json.loads(Path("out/summary.json").read_text())["files"]
        assert (graph["agents"], graph["edges"], graph["unused_columns"], table["rows"]) == (
            3,
            3,
            ["capacity"],
            40,
        )
