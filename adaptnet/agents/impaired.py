"""Combining over links that lose, delay and distort messages.

A missing message's weight returns to the receiver. Impairments are applied by the receiver, to frames that
really arrived, so they are the same on every placement and are never confused with a real fault.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.draws import NOISE, box_muller
from adaptnet.agents.gates import Gates, LinkTable, draw, gates_for
from adaptnet.agents.jit import allow_method, flat, inlined, kernel, reshaped
from adaptnet.agents.mixing import Mixing, lane_weighted_sums, row_of, starts_of, weighted_sums
from adaptnet.agents.vectors import aligned


class ImpairedMixing(NamedTuple):
    """A row holds (dim, lane): a lane is a trial or, for complex data, one of its two parts."""

    mixing: Mixing
    gates: Gates
    history: np.ndarray  # (channel, round, sender, real numbers), if there are delays
    # Room to work:
    shares: np.ndarray  # (entry, lane): this round's weights
    messages: np.ndarray  # for a row per entry, if links change what they carry
    numbers: np.ndarray  # 0, 1, ... for each entry
    normals: np.ndarray  # (4, trial)

    @kernel
    def combine(
        self, channel: int, round: int, own: np.ndarray, received: np.ndarray, out: np.ndarray
    ) -> None:
        if self.gates.table.slot[channel] < 0:
            self.mixing.combine(channel, round, own, received, out)
            return
        starts, senders, lanes = (
            starts_of(self.mixing, channel, round),
            self.mixing.senders,
            self.shares.shape[1],
        )
        if len(self.messages):
            messages = reshaped(self.messages, (len(senders), own.shape[1]))
            self.listen(channel, round, own, received, messages[starts[0] : starts[-1]])
            senders, own = self.numbers, messages
        else:
            self.gates.decide(channel, round, starts[0], starts[-1])
        if lanes == 1:
            _share_out(self, channel, round, 1, 1)
            weighted_sums(starts, senders, flat(self.shares), own, received, out)
        else:
            trials = self.gates.is_open.shape[1]
            _share_out(self, channel, round, trials, 1) if lanes == trials else _share_out(
                self, channel, round, trials, 2
            )
            lane_weighted_sums(starts, senders, self.shares, own, received, out)

    @kernel
    def listen(
        self, channel: int, round: int, own: np.ndarray, received: np.ndarray, messages: np.ndarray
    ) -> None:
        """Decide the gates, and give each link's message as it would arrive: late, quantised, then noisy."""
        table, starts, depth = self.gates.table, starts_of(self.mixing, channel, round), self.history.shape[1]
        self.gates.decide(channel, round, starts[0], starts[-1])
        for sender in range(min(self.history.shape[2], len(own) + len(received)) if depth else 0):
            _copy(row_of(sender, own, received), self.history[channel, round % depth, sender])
        for entry in range(starts[0], starts[-1]):
            sender, message = self.mixing.senders[entry], messages[entry - starts[0]]
            if depth:
                _copy(
                    self.history[channel, (round - table.delay[entry]) % depth, sender][: len(message)],
                    message,
                )
            else:
                _copy(row_of(sender, own, received), message)
            if len(table.levels) and table.levels[entry]:
                _quantise(self, message, table.levels[entry])
            if len(table.noise) and table.noise[entry]:
                _add_noise(self, message, entry, round, NOISE + table.slot[channel])

    @kernel
    def hold(self, strategy: int, round: int, old: np.ndarray, new: np.ndarray) -> None:
        """An agent that takes no part in a round keeps its old state."""
        gates, lanes = self.gates, self.shares.shape[1]
        parts = lanes // gates.is_open.shape[1]
        for k in range(0 if gates.table.exempt[strategy] else len(new)):
            entry = gates.table.own_entry[0, k]
            gates.is_open[entry] = 1
            gates.close_absent_receivers(round, entry, entry + 1)
            for lane in range(lanes):
                for i in range(lane, 0 if gates.is_open[entry, lane // parts] else new.shape[1], lanes):
                    new[k, i] = old[k, i]


allow_method("listen")


def impair(
    mixing: Mixing, table: LinkTable, seed: int, trials: range, dim: int, dtype: np.dtype
) -> ImpairedMixing:
    entries, lanes = len(table.sender), len(trials) * dtype.itemsize // 8
    depth = table.longest_delay and table.longest_delay + 1
    alters_messages = bool(depth or len(table.noise) or len(table.levels))
    return ImpairedMixing(
        mixing,
        gates_for(table, seed, trials),
        history=np.zeros((len(table.slot), depth, int(mixing.senders.max()) + 1, dim * lanes)),
        shares=aligned((entries, lanes), float),
        messages=np.empty(entries * dim * lanes * alters_messages),
        numbers=np.arange(entries * alters_messages, dtype=np.uint32),
        normals=np.empty((4, len(trials)), np.float32),
    )


@inlined
def _share_out(links: ImpairedMixing, channel: int, round: int, trials: int, parts: int) -> None:
    """Each message keeps its weight if it arrives. Otherwise the receiver's own value gets it."""
    mixing, is_open, shares = links.mixing, flat(links.gates.is_open), flat(links.shares)
    matrix, lanes = mixing.matrices[channel, round % mixing.matrices.shape[1]], uint64(trials * parts)
    for k in range(mixing.starts.shape[1] - 1):
        own = uint64(links.gates.table.own_entry[matrix, k])
        shares[own * lanes : own * lanes + lanes] = mixing.weights[own]
        for entry in range(uint64(mixing.starts[matrix, k]), uint64(mixing.starts[matrix, k + 1])):
            a = mixing.weights[entry]
            for t in range(trials if entry != own else 0):
                share = a * is_open[entry * uint64(trials) + uint64(t)]
                for lane in range(uint64(t * parts), uint64(t * parts + parts)):
                    shares[entry * lanes + lane] = share
                    shares[own * lanes + lane] += a - share


@inlined
def _copy(x: np.ndarray, into: np.ndarray) -> None:
    for j in range(len(x)):
        into[j] = x[j]


@kernel
def _quantise(links: ImpairedMixing, message: np.ndarray, levels: float) -> None:
    trials, lanes = links.gates.is_open.shape[1], links.shares.shape[1]
    x = reshaped(message, (len(message) // lanes, trials, lanes // trials))
    for t in range(trials):
        largest = 0.0
        for m in range(len(x)):
            for part in range(x.shape[2]):
                largest = max(largest, abs(x[m, t, part]))
        up, down = levels / largest, largest / levels
        for m in range(len(x) if largest > 1e-290 else 0):
            for part in range(x.shape[2]):
                x[m, t, part] = np.rint(x[m, t, part] * up) * down


@kernel
def _add_noise(links: ImpairedMixing, message: np.ndarray, entry: int, round: int, stream: int) -> None:
    gates, z, trials, lanes = links.gates, links.normals, links.gates.is_open.shape[1], links.shares.shape[1]
    k, l, noise, parts = (
        gates.table.receiver[entry],
        gates.table.sender[entry],
        gates.table.noise[entry],
        lanes // trials,
    )
    count = len(message) // trials
    for block in range(-(-count // 4)):
        for t in range(trials):
            a, b, c, d = draw(gates, k, l + 1, t, round, stream, block)
            z[0, t], z[1, t] = box_muller(a, b)
            z[2, t], z[3, t] = box_muller(c, d)
        for i in range(4 * block, min(4 * block + 4, count)):
            first = uint64(i // parts * lanes + i % parts)
            for t in range(trials):
                message[first + uint64(t * parts)] += noise * z[i % 4, t]
