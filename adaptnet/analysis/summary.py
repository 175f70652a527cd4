"""The summary of a run: plain numbers, linear, with None for whatever does not apply."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from adaptnet.analysis.clock import simulated_seconds
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.prediction import Prediction
from adaptnet.analysis.steady import Level
from adaptnet.analysis.traffic import bytes_sent, totals, traffic
from adaptnet.analysis.verdict import Outcome
from adaptnet.datasets.dataset import Dataset
from adaptnet.measurement import Measurement
from adaptnet.problem import Problem
from adaptnet.topology.graph import Graph

THEORIES = ("first_order", "lyapunov", "exact")


def number(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def predicted_summary(
    forecast: Forecast,
    rounds: int,
    measurement: Measurement | None = None,
    outcomes: list[Outcome] | None = None,
) -> dict[str, Any]:
    problem, references = forecast.problem, forecast.references
    strategies = {}
    for i, (label, reference) in enumerate(references.strategies.items()):
        prediction, outcome = forecast.predictions[i], outcomes[i] if outcomes else None
        has_diverged = outcome is not None and outcome.verdict == "diverged"
        if has_diverged:  # then no formula for a steady state means anything
            prediction = replace(prediction, first_order=None, lyapunov=None, exact=None, rate=None)
        msd, own = levels("msd", prediction, outcome), levels("msd_own", prediction, outcome)
        if measurement:
            finals = measurement.curves.msd[i :: len(problem.strategies), -1]
            msd["final"], own["final"] = (
                None if reference.point is None else number(finals[0]),
                number(finals[-1]),
            )
        strategies[label] = {
            "stable": prediction.stable,
            "stable_in_mean": prediction.stable_in_mean,
            **({"verdict": outcome.verdict, "reason": outcome.reason} if outcome else {}),
            "reference": reference.kind,
            "msd": msd,
            "msd_own": None if references.own is None else own,
            "er": levels("er", prediction, outcome),
            "rate": {
                **({"measured": number(outcome.rate)} if outcome else {}),
                "first_order": number(prediction.rate),
                "spectral_radius": number(prediction.radius),
            },
            "largest_stable_mu": prediction.limits,
            **durations(problem, label, prediction, rounds, is_run=measurement is not None),
            **totals(traffic(problem, label, rounds, measurement)),
            "groups": by_group(problem.graph, prediction, outcome, has_own=references.own is not None),
            **fit(problem.dataset, reference.point, measurement.w[i] if measurement else None),
            "broken_invariant": problem.broken_assumption(label, has_diverged),
            "route": prediction.route,
            "note": prediction.note,
        }
    return {
        "agents": problem.agents,
        "trials": problem.trials,
        "rounds": rounds,
        "perfect_links": not problem.links,
        "seconds": {"theory": forecast.seconds},
        "files": problem.files,
        "data": problem.dataset and problem.dataset.summary(),
        "strategies": strategies,
    }


def measured_summary(
    forecast: Forecast, measurement: Measurement, outcomes: list[Outcome], startup: float
) -> dict[str, Any]:
    summary = predicted_summary(forecast, measurement.curves.recording.rounds, measurement, outcomes)
    summary["seconds"] = {"startup": startup, "simulation": measurement.seconds} | summary["seconds"]
    return (
        {"agents": summary["agents"], "actors": measurement.actors, "restarts": measurement.restarts}
        | summary
        | {"hosts": measurement.workloads}
    )


def durations(
    problem: Problem, label: str, prediction: Prediction, rounds: int, is_run: bool
) -> dict[str, Any]:
    """What it takes to settle, and the simulated time of all the rounds."""
    settling = prediction.rounds_to_settle if prediction.stable_in_mean else None
    marks = np.array([settling or 0, rounds], float)
    seconds = simulated_seconds(problem, label, marks, simulated=rounds * is_run)
    return {
        "rounds_to_settle": settling,
        "seconds_to_settle": settling and number(seconds[0]),
        "bytes_to_settle": settling and round(bytes_sent(problem, label, marks)[0]),
        "simulated_seconds": number(seconds[1]),
    }


def predicted(metric: str, prediction: Prediction, theory: str) -> np.ndarray | None:
    """Each agent's steady "msd", "msd_own" or "er"."""
    if not (estimate := getattr(prediction, theory)):
        return None
    if metric == "msd_own":
        return None if prediction.to_own is None else estimate.msd + prediction.to_own
    return getattr(estimate, metric)


def levels(metric: str, prediction: Prediction, outcome: Outcome | None) -> dict[str, float | None]:
    """The network's, measured and by each theory."""
    values = measured(getattr(outcome, metric)) if outcome else {}
    for theory in THEORIES:
        per_agent = predicted(metric, prediction, theory)
        values[theory] = None if per_agent is None else number(per_agent.mean())
    sampled = prediction.lyapunov and prediction.lyapunov.error
    return values | {"lyapunov_stderr": sampled * (values["lyapunov"] or 0) if sampled else None}


def measured(level: Level | None) -> dict[str, float | None]:
    if not level:
        return dict.fromkeys(["measured", "stderr", "low", "high"])
    low, high = (level.mean * math.exp(min(reach, 300)) for reach in (-level.below, level.above))
    values = dict(measured=level.mean, stderr=level.stderr, low=low, high=high)
    return {key: number(value) for key, value in values.items()}


def by_group(
    graph: Graph, prediction: Prediction, outcome: Outcome | None, has_own: bool
) -> dict[str, Any] | None:
    """The mean MSD of each group's agents."""
    if graph.groups is None:
        return None
    per_agent = {}
    for suffix in ("", "_own") if has_own else ("",):
        if outcome:
            level = getattr(outcome, f"msd{suffix}")
            per_agent[f"measured{suffix}"] = level.per_agent if level else None
        per_agent[f"predicted{suffix}"] = predicted(f"msd{suffix}", prediction, "best")
    sizes = np.bincount(graph.groups)
    means = {
        kind: None if msd is None else np.bincount(graph.groups, msd) / sizes
        for kind, msd in per_agent.items()
    }
    return {
        str(name): {kind: None if msd is None else number(msd[group]) for kind, msd in means.items()}
        for group, name in enumerate(graph.group_names)
    }


def fit(dataset: Dataset | None, w_star: np.ndarray | None, w: np.ndarray | None) -> dict[str, Any]:
    """On users' data: the weights in the original units, and how well they do. `w` is (agent, dim, trial)."""
    if not dataset:
        return {}
    models = {"optimal": np.full((1, len(dataset.names)), np.nan) if w_star is None else w_star}
    if w is not None:
        models["measured"] = w.swapaxes(1, 2).reshape(-1, w.shape[1])
    with np.errstate(all="ignore"):
        weights = {
            kind: list(map(number, dataset.in_original_units(one.mean(0)))) for kind, one in models.items()
        }
        scores = {
            part: {kind: number(dataset.score(one, part == "held_out")) for kind, one in models.items()}
            for part in ("training", "held_out")
        }
    return {"weights": weights, "accuracy" if dataset.examples.classes else "rmse": scores}
