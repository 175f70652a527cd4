"""A graph as arrays, so that a million agents cost no Python loop."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array, csgraph, csr_array

from adaptnet.topology.coordinates import coordinates
from adaptnet.topology.records import LinkRecords, as_columns

if TYPE_CHECKING:
    import networkx as nx


class Reading(NamedTuple):
    """How a file was read."""

    layout: str
    notes: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()  # columns that the graph does not even keep
    weight: str | None = None  # the column whose zeros are no links
    zeros: int = 0
    agents: int = 0  # in the file, like the edges
    edges: int = 0


@dataclass(frozen=True, eq=False)
class Graph:
    """Agents 0 to N-1, ordered by id, and the links between them."""

    links: csr_array  # [l, k] = 1 if l sends to k; no diagonal; symmetric unless directed
    labels: np.ndarray  # the agents' ids: all integers or all text
    directed: bool
    positions: np.ndarray | None = None  # (agent, 2), NaN for an agent that has none
    attributes: dict[str, np.ndarray] = field(default_factory=dict)  # per agent, None where it has none
    groups: np.ndarray | None = None  # per agent, an index into group_names
    group_names: tuple[str, ...] = ()
    phases: tuple[csr_array, ...] = ()  # if it varies: the links of each round, whose union is `links`
    weights: tuple[csc_array, ...] = ()  # for each phase, if its family fixes them
    records: LinkRecords | None = None  # if its source says more of the links than their ends
    reading: Reading | None = None  # if it came from a file

    @classmethod
    def from_indices(
        cls, agents: int, senders: np.ndarray, receivers: np.ndarray, directed: bool = False
    ) -> Graph:
        """Link agents by their numbers. Parallel edges merge and self-loops are ignored."""
        distinct = senders != receivers
        l, k = senders[distinct], receivers[distinct]
        links = csr_array((np.ones(len(l), dtype=bool), (l, k)), shape=(agents, agents))
        return cls((links if directed else links + links.T).astype(float), np.arange(agents), directed)

    @classmethod
    def from_edges(
        cls,
        edges: Sequence[Sequence[Any]] | np.ndarray,
        directed: bool = False,
        nodes: Iterable[Any] = (),
        columns: dict[str, np.ndarray] | None = None,
    ) -> Graph:
        """Link agents by their ids, in [sender, receiver] pairs. `nodes` adds agents without a link.

        `columns` hold a value for each pair.
        """
        ends = np.asarray(edges).ravel()
        ids = np.asarray(list(nodes))
        labels, agent = _number(np.concatenate([part for part in (ends, ids) if part.size]))
        senders, receivers = agent[: ends.size].reshape(-1, 2).T
        records = LinkRecords(senders, receivers, columns) if columns else None
        return replace(
            cls.from_indices(len(labels), senders, receivers, directed), labels=labels, records=records
        )

    @classmethod
    def from_records(
        cls, nodes: dict[Any, dict], edges: Iterable[tuple[Any, Any, dict]], directed: bool
    ) -> Graph:
        """From each node's attributes by its id, and each edge's ends and attributes."""
        if not nodes:
            raise ValueError("it has no nodes. Add at least one")
        labels, agent = _number(np.array([str(node) for node in nodes]))
        if len(labels) < len(nodes):
            raise ValueError("two nodes have ids that read the same, like 1 and '1'. Rename one")
        number = dict(zip(nodes, agent.tolist()))
        edges = list(edges)
        if strangers := [end for edge in edges for end in edge[:2] if end not in number]:
            raise ValueError(
                f"an edge ends at {strangers[0]!r}, which is not one of its nodes. Add that node"
            )
        l, k = np.array([(number[l], number[k]) for l, k, _ in edges], dtype=int).reshape(-1, 2).T
        attributes = as_columns([nodes[node] for node in sorted(nodes, key=number.__getitem__)])
        columns = as_columns([values for *_, values in edges])
        return replace(
            cls.from_indices(len(labels), l, k, directed),
            labels=labels,
            attributes=attributes,
            positions=coordinates(attributes),
            records=LinkRecords(l, k, columns) if columns else None,
        )

    @classmethod
    def from_networkx(cls, source: "nx.Graph") -> Graph:
        """Any networkx graph, with its attributes."""
        return cls.from_records(dict(source.nodes(data=True)), source.edges(data=True), source.is_directed())

    @classmethod
    def from_phases(cls, graphs: Sequence[Graph]) -> Graph:
        """Graphs that take turns, matched by id. If the first has all the agents, its details are kept."""
        labels, agent = _number(np.concatenate([graph.labels for graph in graphs]))
        numbers = np.split(agent, np.cumsum([graph.agents for graph in graphs]))
        phases = tuple(
            cls.from_indices(len(labels), number[links.nonzero()[0]], number[links.nonzero()[1]], True).links
            for graph, number in zip(graphs, numbers)
            for links in graph.phases or [graph.links]
        )
        union = sum(phases[1:], phases[0]).sign()
        directed = any(graph.directed for graph in graphs)
        first = graphs[0] if np.array_equal(graphs[0].labels, labels) else cls(union, labels, directed)
        return replace(first, links=union, directed=directed, phases=phases, weights=())

    @property
    def agents(self) -> int:
        return len(self.labels)

    @property
    def edges(self) -> int:
        return self.links.nnz if self.directed else self.links.nnz // 2

    def attribute(self, *names: str) -> np.ndarray | None:
        """The first of these that the nodes have, in any letter case."""
        named = {name.lower(): values for name, values in self.attributes.items()}
        return next((named[name] for name in names if name in named), None)

    def by_label(self) -> dict[str, int]:
        """The position of each agent whose label no other has."""
        labels = self.attribute("label", "name")
        texts = [] if labels is None else [None if label is None else str(label) for label in labels]
        counts = Counter(texts)
        return {text: k for k, text in enumerate(texts) if text is not None and counts[text] == 1}

    @property
    def names(self) -> list[str]:
        """For drawings: each agent's label, or else its id. A label that several have is followed by the id."""
        ids = list(map(str, self.labels.tolist()))
        if (labels := self.attribute("label", "name")) is None:
            return ids
        texts = [id if label in (None, "") else str(label) for label, id in zip(labels, ids)]
        counts = Counter(texts)
        return [text if counts[text] == 1 else f"{text} ({id})" for text, id in zip(texts, ids)]

    def name_of(self, agent: int) -> str:
        """For a message: its id, and any label."""
        labels = self.attribute("label", "name")
        label = "" if labels is None or labels[agent] is None else f" ({labels[agent]})"
        return f"{self.labels[agent].item()!r}{label}"

    def with_direction(self, directed: bool) -> Graph:
        """Dropping the direction makes every link run both ways."""
        graph = self if directed else self._with_links(lambda links: links.maximum(links.T).tocsr())
        return replace(graph, directed=directed)

    def with_groups(self, names: Sequence[Any] | np.ndarray) -> Graph:
        """Put each agent in the group that `names` gives it. Groups are ordered as ids are."""
        distinct, groups = _number(np.asarray(names))
        return replace(self, groups=groups, group_names=tuple(map(str, distinct.tolist())))

    def rounds(self) -> list[Graph]:
        """The graph of each round, until they repeat."""
        return [replace(self, links=links, phases=()) for links in self.phases] or [self]

    def components(self, strong: bool = True) -> tuple[int, np.ndarray]:
        """The number of parts, and each agent's part. `strong=False` ignores direction."""
        return csgraph.connected_components(self.links, connection="strong" if strong else "weak")

    def in_largest_component(self) -> np.ndarray:
        """Which agents are in the largest strong component. A tie goes to the first agent's."""
        _, part = self.components()
        return part == part[np.bincount(part)[part].argmax()]

    def largest_component(self) -> Graph:
        keep = np.flatnonzero(self.in_largest_component())
        graph = replace(
            self._with_links(lambda links: links[keep][:, keep]),
            labels=self.labels[keep],
            positions=None if self.positions is None else self.positions[keep],
            attributes={name: values[keep] for name, values in self.attributes.items()},
            records=self.records and self.records.among(keep, self.agents),
        )
        return (
            graph if self.groups is None else graph.with_groups(np.take(self.group_names, self.groups[keep]))
        )

    def pairs(self) -> list[list[Any]]:
        """Edges from which `from_edges` rebuilds the links. An agent without any is paired with itself."""
        l, k = self.links.nonzero()
        alone = np.setdiff1d(np.arange(self.agents), np.concatenate([l, k]))
        pairs = np.column_stack([l, k])[self.directed | (l < k)]
        return self.labels[np.vstack([pairs, np.column_stack([alone, alone])])].tolist()

    def _with_links(self, change: Callable[[csr_array], csr_array]) -> Graph:
        return replace(self, links=change(self.links), phases=tuple(map(change, self.phases)))


def _number(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids in agent order, and the agent that each of `ids` names."""
    labels, agent = np.unique(ids if ids.dtype.kind == "i" else ids.astype(str), return_inverse=True)
    values = _as_numbers(labels)
    if values is None:
        return labels, agent
    order = np.argsort(values, kind="stable")
    # Ids such as "07" and "7" are different agents, so they stay text.
    if values.dtype.kind == "i" and np.diff(values[order]).all():
        labels = values
    return labels[order], np.argsort(order)[agent]


def _as_numbers(labels: np.ndarray) -> np.ndarray | None:
    """The ids as integers if all are whole, as floats if all are numbers, otherwise None."""
    if labels.dtype.kind == "i":
        return labels
    if (np.strings.find(labels, "_") >= 0).any():  # Python would read "1_2" as twelve
        return None
    try:
        values = labels.astype(float)
    except ValueError:
        return None
    whole = (values == np.floor(values)) & (abs(values) < 2**53)
    return values.astype(int) if whole.all() else values
