"""Which messages are sent and which arrive, decided by keyed draws: one pass for each kind of impairment."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.draws import BURST, FAILURE, GOSSIP, LOSS, PRESENCE, philox
from adaptnet.agents.jit import allow_method, flat, inlined, kernel

CERTAIN = 2**32  # a chance is a threshold for a random word


class LinkTable(NamedTuple):
    """What is set for each entry of a host's Mixing. An array is empty if its impairment is off."""

    sender: np.ndarray  # global ids
    receiver: np.ndarray
    drop: np.ndarray  # chances, like the next four
    renewal: np.ndarray  # that a link draws its state anew, in place of keeping the last
    failure: np.ndarray
    sender_present: np.ndarray
    receiver_present: np.ndarray
    noise: np.ndarray  # the standard deviation of each real number
    delay: np.ndarray
    levels: np.ndarray  # of the quantiser, on each side of zero
    pair: np.ndarray  # the link's number in a gossip draw
    pairs: int  # how many take part in it
    events: np.ndarray  # (event, 2): from this round, and up to that one
    silenced: np.ndarray  # (event, entry): its sender is away, or its link is cut
    deafened: np.ndarray  # (event, entry): its receiver is away
    own_entry: np.ndarray  # (matrix, agent): the agent's link to itself
    slot: np.ndarray  # (channel,): which exchange of its strategy's round; -1 if it is never impaired
    exempt: np.ndarray  # (strategy,)
    longest_delay: int

    @property
    def has_absences(self) -> bool:
        return bool(self.deafened.any() or len(self.receiver_present))


class Gates(NamedTuple):
    table: LinkTable
    seed: int
    first_trial: int
    is_open: np.ndarray  # (entry, trial)
    is_down: np.ndarray  # (channel, entry, trial): the state of bursty links
    sent: np.ndarray  # (channel, entry, trial): messages so far
    delivered: np.ndarray
    words: np.ndarray  # (channel, 4, entry, trial): one draw decides a link's losses in four rounds
    words_for: np.ndarray  # (channel, 2): which four, and from which entry

    @kernel
    def decide(self, channel: int, round: int, first: int, stop: int) -> None:
        """Set `is_open` for these entries, and count their messages. A link to oneself is open if one is present."""
        table, is_open = self.table, self.is_open
        is_open[first:stop] = 1
        _close_marked(self, table.silenced, round, first, stop)
        for e in range(first, stop if len(table.sender_present) else 0):
            _keep(self, e, table.sender_present[e], table.sender[e], 0, round, PRESENCE)
        for t in range(is_open.shape[1] if table.pairs else 0):
            chosen = uint64(draw(self, 0, 0, t, round, GOSSIP, 0)[0]) * uint64(table.pairs) >> uint64(32)
            for e in range(first, stop):
                is_open[e, t] &= table.pair[e] == chosen or table.sender[e] == table.receiver[e]
        _tally(is_open, self.sent[channel], first, stop)

        self.close_absent_receivers(round, first, stop)
        for e in range(first, stop if len(table.failure) else 0):
            l, k = table.sender[e], table.receiver[e]
            _keep(self, e, CERTAIN - table.failure[e], min(l, k), max(l, k) + 1, round, FAILURE)
        for e in range(first, stop if round < table.longest_delay else 0):
            if round < table.delay[e]:
                is_open[e] = 0
        if len(table.drop):
            trials = is_open.shape[1]  # told that there is one, the compiler vectorises over the entries
            _lose(self, channel, round, first, stop, 1) if trials == 1 else _lose(
                self, channel, round, first, stop, trials
            )
        _tally(is_open, self.delivered[channel], first, stop)

    @kernel
    def close_absent_receivers(self, round: int, first: int, stop: int) -> None:
        _close_marked(self, self.table.deafened, round, first, stop)
        for e in range(first, stop if len(self.table.receiver_present) else 0):
            _keep(self, e, self.table.receiver_present[e], self.table.receiver[e], 0, round, PRESENCE)


allow_method("decide")
allow_method("close_absent_receivers")


def gates_for(table: LinkTable, seed: int, trials: range) -> Gates:
    channels, entries, width = len(table.slot), len(table.sender), len(trials)
    return Gates(
        table,
        seed,
        trials.start,
        is_open=np.empty((entries, width), np.int32),
        is_down=np.zeros((channels, len(table.renewal), width), bool),
        sent=np.zeros((channels, entries, width), np.int32),
        delivered=np.zeros((channels, entries, width), np.int32),
        words=np.empty((channels, 4, len(table.drop), width), np.uint32),
        words_for=np.full((channels, 2), -1),
    )


@inlined
def draw(gates: Gates, owner: int, other: int, trial: int, round: int, stream: int, block: int) -> tuple:
    """Four words that belong to an agent or, with `other` (one more than an id), to a link."""
    key = uint64(gates.seed) ^ (uint64(other) << uint64(32))
    return philox(
        uint64(owner), uint64(gates.first_trial + trial), uint64(round), uint64(stream << 20 | block), key
    )


@kernel
def _keep(gates: Gates, entry: int, chance: int, owner: int, other: int, round: int, stream: int) -> None:
    """Leave the entry open with this chance, in each trial."""
    is_open = gates.is_open[entry]
    for t in range(len(is_open) if chance < CERTAIN else 0):
        is_open[t] &= draw(gates, owner, other, t, round, stream, 0)[0] < chance


@inlined
def _close_marked(gates: Gates, marks: np.ndarray, round: int, first: int, stop: int) -> None:
    for event, (start, end) in enumerate(gates.table.events):
        for e in range(first, stop if start <= round < end else 0):
            if marks[event, e]:
                gates.is_open[e] = 0


@inlined
def _lose(gates: Gates, channel: int, round: int, first: int, stop: int, trials: int) -> None:
    table, slot, entries = gates.table, gates.table.slot[channel], range(uint64(first), uint64(stop))
    w0, w1, w2, w3 = (
        flat(gates.words[channel, 0]),
        flat(gates.words[channel, 1]),
        flat(gates.words[channel, 2]),
        flat(gates.words[channel, 3]),
    )
    if gates.words_for[channel, 0] != round // 4 or gates.words_for[channel, 1] != first:
        gates.words_for[channel, 0], gates.words_for[channel, 1] = round // 4, first
        for e in entries:
            k, l = table.receiver[e], table.sender[e]
            for t in range(trials):
                i = e * uint64(trials) + uint64(t)
                w0[i], w1[i], w2[i], w3[i] = draw(gates, k, l + 1, t, round // 4, LOSS + slot, 0)
    word, is_open = flat(gates.words[channel, round % 4]), flat(gates.is_open)
    if not len(table.renewal):
        for e in entries:
            drop = table.drop[e]
            for t in range(trials):
                i = e * uint64(trials) + uint64(t)
                is_open[i] &= word[i] >= drop
        return
    is_down = flat(gates.is_down[channel])
    for e in entries:
        k, l, drop, renewal = (
            table.receiver[e],
            table.sender[e],
            table.drop[e],
            table.renewal[e] if round else CERTAIN,
        )
        for t in range(trials):
            i = e * uint64(trials) + uint64(t)
            is_down[i] = (
                word[i] < drop
                if draw(gates, k, l + 1, t, round, BURST + slot, 0)[0] < renewal
                else is_down[i]
            )
            is_open[i] &= not is_down[i]


@inlined
def _tally(is_open: np.ndarray, counts: np.ndarray, first: int, stop: int) -> None:
    flags, totals = flat(is_open[first:stop]), flat(counts[first:stop])
    for i in range(len(flags)):
        totals[i] += flags[i]
