"""Draws the measurements of streaming least squares."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.costs.drift import Drift
from adaptnet.agents.costs.losses import Sample
from adaptnet.agents.kernels.draws import Normals
from adaptnet.agents.kernels.jit import kernel
from adaptnet.agents.kernels.vectors import load, over_trials, store


class RegressionStream(NamedTuple):
    """The current round's measurements for a block of agents and trials."""

    sample: Sample
    normals: Normals
    model: np.ndarray  # like `root`, it has a single row if all agents share it
    scale: np.ndarray
    noise: np.ndarray
    root: np.ndarray  # u = scale * z root', where z is white
    drift: Drift

    @kernel
    def draw(self, round: int, stream: int) -> None:
        _, agents, trials = self.sample.d.shape
        self.drift.move_to(round)
        for first in range(0, agents, self.normals.owners):
            _measure(trials, self, first, self.normals.fill(first, stream, round, 0))


@over_trials
def _measure(t: int, like: Any, stream: RegressionStream, first: int, count: int) -> None:
    """These agents' u and d, from the normals that have just been drawn."""
    z, rows, offset = stream.normals.z, stream.sample.u, stream.drift.offset
    dim = rows.shape[2]
    for i in range(count):
        k = first + i
        scale = stream.scale[uint64(k)]
        model = stream.model[uint64(k if len(stream.model) > 1 else 0)]
        d = stream.noise[uint64(k)] * load(z, (dim, i, t), like)
        for m in range(dim):
            if len(stream.root):
                root = stream.root[uint64(k if len(stream.root) > 1 else 0), m]
                u = scale * root[0] * load(z, (0, i, t), like)
                for j in range(1, m + 1):
                    u += scale * root[j] * load(z, (j, i, t), like)
            else:
                u = scale * load(z, (m, i, t), like)
            store(rows, (0, k, m, t), u)
            d += u * model[m]
        for m in range(len(offset)):
            d += load(rows, (0, k, m, t), like) * load(offset, (m, t), like)
        store(stream.sample.d, (0, k, t), d)
