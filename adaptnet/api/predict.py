"""The theory alone."""

from dataclasses import replace
from typing import TYPE_CHECKING

from adaptnet.analysis.forecast import Forecast, forecast_for
from adaptnet.analysis.length import proposed_rounds
from adaptnet.analysis.reference import references_for
from adaptnet.analysis.summary import predicted_summary
from adaptnet.api.result import Result
from adaptnet.api.step_size import with_best_steps
from adaptnet.experiment.plan import Recording
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.io.progress import tell_readings, waiting
from adaptnet.machine import free_memory
from adaptnet.orchestrator.resources import (
    MOST_WORK,
    needed_memory,
    require_memory_for_minimisers,
)

if TYPE_CHECKING:
    import xarray as xr

LARGE_WORK_PER_SECOND = 3e8  # of a simulation that does not fit in the cache


def predict(experiment: Experiment, *, thorough: bool = False, progress: bool = False) -> Result:
    """The theory alone. Simulates nothing, and starts no Ray.

    On a large network, `thorough` takes longer for finer values per agent and for the step-size limits.
    """
    return predict_problem(resolve(with_best_steps(experiment)), thorough=thorough, progress=progress)


def predict_problem(
    problem: Problem, *, thorough: bool = False, limits: bool = True, progress: bool = False
) -> Result:
    require_memory_for_minimisers(problem)
    problem = replace(problem, experiment=problem.experiment.model_copy(update={"theory": True}))
    forecast = forecast_of(problem, progress, limits, thorough)
    rounds = proposed_rounds(problem, forecast.predictions)

    def make_data() -> "xr.Dataset":
        from adaptnet.analysis.dataset import with_predicted_curves

        return with_predicted_curves(forecast, Recording.of(rounds), forecast.expected_activities(rounds))

    return Result(predicted_summary(forecast, rounds), make_data)


def forecast_of(
    problem: Problem, progress: bool = False, limits: bool = False, thorough: bool = False
) -> Forecast:
    """The theory may take as much time and memory as the simulation, if that is more than its own budget."""
    tell_readings(problem.files, progress)
    with waiting("Finding the minimiser of the cost.", progress):
        references = references_for(problem)
    seconds = min(problem.numbers * (problem.rounds or 0), MOST_WORK) / LARGE_WORK_PER_SECOND
    memory = free_memory() if thorough else min(needed_memory(problem, 0), free_memory())
    with waiting(
        "Working out the theory. To simulate without it, use theory = false or --no-theory.", progress
    ):
        return forecast_for(problem, references, seconds, memory, thorough=thorough, limits=limits)
