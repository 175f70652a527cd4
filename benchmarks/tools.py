"""Readers, sweeps and reports: through the API, and as whole processes."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io
from sklearn.datasets import dump_svmlight_file

import adaptnet as an
from benchmarks import measure
from benchmarks.matrix import near
from benchmarks.measure import experiment_file, figure, seconds, section, whole_process, whole_run

EXAMPLES = Path(__file__).parents[1] / "examples"
GRAPH_WRITERS = {
    "edges": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="edges"))),
    "mtx": lambda graph, path: io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
    "mat": lambda graph, path: io.savemat(path, {"A": nx.to_scipy_sparse_array(graph, dtype=float)}),
}
TABLE_WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "npy": lambda table, path: np.save(path, table.to_numpy()),
    "libsvm": lambda table, path: dump_svmlight_file(table.iloc[:, :-1], table.iloc[:, -1], str(path)),
}


@dataclass
class Timing:
    case: str
    api: float
    seconds: float
    peak: float
    HEADER = "| case | API, s | whole CLI, s | peak MiB |\n|---|---|---|---|"

    def __str__(self):
        return f"| {self.case} | {figure(self.api)} | {figure(self.seconds)} | {figure(self.peak)} |"


@section
def readers():
    graph = nx.connected_watts_strogatz_graph(near(10_000), 6, 0.2, seed=measure.SEED)
    table = pd.DataFrame(
        np.random.default_rng(measure.SEED).normal(size=(near(100_000), 12)).round(4)
    ).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in GRAPH_WRITERS.items():
            write(graph, path := Path(folder, f"graph.{suffix}"))
            whole = whole_process("graph", path, "--out", Path(folder, suffix))
            yield Timing(f"`graph`, {len(graph):,} agents, .{suffix}", seconds(an.describe, path), *whole)
        for suffix, write in TABLE_WRITERS.items():
            write(table, path := Path(folder, f"table.{suffix}"))
            settings = dict(network=dict(graph="ring"), data=dict(file=str(path)))
            api = seconds(an.predict, an.Experiment(**settings))
            yield Timing(
                f"`theory`, {len(table):,} x 12, .{suffix}", api, *whole_run(settings, command="theory")
            )


@section
def studies():
    with tempfile.TemporaryDirectory() as folder:
        study, out = EXAMPLES / "topologies.toml", Path(folder, "sweep")
        yield Timing(
            "`sweep`, 8 x 3 x 3",
            seconds(an.sweep, an.load_experiment(study)),
            *whole_process("sweep", study, "--out", out),
        )
        yield Timing("its `report`", seconds(an.report, out), *whole_process("report", out))
    for agents, trials in [(20, 100), (10_000, 1)]:
        with experiment_file(dict(trials=trials, network=dict(graph="geometric", agents=agents))) as path:
            an.run(an.load_experiment(path), an.Local(), out=(out := path.with_name("out")))
            yield Timing(f"`report`, N={agents:,}", seconds(an.report, out), *whole_process("report", out))
