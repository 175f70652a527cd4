"""The Lyapunov value (eq. 11.178) of a network too large for dense matrices, sampled with an error bar.

A probe is gradient noise with random signs at the agents of one colour. Its response holds their true shares
of X, and cross terms of mean zero, which are small because the agents lie far apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from adaptnet.agents.costs.modes import Modes, outer, trace
from adaptnet.analysis.theory.estimate import Estimate, estimate
from adaptnet.analysis.theory.sampled.chebyshev import TOLERANCE, Balanced, family_of, symmetrised
from adaptnet.analysis.theory.sampled.products import each, mixed, power_of
from adaptnet.analysis.theory.sampled.series import Series
from adaptnet.experiment.problem import Problem

# Work is counted in entries of a sparse matrix applied to one column, of which a core does some 2e9 a second.
LEAST_WORK, USUAL_WORK, MOST_WORK = 2e9, 7e9, 4e10
WORK_PER_UNKNOWN = 1e5
MOST_WORK_PER_AGENT = 8e3  # beyond five million of them
THOROUGH = 5  # times the work
SERIES_COST = 4  # a step run as written, in double precision, against a Chebyshev term
MOST_TERMS = 2000
FEWEST_COLOURS = 2
CLOSE = 5000  # agents apart, for their rows to share a cache
BATCH = 4_000_000  # numbers in the probes that are sent together

Solver = Balanced | Series


class Probed(NamedTuple):
    route: str
    stable_in_mean: bool
    radius: float | None
    decay: float
    lyapunov: Estimate | None = None
    bias: np.ndarray | None = None  # like Moments.bias
    stable: bool | None = None  # in the mean square


def probed(
    problem: Problem, label: str, modes: Modes, p: np.ndarray, q: np.ndarray, thorough: bool = False
) -> Probed | None:
    """None if even the fewest probes would take too long."""
    count, agents, m, _ = modes.H.shape
    effort = THOROUGH if thorough else 1
    numbers = count * m * (2 if np.iscomplexobj(modes.H) else 1)
    term_work = numbers * (problem.A.nnz + (15 + 2 * m) * agents)
    most_work = max(MOST_WORK, MOST_WORK_PER_AGENT * agents)
    affordable = effort * most_work / (term_work * (2 * FEWEST_COLOURS + 1) * m + 1e5 * count)
    order = close_order(problem.A)
    family = family_of(problem.recursions[label], problem.weights[label][0], problem.A, problem.mu)
    A = reordered(problem.A, order)
    solvers = solvers_for(problem, label, family, modes, p, A, order, affordable)

    spectra = []
    terms = 0.0
    for solver in solvers:
        route = "probing" if isinstance(solver, Balanced) else "series"
        if (spectrum := solver.spectrum) is None:
            return None
        if not spectrum.radius < 1:
            return Probed(route, False, None, 1.0)
        if solver.terms > solver.most_terms:
            return None
        spectra.append(spectrum)
        terms += solver.terms / count * (1 if route == "probing" else SERIES_COST)

    work = effort * np.clip(WORK_PER_UNKNOWN * agents, LEAST_WORK, USUAL_WORK)
    columns = int(work / (terms * term_work * m))
    colours = colouring(A, columns)
    del A
    rng = np.random.default_rng(0)
    width = int(np.clip(BATCH // (agents * numbers // count), 1, 64))
    X = np.zeros_like(modes.H)
    variance = 0.0
    stray = 0.0
    gradient = modes.H @ modes.target + modes.intercept
    biased = abs(gradient).max() > 1e-13 * abs(modes.intercept).max()
    bias = np.zeros(gradient.shape, gradient.dtype)  # it takes no memory until it is written to
    gradient = gradient if biased else bias
    for j in range(count):
        solver = solvers.pop(0)  # so that its matrices are freed
        X[j, order], spread, worst = sampled(
            solver, power_of(modes.S[j, order], 0.5), q[order], colours, width, rng
        )
        variance = variance + spread
        stray = max(stray, worst)
        if not biased:
            continue
        for first in range(0, gradient.shape[-1], width):
            copies = slice(first, first + width)
            bias[j, order, :, copies] = solver.bias(gradient[j, order, :, copies])

    msd, er, _ = estimate(modes, X + outer(bias, bias))
    error = float(np.hypot(np.sqrt(variance) / (msd.sum() or 1), TOLERANCE))
    slowest = max(spectra)
    radius = slowest.radius if slowest.converged else None
    decay = (radius or slowest.reach) ** 2
    stable = mean_square_stability(modes, X, family, problem.A, doubt=1.02 + 2 * stray)
    return Probed(route, True, radius, decay, Estimate(msd, er, error), bias, stable)


def mean_square_stability(
    modes: Modes, X: np.ndarray, family: str | None, A: sparse.csc_array, doubt: float
) -> bool | None:
    """Noise S causes the errors X, and they cause more noise. The gain of that loop lies between the least and
    the greatest ratio of the two (Collatz and Wielandt). None if one may lie between those too, given that
    each may be off by the factor `doubt`.
    """
    if not (family and modes.noise) or not np.linalg.eigvalsh(modes.S).min() > 1e-12 * abs(modes.S).max():
        return None
    if family == "cta" and A.min() < 0:
        return None
    if family == "cta":  # its gradient sees a mean of iterates, whose error is at most the mean of theirs
        X = np.array([mixed(A.T, blocks) for blocks in X])
    whitening = power_of(modes.S, -0.5)
    ratios = np.linalg.eigvalsh(whitening @ modes.noise.growth(X) @ whitening)
    if ratios.max() < 1 / doubt:
        return True
    return False if ratios.min() > doubt and family != "cta" else None


def solvers_for(
    problem: Problem,
    label: str,
    family: str | None,
    modes: Modes,
    p: np.ndarray,
    A: sparse.csc_array,
    order: np.ndarray,
    affordable: float,
) -> list[Solver]:
    """One for each mode, with the agents in this order, as they are in A."""
    recursion = problem.recursions[label]
    weights = problem.weights[label][0]
    mu = problem.mu[order]
    definite = (problem.mu * np.linalg.eigvalsh(modes.H)[..., -1]).max() < 0.999  # I - mu H
    symmetric = symmetrised(A, p[order])
    if family and symmetric is not None and (definite or family == "consensus"):
        most = int(min(affordable, MOST_TERMS / len(modes.H) ** (1 / 3)))
        return [Balanced(family, symmetric, p[order], mu, H[order], most) for H in modes.H]
    weights = {name: reordered(matrix, order) for name, matrix in weights.items()}
    return [Series(recursion, weights, mu, H[order], int(affordable / SERIES_COST)) for H in modes.H]


def close_order(A: sparse.csc_array) -> np.ndarray:
    """The agents, so that neighbours lie close in memory. A large network's own order may be the best."""
    agents = np.arange(A.shape[0])
    if len(agents) > 100 * CLOSE:
        entries = np.random.default_rng(0).integers(A.nnz, size=1000)
        if np.mean(abs(A.indices[entries] - np.searchsorted(A.indptr, entries)) < CLOSE) > 2 / 3:
            return agents
    return reverse_cuthill_mckee(A).astype(np.intp)


def reordered(A: sparse.csc_array, order: np.ndarray) -> sparse.csc_array:
    """A[order][:, order], with indices as short as will do: a product with a large matrix is bound by memory."""
    columns = A[:, order]
    place = np.empty(len(order), np.int32 if A.nnz < 2**31 else np.int64)
    place[order] = np.arange(len(order))
    return sparse.csc_array(
        (columns.data, place[columns.indices], columns.indptr.astype(place.dtype)), A.shape
    )


def colouring(A: sparse.csc_array, columns: int) -> np.ndarray:
    """Each colour is probed twice, unless there are columns enough for one colour an agent."""
    if columns >= A.shape[0]:
        return np.arange(A.shape[0])
    from adaptnet.analysis.theory.sampled.colours import far_apart

    return far_apart(A.indptr.astype(np.int64), A.indices.astype(np.int64), max(FEWEST_COLOURS, columns // 2))


def sampled(
    solver: Solver, root: np.ndarray, q: np.ndarray, colours: np.ndarray, width: int, rng: np.random.Generator
) -> tuple[np.ndarray, float, float]:
    """The diagonal blocks of X under noise of covariance root^2, and the variance of their summed traces.

    Last comes the largest relative error that shows in one agent's trace.
    """
    agents, m, _ = root.shape
    X = np.zeros_like(root)

    def send(probes: np.ndarray, share: float) -> np.ndarray:
        """Add to X, and return what each probe adds to its trace."""
        traces = np.zeros(probes.shape[-1])
        for y in solver.responses(each(root, probes)):
            X[:] += share * (outer(y, y) if m == 1 else y @ y.conj().swapaxes(1, 2))
            traces += share * np.einsum("kic,kic->c", y, y.conj()).real
        return traces

    if colours.max() + 1 == agents:
        for probes in batches(colours, m, width, rng):
            send(probes, 1)
        return X, 0.0, 0.0

    # Noise along the Perron vector reaches every agent, so it is sent apart and taken out of the probes.
    perron = np.linalg.qr((q[:, None, None] * root).reshape(-1, m))[0]
    send(perron.reshape(agents, m, m), 1)

    def deflated(probes: np.ndarray) -> np.ndarray:
        return probes - (perron @ (perron.conj().T @ probes.reshape(agents * m, -1))).reshape(probes.shape)

    passes = []
    totals = [trace(X[None])]
    for _ in range(2):
        passes.append(
            np.concatenate([send(deflated(probes), 0.5) for probes in batches(colours, m, width, rng)])
        )
        totals.append(trace(X[None]))
    stray = abs(np.diff(totals, 2, axis=0)) / np.maximum(totals[-1], 1e-300)
    return X, float(np.sum((passes[0] - passes[1]) ** 2)), float(stray.max())


def batches(colours: np.ndarray, m: int, width: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A probe for every colour and coordinate, as (agent, m, column)."""
    column = colours[:, None, None] * m + np.arange(m)[:, None]
    signs = rng.choice([-1.0, 1.0], column.shape)
    total = column.max() + 1
    for wanted in np.array_split(np.arange(total), -(-total // width)):
        yield np.where(column == wanted, signs, 1e-12)  # zeros would fill with slow subnormal numbers
