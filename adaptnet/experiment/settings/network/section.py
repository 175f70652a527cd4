"""The [network] section: where the graph comes from, and the rule that weights it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from adaptnet.errors import InputError, suggest
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.network.graph_values import (
    family_or_graph,
    graph_of_edges,
    graphs_in_turn,
    pairs_of_ids,
    stored_edges,
)
from adaptnet.experiment.settings.network.own_matrix import (
    graph_of_file,
    graph_of_values,
    matrix_of,
    require_no_weights,
    with_links_of,
)
from adaptnet.io.values import Flag, Separator, Whole
from adaptnet.topology.families.catalogue import FAMILIES, MOST_AGENTS, generate
from adaptnet.topology.files import read_graph
from adaptnet.topology.graph import Graph
from adaptnet.topology.groups import by_attribute, by_community
from adaptnet.topology.matrix import as_plain_data, combination_matrix, require_primitive, square
from adaptnet.topology.rules import RULES, Profile
from adaptnet.topology.schedules import Topology, in_turn, weighted

SOURCES = ("graph", "file", "edges", "matrix", "sequence")
FILE_KEYS = ("format", "radius", "variable", "ends", "header", "weight", "separator", "sheet")
NUMBERS = (
    "agents",
    "rows",
    "columns",
    "degree",
    "period",
    "branching",
    "bridge",
    "blocks",
    "radius",
    "probability",
    "between",
)

MOST_PHASES = 4096

Count = Annotated[int, Field(ge=1, le=MOST_AGENTS)]
Chance = Annotated[float, Field(ge=0, le=1)]


def known_rule(rule: str | None, setting: str) -> str | None:
    if rule is not None and rule not in (known := [*RULES, "gossip"]):
        raise InputError(f"{setting} = {rule!r} is not a rule. {suggest(rule, known)}")
    return rule


class Network(Settings):
    """Who talks to whom: a family or networkx `graph`, a `file`, a list of `edges`, the `matrix` A itself,
    or a `sequence` of graphs that take turns.

    >>> topology = Network("ring", agents=4, rule="averaging").build(seed=0)
    """

    section: ClassVar[str] = "network"

    graph: Any = None  # a family's name, or a Graph
    file: Path | None = None
    edges: list[list[Any]] | None = None  # two ids each, and perhaps a table of attributes
    matrix: Any = None  # its values, or a file
    transpose: Flag = False
    sequence: Any = None  # of families' names, Graphs and lists of edges

    agents: Count | None = None
    rule: str | None = None
    own_weights: Any = None  # in place of a rule: a matrix, whose links join the graph's
    directed: bool | None = None
    largest_component: bool = False
    # "communities", a node attribute, each agent's group, or how many runs of neighbouring ids to make
    groups: str | list[int | str] | Annotated[int, Field(strict=True, ge=1)] | None = None
    positions: list[tuple[float, float]] | None = None

    # Of some families.
    rows: Count | None = None
    columns: Count | None = None
    degree: Count | None = None
    period: Whole | None = Field(None, ge=1, le=MOST_PHASES)
    branching: Count | None = None
    bridge: int | None = Field(None, ge=0)
    blocks: Count | Annotated[list[Count], Field(min_length=1)] | None = None
    probability: Chance | None = None
    between: Chance | None = None
    radius: float | None = Field(None, gt=0)  # also of a file of positions

    # Of files.
    format: str | None = None
    variable: str | None = None
    ends: tuple[str | Whole, str | Whole] | None = None
    header: Flag | None = None
    weight: Literal[False] | str | Whole | None = None
    separator: Separator | None = None
    sheet: str | None = None

    def __init__(self, /, graph: Any = None, **values: Any) -> None:
        super().__init__(**values, **({} if graph is None else {"graph": graph}))

    def build(self, seed: int, profile: Profile | None = None) -> Topology:
        """The connected graph and its weights. Rules that weigh the agents' noise ask `profile` for it."""
        graph = self.whole_graph(seed)
        if self.own_weights is not None:
            A = combination_matrix(self.own_weights, "network.own_weights")
            require_primitive(A, "network.own_weights")
            return in_turn(graph, [A])
        if graph.weights and not self.rule:
            return in_turn(graph, list(graph.weights))
        if self.matrix is not None:
            A = matrix_of(graph)
            require_primitive(A, "network.matrix")
            return in_turn(graph, [A])
        self._require_connected(graph)
        return weighted(graph, self.rule or ("averaging" if graph.directed else "metropolis"), profile)

    def whole_graph(self, seed: int) -> Graph:
        """The graph, connected or not."""
        graph = self._with_details(self._source_graph(seed))
        self._require_size(graph)
        if self.largest_component:
            graph = graph.largest_component()
        if self.groups == "communities":
            graph = by_community(graph, seed)
        return graph if self.own_weights is None else with_links_of(self.own_weights, graph)

    def _source_graph(self, seed: int) -> Graph:
        if self.matrix is not None:
            return self._graph_of_matrix()
        if self.sequence is not None:
            return self._graph_of_sequence(seed)
        if isinstance(self.graph, str):
            return self._draw(self.graph, self._size or FAMILIES[self.graph].agents, seed)
        if self.file:
            graph = read_graph(self.file, self.directed, **self._given(FILE_KEYS))
            if self.rule is None and self.own_weights is None:
                require_no_weights(graph, self._source)
            return graph
        return self._listed(self.edges or self.graph)

    def _listed(self, source: Graph | list[Any]) -> Graph:
        if not isinstance(source, Graph):
            return graph_of_edges(source, bool(self._directed))
        return source if self._directed is None else source.with_direction(self._directed)

    def _draw(self, family: str, agents: int, seed: int | list[int]) -> Graph:
        return generate(family, agents, seed, **self._given(FAMILIES[family].keys))

    def _graph_of_sequence(self, seed: int) -> Graph:
        listed = {
            i: self._listed(entry) for i, entry in enumerate(self.sequence) if not isinstance(entry, str)
        }
        ids = Graph.from_phases(list(listed.values())).labels if listed else np.arange(0)
        agents = self._size or len(ids) or min(FAMILIES[name].agents for name in self._families)
        # A family is laid over the agents that the other entries name.
        labels = ids if len(ids) == agents else np.arange(agents)
        return Graph.from_phases(
            [
                listed.get(i) or replace(self._draw(entry, agents, [seed, i]), labels=labels)
                for i, entry in enumerate(self.sequence)
            ]
        )

    def _graph_of_matrix(self) -> Graph:
        if isinstance(self.matrix, Path):
            graph = graph_of_file(self.matrix, self.transpose, self.directed, self._given(FILE_KEYS))
        else:
            graph = graph_of_values(self.matrix, self.transpose)
        one_way = (graph.links != graph.links.T).nnz > 0
        if one_way and self.directed is False:
            raise InputError("network.directed = false, but network.matrix has one-way links. Remove it.")
        return graph.with_direction(one_way or bool(self.directed))

    def _with_details(self, graph: Graph) -> Graph:
        """The graph with the positions and groups that the settings give it."""
        for key, values in self._given(("groups", "positions")).items():
            if isinstance(values, list) and len(values) != graph.agents:
                raise InputError(
                    f"network.{key} has {len(values)} entries, but {self._source} has {graph.agents} agents. "
                    "Give one for each agent, in the order of their ids."
                )
        if self.positions:
            graph = replace(graph, positions=np.array(self.positions))
        if isinstance(self.groups, int):
            if self.groups > graph.agents:
                raise InputError(
                    f"network.groups = {self.groups}, but there are {graph.agents} agents. Ask for fewer."
                )
            return graph.with_groups(np.arange(graph.agents) * self.groups // graph.agents)
        if isinstance(self.groups, list):
            return graph.with_groups(self.groups)
        return (
            graph if self.groups is None or self.groups == "communities" else by_attribute(graph, self.groups)
        )

    def _require_size(self, graph: Graph) -> None:
        if self.agents not in (None, graph.agents):
            raise InputError(
                f"network.agents = {self.agents}, but {self._source} has {graph.agents}. "
                "Remove network.agents."
            )

    def _require_connected(self, graph: Graph) -> None:
        parts, _ = graph.components()
        if parts == 1:
            return
        inside = graph.in_largest_component()
        problem = "not strongly connected" if graph.directed else "not connected"
        mend = "Add links that join them"
        if isinstance(self.graph, str) and (key := FAMILIES[self.graph].density):
            mend = f"Raise network.{key} above {getattr(self, key) or 'its default'}"
        raise InputError(
            f"{self._source} is {problem}: it has {parts} parts, and agent "
            f"{graph.labels[inside.argmin()].item()!r} is outside the largest. {mend}, or set "
            f"network.largest_component = true to keep {inside.sum()} of the {graph.agents} agents."
        )

    def _given(self, keys: tuple[str, ...]) -> dict[str, Any]:
        values = dict(self, directed=self._directed)
        return {key: values[key] for key in keys if values[key] is not None}

    @property
    def path(self) -> Path | None:
        """The file that it reads, if any."""
        return self.matrix if isinstance(self.matrix, Path) else self.file

    @property
    def _directed(self) -> bool | None:
        """The setting, which a directed graph from Python turns on unless it is given."""
        if self.directed is None and any(isinstance(e, Graph) and e.directed for e in self._entries):
            return True
        return self.directed

    @property
    def _size(self) -> int | None:
        """The number of agents, where the settings state it or imply it."""
        implied = (
            sum(self.blocks) if isinstance(self.blocks, list) else (self.rows or 0) * (self.columns or 0)
        )
        if implied > MOST_AGENTS:
            raise InputError(
                f"{self._source} would have {implied:,} agents. Ask for {MOST_AGENTS:,} at most."
            )
        return self.agents or implied or None

    @property
    def _entries(self) -> list[Any]:
        return self.sequence or [self.graph]

    @property
    def _families(self) -> list[str]:
        return [entry for entry in self._entries if isinstance(entry, str)]

    @property
    def _source(self) -> str:
        """The setting that gave the graph, with its value where that is short."""
        key = next(key for key in SOURCES if getattr(self, key) is not None)
        value = getattr(self, key)
        return f"network.{key} = {str(value)!r}" if isinstance(value, str | Path) else f"network.{key}"

    @field_validator("graph", "edges", "sequence", mode="before")
    @classmethod
    def _read_graphs(cls, value: Any, info: ValidationInfo) -> Any:
        readers: dict[Any, Any] = dict(graph=family_or_graph, edges=pairs_of_ids, sequence=graphs_in_turn)
        return None if value is None else readers[info.field_name](value)

    @field_validator("matrix")
    @classmethod
    def _valid_matrix(cls, matrix: Any) -> Any:
        if matrix is None:
            return None
        if isinstance(matrix, str | Path):
            return Path(matrix)
        square(matrix, "network.matrix")
        return as_plain_data(matrix)

    @field_validator("own_weights")
    @classmethod
    def _valid_weights(cls, weights: Any) -> Any:
        if weights is None:
            return None
        combination_matrix(weights, "network.own_weights")
        return as_plain_data(weights)

    @field_validator(*NUMBERS, mode="before")
    @classmethod
    def _not_a_truth_value(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("it should be a number")
        return value

    @field_validator("rule")
    @classmethod
    def _known_rule(cls, rule: str | None) -> str | None:
        return known_rule(rule, "network.rule")

    @model_validator(mode="after")
    def _keys_suit_the_source(self) -> Self:
        given = [key for key in SOURCES if getattr(self, key) is not None]
        if len(given) != 1:
            raise InputError(
                f"network has {' and '.join(given) or 'no graph'}. "
                f'Give exactly one of {", ".join(SOURCES)}, such as graph = "ring".'
            )
        allowed = {*SOURCES, "agents", "groups", "positions", "own_weights"}
        if self.rule and self.own_weights is not None:
            raise InputError("network.rule and network.own_weights are both given. Keep one.")
        allowed.update(key for name in self._families for key in FAMILIES[name].keys)
        allowed.update(FILE_KEYS if self.path else ())
        allowed.update(() if isinstance(self.graph, str) else ["directed"])
        allowed.update(["rule", "largest_component"] if self.matrix is None else ["transpose"])
        for key, value in self:
            if value is not None and value is not False and key not in allowed:
                raise InputError(f"network.{key} = {value!r} does not apply to {self._source}. Remove it.")
        if isinstance(self._entries[0], Graph):  # saving needs its groups, and is too late to refuse them
            self._with_details(self._source_graph(seed=0))
        if self.matrix is not None and not self.path:
            graph_of_values(self.matrix, self.transpose)
        return self

    @model_serializer(mode="wrap")
    def _graphs_as_edges(self, dump: SerializerFunctionWrapHandler) -> Any:
        """Graphs from Python are saved as their edges, so that the saved experiment stands alone."""
        if not any(isinstance(entry, Graph) for entry in self._entries):
            return dump(self)
        entries = [stored_edges(self._listed(e)) if isinstance(e, Graph) else e for e in self._entries]
        plain: dict[str, Any] = (
            dict(sequence=entries) if self.sequence else dict(graph=None, edges=entries[0])
        )
        if isinstance(self._entries[0], Graph):
            graph = self._with_details(self._source_graph(seed=0))
            if graph.positions is not None and np.isfinite(graph.positions).all():
                plain["positions"] = list(map(tuple, graph.positions.tolist()))
            if graph.groups is not None and self.groups != "communities":
                plain["groups"] = np.take(graph.group_names, graph.groups).tolist()
        return dump(self.model_copy(update=plain | dict(directed=self._directed)))
