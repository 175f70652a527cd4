"""The covariance of the noise that enters a system, given what its ports see.

Each kind is quadratic in what it sees: at(mean) + growth(covariance). Arrays are (mode, site, m, m).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from adaptnet.agents.costs.modes import GradientNoise, Modes, outer
from adaptnet.analysis.theory.linearising import LinkNoise


@dataclass(frozen=True)
class Noise:
    """That of each site on its own."""

    modes: Modes
    links: list[LinkNoise | None]  # for each port; None where it is a gradient
    gradients: GradientNoise | None  # if theirs grows with the error; otherwise it is held at the target's
    presence: np.ndarray | None = None  # each agent's chance of taking part

    @property
    def grows(self) -> bool:
        return bool(self.gradients) or any(link.losses.count_nonzero() for link in self.links if link)

    def at(self, means: np.ndarray) -> np.ndarray:
        modes = self.modes
        parts = []
        unit = (
            np.reshape(modes.copies, (-1, 1, 1, 1)) * np.ones_like(modes.S[:, :1]) * np.eye(modes.S.shape[-1])
        )
        for link, seen in zip(self.links, self._by_port(means)):
            if link:
                parts.append(link.variance[:, None, None] * unit + self._lost(link, outer(seen, seen)))
            else:
                parts.append(self._if_present(self.gradients.at, seen) if self.gradients else modes.S)
        return np.concatenate(parts, 1)

    def growth(self, K: np.ndarray) -> np.ndarray:
        parts = []
        for link, seen in zip(self.links, self._by_port(K)):
            if link:
                parts.append(self._lost(link, seen))
            else:
                parts.append(
                    self._if_present(self.gradients.growth, seen) if self.gradients else 0 * self.modes.S
                )
        return np.concatenate(parts, 1)

    def positive(self) -> np.ndarray:
        """Any positive definite noise. One agent's own Hessian may be singular."""
        blocks = self.modes.H + 0.01 * self.modes.risk
        return np.concatenate(
            [blocks.take(range(sites), axis=1, mode="wrap") for sites in self._sites], axis=1
        )

    def sizes(self, noise: np.ndarray) -> np.ndarray | float:
        """A link's noise is some mu^2 times a gradient's, yet counts as much. Each is solved to its own size."""
        if len(self._sites) == 1:
            return 1.0
        parts = np.split(noise, np.cumsum(self._sites)[:-1], axis=1)
        sizes = np.array([abs(part).max() for part in parts])
        is_real = sizes > 1e-24 * sizes.max()  # and not the square of a rounding error
        return np.repeat(np.where(is_real, sizes, 1), self._sites)[:, None, None]

    @staticmethod
    def watched_by_gradient(agents: int, presence: np.ndarray | None) -> int:
        """Where agents may be absent, it also sees the point that it would have with every link closed."""
        return agents if presence is None else 2 * agents

    def _if_present(self, of: Callable[[np.ndarray], np.ndarray], seen: np.ndarray) -> np.ndarray:
        """An absent agent hears nobody and its gradient is dropped, so the mean is taken over the other rounds."""
        if self.presence is None:
            return of(seen)
        overall, alone = map(of, np.split(seen, 2, axis=1))
        return alone + (overall - alone) / np.where(self.presence > 0, self.presence, 1)[:, None, None]

    def _lost(self, link: LinkNoise, K: np.ndarray) -> np.ndarray:
        block = self.modes.S[:, 0]
        total = link.losses @ K.swapaxes(0, 1).reshape(K.shape[1], block.size)
        return total.reshape(-1, *block.shape).swapaxes(0, 1)

    def _by_port(self, seen: np.ndarray) -> list[np.ndarray]:
        return [seen[:, first:stop] for first, stop in self._watched]

    @cached_property
    def _sites(self) -> list[int]:
        """At how many each port adds noise."""
        return [len(link.variance) if link else self.modes.H.shape[1] for link in self.links]

    @cached_property
    def _watched(self) -> list[tuple[int, int]]:
        by_gradient = self.watched_by_gradient(self.modes.H.shape[1], self.presence)
        counts = (len(link.chances) if link else by_gradient for link in self.links)
        return list(pairwise(accumulate(counts, initial=0)))
