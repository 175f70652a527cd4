"""Measures every strategy's squared distance from its targets, in every round."""

from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.costs.losses import Sample
from adaptnet.agents.kernels.jit import inlined, kernel
from adaptnet.agents.kernels.lanes import (
    add_to,
    agents_at_once,
    load,
    load_own,
    over_agents_and_trials,
    zeros_for,
)
from adaptnet.agents.kernels.vectors import squared


class ErrorRecorder(NamedTuple):
    """Of S strategies, strategy i has the curves i, i + S, ...: one for each point that it is measured from.

    If it `predicts`, the prediction errors follow all those.
    """

    targets: np.ndarray  # (curve, agent, dim), or (curve, 1, dim) if all agents share them
    batches: (
        np.ndarray
    )  # (batch, 2): the first and the number of a few honest agents in a row. Only those count
    strategies: int
    predicts: bool
    offset: np.ndarray  # (dim, trial): how far the targets have drifted; empty if they stand still
    summed: np.ndarray  # (curve, agent, trial): over the rounds of this stretch so far

    @kernel
    def record(self, strategy: int, w: np.ndarray, totals: np.ndarray) -> None:
        """Add each agent's |w - target|^2 to `totals[curve, trial]`."""
        for curve in range(strategy, len(self.targets), self.strategies):
            for first, count in self.batches:
                _record(count, w.shape[2], self, curve, first, w, totals)

    @kernel
    def record_prediction(self, strategy: int, sample: Sample, w: np.ndarray, totals: np.ndarray) -> None:
        """Add how far w misses the rows that it is about to learn from: |d - u w|^2, or one for a wrong class."""
        rows, _, _, trials = sample.u.shape
        total = totals[len(self.targets) + strategy]
        for row in range(rows):
            for first, count in self.batches:
                for k in range(first, first + count):
                    for t in range(trials):
                        total[t] += _miss(sample, row, k, t, w) / rows

    @property
    def curves(self) -> int:
        return len(self.targets) + self.predicts * self.strategies


def recorder_for(block: Block, offset: np.ndarray | None) -> ErrorRecorder:
    targets = np.asarray(block.targets, block.cost.dtype)
    trials = len(block.trials)
    if offset is None:
        offset = np.empty((0, trials), targets.dtype)
    summed = np.zeros((len(targets), len(block.agents), trials))
    return ErrorRecorder(
        targets,
        _batches(block.is_honest, agents_at_once(block.cost.dim, trials)),
        len(block.programs),
        block.cost.is_in_order,
        offset,
        summed,
    )


def _batches(is_honest: np.ndarray, most: int) -> np.ndarray:
    """Runs of honest agents, cut after every `most` agents."""
    changes = np.flatnonzero(is_honest[1:] != is_honest[:-1]) + 1
    firsts = np.union1d(changes, np.arange(0, len(is_honest), most))
    counts = np.diff(firsts, append=len(is_honest))
    return np.column_stack([firsts, counts])[is_honest[firsts]]


@over_agents_and_trials
def _record(i: Any, t: Any, recorder: ErrorRecorder, curve: int, first: int, w: Any, totals: Any) -> None:
    targets, offset = recorder.targets[curve], recorder.offset
    k = i + first
    error = zeros_for((k, t))
    for m in range(w.shape[1]):
        if len(offset):
            error += squared(load(w, (k, m, t)) - (load_own(targets, (k, m)) + load(offset, (m, t))))
        else:
            error += squared(load(w, (k, m, t)) - load_own(targets, (k, m)))
    add_to(recorder.summed, (curve, k, t), error)
    add_to(totals, (curve, t), error)


@inlined
def _miss(sample: Sample, row: int, k: int, t: int, w: np.ndarray) -> float:
    d = sample.d[row, k, t]
    guess = 0 * d
    for m in range(w.shape[1]):
        guess += sample.u[row, k, m, t] * w[k, m, t]
    if sample.is_logistic:
        return 0.0 if (guess.real > 0) == (d.real > 0) else 1.0
    error = d - guess
    return (error * error.conjugate()).real
