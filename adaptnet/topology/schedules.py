"""A weighted network, and the ways in which its weights may change from round to round."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from adaptnet.errors import InputError
from adaptnet.topology.graph import Graph
from adaptnet.topology.rules import RULES, Profile, apply_rule, complete_columns


class Topology(NamedTuple):
    graph: Graph  # every link that is ever used
    A: csc_array  # the mean of the rounds' matrices
    phases: list[csc_array]  # round i uses phases[i % len(phases)]
    gossip: bool = False  # if so, each round uses only one random edge of phases[0]


def in_turn(graph: Graph, phases: list[csc_array]) -> Topology:
    """Matrices that take turns. A single one makes a fixed network."""
    A = phases[0] if len(phases) == 1 else sum(phases[1:], phases[0]) / len(phases)
    return Topology(graph, A, phases)


def gossip(graph: Graph) -> Topology:
    """In each round the two ends of one edge, drawn uniformly, average (Boyd et al. 2006)."""
    l, k = graph.links.nonzero()
    halves = np.full(len(l), 0.5)
    expected = complete_columns(graph.agents, l, k, halves / graph.edges)
    return Topology(graph, expected, [complete_columns(graph.agents, l, k, halves)], gossip=graph.edges > 0)


def weighted(
    graph: Graph, rule: str, profile: Profile | None = None, setting: str = "network.rule"
) -> Topology:
    """Rules that weigh the agents' noise ask `profile` for it."""
    valid = [name for name in RULES if RULES[name].allows_directed]
    if graph.directed and rule not in valid:
        raise InputError(
            f"{setting} = {rule!r} needs an undirected graph. On this one use: {', '.join(valid)}."
        )
    if rule != "gossip":
        return in_turn(graph, [apply_rule(rule, each, profile) for each in graph.rounds()])
    if graph.phases:
        raise InputError(f"{setting} = 'gossip' needs one fixed graph, not a sequence. Use another rule.")
    return gossip(graph)
