"""What a network is like, before anything is learnt on it. It need not be connected."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table
from rich.text import Text
from scipy.sparse import csc_array

from adaptnet.analysis.display.table import counted
from adaptnet.errors import InputError
from adaptnet.folders import claim_folder, written_whole
from adaptnet.problem import resolve
from adaptnet.settings.experiment import Experiment
from adaptnet.settings.file import assign, load_experiment
from adaptnet.settings.network import Network
from adaptnet.settings.own_matrix import matrix_of
from adaptnet.settings.readings import files_read
from adaptnet.topology.graph import Graph
from adaptnet.topology.groups import bottleneck
from adaptnet.topology.rules import RULES, apply_rule
from adaptnet.topology.spectrum import perron, slem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_GROUPS_NAMED = 8


@dataclass(frozen=True, repr=False, eq=False)
class Description:
    """A network's `summary`, to print, plot or save."""

    summary: dict[str, Any]
    graph: Graph

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the network, at its own coordinates if it has them."""
        from adaptnet.analysis.display.drawing import draw_network

        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(layout="constrained").subplots()
        draw_network(self.graph, ax)
        return ax

    def save(self, folder: str | Path) -> Path:
        """Write `graph.json` and `network.png` into a folder that is new or empty."""
        from matplotlib.figure import Figure

        folder = claim_folder(folder)
        with written_whole(folder / "graph.json") as path:
            path.write_text(json.dumps(self.summary, allow_nan=False) + "\n")
        with written_whole(folder / "network.png") as path:
            figure = Figure(figsize=(8, 6.5), dpi=150)
            self.plot(figure.add_axes((0.02, 0.04, 0.96, 0.94)))
            figure.savefig(path, format="png")
        return folder

    def __rich__(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for name, value in _lines(self.summary).items():
            table.add_row(Text(name, "bold"), Text(value))
        return table

    def __repr__(self) -> str:
        facts = [f"{name:<14} {value}" for name, value in _lines(self.summary).items()]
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
    (components, _), (strong_components, _) = graph.components(strong=False), graph.components()
    A = _weights(experiment, graph, strong_components == 1) if components == 1 else None
    modulus = 1.0 if A is None else slem(A)
    degrees = graph.links.sum(axis=0)
    summary = {
        "agents": graph.agents,
        "edges": int(graph.edges),
        "directed": bool(graph.directed),
        "components": int(components),
        "slem": modulus,
        "spectral_gap": None if modulus is None else 1 - modulus,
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
    if network.matrix is not None:
        return matrix_of(graph)
    if not can_run and rule and rule.allows_directed and not rule.needs:
        return apply_rule(network.rule or "averaging", graph)
    return resolve(experiment).A if rule and rule.needs else network.build(experiment.seed).A


def _lines(summary: dict[str, Any]) -> dict[str, str]:
    lines = {
        "agents": f"{summary['agents']:,}",
        "edges": f"{summary['edges']:,}, {'directed' if summary['directed'] else 'undirected'}",
        "in-degree" if summary["directed"] else "degree": "{min:,} to {max:,}, mean {mean:.2f}".format(
            **summary["degrees"]
        ),
        "components": f"{summary['components']:,}",
        "spectral gap": "out of the solvers' reach",
    }
    if summary["slem"] is not None:
        lines["spectral gap"] = f"{summary['spectral_gap']:.4g} (SLEM {summary['slem']:.10g})"
    if (p := summary["perron"]) is None:
        lines["Perron vector"] = (
            f"none: the network is not {'strongly ' * summary['directed']}connected. "
            f"network.largest_component = true keeps {summary['largest_component']:,} of its agents"
        )
    elif np.allclose(p, p[0], rtol=1e-9, atol=0):
        lines["Perron vector"] = f"uniform, {p[0]:.4g}"
    else:
        least, most = (f"{p[k]:.4g} (agent {summary['labels'][k]})" for k in (np.argmin(p), np.argmax(p)))
        lines["Perron vector"] = f"{least} to {most}"
    groups = sorted(summary["groups"] or [], key=lambda group: group["conductance"] or 0)
    if groups:
        lines["groups"] = f"{len(groups):,}, from the narrowest bottleneck"
    for group in groups[:MOST_GROUPS_NAMED]:
        conductance = "" if group["conductance"] is None else f", conductance {group['conductance']:.4g}"
        lines[f"  {group['group']}"] = (
            f"{counted(group['size'], 'agent')}, {counted(group['edges_leaving'], 'edge')} leaving{conductance}"
        )
    return lines
