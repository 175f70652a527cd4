"""ATC on a few agents with random weights, by listing every outcome of a round.

The data are real and white, with one model, so the error's covariance is C (x) I and C is N x N.
"""

from itertools import product

import numpy as np


def with_missing(A, is_missing):
    lost = np.where(is_missing & ~np.eye(len(A), dtype=bool), A, 0)
    return A - lost + np.diag(lost.sum(0))


def subsets(chances):
    """Which of some independent things happen, with the chance of just that."""
    for flags in map(np.array, product([False, True], repeat=len(chances))):
        yield flags, np.where(flags, chances, 1 - np.asarray(chances)).prod()


def marks(A, links, flags):
    marked = np.zeros(A.shape, bool)
    marked[tuple(links[flags].T)] = True
    return marked


def outcomes_of(A, gossip=False, failure=0.0, drop=0.0, participation=1.0):
    """Each as (chance, the weights that are used, which agents take part)."""
    N = len(A)
    links = np.argwhere((A != 0) & ~np.eye(N, dtype=bool))
    edges = links[links[:, 0] < links[:, 1]]
    nothing = [(np.zeros(A.shape, bool), 1.0)]

    def both_ways(flags):
        return (marked := marks(A, edges, flags)) | marked.T

    silent = (
        [(~both_ways(flags), 1 / len(edges)) for flags in np.eye(len(edges), dtype=bool)]
        if gossip
        else nothing
    )
    failed = [(both_ways(flags), p) for flags, p in subsets([failure] * len(edges))] if failure else nothing
    lost = [(marks(A, links, flags), p) for flags, p in subsets([drop] * len(links))] if drop else nothing
    present = [(flags, p) for flags, p in subsets(np.broadcast_to(participation, N)) if p]
    for (a, pa), (b, pb), (c, pc), (on, p) in product(silent, failed, lost, present):
        yield pa * pb * pc * p, with_missing(A, a | b | c | ~np.outer(on, on)), on


def one_round(A, on, mu, power, noise, dim, drift):
    """vec C becomes T vec C + y: the model moves, the agents adapt, and they combine."""
    gain = 2 * mu * on * power
    adapt = np.outer(1 - gain, 1 - gain) + np.diag((dim + 1) * gain**2)
    combine = np.kron(A.T, A.T)
    return combine * adapt.ravel(), combine @ (drift * adapt + np.diag(gain**2 * noise / power)).ravel()


def steady_state(outcomes, mu, power, noise, dim, drift=0.0):
    """Each agent's MSD, and the factor by which the transient falls in each round."""
    T = y = 0
    for chance, A, on in outcomes:
        T_one, y_one = one_round(A, on, mu, power, noise, dim, drift)
        T, y = T + chance * T_one, y + chance * y_one
    C = np.linalg.solve(np.eye(len(y)) - T, y).reshape(A.shape)
    return dim * C.diagonal(), abs(np.linalg.eigvals(T)).max()


def steady_state_in_bursts(A, drop, length, mu, power, noise, dim):
    """Each direction is a Markov chain of its own, and each state of them all has its own covariance."""
    links = np.argwhere((A != 0) & ~np.eye(len(A), dtype=bool))
    begins = drop / (length * (1 - drop))
    step = np.array([[1 - begins, begins], [1 / length, 1 - 1 / length]])
    states = list(subsets([drop] * len(links)))
    rounds = [
        one_round(with_missing(A, marks(A, links, lost)), 1, mu, power, noise, dim, 0) for lost, _ in states
    ]
    T = np.block(
        [[step[1 * a, 1 * b].prod() * T for a, _ in states] for (b, _), (T, _) in zip(states, rounds)]
    )
    y = np.concatenate([chance * y for (_, chance), (_, y) in zip(states, rounds)])
    return dim * np.linalg.solve(np.eye(len(y)) - T, y).reshape(-1, *A.shape).sum(0).diagonal()
