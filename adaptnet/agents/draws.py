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

from adaptnet.agents.jit import allow_method, inlined, kernel

# The streams. Data are followed by one for each further sample of a round, and the last three by one for
# each further exchange.
DATA, DRIFT, GOSSIP, PRESENCE, FAILURE, BURST, LOSS, NOISE = 0, 1024, 1025, 1026, 1027, 1280, 1536, 1792
STRATEGY, OFFLINE = 1028, 1030
LANES_AT_ONCE = 512  # so that their normals stay in the first-level cache

LOW = uint64(0xFFFFFFFF)
HALF = uint64(32)
ATANH = tuple(float32(1 / n) for n in (9, 7, 5, 3, 1))
SINE = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
COSINE = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


class Lanes(NamedTuple):
    """Independent sequences of draws, side by side: lane i belongs to `owner[i]` in `trial[i]`."""

    seed: int
    owner: np.ndarray
    trial: np.ndarray


def lanes_for(seed: int, owners: np.ndarray, trials: range) -> Lanes:
    """A lane for each (owner, trial), with the trial running fastest."""
    each_trial = np.arange(trials.start, trials.stop, dtype=uint32)
    return Lanes(seed, np.repeat(owners.astype(uint32), len(trials)), np.tile(each_trial, len(owners)))


@inlined
def philox(a: uint64, b: uint64, c: uint64, d: uint64, key: uint64) -> tuple[uint32, uint32, uint32, uint32]:
    """Four random words for the counter (a, b, c, d)."""
    key_a, key_c = key & LOW, key >> HALF
    for _ in range(10):
        x, y = uint64(0xD2511F53) * (a & LOW), uint64(0xCD9E8D57) * (c & LOW)
        a, b, c, d = (y >> HALF) ^ b ^ key_a, y, (x >> HALF) ^ d ^ key_c, x
        key_a, key_c = key_a + uint64(0x9E3779B9), key_c + uint64(0xBB67AE85)
    return uint32(a), uint32(b), uint32(c), uint32(d)


@inlined
def words(lanes: Lanes, lane: int, stream: int, round: int, block: int) -> tuple[uint32, ...]:
    """Words 4*block to 4*block + 3 of one lane."""
    owner, trial = uint64(lanes.owner[uint64(lane)]), uint64(lanes.trial[uint64(lane)])
    return philox(owner, trial, uint64(round), uint64(stream << 20 | block), uint64(lanes.seed))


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


@inlined
def box_muller(first: uint32, second: uint32) -> tuple[float32, float32]:
    """Two independent standard normals, reaching 6.7 standard deviations."""
    radius = np.sqrt(float32(-2) * log_uniform(first))
    angle = float32(int32(second)) * float32(math.pi / 2**32)  # the right half of the circle
    side = -radius if second & 1 else radius
    return side * polynomial(COSINE, angle * angle), radius * angle * polynomial(SINE, angle * angle)


class Normals(NamedTuple):
    """Standard normals for a few owners at a time."""

    lanes: Lanes
    rows: np.ndarray  # (index, lane): indices come in fours
    z: np.ndarray  # the same as (index, owner, trial), with lanes paired up if the numbers are complex
    owners: int  # how many at a time

    @kernel
    def fill(self, first: int, stream: int, round: int, first_block: int) -> int:
        """Draw for the owners from `first` on. Returns how many there were."""
        width, rows = self.rows.shape[1] // self.owners, self.rows
        count = min(self.owners, len(self.lanes.owner) // width - first)
        for block in range(len(rows) // 4):
            z0, z1, z2, z3 = rows[4 * block], rows[4 * block + 1], rows[4 * block + 2], rows[4 * block + 3]
            for i in range(count * width):
                a, b, c, d = words(self.lanes, first * width + i, stream, round, first_block + block)
                z0[i], z1[i] = box_muller(a, b)
                z2[i], z3[i] = box_muller(c, d)
        return count


allow_method("fill")


def normals_for(seed: int, owners: np.ndarray, trials: range, count: int, parts: int = 1) -> Normals:
    """Room for `count` normals per owner and trial. With two parts, real and imaginary, they are complex."""
    lanes = lanes_for(seed, owners, range(parts * trials.start, parts * trials.stop))
    at_once = max(1, min(len(owners), LANES_AT_ONCE // (parts * len(trials))))
    rows = np.empty((-(-count // 4) * 4, at_once * parts * len(trials)), float32)
    z = rows.view(np.complex64 if parts == 2 else float32).reshape(len(rows), at_once, len(trials))
    return Normals(lanes, rows, z, at_once)
