"""Graph files, by suffix. A reader raises ValueError with what is wrong and the mend."""

import warnings
from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import ParseError

from adaptnet.errors import InputError
from adaptnet.topology.edge_list import read_edge_list
from adaptnet.topology.graph import Graph


def read_graphml(path: Path, directed: bool) -> Graph:
    import networkx as nx

    try:
        with warnings.catch_warnings(action="ignore"):  # about ports and untyped keys, which play no part
            source = nx.read_graphml(path)
    except (ParseError, nx.NetworkXError, LookupError, ValueError) as error:
        raise ValueError(f"it is not valid GraphML ({error}). Export it again") from None
    return Graph.from_networkx(source)


READERS: dict[str, Callable[[Path, bool], Graph]] = {".graphml": read_graphml, ".xml": read_graphml}

# Edge lists go by any suffix, so other formats must be named or they would be misread as one.
UNREADABLE = {
    ".dot",
    ".gexf",
    ".gml",
    ".gz",
    ".json",
    ".mat",
    ".mtx",
    ".net",
    ".npy",
    ".npz",
    ".xlsx",
    ".zip",
}


def read_graph(
    path: Path,
    directed: bool | None = None,
    format: str | None = None,
    radius: float | None = None,
    variable: str | None = None,
) -> Graph:
    """The graph in a file. Where the file states no direction, its edges run one way if `directed`."""
    suffix = path.suffix.lower()
    try:
        if suffix in UNREADABLE:
            raise ValueError(f"{suffix} files cannot be read. Save the graph as GraphML or as an edge list")
        return READERS.get(suffix, read_edge_list)(path, bool(directed))
    except FileNotFoundError:
        problem = "there is no such file. Check the path, which is relative to the experiment file"
    except OSError as error:
        problem = f"it cannot be opened ({error.strerror}). Name a file that you can read"
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text. Save it as UTF-8"
    except ValueError as error:
        problem = str(error)
    raise InputError(f"network.file = {str(path)!r}: {problem}.")
