"""The summary of a run: plain numbers, linear, with None for whatever does not apply."""

import math
from typing import Any

import numpy as np

from adaptnet.analysis.clock import simulated_seconds
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.settling import rounds_to_settle
from adaptnet.analysis.theory.prediction import Prediction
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
    problem = forecast.problem
    strategies = {}
    for i, (label, prediction) in enumerate(zip(problem.strategies, forecast.predictions)):
        outcome = outcomes[i] if outcomes else None
        strategies[label] = {
            "stable": prediction.stable,
            **({"verdict": outcome.verdict} if outcome else {}),
            "msd": levels("msd", prediction, outcome)
            | ({"final": number(measurement.msd[i, -1])} if measurement else {}),
            "er": levels("er", prediction, outcome),
            "rate": {
                **({"measured": number(outcome.rate)} if outcome else {}),
                "first_order": number(prediction.rate),
                "spectral_radius": number(prediction.radius),
            },
            "largest_stable_mu": forecast.limits[i],
            **durations(problem, label, prediction, rounds, is_run=measurement is not None),
            **totals(traffic(problem, label, rounds, measurement)),
            "groups": by_group(problem.graph, prediction, outcome),
            **fit(problem.dataset, prediction, measurement.w[i] if measurement else None),
            "broken_invariant": problem.broken_invariant(label),
            "route": prediction.route,
            "note": prediction.note,
        }
    return {
        "agents": problem.agents,
        "trials": problem.trials,
        "rounds": rounds,
        "perfect_links": not problem.links,
        "seconds": {"theory": forecast.seconds},
        "data": problem.dataset and problem.dataset.summary(),
        "strategies": strategies,
    }


def measured_summary(
    forecast: Forecast, rounds: int, measurement: Measurement, outcomes: list[Outcome], startup: float
) -> dict[str, Any]:
    summary = predicted_summary(forecast, rounds, measurement, outcomes)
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
    settling = rounds_to_settle(prediction) if prediction.stable else None
    marks = np.array([settling or 0, rounds], float)
    seconds = simulated_seconds(problem, label, marks, simulated=rounds * is_run)
    return {
        "rounds_to_settle": settling,
        "seconds_to_settle": settling and number(seconds[0]),
        "bytes_to_settle": settling and round(bytes_sent(problem, label, marks)[0]),
        "simulated_seconds": number(seconds[1]),
    }


def levels(metric: str, prediction: Prediction, outcome: Outcome | None) -> dict[str, float | None]:
    """The network's steady "msd" or "er", measured and by each theory."""
    values = {}
    if outcome:
        measured = getattr(outcome, metric)
        values["measured"] = number(measured and measured.mean)
        values["stderr"] = number(measured and measured.stderr)
    for theory in THEORIES:
        estimate = getattr(prediction, theory)
        values[theory] = number(estimate and getattr(estimate, metric).mean())
    sampled = prediction.lyapunov and prediction.lyapunov.error
    return values | {"lyapunov_stderr": sampled * (values["lyapunov"] or 0) if sampled else None}


def by_group(graph: Graph, prediction: Prediction, outcome: Outcome | None) -> dict[str, Any] | None:
    """The mean MSD of each group's agents."""
    if graph.groups is None:
        return None
    per_agent = {"predicted": prediction.best and prediction.best.msd}
    if outcome:
        per_agent = {"measured": outcome.msd and outcome.msd.per_agent} | per_agent
    sizes = np.bincount(graph.groups)
    means = {
        kind: None if msd is None else np.bincount(graph.groups, msd) / sizes
        for kind, msd in per_agent.items()
    }
    return {
        str(name): {kind: None if msd is None else number(msd[group]) for kind, msd in means.items()}
        for group, name in enumerate(graph.group_names)
    }


def fit(dataset: Dataset | None, prediction: Prediction, w: np.ndarray | None) -> dict[str, Any]:
    """On users' data: the weights in the original units, and how well they do. `w` is (agent, dim, trial)."""
    if not dataset:
        return {}
    models = {"optimal": prediction.modes.w_star}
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
