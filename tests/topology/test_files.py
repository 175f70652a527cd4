import networkx as nx
import pytest

from adaptnet.errors import InputError
from adaptnet.tables import Table, read_table
from adaptnet.topology.files import read_graph


@pytest.fixture
def write(tmp_path):
    def write(content, name="graph.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 10\n",
        "# Directed\r\n1\t2\r\n2\t1\r\n2\t2\r\n2\t10\r\n",
        "3\n1 2\n2 10",
        "\ufeffSource,Target,Weight\n1,2,0.5\n\n,,\n2,10,3\n",
        "Backbone;;\n\nleft;right;km\n1;2;0,5\n2;10;1,5\n",
        "Links of our lab\n  1   2\n  2  10\n",
        "Links from here to there\n1 2\n2 10\n",
        "Id|Target|Source\n7|2|1\n8|10|2\n",
        "1.0e+00 2.0e+00\n2.0e+00 1.0e+01\n",
        "1 2 {'weight': 4, 'km': 2}\n2 10 {}\n",
    ],
)
def test_one_path_written_many_ways(write, text):
    graph = read_graph(write(text))
    assert (graph.pairs(), graph.directed) == ([[1, 2], [2, 10]], False)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("a b\nb c\n", "abc"),
        ("a \u00e9\ne\u0301 \u00fc\n", "a\u00e9\u00fc"),
        ("Links of our lab\na b\nb c\n", "abc"),
        ("FROM,TO\na,b\nb,c\n", "abc"),
        ("who,whom,calls\na,b,1\nb,c,2\n", "abc"),
        ("a,b,\nb,c,2\n", "abc"),
        ("Node 1,Node 2\nNode 2,Node 3\n", ["Node 1", "Node 2", "Node 3"]),
        ('"Bern, CH",NA\nNA,Zürich\n', ["Bern, CH", "NA", "Zürich"]),
    ],
)
def test_text_ids(write, text, ids):
    a, b, c = ids
    assert read_graph(write(text)).pairs() == [[a, b], [b, c]]


def test_a_node_count_keeps_agents_without_links(write):
    assert read_graph(write("4\n0 1\n1 3\n")).labels.tolist() == [0, 1, 2, 3]


def test_direction_comes_from_the_caller_or_from_graphml(write, tmp_path):
    assert read_graph(write("2 1\n"), directed=True).pairs() == [[2, 1]]
    nx.write_graphml(nx.MultiDiGraph([(10, 9), (10, 9)]), tmp_path / "graph.GraphML")
    assert read_graph(tmp_path / "graph.GraphML").pairs() == [[10, 9]]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("Source,Target\n", "a.csv", "no edges"),
        ("# nothing\n", "a.txt", "no edges"),
        ("0 1\n1 2\n3\n", "a.txt", "'3' is not an edge"),
        ("2\n0 1\n1 2\n", "a.txt", "counts 2 nodes, but its edges join 3"),
        ("3 2\n0 1\n1 2\n", "a.txt", "could be an edge or the counts"),
        ("0,1,1\n1,0,1\n1,1,0\n", "a.csv", "adjacency matrix"),
        ("1 21.5 23\n2 24.5 20\n", "a.txt", "21.5 is not an id"),
        ("Zürich,Bern\n".encode("latin-1"), "a.csv", "Save it as UTF-8"),
        ("<graphml><graph>", "a.graphml", "not valid GraphML"),
        ("3 3 2\n1 2\n2 3\n", "a.mtx", ".mtx files cannot be read"),
    ],
)
def test_bad_files(write, content, name, message):
    with pytest.raises(InputError, match=f"network.file = .*{name}.*{message}"):
        read_graph(write(content, name))


def test_a_spreadsheet_export(write):
    table = read_table(write('Readings;;;\r\n;;;\r\n;"air temp";rain;\r\n;1,5;;\r\n;2,5;0,1;\r\n;;;\r\n'))
    assert table == Table(["Readings"], [["air temp", "rain"], ["1,5", ""], ["2,5", "0,1"]])
