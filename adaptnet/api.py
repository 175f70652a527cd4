"""The front door: joins the orchestrator, which measures, and the analysis, which predicts."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.analysis.forecast import Forecast, forecast_for
from adaptnet.analysis.settling import plan_for, planned_rounds
from adaptnet.analysis.summary import measured_summary, predicted_summary
from adaptnet.analysis.table import counted
from adaptnet.analysis.verdict import judge
from adaptnet.errors import InputError
from adaptnet.folders import claim_folder
from adaptnet.orchestrator.placement import Placement, Ray, count_actors
from adaptnet.orchestrator.rounds import simulate
from adaptnet.problem import Problem, resolve
from adaptnet.progress import progress_bar
from adaptnet.result import Result
from adaptnet.settings.experiment import Experiment

if TYPE_CHECKING:
    import xarray as xr


def predict(experiment: Experiment, *, thorough: bool = False) -> Result:
    """The theory alone. Simulates nothing, and starts no Ray.

    On a large network, `thorough` takes longer for finer values per agent and for the step-size limits.
    """
    return predict_problem(resolve(experiment), thorough=thorough)


def run(
    experiment: Experiment,
    on: Placement | None = None,
    *,
    out: str | Path | None = None,
    progress: bool = False,
) -> Result:
    """Simulate the experiment, and set what is measured beside what is predicted.

    `on` is `Ray(...)`, the default, or `Local()`; both give the same bits. `out` is a folder for the results,
    new or empty. `progress` shows a bar on standard error.
    """
    return run_problem(resolve(experiment), on or Ray(), folder=out, progress=progress)


def predict_problem(problem: Problem, *, thorough: bool = False, limits: bool = True) -> Result:
    forecast = forecast_for(problem, thorough, limits)

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import predicted_dataset

        return predicted_dataset(problem, forecast.predictions)

    return Result(predicted_summary(forecast, planned_rounds(problem, forecast.predictions)), make_data)


def run_problem(
    problem: Problem,
    on: Placement,
    *,
    folder: str | Path | None = None,
    progress: bool = False,
    limits: bool = True,
) -> Result:
    began = time.perf_counter() - problem.seconds
    if not isinstance(on, Placement):
        raise InputError(f"on = {on!r}: give adaptnet.Local() or adaptnet.Ray().")
    actors = count_actors(problem, on)
    folder = None if folder is None else claim_folder(folder)
    forecast = forecast_for(problem, thorough=False, limits=limits)
    plan = plan_for(problem, forecast.predictions)
    with progress_bar(_announcement(forecast, actors), plan.rounds, progress) as on_progress:
        measurement = simulate(problem, plan, actors, on.window, on_progress)
    outcomes = [judge(prediction, plan, measurement, i) for i, prediction in enumerate(forecast.predictions)]
    startup = measurement.started - began - forecast.seconds

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import measured_dataset

        return measured_dataset(problem, forecast.predictions, plan, measurement, outcomes)

    result = Result(measured_summary(forecast, plan.rounds, measurement, outcomes, startup), make_data)
    if folder:
        result.write(folder)
    return result


def _announcement(forecast: Forecast, actors: int) -> str:
    problem = forecast.problem
    if actors == problem.agents:
        place = "with one Ray actor per agent"
    else:
        place = f"on {counted(actors, 'Ray actor')}" if actors else "in this process"
    predictions = zip(problem.strategies, forecast.predictions)
    warnings = [f"\n{label}: {one.note}" for label, one in predictions if one.stable is False]
    return f"Running {counted(problem.agents, 'agent')} {place}." + "".join(warnings)
