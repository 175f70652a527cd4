"""Examples in the units that the agents learn in, and the way back to the original ones."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from adaptnet.experiment.datasets.examples import Examples

MOST_PRODUCTS = 2_000_000_000  # spent on one score; it is averaged over as many iterates as that allows


class Part(NamedTuple):
    """One table, and how it was read."""

    path: Path | None
    layout: str
    titles: tuple[str, ...]
    examples: Examples
    note: str | None = None


class DataSummary(TypedDict):
    rows: int
    features: int
    dropped_rows: int
    held_out_rows: int
    target: str
    classes: list[Any] | None
    weight_names: list[str]
    ignored_columns: list[str]


@dataclass(frozen=True)
class Dataset:
    examples: Examples
    is_held_out: np.ndarray  # (row,)
    centre: np.ndarray  # (feature,)
    scale: np.ndarray
    has_intercept: bool
    order: np.ndarray  # the training rows, agent after agent
    parts: list[Part] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Of the entries of w."""
        return [*self.examples.features, "(intercept)"] if self.has_intercept else self.examples.features

    def rows(self, which: np.ndarray) -> np.ndarray:
        X = (self.examples.X[which] - self.centre) / self.scale
        return np.column_stack([X, np.ones(len(X))]) if self.has_intercept else np.ascontiguousarray(X)

    def row_number(self, position: int) -> int:
        """From a position in `order` to the row of the user's table, counted from 1."""
        return int(np.flatnonzero(self.examples.is_complete)[self.order[position]]) + 1

    def in_original_units(self, w: np.ndarray) -> np.ndarray:
        slopes = w[: len(self.scale)] / self.scale
        return np.append(slopes, w[-1] - slopes @ self.centre) if self.has_intercept else slopes

    def score(self, models: np.ndarray, held_out: bool) -> float | None:
        """The accuracy, or the root mean squared error, of models (count, dim): their mean."""
        which = self.is_held_out == held_out
        if not which.any() or not np.isfinite(models).all():
            return None
        X = self.rows(which)
        y = self.examples.y[which]
        count = int(np.clip(MOST_PRODUCTS // (X.size * 100), 1, len(models)))
        chosen = models[np.random.default_rng(0).choice(len(models), count, replace=False)]
        if self.examples.classes:
            return float(np.mean((chosen @ X.T > 0) == (y > 0)))
        return float(np.sqrt(np.mean((chosen @ X.T - y) ** 2)))

    def summary(self) -> DataSummary:
        examples = self.examples
        return {
            "rows": len(examples.y),
            "features": len(examples.features),
            "dropped_rows": int((~examples.is_complete).sum()),
            "held_out_rows": int(self.is_held_out.sum()),
            "target": examples.target,
            "classes": examples.classes,
            "weight_names": self.names,
            "ignored_columns": examples.ignored,
        }


def prepare(
    examples: Examples, is_held_out: np.ndarray, order: np.ndarray, standardise: bool, intercept: bool
) -> Dataset:
    """Only the training rows set the units. Without an intercept, centring would change the model."""
    X = examples.X[~is_held_out]
    is_constant = np.ptp(X, axis=0) == 0
    centre = np.zeros(X.shape[1])
    scale = np.ones(X.shape[1])
    if standardise:
        centre = np.where(is_constant, X[0], X.mean(0)) if intercept else centre
        scale = np.where(is_constant, 1, np.sqrt(np.mean((X - centre) ** 2, axis=0)))
    return Dataset(examples, is_held_out, centre, scale, intercept, order)
