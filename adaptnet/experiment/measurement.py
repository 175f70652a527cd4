"""What the orchestrator measured, for the analysis to read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adaptnet.agents.host import Workload
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.plan import Recording

# Over imperfect links, by strategy, exchange and phase: the mean (sent, delivered) for each entry of the matrix.
Counts = dict[str, list[list[np.ndarray]]]


class Sums(NamedTuple):
    """One curve, summed stretch by stretch."""

    by_trial: np.ndarray  # (stretch, trial): of the mean over the agents
    by_agent: np.ndarray  # (part, honest agent): of the mean over the trials
    counts: np.ndarray  # (stretch,): of the terms


@dataclass(frozen=True)
class Curves:
    recording: Recording
    msd: np.ndarray  # (curve, recorded round): the mean over agents and trials
    msd_spread: np.ndarray  # the same shape: the standard deviation across trials
    msd_sums: list[Sums]  # for each curve
    er: dict[int, np.ndarray]  # for each of the plan's risks: (risk round,)
    er_sums: dict[int, Sums]
    disagreement: np.ndarray  # (strategy, risk round)
    disagreement_sums: list[Sums]
    prediction_error: np.ndarray  # (strategy, recorded round); it has no rows unless the data come in order
    scores: (
        np.ndarray
    )  # (strategy, risk round, curve), for the CURVES of a Scorer; it has no rows without those


@dataclass(frozen=True)
class Measurement:
    curves: Curves
    w: np.ndarray  # (strategy, agent, dim, trial)
    buffers: np.ndarray  # (strategy, agent, buffer, trial)
    largest: list[
        dict[str, float]
    ]  # by strategy, where an invariant is broken: of each of its final variables
    counts: Counts
    activities: dict[str, Activity]  # by strategy, if there is a timeout
    workloads: list[Workload]  # of each host
    actors: int
    started: float  # on the clock of time.perf_counter
    seconds: float
    restarts: int = 0
