"""Every random number is a pure function of (seed, stream, agent, trial, round, index).

So an agent sees the same data wherever it lives, and no generator has a state to save. The bits come from
Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011). Normals come from the Box-Muller transform in single
precision, with polynomials in place of the C library's functions: those differ between machines, and
do not vectorise.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from adaptnet.agents.kernels.jit import allow_method, flat, inlined, kernel
from adaptnet.agents.kernels.vectors import aligned

# The streams. Data are followed by one for each further sample of a round, and the last three by one for
# each further exchange.
DATA, DRIFT, GOSSIP, PRESENCE, FAILURE, BURST, LOSS, NOISE = 0, 1024, 1025, 1026, 1027, 1280, 1536, 1792
LIES = 2048  # likewise
STRATEGY, FIRST_STATE, OFFLINE, STRAGGLERS = 1028, 1029, 1030, 1279
DRAWS_AT_ONCE = 640  # of four words each, so that they stay in the first-level cache
RUN = 64  # lanes: the compiler unrolls a loop of a known length, and leaves no lanes to take one by one
IN_STEP = np.empty(0, int)  # for `steps`, where all agents are in the same round

LOW = uint64(0xFFFFFFFF)
HALF = uint64(32)
ATANH = tuple(float32(1 / n) for n in (9, 7, 5, 3, 1))
SINE = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
COSINE = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


@inlined
def philox(a: uint64, b: uint64, c: uint64, d: uint64, key: uint64) -> tuple[uint32, uint32, uint32, uint32]:
    """Four random words for the counter (a, b, c, d)."""
    key_a = key & LOW
    key_c = key >> HALF
    for _ in range(10):
        x = uint64(0xD2511F53) * (a & LOW)
        y = uint64(0xCD9E8D57) * (c & LOW)
        a = (y >> HALF) ^ b ^ key_a
        b = y
        c = (x >> HALF) ^ d ^ key_c
        d = x
        key_a = key_a + uint64(0x9E3779B9)
        key_c = key_c + uint64(0xBB67AE85)
    return uint32(a), uint32(b), uint32(c), uint32(d)


@inlined
def words_for(seed: int, owner: int, other: int, trial: int, round: int, stream: int, block: int) -> tuple:
    """Four words that belong to an agent or, with `other` (one more than an id), to a link."""
    key = uint64(seed) ^ (uint64(other) << HALF)
    return philox(uint64(owner), uint64(trial), uint64(round), uint64(stream << 20 | block), key)


@inlined
def gossip_pair(seed: int, trial: int, round: int, pairs: int) -> uint64:
    """Which of so many pairs talks in this round. The links and the simulated clock must agree on it."""
    word = words_for(seed, 0, 0, trial, round, GOSSIP, 0)[0]
    return uint64(word) * uint64(pairs) >> HALF


@inlined
def polynomial(coefficients: tuple[Any, ...], x: Any) -> Any:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inlined
def log_uniform(word: uint32) -> float32:
    """ln((word + 1/2) / 2^32), by splitting off the power of two that leaves a number near one."""
    bits = float32(float32(word) + float32(0.5)).view(int32)
    exponent = int32(int32(bits - 0x3F3504F3) >> 23)  # the constant is the bits of sqrt(1/2)
    mantissa = int32(bits - (exponent << 23)).view(float32)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    return float32(int32(exponent - 32)) * float32(math.log(2)) + (s + s) * polynomial(ATANH, s * s)


@kernel
def to_normals(words: np.ndarray, normals: np.ndarray, count: int) -> None:
    """Each pair of words (4, lane) gives two independent standard normals, which reach 6.7 standard deviations."""
    for pair in range(0, 4, 2):
        if count < RUN:
            _box_muller(words, normals, pair, 0, count)
            continue
        for first in range(0, count, RUN):  # the last overlaps, which only repeats some work
            _box_muller(words, normals, pair, min(first, count - RUN), RUN)


@inlined
def _box_muller(words: np.ndarray, normals: np.ndarray, pair: int, start: int, count: int) -> None:
    first, second = words[pair, start:], words[pair + 1, start:]
    x, y = normals[pair, start:], normals[pair + 1, start:]
    for i in range(count):  # the processor overlaps two short loops better than one long one
        x[i] = log_uniform(first[i])
    for i in range(count):
        radius = np.sqrt(float32(-2) * x[i])
        angle = float32(int32(second[i])) * float32(math.pi / 2**32)  # the right half of the circle
        side = -radius if second[i] & 1 else radius
        x[i] = side * polynomial(COSINE, angle * angle)
        y[i] = radius * angle * polynomial(SINE, angle * angle)


class Normals(NamedTuple):
    """Standard normals for a few owners at a time.

    Their counters are laid out first, so that the long loops vectorise whatever the shape of the job.
    """

    seed: int
    owner: np.ndarray  # (lane,): a lane is one owner's draws in one trial, with the trial running fastest
    trial: np.ndarray
    counters: np.ndarray  # (4, block, lane): the owner, the trial, the block and the step
    words: np.ndarray  # (4, block * lane)
    numbers: np.ndarray  # the same shape
    z: np.ndarray  # `numbers` as (index, owner, trial), with lanes paired up if they are complex
    owners: int  # how many at a time
    steps: np.ndarray  # (owner,): each one's own round, if they differ. Below zero, it needs no numbers

    @kernel
    def fill(self, first: int, stream: int, round: int, first_block: int) -> int:
        """Draw for the owners from `first` on. Returns how many there were."""
        count = self.fill_words(first, stream, round, first_block)
        if not _are_idle(self, first, count):
            to_normals(self.words, self.numbers, self.words.shape[1])
        return count

    @kernel
    def fill_words(self, first: int, stream: int, round: int, first_block: int) -> int:
        width = self.counters.shape[2] // self.owners
        count = min(self.owners, len(self.owner) // width - first)
        if _are_idle(self, first, count):
            return count
        if self.owners * width < len(self.owner):  # otherwise they never change
            owners = self.owner[first * width :]
            trials = self.trial[first * width :]
            for block in range(self.counters.shape[1]):
                for i in range(count * width):
                    self.counters[0, block, i], self.counters[1, block, i] = owners[i], trials[i]
        base = (stream << 20) + first_block
        if not len(self.steps):  # each call compiles on its own, with its constants folded in
            _encrypt(self, base, round, False)
            return count
        for block in range(self.counters.shape[1]):
            for i in range(count):
                self.counters[3, block, i * width : (i + 1) * width] = self.steps[first + i]
        _encrypt(self, base, round, True)
        return count


@inlined
def _are_idle(normals: Normals, first: int, count: int) -> bool:
    for step in normals.steps[first : first + count]:
        if step >= 0:
            return False
    return len(normals.steps) > 0


@inlined
def _encrypt(normals: Normals, base: int, round: int, has_steps: bool) -> None:
    owner, trial = flat(normals.counters[0]), flat(normals.counters[1])
    blocks, steps = flat(normals.counters[2]), flat(normals.counters[3])
    a, b, c, d = normals.words[0], normals.words[1], normals.words[2], normals.words[3]
    key = uint64(normals.seed)
    for i in range(len(a)):
        step = uint64(steps[i]) if has_steps else uint64(round)
        a[i], b[i], c[i], d[i] = philox(
            uint64(owner[i]), uint64(trial[i]), step, uint64(base + blocks[i]), key
        )


allow_method("fill")
allow_method("fill_words")


def normals_for(
    seed: int, owners: np.ndarray, trials: range, count: int, parts: int = 1, steps: np.ndarray = IN_STEP
) -> Normals:
    """Room for `count` normals per owner and trial. With two parts, real and imaginary, they are complex."""
    each_trial = np.arange(parts * trials.start, parts * trials.stop, dtype=uint32)
    owner = np.repeat(owners.astype(uint32), len(each_trial))
    trial = np.tile(each_trial, len(owners))
    blocks = -(-count // 4)
    batches = min(len(owners), -(-len(owner) * blocks // DRAWS_AT_ONCE))
    at_once = -(-len(owners) // batches)
    if len(trials) % 4 and at_once < len(owners):  # those trials are taken four owners at a time
        at_once = min(-(-at_once // 4) * 4, len(owners))
    width = at_once * len(each_trial)
    counters = np.stack(np.broadcast_arrays(owner[:width], trial[:width], np.arange(blocks)[:, None], 0))
    numbers = aligned((4, blocks * width), float32)
    z = numbers.view(np.complex64 if parts == 2 else float32).reshape(4 * blocks, at_once, len(trials))
    return Normals(
        seed,
        owner,
        trial,
        np.ascontiguousarray(counters, uint32),
        aligned(numbers.shape, uint32),
        numbers,
        z,
        at_once,
        steps,
    )
