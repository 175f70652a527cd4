"""A host's part in a schedule: the piece that it is playing, and the messages that it keeps."""

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.kernels.vectors import aligned
from adaptnet.agents.links.distortion import distortion_for
from adaptnet.agents.links.scheduled_mixing import ScheduledMixing, Terms
from adaptnet.agents.links.waves import Waves
from adaptnet.agents.state import SavedLinks


class ScheduledLinks:
    def __init__(self, block: Block) -> None:
        assert block.impairments and block.senders is not None
        self.block = block
        self.senders = block.senders
        mixing = block.mixing
        self.shape = (max(block.widths), len(block.trials))  # of the widest message
        width = self.shape[0] * self.shape[1] * block.cost.dtype.itemsize // 8
        self.history = np.zeros((0, len(mixing.matrices), len(self.senders), width))
        entries = len(mixing.senders)
        is_open = np.zeros((entries, len(block.trials)), np.int32)
        self.distortion = distortion_for(
            block.impairments, mixing.weights, is_open, block.seed, block.trials, block.cost.dtype
        )
        longest = np.diff(mixing.starts).max() if block.impairments.distorts else 0
        self.terms = Terms(
            np.zeros(len(block.agents) + 1, int),
            np.zeros(entries, np.uint32),
            np.zeros(entries),
            np.zeros(longest * width),
        )
        self.pieces = [_no_waves(len(block.agents))] * len(block.programs)

    def follow(self, pieces: list[Waves]) -> None:
        """The next piece of each strategy's schedule, for the whole network."""
        self.pieces = [piece.share(self.block.agents, self.senders) for piece in pieces]
        self._deepen(max(piece.depth for piece in pieces))

    def of(self, strategy: int) -> ScheduledMixing:
        table = self.distortion.table
        channels = self.block.programs[strategy].channels
        first = channels[0].number if channels else 0
        distorts = table.distorts and not table.exempt[strategy]
        return ScheduledMixing(
            self.block.mixing,
            self.pieces[strategy],
            first,
            dict(channels).get("A", first),
            self.history,
            self.distortion,
            bool(distorts),
            self.terms,
        )

    def saved(self) -> SavedLinks | None:
        if not self.history.size:
            return None
        return SavedLinks(history=self._by_sender()[: len(self.block.agents)])

    def restore(self, saved: SavedLinks) -> None:
        assert saved.history is not None
        self._deepen(saved.history.shape[2])
        self._by_sender()[:] = saved.history

    def _by_sender(self) -> np.ndarray:
        """A view as (sender, channel, slot, dim, trial)."""
        numbers = self.history.view(self.block.cost.dtype)
        return numbers.reshape(*numbers.shape[:3], *self.shape).swapaxes(0, 2)

    def _deepen(self, depth: int) -> None:
        if depth > len(self.history):
            deeper = aligned((depth, *self.history.shape[1:]), float)
            deeper[: len(self.history)] = self.history
            deeper[len(self.history) :] = 0
            self.history = deeper


def _no_waves(agents: int) -> Waves:
    """To load the kernels with."""
    slots = np.zeros((0, agents), np.int16)
    keep = np.zeros((0, 0, agents), np.int16)
    return Waves(
        0, 0, 0, np.zeros((0, agents + 1), int), np.zeros(0, int), slots.astype(int), slots, keep, slots
    )
