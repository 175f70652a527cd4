"""Figure 11.8: how the strategies rank on two agents with A = [[1 - a, b], [a, 1 - b]].

`step` is mu sigma_u^2. Strategies come in the order ATC, CTA, consensus, non-cooperative.
"""

import numpy as np

ORDERS = [(0, 1, 3, 2), (0, 1, 2, 3), (0, 2, 1, 3)]
REGIONS = [
    "I: ATC < CTA < alone < consensus",
    "II: ATC < CTA < consensus < alone",
    "III: ATC < consensus < CTA < alone",
    "consensus unstable in the mean",
    "ATC not best",
]


def book_regions(a: np.ndarray, b: np.ndarray, step: float) -> np.ndarray:
    """Eq. 11.251, as indices into REGIONS."""
    borders = [2 * (1 - step), 2 * (1 - 2 * step), (1 - 2 * step) / (1 - step)]
    return np.select([a + b > border for border in borders], [3, 0, 1], 2)


def two_agent_msd(a: np.ndarray, b: np.ndarray, step: float, noise: np.ndarray) -> np.ndarray:
    """Eq. 11.178 over 2 mu^2 sigma_u^2 M, as (strategy, ...). Infinite where unstable in the mean.

    The eigenvectors of A are not orthogonal, so this keeps the cross term that eqs. 11.247-250 drop.
    """
    # A' has the right eigenvectors (1, 1) and (a, -b), and the left ones (b, a) and (1, -1) over a + b.
    first = 2 * (b**2 * noise[0] + a**2 * noise[1])
    cross = 2 * (a - b) * (b * noise[0] - a * noise[1])
    second = (a**2 + b**2) * noise.sum()

    def total(pole: np.ndarray | float, gain: np.ndarray | float = 1.0) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = (
                first / (1 - decay**2) + gain * cross / (1 - decay * pole) + gain**2 * second / (1 - pole**2)
            )
        return np.where(np.maximum(abs(decay), np.abs(pole)) < 1, terms / (a + b) ** 2, np.inf)

    decay = 1 - 2 * step
    lam = 1 - a - b
    return np.array([total(lam * decay, lam), total(lam * decay), total(lam - 2 * step), total(decay)])


def true_regions(msd: np.ndarray) -> np.ndarray:
    """Indices into REGIONS. If ATC is best then CTA beats learning alone, so no other order occurs."""
    ranked = [(np.diff(msd.clip(max=1e300)[list(order)], axis=0) >= 0).all(axis=0) for order in ORDERS]
    return np.select([np.isinf(msd[2]), *ranked], [3, 0, 1, 2], 4)
