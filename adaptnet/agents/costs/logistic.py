"""Two Gaussian classes: in every round each agent sees a label ±1 and features label * centre + noise."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from adaptnet.agents.costs.losses import Sample, empty_sample
from adaptnet.agents.draws import Normals, normals_for
from adaptnet.agents.jit import inlined, kernel


@dataclass(frozen=True)
class TwoClasses:
    """Every agent's cost is J(w) = (rho/2) |w|^2 + E ln(1 + exp(-label features'w)) (eq. 11.205)."""

    centre: np.ndarray  # (dim,)
    power: float  # the variance of each feature within a class
    rho: float
    dtype = np.dtype(float)

    @property
    def dim(self) -> int:
        return len(self.centre)

    def take(self, agents: np.ndarray) -> Self:
        return self

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> "TwoClassStream":
        sample = empty_sample((len(agents), self.dim, len(trials)), self.dtype, self.rho, is_logistic=True)
        return TwoClassStream(
            sample, normals_for(seed, agents, trials, self.dim + 1), self.centre, math.sqrt(self.power)
        )


class TwoClassStream(NamedTuple):
    sample: Sample
    normals: Normals
    centre: np.ndarray
    scale: float

    @kernel
    def draw(self, round: int, stream: int) -> None:
        _, agents, trials = self.sample.d.shape
        for first in range(0, agents, self.normals.owners):
            count = self.normals.fill(first, stream, round, 0)
            _observe(self, first, count, 1) if trials == 1 else _observe(self, first, count, trials)


@inlined
def _observe(stream: TwoClassStream, first: int, count: int, trials: int) -> None:
    z, features, labels, dim = stream.normals.z, stream.sample.u[0], stream.sample.d[0], len(stream.centre)
    for i in range(count):
        k = np.uint64(first + i)
        for t in range(trials):
            labels[k, t] = 1.0 if z[dim, i, t] > 0 else -1.0
        for m in range(dim):
            centre = stream.centre[m]
            for t in range(trials):
                features[k, m, t] = labels[k, t] * centre + stream.scale * z[m, i, t]
