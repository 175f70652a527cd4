"""The costs near the point that the network approaches, split into modes that do not interact.

Where the Hessians H_k share their eigenvectors, each eigenvector is a problem of its own with 1 x 1 blocks.
Where they are all multiples of the identity those M problems are copies of one, whose results add up.
Otherwise there is one mode, with M x M blocks. Complex data need no doubling: M x M blocks suffice.

Matrices are arrays (mode, agent, m, m) and vectors are (mode, agent, m, copy).
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from adaptnet.budget import PER_ENTRY, spend, spend_on


def adjoint(X: np.ndarray) -> np.ndarray:
    return X.conj().swapaxes(-1, -2)


def outer(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """x y^H, summed over the copies."""
    return np.einsum("...ic,...jc->...ij", x, y.conj())


def trace(X: np.ndarray) -> np.ndarray:
    """For each agent, the trace summed over the modes."""
    return np.einsum("jkii->k", X).real


@dataclass(frozen=True)
class Basis:
    """The coordinates in which the modes separate."""

    dim: int
    vectors: np.ndarray | None  # the shared eigenvectors; None keeps the original axes
    white: bool

    def matrices(self, X: np.ndarray) -> np.ndarray:
        """From (agent, dim, dim). Entries between different modes reach no trace, so they are dropped."""
        if self.white:
            return np.einsum("kii->k", X).real[None, :, None, None] / self.dim
        if self.vectors is None:
            return X[None]
        return np.einsum("ij,kij->jk", self.vectors.conj(), X @ self.vectors).real[..., None, None]

    def into(self, w: np.ndarray) -> np.ndarray:
        """From (agent, dim). With 1 x 1 blocks the theory is real, and imaginary parts are further copies."""
        if self.white:
            return np.ascontiguousarray(w).view(float)[None, :, None, :]
        if self.vectors is None:
            return w[None, :, :, None]
        return np.ascontiguousarray((w @ self.vectors.conj()).T[..., None, None]).view(float)

    def out_of(self, x: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The reverse of `into`."""
        if self.white:
            return np.ascontiguousarray(x[0, :, 0]).view(dtype)
        if self.vectors is None:
            return x[0, :, :, 0]
        return np.ascontiguousarray(x).view(dtype)[:, :, 0, 0].T @ self.vectors.T


def basis_of(H: np.ndarray) -> Basis:
    """The shared eigenvectors of the matrices (agent, dim, dim), if they have them."""
    spend_on(H, 2)
    spend_on(H[0], 8)
    blend = np.tensordot(np.random.default_rng(0).uniform(1, 2, len(H)), H, 1)
    vectors = np.linalg.eigh(blend)[1]
    coupling = (adjoint(vectors) @ H @ vectors) * (1 - np.eye(len(blend)))
    return Basis(len(blend), vectors if abs(coupling).max() < 1e-11 * abs(H).max() else None, white=False)


class GradientNoise(Protocol):
    """The covariance of each agent's gradient noise, where it is known at every w and is quadratic in w."""

    def at(self, w: np.ndarray) -> np.ndarray:
        """At a fixed point, in the modes' coordinates."""

    def growth(self, K: np.ndarray) -> np.ndarray:
        """What it gains on average if w scatters about that point with covariance K."""


@dataclass(frozen=True)
class Modes:
    """Near the target, agent k's stochastic gradient is H_k w + intercept_k + noise of covariance S_k."""

    H: np.ndarray
    S: np.ndarray  # summed over the copies
    intercept: np.ndarray
    target: np.ndarray  # in these coordinates; its agent axis has length 1 if all share it
    risk: np.ndarray  # (h/2) Hbar: the excess risk of an error with second moment X is tr(risk X)
    copies: tuple[int, ...]  # of each mode, or one number for all
    basis: Basis | None = None  # given unless all agents have the same cost
    noise: GradientNoise | None = None  # given for least squares


def weighted_mean(X: np.ndarray, q: np.ndarray | None) -> np.ndarray:
    """Over the agents, or nothing at all if each works alone."""
    return pooled(X.swapaxes(0, 1), q).swapaxes(0, 1)


def spend_on_blocks(numbers: int) -> None:
    """For moments with this many numbers in each, over all the agents."""
    spend(10 * PER_ENTRY * numbers, memory=8 * 8 * numbers)


def modes_from_moments(
    basis: Basis, H: np.ndarray, S: np.ndarray, gradient: np.ndarray, w_star: np.ndarray, q: np.ndarray | None
) -> Modes:
    """For a real cost with Hessians H, gradient noise S and mean gradients (agent, dim) at w*."""
    H = basis.matrices(H)
    target = basis.into(w_star)
    intercept = basis.into(gradient) - H @ target
    return Modes(H, basis.matrices(S), intercept, target, weighted_mean(H, q) / 2, (1,), basis)


def pooled(values: np.ndarray, q: np.ndarray | None) -> np.ndarray:
    """The weighted mean along the agents, which stay as an axis of length one. Without q, the values."""
    return values if q is None else np.einsum("k,k...->...", q / q.sum(), values)[None]
