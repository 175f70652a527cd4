"""What the strategies of one host share: its agents' data, their links, and the round that they are in."""

from collections.abc import Iterator

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.kernels.draws import DATA, IN_STEP
from adaptnet.agents.links.impaired import ImpairedMixing, impair
from adaptnet.agents.links.mixing import Mixing, as_rows
from adaptnet.agents.links.scheduled_mixing import ScheduledMixing
from adaptnet.agents.scheduled_links import ScheduledLinks
from adaptnet.agents.state import SavedLinks
from adaptnet.agents.tracing.schedule import SAME_EXCHANGES
from adaptnet.agents.transport.exchange import Exchange


class Environment:
    def __init__(self, block: Block, exchange: Exchange | None) -> None:
        """Without an `exchange`, the host has all the agents."""
        self.block = block
        self.exchange = exchange
        self.shape = (len(block.agents), block.cost.dim, len(block.trials))
        self.dtype = block.cost.dtype
        self.steps = np.zeros(len(block.agents), int) if block.has_schedule else IN_STEP  # as in Normals
        self.data = block.cost.stream(block.seed, block.agents, block.trials, self.steps)
        self.widest = (len(block.agents), max(block.widths), len(block.trials))  # the shape of a message
        self.impaired: ImpairedMixing | None = None
        self.scheduled = ScheduledLinks(block) if block.has_schedule else None
        if block.impairments and not self.scheduled:
            self.impaired = impair(
                block.mixing, block.impairments, block.seed, block.trials, self.widest[1], self.dtype
            )
        self.links: Mixing | ImpairedMixing | ScheduledMixing = self.impaired or block.mixing
        self.round = 0
        self.wave = 0  # of a schedule
        self.is_starting = True  # while the strategies make their first states
        self.routes = [[block.routes[matrix] for matrix in phases] for phases in block.mixing.matrices]
        self._drawn: tuple[int, int] | None = None

    @property
    def turn(self) -> int:
        """What the links go by."""
        return self.wave if self.scheduled else self.round

    def begin_wave(self, wave: int, steps: np.ndarray) -> None:
        self.wave = wave
        self.steps[:] = steps
        self.forget_draw()

    def turns(self, strategy: int) -> Iterator[np.ndarray]:
        """Go through this round: one step of all the agents, or a strategy's waves. Gives whose steps end in each."""
        if not self.scheduled:
            yield np.ones(self.shape[0], bool)
            return
        self.links = links = self.scheduled.of(strategy)
        for wave, _ in links.waves.turns(self.round, 1).tolist():
            if wave >= 0:
                self.begin_wave(wave, links.waves.step[wave])
                yield links.waves.reached[wave] > links.waves.calls

    def saved_links(self) -> SavedLinks | None:
        if self.scheduled:
            return self.scheduled.saved()
        return self.impaired.saved(self.widest, self.dtype) if self.impaired else None

    def restore_links(self, saved: SavedLinks) -> None:
        if self.scheduled:
            self.scheduled.restore(saved)
        elif self.impaired:
            self.impaired.restore(saved, self.block.heard)

    def draw(self, sample: int) -> None:
        if self._drawn != (self.round, sample):  # strategies share a round's data
            self.data.draw(self.round, DATA + sample)
            self._drawn = (self.round, sample)

    def gradient(self, w: np.ndarray, sample: int) -> np.ndarray:
        self.draw(sample)
        w = self.as_iterates(w, len(self.block.cost.buffers))
        out = np.empty_like(w)
        self.data.sample.gradient(w, out)
        return out

    def drawn_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Views of u (agent, dim, trial) and d (agent, 1, trial), which each draw overwrites."""
        return self.data.sample.u[0], self.data.sample.d[0, :, None]

    def forget_draw(self) -> None:
        """Compiled code has drawn other data since."""
        self._drawn = None

    def exchange_rows(self, channel: int, own: np.ndarray) -> np.ndarray:
        """Send these rows, and return those that other hosts send."""
        received = np.empty((self.routes[channel][self.round % len(self.routes[channel])].rows, own.shape[1]))
        self.send_and_receive(channel, self.round, own, received)
        return received

    def send_and_receive(self, channel: int, round: int, own: np.ndarray, into: np.ndarray) -> None:
        if (
            self.scheduled
        ):  # all waves have one route, and their frames count on from the window's first round
            round = self.round
        if self.exchange:
            routes = self.routes[channel]
            self.exchange.send_and_receive(routes[round % len(routes)], round, own, into)

    def link_starts(self, channel: int) -> np.ndarray:
        """Where each agent's rows start in what is delivered. On a schedule each has its own phase."""
        mixing = self.block.mixing
        if not self.scheduled:
            starts = mixing.starts_in(channel, self.round)
            return starts - starts[0]
        matrices = mixing.matrices[channel, self.steps % mixing.matrices.shape[1]]
        agents = np.arange(len(matrices))
        return np.r_[0, np.cumsum(mixing.starts[matrices, agents + 1] - mixing.starts[matrices, agents])]

    def deliver(
        self,
        channel: int,
        message: np.ndarray,
        received: np.ndarray,
        links: Mixing | ImpairedMixing | ScheduledMixing,
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each of the host's links delivers, and whether it does. Imperfect `links` count those messages."""
        values = np.empty((self.link_starts(channel)[-1], *message.shape[1:]), message.dtype)
        arrived = np.empty((len(values), self.shape[2]))
        links.deliver(channel, self.turn, as_rows(message), received, as_rows(values), arrived)
        return values, arrived[:, None] > 0

    # Kernels check no bounds, so what a step hands them must have the host's own layout.

    def as_iterates(self, w: np.ndarray, buffers: int = 0) -> np.ndarray:
        agents, dim, trials = self.shape
        if w.shape != (agents, dim + buffers, trials):
            raise ValueError(f"expected an array (agent, dim, trial) of shape {self.shape}, not {w.shape}")
        return np.ascontiguousarray(w, self.dtype)

    def as_message(self, x: np.ndarray) -> np.ndarray:
        """(agent, entry, trial)"""
        agents, _, trials = self.shape
        if x.shape[0] != agents or x.shape[-1] != trials:
            x = np.broadcast_to(x, (agents, *x.shape[1:-1], trials))
        message = np.ascontiguousarray(x, self.dtype).reshape(agents, -1, trials)
        if message.shape[1] > self.widest[1]:
            raise RuntimeError(SAME_EXCHANGES)
        return message
