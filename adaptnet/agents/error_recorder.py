"""Measures every strategy's squared distance from its targets, in every round."""

from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.costs.losses import Sample
from adaptnet.agents.kernels.jit import inlined, kernel
from adaptnet.agents.kernels.vectors import agents_at_once, load, over_trials, squared, store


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

    @kernel
    def record(self, strategy: int, w: np.ndarray, totals: np.ndarray) -> None:
        """Add each agent's |w - target|^2 to `totals[curve, trial]`."""
        at_once = agents_at_once(w)
        for curve in range(strategy, len(self.targets), self.strategies):
            for first in range(0, len(w), at_once):
                _record(w.shape[2], self, curve, first, min(first + at_once, len(w)), w, totals)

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
    targets = np.asarray(block.targets, block.cost.dtype)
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
    )


@over_trials
def _record(
    t: int, like: Any, recorder: ErrorRecorder, curve: int, first: int, stop: int, w: Any, totals: Any
) -> None:
    targets, offset, summed = recorder.targets[curve], recorder.offset, recorder.summed
    total = load(totals, (curve, t), like)
    for k in range(first, stop):
        if not recorder.is_honest[k]:
            continue
        target = targets[np.uint64(min(k, len(targets) - 1))]
        error = like
        for m in range(w.shape[1]):
            if len(offset):
                error += squared(load(w, (k, m, t), like) - (target[m] + load(offset, (m, t), like)))
            else:
                error += squared(load(w, (k, m, t), like) - target[m])
        total += error
        store(summed, (curve, k, t), load(summed, (curve, k, t), like) + error)
    store(totals, (curve, t), total)


@inlined
def _square(x: complex) -> float:
    return (x * x.conjugate()).real
