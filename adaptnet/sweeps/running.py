"""Runs a sweep: checks every point, then takes them one by one, keeping each as it finishes."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.length import may_never_end, require_an_end
from adaptnet.api.predict import forecast_of, predict_problem
from adaptnet.api.run import run_problem
from adaptnet.display.text import counted
from adaptnet.experiment.fingerprint import Fingerprint
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.stored import require_unchanged
from adaptnet.experiment.summary import PointSummary, number
from adaptnet.io.folders import claimed
from adaptnet.io.progress import progress_bar, tell_readings
from adaptnet.orchestrator.placement import Local, Placement, count_actors, usable
from adaptnet.sweeps import store
from adaptnet.sweeps.points import Point, naming, points_of
from adaptnet.sweeps.result import SweepResult
from adaptnet.topology.spectrum import slem

if TYPE_CHECKING:
    import pandas as pd

KEPT_NUMBERS = 10**7  # checked points are kept for their run up to about this size; the rest are built again


class CheckedPoint(NamedTuple):
    problem: Problem
    forecast: Forecast | None = None  # if the check needed it


def sweep(
    experiment: Experiment,
    over: Mapping[str, Any] | None = None,
    on: Placement | None = None,
    out: str | Path | None = None,
    theory_only: bool = False,
    progress: bool = False,
) -> "pd.DataFrame":
    """Run the experiment at every combination of some settings. Gives a row per point and strategy.

    `over` takes the place of the experiment's own sweep: {"mu": [0.01, 0.02], "network.graph": [...]}.
    `on` is `Local()`, the default, or `Ray(...)`. `out` is a new or empty folder, which receives each point
    as it finishes, so that `adaptnet.resume(out)` can continue.
    """
    runner = Runner(points_of(experiment, over), {}, on, theory_only)
    with nullcontext() if out is None else claimed(out) as folder:
        if folder:
            store.save_plan(folder, runner.points, list(runner.fingerprints.values()), theory_only)
        return runner.finish(folder, progress).frame


def resume_sweep(
    folder: Path, on: Placement | None, experiment: Experiment | None, progress: bool
) -> "pd.DataFrame":
    count, theory_only = store.outline(folder)
    records = store.finished_points(folder, count)
    if len(records) == count:  # then none of its code needs to run
        result = SweepResult.of(records, count, theory_only)
        result.write_tables(folder)
        result.write_figures(folder)
        return result.frame
    points, fingerprints = store.load_plan(folder, experiment)
    return Runner(points, records, on, theory_only, fingerprints).finish(folder, progress).frame


class Runner:
    """The points of a sweep, and the `records` of those that are finished. Making one checks the others."""

    def __init__(
        self,
        points: list[Point],
        records: dict[int, PointSummary],
        on: Placement | None,
        theory_only: bool,
        fingerprints: Sequence[Fingerprint] = (),
    ) -> None:
        self.points = points
        self.records = records
        self.fingerprints = dict(enumerate(fingerprints))
        self.on = usable(on or Local())
        self.theory_only = theory_only
        self.waiting = {i: point for i, point in enumerate(points) if i not in records}
        self.checked: dict[int, CheckedPoint] = {}
        self.files: list[dict[str, Any]] = []
        self.actors = size = 0
        for i, point in self.waiting.items():
            with naming(point.settings):
                checked = self._check(i)
            problem = checked.problem
            self.files += problem.files
            size += problem.A.nnz + problem.agents * problem.cost.dim**2
            if checked.forecast:  # it holds a few dense matrices for each strategy
                size += len(problem.strategies) * problem.agents**2
            if size <= KEPT_NUMBERS:
                self.checked[i] = checked

    def finish(self, folder: Path | None, progress: bool) -> SweepResult:
        tell_readings(self.files, progress)
        try:
            with progress_bar(self._announcement(), len(self.points), progress) as on_progress, self._ray():
                for i, point in self.waiting.items():
                    on_progress(len(self.records), len(self.points))
                    with naming(point.settings):
                        checked = self.checked.pop(i, None) or CheckedPoint(self._resolve(i))
                        record = self._record(point, *checked)
                    if folder:
                        store.save_point(folder, i, record)
                    self.records[i] = record
        finally:  # an interrupted sweep has its summary too
            result = SweepResult.of(self.records, len(self.points), self.theory_only)
            if folder and self.records:
                result.write_tables(folder)
        if folder:
            result.write_figures(folder)
        return result

    def _resolve(self, number: int) -> Problem:
        """A point's files must read the same every time."""
        problem = resolve(self.points[number].experiment)
        if number in self.fingerprints:
            require_unchanged(problem, self.fingerprints[number], store.PLAN)
        else:
            self.fingerprints[number] = problem.fingerprint
        return problem

    def _check(self, number: int) -> CheckedPoint:
        problem = self._resolve(number)
        if self.theory_only:
            return CheckedPoint(problem)
        self.actors = max(self.actors, count_actors(problem, self.on))
        if not may_never_end(problem):
            return CheckedPoint(problem)
        forecast = forecast_of(problem)
        require_an_end(problem, forecast.predictions)
        return CheckedPoint(problem, forecast)

    def _record(self, point: Point, problem: Problem, forecast: Forecast | None) -> PointSummary:
        if self.theory_only:
            result = predict_problem(problem, limits=False)
        else:
            result = run_problem(problem, self.on, forecast=forecast or forecast_of(problem))
        modulus = slem(problem.A)
        gap = None if modulus is None else number(1 - modulus)
        record: PointSummary = {"settings": point.settings, "spectral_gap": gap, **result.summary}
        if problem.has_score_curves and not self.theory_only:
            record["curves"] = result.score_curves
        return record

    def _ray(self) -> AbstractContextManager[None]:
        """One Ray for all the points."""
        if isinstance(self.on, Local) or not self.actors:
            return nullcontext()
        from adaptnet.orchestrator.ray.cluster import ray_for

        return ray_for(self.on.address, self.actors)

    def _announcement(self) -> str:
        place = "in theory alone" if self.theory_only else "on Ray" if self.actors else "in this process"
        finished = f", after {len(self.records):,} finished earlier" if self.records else ""
        return f"Sweeping {counted(len(self.waiting), 'point')} {place}{finished}."
