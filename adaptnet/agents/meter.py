"""Measures every strategy's squared distance from its target, in every round."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.jit import inlined, kernel


class Meter(NamedTuple):
    targets: np.ndarray  # (strategy, agent, dim), or (strategy, 1, dim) if all agents share them
    offset: np.ndarray  # (dim, trial): how far the targets have drifted; empty if they stand still
    steady_from: np.ndarray  # (strategy,): the first round that counts towards the steady state
    steady: np.ndarray  # (strategy, agent, trial): summed over those rounds
    error: np.ndarray  # (trial,): room to work

    @kernel
    def record(self, strategy: int, round: int, w: np.ndarray, total: np.ndarray) -> None:
        """Add each agent's |w - target|^2 to `total[trial]`."""
        trials = w.shape[2]
        if trials == 1:  # told this, the compiler drops the innermost loops
            _record(self, strategy, round, w, total, 1)
        else:
            _record(self, strategy, round, w, total, trials)


@inlined
def _record(meter: Meter, strategy: int, round: int, w: np.ndarray, total: np.ndarray, trials: int) -> None:
    targets, steady, error = meter.targets[strategy], meter.steady[strategy], meter.error
    is_steady = round >= meter.steady_from[strategy]
    for k in range(len(w)):
        target = targets[min(k, len(targets) - 1)]
        for t in range(trials):
            error[t] = 0
        for m in range(w.shape[1]):
            entry = target[m]
            for t in range(trials):
                gap = w[k, m, t] - (entry + meter.offset[m, t] if len(meter.offset) else entry)
                error[t] += (gap * gap.conjugate()).real
        for t in range(trials):
            total[t] += error[t]
        if is_steady:
            for t in range(trials):
                steady[k, t] += error[t]
