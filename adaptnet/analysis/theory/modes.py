"""The costs near the point that the network approaches, split into modes that do not interact.

Where the Hessians H_k share their eigenvectors, each eigenvector is a problem of its own with 1 x 1 blocks.
Where they are all multiples of the identity those M problems are copies of one, whose results add up.
Otherwise there is one mode, with M x M blocks. Complex data need no doubling: M x M blocks suffice.

Matrices are arrays (mode, agent, m, m) and vectors are (mode, agent, m, copy).
"""

from dataclasses import dataclass
from functools import partial, singledispatch

import numpy as np

from adaptnet.agents.costs.least_squares import Regression
from adaptnet.measurement import Risk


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


def basis_of(H: np.ndarray) -> Basis:
    """The shared eigenvectors of the matrices (agent, dim, dim), if they have them."""
    blend = np.tensordot(np.random.default_rng(0).uniform(1, 2, len(H)), H, 1)
    vectors = np.linalg.eigh(blend)[1]
    coupling = (adjoint(vectors) @ H @ vectors) * (1 - np.eye(len(blend)))
    return Basis(len(blend), vectors if abs(coupling).max() < 1e-11 * abs(H).max() else None, white=False)


@dataclass(frozen=True)
class GaussianNoise:
    """The gradient noise of least squares with Gaussian regressors (eq. 11.167).

    g(K) = c^2 [(s + tr(R K)) R + (c - 1) R K R], where K is the second moment of w - w°_k.
    """

    R: np.ndarray
    noise_variance: np.ndarray
    model: np.ndarray
    c: int  # 2/h
    copies: int

    def floor(self) -> np.ndarray:
        """g(0)"""
        return self.c**2 * self.copies * self.noise_variance[:, None, None] * self.R

    def growth(self, K: np.ndarray) -> np.ndarray:
        """g(K) - g(0)"""
        RK = self.R @ K
        return self.c**2 * (self.copies * trace(RK)[:, None, None] * self.R + (self.c - 1) * RK @ self.R)


@dataclass(frozen=True)
class Modes:
    """Near the target, agent k's stochastic gradient is H_k w + intercept_k + noise of covariance S_k."""

    H: np.ndarray
    S: np.ndarray  # summed over the copies
    intercept: np.ndarray
    target: np.ndarray  # in these coordinates; its agent axis has length 1 if all share it
    w_star: np.ndarray  # the same as (agent or 1, dim), in the original coordinates
    risk: np.ndarray  # (h/2) Hbar: the excess risk of an error with second moment X is tr(risk X)
    excess_risk: Risk | float  # the true J(w) - J(w*), or its ratio to |w - w*|^2 if that is constant
    copies: tuple[int, ...]  # of each mode, or one number for all
    gaussian: GaussianNoise | None = None  # given when the noise is known exactly at every w
    risk_rounds: int = 0  # how far apart to measure an excess risk that is unusually costly


def weighted_mean(X: np.ndarray, q: np.ndarray | None) -> np.ndarray:
    """Over the agents, or nothing at all if each works alone."""
    return X if q is None else np.einsum("k,jk...->j...", q / q.sum(), X)[:, None]


@singledispatch
def modes_of(cost: object, agents: int, q: np.ndarray | None) -> Modes:
    """The modes around the minimiser of sum_k q_k J_k. Without q, around each agent's own minimiser."""
    raise NotImplementedError(f"No modes are registered for {type(cost).__name__}.")


@modes_of.register
def _least_squares(cost: Regression, agents: int, q: np.ndarray | None) -> Modes:
    if cost.shape is None:
        basis, shape = Basis(cost.dim, None, white=True), np.ones((1, 1, 1, 1))
    else:
        basis = basis_of(cost.shape)
        shape = basis.matrices(cost.shape)
    R, c = cost.power[:, None, None] * shape, 2 // cost.h
    w_star = pareto_limit(cost, q)
    model, target = basis.into(cost.model[:1] if cost.shares_model else cost.model), basis.into(w_star)
    noise = GaussianNoise(R, cost.noise_variance, model, c, cost.dim if basis.white else 1)
    S = noise.floor() + noise.growth(outer(target - model, target - model))
    return Modes(
        c * R,
        S,
        -c * R @ model,
        target,
        w_star,
        weighted_mean(R, q),
        quadratic_risk(cost, q, w_star),
        (noise.copies,),
        noise,
    )


def quadratic_risk(cost: Regression, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
    power = weighted_mean(cost.power[None], q)[0]
    if cost.shape is None:
        return float(power[0]) if np.ptp(power) == 0 else partial(weighted_error, w_star, power, None)
    if q is None or len(cost.shape) == 1:
        return partial(weighted_error, w_star, power, cost.shape)
    return partial(
        weighted_error, w_star, np.ones(1), weighted_mean(cost.power[:, None, None] * cost.shape[None], q)[0]
    )


def weighted_error(
    w_star: np.ndarray, scale: np.ndarray, shape: np.ndarray | None, w: np.ndarray
) -> np.ndarray:
    """scale (w - w*)^H shape (w - w*), from (agent, dim, trial) to (agent, trial)."""
    error = w - w_star[..., None]
    return (
        scale[:, None]
        * np.einsum("kmt,kmt->kt", error.conj(), error if shape is None else shape @ error).real
    )


def pareto_limit(cost: Regression, q: np.ndarray | None) -> np.ndarray:
    """w* = (sum_k q_k R_k)^-1 sum_k q_k R_k w°_k (eq. 11.162), as (agent or 1, dim)."""
    if cost.shares_model:
        return cost.model[:1]
    if q is None:
        return cost.model
    weights = q * cost.power
    if cost.shape is None or len(cost.shape) == 1:
        return (weights @ cost.model / weights.sum())[None]
    R = weights[:, None, None] * cost.shape
    return np.linalg.solve(R.sum(0), np.einsum("kij,kj->i", R, cost.model))[None]


def modes_from_moments(
    H: np.ndarray,
    S: np.ndarray,
    gradient: np.ndarray,
    w_star: np.ndarray,
    q: np.ndarray | None,
    excess_risk: Risk,
) -> Modes:
    """For a real cost with Hessians H, gradient noise S and mean gradients (agent, dim) at w*."""
    basis = basis_of(H)
    H, target = basis.matrices(H), basis.into(w_star)
    intercept = basis.into(gradient) - H @ target
    return Modes(H, basis.matrices(S), intercept, target, w_star, weighted_mean(H, q) / 2, excess_risk, (1,))
