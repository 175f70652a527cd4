"""Shares the agents among parts of equal size, so that few links cross from one part to another."""

from importlib.util import find_spec

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

FEW = 0.02  # of the links: a cut that is not worth improving
METIS_LINKS = 1_000_000  # it needs a second or two for so many
IMBALANCE = 1.05  # every round waits for the largest part


def ranges(agents: int, parts: int) -> np.ndarray:
    return np.arange(agents) * parts // agents


def partition(links: sparse.csr_array, parts: int) -> np.ndarray:
    """Each agent's part. None is empty, and the same graph always gives the same answer."""
    agents = links.shape[0]
    plain = ranges(agents, parts)
    if parts in (1, agents) or (plain_cut := cut(links, plain)) <= FEW * links.nnz:
        return plain
    uses_metis = links.nnz <= METIS_LINKS and find_spec("pymetis")  # some platforms have no build of it
    owner = _by_metis(links, parts) if uses_metis else _by_levels(links, parts)
    sizes = np.bincount(owner, minlength=parts)
    is_even = sizes.min() > 0 and sizes.max() <= np.ceil(IMBALANCE * agents / parts)
    return owner if is_even and cut(links, owner) < plain_cut else plain


def cut(links: sparse.csr_array, owner: np.ndarray) -> int:
    """How many links cross between parts, counting each direction."""
    return int(np.count_nonzero(np.repeat(owner, np.diff(links.indptr)) != owner[links.indices]))


def _by_metis(links: sparse.csr_array, parts: int) -> np.ndarray:
    import pymetis

    both_ways = sparse.csr_array(links + links.T)
    adjacency = pymetis.CSRAdjacency(both_ways.indptr, both_ways.indices)
    # Bisection keeps small parts even, where the k-way method leaves some empty.
    found = pymetis.part_graph(parts, adjacency, recursive=True, options=pymetis.Options(seed=0))
    return np.asarray(found.vertex_part, int)


def _by_levels(links: sparse.csr_array, parts: int) -> np.ndarray:
    """Slices of a breadth-first order: coarser than METIS, but in linear time."""
    owner = np.empty(links.shape[0], int)
    owner[reverse_cuthill_mckee(links, symmetric_mode=True)] = ranges(len(owner), parts)
    return owner
