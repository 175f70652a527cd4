"""The arrays of a run, as the xarray.Dataset that `results.nc` stores."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from adaptnet.analysis.findings import Findings
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.steady import Level
from adaptnet.analysis.summary import predicted
from adaptnet.analysis.traffic import Traffic, bytes_sent
from adaptnet.clock.seconds import simulated_seconds
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.plan import Recording
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.scoring import CURVES
from adaptnet.experiment.summary import METRICS, THEORIES
from adaptnet.topology.graph import Graph

FORMAT_VERSION = 2
LOOKED_UP = 10**7  # links at a time, to save memory
PACKAGES = ("adaptnet", "numpy", "numba", "scipy", "networkx", "ray", "pyzmq", "msgpack")


@cache
def installed_versions() -> dict[str, str]:
    versions = {}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):  # some platforms do without Ray
            versions[package] = version(package)
    return versions


def by_agent(problem: Problem, rows: list[Any]) -> tuple[tuple[str, str], np.ndarray]:
    """A variable (strategy, agent), with NaN for a strategy that has no row, and for the liars if a row lacks them."""
    values = np.full((len(rows), problem.agents), np.nan)
    for into, row in zip(values, rows):
        if row is not None:
            into[problem.is_honest if len(row) < problem.agents else slice(None)] = row
    return ("strategy", "agent"), values


def ends_of(matrix: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
    """The sender and the receiver of each entry."""
    receivers = np.repeat(np.arange(matrix.shape[1], dtype=np.int32), np.diff(matrix.indptr))
    return matrix.indices.astype(np.int32), receivers


def predicted_dataset(forecast: Forecast) -> xr.Dataset:
    problem = forecast.problem
    predictions = forecast.predictions
    references = forecast.references
    variables: dict[str, Any] = {"mu": ("agent", problem.mu), "perron": ("agent", problem.perron)}
    variables["strategy_mu"] = by_agent(problem, [setup.mu for setup in problem.setups.values()])
    for metric in METRICS:
        if metric == "msd_own" and references.own is None:
            continue
        for theory in THEORIES:
            rows = [predicted(metric, one, theory) for one in predictions]
            variables[f"agent_{metric}_{theory}"] = by_agent(problem, rows)
    variables["agent_squared_bias"] = by_agent(problem, [one.squared_bias for one in predictions])
    variables["cooperation_gain"] = by_agent(problem, forecast.cooperation_gains())
    w_star = np.full((len(predictions), problem.cost.dim), np.nan, problem.cost.dtype)
    for row, reference in zip(w_star, references.strategies.values()):
        if reference.point is not None and len(reference.point) == 1:
            row[:] = reference.point[0]
    variables["w_star"] = ("strategy", "dim"), w_star
    l, k = ends_of(problem.A)
    variables |= {"sender": ("link", l), "receiver": ("link", k), "weight": ("link", problem.A.data)}
    if problem.graph.positions is not None:
        variables["position"] = ("agent", "axis"), problem.graph.positions
    if problem.graph.attribute("label", "name") is not None:
        variables["name"] = "agent", np.array(problem.graph.names, object)
    if problem.graph.groups is not None:
        variables["group"] = "agent", np.array(problem.graph.group_names, str)[problem.graph.groups]
    if problem.links.attack:
        variables["is_liar"] = "agent", (~problem.is_honest).astype(np.int8)
    attributes = {
        "directed": int(problem.graph.directed),
        "format_version": FORMAT_VERSION,
        "experiment": json.dumps(problem.experiment.as_dict()),
        "versions": json.dumps(installed_versions()),
    }
    return xr.Dataset(
        variables, {"strategy": list(problem.strategies), "agent": problem.graph.labels}, attributes
    )


def with_predicted_curves(
    forecast: Forecast,
    recording: Recording,
    activities: dict[str, Activity],
    simulated: int = 0,
    sampled: slice = slice(None),
) -> xr.Dataset:
    """`simulated` is how many of the rounds were run, and `sampled` picks those that have an excess risk."""
    problem = forecast.problem
    rounds = recording.recorded
    exact = np.array([forecast.exact_curves(i, recording) for i in range(len(problem.strategies))])
    seconds = [simulated_seconds(problem, label, rounds, simulated) for label in problem.strategies]
    sent = [bytes_sent(problem, label, rounds, activities.get(label)) for label in problem.strategies]
    return predicted_dataset(forecast).assign(
        **pace_variables(problem, list(activities.values())),
        round=rounds,
        er_round=rounds[sampled],
        simulated_seconds=(("strategy", "round"), np.array(seconds)),
        bytes_sent=(("strategy", "round"), np.array(sent)),
        msd_exact=(("strategy", "round"), exact[:, 0]),
        er_exact=(("strategy", "er_round"), exact[:, 1, sampled]),
    )


def measured_dataset(forecast: Forecast, findings: Findings) -> xr.Dataset:
    measurement, risks, outcomes, _ = findings
    problem = forecast.problem
    curves = measurement.curves
    recording = measurement.curves.recording
    count = len(outcomes)
    msd = curves.msd.copy()
    stderr = curves.msd_spread / np.sqrt(problem.trials - 1 or np.nan)
    for i, reference in enumerate(forecast.references.strategies.values()):
        if reference.point is None:
            msd[i] = stderr[i] = np.nan
    every = (
        recording.risk_stride // recording.stride if curves.er else 1
    )  # else each is a multiple of the MSD
    sampled = slice(every - 1, None, every)
    with np.errstate(over="ignore"):
        er = [curves.er[i] if callable(risk) else risk * msd[i, sampled] for i, risk in enumerate(risks)]

    def per_agent(levels: list[Level | None]) -> tuple[tuple[str, str], np.ndarray]:
        return by_agent(problem, [level.per_agent if level else None for level in levels])

    data = with_predicted_curves(
        forecast, recording, measurement.activities, recording.rounds, sampled
    ).assign(
        **traffic_variables(problem, findings.traffic),
        disagreement_round=recording.risk_rounds,
        disagreement=(("strategy", "disagreement_round"), curves.disagreement),
        er=(("strategy", "er_round"), np.array(er)),
        agent_er=per_agent([outcome.er for outcome in outcomes]),
        msd=(("strategy", "round"), msd[:count]),
        msd_stderr=(("strategy", "round"), stderr[:count]),
        steady_from=("strategy", [1 + (outcome.steady_from or recording.rounds) for outcome in outcomes]),
        agent_msd=per_agent([outcome.msd for outcome in outcomes]),
        w=(("strategy", "trial", "agent", "dim"), measurement.w.transpose(0, 3, 1, 2)),
    )
    if len(curves.scores):
        assert problem.dataset
        names = (
            name.replace("fit", "accuracy" if problem.dataset.examples.classes else "rmse") for name in CURVES
        )
        scores = {name: (("strategy", "score_round"), curves.scores[..., i]) for i, name in enumerate(names)}
        data = data.assign(scores).assign_coords(score_round=recording.risk_rounds)
    if measurement.buffers.size:
        data = data.assign(
            buffers=(("strategy", "trial", "agent", "buffer"), measurement.buffers.transpose(0, 3, 1, 2))
        )
    if len(curves.prediction_error):
        data = data.assign(prediction_error=(("strategy", "round"), curves.prediction_error))
    if forecast.references.own is None:
        return data
    return data.assign(
        msd_own=(("strategy", "round"), msd[count:]),
        msd_own_stderr=(("strategy", "round"), stderr[count:]),
        agent_msd_own=per_agent([outcome.msd_own for outcome in outcomes]),
    )


def pace_variables(problem: Problem, activities: list[Activity]) -> dict[str, Any]:
    names = {"agent_steps": "steps", "agent_waiting_seconds": "waited", "agent_message_age": "age"}
    if not activities:
        return {}
    return {
        name: by_agent(problem, [getattr(one, field) for one in activities]) for name, field in names.items()
    }


def traffic_variables(problem: Problem, found: list[Traffic]) -> dict[str, Any]:
    """For every link that carried a message. The references and `general` may use links that A lacks."""
    l, k = ends_of(sparse.csc_array(sum(one.messages > 0 for one in found)))
    variables: dict[str, Any] = {"traffic_sender": ("traffic", l), "traffic_receiver": ("traffic", k)}
    for name in Traffic._fields:
        values = np.empty((len(found), len(l)))
        for row, one in zip(values, found):
            for first in range(0, len(l), LOOKED_UP):
                some = slice(first, first + LOOKED_UP)
                row[some] = getattr(one, name)[l[some], k[some]]
        variables[name] = ("strategy", "traffic"), values
    return variables


def graph_of(data: xr.Dataset) -> Graph:
    """The network that a dataset describes."""
    graph = Graph.from_indices(
        data.sizes["agent"], data.sender.values, data.receiver.values, bool(data.directed)
    )
    return replace(
        graph,
        labels=data.agent.values,
        positions=data.position.values if "position" in data else None,
        attributes={"name": data["name"].values} if "name" in data else {},
    )
