"""Keyed draws that belong to links, for a few links at a time, so that one long loop makes them for any shape."""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from adaptnet.agents.kernels.draws import DRAWS_AT_ONCE, to_normals, words_for
from adaptnet.agents.kernels.jit import allow_method, inner
from adaptnet.agents.kernels.vectors import aligned

NOBODY = 2**32 - 1  # as the other end, for a draw that belongs to one agent
PADDING = 16  # whole vectors are quicker than the few lanes that would be left over


class LinkWords(NamedTuple):
    """Lane i * trials + t is the i-th link that was chosen, in the host's trial t."""

    seed: int
    trials: int
    counters: np.ndarray  # (3, lane): the owner, one more than the other end, and the trial
    words: np.ndarray  # (4, lane)
    normals: np.ndarray
    limits: np.ndarray  # (2, lane): room for the chances that words are compared with

    @inner
    def choose(self, owners: np.ndarray, others: np.ndarray) -> int:
        """As many of these links as there is room for. Returns how many."""
        trials = self.trials
        count = min(len(owners), self.words.shape[1] // trials)
        owner, other = self.counters[0], self.counters[1]
        if trials == 1:
            for i in range(count):
                owner[i], other[i] = owners[i], others[i] + 1
            return count
        for i in range(count):
            owner[i * trials : (i + 1) * trials] = owners[i]
            other[i * trials : (i + 1) * trials] = others[i] + 1
        return count

    @inner
    def draw(self, count: int, stream: int, round: int, block: int, are_normal: bool) -> None:
        """Fill `words` for the links that were chosen, and if asked `normals`."""
        lanes = -(-count * self.trials // PADDING) * PADDING
        owner, other, trial = self.counters[0], self.counters[1], self.counters[2]
        a, b, c, d = self.words[0], self.words[1], self.words[2], self.words[3]
        for i in range(lanes):
            a[i], b[i], c[i], d[i] = words_for(self.seed, owner[i], other[i], trial[i], round, stream, block)
        if are_normal:
            to_normals(self.words, self.normals, lanes)


allow_method("choose")
allow_method("draw")


def link_words_for(seed: int, trials: range) -> LinkWords:
    lanes = -(-max(DRAWS_AT_ONCE, len(trials)) // PADDING) * PADDING
    counters = np.zeros((3, lanes), uint32)
    counters[2] = np.resize(trials, lanes)
    return LinkWords(
        seed,
        len(trials),
        counters,
        aligned((4, lanes), uint32),
        aligned((4, lanes), np.float32),
        aligned((2, lanes), int),
    )
