"""Measures every strategy's squared distance from its targets, in every round."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.costs.losses import Sample
from adaptnet.agents.kernels.jit import inlined, kernel


class ErrorRecorder(NamedTuple):
    """Of S strategies, strategy i has the curves i, i + S, ...: one for each point that it is measured from.

    If it `predicts`, the prediction errors follow all those.
    """

    targets: np.ndarray  # (curve, agent, dim), or (curve, 1, dim) if all agents share them
    is_honest: np.ndarray  # (agent,): only those count
    strategies: int
    predicts: bool
    offset: np.ndarray  # (dim, trial): how far the targets have drifted; empty if they stand still
    summed: np.ndarray  # (curve, agent, trial): over the rounds of this stretch so far
    error: np.ndarray  # (trial,): scratch space

    @kernel
    def record(self, strategy: int, w: np.ndarray, totals: np.ndarray) -> None:
        """Add each agent's |w - target|^2 to `totals[curve, trial]`."""
        for curve in range(strategy, len(self.targets), self.strategies):
            if w.shape[2] == 1 and not len(self.offset):
                _record_one_trial(self, curve, w, totals[curve])
            else:
                _record_each_trial(self, curve, w, totals[curve])

    @kernel
    def record_prediction(self, strategy: int, sample: Sample, w: np.ndarray, totals: np.ndarray) -> None:
        """Add how far w misses the rows that it is about to learn from: |d - u w|^2, or one for a wrong class."""
        batch, agents, dim, trials = sample.u.shape
        total = totals[len(self.targets) + strategy]
        for row in range(batch):
            for k in range(agents):
                if not self.is_honest[k]:
                    continue
                for t in range(trials):
                    d = sample.d[row, k, t]
                    guess = 0 * d
                    for m in range(dim):
                        guess += sample.u[row, k, m, t] * w[k, m, t]
                    is_wrong = (guess.real > 0) != (d.real > 0)
                    total[t] += (is_wrong if sample.is_logistic else _square(d - guess)) / batch

    @property
    def curves(self) -> int:
        return len(self.targets) + self.predicts * self.strategies


def recorder_for(block: Block, offset: np.ndarray | None) -> ErrorRecorder:
    targets = block.targets
    trials = len(block.trials)
    if offset is None:
        offset = np.empty((0, trials), targets.dtype)
    summed = np.zeros((len(targets), len(block.agents), trials))
    return ErrorRecorder(
        targets,
        block.is_honest,
        len(block.programs),
        block.cost.is_in_order,
        offset,
        summed,
        np.empty(trials),
    )


# The same sums in the same order, twice: a lone trial keeps them in registers, and many run side by side.


@inlined
def _record_one_trial(recorder: ErrorRecorder, curve: int, w: np.ndarray, total: np.ndarray) -> None:
    targets = recorder.targets[curve]
    summed = recorder.summed[curve]
    running = total[0]
    for k in range(len(w)):
        if not recorder.is_honest[k]:
            continue
        target = targets[min(k, len(targets) - 1)]
        squared = 0.0
        for m in range(w.shape[1]):
            squared += _square(w[k, m, 0] - target[m])
        running += squared
        summed[k, 0] += squared
    total[0] = running


@inlined
def _record_each_trial(recorder: ErrorRecorder, curve: int, w: np.ndarray, total: np.ndarray) -> None:
    targets = recorder.targets[curve]
    summed = recorder.summed[curve]
    error = recorder.error
    offset = recorder.offset
    agents, dim, trials = w.shape
    for k in range(agents):
        if not recorder.is_honest[k]:
            continue
        target = targets[min(k, len(targets) - 1)]
        error[:] = 0
        for m in range(dim):
            entry = target[m]
            for t in range(trials):
                error[t] += _square(w[k, m, t] - (entry + offset[m, t] if len(offset) else entry))
        for t in range(trials):
            total[t] += error[t]
        for t in range(trials):
            summed[k, t] += error[t]


@inlined
def _square(x: complex) -> float:
    return (x * x.conjugate()).real
