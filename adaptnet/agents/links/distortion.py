"""What becomes of a message before its receiver uses it: a liar's is replaced, and any may be rounded or noisy."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import LIES, NOISE
from adaptnet.agents.kernels.jit import allow_method, inlined, inner, reshaped
from adaptnet.agents.kernels.lanes import add_to, load, over_agents_and_trials
from adaptnet.agents.links.link_state import LinkTable
from adaptnet.agents.links.link_words import LinkWords, link_words_for

ATTACKS = ("constant", "noise", "sign-flip", "dissensus")
CONSTANT, RANDOM, SIGN_FLIP, DISSENSUS = range(len(ATTACKS))


class Noise(NamedTuple):
    """Only of the entries that have any."""

    entries: np.ndarray
    receivers: np.ndarray
    senders: np.ndarray
    sizes: np.ndarray  # the standard deviation of each real number
    before: np.ndarray  # for each of the host's entries, how many of these come before it


class Distortion(NamedTuple):
    """A message is a row of (dim, trial, part), where complex numbers have two parts."""

    table: LinkTable
    weights: np.ndarray  # (entry,)
    is_open: np.ndarray  # (entry, trial)
    parts: int
    draws: LinkWords
    entries: np.ndarray  # 0, 1, ... for each
    noise: Noise
    lies: Noise  # if they are noise

    @inner
    def apply(
        self,
        starts: np.ndarray,
        entries: np.ndarray,
        round: int,
        slot: int,
        own: np.ndarray,
        messages: np.ndarray,
    ) -> None:
        """To the messages of these entries, in this exchange of a step.

        With noise or lies, they must be all the entries of some agents: those have `starts`, and sent `own`.
        """
        table = self.table
        if len(table.is_lie):
            _lie(self, starts, own, messages)
            _add_noise(self, self.lies, starts, round, LIES + slot, messages)
        if len(table.levels):
            _quantise(self, entries, messages)
        if len(table.noise):
            _add_noise(self, self.noise, starts, round, NOISE + slot, messages)


allow_method("apply")


def distortion_for(
    table: LinkTable, weights: np.ndarray, is_open: np.ndarray, seed: int, trials: range, dtype: np.dtype
) -> Distortion:
    parts = dtype.itemsize // 8
    lies = table.is_lie * (table.attack == RANDOM) * (table.attack_size / np.sqrt(parts))
    entries = np.arange(len(weights), dtype=np.uint32)
    draws = link_words_for(seed, trials)
    return Distortion(
        table, weights, is_open, parts, draws, entries, _noise(table, table.noise), _noise(table, lies)
    )


def _noise(table: LinkTable, sizes: np.ndarray) -> Noise:
    entries = np.flatnonzero(sizes)
    before = np.r_[0, np.cumsum(sizes != 0)]
    return Noise(entries, table.receiver[entries], table.sender[entries], sizes[entries], before)


@inner
def _lie(distortion: Distortion, starts: np.ndarray, own: np.ndarray, messages: np.ndarray) -> None:
    kind, size = distortion.table.attack, distortion.table.attack_size
    for k in range(len(own)):
        heard = messages[starts[k] - starts[0] : starts[k + 1] - starts[0]]
        for i, lie in enumerate(heard):
            if not distortion.table.is_lie[starts[k] + i]:
                continue
            if kind == DISSENSUS:
                _undo_the_honest(distortion, starts[k], own[k], heard, lie)
            elif kind == SIGN_FLIP:
                for j in range(len(lie)):
                    lie[j] *= -size
            else:
                lie[:] = 0
            if kind == CONSTANT:
                lie[:: distortion.parts] = size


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


@inner
def _quantise(distortion: Distortion, entries: np.ndarray, messages: np.ndarray) -> None:
    trials, parts = distortion.draws.trials, distortion.parts
    x = reshaped(messages, (len(messages), messages.shape[1] // (trials * parts), trials, parts))
    for i in range(len(entries)):
        levels = distortion.table.levels[entries[i]]
        if not levels:
            continue
        if parts == 1:  # each call compiles on its own, with its constants folded in
            _round_off(x[i], levels, 1)
        else:
            _round_off(x[i], levels, 2)


@inlined
def _round_off(x: np.ndarray, levels: float, parts: int) -> None:
    for t in range(x.shape[1]):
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


@inner
def _add_noise(
    distortion: Distortion, noise: Noise, starts: np.ndarray, round: int, stream: int, messages: np.ndarray
) -> None:
    draws = distortion.draws
    numbers = messages.shape[1] // draws.trials  # real ones, in each trial
    first, stop = noise.before[starts[0]], noise.before[starts[-1]]
    while first < stop:
        count = draws.choose(noise.receivers[first:stop], noise.senders[first:stop])
        for block in range(-(-numbers // 4)):
            draws.draw(count, stream, round, block, True)
            some = Block(
                draws.normals, 4 * block, noise.entries[first : first + count], noise.sizes[first:], starts[0]
            )
            if draws.trials == 1:  # each call compiles on its own, with its constants folded in
                _add_block(some, messages, 1, 1)
            elif distortion.parts == 1:
                _add_block(some, messages, draws.trials, 1)
            else:
                _add_block(some, messages, draws.trials, 2)
        first += count


class Block(NamedTuple):
    """Four normals for each of some links, in each trial."""

    z: np.ndarray  # (4, link and trial)
    first: int  # which of a message's real numbers the first is for
    entries: np.ndarray  # (link,)
    sizes: np.ndarray
    origin: int  # the entry of the first message


@inlined
def _add_block(block: Block, messages: np.ndarray, trials: int, parts: int) -> None:
    dim = messages.shape[1] // (trials * parts)
    x = reshaped(messages, (len(messages), dim, trials, parts))
    z = reshaped(block.z, (4 // parts, parts, block.z.shape[1]))
    first = block.first // parts
    for j in range(len(block.entries)):
        message = x[uint64(block.entries[j] - block.origin), first:]
        for part in range(parts):
            _add_normal(min(len(z), dim - first), trials, z, j * trials, part, block.sizes[j], message)


@over_agents_and_trials
def _add_normal(
    m: Any, t: Any, z: np.ndarray, lane: int, part: int, size: float, message: np.ndarray
) -> None:
    add_to(message, (m, t, part), size * load(z, (m, part, t + lane)))
