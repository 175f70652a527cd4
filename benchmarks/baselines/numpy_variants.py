"""The NumPy loop for the other jobs. Each returns (agent updates per second, the last iterates)."""

import time

import numpy as np
from scipy import sparse
from scipy.special import expit

MU = 0.01


def timed(A, dim, trials, rounds, step, dtype=float):
    """Runs `step(combine, w)` on iterates (agent, trial, dim), recording a squared norm in every round."""
    agents, weights = (
        A.shape[0],
        A.T.toarray() if A.shape[0] <= 200 or A.nnz > A.shape[0] ** 2 / 10 else A.T.tocsr(),
    )

    def combine(x):
        return (weights @ x.view(float).reshape(agents, -1)).reshape(agents, trials, -1).view(dtype)

    w, curve, start = np.zeros((agents, trials, dim), dtype), np.empty(rounds), time.perf_counter()
    for i in range(rounds):
        w = step(combine, w)
        error = (dim**-0.5 - w).view(float).ravel()
        curve[i] = error @ error
    return agents * trials * rounds / (time.perf_counter() - start), w


def generator():
    return np.random.Generator(np.random.SFC64(0))


def descent(rng, w):
    """-mu times the least-squares gradient on fresh data."""
    u = rng.standard_normal(w.shape)
    error = np.einsum("ntm,ntm->nt", u, w.shape[-1] ** -0.5 - w) + 0.1 * rng.standard_normal(w.shape[:2])
    return u * (2 * MU * error)[..., None]


def least_squares(A, dim, trials, rounds):
    rng = generator()
    return timed(A, dim, trials, rounds, lambda combine, w: combine(w + descent(rng, w)))


def logistic(A, dim, trials, rounds, rho=0.1):
    rng = generator()

    def step(combine, w):
        x = rng.standard_normal(w.shape) + dim**-0.5  # the label times the features
        return combine((1 - MU * rho) * w + x * (MU * expit(-np.einsum("ntm,ntm->nt", x, w)))[..., None])

    return timed(A, dim, trials, rounds, step)


def table(A, X, y, trials, rounds):
    rng, share = generator(), len(y) // A.shape[0]
    first = share * np.arange(A.shape[0])[:, None]

    def step(combine, w):
        rows = first + rng.integers(share, size=w.shape[:2])
        u = X.take(rows, axis=0)
        return combine(w + u * (2 * MU * (y[rows] - np.einsum("ntm,ntm->nt", u, w)))[..., None])

    return timed(A, X.shape[1], trials, rounds, step)


def lossy(A, dim, trials, rounds, drop=0.3):
    rng, agents, links = generator(), np.arange(A.shape[0]), A.tocoo()
    l, k, a = (values[links.row != links.col] for values in (links.row, links.col, links.data))
    weights = np.zeros((trials, len(agents), len(agents)))
    is_into = (k[:, None] == agents).astype(float)

    def step(_, w):
        weights[:, k, l] = arrived = a * (rng.random((trials, len(a)), np.float32) >= drop)
        weights[:, agents, agents] = 1 - arrived @ is_into
        return np.ascontiguousarray((weights @ (w + descent(rng, w)).swapaxes(0, 1)).swapaxes(0, 1))

    return timed(A, dim, trials, rounds, step)


def gradient_tracking(A, dim, trials, rounds):
    rng, z = generator(), 0

    def step(combine, w):
        nonlocal z
        down = descent(rng, w)
        y = z + down
        z = combine(y) - down
        return combine(w) + y

    return timed(A, dim, trials, rounds, step)


def choco(A, dim, trials, rounds):
    rng, kept, public, mixed = generator(), -(-dim // 4), 0, 0

    def step(combine, w):
        nonlocal public, mixed
        psi = w + descent(rng, w)
        size = abs(change := psi - public)
        update = change * (size >= np.sort(size)[..., -kept, None])
        public, mixed = public + update, mixed + combine(update)
        return psi + kept / dim / 2 * (mixed - public)

    return timed(A, dim, trials, rounds, step)


def adaptive_atc(A, dim, trials, rounds, nu=0.05):
    rng, links, e = generator(), A.tocoo(), 1
    into = sparse.csr_array((np.ones(A.nnz), (links.col, np.arange(A.nnz))))

    def step(_, w):
        nonlocal e
        psi = (w + descent(rng, w))[links.row]
        gap = psi - w[links.col]
        e = (1 - nu) * e + nu * np.einsum("ltm,ltm->lt", gap, gap)
        return (into @ (psi / e[..., None]).reshape(A.nnz, -1)).reshape(w.shape) / (into @ (1 / e))[..., None]

    return timed(A, dim, trials, rounds, step)
