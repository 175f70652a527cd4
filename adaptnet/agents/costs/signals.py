"""Measurements as an adaptive filter meets them: rows from a tapped delay line, and impulses in the noise."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.costs.losses import Sample
from adaptnet.agents.kernels.draws import DATA, Normals, normals_for
from adaptnet.agents.kernels.jit import inlined, kernel

BLOCK = 4096  # of each stream: past those that independent rows use
INNOVATION, NOISE, IMPULSE, CHANCE = range(4)  # the normals in it


class Impulses(NamedTuple):
    chance: float
    variance: float


class SignalStream(NamedTuple):
    """With a pole a, a row is the last dim values of x_i = a x_(i-1) + sqrt(1 - a^2) z_i, the newest first.

    The rows hold the signal. A host that starts at a later round runs the signal up to it.
    """

    sample: Sample
    independent: Any  # the RegressionStream that gives the first rows, and whose sample this is
    normals: Normals
    is_delay_line: bool
    pole: float
    reached: np.ndarray  # [the first round that the rows do not yet hold]
    threshold: float  # a normal below it brings an impulse
    impulse: float  # the standard deviation of each of its parts

    @kernel
    def draw(self, round: int, stream: int) -> None:
        is_delay_line = self.is_delay_line and stream == DATA
        if is_delay_line:
            _move_to(self, round)
        else:
            self.independent.draw(round, stream)
        z = self.normals.z
        d = self.sample.d[0]
        for first in range(0, len(d), self.normals.owners):
            for i in range(self.normals.fill(first, stream, round, BLOCK)):
                if is_delay_line:
                    _measure(self, first + i, z[NOISE, i])
                for t in range(d.shape[1]):
                    if z[CHANCE, i, t].real < self.threshold:
                        d[first + i, t] += self.impulse * z[IMPULSE, i, t]


def signal_stream(
    independent: Any,
    seed: int,
    agents: np.ndarray,
    trials: range,
    pole: float | None,
    impulses: Impulses | None,
    steps: np.ndarray,
) -> SignalStream:
    parts = independent.sample.u.itemsize // 8
    chance, variance = impulses or (0, 0)
    threshold = NormalDist().inv_cdf(chance) if 0 < chance < 1 else math.inf if chance else -math.inf
    normals = normals_for(seed, agents, trials, 4, parts, steps)
    return SignalStream(
        independent.sample,
        independent,
        normals,
        is_delay_line=pole is not None,
        pole=pole or 0.0,
        reached=np.zeros(1, int),
        threshold=threshold,
        impulse=math.sqrt(variance / parts),
    )


@inlined
def _move_to(stream: SignalStream, round: int) -> None:
    if stream.reached[0] == 0:
        stream.independent.draw(0, DATA)
        stream.reached[0] = 1
    stream.independent.drift.move_to(round)
    u = stream.sample.u[0]
    agents, dim, trials = u.shape
    while stream.reached[0] <= round:
        for first in range(0, agents, stream.normals.owners):
            for i in range(stream.normals.fill(first, DATA, stream.reached[0], BLOCK)):
                line = u[first + i]
                scale = stream.independent.scale[first + i] * math.sqrt(1 - stream.pole * stream.pole)
                for m in range(dim - 1, 0, -1):
                    for t in range(trials):
                        line[m, t] = line[m - 1, t]
                for t in range(trials):
                    line[0, t] = stream.pole * line[0, t] + scale * stream.normals.z[INNOVATION, i, t]
        stream.reached[0] += 1


@inlined
def _measure(stream: SignalStream, k: int, noise: np.ndarray) -> None:
    independent = stream.independent
    u = stream.sample.u[0, k]
    d = stream.sample.d[0, k]
    model = independent.model[min(k, len(independent.model) - 1)]
    offset = independent.drift.offset
    for t in range(len(d)):
        d[t] = independent.noise[k] * noise[t]
    for m in range(len(u)):
        weight = model[m]
        for t in range(len(d)):
            d[t] += u[m, t] * (weight + offset[m, t] if len(offset) else weight)
