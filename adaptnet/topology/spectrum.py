"""The Perron vector: how much say each agent has in what the network learns."""

import numpy as np
from scipy.sparse import csc_array, csgraph, csr_array, diags_array
from scipy.sparse.linalg import splu

MOST_DENSE_AGENTS = 500


def perron(A: csc_array) -> np.ndarray:
    """p with A p = p and sum(p) = 1, for an irreducible A whose columns sum to one.

    Every route solves the balance sum_k a_lk p_k = p_l sum_k a_kl over k != l. Leaving the diagonal out
    avoids 1 - a_kk, which loses the digits of weak links.
    """
    W = csr_array(A - diags_array(A.diagonal()))
    W.sort_indices()
    if np.allclose(W.sum(axis=0), W.sum(axis=1), rtol=1e-15, atol=0):  # doubly stochastic
        p = np.ones(A.shape[0])
    elif (balanced := _detailed_balance(W)) is not None:
        p = balanced
    elif A.shape[0] <= MOST_DENSE_AGENTS:
        p = _eliminate(W.toarray())
    else:
        p, settled = _iterate(W)
        if not settled:
            p = _factorise(W, pinned=int(p.argmax()))
    return p / p.sum()


def _detailed_balance(W: csr_array) -> np.ndarray | None:
    """If A is reversible, a_lk p_k = a_kl p_l fixes p along a spanning tree. Otherwise None."""
    back = W.T.tocsr()
    if not (np.array_equal(W.indptr, back.indptr) and np.array_equal(W.indices, back.indices)):
        return None
    l, k = W.nonzero()
    step = np.log(W.data) - np.log(back.data)  # log(p_l / p_k), since products of ratios overflow

    _, ancestor = csgraph.breadth_first_order(W, 0)
    ancestor[0] = 0
    in_tree = ancestor[l] == k
    log_p = np.zeros(W.shape[0])
    log_p[l[in_tree]] = step[in_tree]
    while ancestor.any():  # each pass doubles the stretch summed towards the root
        log_p += log_p[ancestor]
        ancestor = ancestor[ancestor]

    reversible = np.allclose(log_p[l], log_p[k] + step, rtol=1e-14, atol=1e-12)
    return np.exp(log_p - log_p.max()) if reversible else None


def _eliminate(W: np.ndarray) -> np.ndarray:
    """Grassmann, Taksar and Heyman's elimination. It never subtracts, so weak links keep their digits."""
    for k in range(len(W) - 1, 0, -1):
        W[k, :k] /= W[:k, k].sum()
        W[:k, :k] += np.outer(W[:k, k], W[k, :k])
    p = np.ones(len(W))
    for k in range(1, len(W)):
        p[k] = (W[k, :k] * p[:k]).sum()
        p[: k + 1] /= p[: k + 1].sum()  # or a steep p would overflow
    return p


def _iterate(W: csr_array) -> tuple[np.ndarray, bool]:
    """Power iteration, and whether it settled. It suits fast-mixing graphs, whose factors would be dense.

    On a slow-mixing graph the iterate stands almost still while it is wrong. So two starts must meet.
    """
    given = W.sum(axis=0)[:, None]
    p = np.random.default_rng(0).random((W.shape[0], 2))
    gap = np.inf
    while True:
        for _ in range(50):
            p = 0.2 * p + 0.8 * (W @ p) / given  # keeping a share damps oscillation
        p /= [p[:, 0].sum(), p[:, 1].sum()]
        previous, gap = gap, abs(p[:, 0] - p[:, 1]).sum()
        if gap < 1e-14 or gap > 0.8 * previous:
            return p[:, 0], gap < 1e-13


def _factorise(W: csr_array, pinned: int) -> np.ndarray:
    """Sparse LU with one entry of p held at 1. Holding a large one keeps the system well conditioned."""
    laplacian = (diags_array(W.sum(axis=0)) - W).tocsc()
    rest = np.delete(np.arange(W.shape[0]), pinned)
    factors = splu(laplacian[rest][:, rest])
    precise = W.astype(np.longdouble)
    p = np.zeros(W.shape[0])
    p[pinned] = 1
    for _ in range(4):  # later passes win back the digits that slow mixing costs
        imbalance = precise @ p - precise.sum(axis=0) * p
        p[rest] += factors.solve(imbalance[rest].astype(float))
    return p
