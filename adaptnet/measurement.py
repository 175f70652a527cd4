"""What the analysis asks the orchestrator to measure, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

MOST_POINTS = 100_000  # on a recorded curve; longer runs are thinned
RISK_POINTS = 250  # an excess risk costs as much as several rounds, so it is only sampled
RISK_SPACING = 100

Risk = Callable[[np.ndarray], np.ndarray]  # from iterates (agent, dim, trial) to (agent, trial)
# Over imperfect links, by strategy, exchange and phase: the mean (sent, delivered) for each entry of the matrix.
Counts = dict[str, list[list[np.ndarray]]]


@dataclass(frozen=True)
class Plan:
    rounds: int
    targets: np.ndarray  # (strategy, agent or 1, dim): errors are measured from here
    steady_from: np.ndarray  # (strategy,): how many rounds are left out of the steady state
    risks: dict[int, Risk] = field(default_factory=dict)  # for the strategies whose MSD does not give it
    risk_spacing: int = 0  # in rounds, if the risks are unusually costly

    @property
    def stride(self) -> int:
        return -(-self.rounds // MOST_POINTS)

    @property
    def recorded(self) -> np.ndarray:
        """The rounds on the curves, counted from 1."""
        return np.arange(self.stride, self.rounds + 1, self.stride)

    @property
    def risk_stride(self) -> int:
        if not self.risks:
            return self.stride
        spacing = min(
            max(RISK_SPACING, self.risk_spacing, self.rounds // RISK_POINTS), max(1, self.rounds // 16)
        )
        return spacing // self.stride * self.stride

    @property
    def risk_rounds(self) -> np.ndarray:
        return np.arange(self.risk_stride, self.rounds + 1, self.risk_stride)


@dataclass(frozen=True)
class Snapshot:
    """A run between two rounds, in a form that any placement can carry on from. By default, its start."""

    round: int = 0
    memory: dict[str, np.ndarray] = field(default_factory=dict)  # the hosts', joined
    log: dict[str, np.ndarray] = field(default_factory=dict)  # the curves so far
    restarts: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Measurement:
    msd: np.ndarray  # (strategy, recorded round): the mean over agents and trials
    msd_spread: np.ndarray  # the same shape: the standard deviation across trials
    steady: np.ndarray  # (strategy, agent, trial): the mean squared error in steady state
    w: np.ndarray  # (strategy, agent, dim, trial)
    er: dict[int, np.ndarray]  # for each of the plan's risks: (risk round,)
    steady_er: dict[int, np.ndarray]  # (agent, trial)
    counts: Counts
    workloads: list[dict[str, float]]  # of each host
    actors: int
    started: float  # on the clock of time.perf_counter
    seconds: float
    restarts: int = 0
