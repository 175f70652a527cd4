"""How well models do on some rows."""

from typing import NamedTuple

import numpy as np


class Scores(NamedTuple):
    """Arrays (model,): means over the rows."""

    loss: np.ndarray  # without any ridge
    fit: np.ndarray  # the share of right classes or, if the target is a number, the squared error


def log_chances(margins: np.ndarray) -> np.ndarray:
    """Of the classes, which lie along the last axis."""
    shifted = margins - margins.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def scores_of(outputs: np.ndarray, y: np.ndarray, classifies: bool) -> Scores:
    """From outputs (model, row, class), under the cross-entropy or the squared error.

    A lone output for two classes is the margin of the second.
    """
    if not classifies:
        squared = np.mean((outputs[..., 0] - y) ** 2, axis=1)
        return Scores(squared, squared)
    if outputs.shape[-1] == 1:
        outputs = np.concatenate([0 * outputs, outputs], axis=-1)
    classes = np.maximum(y, 0).astype(int)  # the logistic cost has -1 for the first
    loss = -log_chances(outputs)[:, np.arange(len(y)), classes].mean(1)
    return Scores(loss, np.mean(outputs.argmax(-1) == classes, axis=1))
