"""Graph files as people have them. A reader raises ValueError with what is wrong and the mend."""

from dataclasses import replace
from pathlib import Path

from adaptnet.errors import InputError, suggest
from adaptnet.topology.files.arrays import read_matlab, read_matrix_market, read_numpy
from adaptnet.topology.files.coordinates import coordinates
from adaptnet.topology.files.markup import read_gexf, read_gml, read_graphml, read_node_link
from adaptnet.topology.files.pajek import read_pajek
from adaptnet.topology.files.request import Request
from adaptnet.topology.files.text import read_text_table
from adaptnet.topology.graph import Graph

READERS = {
    "graphml": read_graphml,
    "gml": read_gml,
    "gexf": read_gexf,
    "json": read_node_link,
    "pajek": read_pajek,
    "matrix-market": read_matrix_market,
    "matlab": read_matlab,
    "numpy": read_numpy,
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
LAYOUTS = ("edges", "adjacency", "positions")  # what a table or an array may hold
FORMATS = (*LAYOUTS, *READERS)

# Tables go by any suffix, so other formats must be named or they would be misread as one.
UNREADABLE = {".bz2", ".dot", ".gv", ".gz", ".xls", ".xlsx", ".zip"}


def read_graph(
    path: Path,
    directed: bool | None = None,
    format: str | None = None,
    radius: float | None = None,
    variable: str | None = None,
) -> Graph:
    """The graph in a file. The other arguments are the settings of [network] that decide how to read it."""
    if format not in (None, *FORMATS):
        raise InputError(f"network.format = {format!r} is not a format. {suggest(str(format), FORMATS)}")
    try:
        graph = _read(Request(Path(path), directed, format, radius, variable))
    except FileNotFoundError:
        problem = "there is no such file. Check the path, which is relative to the experiment file"
    except OSError as error:
        problem = f"it cannot be opened ({error.strerror}). Name a file that you can read"
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text. Save it as UTF-8"
    except ValueError as error:
        problem = str(error)
    else:
        if graph.positions is None:
            graph = replace(graph, positions=coordinates(graph.attributes))
        return graph if directed is None else graph.with_direction(directed)
    raise InputError(f"network.file = {str(path)!r}: {problem}.")


def _read(request: Request) -> Graph:
    suffix = request.path.suffix.lower()
    if suffix in UNREADABLE and not request.format:
        raise ValueError(f"{suffix} files cannot be read. Unpack it, or save the graph as GraphML or CSV")
    kind = request.format if request.format in READERS else SUFFIXES.get(suffix)
    is_array = kind in ("matlab", "numpy")
    if request.format in LAYOUTS and not is_array:
        kind = None
    if request.variable and not is_array:
        raise ValueError("only MATLAB and NumPy files hold variables. Remove network.variable")
    if request.radius and (request.layout != "positions" or (kind and not is_array)):
        raise ValueError("network.radius applies only to a table of positions. Remove it")
    return READERS[kind](request) if kind else read_text_table(request)
