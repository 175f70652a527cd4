"""The front door: joins the orchestrator, which measures, and the analysis, which predicts."""

import json
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.analysis.display.table import counted
from adaptnet.analysis.forecast import Forecast, forecast_for
from adaptnet.analysis.settling import plan_for, planned_rounds
from adaptnet.analysis.summary import measured_summary, predicted_summary
from adaptnet.analysis.verdict import judge
from adaptnet.checkpoints.file import CHECKPOINT, read_checkpoint
from adaptnet.checkpoints.fingerprint import fingerprint, require_unchanged
from adaptnet.checkpoints.keeper import Keeper
from adaptnet.checkpoints.settings import portable, restored
from adaptnet.errors import InputError
from adaptnet.folders import claimed
from adaptnet.measurement import Snapshot
from adaptnet.orchestrator.placement import Placement, Ray, count_actors
from adaptnet.orchestrator.room import require_feasible, require_room_for_theory, require_work
from adaptnet.orchestrator.rounds import Simulation
from adaptnet.problem import Problem, resolve
from adaptnet.progress import progress_bar, tell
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
    new or empty; it holds checkpoints meanwhile, so that `adaptnet.resume(out)` can continue.
    `progress` shows a bar on standard error.
    """
    require_feasible(experiment)
    return run_problem(resolve(experiment), on or Ray(), folder=out, progress=progress)


def predict_problem(problem: Problem, *, thorough: bool = False, limits: bool = True) -> Result:
    require_room_for_theory(problem)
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
    actors = count_actors(problem, checked_placement(on))
    if folder is None:
        return _measure(problem, on, actors, None, progress, limits)
    with claimed(folder) as folder:
        keeper = Keeper.begin(folder, problem, on)
        with keeper.cleared_if_fruitless():
            result = _measure(problem, on, actors, keeper, progress, limits)
        return _stored(result, keeper)


def resume_run(folder: Path, on: Placement | None, experiment: Experiment | None, progress: bool) -> Result:
    checkpoint = read_checkpoint(folder)
    problem = resolve(experiment or restored(checkpoint.experiment, folder / CHECKPOINT))
    require_unchanged(problem, checkpoint.fingerprint, folder / CHECKPOINT)
    on = checked_placement(on or checkpoint.on)
    keeper = Keeper(folder, problem, replace(checkpoint, on=on))
    return _stored(_measure(problem, on, count_actors(problem, on), keeper, progress, limits=True), keeper)


def checked_placement(on: Placement) -> Placement:
    if not isinstance(on, Placement):
        raise InputError(f"on = {on!r}: give adaptnet.Local() or adaptnet.Ray().")
    return on


def _stored(result: Result, keeper: Keeper) -> Result:
    result.write(keeper.folder)
    keeper.clear()
    return result


def _measure(
    problem: Problem, on: Placement, actors: int, keeper: Keeper | None, progress: bool, limits: bool
) -> Result:
    began = time.perf_counter() - problem.seconds
    require_room_for_theory(problem)
    forecast = forecast_for(problem, thorough=False, limits=limits)
    plan, start = plan_for(problem, forecast.predictions), Snapshot()
    require_work(problem.agents * problem.cost.dim * problem.trials * plan.rounds * len(problem.strategies))
    if keeper:
        plan, start = keeper.settle(plan), keeper.checkpoint.snapshot
    on_restart, on_snapshot = partial(tell, shown=progress), keeper.keep if keeper else None
    with progress_bar(_announcement(forecast, actors, start), plan.rounds, progress) as on_progress:
        measurement = Simulation(problem, plan, actors, on, on_progress, on_restart, on_snapshot, start).run()
    outcomes = [judge(prediction, plan, measurement, i) for i, prediction in enumerate(forecast.predictions)]
    startup = measurement.started - began - forecast.seconds
    digests = fingerprint(problem)  # now, before the user's objects can change

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import measured_dataset

        data = measured_dataset(problem, forecast.predictions, plan, measurement, outcomes)
        settings = portable(problem.experiment)
        return data.assign_attrs(fingerprint=json.dumps(digests), experiment=json.dumps(settings))

    summary = measured_summary(forecast, plan.rounds, measurement, outcomes, startup)
    return Result(summary, make_data, problem.experiment)


def _announcement(forecast: Forecast, actors: int, start: Snapshot) -> str:
    problem = forecast.problem
    if actors == problem.agents:
        place = "with one Ray actor per agent"
    else:
        place = f"on {counted(actors, 'Ray actor')}" if actors else "in this process"
    if start.round:
        place += f", from round {start.round:,}"
    predictions = zip(problem.strategies, forecast.predictions)
    warnings = [f"\n{label}: {one.note}" for label, one in predictions if one.stable is False]
    return f"Running {counted(problem.agents, 'agent')} {place}." + "".join(warnings)
