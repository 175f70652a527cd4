"""What becomes of a message before its receiver uses it: a liar's is replaced, and any may be rounded or noisy."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import LIES, NOISE, box_muller, words_for
from adaptnet.agents.kernels.jit import allow_method, inlined, kernel, reshaped
from adaptnet.agents.links.link_state import LinkTable

ATTACKS = ("constant", "noise", "sign-flip", "dissensus")
CONSTANT, RANDOM, SIGN_FLIP, DISSENSUS = range(len(ATTACKS))


class Distortion(NamedTuple):
    """A message is a row of (dim, trial, part), where complex numbers have two parts."""

    table: LinkTable
    weights: np.ndarray  # (entry,)
    is_open: np.ndarray  # (entry, trial)
    seed: int
    first_trial: int
    parts: int
    normals: np.ndarray  # (4, trial): scratch space

    @kernel
    def apply(self, first: int, round: int, slot: int, own: np.ndarray, messages: np.ndarray) -> None:
        """To the messages for one agent, whose entries begin at `first`, in this exchange of its step."""
        table = self.table
        for i in range(len(messages) if len(table.is_lie) else 0):
            if table.is_lie[first + i]:
                _lie(self, first, i, round, slot, own, messages)
        for i in range(len(messages)):
            entry = first + i
            if len(table.levels) and table.levels[entry]:
                _quantise(self, messages[i], table.levels[entry])
            if len(table.noise) and table.noise[entry]:
                _add_noise(self, messages[i], entry, table.noise[entry], round, NOISE + slot)


allow_method("apply")


def distortion_for(
    table: LinkTable, weights: np.ndarray, is_open: np.ndarray, seed: int, trials: range, dtype: np.dtype
) -> Distortion:
    normals = np.empty((4, len(trials)), np.float32)
    return Distortion(table, weights, is_open, seed, trials.start, dtype.itemsize // 8, normals)


@kernel
def _lie(
    distortion: Distortion, first: int, i: int, round: int, slot: int, own: np.ndarray, messages: np.ndarray
) -> None:
    kind, size = distortion.table.attack, distortion.table.attack_size
    lie = messages[i]
    if kind == DISSENSUS:
        _undo_the_honest(distortion, first, own, messages, lie)
    elif kind == SIGN_FLIP:
        for j in range(len(lie)):
            lie[j] *= -size
    else:
        lie[:] = 0
    if kind == CONSTANT:
        lie[:: distortion.parts] = size
    if kind == RANDOM:
        _add_noise(distortion, lie, first + i, size / np.sqrt(distortion.parts), round, LIES + slot)


@inlined
def _undo_the_honest(
    distortion: Distortion, first: int, own: np.ndarray, messages: np.ndarray, lie: np.ndarray
) -> None:
    """x_k - size sum_honest a_lk (x_l - x_k) / sum_liars a_lk, over what arrives (He, Karimireddy and Jaggi 2022)."""
    table, parts = distortion.table, distortion.parts
    trials = distortion.is_open.shape[1]
    for t in range(trials):
        of_liars = 0.0
        for entry in range(first, first + len(messages)):
            of_liars += distortion.weights[entry] * distortion.is_open[entry, t] * table.is_lie[entry]
        for lane in range(t * parts, (t + 1) * parts):
            for j in range(lane, len(lie), trials * parts):
                pull = 0.0
                for i in range(len(messages)):
                    if distortion.is_open[first + i, t] and not table.is_lie[first + i]:
                        pull += distortion.weights[first + i] * (messages[i, j] - own[j])
                lie[j] = own[j] - table.attack_size * pull / of_liars if of_liars else own[j]


@kernel
def _quantise(distortion: Distortion, message: np.ndarray, levels: float) -> None:
    trials, parts = distortion.is_open.shape[1], distortion.parts
    x = reshaped(message, (len(message) // (trials * parts), trials, parts))
    for t in range(trials):
        largest = 0.0
        for m in range(len(x)):
            for part in range(parts):
                largest = max(largest, abs(x[m, t, part]))
        if not largest > 1e-290:
            continue
        up = levels / largest
        down = largest / levels
        for m in range(len(x)):
            for part in range(parts):
                x[m, t, part] = np.rint(x[m, t, part] * up) * down


@kernel
def _add_noise(
    distortion: Distortion, message: np.ndarray, entry: int, size: float, round: int, stream: int
) -> None:
    """`size` is the standard deviation of each real number."""
    z = distortion.normals
    trials, parts = distortion.is_open.shape[1], distortion.parts
    lanes = trials * parts
    k = distortion.table.receiver[entry]
    l = distortion.table.sender[entry]
    count = len(message) // trials
    for block in range(-(-count // 4)):
        for t in range(trials):
            a, b, c, d = words_for(
                distortion.seed, k, l + 1, distortion.first_trial + t, round, stream, block
            )
            z[0, t], z[1, t] = box_muller(a, b)
            z[2, t], z[3, t] = box_muller(c, d)
        for i in range(4 * block, min(4 * block + 4, count)):
            first = uint64(i // parts * lanes + i % parts)
            for t in range(trials):
                message[first + uint64(t * parts)] += size * z[i % 4, t]
