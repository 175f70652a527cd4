"""What the analysis asks the orchestrator to measure, and what it gets back."""

from dataclasses import dataclass

import numpy as np

MOST_POINTS = 100_000  # on a recorded curve; longer runs are thinned


@dataclass(frozen=True)
class Plan:
    rounds: int
    targets: np.ndarray  # (strategy, agent or 1, dim): errors are measured from here
    steady_from: np.ndarray  # (strategy,): how many rounds are left out of the steady state

    @property
    def stride(self) -> int:
        return -(-self.rounds // MOST_POINTS)

    @property
    def recorded(self) -> np.ndarray:
        """The rounds on the curves, counted from 1."""
        return np.arange(self.stride, self.rounds + 1, self.stride)


@dataclass(frozen=True)
class Measurement:
    msd: np.ndarray  # (strategy, recorded round): the mean over agents and trials
    msd_spread: np.ndarray  # the same shape: the standard deviation across trials
    steady: np.ndarray  # (strategy, agent, trial): the mean squared error in steady state
    w: np.ndarray  # (strategy, agent, dim, trial)
    actors: int
    started: float  # on the clock of time.perf_counter
    seconds: float
