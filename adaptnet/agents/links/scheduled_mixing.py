"""Combining along a schedule, which says where each message is kept and which one each agent uses."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.jit import inlined, inner, kernel, pasted, reshaped
from adaptnet.agents.kernels.rows import copy, copy_row
from adaptnet.agents.links.distortion import Distortion
from adaptnet.agents.links.mixing import Mixing
from adaptnet.agents.links.sums import row_of, weighted_sums
from adaptnet.agents.links.waves import Waves


class Terms(NamedTuple):
    """Scratch space for the sums of one wave, as `weighted_sums` takes them."""

    starts: np.ndarray
    senders: np.ndarray
    weights: np.ndarray
    messages: np.ndarray  # for one agent, if links change what they carry


class ScheduledMixing(NamedTuple):
    """For one strategy. Where a Mixing takes a round, this takes a wave."""

    mixing: Mixing
    waves: Waves
    first_channel: int
    link_channel: int  # the one whose links the strategy's state may have rows for
    history: np.ndarray  # (slot, channel, sender, real numbers)
    distortion: Distortion
    distorts: bool
    terms: Terms

    @kernel
    def combine(
        self, channel: int, wave: int, own: np.ndarray, received: np.ndarray, out: np.ndarray
    ) -> None:
        _keep(self, channel, wave, own, received)
        if self.distorts:
            _combine_distorted(self, channel, wave, own, out)
            return
        terms, weights = self.terms, self.mixing.weights
        count = 0
        for k in range(len(own)):
            terms.starts[k] = count
            if not self.waves.reached[wave, k]:
                continue
            first, stop = _column(self, channel, wave, k)
            returned = 0.0
            own_term = count
            for entry in range(first, stop):
                sender = self.mixing.senders[entry]
                place = _place(self, channel, wave, k, entry - first, sender)
                if sender == k:
                    own_term = count
                elif place < 0:
                    returned += weights[entry]
                    continue
                terms.senders[count] = k if sender == k else len(own) + place
                terms.weights[count] = weights[entry]
                count += 1
            terms.weights[own_term] += returned
        terms.starts[len(own)] = count
        weighted_sums(terms.starts, terms.senders, terms.weights, own, _as_rows(self.history), out)

    @kernel
    def deliver(
        self,
        channel: int,
        wave: int,
        own: np.ndarray,
        received: np.ndarray,
        values: np.ndarray,
        arrived: np.ndarray,
    ) -> None:
        """The receiver's own value stands in where it has nothing new."""
        _keep(self, channel, wave, own, received)
        link = 0
        for k in range(len(own)):
            first, stop = _column(self, channel, wave, k)
            _listen(self, channel, wave, k, own[k], values[link : link + stop - first])
            for entry in range(first, stop):
                copy(self.distortion.is_open[entry], arrived[link])
                link += 1

    @kernel
    def hold(self, strategy: int, wave: int, old: np.ndarray, new: np.ndarray, parts: int) -> None:
        """An agent that has not come to the end of its step keeps its state, and that of its links."""
        agents = self.waves.step.shape[1]
        for k in range(agents):
            if self.waves.reached[wave, k] > self.waves.calls:
                continue
            first, stop = k, k + 1
            if len(new) > agents:
                starts = self.mixing.starts[self.mixing.matrices[self.link_channel, 0]]
                first, stop = starts[k] - starts[0], starts[k + 1] - starts[0]
            for row in range(first, stop):
                copy_row(old[row], new[row])


@inlined
def _keep(links: ScheduledMixing, channel: int, wave: int, own: np.ndarray, received: np.ndarray) -> None:
    slots = links.waves.keep[wave, channel - links.first_channel]
    for sender in range(len(own) + len(received)):
        if slots[sender]:
            copy_row(
                row_of(sender, own, received),
                links.history[slots[sender] - 1, channel, sender, : own.shape[1]],
            )


@inlined
def _column(links: ScheduledMixing, channel: int, wave: int, k: int) -> tuple[int, int]:
    """The entries of this agent's weights, in its own phase."""
    phases = links.mixing.matrices.shape[1]
    matrix = links.mixing.matrices[channel, links.waves.step[wave, k] % phases if phases > 1 else 0]
    return links.mixing.starts[matrix, k], links.mixing.starts[matrix, k + 1]


@inlined
def _place(links: ScheduledMixing, channel: int, wave: int, k: int, position: int, sender: int) -> int:
    """The row of the history that this entry of the agent's column uses. Below zero if none."""
    _, channels, senders, _ = links.history.shape
    inlet = links.waves.inlet_starts[channel - links.first_channel, k] + position
    slot = links.waves.use[wave, uint64(inlet)] - 1
    return (slot * channels + channel) * senders + sender


@inlined
def _listen(
    links: ScheduledMixing, channel: int, wave: int, k: int, own: np.ndarray, values: np.ndarray
) -> None:
    """A row for each entry of one agent's column."""
    first, stop = _column(links, channel, wave, k)
    is_open = links.distortion.is_open
    for entry in range(first, stop):
        sender = links.mixing.senders[entry]
        place = _place(links, channel, wave, k, entry - first, sender)
        is_open[entry] = place >= 0 or sender == k
        copy_row(own if place < 0 else _as_rows(links.history)[place], values[entry - first])
    if links.distorts and links.waves.reached[wave, k]:
        starts = links.terms.starts[:2]
        starts[0], starts[1] = first, stop
        entries = links.distortion.entries[first:stop]
        slot = channel - links.first_channel
        links.distortion.apply(
            starts, entries, links.waves.step[wave, k], slot, reshaped(own, (1, len(own))), values
        )
        for entry in range(first, stop):
            if not is_open[entry, 0]:
                copy_row(own, values[entry - first])


@inner
def _combine_distorted(
    links: ScheduledMixing, channel: int, wave: int, own: np.ndarray, out: np.ndarray
) -> None:
    terms = links.terms
    for k in range(len(own)):
        first, stop = _column(links, channel, wave, k)
        messages = reshaped(terms.messages, (stop - first, own.shape[1]))
        _listen(links, channel, wave, k, own[k], messages)
        terms.starts[0], terms.starts[1] = 0, len(messages)
        for i in range(len(messages)):
            terms.senders[i] = i
        weighted_sums(
            terms.starts, terms.senders, links.mixing.weights[first:stop], messages, messages, out[k : k + 1]
        )


@pasted
def _as_rows(history: np.ndarray) -> np.ndarray:
    slots, channels, senders, width = history.shape
    return reshaped(history, (slots * channels * senders, width))
