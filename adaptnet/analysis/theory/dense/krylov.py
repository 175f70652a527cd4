"""Linear maps that are too large to write down, reduced to small matrices by Arnoldi's process.

SciPy has nothing for a whole trajectory, and its `eigs` applies the map 1.1 to 2.5 times as often as is done here.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from adaptnet.budget import PER_CALL, spend

Map = Callable[[np.ndarray], np.ndarray]
MOST_STEPS = 400


def arnoldi(apply: Map, start: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield (basis, H, leak), a step longer each time.

    `basis[0]` is `start`, and the map takes `y @ basis` to `(H @ y) @ basis`, but for a part of relative size
    `leak * y[-1]`. The map need only be linear over the real numbers.
    """
    flat = _flat(start)
    size = np.linalg.norm(flat)
    steps = _affordable_steps(flat)
    basis = np.empty((steps + 1, len(flat)))
    H = np.zeros((steps + 1, steps))
    shaped = basis.view(start.dtype).reshape(-1, *start.shape)
    basis[0] = flat
    for k in range(1, steps + 1):
        spend(100 * k * len(flat) + 50 * k**3 + PER_CALL)
        shaped[k] = apply(shaped[k - 1])
        for _ in range(2):  # once is not enough to keep the basis orthogonal
            overlap = basis[:k] @ (basis[k] / size) / size
            basis[k] -= overlap @ basis[:k]
            H[:k, k - 1] += overlap
        H[k, k - 1] = leak = float(np.linalg.norm(basis[k] / size))
        finished = leak < 1e-14 * abs(H[:k, :k]).max() or leak == 0 or k == len(flat)
        yield shaped[:k], H[:k, :k], 0.0 if finished else leak
        if finished:
            return
        basis[k] /= leak


def fixed_point(apply: Map, b: np.ndarray) -> np.ndarray | None:
    """x = apply(x) + b, or None if it is out of reach."""
    flat = _flat(b)
    basis_size = itertools.count(1)

    def shaped(x: np.ndarray) -> np.ndarray:
        return x.view(b.dtype).reshape(b.shape)

    def left_side(x: np.ndarray) -> np.ndarray:
        spend(100 * next(basis_size) * len(flat) + PER_CALL)
        return x - _flat(apply(shaped(x)))

    operator = LinearOperator((len(flat), len(flat)), left_side, dtype=float)
    size = abs(flat).max() or 1.0  # or the squares of a tiny noise would underflow
    x, failed = gmres(operator, flat / size, rtol=1e-11, restart=_affordable_steps(flat), maxiter=2)
    return None if failed else shaped(size * x)


def largest_eigenvalue(apply: Map, start: np.ndarray) -> float:
    for _, H, leak in arnoldi(apply, start):
        values, vectors = np.linalg.eig(H)
        top = values.real.argmax()
        if leak * abs(vectors[-1, top]) < 1e-6 * abs(values[top]):
            break
    return float(values[top].real)


def trajectory(apply: Map, start: np.ndarray, observe: Map, stride: int, count: int) -> np.ndarray | None:
    """observe(x) after stride, 2 stride, ... count * stride applications of the map, as (count, ...)."""
    for basis, H, leak in arnoldi(apply, start):
        if leak == 0 or (len(H) % 10 == 0 and leak * _largest_last_entry(H, stride * count) < 1e-14):
            jump = np.linalg.matrix_power(H, stride)
            y = jump[:, :1]
            while y.shape[1] < count:
                y = np.hstack([y, jump @ y])
                jump = jump @ jump
            return y[:, :count].T @ np.array([observe(x) for x in basis])
    return None


def _flat(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x).view(float).ravel()


def _affordable_steps(flat: np.ndarray) -> int:
    """Each keeps a vector of this size."""
    steps = min(MOST_STEPS, len(flat), max(20, 10**8 // len(flat)))
    spend(0, memory=steps * flat.nbytes)
    return steps


def _largest_last_entry(H: np.ndarray, steps: int) -> float:
    """Of H^i e_1, sampled at powers of two up to `steps`."""
    entries = []
    with np.errstate(over="ignore", invalid="ignore"):  # a young H may be unstable
        for _ in range(steps.bit_length() + 1):
            entries.append(abs(H[-1, 0]))
            H = H @ H
    return float(np.max(entries))
