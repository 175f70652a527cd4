"""Scores the agents' models on the user's rows: each agent's own, and their average."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.experiment.datasets.dataset import Dataset

CURVES = ("loss", "loss_averaged", "fit", "fit_averaged")
LEAST_MODELS, MOST_MODELS = 4, 64  # for a point of a curve
CURVE_ROWS = {False: 512, True: 10_000}  # for such a point: the training rows, and the held-out ones
MOST_PRODUCTS = 2e9  # rows x parameters x models, for a final score or a point of a curve


@dataclass(frozen=True)
class Scorer:
    """Models are vectors of the parameters and then any buffers."""

    cost: AgentCosts
    dataset: Dataset

    def score(self, models: np.ndarray, rows: tuple[np.ndarray, np.ndarray]) -> tuple[float, float]:
        """The mean loss of some models (count, ...), and their accuracy or root mean squared error."""
        X, y = rows
        if not (len(y) and np.isfinite(models).all()):
            return np.nan, np.nan
        with np.errstate(all="ignore"):
            loss, fit = map(np.mean, self.cost.scores(models, X, y))
        return float(loss), float(fit if self.dataset.examples.classes else np.sqrt(fit))

    def final(self, models: np.ndarray, held_out: bool) -> tuple[float, float]:
        """On all those rows, and over as many of the models as that allows."""
        rows = self._rows(held_out)
        return self.score(_some(models, MOST_PRODUCTS / 20 / (len(rows[1]) * self.cost.dim + 1)), rows)

    def on_the_way(self, models: np.ndarray) -> list[float]:
        """The CURVES of models (agent, ..., trial): the loss on training rows, and the fit on any held-out ones."""
        training, held_out = self._curve_rows
        averaged = _some(models.mean(0).T, MOST_MODELS // 8)
        each = _some(models.swapaxes(1, 2).reshape(-1, models.shape[1]), self._affordable_models)
        on_training = [self.score(some, training) for some in (each, averaged)]
        on_held_out = (
            [self.score(some, held_out) for some in (each, averaged)] if len(held_out[1]) else on_training
        )
        return [loss for loss, _ in on_training] + [fit for _, fit in on_held_out]

    @property
    def _affordable_models(self) -> float:
        rows = sum(len(y) for _, y in self._curve_rows)
        return min(MOST_MODELS, MOST_PRODUCTS / (rows * self.cost.dim))

    @cached_property
    def _curve_rows(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self._rows(held_out, most) for held_out, most in CURVE_ROWS.items()]

    def _rows(self, held_out: bool, most: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        which = _some(np.flatnonzero(self.dataset.is_held_out == held_out), most)
        return self.dataset.rows(which), self.dataset.examples.y[which]


def _some(values: np.ndarray, most: float) -> np.ndarray:
    """A fixed sample along the first axis."""
    if len(values) <= max(most, LEAST_MODELS):
        return values
    return values[
        np.sort(np.random.default_rng(0).choice(len(values), int(max(most, LEAST_MODELS)), replace=False))
    ]
