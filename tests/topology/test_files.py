import json

import networkx as nx
import numpy as np
import pytest
from scipy import io, sparse

from adaptnet.errors import InputError
from adaptnet.io.tables import rows_of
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
        "Our lab\n3\n1 2\n2 10",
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
        ("0 1\n1 2\n3\n", "a.txt", "rows have 2 cells, but line 3 .'3'. has 1"),
        ("2\n0 1\n1 2\n", "a.txt", "counts 2 nodes, but it has 3"),
        ("3 2\n0 1\n1 2\n", "a.txt", "could be an edge or the counts"),
        ("0 1 5\n1 2 3\n2 0 4\n", "a.txt", "edges or an adjacency matrix. Set network.format"),
        ("0,1,1\n0,0,1\n0,0,0\n", "a.csv", "triangular.*network.directed"),
        ("0,1,0,0,0,0\n1,0,1,0,0,0\n0,1,0,1,0,0\n", "a.csv", "3 rows of 6 cells are not a square"),
        ("1 21.5 23\n2 24.5 20\n", "a.txt", "network.radius"),
        (
            "1 21 23\n2 24 20\n3 9 9\n4 8 7\n5 30 2\n",
            "a.txt",
            "links or positions.*network.ends.*network.radius",
        ),
        ("id,x,y\n1,2,3\n2,1,5\n", "a.csv", "holds positions.*network.radius"),
        ("*Vertices 2\n*Edges\n1 3\n", "a.net", "counts 2 vertices, but uses 3"),
        (
            '{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}',
            "a.json",
            "ends at 0, which is not one of its nodes",
        ),
        ("[1, 2]", "a.json", "neither a matrix"),
        ("", "a.mat", "not valid MATLAB"),
        ("", "a.npy", "not valid NumPy"),
        ("1 2", "a.txt.gz", "cannot be unpacked"),
        (b"PK\x03\x04\0\0", "a.csv", "not text"),
        ("<graphml><graph>", "a.graphml", "not valid GraphML"),
        ("3 3 2\n1 2\n2 3\n", "a.mtx", "not valid Matrix Market"),
    ],
)
def test_bad_files(write, content, name, message):
    with pytest.raises(InputError, match=f"network.file = .*{name}.*{message}"):
        read_graph(write(content, name))


def test_a_spreadsheet_export(write):
    table = next(
        rows_of(
            write('Readings;;;\r\n;;;\r\n;"air temp";rain;\r\n;1,5;;\r\n;2,5;0,1;\r\n;;;\r\n'), (), None, None
        )
    ).table()
    assert table.titles == ["Readings"]
    assert table.cells.tolist() == [["air temp", "rain"], ["1,5", ""], ["2,5", "0,1"]]


ONE_WAY = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "0,1,0\n0,0,1\n1,1,0\n",
        "Weights of our lab\n1 0.5 0\n0 1 0.5\n0.2 0.2 1\n",
        "\ufeffWeights;;\r\n\r\n1;0,5;0\r\n0;1;0,5\r\n0,2;0,2;1\r\n",
        ",a,b,c\na,0,1,0\nb,0,0,1\nc,1,1,0\n",
        ",0,1,2\n0,0,1,0\n1,0,0,1\n2,1,1,0\n",
        "name,c,a,b\nb,1,,\na,,,1\nc,,1,1\n",
        "a b c\na 0 1 0\nb 0 0 1\nc 1 1 0\n",
        "a,b,c\n0,1,0\n0,0,1\n1,1,0\n",
        "a,0,1,0\nb,0,0,1\nc,1,1,0\n",
    ],
)
def test_one_matrix_written_many_ways(write, text):
    graph = read_graph(write(text))
    assert (graph.links.toarray().tolist(), graph.directed) == (ONE_WAY.tolist(), True)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.npy", lambda path, A: np.save(path, np.argwhere(A).T)),
        ("a.npz", lambda path, A: np.savez(path, A=A, other=np.ones((3, 2)))),
        ("a.npz", lambda path, A: sparse.save_npz(path, sparse.csr_array(A))),
        ("a.mtx", lambda path, A: io.mmwrite(path, sparse.coo_array(A))),
        ("a.mat", lambda path, A: io.savemat(path, {"Problem": {"A": sparse.csc_array(A), "id": 7}})),
        ("a.gml", lambda path, A: nx.write_gml(nx.DiGraph(A), path)),
        ("a.gexf", lambda path, A: nx.write_gexf(nx.DiGraph(A), path)),
        ("a.net", lambda path, A: nx.write_pajek(nx.DiGraph(A), path)),
        (
            "a.json",
            lambda path, A: path.write_text(json.dumps(nx.node_link_data(nx.DiGraph(A), edges="links"))),
        ),
    ],
)
def test_what_the_libraries_write(tmp_path, name, save):
    save(tmp_path / name, ONE_WAY)
    graph = read_graph(tmp_path / name, directed=True if name == "a.npy" else None)
    assert (graph.links.toarray().tolist(), graph.directed) == (ONE_WAY.tolist(), True)


def test_settings_decide_between_readings(write, tmp_path):
    path = write("0 1 5\n1 2 3\n2 0 4\n")
    assert read_graph(path, format="edges", directed=True).pairs() == [[0, 1], [1, 2], [2, 0]]
    assert read_graph(path, format="adjacency").edges == 5
    io.savemat(tmp_path / "a.mat", {"A": ONE_WAY, "B": np.ones((3, 3)), "xy": np.eye(3, 2)})
    with pytest.raises(InputError, match=r"A, B, xy\. Set network\.variable"):
        read_graph(tmp_path / "a.mat")
    graph = read_graph(tmp_path / "a.mat", variable="B")
    assert (graph.edges, graph.positions.tolist()) == (3, np.eye(3, 2).tolist())


def test_a_title_above_matrix_market(write):
    text = "Our lab\n%%MATRIXMARKET MATRIX COORDINATE PATTERN SYMMETRIC\n3 3 2\n2 1\n3 2\n"
    assert read_graph(write(text, "a.MTX")).pairs() == [[1, 2], [2, 3]]


def test_gephi_types_give_the_direction(write):
    assert not read_graph(write("Source,Target,Type\n2,1,Undirected\n")).directed
    mixed = write("Source,Target,Type\n2,1,DIRECTED\n2,3,Undirected\n")
    assert read_graph(mixed).pairs() == [[2, 1], [2, 3], [3, 2]]


@pytest.mark.parametrize("text", ["10 0.4 0\n9 0.1 0\n11 1 2\n", "Y;Name;X\n0;10;0,4\n0;9;0,1\n2;11;1\n"])
def test_positions_link_up_to_the_radius(write, text):
    graph = read_graph(write(text), radius=0.3)
    assert graph.pairs() == [[9, 10], [11, 11]]
    assert graph.positions.tolist() == [[0.1, 0], [0.4, 0], [1, 2]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.gml",
            'graph [ node [ id 1 label "Bern" Longitude 0.5 Latitude 1 ] node [ id 3 label "Chur" ]\n'
            'node [ id 2 label "Bern" Longitude 0 Latitude 0 ]\n'
            "edge [ source 1 target 2 ] edge [ source 2 target 1 ] edge [ source 2 target 3 ] ]",
        ),
        ("a.net", '*Vertices 3\n1 "Bern" 0.5 0\n2 "Bern" 0 1\n3 Chur\n*Arcs\n*EDGES\n1 2\n2 1\n2 3 0.5\n'),
    ],
)
def test_parallel_edges_repeated_labels_and_missing_coordinates(write, name, text):
    graph = read_graph(write(text, name))
    assert (graph.pairs(), graph.directed) == ([[1, 2], [2, 3]], False)
    assert graph.attributes["label"].tolist() == ["Bern", "Bern", "Chur"]
    np.testing.assert_array_equal(graph.positions, [[0.5, 1], [0, 0], [np.nan, np.nan]])
