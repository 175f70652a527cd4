"""A strategy's step as a linear system, found by running the step itself.

Near the target the gradient is H w + intercept + noise, so a linear step is

    x <- B x + drift + Q noise,    the gradient being taken at E x + shift,    w = W x.

Feeding it the columns of the identity as trials gives these matrices. For the recursion (A1, Ao, A2) they
are the B of eq. 11.55, and Y = Q S Q^H of eq. 11.54. Every array has a first axis of independent systems.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from adaptnet.agents.strategy import State, Strategy
from adaptnet.analysis.modes import Modes, adjoint
from adaptnet.analysis.stein import Dense, Diagonal

STRIP = 128


@dataclass(frozen=True)
class System:
    B: Dense | Diagonal
    Q: np.ndarray
    E: np.ndarray
    W: np.ndarray
    drift: np.ndarray
    shift: np.ndarray
    start: np.ndarray
    layout: tuple[int, ...]  # (mode, agent, m)

    def per_agent(self, rows: np.ndarray) -> np.ndarray:
        """Rows of E or W, or of a product with them, as (mode, agent, m, column)."""
        return rows.reshape(*self.layout, rows.shape[-1])

    def driven_by(self, noise: np.ndarray) -> np.ndarray:
        """Y = Q noise Q^H, for noise that is independent between agents."""
        Qh = adjoint(self.Q)
        return self.Q @ (noise @ self.per_agent(Qh)).reshape(Qh.shape)

    def seen_through(self, rows: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Each agent's diagonal block of rows X rows^H."""
        return np.einsum("jkin,jkln->jkil", self.per_agent(rows @ X), self.per_agent(rows).conj())

    def steady_blocks(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """What `rows` see of the steady covariance under this noise.

        In the eigenbasis X is Hermitian entry by entry, so one triangle does, taken in strips.
        """
        if isinstance(self.B, Dense):
            return self.seen_through(rows, self.B.solve(self.driven_by(noise)))
        half = np.zeros((1, 1, 1, 1))
        for first in range(0, self.Q.shape[1], STRIP):
            strip, above = slice(first, first + STRIP), slice(first + STRIP)
            Qh = adjoint(self.Q[:, strip])
            X = self.Q[:, above] @ (noise @ self.per_agent(Qh)).reshape(Qh.shape)
            X /= 1 - self.B.values[:, above, None] * self.B.values[:, None, strip]
            X[:, strip] /= 2  # the square on the diagonal belongs to both triangles
            half = half + self.per_agent(rows[..., above] @ X) @ adjoint(self.per_agent(rows[..., strip]))
        return half + adjoint(half)

    def in_eigenbasis(self, values: np.ndarray, V: np.ndarray, inverse: np.ndarray) -> Self:
        """The same system, for B = V diag(values) V^-1."""
        inputs = {name: inverse @ getattr(self, name) for name in ("Q", "drift", "start")}
        return replace(self, B=Diagonal(values), E=product(self.E, V), W=product(self.W, V), **inputs)


def product(X: np.ndarray, V: np.ndarray) -> np.ndarray:
    """X V, where X is often the identity."""
    return V if X.shape == V.shape and (np.eye(V.shape[-1]) == X).all() else X @ V


class Probe:
    """The `agent` that a step sees while it is analysed. Modes lie side by side on the dim axis."""

    def __init__(
        self, weights: dict[str, sparse.csc_array], mu: np.ndarray, H: np.ndarray, added: np.ndarray
    ):
        self.weights, self.mu, self.H, self.added = weights, mu[:, None, None], H, added
        self.seen = 0 * added

    def gradient(self, w: np.ndarray) -> np.ndarray:
        modes, agents, m, _ = self.H.shape
        self.seen = w.reshape(agents, modes, m, -1).swapaxes(0, 1)
        return side_by_side(self.H @ self.seen + self.added)

    def combine(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        return (self.weights[weights].T @ x.reshape(len(x), -1)).reshape(x.shape)


def side_by_side(x: np.ndarray) -> np.ndarray:
    """From (mode, agent, m, column) to the (agent, dim, trial) of a step."""
    return x.swapaxes(0, 1).reshape(x.shape[1], -1, x.shape[-1])


def derive(strategy: Strategy, weights: dict[str, sparse.csc_array], mu: np.ndarray, modes: Modes) -> System:
    J, N, m, _ = modes.H.shape

    def stacked(state: State) -> np.ndarray:
        parts = [state[name].reshape(N, J, m, -1).swapaxes(0, 1).reshape(J, N * m, -1) for name in names]
        return np.concatenate(parts, axis=1)

    def respond(x: np.ndarray, added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The next state, and where the gradient was taken, if `added` is added to H w."""
        parts = np.broadcast_to(x, (J, *x.shape)).reshape(J, len(names), N, m, -1).swapaxes(0, 1)
        probe = Probe(weights, mu, modes.H, added)
        after = strategy.step(probe, **{name: side_by_side(part) for name, part in zip(names, parts)})
        return stacked(after), probe.seen.reshape(J, N * m, -1)

    zero = np.zeros_like(modes.intercept)
    start = strategy.init(Probe(weights, mu, modes.H, modes.intercept), side_by_side(zero))
    names = sorted(start, key=lambda name: name != "w")
    n, r = len(names) * N * m, N * m
    B, E = respond(np.eye(n), np.zeros((J, N, m, n)))
    Q, _ = respond(np.zeros((n, r)), np.broadcast_to(np.eye(r).reshape(N, m, r), (J, N, m, r)))
    drift, shift = respond(np.zeros((n, zero.shape[-1])), modes.intercept)
    W = np.broadcast_to(np.eye(r, n), (J, r, n))
    return System(Dense(B), Q, E, W, drift, shift, stacked(start), (J, N, m))


def pooled(q: np.ndarray, modes: Modes, size: int) -> System:
    """Groups of `size` agents, each group with one iterate w <- w - sum_k q_k grad J_k(w).

    Groups of one do not cooperate, and a group of all is centralized. Either way B has only M x M blocks.
    """
    J, N, m, _ = modes.H.shape
    groups = J * N // size

    def total(X: np.ndarray) -> np.ndarray:
        return (q[:, None, None] * X).reshape(groups, size, m, -1).sum(1)

    everyone = np.broadcast_to(np.tile(np.eye(m), (size, 1)), (groups, size * m, m))
    Q = -adjoint(everyone) * np.tile(np.repeat(q, m), J).reshape(groups, 1, size * m)
    drift = -total(modes.intercept)
    system = System(
        Dense(np.eye(m) - total(modes.H)),
        Q,
        everyone,
        everyone,
        drift,
        np.zeros((1, 1, 1)),
        0 * drift,
        (J, N, m),
    )
    values, V = np.linalg.eigh(np.eye(m) - total(modes.H))
    return system.in_eigenbasis(values, V, adjoint(V))


def diagonalised(system: System, p: np.ndarray, mu: np.ndarray, H: np.ndarray) -> System:
    """The system in B's eigenbasis, if a block-diagonal T makes T B T^-1 Hermitian. Otherwise unchanged.

    For reversible weights, with D = I - mu H, T^2 is p D for ATC, p D^-1 for CTA and p for consensus.
    """
    assert isinstance(system.B, Dense)
    B = system.B.matrix
    if B.shape[1] != H.shape[1] * H.shape[2]:
        return system
    d, U = np.linalg.eigh(np.eye(H.shape[-1]) - mu[:, None, None] * H)

    def times(T: np.ndarray, X: np.ndarray) -> np.ndarray:
        return (T * system.per_agent(X) if H.shape[-1] == 1 else T @ system.per_agent(X)).reshape(X.shape)

    for power in (0.5, -0.5, 0) if d.min() > 1e-3 else (0,):
        scale = (np.sqrt(p)[:, None] * abs(d) ** power)[:, :, None, :]
        T, inverse = (U * scale) @ adjoint(U), (U / scale) @ adjoint(U)
        balanced = times(inverse, adjoint(times(T, B)))
        if abs(balanced - adjoint(balanced)).max() < 1e-13:
            values, O = np.linalg.eigh(balanced)
            return system.in_eigenbasis(values, times(inverse, O), adjoint(times(T, O)))
    return system
