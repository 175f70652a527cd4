"""What the theory says of one strategy."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.analysis.theory.dense.course import Course
from adaptnet.analysis.theory.dense.moments import Moments
from adaptnet.analysis.theory.dense.scheduled import ScheduledCourse
from adaptnet.analysis.theory.estimate import Estimate

SETTLED = 1e-3  # the transient's share of the MSD at which a curve is predicted to have settled


class Transient(NamedTuple):
    """A bound on what the MSD has yet to lose, relative to its steady level."""

    size: float
    factor: float  # per round


@dataclass(frozen=True)
class Prediction:
    """Whatever the theory cannot say is None. Then `note` tells why, and `advice` what to try."""

    note: str | None = None
    advice: str | None = None
    first_order: Estimate | None = None
    lyapunov: Estimate | None = None
    exact: Estimate | None = None
    neglected: float | None = None  # as in neglected_share, if the theory has estimated it
    disagreement: float | None = None  # of the network, by the best of those
    squared_bias: np.ndarray | None = None
    to_own: np.ndarray | None = None  # what each agent's MSD gains when taken from its own minimiser
    rate: float | None = None  # eq. 11.47
    exact_rate: float | None = None
    radius: float | None = None  # of B
    stable_in_mean: bool | None = None
    stable: bool | None = None  # in the mean square
    unbounded: bool = False  # whether the MSD is known to have no limit, and not only to leave the minimiser
    limits: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(["mean", "mean_square"]))
    transients: tuple[Transient, ...] = ()  # without a steady state to predict, they are first order's guess
    route: str | None = None
    modes: Modes | None = None
    moments: Moments | None = None  # if they are exact, and quick enough to give the rate
    course: Moments | Course | ScheduledCourse | None = None  # what gives a learning curve
    work: float = 0  # of solving it again on its dense route, as modes x (size of B)^3

    @property
    def best(self) -> Estimate | None:
        """What a measurement is judged against. First order never is: it can be tens of dB off."""
        return self.exact or self.lyapunov

    @property
    def is_only_a_curve(self) -> bool:
        """Whether it follows the rounds, and knows no steady state."""
        return bool(self.course and not self.best)

    @property
    def rounds_to_settle(self) -> int | None:
        """From the start, or from the last change."""
        if not self.transients:
            return None
        rounds = max(
            math.log(SETTLED / size) / math.log(factor) for size, factor in self.transients if size > SETTLED
        )
        return math.ceil(rounds if self.stable_in_mean else 1.5 * rounds)

    def leftover(self, first: int, last: int) -> float:
        """A bound on the transient's share of the MSD, averaged over these rounds."""
        total = sum(size * (factor**first - factor**last) / (1 - factor) for size, factor in self.transients)
        return total / (last - first)
