"""Multi-class regression on a table. The iterate is a matrix W (feature, class), row after row."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Ge

from adaptnet.agents.costs.losses import exp
from adaptnet.agents.costs.modes import Basis, Modes, modes_from_moments, spend_on_blocks
from adaptnet.agents.costs.protocol import CostOptions, Risk, Task, weighted_error
from adaptnet.agents.costs.scores import Scores, scores_of
from adaptnet.agents.costs.softmax_batch import SoftmaxBatch
from adaptnet.agents.costs.table import ModelOnRows, Rows, RowStream
from adaptnet.agents.kernels.draws import IN_STEP
from adaptnet.agents.kernels.jit import inlined, kernel, reshaped
from adaptnet.budget import spend
from adaptnet.errors import InputError

MOST_FOR_A_HESSIAN = 2000  # parameters


class SoftmaxOptions(CostOptions):
    """Regularised multi-class regression on [data]. The cost holds (rho/2) |w|^2, without the intercepts."""

    on_table = "classes"
    is_model = True

    kind: Literal["softmax"] = "softmax"
    rho: Annotated[float, Ge(0)] = 0.01

    def build(self, agents: int, groups: np.ndarray | None, seed: int) -> SoftmaxCosts:
        raise InputError('cost.kind = "softmax" learns from a table. Add a [data] section.')

    def on_rows(self, rows: Rows, task: Task, seed: int) -> SoftmaxCosts:
        return SoftmaxCosts(rows, task.classes, np.where(rows.ridge, 0, self.rho))


@dataclass(frozen=True)
class SoftmaxCosts(ModelOnRows):
    """Adding one number to all the intercepts changes no prediction. So the ridge acts on their mean, and on no more.

    From a start of zero that changes no iterate, and it makes the minimiser unique.
    """

    classes: int
    centring: np.ndarray  # (feature,): the ridge on the mean over the classes
    is_compiled = True

    @property
    def dim(self) -> int:
        return self.rows.dim * self.classes

    @property
    def shares_minimiser(self) -> bool:
        return self.rows.shares_minimiser

    def batches(self, q: np.ndarray | None) -> list[SoftmaxBatch]:
        return [
            SoftmaxBatch(
                one.X, np.eye(self.classes)[one.y.astype(int)], one.weights, one.ridge, self.centring
            )
            for one in self.rows.batches(q)
        ]

    def minimiser(self, q: np.ndarray | None) -> np.ndarray | None:
        batches = self.batches(q)
        if self.centring.any() and not all((one.weights @ one.Y).all() for one in batches):
            return None  # the intercept of a class that it lacks falls for ever
        points = []
        for batch in batches:
            if (point := batch.minimiser()) is None:
                return None
            points.append(point)
        return np.array(points)

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
        """To second order."""
        if len(w_star) * self.dim**2 > MOST_FOR_A_HESSIAN**2:
            return np.nan
        H = np.array([batch.hessian(w) for batch, w in zip(self.batches(q), w_star)])
        return partial(weighted_error, w_star, np.ones(1), H / 2)

    def modes(self, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
        spend_on_blocks(agents * self.dim**2)
        spend(8 * len(self.rows.y) * self.dim**2)
        pairs = list(zip(self.batches(None), np.broadcast_to(w_star, (agents, self.dim))))
        H = np.array([batch.hessian(w) for batch, w in pairs])
        S = np.array([batch.gradient_noise(w) for batch, w in pairs]) / self.batch
        gradient = np.array([batch.gradient(w) for batch, w in pairs])
        return modes_from_moments(Basis(self.dim, None, white=False), H, S, gradient, w_star, q)

    def scores(self, models: np.ndarray, X: np.ndarray, y: np.ndarray) -> Scores:
        return scores_of(X @ models.reshape(len(models), -1, self.classes), y, classifies=True)

    def stream(self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP) -> RowStream:
        rows = self.rows.stream(seed, agents, trials, steps)
        u, d, ridge, *_ = rows.sample
        scratch = np.empty((self.classes + 2) * len(trials))
        return rows._replace(
            sample=SoftmaxSample(u, d, ridge, self.rows.share, False, self.centring, scratch)
        )


class SoftmaxSample(NamedTuple):
    """Like a Sample, with the number of each row's class in d."""

    u: np.ndarray
    d: np.ndarray
    ridge: np.ndarray
    share: np.ndarray
    is_logistic: bool
    centring: np.ndarray
    scratch: np.ndarray

    @kernel
    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        for k in range(len(w)):
            if w.shape[2] == 1:  # told so, the compiler vectorises over the classes
                _gradient_of_agent(self, k, w[k], out[k], 1)
            else:
                _gradient_of_agent(self, k, w[k], out[k], w.shape[2])


@inlined
def _gradient_of_agent(sample: SoftmaxSample, k: int, w: Any, out: Any, trials: int) -> None:
    batch, _, features, _ = sample.u.shape
    classes = len(w) // features
    W = reshaped(w, (features, classes, trials))
    G = reshaped(out, (features, classes, trials))
    slopes = reshaped(sample.scratch, (classes + 2, trials))  # and two rows for sums over the classes
    for f in range(features):
        total = slopes[classes]
        total[:] = 0
        for c in range(classes if sample.centring[f] else 0):
            for t in range(trials):
                total[t] += W[f, c, t]
        for c in range(classes):
            for t in range(trials):
                G[f, c, t] = sample.ridge[f] * W[f, c, t] + sample.centring[f] / classes * total[t]
    for row in range(batch):
        u = reshaped(sample.u[row, k], (features, trials))
        _slopes(W, u, sample.d[row, k], sample.share[k] / batch, slopes, trials)
        for f in range(features):
            for c in range(classes):
                for t in range(trials):
                    G[f, c, t] += u[f, t] * slopes[c, t]


@inlined
def _slopes(W: Any, u: Any, labels: Any, share: float, slopes: Any, trials: int) -> None:
    """The loss's derivative with respect to each class's margin: its chance, less one if it is the true class."""
    features, classes, _ = W.shape
    slopes[:] = 0
    for f in range(features):
        for c in range(classes):
            for t in range(trials):
                slopes[c, t] += u[f, t] * W[f, c, t]
    largest, total = slopes[classes], slopes[classes + 1]
    for t in range(trials):
        largest[t] = slopes[0, t]
    for c in range(1, classes):
        for t in range(trials):
            largest[t] = max(largest[t], slopes[c, t])
    for c in range(classes):
        for t in range(trials):
            slopes[c, t] = exp(slopes[c, t] - largest[t])
    for c in range(classes):
        for t in range(trials):
            total[t] += slopes[c, t]
    for c in range(classes):
        for t in range(trials):
            slopes[c, t] = share * (slopes[c, t] / total[t] - (labels[t] == c))
