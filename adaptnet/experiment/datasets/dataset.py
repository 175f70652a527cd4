"""Examples in the units that the agents learn in, and the way back to the original ones."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from adaptnet.experiment.datasets.examples import Examples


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
        """Of the columns of `rows`."""
        return [*self.examples.features, "(intercept)"] if self.has_intercept else self.examples.features

    def rows(self, which: np.ndarray) -> np.ndarray:
        X = (self.examples.X[which] - self.centre) / self.scale
        return np.column_stack([X, np.ones(len(X))]) if self.has_intercept else np.ascontiguousarray(X)

    def row_number(self, position: int) -> int:
        """From a position in `order` to the row of the user's table, counted from 1."""
        return int(np.flatnonzero(self.examples.is_complete)[self.order[position]]) + 1

    def in_original_units(self, w: np.ndarray) -> np.ndarray:
        """Of a linear model, which has a weight for each column or for each column and class."""
        W = w.reshape(len(self.names), -1)
        slopes = W[: len(self.scale)] / self.scale[:, None]
        return (np.vstack([slopes, W[-1] - self.centre @ slopes]) if self.has_intercept else slopes).ravel()

    def summary(self, weight_names: list[str]) -> DataSummary:
        examples = self.examples
        return {
            "rows": len(examples.y),
            "features": len(examples.features),
            "dropped_rows": int((~examples.is_complete).sum()),
            "held_out_rows": int(self.is_held_out.sum()),
            "target": examples.target,
            "classes": examples.classes,
            "weight_names": weight_names,
            "ignored_columns": examples.ignored,
        }


def prepare(
    examples: Examples,
    is_held_out: np.ndarray,
    order: np.ndarray,
    standardise: bool,
    intercept: bool,
    is_linear: bool,
) -> Dataset:
    """Only the training rows set the units. Without an intercept, centring would change a linear model."""
    X = examples.X[~is_held_out]
    is_constant = np.ptp(X, axis=0) == 0
    centre = np.zeros(X.shape[1])
    scale = np.ones(X.shape[1])
    if standardise and len(examples.shape) > 1 and not is_linear:  # the entries of an image keep one unit
        centre += X.mean()
        scale *= X.std() or 1
    elif standardise:
        centre = np.where(is_constant, X[0], X.mean(0)) if intercept or not is_linear else centre
        scale = np.where(is_constant, 1, np.sqrt(np.mean((X - centre) ** 2, axis=0)))
    return Dataset(examples, is_held_out, centre, scale, intercept and is_linear, order)
