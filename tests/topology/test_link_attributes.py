"""What a file says about its links drives the per-link settings."""

from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import oracle
import pytest
from cases import run_local, stages, strategy_of

import adaptnet as an
from adaptnet.experiment.problem import resolve

WAN = Path(__file__).parents[1] / "files" / "wan.gml"
SURVEY = """Testbed survey
link;from;to;prr;ms
1;Ash;Elm;0,9;12
2;Elm;Ash;0,6;14
3;Elm;Fir;0,75;30
4;Fir;Oak;0,5;8
5;Oak;Fir;0;8
6;Oak;Ash;1;0
7;Ash;Fir;0;99
"""
DELIVERY = np.array([[0, 0.9, 0, 1], [0.6, 0, 0.75, 0], [0, 0.75, 0, 0.5], [1, 0, 0, 0]])
MILLISECONDS = np.array([[0, 12, 0, 0], [14, 0, 30, 0], [0, 30, 0, 8], [0, 0, 8, 0]])
MEASURED = """
trials = 400
network.file = "survey.csv"
cost = { model = [1, -1] }
links.delivery = { attribute = "PRR" }
clock.latency = { attribute = "ms", scale = 1e-3 }
"""


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("survey.csv").write_text(SURVEY)
    Path("survey.toml").write_text(MEASURED)


def per_link(values, graph):
    l, k = graph.links.nonzero()
    dense = np.zeros(graph.links.shape)
    dense[l, k] = values.at(l, k)
    return dense


def test_a_measured_link_table_drives_loss_and_latency():
    experiment = an.load_experiment("survey.toml")
    problem, result = resolve(experiment), run_local(experiment)
    is_link = nx.to_numpy_array(nx.cycle_graph(4))
    np.testing.assert_allclose(per_link(problem.links.drop, problem.graph), is_link - DELIVERY)
    np.testing.assert_allclose(per_link(problem.speeds.latency, problem.graph), MILLISECONDS / 1000)

    A, R = (is_link + np.eye(4)) / 3, np.array([np.eye(2)] * 4)
    net = oracle.Net(
        *stages("atc", A).values(), np.full(4, 0.01), R, np.full(4, 0.01), np.tile([1.0, -1], (4, 1)), 1
    )
    exact = oracle.steady_state(replace(net, drop=is_link - DELIVERY))[0].mean()
    strategy = strategy_of(result)
    assert strategy["verdict"] == "agrees" and strategy["msd"]["exact"] == pytest.approx(exact, rel=1e-8)
    assert strategy["simulated_seconds"] == pytest.approx(0.03 * result.summary["rounds"], rel=0.01)
    assert result.summary["files"][0]["unused_columns"] == ["link"]


def test_attributes_follow_their_links_into_the_largest_component():
    Path("survey.csv").write_text(SURVEY + "8;Alder;Birch;0,1;1\n")
    problem = resolve(an.load_experiment("survey.toml", {"network.largest_component": True}))
    np.testing.assert_allclose(per_link(problem.speeds.latency, problem.graph), MILLISECONDS / 1000)


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf, nx.write_gml, nx.write_edgelist, None])
def test_each_direction_keeps_its_own_value_in_every_format_and_in_a_stored_run(write):
    graph = nx.DiGraph(
        [(0, 1, {"loss": 0.1}), (1, 0, {"loss": 0.2}), (1, 2, {"loss": 0.3}), (2, 0, {"loss": 0.0})]
    )
    network = dict(graph=graph)
    if write:
        write(graph, "graph.any")
        network = dict(file="graph.any", directed=True)
    experiment = an.Experiment(network=network, links=dict(drop=dict(attribute="loss")))
    for one in (experiment, an.Experiment(**experiment.as_dict())):
        problem = resolve(one)
        assert problem.graph.edges == 4
        np.testing.assert_array_equal(
            per_link(problem.links.drop, problem.graph), nx.to_numpy_array(graph, weight="loss")
        )


def test_the_slowest_link_sets_the_pace_and_labels_name_agents():
    def seconds(latency, **changes):
        experiment = an.Experiment(
            network=dict(file=WAN), rounds=1000, clock=dict(latency=latency), **changes
        )
        return strategy_of(an.predict(experiment))["simulated_seconds"] / 1000

    assert seconds(dict(attribute="latency")) == pytest.approx(0.08)
    assert seconds(dict(attribute="latency", pairs=[["Elm", "Pine", 0.001]])) == pytest.approx(0.02)
    away = dict(events=[dict(start=1, absent=["Pine"])])
    assert seconds(dict(attribute="latency"), links=away) == pytest.approx(0.01)
    with pytest.raises(an.InputError, match="no value for the link"):
        an.predict(an.load_experiment("survey.toml", {"strategies": ["centralized"]}))


@pytest.mark.parametrize(
    ("change", "overrides", "words"),
    [
        (("0,75;30", "0,75;"), {}, "from 'Elm' to 'Fir' has no number for 'ms'"),
        (("0,75;30", "75;30"), {}, "from 'Elm' to 'Fir' gets 75. Set scale"),
        (("0,75;30", "0,75;1,200"), {}, "decimal comma or a thousands comma"),
        (("0,75;30", "0,75;30 ms"), {}, "'30 ms', which is no plain number"),
        (("2;Elm;Ash", "2;Ash;Elm"), {}, "several values of 'prr'"),
        (("0,75;30", "n/a;30"), {}, "where zero means no link"),
        (
            ("", ""),
            {"links.delivery": dict(attribute="pdr")},
            "no column or attribute 'pdr'. Did you mean 'prr'",
        ),
        (("", ""), {"links.drop": 0.1}, "Keep one"),
        (("", ""), {"clock.latency": dict(attribute="prr")}, "network.weight = false"),
        (("", ""), {"links.delay": dict(attribute="ms", scale=0.1)}, "whole numbers"),
        (("", ""), {"network": dict(graph="ring")}, "links have none"),
    ],
)
def test_a_value_that_cannot_be_used_is_named(change, overrides, words):
    Path("survey.csv").write_text(SURVEY.replace(*change))
    with pytest.raises(an.InputError, match=words):
        resolve(an.load_experiment("survey.toml", overrides))


def cities(**more):
    graph = nx.Graph([(0, 1), (1, 2)])
    places = {0: ("London", -0.1278, 51.5074), 1: ("New York", -74.006, 40.7128), 2: ("Null", *more.values())}
    for node, values in places.items():
        graph.add_node(node, **dict(zip(("name", "Longitude", "Latitude"), values)))
    nx.write_graphml(graph, "cities.graphml")
    return an.Experiment(network=dict(file="cities.graphml"), clock=dict(latency="distance"))


def test_distance_is_along_a_great_circle_at_the_speed_of_light_in_fibre():
    problem = resolve(cities(longitude=-74.006, latitude=41.7128))
    kilometres = per_link(problem.speeds.latency, problem.graph) * 200_000
    assert kilometres[0, 1] == pytest.approx(5570, abs=2) and kilometres[2, 1] == pytest.approx(
        111.2, abs=0.1
    )
    with pytest.raises(an.InputError, match=r"no coordinates: 2 \(Null\)"):
        resolve(cities())


def test_coordinates_on_a_plane_need_their_unit():
    Path("motes.txt").write_text("id x y z\n1 0 0 0\n2 3 4 12\n")
    network = dict(file="motes.txt", radius=20)
    with pytest.raises(an.InputError, match="unit"):
        resolve(an.Experiment(network=network, clock=dict(latency="distance")))
    problem = resolve(an.Experiment(network=network, clock=dict(latency=dict(distance="km"))))
    assert per_link(problem.speeds.latency, problem.graph)[0, 1] == pytest.approx(13e3 / 2e8)
