import json

import networkx as nx
import numpy as np
import pytest

import adaptnet as an
from adaptnet.cli.main import main


def test_a_ring_has_its_closed_forms():
    summary = an.describe(an.Network("ring", agents=12)).summary
    assert summary["slem"] == pytest.approx((1 + 2 * np.cos(2 * np.pi / 12)) / 3)
    assert summary["perron"] == pytest.approx([1 / 12] * 12)
    assert summary["degrees"] == {"min": 2, "mean": 2, "max": 2}


def test_a_graph_in_parts_is_described_and_drawn(tmp_path, capsys):
    (tmp_path / "links.txt").write_text("1 2\n2 3\n7 8\n")
    main(["graph", str(tmp_path / "links.txt"), "--json", "--out", str(tmp_path / "out")])
    expected = dict(agents=5, edges=3, directed=False, components=2, slem=1, spectral_gap=0, perron=None)
    assert json.loads(capsys.readouterr().out).items() >= expected.items()
    assert (tmp_path / "out" / "network.png").exists()


def test_overrides_apply_to_a_graph_file(tmp_path):
    (tmp_path / "links.txt").write_text("1 2\n2 3\n7 8\n")
    found = an.describe(
        tmp_path / "links.txt", {"network.largest_component": True, "network.rule": "averaging"}
    )
    assert found.summary["perron"] == pytest.approx([2 / 7, 3 / 7, 2 / 7])


def test_networks_that_a_run_would_refuse():
    one_way = an.describe(nx.DiGraph([(0, 1)]))
    assert (one_way.summary["slem"], one_way.summary["perron"]) == (0.5, None)
    assert "not strongly connected" in repr(one_way)
    assert an.describe(an.Network(matrix=[[0, 1], [1, 0]])).summary["spectral_gap"] == 0


def test_the_bottleneck_of_a_barbell():
    found = an.describe(an.Network(nx.barbell_graph(4, 0), groups="communities"))
    # One link of weight 1/5 leaves each half, from one of its four agents.
    halves = [(one["size"], one["edges_leaving"], one["conductance"]) for one in found.summary["groups"]]
    assert halves == [(4, 1, pytest.approx(1 / 20))] * 2
    assert "conductance 0.05" in repr(found)
