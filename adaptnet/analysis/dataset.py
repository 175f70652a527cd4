"""The arrays of a run, as the xarray.Dataset that `results.nc` stores."""

import json
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from adaptnet.analysis.clock import simulated_seconds
from adaptnet.analysis.summary import THEORIES
from adaptnet.analysis.theory.cooperation import cooperation_gains
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.analysis.traffic import Traffic, bytes_sent, traffic
from adaptnet.analysis.verdict import Outcome, excess_risk
from adaptnet.measurement import Measurement, Plan
from adaptnet.problem import Problem
from adaptnet.topology.graph import Graph

FORMAT_VERSION = 1
PACKAGES = ("adaptnet", "numpy", "numba", "scipy", "networkx", "ray", "pyzmq", "msgpack")
CURVE_WORK = 1e8  # modes x (size of B)^3 up to which the exact curve takes a second or two


def by_agent(problem: Problem, rows: list[Any]) -> tuple[tuple[str, str], np.ndarray]:
    """A variable (strategy, agent), with NaN for a strategy that has no row."""
    missing = np.full(problem.agents, np.nan)
    return ("strategy", "agent"), np.array([missing if row is None else row for row in rows])


def predicted_dataset(problem: Problem, predictions: list[Prediction]) -> xr.Dataset:
    variables: dict[str, Any] = {"mu": ("agent", problem.mu), "perron": ("agent", problem.perron)}
    for theory in THEORIES:
        estimates = [getattr(prediction, theory) for prediction in predictions]
        variables[f"agent_msd_{theory}"] = by_agent(problem, [one and one.msd for one in estimates])
        variables[f"agent_er_{theory}"] = by_agent(problem, [one and one.er for one in estimates])
    variables["agent_squared_bias"] = by_agent(problem, [one.squared_bias for one in predictions])
    variables["cooperation_gain"] = by_agent(problem, cooperation_gains(problem, predictions))
    limits = [one.modes.w_star[0] * (1 if len(one.modes.w_star) == 1 else np.nan) for one in predictions]
    variables["w_star"] = ("strategy", "dim"), np.array(limits)
    A = problem.A.tocoo()
    variables |= {"sender": ("link", A.row), "receiver": ("link", A.col), "weight": ("link", A.data)}
    if problem.graph.positions is not None:
        variables["position"] = ("agent", "axis"), problem.graph.positions
    if problem.graph.groups is not None:
        variables["group"] = "agent", np.array(problem.graph.group_names, str)[problem.graph.groups]
    attributes = {
        "directed": int(problem.graph.directed),
        "format_version": FORMAT_VERSION,
        "experiment": json.dumps(problem.experiment.as_dict()),
        "versions": json.dumps({package: version(package) for package in PACKAGES}),
    }
    return xr.Dataset(
        variables, {"strategy": list(problem.strategies), "agent": problem.graph.labels}, attributes
    )


def measured_dataset(
    problem: Problem,
    predictions: list[Prediction],
    plan: Plan,
    measurement: Measurement,
    outcomes: list[Outcome],
) -> xr.Dataset:
    stderr = measurement.msd_spread / np.sqrt(problem.trials - 1 or np.nan)
    er = [excess_risk(one, plan, measurement, i)[0] for i, one in enumerate(predictions)]
    exact = np.array([exact_curves(problem, one, plan) for one in predictions])
    seconds = [simulated_seconds(problem, label, plan.recorded, plan.rounds) for label in problem.strategies]
    sent = [bytes_sent(problem, label, plan.recorded) for label in problem.strategies]
    every = plan.risk_stride // plan.stride
    return predicted_dataset(problem, predictions).assign(
        **traffic_variables(problem, plan.rounds, measurement),
        round=plan.recorded,
        er_round=plan.risk_rounds,
        simulated_seconds=(("strategy", "round"), np.array(seconds)),
        bytes_sent=(("strategy", "round"), np.array(sent)),
        msd_exact=(("strategy", "round"), exact[:, 0]),
        er=(("strategy", "er_round"), np.array(er)),
        er_exact=(("strategy", "er_round"), exact[:, 1, every - 1 :: every]),
        agent_er=by_agent(problem, [outcome.er and outcome.er.per_agent for outcome in outcomes]),
        msd=(("strategy", "round"), measurement.msd),
        msd_stderr=(("strategy", "round"), stderr),
        steady_from=("strategy", plan.steady_from + 1),
        agent_msd=by_agent(problem, [outcome.msd and outcome.msd.per_agent for outcome in outcomes]),
        w=(("strategy", "trial", "agent", "dim"), measurement.w.transpose(0, 3, 1, 2)),
    )


def traffic_variables(problem: Problem, rounds: int, measurement: Measurement) -> dict[str, Any]:
    """For every link that carried a message. The references and `general` may use links that A lacks."""
    found = [traffic(problem, label, rounds, measurement) for label in problem.strategies]
    used = sum((one.messages for one in found), 0 * problem.A).tocoo()
    variables: dict[str, Any] = {
        "traffic_sender": ("traffic", used.row),
        "traffic_receiver": ("traffic", used.col),
    }
    for name in Traffic._fields:
        values: list[Any] = [getattr(one, name)[used.row, used.col] if used.nnz else [] for one in found]
        variables[name] = ("strategy", "traffic"), np.array(values, float)
    return variables


def exact_curves(problem: Problem, prediction: Prediction, plan: Plan) -> np.ndarray:
    """The network's MSD and ER in the recorded rounds. NaN where the exact theory is absent or too slow."""
    moments, curves = prediction.moments, None
    # Until the first late message arrives its weight stays with the receiver, which B does not hold.
    if prediction.exact and moments and not problem.links.delay:
        systems, n, inputs = moments.system.Q.shape
        if systems * n * inputs * max(n, inputs // n, 100) <= CURVE_WORK:
            curves = moments.curves(plan.stride, len(plan.recorded))
    return np.full((2, len(plan.recorded)), np.nan) if curves is None else curves


def graph_of(data: xr.Dataset) -> Graph:
    """The network that a dataset describes."""
    graph = Graph.from_indices(
        data.sizes["agent"], data.sender.values, data.receiver.values, bool(data.directed)
    )
    return replace(
        graph, labels=data.agent.values, positions=data.position.values if "position" in data else None
    )
