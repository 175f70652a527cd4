"""The covariance of the noise that enters a system, given the second moments K that its ports see.

Each kind is affine: floor + growth(K). Arrays are (mode, site, m, m).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.analysis.theory.modes import Modes


class LinkNoise(NamedTuple):
    """What one exchange adds at each receiver. K is the second moment of (message - own value), per link."""

    variance: np.ndarray  # sum_l a_lk^2 (1 - f_lk) t_lk, for loss f and noise t
    losses: sparse.csr_array  # [k, link]: a_lk^2 f_lk (1 - f_lk)


@dataclass(frozen=True)
class Noise:
    modes: Modes
    links: list[LinkNoise | None]  # for each port; None where it is a gradient
    is_exact: bool  # whether gradient noise grows with the error, or is held at its value at the target

    @property
    def grows(self) -> bool:
        return self.is_exact or any(link.losses.count_nonzero() for link in self.links if link)

    def floor(self) -> np.ndarray:
        modes = self.modes
        gradient = modes.gaussian.floor() if modes.gaussian and self.is_exact else modes.S
        unit = np.reshape(modes.copies, (-1, 1, 1, 1)) * np.ones_like(modes.S) * np.eye(modes.S.shape[-1])
        return np.concatenate(
            [link.variance[:, None, None] * unit if link else gradient for link in self.links], 1
        )

    def growth(self, K: np.ndarray) -> np.ndarray:
        modes, grown = self.modes, []
        for link, seen in zip(self.links, self._by_port(K)):
            if link:
                total = link.losses @ seen.swapaxes(0, 1).reshape(seen.shape[1], modes.S[:, 0].size)
                grown.append(total.reshape(-1, *modes.S[:, 0].shape).swapaxes(0, 1))
            else:
                grown.append(modes.gaussian.growth(seen) if modes.gaussian and self.is_exact else 0 * modes.S)
        return np.concatenate(grown, 1)

    def offsets(self, means: np.ndarray) -> np.ndarray:
        """What the ports see on average, with gradients measured from each agent's own model."""
        model = self.modes.gaussian.model if self.modes.gaussian else 0
        return np.concatenate(
            [seen - (0 if link else model) for link, seen in zip(self.links, self._by_port(means))], 1
        )

    def _by_port(self, seen: np.ndarray) -> list[np.ndarray]:
        sites = [link.losses.shape[1] if link else self.modes.H.shape[1] for link in self.links]
        return np.split(seen, np.cumsum(sites)[:-1], axis=1)
