import networkx as nx
import numpy as np
import pytest

from adaptnet.errors import InputError
from adaptnet.experiment.settings.network.section import Network
from adaptnet.topology.groups import bottleneck

KARATE = nx.karate_club_graph()


def test_groups_from_an_attribute_and_their_bottleneck():
    graph, A, *_ = Network(KARATE, groups="club", rule="averaging").build(0)
    assert [graph.group_names[g] for g in graph.groups] == [club for _, club in KARATE.nodes(data="club")]
    officer = np.flatnonzero(graph.groups).tolist()
    # Averaging is the random walk on the graph with self-loops.
    volume = min(nx.volume(KARATE, side) + len(side) for side in (officer, set(KARATE) - set(officer)))
    cut = nx.cut_size(KARATE, officer)
    assert bottleneck(graph, A)[1] == ("Officer", 17, cut, pytest.approx(cut / volume))


def test_communities_find_the_planted_blocks():
    values = dict(graph="sbm", blocks=[10, 15, 20], probability=0.9, between=0.02)
    planted, found = (Network(**values, groups=groups).whole_graph(0) for groups in (None, "communities"))
    assert planted.groups.tolist() == found.groups.tolist() == [0] * 10 + [1] * 15 + [2] * 20


def test_a_barbell_hangs_by_one_edge():
    graph, A, *_ = Network("barbell", agents=10).build(0)
    assert bottleneck(graph, A) == [(name, 5, 1, pytest.approx(1 / 6 / 5)) for name in "01"]


def test_groups_outside_the_largest_component_vanish():
    network = Network(edges=[[0, 1], [2, 3], [3, 4]], groups=list("aabcc"), largest_component=True)
    graph = network.whole_graph(0)
    assert (graph.group_names, graph.groups.tolist()) == (("b", "c"), [0, 1, 1])


@pytest.mark.parametrize(("groups", "message"), [("clubs", "Did you mean 'club'"), ([0, 1], "has 2 entries")])
def test_bad_groups(groups, message):
    with pytest.raises(InputError, match=message):
        Network(KARATE, groups=groups)
