"""Products of a network's sparse matrices, and of each agent's small blocks, with vectors (agent, m, column)."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.costs.modes import adjoint
from adaptnet.budget import PER_CALL, spend
from adaptnet.machine import cores

THREAD_ENTRIES = 1_000_000  # of a matrix: with fewer, a thread takes longer to start than it saves


class SplitMatrix:
    """Some of its rows for each core. SciPy's product lets go of the GIL."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.nnz = matrix.nnz
        self.dtype = matrix.dtype
        count = min(cores(), matrix.nnz // THREAD_ENTRIES)
        cuts = np.linspace(0, matrix.shape[0], count + 1, dtype=int)
        self.parts = [matrix[first:stop] for first, stop in pairwise(cuts)] if count > 1 else [matrix]

    def __matmul__(self, x: np.ndarray) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0] @ x
        with ThreadPoolExecutor(len(self.parts)) as pool:
            return np.concatenate(list(pool.map(lambda part: part @ x, self.parts)))


def each(blocks: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Every agent's block times its own part of x."""
    return blocks * x if blocks.shape[-1] == 1 else blocks @ x


def mixed(matrix: sparse.sparray | SplitMatrix, x: np.ndarray) -> np.ndarray:
    """A real matrix times x, along the agents."""
    spend(x[0].nbytes * 6 * (matrix.nnz + 15 * len(x)) + PER_CALL)
    return (matrix @ x.reshape(len(x), -1).view(x.real.dtype)).view(x.dtype).reshape(x.shape)


def power_of(blocks: np.ndarray, exponent: float) -> np.ndarray:
    """Of positive semidefinite blocks."""
    if blocks.shape[-1] == 1:
        return abs(blocks) ** exponent
    values, U = np.linalg.eigh(blocks)
    return (U * abs(values[..., None, :]) ** exponent) @ adjoint(U)


def between(left: np.ndarray, A: sparse.csr_array, right: np.ndarray) -> sparse.csr_array:
    """diag(left) A diag(right). It shares A's indices."""
    data = np.repeat(left, np.diff(A.indptr))
    data *= A.data
    data *= right[A.indices]
    return sparse.csr_array((data, A.indices, A.indptr), A.shape)


class BlockProduct(NamedTuple):
    """x -> sides matrix sides x + own x. Blocks of 1 x 1 are folded into the matrix."""

    matrix: SplitMatrix
    sides: np.ndarray | None
    own: np.ndarray | None

    def times(self, x: np.ndarray) -> np.ndarray:
        y = mixed(self.matrix, x) if self.sides is None else self.sides @ mixed(self.matrix, self.sides @ x)
        return y if self.own is None else y + self.own @ x
