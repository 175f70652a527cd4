"""What a user's own combination matrix must satisfy. Every message names the setting that holds it."""

import reprlib
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csgraph, issparse

from adaptnet.errors import InputError
from adaptnet.topology.spectrum import perron, slem

TOLERANCE = 1e-6  # single precision passes
ROUNDING = 0.02  # what a few weights of two decimals can lose


def combination_matrix(values: Any, setting: str) -> csc_array:
    """A, from nested lists, a NumPy or sparse array, or the table that `as_plain_data` makes."""
    A = square(values, setting)
    entries = A.tocoo()
    if (bad := np.flatnonzero(~np.isfinite(entries.data))).size:
        l = entries.row[bad[0]]
        k = entries.col[bad[0]]
        weight = entries.data[bad[0]]
        raise InputError(f"{setting}[{l}][{k}] = {weight:g}: a weight must be finite.")

    sums = np.bincount(entries.col, entries.data, minlength=A.shape[0])
    k = abs(sums - 1).argmax()
    if abs(sums[k] - 1) > TOLERANCE:
        raise InputError(f"{setting}: column {k} sums to {sums[k]:.9g}, not 1. {_mend(A, sums)}")
    # A leak of 1e-7 a round would bias a long run. Columns that are already right keep their bits.
    A.data /= np.where(abs(sums - 1) > 1e-14, sums, 1)[entries.col]
    return A


def sums_to_one(A: csc_array) -> bool:
    """Whether the columns do, but for what rounding to three decimals can lose."""
    return bool((abs(A.sum(axis=0) - 1) <= np.minimum(5e-4 * np.diff(A.indptr), ROUNDING) + 1e-12).all())


def unrounded(A: csc_array) -> tuple[csc_array, float]:
    """The weights rescaled if they were rounded, and the largest error in a sum that this mended."""
    error = float(abs(A.sum(axis=0) - 1).max())
    if error <= TOLERANCE or not sums_to_one(A) or (A.data < 0).any():
        return A, 0.0
    if (A != A.T).nnz == 0:  # scaling both sides keeps it symmetric, which several strategies need
        scale = np.ones(A.shape[0])
        l, k = A.tocoo().coords
        for _ in range(200):
            scale = np.sqrt(scale / (A @ scale))
        A = csc_array((A.data * (scale[l] * scale[k]), A.indices, A.indptr), A.shape)
    return csc_array(A / A.sum(axis=0)), error


def require_primitive(A: csc_array, setting: str) -> None:
    """Refuse a matrix under which the agents would never agree."""
    links = A != 0
    parts, part = csgraph.connected_components(links, connection="strong")
    if parts > 1:
        raise InputError(
            f"{setting} is reducible: it is not strongly connected but falls into {parts} parts, and agents "
            f"0 and {(part != part[0]).argmax()} do not hear each other both ways. "
            "Add weights that join the parts."
        )
    if (period := _period(links)) > 1:
        raise InputError(
            f"{setting} is periodic, with period {period}: values circle and never mix. "
            "Give at least one agent a weight on itself, on the diagonal."
        )
    if A.min() < 0:
        _require_convergent(A, setting)


def _require_convergent(A: csc_array, setting: str) -> None:
    """With negative weights, links alone no longer ensure it."""
    modulus = slem(A)
    if modulus is None or modulus > 1 - 1e-12:
        found = "could not be shown to settle" if modulus is None else "do not settle"
        raise InputError(
            f"{setting} has negative weights under which repeated combinations {found}. "
            "Every eigenvalue but one must lie inside the unit circle."
        )
    if not (p := perron(A)).min() > 0:
        raise InputError(
            f"{setting} has negative weights that give agent {p.argmin()} no positive say in the result. "
            "Its eigenvector for the eigenvalue one must be positive."
        )


def as_plain_data(values: Any) -> Any:
    """A valid matrix in a form that JSON can hold. A sparse one lists only its entries."""
    if isinstance(values, dict):
        return {key: np.asarray(column).tolist() for key, column in values.items()}
    if not issparse(values):
        return np.asarray(values, dtype=float).tolist()
    entries = values.tocoo()
    return as_plain_data(dict(senders=entries.row, receivers=entries.col, weights=entries.data))


def square(values: Any, setting: str) -> csc_array:
    try:
        array = _from_entries(**values) if isinstance(values, dict) else values
        array = array if issparse(array) else np.asarray(array)
    except TypeError, ValueError:
        array = None
    if array is None or array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{setting} = {reprlib.repr(values)}: it should be N rows of N real numbers, "
            "like [[0.7, 0.4], [0.3, 0.6]]."
        )
    rows, columns = array.shape
    if rows != columns or not rows:
        raise InputError(f"{setting} is {rows} x {columns}. Make it square: a row and a column per agent.")
    A = csc_array(array.astype(float))
    A.sum_duplicates()
    A.eliminate_zeros()
    return A


def _from_entries(senders: list[int], receivers: list[int], weights: list[float]) -> csc_array:
    agents = len(set(receivers))  # every column has an entry
    return csc_array((weights, (senders, receivers)), shape=(agents, agents))


def _mend(A: csc_array, sums: np.ndarray) -> str:
    """The likeliest reason why the columns do not sum to one."""
    column_error = abs(sums - 1).max()
    row_error = abs(A.sum(axis=1) - 1).max()
    if row_error <= TOLERANCE or row_error <= ROUNDING < column_error:
        return "Its rows sum to one instead. Transpose it, as network.transpose does: column k is what agent k gives."
    if column_error <= ROUNDING:
        return "The weights look rounded. Give more digits, or adjust one, as in 0.333, 0.333, 0.334."
    return "Column k holds the weights that agent k gives, so divide each column by its sum."


def _period(links: csc_array) -> int:
    """The greatest common divisor of the cycle lengths of a strongly connected graph."""
    if links.diagonal().any():
        return 1
    hops = csgraph.dijkstra(links, indices=0, unweighted=True).astype(int)
    l, k = links.nonzero()
    return int(np.gcd.reduce(hops[l] + 1 - hops[k]))
