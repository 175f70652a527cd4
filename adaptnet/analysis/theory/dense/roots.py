"""Finds the edge of stability along one number."""

from collections.abc import Callable

import numpy as np

PRECISION = 1e-4


def crossing(level: Callable[[float], float], guess: float) -> float | None:
    """Where `level` rises through one, by false position with the Illinois rule.

    It ends on the stable side. SciPy's `brentq` saves a tenth of the evaluations, but takes longer to import.
    """
    low = high = guess
    for _ in range(40):
        if level(high) < 1:
            low = high
            high = 2 * high
        elif not level(low) < 1:
            low, high = low / 2, low
        else:
            break
    else:
        return None
    below = level(low) - 1
    above = level(high) - 1
    last_moved = None
    while high - low > PRECISION * low:
        share = np.clip(below / (below - above), 1e-3, 1 - 1e-3) if np.isfinite(above) else 0.5
        middle = low + share * (high - low)
        gap = level(middle) - 1
        if gap < 0:
            low, below = middle, gap
            above /= 2 if last_moved == "low" else 1
            last_moved = "low"
        else:
            high, above = middle, gap
            below /= 2 if last_moved == "high" else 1
            last_moved = "high"
    return None if np.isnan(above) else float(low)
