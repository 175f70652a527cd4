"""The whole cost of some weighted rows of a table: its derivatives, its minimiser and its excess risk."""

import zlib
from dataclasses import dataclass

import numpy as np

from adaptnet.agents.costs.losses import sigmoid, softplus

# The logistic risk of a table would cost far more than the run. So each measurement takes a random sample of
# the rows, of a size between these two.
FEWEST_ROWS = 16  # for each iterate
LOSSES_AT_ONCE = 40_000  # for all of them together
SINGULAR = 1e-11  # the ratio of a Hessian's extreme eigenvalues


@dataclass(frozen=True)
class Batch:
    """J(w) = sum_i weights_i loss(x_i w, y_i) + sum_m ridge_m w_m^2 / 2"""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    ridge: np.ndarray
    is_logistic: bool

    def slopes(self, w: np.ndarray) -> np.ndarray:
        """The derivative of each row's loss, with respect to x w."""
        margin = self.X @ w
        return -self.y * sigmoid(-self.y * margin) if self.is_logistic else 2 * (margin - self.y)

    def curvatures(self, w: np.ndarray) -> np.ndarray:
        """The second derivative."""
        if not self.is_logistic:
            return np.full(len(self.y), 2.0)
        miss = abs(self.slopes(w))
        return miss * (1 - miss)

    def gradient(self, w: np.ndarray) -> np.ndarray:
        return self.X.T @ (self.weights * self.slopes(w)) + self.ridge * w

    def hessian(self, w: np.ndarray) -> np.ndarray:
        return (self.X.T * (self.weights * self.curvatures(w))) @ self.X + np.diag(self.ridge)

    def gradient_noise(self, w: np.ndarray) -> np.ndarray:
        """The covariance of the gradient on one row, drawn uniformly."""
        each = (len(self.y) * self.weights * self.slopes(w))[:, None] * self.X
        noise = each - each.mean(0)
        return noise.T @ noise / len(noise)

    def minimiser(self) -> np.ndarray | None:
        """By Newton's method. Of several, the shortest. None if the classes can be separated perfectly."""
        w = np.zeros(self.X.shape[1])
        is_singular = dependent_features(self.hessian(w)).size > 0

        def risk(w: np.ndarray) -> float:
            return float(self.weights @ softplus(-self.y * (self.X @ w)) + self.ridge @ w**2 / 2)

        for _ in range(100):
            H = self.hessian(w)
            gradient = self.gradient(w)
            try:
                step = (
                    np.linalg.lstsq(H, gradient, SINGULAR)[0] if is_singular else np.linalg.solve(H, gradient)
                )
            except np.linalg.LinAlgError:  # the loss has gone flat
                return None
            while self.is_logistic and risk(w - step) > risk(w) + 1e-14:
                step /= 2
            w = w - step
            if np.linalg.norm(step) <= 1e-9 * np.linalg.norm(w) + 1e-14:
                return w if self.weights @ self.curvatures(w) > 1e-9 else None
        return None

    def logistic_excess(self, w_star: np.ndarray, w: np.ndarray) -> np.ndarray:
        """J(w) - J(w*), from (agent, dim, trial) to (agent, trial).

        The tangent at w*, which sums to zero, is taken out of each row's loss. Then no row's term is negative,
        and a sample of them is close to their mean. Each trial has its own sample, so its error is in the
        standard error.
        """
        X, y, weights = self.X, self.y, self.weights
        agents, _, trials = w.shape
        if (count := max(FEWEST_ROWS, LOSSES_AT_ONCE // (agents * trials))) < len(y):
            rng = np.random.default_rng(zlib.crc32(w[0].tobytes()))  # the same on every placement
            chosen = rng.choice(len(y), (trials, count), p=weights / weights.sum())
            X = X[chosen]
            y = y[chosen]
            weights = np.full(count, weights.sum() / count)
        X = X * y[..., None]
        error = (w - w_star[:, None]).T
        best = (X @ w_star)[..., None]
        change = X @ error
        losses = softplus(-best - change) - softplus(-best) + sigmoid(-best) * change
        return (weights @ losses + self.ridge @ error**2 / 2).T


def dependent_features(H: np.ndarray) -> np.ndarray:
    """The positions of features that make a Hessian singular. Empty if it is regular."""
    scale = np.sqrt(np.maximum(np.diag(H), 1e-300))
    scaled = H / scale / scale[:, None]
    values = np.linalg.eigvalsh(scaled)
    if values[0] > SINGULAR * values[-1]:
        return np.empty(0, int)
    return np.flatnonzero(abs(np.linalg.eigh(scaled)[1][:, 0]) > 1e-4)
