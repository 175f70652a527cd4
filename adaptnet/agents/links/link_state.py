"""Which messages are sent and which arrive, decided by keyed draws: one pass for each kind of impairment."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import BURST, FAILURE, LOSS, PRESENCE, gossip_pair
from adaptnet.agents.kernels.jit import allow_method, flat, inlined, inner
from adaptnet.agents.kernels.rows import copy
from adaptnet.agents.links.link_words import NOBODY, LinkWords, link_words_for

CERTAIN = 2**32  # a chance is a threshold for a random word
SENDER, RECEIVER = 0, 1


class LinkTable(NamedTuple):
    """What is set for each entry of a host's Mixing. An array is empty if its impairment is off."""

    sender: np.ndarray  # global ids
    receiver: np.ndarray
    drop: np.ndarray  # chances, like the next two
    renewal: np.ndarray  # that a link draws its state anew, in place of keeping the last
    survival: np.ndarray  # that the link does not fail
    ends: np.ndarray  # (2, entry): for a failure, the lower id and the higher
    heard: np.ndarray  # the ids of all the senders, if some may take no part
    presence: np.ndarray  # the chance of each of those
    places: np.ndarray  # (2, entry): where its sender and its receiver are among them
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
        return bool(self.deafened.any() or len(self.presence))


class LinkState(NamedTuple):
    table: LinkTable
    draws: LinkWords
    first_trial: int
    is_open: np.ndarray  # (entry, trial)
    is_down: np.ndarray  # (channel, entry, trial): the state of bursty links
    sent: np.ndarray  # (channel, entry, trial): messages so far
    delivered: np.ndarray
    words: np.ndarray  # (channel, 4, entry, trial): one draw decides a link's losses in four rounds
    words_drawn: np.ndarray  # (channel, 2): which four, and from which entry
    is_present: np.ndarray  # (heard, trial)
    presence_drawn: np.ndarray  # [in which round]
    nobody: np.ndarray  # (heard,)

    @inner
    def decide(self, channel: int, round: int, first: int, stop: int) -> None:
        """Set `is_open` for these entries, and count their messages. A link to oneself is open if one is present."""
        if self.draws.trials == 1:  # told so, the compiler vectorises over the entries
            _decide(self, channel, round, first, stop, 1)
        else:
            _decide(self, channel, round, first, stop, self.draws.trials)

    @inner
    def draw_presence(self, round: int) -> None:
        table = self.table
        if len(table.heard) and self.presence_drawn[0] != round:
            self.presence_drawn[0] = round
            flat(self.is_present)[:] = 1
            _keep(self.draws, self.is_present, table.presence, table.heard, self.nobody, round, PRESENCE)


@inlined
def _decide(state: LinkState, channel: int, round: int, first: int, stop: int, trials: int) -> None:
    table, is_open = state.table, state.is_open
    state.draw_presence(round)
    flat(is_open[first:stop])[:] = 1
    _close_absent(state, SENDER, round, first, stop, trials)
    if table.pairs[channel]:
        _keep_one_pair(state, table.pairs[channel], round, first, stop)
    _tally(is_open, state.sent[channel], first, stop)

    _close_absent(state, RECEIVER, round, first, stop, trials)
    if len(table.survival):
        lower, higher = table.ends[0, first:stop], table.ends[1, first:stop]
        _keep(state.draws, is_open[first:stop], table.survival[first:stop], lower, higher, round, FAILURE)
    if round < table.longest_delay:
        for e in range(first, stop):
            if round < table.delay[e]:
                is_open[e] = 0
    if len(table.drop):
        _lose(state, channel, round, first, stop, trials)
    _tally(is_open, state.delivered[channel], first, stop)


@inlined
def find_presence(state: LinkState, round: int, own_entry: int) -> None:
    """Open an agent's link to itself in the trials in which it takes part. `draw_presence` comes first."""
    state.is_open[own_entry] = 1
    _close_absent(state, RECEIVER, round, own_entry, own_entry + 1, state.draws.trials)


allow_method("decide")
allow_method("draw_presence")


def link_state_for(table: LinkTable, seed: int, trials: range) -> LinkState:
    channels = len(table.slot)
    entries = len(table.sender)
    width = len(trials)
    return LinkState(
        table,
        link_words_for(seed, trials),
        trials.start,
        is_open=np.empty((entries, width), np.int32),
        is_down=np.zeros((channels, len(table.renewal), width), bool),
        sent=np.zeros((channels, entries, width), np.int32),
        delivered=np.zeros((channels, entries, width), np.int32),
        words=np.empty((channels, 4, len(table.drop), width), np.uint32),
        words_drawn=np.full((channels, 2), -1),
        is_present=np.empty((len(table.heard), width), np.int32),
        presence_drawn=np.full(1, -1),
        nobody=np.full(len(table.heard), NOBODY, np.uint32),
    )


@inlined
def _keep_one_pair(state: LinkState, pairs: int, round: int, first: int, stop: int) -> None:
    table = state.table
    for t in range(state.is_open.shape[1]):
        chosen = gossip_pair(state.draws.seed, state.first_trial + t, round, pairs)
        for e in range(first, stop):
            state.is_open[e, t] &= table.pair[e] == chosen or table.sender[e] == table.receiver[e]


@inner
def _keep(
    draws: LinkWords,
    flags: np.ndarray,
    chances: np.ndarray,
    owners: np.ndarray,
    others: np.ndarray,
    round: int,
    stream: int,
) -> None:
    """Leave each of the flags (row, trial) set with its row's chance."""
    first = 0
    while first < len(flags):
        count = draws.choose(owners[first:], others[first:])
        draws.draw(count, stream, round, 0, False)
        _to_lanes(draws, chances[first : first + count], 0)
        some, words, limits = flat(flags[first : first + count]), draws.words[0], draws.limits[0]
        for i in range(len(some)):
            some[i] &= words[i] < limits[i]
        first += count


@inlined
def _to_lanes(draws: LinkWords, chances: np.ndarray, row: int) -> None:
    limits, trials = draws.limits[row], draws.trials
    if trials == 1:
        copy(chances, limits)
        return
    for i in range(len(chances)):
        limits[i * trials : (i + 1) * trials] = chances[i]


@inlined
def _close_absent(state: LinkState, end: int, round: int, first: int, stop: int, trials: int) -> None:
    """The entries whose sender, or whose receiver, is away."""
    table = state.table
    marks = table.silenced if end == SENDER else table.deafened
    for event in range(len(table.events)):
        if table.events[event, 0] <= round < table.events[event, 1]:
            for e in range(first, stop):
                if marks[event, e]:
                    state.is_open[e] = 0
    if len(table.heard):
        is_open, is_present, places = flat(state.is_open), flat(state.is_present), table.places[end]
        for e in range(uint64(first), uint64(stop)):
            entry, agent = e * uint64(trials), places[e] * uint64(trials)
            for t in range(uint64(trials)):
                is_open[entry + t] &= is_present[agent + t]


@inlined
def _lose(state: LinkState, channel: int, round: int, first: int, stop: int, trials: int) -> None:
    table = state.table
    if state.words_drawn[channel, 0] != round // 4 or state.words_drawn[channel, 1] != first:
        state.words_drawn[channel, 0], state.words_drawn[channel, 1] = round // 4, first
        _draw_losses(state, channel, round // 4, first, stop)
    if len(table.renewal):
        _lose_in_bursts(state, channel, round, first, stop)
        return
    word = flat(state.words[channel, round % 4])
    is_open = flat(state.is_open)
    for e in range(uint64(first), uint64(stop)):
        drop = table.drop[e]
        for t in range(trials):
            i = e * uint64(trials) + uint64(t)
            is_open[i] &= word[i] >= drop


@inner
def _draw_losses(state: LinkState, channel: int, period: int, first: int, stop: int) -> None:
    table, draws = state.table, state.draws
    while first < stop:
        count = draws.choose(table.receiver[first:stop], table.sender[first:stop])
        draws.draw(count, LOSS + table.slot[channel], period, 0, False)
        for i in range(4):
            copy(draws.words[i, : count * draws.trials], flat(state.words[channel, i, first:]))
        first += count


@inner
def _lose_in_bursts(state: LinkState, channel: int, round: int, first: int, stop: int) -> None:
    table, draws = state.table, state.draws
    while first < stop:
        count = draws.choose(table.receiver[first:stop], table.sender[first:stop])
        draws.draw(count, BURST + table.slot[channel], round, 0, False)
        some = slice(first, first + count)
        _to_lanes(draws, table.renewal[some], 0)
        _to_lanes(draws, table.drop[some], 1)
        renewing, renewal, drop = draws.words[0], draws.limits[0], draws.limits[1]
        losing = flat(state.words[channel, round % 4, some])
        is_down, is_open = flat(state.is_down[channel, some]), flat(state.is_open[some])
        for i in range(len(is_open)):
            renews = (renewing[i] < renewal[i]) | (round == 0)
            is_lost = (renews & (losing[i] < drop[i])) | (~renews & is_down[i])
            is_down[i] = is_lost
            is_open[i] &= ~is_lost
        first += count


@inlined
def _tally(is_open: np.ndarray, counts: np.ndarray, first: int, stop: int) -> None:
    flags, totals = flat(is_open[first:stop]), flat(counts[first:stop])
    for i in range(len(flags)):
        totals[i] += flags[i]
