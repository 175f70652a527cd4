"""Draws the measurements of streaming least squares."""

from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.costs.drift import Drift
from adaptnet.agents.costs.losses import Sample
from adaptnet.agents.kernels.draws import Normals
from adaptnet.agents.kernels.jit import kernel
from adaptnet.agents.kernels.lanes import load, load_own, over_agents_and_trials, store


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
            count = self.normals.fill(first, stream, round, 0)
            _measure(count, trials, self, first)


@over_agents_and_trials
def _measure(i: Any, t: Any, stream: RegressionStream, first: int) -> None:
    """An agent's u and d, from the normals that have just been drawn."""
    z, rows, offset = stream.normals.z, stream.sample.u, stream.drift.offset
    dim = rows.shape[2]
    k = i + first
    scale = load(stream.scale, (k,))
    d = load(stream.noise, (k,)) * load(z, (dim, i, t))
    for m in range(dim):
        if len(stream.root):
            u = scale * load_own(stream.root, (k, m, 0)) * load(z, (0, i, t))
            for j in range(1, m + 1):
                u += scale * load_own(stream.root, (k, m, j)) * load(z, (j, i, t))
        else:
            u = scale * load(z, (m, i, t))
        store(rows, (0, k, m, t), u)
        d += u * load_own(stream.model, (k, m))
    for m in range(len(offset)):
        d += load(rows, (0, k, m, t)) * load(offset, (m, t))
    store(stream.sample.d, (0, k, t), d)
