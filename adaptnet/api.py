"""The front door: joins the orchestrator, which measures, and the analysis, which predicts."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adaptnet.analysis.settling import plan_for, planned_rounds
from adaptnet.analysis.stability import largest_stable_mu
from adaptnet.analysis.summary import summarise_strategy
from adaptnet.analysis.table import counted
from adaptnet.analysis.theory import Prediction, predict_strategy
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
    problem = resolve(experiment)
    predictions, limits, seconds = _predictions(problem, thorough)
    summary = {
        "agents": problem.agents,
        "trials": problem.trials,
        "rounds": planned_rounds(problem, predictions),
        "seconds": {"theory": seconds},
        "data": None,
        "strategies": dict(zip(problem.strategies, map(summarise_strategy, predictions, limits))),
    }

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import predicted_dataset

        return predicted_dataset(problem, predictions)

    return Result(summary, make_data)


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
    began, on = time.perf_counter(), on or Ray()
    if not isinstance(on, Placement):
        raise InputError(f"on = {on!r}: give adaptnet.Local() or adaptnet.Ray().")
    problem = resolve(experiment)
    actors = count_actors(problem, on)
    folder = None if out is None else claim_folder(out)
    predictions, limits, theory_seconds = _predictions(problem)
    plan = plan_for(problem, predictions)
    with progress_bar(_announcement(problem, actors, predictions), plan.rounds, progress) as on_progress:
        measurement = simulate(problem, plan, actors, on.window, on_progress)
    outcomes = [judge(prediction, plan, measurement, i) for i, prediction in enumerate(predictions)]
    summary: dict[str, Any] = {
        "agents": problem.agents,
        "actors": actors,
        "trials": problem.trials,
        "rounds": plan.rounds,
        "restarts": 0,
        "seconds": {
            "startup": measurement.started - began - theory_seconds,
            "simulation": measurement.seconds,
            "theory": theory_seconds,
        },
        "data": None,
        "strategies": dict(zip(problem.strategies, map(summarise_strategy, predictions, limits, outcomes))),
    }

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import measured_dataset

        return measured_dataset(problem, predictions, plan, measurement, outcomes)

    result = Result(summary, make_data)
    if folder:
        result.write(folder)
    return result


def _predictions(problem: Problem, thorough: bool = False) -> tuple[list[Prediction], list[Any], float]:
    """For each strategy its prediction and its largest stable step sizes, and the time that they took."""
    began = time.perf_counter()
    predictions = [predict_strategy(problem, label) for label in problem.strategies]
    limits = [largest_stable_mu(problem, *pair, thorough) for pair in zip(problem.strategies, predictions)]
    return predictions, limits, time.perf_counter() - began


def _announcement(problem: Problem, actors: int, predictions: list[Prediction]) -> str:
    if actors == problem.agents:
        place = "with one Ray actor per agent"
    else:
        place = f"on {counted(actors, 'Ray actor')}" if actors else "in this process"
    warnings = [
        f"\n{label}: {one.note}" for label, one in zip(problem.strategies, predictions) if one.stable is False
    ]
    return f"Running {counted(problem.agents, 'agent')} {place}." + "".join(warnings)
