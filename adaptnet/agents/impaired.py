"""Combining over links that lose, delay and distort messages, all by keyed draws.

A missing message's weight returns to the receiver. Impairments are applied by the receiver, to frames that
really arrived, so they are the same on every placement and are never confused with a real fault.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.draws import BURST, FAILURE, GOSSIP, LOSS, NOISE, PRESENCE, box_muller, philox
from adaptnet.agents.jit import inlined, kernel, pasted
from adaptnet.agents.mixing import Mixing, sender_row

CERTAIN = 2**32  # a chance is a threshold for a random word


class LinkTable(NamedTuple):
    """What is set for each entry of a host's Mixing, and for each of its agents."""

    sender: np.ndarray  # global ids
    drop: np.ndarray  # chances, like the next three
    renewal: np.ndarray  # that a link draws its state anew, in place of keeping the last
    failure: np.ndarray
    sender_present: np.ndarray
    noise: np.ndarray  # the standard deviation of each real number
    delay: np.ndarray
    levels: np.ndarray  # of the quantiser, on each side of zero; 0 if there is none
    pair: np.ndarray  # the link's number in a gossip draw
    pairs: int  # how many take part in it; 0 without gossip
    agent: np.ndarray  # global ids
    present: np.ndarray  # chances
    events: np.ndarray  # (event, 2): from this round, and up to that one
    cut: np.ndarray  # (event, entry)
    absent: np.ndarray  # (event, agent)
    slot: np.ndarray  # (channel,): which exchange of its strategy's round; -1 if it is never impaired
    exempt: np.ndarray  # (strategy,)
    longest_delay: int

    @property
    def has_absences(self) -> bool:
        return bool(self.absent.any() or (self.present < CERTAIN).any())


class ImpairedMixing(NamedTuple):
    mixing: Mixing
    table: LinkTable
    seed: int
    first_trial: int
    is_down: np.ndarray  # (channel, entry, trial): the state of bursty links
    history: np.ndarray  # (channel, round, sender, real numbers), if there are delays
    sent: np.ndarray  # (channel, entry, trial): messages so far
    delivered: np.ndarray
    # Room to work:
    words: np.ndarray  # (4, trial)
    normals: np.ndarray
    awake: np.ndarray  # (trial,): of the receiver
    gate: np.ndarray  # (trial,): 1 if the message arrives
    shares: np.ndarray  # (2, lane): the weights of a message, and of the receiver itself
    message: np.ndarray  # (real numbers,)

    @kernel
    def combine(
        self, channel: int, round: int, own: np.ndarray, received: np.ndarray, out: np.ndarray
    ) -> None:
        if self.table.slot[channel] < 0:
            self.mixing.combine(channel, round, own, received, out)
            return
        remember(self, channel, round, own, received)
        matrix, lanes = (
            self.mixing.matrices[channel, round % self.mixing.matrices.shape[1]],
            self.shares.shape[1],
        )
        share, kept, shift = self.shares[0], self.shares[1], lanes // len(self.gate) - 1
        for k in range(len(out)):
            total, start = out[k], self.mixing.starts[matrix, k]
            find_awake(self, round, k)
            kept[:] = 0
            total[:] = 0
            for entry in range(start, self.mixing.starts[matrix, k + 1]):
                a = self.mixing.weights[entry]
                find_gate(self, channel, round, k, entry, entry - start)
                for j in range(lanes):
                    share[j] = a * self.gate[j >> shift]
                    kept[j] += a - share[j]
                x = hear(self, channel, round, k, entry, own, received)
                _add(share, x, total, 1) if lanes == 1 else _add(share, x, total, lanes)
            _add(kept, own[k], total, 1) if lanes == 1 else _add(kept, own[k], total, lanes)

    @kernel
    def listen(
        self,
        channel: int,
        round: int,
        own: np.ndarray,
        received: np.ndarray,
        values: np.ndarray,
        arrived: np.ndarray,
    ) -> None:
        """Each message on its own, as (link, real numbers), and whether it arrived, as (link, trial)."""
        if self.table.slot[channel] < 0:
            return
        remember(self, channel, round, own, received)
        starts = self.mixing.starts[self.mixing.matrices[channel, round % self.mixing.matrices.shape[1]]]
        lanes, shift = self.shares.shape[1], self.shares.shape[1] // len(self.gate) - 1
        for k in range(len(own)):
            find_awake(self, round, k)
            for entry in range(starts[k], starts[k + 1]):
                find_gate(self, channel, round, k, entry, entry - starts[k])
                x, link = hear(self, channel, round, k, entry, own, received), entry - starts[0]
                for t in range(len(self.gate)):
                    arrived[link, t] = (
                        self.awake[t] if self.table.sender[entry] == self.table.agent[k] else self.gate[t]
                    )
                for j in range(len(x)):
                    values[link, j] = x[j] if self.gate[j % lanes >> shift] else own[k, j]

    @kernel
    def hold(self, strategy: int, round: int, old: np.ndarray, new: np.ndarray) -> None:
        """An agent that takes no part in a round keeps its old state."""
        if self.table.exempt[strategy]:
            return
        lanes, shift = self.shares.shape[1], self.shares.shape[1] // len(self.gate) - 1
        for k in range(len(new)):
            find_awake(self, round, k)
            for j in range(lanes):
                if not self.awake[j >> shift]:
                    for i in range(j, new.shape[1], lanes):
                        new[k, i] = old[k, i]


def impair(
    mixing: Mixing, table: LinkTable, seed: int, trials: range, dim: int, dtype: np.dtype
) -> ImpairedMixing:
    channels, entries, width = len(table.slot), len(table.sender), len(trials)
    lanes, depth = width * dtype.itemsize // 8, table.longest_delay and table.longest_delay + 1
    return ImpairedMixing(
        mixing,
        table,
        seed,
        trials.start,
        is_down=np.zeros((channels, entries * (table.renewal < CERTAIN).any(), width), bool),
        history=np.zeros((channels, depth, int(mixing.senders.max()) + 1, dim * lanes)),
        sent=np.zeros((channels, entries, width), np.int32),
        delivered=np.zeros((channels, entries, width), np.int32),
        words=np.empty((4, width), np.uint32),
        normals=np.empty((4, width), np.float32),
        awake=np.empty(width, int),
        gate=np.empty(width, int),
        shares=np.empty((2, lanes)),
        message=np.empty(dim * lanes),
    )


@inlined
def _add(share: np.ndarray, x: np.ndarray, total: np.ndarray, lanes: int) -> None:
    for m in range(len(total) // lanes):
        first = uint64(m * lanes)
        for j in range(lanes):
            total[first + uint64(j)] += share[j] * x[first + uint64(j)]


@inlined
def draw(
    links: ImpairedMixing, owner: int, other: int, trial: int, round: int, stream: int, block: int
) -> tuple:
    """Four words that belong to an agent or, with `other` (one more than an id), to a link."""
    key = uint64(links.seed) ^ (uint64(other) << uint64(32))
    return philox(
        uint64(owner), uint64(links.first_trial + trial), uint64(round), uint64(stream << 20 | block), key
    )


@kernel
def require(
    links: ImpairedMixing, flags: np.ndarray, chance: int, owner: int, other: int, round: int, stream: int
) -> None:
    """Leave each trial's flag standing with this chance."""
    for t in range(len(flags)):
        flags[t] *= draw(links, owner, other, t, round, stream, 0)[0] < chance


@inlined
def is_marked(events: np.ndarray, marks: np.ndarray, index: int, round: int) -> bool:
    marked = False
    for event in range(len(events)):
        marked |= marks[event, index] and events[event, 0] <= round < events[event, 1]
    return marked


@inlined
def find_awake(links: ImpairedMixing, round: int, k: int) -> None:
    table = links.table
    links.awake[:] = not is_marked(table.events, table.absent, k, round)
    if table.present[k] < CERTAIN:
        require(links, links.awake, table.present[k], table.agent[k], 0, round, PRESENCE)


@inlined
def find_gate(links: ImpairedMixing, channel: int, round: int, k: int, entry: int, position: int) -> None:
    """In which trials this entry's message is sent, and then in which it arrives."""
    table, gate, words, slot = links.table, links.gate, links.words, links.table.slot[channel]
    me, sender, trials = table.agent[k], table.sender[entry], len(links.gate)
    if position % 4 == 0:  # one draw serves four links
        for t in range(trials):
            words[0, t], words[1, t], words[2, t], words[3, t] = draw(
                links, me, 0, t, round, LOSS + slot, position // 4
            )
    gate[:] = sender != me and not is_marked(table.events, table.cut, entry, round)
    if sender == me:
        return
    if table.sender_present[entry] < CERTAIN:
        require(links, gate, table.sender_present[entry], sender, 0, round, PRESENCE)
    if table.pairs:
        for t in range(trials):
            gate[t] *= (uint64(draw(links, 0, 0, t, round, GOSSIP, 0)[0]) * uint64(table.pairs)) >> uint64(
                32
            ) == table.pair[entry]
    _tally(gate, links.sent[channel, entry])

    if table.failure[entry]:
        require(
            links, gate, CERTAIN - table.failure[entry], min(me, sender), max(me, sender) + 1, round, FAILURE
        )
    word, drop, is_due = words[position % 4], table.drop[entry], round >= table.delay[entry]
    if table.renewal[entry] < CERTAIN:
        is_down = links.is_down[channel, entry]
        for t in range(trials):
            renews = (draw(links, me, sender + 1, t, round, BURST + slot, 0)[0] < table.renewal[entry]) | (
                round == 0
            )
            is_down[t] = word[t] < drop if renews else is_down[t]
            gate[t] *= links.awake[t] & is_due & (not is_down[t])
    else:
        for t in range(trials):
            gate[t] *= links.awake[t] & is_due & (word[t] >= drop)
    _tally(gate, links.delivered[channel, entry])


@inlined
def _tally(flags: np.ndarray, counts: np.ndarray) -> None:
    for t in range(len(flags)):
        counts[t] += flags[t]


@kernel
def remember(links: ImpairedMixing, channel: int, round: int, own: np.ndarray, received: np.ndarray) -> None:
    if links.history.shape[1]:
        now = links.history[channel, round % links.history.shape[1]]
        for row in range(min(len(now), len(own) + len(received))):
            x = own[row] if row < len(own) else received[row - len(own)]
            for j in range(len(x)):
                now[row, j] = x[j]


@pasted
def hear(
    links: ImpairedMixing, channel: int, round: int, k: int, entry: int, own: np.ndarray, received: np.ndarray
) -> np.ndarray:
    """The entry's message as it arrives: late, quantised, and then noisy."""
    table, x = links.table, sender_row(links.mixing, entry, own, received)
    if table.delay[entry]:
        then = (round - table.delay[entry]) % links.history.shape[1]
        x = links.history[channel, then, links.mixing.senders[entry]][: len(x)]
    if table.levels[entry] or table.noise[entry]:
        distort(links, channel, round, k, entry, x)
        x = links.message[: len(x)]
    return x


@kernel
def distort(links: ImpairedMixing, channel: int, round: int, k: int, entry: int, x: np.ndarray) -> None:
    table, out, lanes, trials = links.table, links.message, links.shares.shape[1], len(links.gate)
    parts, dim, levels, noise = lanes // trials, len(x) // lanes, table.levels[entry], table.noise[entry]
    for j in range(len(x)):
        out[j] = x[j]
    for t in range(trials if levels else 0):
        largest = 0.0
        for i in range(dim * parts):
            largest = max(largest, abs(x[i // parts * lanes + t * parts + i % parts]))
        for i in range(dim * parts if largest else 0):
            j = i // parts * lanes + t * parts + i % parts
            out[j] = np.rint(x[j] / largest * levels) / levels * largest
    me, other, stream = table.agent[k], table.sender[entry] + 1, NOISE + table.slot[channel]
    z = links.normals
    for block in range(-(-dim * parts // 4) if noise else 0):
        for t in range(trials):
            a, b, c, d = draw(links, me, other, t, round, stream, block)
            z[0, t], z[1, t] = box_muller(a, b)
            z[2, t], z[3, t] = box_muller(c, d)
        for i in range(4 * block, min(4 * block + 4, dim * parts)):
            first = uint64(i // parts * lanes + i % parts)
            for t in range(trials):
                out[first + uint64(t * parts)] += noise * z[i % 4, t]
