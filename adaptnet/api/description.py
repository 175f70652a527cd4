"""What a network is like, before anything is learnt on it. It need not be connected."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.table import Table
from scipy.sparse import csc_array

from adaptnet.api.step_size import with_best_steps
from adaptnet.display.figures.saving import save_figures
from adaptnet.display.tables.network import network_facts, network_table
from adaptnet.errors import InputError
from adaptnet.experiment.file import load_experiment
from adaptnet.experiment.problem import resolve
from adaptnet.experiment.readings import files_read
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.network.own_matrix import matrix_of
from adaptnet.experiment.settings.network.section import Network
from adaptnet.experiment.settings.sweep import assign
from adaptnet.io.folders import claim_folder, write_json
from adaptnet.topology.graph import Graph
from adaptnet.topology.groups import bottleneck
from adaptnet.topology.neighbours import effective_neighbours
from adaptnet.topology.rules import RULES, apply_rule
from adaptnet.topology.spectrum import perron, slem

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Description:
    """A network's `summary`, to print, plot or save."""

    summary: dict[str, Any]
    graph: Graph

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the network, at its own coordinates if it has them."""
        from adaptnet.display.figures.network import draw_network
        from adaptnet.display.figures.style import new_axes

        ax = ax or new_axes()
        draw_network(self.graph, ax)
        return ax

    def save(self, folder: str | Path) -> Path:
        """Write `graph.json` and `network.png` into a folder that is new or empty."""
        from adaptnet.display.figures.network import network_figure

        folder = claim_folder(folder)
        write_json(folder / "graph.json", self.summary, indent=None)
        save_figures([("network", network_figure(self.graph))], folder, "png")
        return folder

    def __rich__(self) -> Table:
        return network_table(self.summary)

    def __repr__(self) -> str:
        facts = [f"{name:<14} {value}" for name, value in network_facts(self.summary).items()]
        return "\n".join([*(file["line"] for file in self.summary["files"]), *facts])


def describe(
    source: Network | Experiment | str | Path, overrides: Mapping[str, Any] | None = None
) -> Description:
    """Size, degrees, components, spectral gap, Perron vector and groups.

    `source` is a network, an experiment, or the path of an experiment (.toml) or of a graph file.
    `overrides` apply to a path: {"network.radius": 6}.
    """
    experiment = _as_experiment(source, overrides or {})
    graph = experiment.network.whole_graph(experiment.seed)
    components, _ = graph.components(strong=False)
    strong_components, _ = graph.components()
    A = _weights(experiment, graph, strong_components == 1) if components == 1 else None
    modulus = 1.0 if A is None else slem(A)
    is_fixed = not graph.phases and experiment.network.rule != "gossip"
    degrees = graph.links.sum(axis=0)
    summary = {
        "agents": graph.agents,
        "edges": int(graph.edges),
        "directed": bool(graph.directed),
        "components": int(components),
        "slem": modulus,
        "spectral_gap": None if modulus is None else 1 - modulus,
        "effective_neighbours": effective_neighbours(A) if A is not None and is_fixed else None,
        "perron": perron(A).tolist() if A is not None and strong_components == 1 else None,
        "labels": graph.labels.tolist(),
        "degrees": {"min": int(degrees.min()), "mean": float(degrees.mean()), "max": int(degrees.max())},
        "strong_components": int(strong_components),
        "largest_component": int(graph.in_largest_component().sum()),
        "groups": None,
        "files": files_read(experiment, graph),
    }
    if graph.groups is not None:
        # A graph in parts has no weights, and its groups no conductance that would need them.
        summary["groups"] = [one._asdict() for one in bottleneck(graph, graph.links if A is None else A)]
    return Description(summary, graph)


def _as_experiment(source: object, overrides: Mapping[str, Any]) -> Experiment:
    if isinstance(source, str | Path):
        if Path(source).suffix.lower() == ".toml":
            return load_experiment(source, overrides)
        values: dict[str, Any] = {"network": {} if "network.matrix" in overrides else {"file": source}}
        for key, value in overrides.items():
            assign(values, key, value)
        return Experiment(**values)
    if overrides:
        raise InputError("overrides apply only to a file. Change the network or the experiment itself.")
    if isinstance(source, Experiment):
        return source
    values = {"network": source if isinstance(source, Network) else Network(source)}
    return Experiment(**values)


def _weights(experiment: Experiment, graph: Graph, can_run: bool) -> csc_array:
    """A, also for networks that a run would refuse."""
    network = experiment.network
    rule = RULES.get(network.rule or "averaging")
    if network.matrix is not None and network.own_weights is None:
        return matrix_of(graph)
    if not can_run and rule and rule.allows_directed and not rule.needs:
        return apply_rule(network.rule or "averaging", graph)
    return resolve(with_best_steps(experiment)).A if rule and rule.needs else network.build(experiment.seed).A
