"""A model that moves. In each trial all agents' models are shifted by one offset, which every host redraws."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.kernels.draws import DRIFT, Normals, normals_for
from adaptnet.agents.kernels.jit import allow_method, inner


class Motion(NamedTuple):
    variance: float  # of the random walk's step, per entry and round
    jump_round: int  # counted from 0; -1 if there is no jump
    jump: np.ndarray  # (dim,)


class Drift(NamedTuple):
    offset: np.ndarray  # (dim, trial), or empty if the model stands still
    reached: np.ndarray  # [the first round that the offset does not yet hold]
    normals: Normals
    step: float
    jump_round: int
    jump: np.ndarray

    @inner
    def move_to(self, round: int) -> None:
        while len(self.offset) and self.reached[0] <= round:
            self.normals.fill(0, DRIFT, self.reached[0], 0)
            for m in range(len(self.offset)):
                jump = self.jump[m] * (self.reached[0] == self.jump_round)
                for t in range(self.offset.shape[1]):
                    self.offset[m, t] += self.step * self.normals.z[m, 0, t] + jump
            self.reached[0] += 1


allow_method("move_to")


def drift_for(motion: Motion | None, seed: int, trials: range, dtype: np.dtype) -> Drift:
    variance, jump_round, jump = motion or Motion(0, -1, np.empty(0))
    parts = dtype.itemsize // 8
    normals = normals_for(seed, np.zeros(1), trials, max(1, len(jump)), parts)
    offset = np.zeros((len(jump), len(trials)), dtype)
    return Drift(
        offset, np.zeros(1, int), normals, float(np.sqrt(variance / parts)), jump_round, jump.astype(dtype)
    )
