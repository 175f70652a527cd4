"""The Perron vector, which is each agent's say in what is learnt, and the SLEM, which is how slowly it spreads."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csc_array, csgraph, csr_array, diags_array, eye_array
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs, splu

from adaptnet.topology.lanczos import Operator, lanczos

MOST_DENSE_AGENTS = 500
MOST_DENSE_AS_LAST_RESORT = 2500
MOST_WORK = 1e10  # matrix entries that an iteration may visit: some tens of seconds
SHIFT = 1 + 1e-12  # just outside the spectrum


def perron(A: csc_array) -> np.ndarray:
    """p with A p = p and sum(p) = 1, for an irreducible A whose columns sum to one.

    Every route solves the balance sum_k a_lk p_k = p_l sum_k a_kl over k != l. Leaving the diagonal out
    avoids 1 - a_kk, which loses the digits of weak links.
    """
    links = A - diags_array(A.diagonal(), format="csc")
    if np.allclose(links.sum(axis=0), links.sum(axis=1), rtol=1e-15, atol=0):  # doubly stochastic
        return np.full(A.shape[0], 1 / A.shape[0])
    W = csr_array(links)
    W.sort_indices()
    if W.min() < 0:
        p = _factorise(W, pinned=0)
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
        previous = gap
        gap = float(abs(p[:, 0] - p[:, 1]).sum())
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


def slem(A: csc_array) -> float | None:
    """The second-largest eigenvalue modulus of A, whose columns sum to one. None if it is out of reach."""
    A = csc_array(A, copy=True)
    A.eliminate_zeros()
    if csgraph.connected_components(A, connection="weak")[0] > 1:
        return 1.0
    if A.shape[0] == 1:
        return 0.0
    if A.min() < 0:  # then nothing keeps the other eigenvalues inside the unit circle
        return _dense_slem(A) if A.shape[0] <= MOST_DENSE_AS_LAST_RESORT else _arnoldi_slem(A)
    p = _detailed_balance(csr_array(A - diags_array(A.diagonal())).sorted_indices())
    if p is not None:  # A is similar to a symmetric matrix, whose first eigenvector is sqrt(p)
        value = _symmetric_slem(csr_array((A * A.T).sqrt()), np.sqrt(p / p.sum()))
    elif A.shape[0] <= MOST_DENSE_AGENTS:
        value = _dense_slem(A)
    else:
        value = _slem_near_one(A) or _arnoldi_slem(A)
    if value is None:
        return _dense_slem(A) if A.shape[0] <= MOST_DENSE_AS_LAST_RESORT else None
    return min(value, 1.0)


def _dense_slem(A: csc_array) -> float:
    moduli = np.sort(abs(np.linalg.eigvals(A.toarray())))
    return min(float(moduli[:-1].max(initial=0)), 1.0)


def _symmetric_slem(S: csr_array, first: np.ndarray) -> float | None:
    """Lanczos's iteration on S. On a long, thin graph it would crawl, so there it runs on 1 / (1 - S^2)."""
    if len(first) <= MOST_DENSE_AGENTS:
        return float(abs(np.linalg.eigvalsh(S.toarray())[:-1]).max())
    steps = int(min(MOST_WORK / (S.nnz + 5 * len(first)), 20_000))
    if not _is_thin(S):
        return _second_radius(S.dot, first, steps, float)
    identity = SHIFT * eye_array(len(first))
    below = splu(csc_array(identity - S))
    above = splu(csc_array(identity + S))
    return _second_radius(
        lambda x: (below.solve(x) + above.solve(x)) / (2 * SHIFT),
        first,
        steps // 10,
        lambda radius: np.sqrt(max(SHIFT**2 - 1 / radius, 0)),
    )


def _is_thin(A: csr_array | csc_array) -> bool:
    """Whether the agents can be lined up with short links only, which makes A cheap to factorise."""
    rank = np.argsort(csgraph.reverse_cuthill_mckee(A))
    l, k = A.nonzero()
    band = float(abs(rank[l] - rank[k]).max())
    return 10 * band < len(rank) and len(rank) * band**2 < MOST_WORK


def _second_radius(
    apply: Operator, first: np.ndarray, steps: int, as_slem: Callable[[float], float]
) -> float | None:
    """`as_slem` of a symmetric operator's spectral radius, leaving out its eigenvector `first`."""

    def deflated(x: np.ndarray) -> np.ndarray:
        return x - (first @ x) * first

    start = deflated(np.random.default_rng(0).standard_normal(len(first)))
    value = 0.0
    change = 1.0
    next_look = 20
    for step, found in zip(range(1, steps + 1), lanczos(lambda x: deflated(apply(deflated(x))), start)):
        if step == next_look or found.is_complete:
            previous = value
            value = float(as_slem(found.ends().radius))
            change = abs(value - previous)
            next_look = step + max(20, step // 4)
            if found.is_complete or change < 1e-7 * (1 - value) + 1e-15:
                return value
    return value if change < 1e-3 * (1 - value) else None


def _slem_near_one(A: csc_array) -> float | None:
    """The SLEM of a thin directed graph, if it can be proved to be among the eigenvalues nearest to 1.

    With self-weights of at least d, Gershgorin's discs give |z|^2 <= 1 - |z - 1|^2 d / (1 - d) for the rest.
    """
    if not _is_thin(A):
        return None
    d = A.diagonal().min()
    for count in (6, 40):
        try:
            near = eigs(A, count, sigma=1 + 1e-6, v0=_start(A), maxiter=20, return_eigenvectors=False)
        except ArpackError:
            return None
        value = float(np.sort(abs(near))[-2])
        if value**2 >= 1 - abs(near - 1).max() ** 2 * d / (1 - d):
            return value
    return None


def _arnoldi_slem(A: csc_array, power: int = 16, basis: int = 40) -> float | None:
    """Arnoldi's iteration on vectors that sum to zero. A power of A spreads out the crowded moduli."""

    def apply(x: np.ndarray) -> np.ndarray:
        for _ in range(power):
            x = A @ x
            x -= x.mean()
        return x

    restarts = int(np.clip(MOST_WORK / (power * basis * (A.nnz + 5 * A.shape[0])), 1, 100))
    operator = LinearOperator(A.shape, apply, dtype=float)
    try:
        top = eigs(
            operator, 4, ncv=basis, v0=_start(A), maxiter=restarts, tol=1e-8, return_eigenvectors=False
        )
    except ArpackError:
        return None
    return float(abs(top).max() ** (1 / power))


def _start(A: csc_array) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(A.shape[0])
