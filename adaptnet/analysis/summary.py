"""Fills in the records of experiment/summary.py."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from adaptnet.analysis.findings import Findings
from adaptnet.analysis.fit import fit, weight_names
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.steady import Level
from adaptnet.analysis.targets import targets
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.analysis.traffic import bytes_sent, totals, traffic
from adaptnet.analysis.verdict import Outcome
from adaptnet.clock.seconds import simulated_seconds
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.summary import (
    Durations,
    GroupLevels,
    Judgement,
    Levels,
    MeasuredLevel,
    Metric,
    Pace,
    Rates,
    RunSummary,
    Seconds,
    StrategySummary,
    Summary,
    Theory,
    number,
)


def predicted_summary(forecast: Forecast, rounds: int) -> Summary:
    return _summary(forecast, rounds, None)


def measured_summary(forecast: Forecast, findings: Findings, startup: float) -> RunSummary:
    measurement = findings.measurement
    summary = _summary(forecast, measurement.curves.recording.rounds, findings)
    summary["seconds"] = Seconds(startup=startup, simulation=measurement.seconds, theory=forecast.seconds)
    return {
        "agents": summary["agents"],  # so that it comes first
        "actors": measurement.actors,
        "restarts": measurement.restarts,
        **summary,
        "hosts": measurement.workloads,
    }


def _summary(forecast: Forecast, rounds: int, findings: Findings | None) -> Summary:
    problem = forecast.problem
    activities = findings.measurement.activities if findings else forecast.expected_activities(rounds)
    return Summary(
        agents=problem.agents,
        trials=problem.trials,
        rounds=rounds,
        perfect_links=not problem.links,
        round_seconds=problem.round_seconds,
        liars=problem.graph.labels[~problem.is_honest].tolist(),
        target_db=problem.experiment.target_db,
        target_accuracy=problem.experiment.target_accuracy,
        is_judged_by_scores=problem.cost.is_model
        and all(one.point is None for one in forecast.references.strategies.values()),
        seconds=Seconds(theory=forecast.seconds),
        files=problem.files,
        data=problem.dataset.summary(weight_names(problem)) if problem.dataset else None,
        strategies={
            label: _strategy(forecast, i, rounds, findings, activities.get(label))
            for i, label in enumerate(problem.strategies)
        },
    )


def _strategy(
    forecast: Forecast, i: int, rounds: int, findings: Findings | None, activity: Activity | None
) -> StrategySummary:
    problem = forecast.problem
    label, reference = list(forecast.references.strategies.items())[i]
    prediction = forecast.predictions[i]
    outcome = findings.outcomes[i] if findings else None
    has_own = forecast.references.own is not None
    has_diverged = outcome is not None and outcome.verdict == "diverged"
    if has_diverged:  # then no formula for a steady state means anything
        prediction = replace(
            prediction, first_order=None, lyapunov=None, exact=None, rate=None, exact_rate=None
        )
    msd = levels("msd", prediction, outcome)
    msd_own = levels("msd_own", prediction, outcome)
    if findings:
        finals = findings.measurement.curves.msd[i :: len(problem.strategies), -1]
        msd["final"] = None if reference.point is None else number(finals[0])
        msd_own["final"] = number(finals[-1])
    errors = findings.measurement.curves.prediction_error if findings else np.empty(0)
    mu = problem.setups[label].mu
    judgement = Judgement(verdict=outcome.verdict, reason=outcome.reason) if outcome else Judgement()
    return {
        "stable": prediction.stable,
        "stable_in_mean": prediction.stable_in_mean,
        **judgement,
        "reference": reference.kind,
        "msd": msd,
        "msd_own": msd_own if has_own else None,
        "er": levels("er", prediction, outcome),
        "disagreement": {
            **(measured(outcome.disagreement) if outcome else MeasuredLevel()),
            "predicted": None if has_diverged else number(prediction.disagreement),
        },
        "mu": float(mu.mean() if np.ptp(mu) else mu[0]),
        "prediction_error": number(errors[i].mean()) if len(errors) else None,
        "not_compiled": problem.slowed_by(label),
        "rate": rates(prediction, outcome),
        "largest_stable_mu": prediction.limits,
        **durations(problem, label, prediction, rounds, activity, is_run=findings is not None),
        "pace": pace(activity, problem) if activity else None,
        **targets(forecast, i, rounds, findings.measurement.curves if findings else None, activity),
        **totals(findings.traffic[i] if findings else traffic(problem, label, rounds, activity)),
        "groups": by_group(problem, prediction, outcome, has_own),
        **fit(problem, reference.point, findings.measurement if findings else None, i),
        "broken_invariant": problem.broken_assumption(label, has_diverged),
        "route": prediction.route,
        "note": prediction.note,
    }


def rates(prediction: Prediction, outcome: Outcome | None) -> Rates:
    predicted = Rates(
        exact=number(prediction.exact_rate),
        first_order=number(prediction.rate),
        spectral_radius=number(prediction.radius),
    )
    return {"measured": number(outcome.rate), **predicted} if outcome else predicted


def durations(
    problem: Problem, label: str, prediction: Prediction, rounds: int, activity: Activity | None, is_run: bool
) -> Durations:
    """What it takes to settle, and the simulated time of all the rounds."""
    settling = prediction.rounds_to_settle if prediction.stable_in_mean else None
    marks = np.array([settling or 0, rounds], float)
    seconds = simulated_seconds(problem, label, marks, simulated=rounds if is_run else 0)
    return Durations(
        rounds_to_settle=settling,
        seconds_to_settle=number(seconds[0]) if settling else None,
        bytes_to_settle=round(bytes_sent(problem, label, marks, activity)[0]) if settling else None,
        simulated_seconds=number(seconds[1]),
    )


def pace(activity: Activity, problem: Problem) -> Pace:
    assert problem.round_seconds
    steps, waited, age = (
        values[problem.is_honest] for values in (activity.steps, activity.waited, activity.age)
    )
    heard = age[np.isfinite(age)]
    return Pace(
        fewest_steps=round(steps.min()),
        mean_steps=float(steps.mean()),
        most_steps=round(steps.max()),
        waiting=float(waited.mean() / (activity.rounds * problem.round_seconds)),
        age=float(heard.mean()) if heard.size else None,
    )


def predicted(metric: Metric, prediction: Prediction, theory: Theory | Literal["best"]) -> np.ndarray | None:
    """Each agent's steady state."""
    if not (estimate := getattr(prediction, theory)):
        return None
    if metric == "msd_own":
        return None if prediction.to_own is None else estimate.msd + prediction.to_own
    return getattr(estimate, metric)


def levels(metric: Metric, prediction: Prediction, outcome: Outcome | None) -> Levels:
    def network(theory: Theory) -> float | None:
        per_agent = predicted(metric, prediction, theory)
        return None if per_agent is None else number(per_agent.mean())

    measurement = measured(getattr(outcome, metric)) if outcome else MeasuredLevel()
    lyapunov = network("lyapunov")
    sampling_error = prediction.lyapunov.error if prediction.lyapunov else 0
    return {
        **measurement,
        "first_order": network("first_order"),
        "lyapunov": lyapunov,
        "exact": network("exact"),
        "lyapunov_stderr": sampling_error * (lyapunov or 0) if sampling_error else None,
    }


def measured(level: Level | None) -> MeasuredLevel:
    if not level:
        return MeasuredLevel(measured=None, stderr=None, low=None, high=None)
    low, high = (level.mean * math.exp(min(reach, 300)) for reach in (-level.below, level.above))
    return MeasuredLevel(
        measured=number(level.mean), stderr=number(level.stderr), low=number(low), high=number(high)
    )


def by_group(
    problem: Problem, prediction: Prediction, outcome: Outcome | None, has_own: bool
) -> GroupLevels | None:
    """The mean MSD of each group's honest agents."""
    graph = problem.graph
    if graph.groups is None:
        return None
    per_agent = {}
    metrics: list[Metric] = ["msd", "msd_own"] if has_own else ["msd"]
    for metric in metrics:
        suffix = metric.removeprefix("msd")
        if outcome:
            level = getattr(outcome, metric)
            per_agent[f"measured{suffix}"] = level.per_agent if level else None
        per_agent[f"predicted{suffix}"] = predicted(metric, prediction, "best")
    groups = graph.groups[problem.is_honest]
    count = len(graph.group_names)
    sizes = np.bincount(groups, minlength=count)
    means = {
        kind: None if msd is None else np.bincount(groups, msd, count) / np.where(sizes, sizes, np.nan)
        for kind, msd in per_agent.items()
    }
    return {
        str(name): {kind: None if msd is None else number(msd[group]) for kind, msd in means.items()}
        for group, name in enumerate(graph.group_names)
    }
