"""A setting that may differ from link to link."""

from typing import Any

import numpy as np
from pydantic import BeforeValidator

from adaptnet.errors import InputError
from adaptnet.settings.values import generator, numbers
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import PerLink

FORMS = (
    "give one number, an N x N matrix [sender][receiver], { uniform = [low, high] }, "
    "or { default = 0, pairs = [[a, b, value]], links = [[sender, receiver, value]] }"
)


def between_zero_and(most: float, whole: bool = False) -> BeforeValidator:
    """The check of a per-link setting whose values lie between zero and `most`."""

    def check(value: Any) -> Any:
        if not isinstance(value, dict):
            values = numbers(value, FORMS)
            if values.ndim not in (0, 2):
                raise ValueError(FORMS)
            value = values.tolist()
        elif value.keys() == {"uniform"}:
            values = numbers(value["uniform"], FORMS)
            if values.shape != (2,) or values[0] > values[1]:
                raise ValueError("give the range as [low, high]")
        else:
            rows = [value.get(key, []) for key in ("pairs", "links")]
            are_triples = all(
                isinstance(one, list) and all(np.shape(np.array(row, object)) == (3,) for row in one)
                for one in rows
            )
            if not (value.keys() <= {"default", "pairs", "links"} and are_triples):
                raise ValueError(FORMS)
            values = numbers([value.get("default", 0), *(row[2] for one in rows for row in one)], FORMS)
        if values.min() < 0 or values.max() > most:
            raise ValueError(
                f"use values from 0 to {most:g}" if most < np.inf else "use values of zero or more"
            )
        if whole and (values % 1).any():
            raise ValueError("use whole numbers")
        return value

    return BeforeValidator(check)


def per_link(value: Any, graph: Graph, seed: int, setting: str, whole: bool = False) -> PerLink:
    if isinstance(value, list):
        if np.shape(value) != graph.links.shape:
            height, width = np.array(value).shape
            raise InputError(
                f"{setting} is {height} x {width}, but there are {graph.agents} agents. Give N x N."
            )
        l, k = np.nonzero(np.array(value) * (1 - np.eye(graph.agents)))
        return PerLink.of(0, l, k, np.array(value)[l, k])
    if not isinstance(value, dict):
        return PerLink(float(value))
    if "uniform" in value:
        (low, high), rng, (l, k) = value["uniform"], generator(seed, setting), graph.links.nonzero()
        return PerLink.of(
            0, l, k, rng.integers(low, high + 1, len(l)) if whole else rng.uniform(low, high, len(l))
        )
    pairs = value.get("pairs", [])
    rows = [*value.get("links", []), *pairs, *([b, a, one] for a, b, one in pairs)]  # the first mention holds
    l, k = link_ends(rows, graph, setting)
    return PerLink.of(value.get("default", 0), l, k, np.array([row[2] for row in rows], float))


def link_ends(rows: list[list[Any]], graph: Graph, setting: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the two agents that start each row, which must be neighbours."""
    l, k = (positions([row[end] for row in rows], graph, setting) for end in (0, 1))
    for row, a, b in zip(rows, l, k):
        if not (graph.links[a, b] or graph.links[b, a]):
            raise InputError(
                f"{setting} names {row[0]!r} and {row[1]!r}, which have no link. Name a link of the network."
            )
    return l, k


def positions(ids: list[Any], graph: Graph, setting: str) -> np.ndarray:
    """Where the agents with these ids stand in the order of agents."""
    place = {str(label): k for k, label in enumerate(graph.labels.tolist())} if ids else {}
    for missing in (one for one in ids if str(one) not in place):
        raise InputError(
            f"{setting} names the agent {missing!r}, which is not in the network. "
            f"Use an id such as {graph.labels[0].item()!r}."
        )
    return np.array([place[str(one)] for one in ids], int)
