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
        targets, steady, error, (agents, dim, trials) = (
            self.targets[strategy],
            self.steady[strategy],
            self.error,
            w.shape,
        )
        is_steady, is_alone = round >= self.steady_from[strategy], trials == 1 and not len(self.offset)
        running = total[0]
        for k in range(agents if is_alone else 0):  # the same as below, with the sums kept in registers
            target, squared = targets[min(k, len(targets) - 1)], 0.0
            for m in range(dim):
                squared += _square(w[k, m, 0] - target[m])
            running += squared
            if is_steady:
                steady[k, 0] += squared
        total[0] = running
        for k in range(0 if is_alone else agents):
            target = targets[min(k, len(targets) - 1)]
            error[:] = 0
            for m in range(dim):
                entry = target[m]
                for t in range(trials):
                    error[t] += _square(
                        w[k, m, t] - (entry + self.offset[m, t] if len(self.offset) else entry)
                    )
            for t in range(trials):
                total[t] += error[t]
            for t in range(trials if is_steady else 0):
                steady[k, t] += error[t]


@inlined
def _square(x: complex) -> float:
    return (x * x.conjugate()).real
