"""The NumPy loop for each strategy, update and combiner. Each returns (agent updates per second, the last iterates)."""

import numpy as np
from scipy import sparse

from benchmarks.baselines.numpy_variants import MU, descent, generator, timed


def dot(x, y):
    return np.einsum("ntm,ntm->nt", x, y)


def row_and_error(rng, w):
    u = rng.standard_normal(w.shape)
    return u, dot(u, w.shape[-1] ** -0.5 - w) + 0.1 * rng.standard_normal(w.shape[:2])


def times(A):
    """x -> A'x over the agents."""
    weights = A.T.toarray() if A.shape[0] <= 200 else A.T.tocsr()
    return lambda x: (weights @ x.reshape(len(x), -1)).reshape(x.shape)


def script(make_step):
    """`make_step(A, rng)` gives `step(combine, w)`."""
    return lambda A, *sizes: timed(A, *sizes, make_step(A, generator()))


@script
def cta(A, rng):
    return lambda combine, w: (psi := combine(w)) + descent(rng, psi)


@script
def consensus(A, rng):
    return lambda combine, w: combine(w) + descent(rng, w)


@script
def general(A, rng):
    return lambda combine, w: combine((psi := combine(w)) + descent(rng, psi))


@script
def non_cooperative(A, rng):
    return lambda _, w: w + descent(rng, w)


@script
def centralized(A, rng):
    return lambda _, w: w + descent(rng, w).mean(0)


all_reduce = centralized


@script
def robust_tracking(A, rng):
    """Over perfect links, what is new in a neighbour's total is its last tracker."""
    push = times(sparse.csc_array(A.sign() / A.sign().sum(1)[:, None]))
    z = total = 0

    def step(combine, w):
        nonlocal z, total
        down = descent(rng, w)
        y = z + down
        heard, total = total, total + y
        z = push(total - heard) - down
        return combine(w + y)

    return step


@script
def exact_diffusion(A, rng):
    last = 0
    halfway = times((A + sparse.eye_array(A.shape[0])) / 2)

    def step(_, w):
        nonlocal last
        psi = w + descent(rng, w)
        phi, last = psi + w - last, psi
        return halfway(phi)

    return step


@script
def extra(A, rng):
    y = 0

    def step(combine, w):
        nonlocal y
        mixed = combine(w)
        new = mixed + descent(rng, w) - y
        y = y + 0.5 * (w - mixed)
        return new

    return step


@script
def push_sum(A, rng):
    push = times(sparse.csc_array(A.sign() / A.sign().sum(1)[:, None]))
    z, v = 0, np.ones((A.shape[0], 1, 1))

    def step(_, w):
        nonlocal z, v
        down = descent(rng, w)
        y = z + down
        u, v = push(v * w + y), push(v)
        z = push(y) - down
        return u / v

    return step


@script
def local_steps(A, rng):
    def step(combine, w):
        for _ in range(5):
            w = w + descent(rng, w)
        return combine(w)

    return step


@script
def multitask(A, rng, eta=0.1):
    """The first half of the agents is one group, and the rest another."""
    group = np.arange(A.shape[0]) < A.shape[0] // 2
    l, k = A.nonzero()
    crosses = sparse.csc_array((1.0 * (group[l] != group[k]), (l, k)), A.shape)
    shares = crosses / np.maximum(crosses.sum(0), 1)
    pull = times(MU * eta * (shares - sparse.diags_array(shares.sum(0))))
    inside = times(A - A * crosses + sparse.diags_array((A * crosses).sum(0)))
    return lambda _, w: inside(w + descent(rng, w) + pull(w))


@script
def admm(A, rng, c=1.0):
    n = A.sign().sum(0)
    laplacian = times(c * (sparse.diags_array(n) - A.sign()))
    size = (1 / (1 / MU + 2 * c * (n - 1)))[:, None, None]
    dual = 0

    def step(_, w):
        nonlocal dual
        u, e = row_and_error(rng, w)
        gap = laplacian(w)
        dual = dual + gap
        return w - size * (gap + dual - u * (2 * e)[..., None])

    return step


@script
def decaying(A, rng):
    i = -1

    def step(combine, w):
        nonlocal i
        i += 1
        u, e = row_and_error(rng, w)
        return combine(w + u * (2 * MU / (1 + i / 500) * e)[..., None])

    return step


def on_the_error(gain):
    """w + u gain(u, e), then combine."""

    def make_step(A, rng):
        def step(combine, w):
            u, e = row_and_error(rng, w)
            return combine(w + u * gain(u, e)[..., None])

        return step

    return script(make_step)


nlms = on_the_error(lambda u, e: MU * e / (1e-6 + dot(u, u)))
sign = on_the_error(lambda u, e: MU * np.sign(e))
huber = on_the_error(lambda u, e: 2 * MU * np.clip(e, -1, 1))


@script
def rls(A, rng, forgetting=0.99):
    P = None

    def step(combine, w):
        nonlocal P
        if P is None:
            P = np.tile(100 * np.eye(w.shape[-1]), (*w.shape[:2], 1, 1))
        u, e = row_and_error(rng, w)
        Pu = np.einsum("ntij,ntj->nti", P, u)
        denominator = forgetting + dot(u, Pu)
        root = Pu / np.sqrt(denominator)[..., None]  # which keeps P symmetric
        P -= np.einsum("nti,ntj->ntij", root, root)
        P *= 1 / forgetting
        return combine(w + Pu * (MU * e / denominator)[..., None])

    return step


@script
def prox_l1(A, rng, weight=0.01):
    def step(combine, w):
        psi = w + descent(rng, w)
        return combine(psi - np.clip(psi, -MU * weight, MU * weight))

    return step


@script
def momentum(A, rng):
    v = 0

    def step(combine, w):
        nonlocal v
        v = 0.9 * v + descent(rng, w)
        return combine(w + v)

    return step


@script
def adam(A, rng):
    m = v = t = 0

    def step(combine, w):
        nonlocal m, v, t
        u, e = row_and_error(rng, w)
        g = u * (-2 * e)[..., None]
        m, v, t = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g, t + 1
        return combine(w - MU / (1 - 0.9**t) * m / (np.sqrt(v * (1 / (1 - 0.999**t))) + 1e-8))

    return step


def trimming(cut):
    """Agents with the same number of links are sorted together."""

    def make_step(A, rng):
        counts = np.diff(A.indptr)
        groups = [np.flatnonzero(counts == n) for n in np.unique(counts)]
        senders = [A.indices[A.indptr[some, None] + np.arange(counts[some[0]])] for some in groups]

        def step(_, w):
            psi = w + descent(rng, w)
            for some, heard in zip(groups, senders):
                n = heard.shape[1]
                w[some] = np.sort(psi[heard], axis=1)[:, cut(n) : n - cut(n)].mean(1)
            return w

        return step

    return script(make_step)


median = trimming(lambda n: (n - 1) // 2)
trimmed_mean = trimming(lambda n: min(1, (n - 1) // 2))


@script
def clipped(A, rng, radius=1.0):
    links = A.tocoo()
    into = sparse.csr_array((links.data, (links.col, np.arange(A.nnz))))

    def step(_, w):
        psi = w + descent(rng, w)
        gap = psi[links.row] - psi[links.col]
        gap *= (radius / np.maximum(np.sqrt(dot(gap, gap)), radius))[..., None]
        return psi + (into @ gap.reshape(A.nnz, -1)).reshape(w.shape)

    return step
