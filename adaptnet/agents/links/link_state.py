"""Which messages are sent and which arrive, decided by keyed draws: one pass for each kind of impairment."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import BURST, FAILURE, LOSS, PRESENCE, gossip_pair, words_for
from adaptnet.agents.kernels.jit import allow_method, flat, inlined, kernel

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
    is_lie: np.ndarray  # whether its sender attacks
    pair: np.ndarray  # the link's number in a gossip draw
    pairs: np.ndarray  # (channel,): how many take part in it; 0 without gossip
    events: np.ndarray  # (event, 2): from this round, and up to that one
    silenced: np.ndarray  # (event, entry): its sender is away, or its link is cut
    deafened: np.ndarray  # (event, entry): its receiver is away
    own_entry: np.ndarray  # (matrix, agent): the agent's link to itself
    slot: np.ndarray  # (channel,): which exchange of its strategy's round; -1 if it is never impaired
    exempt: np.ndarray  # (strategy,)
    longest_delay: int
    attack: int  # its place in ATTACKS
    attack_size: float

    @property
    def distorts(self) -> bool:
        return bool(len(self.noise) or len(self.levels) or len(self.is_lie))

    @property
    def has_absences(self) -> bool:
        return bool(self.deafened.any() or len(self.receiver_present))


class LinkState(NamedTuple):
    table: LinkTable
    seed: int
    first_trial: int
    is_open: np.ndarray  # (entry, trial)
    is_down: np.ndarray  # (channel, entry, trial): the state of bursty links
    sent: np.ndarray  # (channel, entry, trial): messages so far
    delivered: np.ndarray
    words: np.ndarray  # (channel, 4, entry, trial): one draw decides a link's losses in four rounds
    words_drawn: np.ndarray  # (channel, 2): which four, and from which entry

    @kernel
    def decide(self, channel: int, round: int, first: int, stop: int) -> None:
        """Set `is_open` for these entries, and count their messages. A link to oneself is open if one is present."""
        table, is_open = self.table, self.is_open
        is_open[first:stop] = 1
        _close_marked(self, table.silenced, round, first, stop)
        if len(table.sender_present):
            for e in range(first, stop):
                _keep(self, e, table.sender_present[e], table.sender[e], 0, round, PRESENCE)
        if table.pairs[channel]:
            _keep_one_pair(self, table.pairs[channel], round, first, stop)
        _tally(is_open, self.sent[channel], first, stop)

        self.close_absent_receivers(round, first, stop)
        if len(table.failure):
            for e in range(first, stop):
                l, k = table.sender[e], table.receiver[e]
                _keep(self, e, CERTAIN - table.failure[e], min(l, k), max(l, k) + 1, round, FAILURE)
        if round < table.longest_delay:
            for e in range(first, stop):
                if round < table.delay[e]:
                    is_open[e] = 0
        if len(table.drop):
            trials = is_open.shape[1]
            if trials == 1:  # told so, the compiler vectorises over the entries
                _lose(self, channel, round, first, stop, 1)
            else:
                _lose(self, channel, round, first, stop, trials)
        _tally(is_open, self.delivered[channel], first, stop)

    @kernel
    def close_absent_receivers(self, round: int, first: int, stop: int) -> None:
        table = self.table
        _close_marked(self, table.deafened, round, first, stop)
        if len(table.receiver_present):
            for e in range(first, stop):
                _keep(self, e, table.receiver_present[e], table.receiver[e], 0, round, PRESENCE)


allow_method("decide")
allow_method("close_absent_receivers")


def link_state_for(table: LinkTable, seed: int, trials: range) -> LinkState:
    channels = len(table.slot)
    entries = len(table.sender)
    width = len(trials)
    return LinkState(
        table,
        seed,
        trials.start,
        is_open=np.empty((entries, width), np.int32),
        is_down=np.zeros((channels, len(table.renewal), width), bool),
        sent=np.zeros((channels, entries, width), np.int32),
        delivered=np.zeros((channels, entries, width), np.int32),
        words=np.empty((channels, 4, len(table.drop), width), np.uint32),
        words_drawn=np.full((channels, 2), -1),
    )


@inlined
def draw(state: LinkState, owner: int, other: int, trial: int, round: int, stream: int, block: int) -> tuple:
    """In one of the host's own trials."""
    return words_for(state.seed, owner, other, state.first_trial + trial, round, stream, block)


@inlined
def _keep_one_pair(state: LinkState, pairs: int, round: int, first: int, stop: int) -> None:
    table = state.table
    for t in range(state.is_open.shape[1]):
        chosen = gossip_pair(state.seed, state.first_trial + t, round, pairs)
        for e in range(first, stop):
            state.is_open[e, t] &= table.pair[e] == chosen or table.sender[e] == table.receiver[e]


@kernel
def _keep(state: LinkState, entry: int, chance: int, owner: int, other: int, round: int, stream: int) -> None:
    """Leave the entry open with this chance, in each trial."""
    if chance >= CERTAIN:
        return
    is_open = state.is_open[entry]
    for t in range(len(is_open)):
        is_open[t] &= draw(state, owner, other, t, round, stream, 0)[0] < chance


@inlined
def _close_marked(state: LinkState, marks: np.ndarray, round: int, first: int, stop: int) -> None:
    for event, (start, end) in enumerate(state.table.events):
        if start <= round < end:
            for e in range(first, stop):
                if marks[event, e]:
                    state.is_open[e] = 0


@inlined
def _lose(state: LinkState, channel: int, round: int, first: int, stop: int, trials: int) -> None:
    table = state.table
    slot = state.table.slot[channel]
    entries = range(uint64(first), uint64(stop))
    w0 = flat(state.words[channel, 0])
    w1 = flat(state.words[channel, 1])
    w2 = flat(state.words[channel, 2])
    w3 = flat(state.words[channel, 3])
    if state.words_drawn[channel, 0] != round // 4 or state.words_drawn[channel, 1] != first:
        state.words_drawn[channel, 0], state.words_drawn[channel, 1] = round // 4, first
        for e in entries:
            k, l = table.receiver[e], table.sender[e]
            for t in range(trials):
                i = e * uint64(trials) + uint64(t)
                w0[i], w1[i], w2[i], w3[i] = draw(state, k, l + 1, t, round // 4, LOSS + slot, 0)
    word = flat(state.words[channel, round % 4])
    is_open = flat(state.is_open)
    if not len(table.renewal):
        for e in entries:
            drop = table.drop[e]
            for t in range(trials):
                i = e * uint64(trials) + uint64(t)
                is_open[i] &= word[i] >= drop
        return
    is_down = flat(state.is_down[channel])
    for e in entries:
        k = table.receiver[e]
        l = table.sender[e]
        drop = table.drop[e]
        renewal = table.renewal[e] if round else CERTAIN
        for t in range(trials):
            i = e * uint64(trials) + uint64(t)
            renews = draw(state, k, l + 1, t, round, BURST + slot, 0)[0] < renewal
            is_down[i] = word[i] < drop if renews else is_down[i]
            is_open[i] &= not is_down[i]


@inlined
def _tally(is_open: np.ndarray, counts: np.ndarray, first: int, stop: int) -> None:
    flags, totals = flat(is_open[first:stop]), flat(counts[first:stop])
    for i in range(len(flags)):
        totals[i] += flags[i]
