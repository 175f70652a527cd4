"""The NumPy loop for imperfect links, weights that vary, and other streams. They are like `numpy_variants`."""

import numpy as np
from scipy import sparse

from benchmarks.baselines.numpy_filters import dot, times
from benchmarks.baselines.numpy_variants import MU, descent, generator, timed


def links_of(A):
    """The sender, the receiver and the weight of each link."""
    entries = A.tocoo()
    return [values[entries.row != entries.col] for values in (entries.row, entries.col, entries.data)]


def over_open_links(A, dim, trials, rounds, are_open, takes_part=None):
    """`are_open(rng, l, k)` gives (trial, link). With many trials, each has a dense matrix."""
    rng, agents, (l, k, a) = generator(), np.arange(A.shape[0]), links_of(A)
    into = sparse.csr_array((np.ones(len(k)), (k, np.arange(len(k)))), shape=(len(agents), len(k)))
    if trials == 1:
        matrix = sparse.csr_array((a, (k, l)), shape=A.shape)  # in the order of the links
    else:
        weights, into = np.zeros((trials, len(agents), len(agents))), into.toarray()

    def step(_, w):
        psi, arrived = w + descent(rng, w), a * are_open(rng, l, k)
        own = 1 - into @ arrived.T
        if trials == 1:
            matrix.data = arrived[0]
            new = (matrix @ psi[:, 0])[:, None] + own[..., None] * psi
        else:
            weights[:, k, l], weights[:, agents, agents] = arrived, own.T
            new = np.ascontiguousarray((weights @ psi.swapaxes(0, 1)).swapaxes(0, 1))
        return new if takes_part is None else np.where(takes_part.T[..., None], new, w)

    return timed(A, dim, trials, rounds, step)


def drop(A, dim, trials, rounds):
    return over_open_links(
        A, dim, trials, rounds, lambda rng, l, k: rng.random((trials, len(l)), np.float32) >= 0.3
    )


def burst(A, dim, trials, rounds):
    is_down = False

    def are_open(rng, l, k):
        nonlocal is_down
        is_down = rng.random((trials, len(l)), np.float32) < np.where(is_down, 0.8, 0.2 * 0.3 / 0.7)
        return ~is_down

    return over_open_links(A, dim, trials, rounds, are_open)


def edges_of(A):
    l, k, _ = links_of(A)
    edges, edge = np.unique(np.minimum(l, k) * A.shape[0] + np.maximum(l, k), return_inverse=True)
    return len(edges), edge


def failure(A, dim, trials, rounds):
    count, edge = edges_of(A)
    return over_open_links(
        A, dim, trials, rounds, lambda rng, l, k: (rng.random((trials, count), np.float32) >= 0.3)[:, edge]
    )


def participation(A, dim, trials, rounds):
    takes_part = np.empty((trials, A.shape[0]), bool)

    def are_open(rng, l, k):
        takes_part[:] = rng.random(takes_part.shape, np.float32) < 0.8
        return takes_part[:, l]

    return over_open_links(A, dim, trials, rounds, are_open, takes_part)


def gossip(A, dim, trials, rounds):
    rng, (l, k, _), each = generator(), links_of(A), np.arange(trials)

    def step(_, w):
        psi, link = w + descent(rng, w), rng.integers(len(l), size=trials)
        psi[l[link], each] = psi[k[link], each] = (psi[l[link], each] + psi[k[link], each]) / 2
        return psi

    return timed(A, dim, trials, rounds, step)


def altered(A, dim, trials, rounds, alter):
    """The neighbours hear `alter(psi)`."""
    rng, own = generator(), A.diagonal()
    from_others = times(A - sparse.diags_array(own))

    def step(_, w):
        psi = w + descent(rng, w)
        return own[:, None, None] * psi + from_others(alter(psi))

    return timed(A, dim, trials, rounds, step)


def delay(A, dim, trials, rounds):
    kept = []

    def late(psi):
        kept[:] = [*kept[-2:], psi]
        return kept[0]

    return altered(A, dim, trials, rounds, late)


def quantisation(A, dim, trials, rounds):
    def rounded(psi):
        unit = abs(psi).max(-1, keepdims=True) / 127
        return np.rint(psi / unit) * unit

    return altered(A, dim, trials, rounds, rounded)


def attack(A, dim, trials, rounds):
    signs = np.where(np.arange(A.shape[0]) == 1, -1.0, 1.0)[:, None, None]
    return altered(A, dim, trials, rounds, lambda psi: signs * psi)


def link_noise(A, dim, trials, rounds):
    """The sum of an agent's link noises is drawn at once."""
    rng, (_, k, a) = generator(), links_of(A)
    size = 0.01 * np.sqrt(np.bincount(k, a**2))[:, None, None]
    return timed(
        A,
        dim,
        trials,
        rounds,
        lambda combine, w: combine(w + descent(rng, w)) + size * rng.standard_normal(w.shape),
    )


def cycling(phases, dim, trials, rounds):
    rng, products = generator(), [times(A) for A in phases]

    def step(_, w):
        products.append(products.pop(0))
        return products[0](w + descent(rng, w))

    return timed(phases[0], dim, trials, rounds, step)


def on_stream(A, dim, trials, rounds, rows=None, noise=None, model=None):
    """Each of the three, if given, draws its part of a round's data."""
    rng = generator()

    def step(combine, w):
        u = rows(rng, w) if rows else rng.standard_normal(w.shape)
        v = noise(rng, w) if noise else 0.1 * rng.standard_normal(w.shape[:2])
        error = dot(u, (model(rng) if model else dim**-0.5) - w) + v
        return combine(w + u * (2 * MU * error)[..., None])

    return timed(A, dim, trials, rounds, step)


def full_covariance(A, dim, trials, rounds):
    root = np.linalg.cholesky(0.5 ** abs(np.arange(dim) - np.arange(dim)[:, None])).T
    return on_stream(
        A,
        dim,
        trials,
        rounds,
        rows=lambda rng, w: (rng.standard_normal((w.size // dim, dim)) @ root).reshape(w.shape),
    )


def drift(A, dim, trials, rounds):
    model = np.zeros((trials, dim))
    return on_stream(
        A,
        dim,
        trials,
        rounds,
        model=lambda rng: np.add(model, 1e-3 * rng.standard_normal(model.shape), model),
    )


def delay_line(A, dim, trials, rounds):
    u = np.zeros((A.shape[0], trials, dim))

    def shifted(rng, w):
        u[..., 1:] = u[..., :-1]
        u[..., 0] = 0.8 * u[..., 0] + 0.6 * rng.standard_normal(w.shape[:2])
        return u

    return on_stream(A, dim, trials, rounds, rows=shifted)


def impulses(A, dim, trials, rounds):
    def noise(rng, w):
        return np.where(rng.random(w.shape[:2]) < 0.01, 10, 0.1) * rng.standard_normal(w.shape[:2])

    return on_stream(A, dim, trials, rounds, noise=noise)


def complex_data(A, dim, trials, rounds):
    rng = generator()

    def step(combine, w):
        u = rng.standard_normal((*w.shape[:2], 2 * dim)).view(complex) * 0.5**0.5
        error = dot(u, dim**-0.5 - w) + 0.07 * rng.standard_normal((len(w), 2 * trials)).view(complex)
        return combine(w + u.conj() * (MU * error)[..., None])

    return timed(A, dim, trials, rounds, step, complex)
