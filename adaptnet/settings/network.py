"""The [network] section: where the graph comes from, and the rule that weights it."""

from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator
from scipy.sparse import csc_array

from adaptnet.errors import InputError, suggest
from adaptnet.settings.base import Settings
from adaptnet.topology.families import FAMILIES, MOST_AGENTS, generate
from adaptnet.topology.files import read_graph
from adaptnet.topology.graph import Graph
from adaptnet.topology.matrix import as_plain_data, combination_matrix, require_primitive
from adaptnet.topology.rules import RULES, Profile, apply_rule
from adaptnet.topology.schedules import Topology, gossip, in_turn

SOURCES = ("graph", "file", "edges", "matrix")
DEFAULT_AGENTS = 20


class Network(Settings):
    """Who talks to whom: a family or networkx `graph`, a `file`, a list of `edges`, or the `matrix` A itself.

    >>> topology = Network("ring", agents=4, rule="averaging").build(seed=0)
    """

    section: ClassVar[str] = "network"

    graph: Any = None  # a family's name, or a Graph
    file: Path | None = None
    edges: list[list[int | str]] | None = None
    matrix: Any = None
    agents: int | None = Field(None, ge=1, le=MOST_AGENTS)
    radius: float | None = Field(None, gt=0)
    probability: float | None = Field(None, gt=0, le=1)
    rule: str | None = None
    directed: bool | None = None
    largest_component: bool = False

    def __init__(self, /, graph: Any = None, **values: Any) -> None:
        super().__init__(**values, **({} if graph is None else {"graph": graph}))

    def build(self, seed: int, profile: Profile | None = None) -> Topology:
        """The connected graph and its weights. Rules that weigh the agents' noise ask `profile` for it."""
        if self.matrix is not None:
            graph, A = self._build_from_matrix()
            require_primitive(A, "network.matrix")
            return in_turn(graph, [A])
        graph = self.whole_graph(seed)
        self._require_connected(graph)
        if self.rule == "gossip":
            return gossip(graph)
        return in_turn(graph, [apply_rule(self._rule_for(graph), graph, profile)])

    def whole_graph(self, seed: int) -> Graph:
        """The graph, connected or not."""
        if self.matrix is not None:
            return self._build_from_matrix()[0]
        graph = self._whole_graph(seed)
        self._require_size(graph)
        return graph.largest_component() if self.largest_component else graph

    def _whole_graph(self, seed: int) -> Graph:
        if isinstance(self.graph, str):
            options = self.model_dump(include=set(FAMILIES[self.graph].keys), exclude_none=True)
            return generate(self.graph, self.agents or DEFAULT_AGENTS, seed, **options)
        if self.edges is not None:
            return Graph.from_edges(self.edges, bool(self.directed))
        graph = read_graph(self.file, bool(self.directed)) if self.file else self.graph
        return graph if self.directed is None else graph.with_direction(self.directed)

    def _build_from_matrix(self) -> tuple[Graph, csc_array]:
        A = combination_matrix(self.matrix, "network.matrix")
        l, k = A.nonzero()
        graph = Graph.from_indices(A.shape[0], l, k, directed=True)
        self._require_size(graph)
        one_way = (graph.links != graph.links.T).nnz > 0
        if one_way and self.directed is False:
            raise InputError("network.directed = false, but network.matrix has one-way links. Remove it.")
        return graph.with_direction(one_way or bool(self.directed)), A

    def _rule_for(self, graph: Graph) -> str:
        rule = self.rule or ("averaging" if graph.directed else "metropolis")
        if graph.directed and not RULES[rule].allows_directed:
            valid = ", ".join(name for name in RULES if RULES[name].allows_directed)
            raise InputError(f"network.rule = {rule!r} needs an undirected graph. On this one use: {valid}.")
        return rule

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

    @property
    def _source(self) -> str:
        """The setting that gave the graph, with its value where that is short."""
        key = next(key for key in SOURCES if getattr(self, key) is not None)
        value = getattr(self, key)
        return f"network.{key} = {str(value)!r}" if isinstance(value, str | Path) else f"network.{key}"

    @field_validator("graph")
    @classmethod
    def _family_or_graph(cls, graph: Any) -> Any:
        if isinstance(graph, str):
            if Path(graph).suffix:
                raise ValueError("it should name a family. Give a file as network.file")
            if graph not in FAMILIES:
                raise InputError(f"network.graph = {graph!r} is not a family. {suggest(graph, FAMILIES)}")
        if graph is None or isinstance(graph, str | Graph):
            return graph
        import networkx as nx

        if not isinstance(graph, nx.Graph):
            raise ValueError(
                "it should be a family or a networkx graph. Give others as edges, matrix or file"
            )
        return Graph.from_networkx(graph)

    @field_validator("edges", mode="before")
    @classmethod
    def _pairs_of_ids(cls, edges: Any) -> Any:
        if edges is None:
            return None
        pairs = edges.tolist() if hasattr(edges, "tolist") else edges
        if isinstance(pairs, str | dict) or not hasattr(pairs, "__iter__") or not (pairs := list(pairs)):
            raise ValueError("it should list pairs of ids, like [[0, 1], [1, 2]]. A lone agent is [[0, 0]]")
        for pair in pairs:
            is_pair = isinstance(pair, list | tuple) and len(pair) == 2
            if not is_pair or not all(isinstance(end, Integral | str) for end in pair):
                raise ValueError(f"{pair!r} is not an edge. Give two ids, each a whole number or a name")
        return pairs

    @field_validator("matrix")
    @classmethod
    def _valid_matrix(cls, matrix: Any) -> Any:
        if matrix is None:
            return None
        combination_matrix(matrix, "network.matrix")
        return as_plain_data(matrix)

    @field_validator("agents", "radius", "probability", mode="before")
    @classmethod
    def _not_a_truth_value(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("it should be a number")
        return value

    @field_validator("rule")
    @classmethod
    def _known_rule(cls, rule: str | None) -> str | None:
        if rule is not None and rule not in [*RULES, "gossip"]:
            raise InputError(f"network.rule = {rule!r} is not a rule. {suggest(rule, RULES)}")
        return rule

    @model_validator(mode="after")
    def _keys_suit_the_source(self) -> Self:
        given = [key for key in SOURCES if getattr(self, key) is not None]
        if len(given) != 1:
            raise InputError(
                f"network has {' and '.join(given) or 'no graph'}. "
                f'Give exactly one of {", ".join(SOURCES)}, such as graph = "ring".'
            )
        if isinstance(self.graph, str):
            allowed = {"rule", "largest_component", *FAMILIES[self.graph].keys}
        else:
            allowed = {"directed"} if self.matrix is not None else {"directed", "rule", "largest_component"}
        for key, value in self:
            if value and key not in {*SOURCES, "agents", *allowed}:
                raise InputError(f"network.{key} = {value!r} does not apply to {self._source}. Remove it.")
        return self

    @model_serializer(mode="wrap")
    def _graph_as_edges(self, dump: SerializerFunctionWrapHandler) -> Any:
        """A graph from Python is saved as its edges, so that the saved experiment stands alone."""
        if not isinstance(self.graph, Graph):
            return dump(self)
        graph = self._whole_graph(seed=0)
        return dump(self.model_copy(update=dict(graph=None, edges=graph.pairs(), directed=graph.directed)))
