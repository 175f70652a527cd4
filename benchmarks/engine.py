"""ATC on the baselines' graph: a small world of mean degree 6, under the averaging rule, with M = 10."""

from functools import partial

import adaptnet as an
from benchmarks.baselines import numpy_loop, ray_relay
from benchmarks.measure import ADAPTNET, Row, command_seconds, compare, section


def timings(graph, trials, rounds, on, is_complex=False):
    cost = an.LeastSquares(dim=10, complex=is_complex)
    network = an.Network(graph, rule="averaging")
    return an.run(an.Experiment(network=network, cost=cost, trials=trials, rounds=rounds), on).summary[
        "seconds"
    ]


@section
def local():
    def ours(graph, trials, rounds, is_complex):
        return (
            len(graph)
            * trials
            * rounds
            / timings(graph, trials, rounds, an.Local(), is_complex)["simulation"]
            / 1e6
        )

    def theirs(graph, trials, rounds, is_complex):
        return numpy_loop.run(graph, 10, trials, rounds, is_complex)[0] / 1e6

    for agents, trials, rounds, is_complex in [(20, 100, 5000, False), (20, 100, 5000, True)]:
        case = (numpy_loop.graph(agents), trials, rounds, is_complex)
        name = f"`--local`, N={agents:,}, trials={trials}, {'complex' if is_complex else 'real'}"
        yield compare(name, "million updates/s", partial(ours, *case), "NumPy", partial(theirs, *case))


@section
def actors():
    graph, startups = numpy_loop.graph(20), []

    def ours():
        measured = timings(graph, 1, 4000, an.Ray("per-agent"))
        startups.append(measured["startup"])
        return 4000 / measured["simulation"]

    relay = partial(ray_relay.rounds_per_second, graph, 200)
    yield compare("actor per agent, N=20, trials=1", "rounds/s", ours, "Ray relay", relay)
    empty = partial(ray_relay.empty_actors_seconds, 20)
    yield compare("its start-up", "s", startups.pop, "20 empty actors", empty)


@section
def commands():
    yield Row("`adaptnet --help`", "s", min(command_seconds(ADAPTNET, "--help") for _ in range(5)))
