"""How each of an experiment's files was read: for the summary, and in one line for its user."""

from pathlib import Path
from typing import Any

from adaptnet.experiment.datasets.dataset import Dataset, Part
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.topology.graph import Graph

MOST_NAMED = 12  # features


def files_read(experiment: Experiment, graph: Graph, dataset: Dataset | None = None) -> list[dict[str, Any]]:
    network = [_of_graph(path, experiment, graph)] if (path := experiment.network.path) else []
    parts = dataset.parts if dataset else []
    return network + [_of_table(part.path, part) for part in parts if part.path]


def _of_graph(path: Path, experiment: Experiment, graph: Graph) -> dict[str, Any]:
    reading = graph.reading
    assert reading
    values = [value for _, value in [*experiment.links, *(experiment.clock or ())]]
    used = [
        str(value["attribute"]).casefold()
        for value in values
        if isinstance(value, dict) and "attribute" in value
    ]
    notes = list(reading.notes)
    if reading.weight and (reading.zeros or experiment.network.matrix is not None):
        used += [reading.weight.casefold(), "weight"]
    if reading.zeros:
        notes.append(f"{reading.zeros:,} pairs with zero in {reading.weight!r} have no link")
    columns = graph.records.columns if graph.records else {}
    unused = [name for name in columns if name.casefold() not in used]
    if reading.layout.startswith("a matrix") and unused and (columns["weight"] == 1).all():
        unused = []
    counts = dict(agents=reading.agents, edges=reading.edges)
    size = f"{reading.agents:,} agents, {reading.edges:,} {'directed ' if graph.directed else ''}edges"
    return _entry(path, reading.layout, counts, size, [*reading.unused, *unused], notes)


def _of_table(path: Path, part: Part) -> dict[str, Any]:
    examples = part.examples
    counts = dict(rows=len(examples.y), features=len(examples.features))
    notes = [f"the title {title!r} is skipped" for title in part.titles] + ([part.note] if part.note else [])
    if dropped := len(examples.is_complete) - len(examples.y):
        notes.append(f"{dropped:,} more rows lack a value and are dropped")
    if counts["features"] <= MOST_NAMED:
        notes.append(f"the features are {', '.join(map(repr, examples.features))}")
    size = f"{counts['rows']:,} rows, {counts['features']:,} features, the target {examples.target!r}"
    return _entry(path, part.layout, counts, size, examples.unused, notes)


def _entry(
    path: Path, layout: str, counts: dict[str, int], size: str, unused: list[str], notes: list[str]
) -> dict[str, Any]:
    left_out = [f"columns not used: {', '.join(map(repr, unused))}"] if unused else []
    line = "; ".join([f"Read {path.name} as {layout}: {size}", *notes, *left_out]) + "."
    return dict(file=path.name, layout=layout, **counts, unused_columns=unused, notes=notes, line=line)
