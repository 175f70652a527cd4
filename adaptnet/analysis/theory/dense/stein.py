"""Two ways to solve the Lyapunov equation X = B X B^H + Y (eq. 11.48), for a stack of stable matrices B."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adaptnet.agents.costs.modes import adjoint
from adaptnet.budget import spend_on


@dataclass(frozen=True)
class Diagonal:
    """B in its eigenbasis, where the equation is solved entry by entry."""

    values: np.ndarray
    route = "spectral"

    @property
    def radius(self) -> float:
        return float(abs(self.values).max())

    @cached_property
    def products(self) -> np.ndarray:
        return self.values[:, :, None] * self.values[:, None, :]

    def divided_by(self, divisor: float) -> Diagonal:
        return Diagonal(self.values / divisor)

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.values[..., None] * x

    def around(self, X: np.ndarray) -> np.ndarray:
        """B X B^H"""
        return self.products * X

    def fixed_point(self, b: np.ndarray) -> np.ndarray:
        """x = B x + b"""
        return b / (1 - self.values[..., None])

    def solve(self, Y: np.ndarray) -> np.ndarray:
        return Y / (1 - self.products)


@dataclass(frozen=True)
class Dense:
    """Any B. The series sum_n B^n Y (B^H)^n (eq. 11.58) doubles its length with each squaring of B."""

    matrix: np.ndarray
    route = "doubling"

    @cached_property
    def radius(self) -> float:
        spend_on(self.matrix, 25)
        return float(abs(np.linalg.eigvals(self.matrix)).max())

    @cached_property
    def powers(self) -> list[np.ndarray]:
        powers = [self.matrix]
        while len(powers) < 64:
            square = powers[-1] @ powers[-1]
            if not np.linalg.norm(square) > 1e-7:
                break
            square[abs(square) < 1e-100] = 0  # products of these would be subnormal, and very slow
            powers.append(square)
            spend_on(square, 1)
        return powers

    def transposed(self) -> Dense:
        """With the powers that this one has found."""
        other = Dense(self.matrix.swapaxes(-1, -2))
        vars(other)["powers"] = [power.swapaxes(-1, -2) for power in self.powers]
        return other

    def divided_by(self, divisor: float) -> Dense:
        return Dense(self.matrix / divisor)

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.matrix @ x

    def around(self, X: np.ndarray) -> np.ndarray:
        spend_on(X, 2)
        return self.matrix @ X @ adjoint(self.matrix)

    def fixed_point(self, b: np.ndarray) -> np.ndarray:
        return np.linalg.solve(np.eye(self.matrix.shape[-1]) - self.matrix, b)

    def solve(self, Y: np.ndarray) -> np.ndarray:
        spend_on(Y, 2 * len(self.powers))
        for power in self.powers:
            Y = Y + power @ Y @ adjoint(power)
        return Y
