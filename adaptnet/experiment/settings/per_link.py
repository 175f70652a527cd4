"""A setting that may differ from link to link."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.errors import InputError
from adaptnet.io.values import Checked, generator, numbers
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import PerLink

FORMS = (
    'give one number, an N x N matrix [sender][receiver], { uniform = [low, high] }, { attribute = "name" }, '
    "{ inside = a, between = b } for groups, "
    "or { default = 0, pairs = [[a, b, value]], links = [[sender, receiver, value]] }"
)
BY_GROUP = {"inside", "between"}


class Bounds(NamedTuple):
    """The values that a per-link setting allows: from zero to `most`."""

    most: float = np.inf
    whole: bool = False
    perfect: float = 0.0  # that of a link for which nothing is said

    def fault(self, values: np.ndarray) -> tuple[int, str] | None:
        """The position of a value that is not allowed, and the mend."""
        if (outside := (values < 0) | (values > self.most)).any():
            limit = f"from 0 to {self.most:g}" if self.most < np.inf else "of zero or more"
            return int(outside.argmax()), f"use values {limit}"
        if self.whole and (broken := values % 1 > 0).any():
            return int(broken.argmax()), "use whole numbers"
        return None

    def check(self, value: Any) -> Any:
        if not isinstance(value, dict):
            values = numbers(value, FORMS)
            if values.ndim not in (0, 2):
                raise ValueError(FORMS)
            value = values.tolist()
        elif value.keys() == {"uniform"}:
            values = numbers(value["uniform"], FORMS)
            if values.shape != (2,) or values[0] > values[1]:
                raise ValueError("give the range as [low, high]")
        elif value.keys() == BY_GROUP:
            values = numbers(list(value.values()), FORMS)
            if values.shape != (2,):
                raise ValueError("give one number for inside, and one for between")
        else:
            rows = [value.get(key, []) for key in ("pairs", "links")]
            are_triples = all(
                isinstance(one, list) and all(np.shape(np.array(row, object)) == (3,) for row in one)
                for one in rows
            )
            keys = {"default", "pairs", "links", *(["attribute", "scale"] if "attribute" in value else [])}
            is_named = (
                type(value.get("attribute", "")) in (str, int)
                and not numbers(value.get("scale", 1), FORMS).ndim
            )
            if not (value.keys() <= keys and are_triples and is_named):
                raise ValueError(FORMS)
            values = numbers([value.get("default", 0), *(row[2] for one in rows for row in one)], FORMS)
        if fault := self.fault(values):
            raise ValueError(fault[1])
        return value

    @property
    def validator(self) -> Checked:
        return Checked(self.check)


def per_link(
    value: Any, graph: Graph, seed: int, setting: str, bounds: Bounds, used: sparse.sparray | None = None
) -> PerLink:
    """`used` are the links that need a value by group, if they are more than the graph's."""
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
    if value.keys() == BY_GROUP:
        if graph.groups is None:
            raise InputError(
                f"{setting} has values inside and between groups, but there are none. Set network.groups."
            )
        l, k = (graph.links if used is None else used).nonzero()
        is_between = graph.groups[l] != graph.groups[k]
        return PerLink.of(float(value["inside"]), l[is_between], k[is_between], value["between"])
    if "uniform" in value:
        low, high = value["uniform"]
        rng = generator(seed, setting)
        l, k = graph.links.nonzero()
        draws = rng.integers(low, high + 1, len(l)) if bounds.whole else rng.uniform(low, high, len(l))
        return PerLink.of(bounds.perfect, l, k, draws)
    pairs = value.get("pairs", [])
    rows = [*value.get("links", []), *pairs, *([b, a, one] for a, b, one in pairs)]  # the first mention holds
    l, k = link_ends(rows, graph, setting)
    values = np.array([row[2] for row in rows], float)
    if "attribute" in value:
        senders, receivers = graph.links.nonzero()
        is_open = PerLink.of(1, l, k, 0).at(senders, receivers) > 0
        found = from_attribute(value, graph, senders[is_open], receivers[is_open], setting, bounds)
        l = np.r_[l, senders[is_open]]
        k = np.r_[k, receivers[is_open]]
        values = np.r_[values, found]
    return PerLink.of(value.get("default", bounds.perfect), l, k, values)


def from_attribute(
    value: dict[str, Any], graph: Graph, l: np.ndarray, k: np.ndarray, setting: str, bounds: Bounds
) -> np.ndarray:
    """For each of these links, from a column of the graph's file."""
    if not graph.records:
        raise InputError(
            f"{setting} names the attribute {value['attribute']!r}, but the network's links have none."
        )
    try:
        name = graph.records.column_named(value["attribute"])
        least, most = graph.records.values_on(name, l, k, both_ways=not graph.directed)
    except ValueError as error:
        raise InputError(
            f"{setting}: {str(error).rstrip('.')}{'' if str(error).endswith('?') else '.'}"
        ) from None
    is_cost = setting not in ("links.delivery", "clock.bandwidth")
    if is_cost and graph.reading and graph.reading.weight == name and graph.reading.zeros:
        raise InputError(
            f"{setting} takes its values from {name!r}, but the rows in which that is zero were read as no link. "
            "Set network.weight = false if they are links, or remove them."
        )

    def link(flags: np.ndarray | int) -> str:
        i = flags if isinstance(flags, int) else flags.argmax()
        return f"the link from {graph.name_of(l[i])} to {graph.name_of(k[i])}"

    if (most > least).any():
        raise InputError(
            f"{setting}: {link(most > least)} has several values of {name!r}. Keep one, or give it in pairs."
        )
    if np.isnan(least).any() and "default" not in value:
        raise InputError(
            f"{setting}: {link(np.isnan(least))} has no number for {name!r}. Give it one, or add a default."
        )
    values = np.where(np.isnan(least), value.get("default", 0), least * value.get("scale", 1))
    values = values.round(9) if bounds.whole else values
    if fault := bounds.fault(values):
        raise InputError(f"{setting}: {link(fault[0])} gets {values[fault[0]]:g}. Set scale, or {fault[1]}.")
    return values


def link_ends(rows: list[list[Any]], graph: Graph, setting: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the two agents that start each row, which must be neighbours."""
    l, k = (positions([row[end] for row in rows], graph, setting) for end in (0, 1))
    for row, a, b in zip(rows, l, k):
        if not (graph.links[a, b] or graph.links[b, a]):
            raise InputError(
                f"{setting} names {row[0]!r} and {row[1]!r}, which have no link. Name a link of the network."
            )
    return l, k


def positions(names: list[Any], graph: Graph, setting: str) -> np.ndarray:
    """Where the agents stand in the order of agents. A name is an id or, failing that, a label."""
    if not names:
        return np.empty(0, int)
    place = graph.by_label() | {str(id): k for k, id in enumerate(graph.labels.tolist())}
    if missing := [name for name in names if str(name) not in place]:
        raise InputError(
            f"{setting} names the agent {missing[0]!r}, which is no id of the network, nor a label that only one "
            f"agent has. Use one such as {graph.name_of(0)}."
        )
    return np.array([place[str(name)] for name in names], int)
