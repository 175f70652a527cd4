"""The covariance of the noise that enters a system, given what its ports see.

Each kind is quadratic in what it sees: at(mean) + growth(covariance). Arrays are (mode, site, m, m).
"""

from dataclasses import dataclass

import numpy as np

from adaptnet.agents.costs.modes import GradientNoise, Modes, outer
from adaptnet.analysis.theory.linearising import LinkNoise


@dataclass(frozen=True)
class Noise:
    modes: Modes
    links: list[LinkNoise | None]  # for each port; None where it is a gradient
    gradients: GradientNoise | None  # if theirs grows with the error; otherwise it is held at the target's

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
                parts.append(self.gradients.at(seen) if self.gradients else modes.S)
        return np.concatenate(parts, 1)

    def growth(self, K: np.ndarray) -> np.ndarray:
        parts = []
        for link, seen in zip(self.links, self._by_port(K)):
            if link:
                parts.append(self._lost(link, seen))
            else:
                parts.append(self.gradients.growth(seen) if self.gradients else 0 * self.modes.S)
        return np.concatenate(parts, 1)

    @property
    def sites(self) -> list[int]:
        """How many each port adds noise at."""
        return [len(link.variance) if link else self.modes.H.shape[1] for link in self.links]

    def _lost(self, link: LinkNoise, K: np.ndarray) -> np.ndarray:
        block = self.modes.S[:, 0]
        total = link.losses @ K.swapaxes(0, 1).reshape(K.shape[1], block.size)
        return total.reshape(-1, *block.shape).swapaxes(0, 1)

    def _by_port(self, seen: np.ndarray) -> list[np.ndarray]:
        sites = [link.losses.shape[1] if link else self.modes.H.shape[1] for link in self.links]
        return np.split(seen, np.cumsum(sites)[:-1], axis=1)
