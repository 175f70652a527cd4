"""Combining over links that lose, delay and distort messages.

A missing message's weight returns to the receiver. Impairments are applied by the receiver, to frames that
really arrived, so they are the same on every placement and are never confused with a real fault.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.jit import allow_method, flat, inlined, inner, kernel, reshaped
from adaptnet.agents.kernels.rows import copy, copy_row
from adaptnet.agents.kernels.vectors import aligned
from adaptnet.agents.links.distortion import Distortion, distortion_for
from adaptnet.agents.links.link_state import LinkState, LinkTable, find_presence, link_state_for
from adaptnet.agents.links.mixing import Mixing, starts_of
from adaptnet.agents.links.sums import lane_weighted_sums, row_of, weighted_sums
from adaptnet.agents.links.versions import Versions, versions_for
from adaptnet.agents.state import SavedLinks


class ImpairedMixing(NamedTuple):
    """A row holds (dim, lane): a lane is a trial or, for complex data, one of its two parts."""

    mixing: Mixing
    state: LinkState
    distortion: Distortion
    history: np.ndarray  # (channel, round, sender, real numbers), if there are delays
    versions: Versions  # if links change what they carry
    # Scratch space:
    shares: np.ndarray  # (entry, lane): this round's weights
    messages: np.ndarray  # for a row per version

    @kernel
    def combine(
        self, channel: int, round: int, own: np.ndarray, received: np.ndarray, out: np.ndarray
    ) -> None:
        if self.state.table.slot[channel] < 0:
            self.mixing.combine(channel, round, own, received, out)
            return
        self.listen(channel, round, own, received)
        _share_out(self, channel, round)
        starts = starts_of(self.mixing, channel, round)
        if not len(self.messages):
            _add_up(self, starts, self.mixing.senders, own, received, out)
            return
        versions = self.versions
        matrix = self.mixing.matrices[channel, round % self.mixing.matrices.shape[1]]
        for first, stop, first_version, count in versions.batches[
            versions.starts[matrix] : versions.starts[matrix + 1]
        ]:
            entries = versions.entries[first_version : first_version + count]
            messages = reshaped(self.messages, (count, own.shape[1]))
            self.fetch(channel, round, first, stop, own, received, entries, messages)
            _add_up(
                self, starts[first : stop + 1], versions.of_entry, messages, received[:0], out[first:stop]
            )

    @inner
    def listen(self, channel: int, round: int, own: np.ndarray, received: np.ndarray) -> None:
        """Decide which links are open, and keep the messages if some links are slow."""
        starts = starts_of(self.mixing, channel, round)
        self.state.decide(channel, round, starts[0], starts[-1])
        depth = self.history.shape[1]
        if depth:
            kept = self.history[channel, round % depth]
            for sender in range(min(len(kept), len(own) + len(received))):
                copy_row(row_of(sender, own, received), kept[sender, : own.shape[1]])

    @inner
    def fetch(
        self,
        channel: int,
        round: int,
        first: int,
        stop: int,
        own: np.ndarray,
        received: np.ndarray,
        entries: np.ndarray,
        messages: np.ndarray,
    ) -> None:
        """The messages of some entries of the agents from `first` up to `stop`, as they would arrive."""
        table = self.state.table
        depth = self.history.shape[1]
        now = round % max(depth, 1)
        for i, entry in enumerate(entries):
            sender = self.mixing.senders[entry]
            if depth:
                copy_row(self.history[channel, now - table.delay[entry], sender], messages[i])
            else:
                copy_row(row_of(sender, own, received), messages[i])
        if len(table.levels) or len(table.noise) or len(table.is_lie):
            starts = starts_of(self.mixing, channel, round)[first : stop + 1]
            self.distortion.apply(starts, entries, round, table.slot[channel], own[first:stop], messages)

    @kernel
    def deliver(
        self,
        channel: int,
        round: int,
        own: np.ndarray,
        received: np.ndarray,
        values: np.ndarray,
        arrived: np.ndarray,
    ) -> None:
        """The receiver's own value stands in for a message that did not come."""
        if self.state.table.slot[channel] < 0:
            self.mixing.deliver(channel, round, own, received, values, arrived)
            return
        starts = starts_of(self.mixing, channel, round)
        self.listen(channel, round, own, received)
        entries = self.distortion.entries[starts[0] : starts[-1]]
        self.fetch(channel, round, 0, len(own), own, received, entries, values)
        trials = arrived.shape[1]
        lanes = self.shares.shape[1]
        for k in range(len(own)):
            for entry in range(starts[k], starts[k + 1]):
                link = entry - starts[0]
                copy(self.state.is_open[entry], arrived[link])
                _restore_closed(self.state.is_open[entry], lanes // trials, own[k], values[link])

    @kernel
    def hold(self, strategy: int, round: int, old: np.ndarray, new: np.ndarray, parts: int) -> None:
        """An agent that takes no part in a round keeps its old state, whose numbers have this many parts."""
        state = self.state
        if state.table.exempt[strategy]:
            return
        state.draw_presence(round)
        for k in range(len(new)):
            entry = state.table.own_entry[0, k]
            find_presence(state, round, entry)
            _restore_closed(state.is_open[entry], parts, old[k], new[k])

    def affects(self, channel: int) -> bool:
        return bool(self.state.table.slot[channel] >= 0)

    def scratch_copy(self) -> ImpairedMixing:
        """One that counts from zero, and whose decisions leave this one as it is."""
        state = self.state
        fresh = state._replace(
            is_down=state.is_down.copy(), sent=0 * state.sent, delivered=0 * state.delivered
        )
        return self._replace(state=fresh)

    def saved(self, shape: tuple[int, int, int], dtype: np.dtype) -> SavedLinks | None:
        """For a host whose widest messages have this shape and type. None if it sends nothing."""
        state = self.state
        if not state.sent.size:
            return None
        is_down = state.is_down.swapaxes(0, 1) if state.is_down.size else None
        history = self._history_by_sender(shape[1:], dtype)[: shape[0]] if self.history.size else None
        return SavedLinks(state.sent.swapaxes(0, 1), state.delivered.swapaxes(0, 1), is_down, history)

    def restore(self, saved: SavedLinks, heard: np.ndarray) -> None:
        """`heard` are the ids of the senders in the saved history."""
        assert saved.sent is not None and saved.delivered is not None
        self.state.sent[:] = saved.sent.swapaxes(0, 1)
        self.state.delivered[:] = saved.delivered.swapaxes(0, 1)
        if saved.is_down is not None:
            self.state.is_down[:] = saved.is_down.swapaxes(0, 1)
        if saved.history is None:
            return
        history = self._history_by_sender(saved.history.shape[-2:], saved.history.dtype)
        rows = np.searchsorted(heard, self.state.table.sender)
        for channel in range(len(self.history)):
            starts = self.mixing.starts_in(channel, 0)  # a network with delays is fixed
            entries = slice(starts[0], starts[-1])
            history[self.mixing.senders[entries], channel] = saved.history[rows[entries], channel]

    def _history_by_sender(self, dim_and_trials: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """A view as (sender, channel, round, dim, trial)."""
        return np.moveaxis(self.history.view(dtype).reshape(*self.history.shape[:3], *dim_and_trials), 2, 0)


allow_method("listen")
allow_method("fetch")


def impair(
    mixing: Mixing, table: LinkTable, seed: int, trials: range, width: int, dtype: np.dtype
) -> ImpairedMixing:
    """For messages of up to `width` entries."""
    entries = len(table.sender)
    lanes = len(trials) * dtype.itemsize // 8
    depth = table.longest_delay + 1 if table.longest_delay else 0
    versions = versions_for(mixing, table, width * lanes)
    state = link_state_for(table, seed, trials)
    return ImpairedMixing(
        mixing,
        state,
        distortion_for(table, mixing.weights, state.is_open, seed, trials, dtype),
        history=np.zeros((len(table.slot), depth, int(mixing.senders.max()) + 1, width * lanes)),
        shares=aligned((entries, lanes), float),
        versions=versions,
        messages=aligned((versions.most * width * lanes,), float),
    )


@inner
def _add_up(
    links: ImpairedMixing,
    starts: np.ndarray,
    senders: np.ndarray,
    own: np.ndarray,
    received: np.ndarray,
    out: np.ndarray,
) -> None:
    if links.shares.shape[1] == 1:
        weighted_sums(starts, senders, flat(links.shares), own, received, out)
    else:
        lane_weighted_sums(starts, senders, links.shares, own, received, out)


@inlined
def _share_out(links: ImpairedMixing, channel: int, round: int) -> None:
    lanes, trials = links.shares.shape[1], links.state.is_open.shape[1]
    if lanes == 1:  # each call compiles on its own, with its constants folded in
        _find_shares(links, channel, round, 1, 1)
    elif lanes == trials:
        _find_shares(links, channel, round, trials, 1)
    else:
        _find_shares(links, channel, round, trials, 2)


@inlined
def _find_shares(links: ImpairedMixing, channel: int, round: int, trials: int, parts: int) -> None:
    """Each message keeps its weight if it arrives. Otherwise the receiver's own value gets it."""
    mixing = links.mixing
    is_open = flat(links.state.is_open)
    shares = flat(links.shares)
    matrix = mixing.matrices[channel, round % mixing.matrices.shape[1]]
    lanes = uint64(trials * parts)
    for k in range(mixing.starts.shape[1] - 1):
        own = uint64(links.state.table.own_entry[matrix, k])
        shares[own * lanes : own * lanes + lanes] = mixing.weights[own]
        for entry in range(uint64(mixing.starts[matrix, k]), uint64(mixing.starts[matrix, k + 1])):
            if entry == own:
                continue
            a = mixing.weights[entry]
            for t in range(trials):
                share = a * is_open[entry * uint64(trials) + uint64(t)]
                for lane in range(uint64(t * parts), uint64(t * parts + parts)):
                    shares[entry * lanes + lane] = share
                    shares[own * lanes + lane] += a - share


@inlined
def _restore_closed(is_open: np.ndarray, parts: int, old: np.ndarray, new: np.ndarray) -> None:
    """Of one row, in the trials in which a link is closed."""
    lanes = len(is_open) * parts
    for t in range(len(is_open)):
        if not is_open[t]:
            for lane in range(t * parts, (t + 1) * parts):
                for i in range(lane, len(new), lanes):
                    new[i] = old[i]
