import sys

import networkx as nx
import numpy as np
import pytest

from adaptnet.errors import InputError
from adaptnet.experiment.settings.network.section import Network
from adaptnet.topology.families.catalogue import FAMILIES
from adaptnet.topology.rules import RULES

KITE = nx.krackhardt_kite_graph()
HEARS = nx.to_numpy_array(KITE) + np.eye(10)
n = HEARS.sum(axis=0)
y, theta = np.random.default_rng(0).uniform(0.1, 3, (2, 10))


def weights(graph, rule, **values):
    return Network(graph, rule=rule, **values).build(0, lambda _: (y, theta)).A.toarray()


def perron(A):
    values, vectors = np.linalg.eig(A)
    p = vectors[:, values.real.argmax()].real
    return p / p.sum()


def slem(A):
    return np.sort(abs(np.linalg.eigvals(A)))[-2]


@pytest.mark.parametrize(
    ("rule", "p"),
    [
        ("averaging", n),
        ("metropolis", np.ones(10)),
        ("laplacian", np.ones(10)),
        ("maximum-degree", np.ones(10)),
        ("relative-degree", n * (HEARS @ n)),
        ("relative-variance", y * (HEARS @ y)),
        ("hastings", 1 / theta),
        ("fastest-mixing", np.ones(10)),
        ("gossip", np.ones(10)),
    ],
)
def test_perron_vectors_have_their_closed_forms(rule, p):
    np.testing.assert_allclose(perron(weights(KITE, rule)), p / p.sum(), rtol=1e-10)


@pytest.mark.parametrize(("rule", "step"), [("laplacian", 1 / 7), ("maximum-degree", 1 / 10)])
def test_constant_weights(rule, step):
    np.testing.assert_allclose(weights(KITE, rule), np.eye(10) - step * nx.laplacian_matrix(KITE), atol=1e-15)


def test_hastings_reaches_the_least_first_order_msd():
    msd = {rule: perron(weights(KITE, rule)) ** 2 @ theta for rule in RULES}  # in units of mu / 2
    assert msd.pop("hastings") == pytest.approx(1 / sum(1 / theta), rel=1e-12)
    assert min(msd.values()) > 1 / sum(1 / theta)


@pytest.mark.parametrize(
    ("graph", "published"),  # Boyd, Diaconis and Xiao 2004, Table 1
    [
        (nx.path_graph(4), np.sqrt(2) / 2),
        (nx.lollipop_graph(3, 1), 7 / 11),
        (nx.complete_bipartite_graph(2, 3), 3 / 7),
        (nx.wheel_graph(5), 1 / 4),
    ],
)
def test_fastest_mixing_gives_the_published_values(graph, published):
    assert slem(weights(graph, "fastest-mixing")) == pytest.approx(published, abs=1e-6)


@pytest.mark.parametrize(
    "family", [name for name in FAMILIES if name not in ("one-peer-exponential", "base", "random-peers")]
)
@pytest.mark.parametrize("agents", [1, 2, 8])
def test_every_rule_suits_every_family(family, agents):
    for rule in [*RULES, "gossip"]:
        graph, A, *_ = Network(family, agents=agents, rule=rule).build(0)
        A = A.toarray()
        assert A.min() >= 0 or rule == "fastest-averaging"
        assert not A[graph.links.toarray() + np.eye(agents) == 0].any()
        np.testing.assert_allclose(A.sum(axis=0), 1, rtol=1e-14)
        assert agents == 1 or slem(A) < 0.999


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="agent 0 has none"):
        Network("ring", rule="hastings").build(0, lambda _: (np.full(20, np.inf), np.zeros(20)))
    with pytest.raises(InputError, match="limited to"):
        weights("ring", "fastest-mixing", agents=1000)
    with pytest.raises(InputError, match="use: averaging, relative-degree, relative-variance"):
        weights("ring", "gossip", directed=True)
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(InputError, match=r"adaptnet\[optimal\]"):
        weights("ring", "fastest-mixing", agents=23)
