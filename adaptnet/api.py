"""The front door: joins the orchestrator, which measures, and the analysis, which predicts."""

import json
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.agents.jit import noticing_compilation
from adaptnet.analysis.display.table import counted
from adaptnet.analysis.forecast import Forecast, forecast_for
from adaptnet.analysis.length import first_recording, proposed_rounds, require_an_end, wants_more
from adaptnet.analysis.reference import excess_risks, references_for, targets_of
from adaptnet.analysis.summary import measured_summary, predicted_summary
from adaptnet.analysis.verdict import judge, read
from adaptnet.checkpoints.file import CHECKPOINT, read_checkpoint
from adaptnet.checkpoints.fingerprint import fingerprint, require_unchanged
from adaptnet.checkpoints.keeper import Keeper
from adaptnet.checkpoints.settings import portable, restored
from adaptnet.errors import InputError
from adaptnet.folders import claimed
from adaptnet.measurement import Curves, Measurement, Plan, Snapshot
from adaptnet.orchestrator.placement import Placement, Ray, count_actors
from adaptnet.orchestrator.room import (
    MOST_WORK,
    WORK_PER_SECOND,
    free_memory,
    needed_memory,
    require_feasible,
    require_room_for_minimisers,
    require_work,
)
from adaptnet.orchestrator.rounds import Simulation
from adaptnet.problem import Problem, resolve
from adaptnet.progress import TimeEstimate, progress_bar, tell, tell_readings, waiting
from adaptnet.result import Result
from adaptnet.settings.experiment import Experiment

if TYPE_CHECKING:
    import xarray as xr

COMPILING = "Compiling the kernels for this kind of run. Later runs will find them ready."


def predict(experiment: Experiment, *, thorough: bool = False, progress: bool = False) -> Result:
    """The theory alone. Simulates nothing, and starts no Ray.

    On a large network, `thorough` takes longer for finer values per agent and for the step-size limits.
    """
    return predict_problem(resolve(experiment), thorough=thorough, progress=progress)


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
    `progress` shows a bar on standard error. A wait of over a minute is announced there in any case.
    """
    require_feasible(experiment)
    with noticing_compilation(partial(tell, COMPILING, progress)):
        return run_problem(resolve(experiment), on or Ray(), folder=out, progress=progress)


def predict_problem(
    problem: Problem, *, thorough: bool = False, limits: bool = True, progress: bool = False
) -> Result:
    require_room_for_minimisers(problem)
    problem = replace(problem, experiment=problem.experiment.model_copy(update={"theory": True}))
    forecast = forecast_of(problem, progress, limits, thorough)

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import predicted_dataset

        return predicted_dataset(forecast)

    return Result(predicted_summary(forecast, proposed_rounds(problem, forecast.predictions)), make_data)


def forecast_of(
    problem: Problem, progress: bool = False, limits: bool = False, thorough: bool = False
) -> Forecast:
    """The theory may take as much time and memory as the simulation, if that is more than its own budget."""
    tell_readings(problem.files, progress)
    with waiting("Finding the minimiser of the cost.", progress):
        references = references_for(problem)
    rounds = problem.experiment.rounds
    seconds = 0 if rounds == "auto" else min(problem.numbers * rounds, MOST_WORK) / WORK_PER_SECOND
    memory = free_memory() if thorough else min(needed_memory(problem, 0), free_memory())
    with waiting(
        "Working out the theory. To simulate without it, use theory = false or --no-theory.", progress
    ):
        return forecast_for(problem, references, seconds, memory, thorough=thorough, limits=limits)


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
    problem = resolve(experiment or restored(checkpoint.experiment, folder / CHECKPOINT, checkpoint.folder))
    require_unchanged(problem, checkpoint.fingerprint, folder / CHECKPOINT)
    on = checked_placement(on or checkpoint.on)
    keeper = Keeper(folder, problem, replace(checkpoint, on=on))
    with noticing_compilation(partial(tell, COMPILING, progress)):
        return _stored(
            _measure(problem, on, count_actors(problem, on), keeper, progress, limits=True), keeper
        )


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
    forecast = forecast_of(problem, progress, limits)
    require_an_end(problem, forecast.predictions)
    with waiting("Finding the curvature of the cost, for the excess risk.", progress):
        risks = excess_risks(problem, forecast.references)
    sampled = {i: risk for i, risk in enumerate(risks) if callable(risk)}
    recording = first_recording(problem, forecast.predictions, has_risks=bool(sampled))
    require_work(problem.numbers * recording.rounds)
    plan = Plan(recording, targets_of(problem, forecast.references), sampled)
    plan, start = keeper.settle(plan) if keeper else (plan, Snapshot(recording))
    if keeper and (saved := keeper.checkpoint.snapshot) and start.round < saved.round:
        tell(
            f"Running the first {saved.round:,} rounds again: this older checkpoint lacks their measurements.",
            progress,
        )
    measurement = _simulate(forecast, plan, start, actors, on, keeper, progress)
    outcomes = [judge(forecast, measurement, i, risk) for i, risk in enumerate(risks)]
    startup = measurement.started - began - forecast.seconds
    digests = fingerprint(problem)  # now, before the user's objects can change

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import measured_dataset

        data = measured_dataset(forecast, measurement, outcomes, risks)
        settings = portable(problem.experiment)
        return data.assign_attrs(fingerprint=json.dumps(digests), experiment=json.dumps(settings))

    return Result(measured_summary(forecast, measurement, outcomes, startup), make_data, problem.experiment)


def _simulate(
    forecast: Forecast,
    plan: Plan,
    start: Snapshot,
    actors: int,
    on: Placement,
    keeper: Keeper | None,
    progress: bool,
) -> Measurement:
    problem, estimate = forecast.problem, TimeEstimate(progress)
    labels, references = list(problem.strategies), list(forecast.references.strategies.values())

    def should_go_on(curves: Curves) -> bool:
        if curves.recording.spare is None:
            return False
        strategies = [index % len(labels) for index in range(len(curves.msd))]
        moving = [
            labels[i]
            for index, i in enumerate(strategies)
            if references[i].point is not None and wants_more(read(problem, curves, index), curves.recording)
        ]
        if not moving or problem.numbers * (rounds := curves.recording.doubled().rounds) > MOST_WORK:
            return False
        tell(
            f"Going on to round {rounds:,}, for a steady state of {', '.join(dict.fromkeys(moving))}.",
            progress,
        )
        return True

    with progress_bar(_announcement(forecast, actors, start), start.recording.rounds, progress) as show:

        def on_progress(done: int, rounds: int) -> None:
            estimate.update(done, rounds)
            show(done, rounds)

        on_restart, on_snapshot = partial(tell, shown=progress), keeper.keep if keeper else None
        return Simulation(
            problem, plan, actors, on, start, should_go_on, on_progress, on_restart, on_snapshot
        ).run()


def _announcement(forecast: Forecast, actors: int, start: Snapshot) -> str:
    problem, recording = forecast.problem, start.recording
    if actors == problem.agents:
        place = "with one Ray actor per agent"
    else:
        place = f"on {counted(actors, 'Ray actor')}" if actors else "in this process"
    if start.round:
        place += f", from round {start.round:,}"
    length = counted(recording.rounds, "round") + (
        "" if recording.spare is None else ", or until the curves settle"
    )
    predictions = zip(problem.strategies, forecast.predictions)
    warnings = [f"\n{label}: {one.note}" for label, one in predictions if one.stable is False]
    return f"Running {counted(problem.agents, 'agent')} {place}: {length}." + "".join(warnings)
