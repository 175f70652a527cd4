"""A run joins the orchestrator, which measures, and the analysis, which predicts."""

import json
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.agents.kernels.caching import noticing_compilation
from adaptnet.analysis.findings import findings_of
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.length import first_recording, require_an_end, wants_more
from adaptnet.analysis.reading import read
from adaptnet.analysis.reference import excess_risks, targets_of
from adaptnet.analysis.summary import measured_summary
from adaptnet.api.predict import forecast_of
from adaptnet.api.result import Result
from adaptnet.api.step_size import with_best_steps
from adaptnet.display.text import counted
from adaptnet.experiment.measurement import Curves, Measurement
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.stored import portable, require_unchanged, restored
from adaptnet.io.folders import claimed
from adaptnet.io.progress import TimeEstimate, progress_bar, tell, waiting
from adaptnet.orchestrator.checkpoints.checkpointer import Checkpointer
from adaptnet.orchestrator.checkpoints.file import CHECKPOINT, Checkpoint, read_checkpoint
from adaptnet.orchestrator.hosts import hosts_starting
from adaptnet.orchestrator.placement import Placement, Ray, count_actors, obstacle_to_actors, usable
from adaptnet.orchestrator.resources import MOST_WORK, require_feasible, require_work
from adaptnet.orchestrator.rounds import Simulation
from adaptnet.orchestrator.snapshots import Snapshot

if TYPE_CHECKING:
    import xarray as xr

COMPILING = "Compiling the kernels for this kind of run. Later runs will find them ready."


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
        return run_problem(
            resolve(with_best_steps(experiment)), usable(on or Ray()), folder=out, progress=progress
        )


def run_problem(
    problem: Problem,
    on: Placement,
    *,
    folder: str | Path | None = None,
    progress: bool = False,
    forecast: Forecast | None = None,
) -> Result:
    """`forecast` is the problem's, if it has been worked out already."""
    actors = count_actors(problem, on)
    if folder is None:
        return _measure(problem, on, actors, None, progress, forecast)
    with claimed(folder) as folder:
        checkpointer = Checkpointer.begin(folder, problem, on)
        with checkpointer.cleared_on_early_failure():
            result = _measure(problem, on, actors, checkpointer, progress, forecast)
        return _stored(result, checkpointer)


def resume_run(folder: Path, on: Placement | None, experiment: Experiment | None, progress: bool) -> Result:
    checkpoint = read_checkpoint(folder)
    experiment = experiment or restored(checkpoint.experiment, folder / CHECKPOINT, checkpoint.folder)
    problem = resolve(with_best_steps(experiment))
    require_unchanged(problem, checkpoint.fingerprint, folder / CHECKPOINT)
    on = usable(on or resumed_placement(checkpoint))
    actors = count_actors(problem, on)
    checkpointer = Checkpointer(folder, problem, replace(checkpoint, on=on))
    with noticing_compilation(partial(tell, COMPILING, progress)):
        return _stored(_measure(problem, on, actors, checkpointer, progress), checkpointer)


def resumed_placement(checkpoint: Checkpoint) -> Placement:
    """The one that it had, unless it has been taken to a machine without actors."""
    if isinstance(checkpoint.on, Ray) and obstacle_to_actors():
        return Ray(window=checkpoint.on.window)  # which gives way to this process, and says so
    return checkpoint.on


def _stored(result: Result, checkpointer: Checkpointer) -> Result:
    result.write(checkpointer.folder)
    checkpointer.clear()
    return result


def _measure(
    problem: Problem,
    on: Placement,
    actors: int,
    checkpointer: Checkpointer | None,
    progress: bool,
    forecast: Forecast | None = None,
) -> Result:
    began = time.perf_counter() - problem.seconds
    if forecast:
        began -= forecast.references.seconds + forecast.seconds
    with hosts_starting(actors, on):
        forecast = forecast or forecast_of(problem, progress, limits=True)
        require_an_end(problem, forecast.predictions)
        with waiting("Finding the curvature of the cost, for the excess risk.", progress):
            risks = excess_risks(problem, forecast.references)
        sampled = {i: risk for i, risk in enumerate(risks) if callable(risk)}
        recording = first_recording(problem, forecast.predictions, has_risks=bool(sampled))
        require_work(problem.numbers * recording.rounds)
        plan = Plan(recording, targets_of(problem, forecast.references), sampled)
        plan, start = checkpointer.resumed(plan) if checkpointer else (plan, Snapshot(recording))
        if checkpointer and (saved := checkpointer.checkpoint.snapshot) and start.round < saved.round:
            tell(
                f"Running the first {saved.round:,} rounds again: this older checkpoint lacks their measurements.",
                progress,
            )
        measurement = _simulate(forecast, plan, start, actors, on, checkpointer, progress)
    findings = findings_of(forecast, measurement, risks)
    fingerprint = problem.fingerprint  # now, before the user's objects can change

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import measured_dataset

        data = measured_dataset(forecast, findings)
        settings = portable(problem.experiment)
        return data.assign_attrs(fingerprint=json.dumps(fingerprint), experiment=json.dumps(settings))

    summary = measured_summary(forecast, findings, startup=measurement.started - began - forecast.seconds)
    return Result(summary, make_data, problem.experiment)


def _simulate(
    forecast: Forecast,
    plan: Plan,
    start: Snapshot,
    actors: int,
    on: Placement,
    checkpointer: Checkpointer | None,
    progress: bool,
) -> Measurement:
    problem = forecast.problem
    estimate = TimeEstimate(progress)
    labels = list(problem.strategies)
    references = forecast.references.strategies
    may_settle = [references[label].point is not None and not problem.setups[label].decay for label in labels]

    def should_go_on(curves: Curves) -> bool:
        if curves.recording.spare is None:
            return False
        strategies = [index % len(labels) for index in range(len(curves.msd))]
        moving = [
            labels[i]
            for index, i in enumerate(strategies)
            if may_settle[i] and wants_more(read(problem, curves, index), curves.recording)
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

        on_restart = partial(tell, shown=progress)
        on_snapshot = checkpointer.keep if checkpointer else None
        return Simulation(
            problem, plan, actors, on, start, should_go_on, on_progress, on_restart, on_snapshot
        ).run()


def _announcement(forecast: Forecast, actors: int, start: Snapshot) -> str:
    problem = forecast.problem
    recording = start.recording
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
    warnings += [f"\n{label}: {why}" for label in problem.strategies if (why := problem.slowed_by(label))]
    return f"Running {counted(problem.agents, 'agent')} {place}: {length}." + "".join(warnings)
