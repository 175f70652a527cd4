"""Keyed random numbers for code in plain NumPy."""

from typing import NoReturn

import numpy as np

from adaptnet.agents.kernels.draws import IN_STEP, Normals, normals_for
from adaptnet.agents.kernels.jit import flat, kernel
from adaptnet.errors import NoSuchAttribute

CALL_BLOCKS = 4096  # each call in a round has its own stretch of a stream
MOST_CALLS = 256


class KeyedRandom:
    """The n-th call after `seek` gives numbers that depend on (seed, stream, agent, trial, round, n) alone."""

    offers: tuple[str, ...] = ("id", "round", "normal", "uniform")

    def __init__(self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP) -> None:
        self.source = normals_for(seed, agents, trials, 4, steps=steps)
        self.agents = len(agents)
        self.trials = len(trials)
        self.id = agents[:, None, None]
        self.seek(0, 0)

    def seek(self, round: int, stream: int, first_call: int = 0) -> None:
        self.counter = round
        self.stream = stream
        self.calls = self.first_call = first_call

    @property
    def round(self) -> int | np.ndarray:
        return self.source.steps[:, None, None].copy() if len(self.source.steps) else self.counter

    def normal(self, count: int) -> np.ndarray:
        return self._draw(count, is_normal=True)

    def uniform(self, count: int) -> np.ndarray:
        return self._draw(count, is_normal=False)

    def _draw(self, count: int, is_normal: bool) -> np.ndarray:
        require_room(self.calls, count)
        out = np.empty((self.agents, count, self.trials))
        fill(self.source, self.stream, self.counter, self.calls * CALL_BLOCKS, is_normal, out)
        self.calls += 1
        return out

    def __getattr__(self, name: str) -> NoReturn:
        raise NoSuchAttribute.of("agent", name, list(self.offers))


def require_room(calls: int, count: int) -> None:
    """For `count` more numbers, after this many calls in a round."""
    if calls == MOST_CALLS or count > 4 * CALL_BLOCKS:
        raise ValueError(f"a round may draw {MOST_CALLS} times, and {4 * CALL_BLOCKS:,} numbers at a time")


@kernel
def fill(
    source: Normals, stream: int, round: int, first_block: int, is_normal: bool, out: np.ndarray
) -> None:
    agents, count, trials = out.shape
    for first in range(0, agents, source.owners):
        for index in range(0, count, 4):
            block = first_block + index // 4
            owners = min(source.owners, agents - first)
            if is_normal:
                source.fill(first, stream, round, block)
            else:
                source.fill_words(first, stream, round, block)
                words, numbers = flat(source.words), flat(source.numbers)
                for i in range(len(words)):
                    numbers[i] = ((words[i] >> 9) + 0.5) / 2**23
            for i in range(owners):
                for m in range(min(4, count - index)):
                    row = out[first + i, index + m]
                    z = source.z[m, i]
                    for t in range(trials):
                        row[t] = z[t]
