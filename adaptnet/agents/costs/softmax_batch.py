"""The whole softmax cost of some weighted rows: its derivatives and its minimiser."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from adaptnet.agents.costs.scores import log_chances

MOST_STEPS = 60  # of Newton's method
MOST_PRODUCTS = 500  # with the Hessian, in one of them
MOST_WORK = 2e11  # rows x parameters x products: about ten seconds


@dataclass(frozen=True)
class SoftmaxBatch:
    X: np.ndarray
    Y: np.ndarray  # (row, class): one at its class
    weights: np.ndarray
    ridge: np.ndarray  # (feature,), like the next
    centring: np.ndarray

    def matrix(self, w: np.ndarray) -> np.ndarray:
        return w.reshape(self.X.shape[1], -1)

    def chances(self, w: np.ndarray) -> np.ndarray:
        return np.exp(log_chances(self.X @ self.matrix(w)))

    def pull(self, w: np.ndarray) -> np.ndarray:
        """The gradient of the ridge."""
        W = self.matrix(w)
        return (self.ridge[:, None] * W + self.centring[:, None] * W.mean(1, keepdims=True)).ravel()

    def risk(self, w: np.ndarray) -> float:
        losses = -np.sum(self.Y * log_chances(self.X @ self.matrix(w)), axis=1)
        return float(self.weights @ losses + w @ self.pull(w) / 2)

    def gradient(self, w: np.ndarray) -> np.ndarray:
        return self._over_rows(self.chances(w) - self.Y) + self.pull(w)

    def hessian(self, w: np.ndarray) -> np.ndarray:
        P = self.chances(w)
        features, classes = self.matrix(w).shape
        each = self._for_each_row(P)
        H = (-(each.T * self.weights) @ each).reshape(features, classes, features, classes)
        for c in range(classes):
            H[:, c, :, c] += (self.X.T * (self.weights * P[:, c])) @ self.X + np.diag(self.ridge)
        return (H + np.diag(self.centring)[:, None, :, None] / classes).reshape(len(w), len(w))

    def gradient_noise(self, w: np.ndarray) -> np.ndarray:
        """The covariance of the gradient on one row, drawn uniformly."""
        each = self._for_each_row((len(self.Y) * self.weights)[:, None] * (self.chances(w) - self.Y))
        noise = each - each.mean(0)
        return noise.T @ noise / len(noise)

    def minimiser(self) -> np.ndarray | None:
        """By Newton's method, without forming the Hessian. None if it takes too long, as on separable classes."""
        w = np.zeros(self.X.shape[1] * self.Y.shape[1])
        products = int(min(MOST_PRODUCTS, MOST_WORK / MOST_STEPS / (len(self.Y) * len(w))))
        for _ in range(MOST_STEPS if products else 0):
            step = conjugate_gradients(self._hessian_times(w), self.gradient(w), products)
            while self.risk(w - step) > self.risk(w) + 1e-14:
                step /= 2
            w = w - step
            if np.linalg.norm(step) <= 1e-9 * np.linalg.norm(w) + 1e-14:
                return w if self.risk(w) > 1e-9 else None
        return None

    def _hessian_times(self, w: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        P = self.chances(w)

        def times(v: np.ndarray) -> np.ndarray:
            change = P * (self.X @ self.matrix(v))
            return self._over_rows(change - P * change.sum(1, keepdims=True)) + self.pull(v)

        return times

    def _over_rows(self, slopes: np.ndarray) -> np.ndarray:
        return (self.X.T @ (self.weights[:, None] * slopes)).ravel()

    def _for_each_row(self, slopes: np.ndarray) -> np.ndarray:
        return (self.X[:, :, None] * slopes[:, None]).reshape(len(slopes), -1)


def conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray], b: np.ndarray, most_products: int
) -> np.ndarray:
    """Roughly solves H x = b. Actors import this folder, so SciPy's is out of reach."""
    x = np.zeros_like(b)
    residual = direction = b
    for _ in range(most_products):
        image = times(direction)
        if residual @ residual <= 1e-6 * (b @ b) or not direction @ image > 0:
            break
        length = residual @ residual / (direction @ image)
        x = x + length * direction
        last = residual
        residual = residual - length * image
        direction = residual + (residual @ residual) / (last @ last) * direction
    return x
