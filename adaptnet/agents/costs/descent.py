"""Finds where a gradient vanishes, by conjugate directions. It needs no Hessian and no value of the cost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

MOST_TRIES = 30  # along one direction


class Slope(NamedTuple):
    gradient: np.ndarray
    noise: float  # the standard error of its length, since it is a mean over samples


class Minimum(NamedTuple):
    w: np.ndarray
    curvature: float  # along the last direction


def descend(slope_at: Callable[[np.ndarray], Slope], w: np.ndarray, most_calls: int) -> Minimum | None:
    """Polak and Ribière's method, until the gradient is far below its noise. None if it never is."""
    calls = 0

    def counted(w: np.ndarray) -> Slope:
        nonlocal calls
        calls += 1
        return slope_at(w)

    g, noise = counted(w)
    floor = 1e-13 * float(np.linalg.norm(g))  # for a cost whose noise vanishes at the minimiser
    direction = -g
    curvature = 1.0
    while np.linalg.norm(g) > max(0.01 * noise, floor) and calls < most_calls:
        guess = -np.vdot(g, direction) / (curvature * np.vdot(direction, direction))
        if not (found := line_search(counted, w, g, direction, guess)):
            break
        step, (following, noise) = found
        w = w + step * direction
        curvature = np.vdot(following - g, direction) / (step * np.vdot(direction, direction))
        direction = max(0, np.vdot(following, following - g) / np.vdot(g, g)) * direction - following
        g = following
        if np.vdot(direction, g) >= 0:
            direction = -g
    # At a kink the gradient jumps over zero, so within its noise must do.
    return Minimum(w, float(curvature)) if np.linalg.norm(g) <= max(noise, 1e3 * floor) else None


def line_search(
    slope_at: Callable[[np.ndarray], Slope], w: np.ndarray, g: np.ndarray, direction: np.ndarray, step: float
) -> tuple[float, Slope] | None:
    """The step at which the cost stops falling along the direction, by guarded secants."""
    start = np.vdot(g, direction)
    low = 0.0
    at_low = start
    high = np.inf
    at_high = np.inf
    for _ in range(MOST_TRIES):
        slope = slope_at(w + step * direction)
        along = np.vdot(slope.gradient, direction)
        if abs(along) <= 0.02 * abs(start):
            return step, slope
        if along < 0:
            low, at_low = step, along
        else:
            high, at_high = step, along
        if high == np.inf:
            step /= max(1 - along / start, 0.01)
        else:
            share = np.nan_to_num(at_low / (at_low - at_high))
            step = low + (high - low) * np.clip(share, 0.01, 0.99)
    return None
