"""The records of a summary, which users get as plain dicts and as JSON. docs/results.md explains each key.

Levels are linear, and whatever does not apply is None. A prediction lacks the keys that are NotRequired.
Summaries that were stored in format 1 also lack those marked "since format 2".
"""

import math
from typing import Any, Literal, NotRequired, TypedDict, TypeGuard

from adaptnet.agents.host import Workload
from adaptnet.experiment.datasets.dataset import DataSummary

Metric = Literal["msd", "msd_own", "er"]
Score = Literal["accuracy", "rmse", "loss"]
Curve = Literal[Metric, Score, "disagreement", "prediction_error"]
Theory = Literal["first_order", "lyapunov", "exact"]
Verdict = Literal["agrees", "disagrees", "unsettled", "diverged", "no-theory"]
ReferenceKind = Literal["limit", "own", "pooled"]
METRICS: tuple[Metric, ...] = ("msd", "msd_own", "er")
SCORES: tuple[Score, ...] = ("accuracy", "rmse", "loss")
CURVES: tuple[Curve, ...] = (*SCORES, *METRICS, "disagreement", "prediction_error")
THEORIES: tuple[Theory, ...] = ("first_order", "lyapunov", "exact")
Setting = bool | int | float | str  # a swept value, as tables and figures show it


class MeasuredLevel(TypedDict, total=False):
    measured: float | None
    stderr: float | None
    low: float | None  # since format 2, like `high`
    high: float | None


class Levels(MeasuredLevel):
    """The network's steady state."""

    first_order: float | None
    lyapunov: float | None
    exact: float | None
    lyapunov_stderr: float | None
    final: NotRequired[float | None]


class Disagreement(MeasuredLevel):
    predicted: float | None


class Rates(TypedDict):
    measured: NotRequired[float | None]
    exact: float | None  # older summaries lack it
    first_order: float | None
    spectral_radius: float | None


class Judgement(TypedDict, total=False):
    verdict: Verdict | None
    reason: str | None  # since format 2


class Durations(TypedDict):
    rounds_to_settle: int | None
    seconds_to_settle: float | None
    bytes_to_settle: int | None
    simulated_seconds: float | None


class Pace(TypedDict):
    """Of agents with a timeout."""

    fewest_steps: int
    mean_steps: float
    most_steps: int
    waiting: float  # the mean share of the time
    age: float | None  # the mean seconds from the sending of a message to its use


ToTarget = dict[str, float | None]  # the "measured" and the "predicted"


class Targets(TypedDict):
    """None without a target. Older summaries lack them."""

    rounds_to_target: ToTarget | None
    seconds_to_target: ToTarget | None
    bytes_to_target: ToTarget | None


class TrafficTotals(TypedDict):
    messages: int
    bytes: int
    delivered: int


# For "training" and "held_out": of the "optimal" model, the agents' own ("measured"), and their "averaged" one.
Scores = dict[str, dict[str, float | None]]
ScoreCurves = dict[str, list[float | None]]  # as in results.nc, with their "round", "seconds" and "bytes"


GroupLevels = dict[str, dict[str, float | None]]  # for each group: its "measured" and its "predicted" MSD


class Fit(TypedDict, total=False):
    """Only on users' data."""

    weights: dict[str, list[float | None]]
    accuracy: Scores
    rmse: Scores
    loss: Scores


class StrategySummary(Judgement, Durations, Targets, TrafficTotals, Fit):
    stable: bool | None
    stable_in_mean: bool | None  # since format 2, like `reference` and `msd_own`
    reference: ReferenceKind
    msd: Levels
    msd_own: Levels | None
    er: Levels
    disagreement: Disagreement  # older summaries lack this and the next three
    mu: float  # the agents' mean
    prediction_error: float | None
    not_compiled: str | None
    pace: Pace | None  # older summaries lack it
    rate: Rates
    largest_stable_mu: dict[str, float | None]
    groups: GroupLevels | None
    broken_invariant: str | None
    route: str | None
    note: str | None


class Seconds(TypedDict):
    startup: NotRequired[float]
    simulation: NotRequired[float]
    theory: float


class Summary(TypedDict):
    agents: int
    trials: int
    rounds: int
    perfect_links: bool
    round_seconds: float | None  # with a timeout. Older summaries lack this and the next four
    liars: list[int | str]
    target_db: float | None
    target_accuracy: float | None
    is_judged_by_scores: bool
    seconds: Seconds
    files: list[dict[str, Any]]  # since format 2
    data: DataSummary | None
    strategies: dict[str, StrategySummary]


class RunSummary(Summary):
    actors: int
    restarts: int
    hosts: list[Workload]


class PointSummary(Summary):
    """One point of a sweep. Unless it is of the theory alone, it is a RunSummary too."""

    settings: dict[str, Setting]
    spectral_gap: float | None
    curves: NotRequired[dict[str, ScoreCurves]]  # by strategy


class SweepSummary(TypedDict):
    theory_only: bool
    planned: int
    finished: int
    points: list[PointSummary]


def is_measured(summary: Summary) -> TypeGuard[RunSummary]:
    return summary.keys() >= RunSummary.__required_keys__ - Summary.__required_keys__


def has_clock(summary: Summary) -> bool:
    return any(one.get("simulated_seconds") is not None for one in summary["strategies"].values())


def has_msd(summary: Summary) -> bool:
    """Only a model without a minimiser lacks it. Older summaries always have one."""
    return not summary.get("is_judged_by_scores")


def target_of(summary: Summary) -> str | None:
    if accuracy := summary.get("target_accuracy"):
        return f"{100 * accuracy:g}% accuracy"
    return None if (level := summary.get("target_db")) is None else f"{level:g} dB"


def number(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
