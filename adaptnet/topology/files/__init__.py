"""Graph files as people have them. A reader raises ValueError with what is wrong and the mend."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError, suggest
from adaptnet.io.contents import read_text, reading, suffix_of, unreadable_kind
from adaptnet.topology.files.arrays import read_matlab, read_matrix_market, read_numpy
from adaptnet.topology.files.markup import read_gml, read_json, read_with_dictionaries
from adaptnet.topology.files.pajek import read_pajek
from adaptnet.topology.files.request import LAYOUTS, Request
from adaptnet.topology.files.text import read_table
from adaptnet.topology.files.weights import without_zero_weights
from adaptnet.topology.files.xml import read_xml
from adaptnet.topology.graph import Graph, Reading

READERS = {
    "graphml": read_xml,
    "gml": read_gml,
    "gexf": read_xml,
    "json": read_json,
    "pajek": read_pajek,
    "matrix-market": read_matrix_market,
    "matlab": read_matlab,
    "numpy": read_numpy,
    "networkx": read_with_dictionaries,
}
SUFFIXES = {
    ".graphml": "graphml",
    ".xml": "graphml",
    ".gml": "gml",
    ".gexf": "gexf",
    ".json": "json",
    ".net": "pajek",
    ".paj": "pajek",
    ".mtx": "matrix-market",
    ".mat": "matlab",
    ".npy": "numpy",
    ".npz": "numpy",
}
# How text begins that is no table, whatever its suffix. Those without a reader are refused by these names.
SIGNATURES = {
    "matrix-market": r"(?mi)^%%MatrixMarket",
    "pajek": r"(?mi)^\*Vertices\s+\d",
    "gml": r"(?m)^\s*graph\s*\[",
    "graphml": r"\A\s*<(\?xml|graphml|gexf)",
    "json": r'\A\s*(\[\s*\[|\{\s*")',
    "networkx": r"(?m)^\S+ \S+ \{('.*)?\}\s*$",
    "in SNDlib's native format": r"\A\?SNDlib",
    "a Graphviz file": r"(?m)^\s*(strict\s+)?(di)?graph\b[^\n,;]*\{",
    "in the DIMACS format": r"(?m)^p (edge|sp|col|max|min) \d+ \d+",
    "a UCINET DL file": r"(?i)\Adl\s+n\s*=",
}
FORMATS = (*LAYOUTS, *READERS)
HOLD_ARRAYS = ("matlab", "numpy", "json")
FOR_TABLES = ("ends", "header", "separator", "sheet")


def read_graph(path: Path, directed: bool | None = None, **settings: Any) -> Graph:
    """The graph in a file. The other arguments are those of a Request."""
    request = Request(Path(path), directed, **settings)
    if request.format not in (None, *FORMATS):
        raise InputError(
            f"network.format = {request.format!r} is not a format. {suggest(str(request.format), FORMATS)}"
        )
    with reading(f"network.{'matrix' if request.wants_matrix else 'file'} = {str(path)!r}"):
        kind = _kind(request)
        _require_fitting(request, kind)
        graph = without_zero_weights(READERS[kind](request) if kind else read_table(request), request)
    if directed is not None:
        graph = graph.with_direction(directed)
    found = graph.reading or Reading(str(kind))
    return replace(graph, reading=found._replace(agents=graph.agents, edges=int(graph.edges)))


def _kind(request: Request) -> str | None:
    """The reader's name, or None for a table."""
    suffix = suffix_of(request.path)
    kind = request.format if request.format in READERS else SUFFIXES.get(suffix)
    if request.format in LAYOUTS:
        return kind if kind in HOLD_ARRAYS else None
    if kind or suffix == ".xlsx":
        return kind
    if not (kind := unreadable_kind(request.path)):
        start = read_text(request.path)[:5000]
        kind = next((name for name, pattern in SIGNATURES.items() if re.search(pattern, start)), None)
    if kind and kind not in READERS:
        raise ValueError(
            f"it is {kind}, which is not read. Save the graph as GraphML, or as a CSV file of its edges"
        )
    return kind


def _require_fitting(request: Request, kind: str | None) -> None:
    if request.variable and kind not in ("matlab", "numpy"):
        raise ValueError("only MATLAB and NumPy files hold variables. Remove network.variable")
    if request.radius and (request.layout != "positions" or kind not in (None, *HOLD_ARRAYS)):
        raise ValueError("network.radius applies only to a table of positions. Remove it")
    if kind and (given := [key for key in FOR_TABLES if getattr(request, key) is not None]):
        raise ValueError(f"network.{given[0]} applies only to a table. Remove it")
