"""The arrays of a run, as the xarray.Dataset that `results.nc` stores."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from adaptnet.analysis.summary import THEORIES
from adaptnet.analysis.theory import Prediction
from adaptnet.analysis.verdict import Outcome
from adaptnet.measurement import Measurement, Plan
from adaptnet.problem import Problem

FORMAT_VERSION = 1
PACKAGES = ("adaptnet", "numpy", "numba", "scipy", "networkx", "ray", "pyzmq", "msgpack")


def by_agent(problem: Problem, rows: list[Any]) -> tuple[tuple[str, str], np.ndarray]:
    """A variable (strategy, agent), with NaN for a strategy that has no row."""
    missing = np.full(problem.agents, np.nan)
    return ("strategy", "agent"), np.array([missing if row is None else row for row in rows])


def predicted_dataset(problem: Problem, predictions: list[Prediction]) -> xr.Dataset:
    variables: dict[str, Any] = {"mu": ("agent", problem.mu), "perron": ("agent", problem.perron)}
    for theory in THEORIES:
        estimates = [getattr(prediction, theory) for prediction in predictions]
        variables[f"agent_msd_{theory}"] = by_agent(problem, [one and one.msd for one in estimates])
    A = problem.A.tocoo()
    variables |= {"sender": ("link", A.row), "receiver": ("link", A.col), "weight": ("link", A.data)}
    attributes = {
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
    return predicted_dataset(problem, predictions).assign(
        round=plan.recorded,
        msd=(("strategy", "round"), measurement.msd),
        msd_stderr=(("strategy", "round"), stderr),
        steady_from=("strategy", plan.steady_from + 1),
        agent_msd=by_agent(problem, [outcome.msd and outcome.msd.per_agent for outcome in outcomes]),
        w=(("strategy", "trial", "agent", "dim"), measurement.w.transpose(0, 3, 1, 2)),
    )
