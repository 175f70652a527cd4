"""A strategy as a linear system.

Near the target the gradient is H w + intercept + noise, so a linear step is

    x <- B x + drift + Q noise,    w = W x,

and the size of the noise depends on the values E x + shift + D noise that its ports see. For the recursion
(A1, Ao, A2) these are the B of eq. 11.55, and Y = Q S Q^H of eq. 11.54. Every array has a first axis of
independent systems.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from adaptnet.agents.costs.modes import Modes, adjoint
from adaptnet.analysis.theory.dense.coupled import CoupledNoise, Coupling
from adaptnet.analysis.theory.dense.noise import Noise
from adaptnet.analysis.theory.dense.stein import Dense, Diagonal
from adaptnet.analysis.theory.linearising import LinkNoise
from adaptnet.budget import spend_on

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
    layout: tuple[int, ...]  # (mode, site, m): a site is an agent, or a link, at one port
    D: np.ndarray | None = None  # None unless noise reaches a later port within the same round
    links: list[LinkNoise | None] = field(default_factory=lambda: [None])  # for each port; None at a gradient
    presence: np.ndarray | None = None  # as in Noise
    coupling: Coupling | None = None  # if links open together
    phases: int = 1  # W gives the iterates of each
    reuses_data: bool = False  # whether a step takes two gradients on one sample

    @property
    def depth(self) -> int:
        """Through how many ports noise may pass within a round."""
        return 0 if self.D is None else len(self.links) - 1

    def per_agent(self, rows: np.ndarray) -> np.ndarray:
        """Rows of W, or of a product with it, as (mode, agent, m, column)."""
        return rows.reshape(*self.layout, rows.shape[-1])

    def per_site(self, rows: np.ndarray) -> np.ndarray:
        """Likewise those of E or Q^H, in the blocks that the noise has."""
        return rows[:, None] if self.coupling else self.per_agent(rows)

    def noise_for(self, modes: Modes, is_exact: bool) -> Noise | CoupledNoise:
        noise = Noise(modes, self.links, modes.noise if is_exact else None, self.presence)
        return CoupledNoise(noise, self.coupling) if self.coupling else noise

    def driven_by(self, noise: np.ndarray) -> np.ndarray:
        """Y = Q noise Q^H, for noise that is independent between its blocks."""
        spend_on(self.Q, 1, self.Q.shape[1])
        Qh = adjoint(self.Q)
        return self.Q @ (noise @ self.per_site(Qh)).reshape(Qh.shape)

    def seen_through(self, rows: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Each agent's diagonal block of rows X rows^H."""
        spend_on(rows, 1)
        return np.einsum("jkin,jkln->jkil", self.per_agent(rows @ X), self.per_agent(rows).conj())

    def seen_at_ports(self, X: np.ndarray) -> np.ndarray:
        """The same for E, in the blocks that the noise has."""
        if not self.coupling:
            return self.seen_through(self.E, X)
        spend_on(self.E, 1, self.E.shape[1] + self.E.shape[2])
        return (self.E @ X @ adjoint(self.E))[:, None]

    def seen_directly(self, noise: np.ndarray) -> np.ndarray | float:
        """Each site's diagonal block of D noise D^H."""
        if self.D is None:
            return 0.0
        spend_on(self.D, 3, self.D.shape[1] if self.coupling else self.layout[-1])
        Dh = adjoint(self.D)
        weighted = adjoint((noise @ self.per_site(Dh)).reshape(Dh.shape))
        return self.per_site(weighted) @ adjoint(self.per_site(self.D))

    def steady_blocks(self, noise: np.ndarray) -> np.ndarray:
        """What the ports see of the steady covariance under this noise.

        In the eigenbasis X is Hermitian entry by entry, so one triangle does, taken in strips.
        """
        if isinstance(self.B, Dense) or self.coupling:
            return self.seen_at_ports(self.B.solve(self.driven_by(noise)))
        rows = self.E
        spend_on(rows, 1.5)
        half = np.zeros((1, 1, 1, 1))
        for first in range(0, self.Q.shape[1], STRIP):
            strip = slice(first, first + STRIP)
            above = slice(first + STRIP)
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


def in_groups(q: np.ndarray, modes: Modes, initial: np.ndarray, size: int) -> System:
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
        initial.reshape(groups, size, m, -1).mean(1),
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
    if B.shape[1] != H.shape[1] * H.shape[2] or p.min() < 1e-12 * p.max():
        return system
    d, U = np.linalg.eigh(np.eye(H.shape[-1]) - mu[:, None, None] * H)

    def times(T: np.ndarray, X: np.ndarray) -> np.ndarray:
        return (T * system.per_agent(X) if H.shape[-1] == 1 else T @ system.per_agent(X)).reshape(X.shape)

    powers = (0.5, -0.5, 0) if d.min() > 1e-3 else (0,)
    for power in powers:
        scale = (np.sqrt(p)[:, None] * abs(d) ** power)[:, :, None, :]
        T = (U * scale) @ adjoint(U)
        inverse = (U / scale) @ adjoint(U)
        balanced = times(inverse, adjoint(times(T, B)))
        if abs(balanced - adjoint(balanced)).max() < 1e-13:
            spend_on(balanced, 8)
            values, O = np.linalg.eigh(balanced)
            return system.in_eigenbasis(values, times(inverse, O), adjoint(times(T, O)))
    return system


def without_conserved_modes(system: System, modes: Modes) -> System | None:
    """Set aside what the step conserves, such as the sum of the gradient trackers. None if noise reaches it.

    B has an eigenvalue of one for each such quantity. It keeps its starting value, and so acts as a constant.
    """
    assert isinstance(system.B, Dense)
    B = system.B.matrix
    spend_on(B, 25)
    left, gaps, right = np.linalg.svd(np.eye(B.shape[-1]) - np.linalg.matrix_power(B, system.phases))
    if not (count := (gaps < 1e-12 * gaps.max()).sum(-1).min()):
        return system
    L = adjoint(left[..., -count:])
    R = adjoint(right)[..., -count:]
    if _excites(system, modes, L) or np.linalg.svd(L @ R, compute_uv=False).min() < 1e-10:
        visible = _without_hidden_sums(system, R)
        return visible and without_conserved_modes(visible, modes)
    kept = B @ R @ np.linalg.solve(L @ R, L)
    return replace(system, B=Dense(B - kept), drift=system.drift + kept @ system.start)


def _without_hidden_sums(system: System, unit: np.ndarray) -> System | None:
    """Of these modes at an eigenvalue of one, drop those that nothing sees, such as a running sum. None if none."""
    assert isinstance(system.B, Dense)
    _, sizes, right = np.linalg.svd(np.concatenate([system.W, system.E], axis=1) @ unit)
    if not (count := unit.shape[-1] - (sizes > 1e-9).sum(-1).max()):
        return None
    hidden = unit @ adjoint(right)[..., -count:]
    rest = np.eye(hidden.shape[1]) - hidden @ adjoint(hidden)
    inputs = {name: rest @ getattr(system, name) for name in ("Q", "drift", "start")}
    return replace(system, B=Dense(rest @ system.B.matrix @ rest), **inputs)


def _excites(system: System, modes: Modes, conserved: np.ndarray) -> bool:
    """Links that close in both directions at once may each disturb a sum, and yet leave it as it is."""
    noise = system.noise_for(modes, is_exact=False)
    spread = system.seen_at_ports(np.eye(system.Q.shape[1]))
    anywhere = noise.at(np.zeros((*spread.shape[:3], 1))) + noise.growth(spread)
    Y = system.driven_by(anywhere / noise.sizes(anywhere))
    return bool(abs(conserved @ Y @ adjoint(conserved)).max() > 1e-14 * abs(Y).max())
