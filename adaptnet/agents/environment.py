"""What the strategies of one host share: its agents' data, their links, and the round that they are in."""

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.kernels.draws import DATA
from adaptnet.agents.links.impaired import ImpairedMixing, impair
from adaptnet.agents.links.mixing import as_rows
from adaptnet.agents.transport.exchange import Exchange


class Environment:
    def __init__(self, block: Block, exchange: Exchange | None) -> None:
        """Without an `exchange`, the host has all the agents."""
        self.block = block
        self.exchange = exchange
        self.shape = (len(block.agents), block.cost.dim, len(block.trials))
        self.dtype = block.cost.dtype
        self.data = block.cost.stream(block.seed, block.agents, block.trials)
        self.impaired: ImpairedMixing | None = None
        if block.impairments:
            self.impaired = impair(
                block.mixing, block.impairments, block.seed, block.trials, block.cost.dim, self.dtype
            )
        self.links = self.impaired or block.mixing
        self.round = 0
        self.is_starting = True  # while the strategies make their first states
        self._mu = block.mu[:, None, None]
        self._matrices: list[list[int]] = block.mixing.matrices.tolist()  # a list is quicker to index
        self._drawn: tuple[int, int] | None = None

    @property
    def mu(self) -> np.ndarray:
        after, power = self.block.mu_decay
        return self._mu / (1 + self.round / after) ** power if power else self._mu

    def gradient(self, w: np.ndarray, sample: int) -> np.ndarray:
        if self._drawn != (self.round, sample):  # strategies share a round's data
            self.data.draw(self.round, DATA + sample)
            self._drawn = (self.round, sample)
        out = np.empty(self.shape, self.dtype)
        self.data.sample.gradient(self.conform(w), out)
        return out

    def skip(self, rounds: int) -> None:
        """Note that compiled code has run these rounds, and drawn their data."""
        self.round += rounds
        self._drawn = None

    def exchange_rows(self, channel: int, round: int, own: np.ndarray) -> np.ndarray:
        """Send these rows, and return those that other hosts send."""
        if not self.exchange:
            return own[:0]
        phases = self._matrices[channel]
        return self.exchange.send_and_receive(self.block.routes[phases[round % len(phases)]], round, own)

    def deliver(
        self, channel: int, message: np.ndarray, received: np.ndarray, impaired: ImpairedMixing | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each of the host's links delivers, and whether it does. `impaired` counts those messages."""
        mixing = self.block.mixing
        own = as_rows(message)
        starts = mixing.starts_in(channel, self.round)
        entries = slice(starts[0], starts[-1])
        rows = np.concatenate([own, received]).take(mixing.senders[entries], axis=0)
        values = rows.view(message.dtype).reshape(len(rows), *message.shape[1:])
        if not (impaired and impaired.affects(channel)):
            return values, np.ones((len(rows), 1, self.shape[2]), bool)
        impaired.listen(channel, self.round, own, received, rows)
        arrived = impaired.state.is_open[entries, None] > 0
        return np.where(arrived, values, np.repeat(message, np.diff(starts), axis=0)), arrived

    def conform(self, x: np.ndarray, whole: bool = True) -> np.ndarray:
        """Kernels check no bounds, so what a step hands them must have the host's own layout.

        A message need not be `whole`: it may have fewer entries than dim.
        """
        if x.shape != self.shape:
            is_shorter = x.shape[::2] == self.shape[::2] and 0 < x.shape[1] < self.shape[1]
            if whole or not is_shorter:
                raise ValueError(
                    f"expected an array (agent, dim, trial) of shape {self.shape}, not {x.shape}"
                )
        return np.ascontiguousarray(x, self.dtype)
