"""What the analysis asks the orchestrator to measure."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from adaptnet.agents.costs.protocol import Risk

MOST_POINTS = 100_000  # on a recorded curve; longer runs are thinned
RISK_POINTS = (
    250  # an excess risk and the disagreement each cost as much as several rounds, so they are sampled
)
RISK_SPACING = 100
STRETCHES = 32  # each trial's error is summed over each, so that the steady state can be chosen later
PARTS = 8  # and each agent's over each of these
PER_PART = STRETCHES // PARTS


@dataclass(frozen=True)
class Recording:
    """How long a run is, and what is kept of its rounds."""

    rounds: int
    quiet_from: int  # no steady state begins before this many rounds are done
    stride: int  # between the points of a curve
    risk_stride: int  # between samples of the iterates: a multiple of it
    spare: int | None = None  # the further doublings that a moving curve is worth; None for a fixed length

    @classmethod
    def of(cls, rounds: int, quiet_from: int = 0, risk_spacing: int = 0) -> Self:
        """`risk_spacing` is the least that the cost asks for."""
        stride = -(-rounds // MOST_POINTS)
        spacing = min(max(RISK_SPACING, risk_spacing, rounds // RISK_POINTS), max(1, rounds // 16))
        return cls(rounds, quiet_from, stride, spacing // stride * stride)

    @property
    def recorded(self) -> np.ndarray:
        """The rounds on the curves, counted from 1."""
        return np.arange(self.stride, self.rounds + 1, self.stride)

    @property
    def risk_rounds(self) -> np.ndarray:
        return np.arange(self.risk_stride, self.rounds + 1, self.risk_stride)

    def sampled_rounds(self, period: int) -> np.ndarray:
        """The `risk_rounds`, each brought forward by less than a cycle of weights, so that all its phases are seen."""
        rounds = self.risk_rounds
        return rounds if period > self.risk_stride else rounds - (rounds - np.arange(len(rounds))) % period

    @property
    def stretch_ends(self) -> np.ndarray:
        """The last round of each. The first stretch also holds all the rounds up to `quiet_from`."""
        return self.quiet_from + np.arange(1, STRETCHES + 1) * (self.rounds - self.quiet_from) // STRETCHES

    def doubled(self) -> Self:
        """With twice the quiet rounds, so that each new stretch is two of the old."""
        rounds = 2 * self.rounds - self.quiet_from
        thinning = 2 if rounds > MOST_POINTS * self.stride else 1
        is_crowded = self.risk_stride > self.stride and rounds > 2 * RISK_POINTS * self.risk_stride
        return replace(
            self,
            rounds=rounds,
            stride=self.stride * thinning,
            risk_stride=self.risk_stride * (2 if is_crowded else thinning),
            spare=(self.spare or 0) - 1,
        )


@dataclass(frozen=True)
class Plan:
    recording: Recording  # as the run begins
    # (curve, agent or 1, dim): errors are measured from here. Each strategy has a curve. If the agents' own
    # minimisers differ, each has a second, after all the first.
    targets: np.ndarray
    risks: dict[int, Risk] = field(default_factory=dict)  # for the strategies whose MSD does not give it
