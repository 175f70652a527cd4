"""What a run or a prediction returns, and the folder that stores it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from rich.console import Group

from adaptnet.display.curve_table import curve_rows
from adaptnet.display.figures.saving import Formats, save_figures
from adaptnet.display.tables.run import detailed, readings, render
from adaptnet.display.text import plain_text
from adaptnet.errors import InputError, suggest
from adaptnet.experiment.summary import (
    CURVES,
    SCORES,
    Curve,
    ScoreCurves,
    Summary,
    has_clock,
    has_msd,
    is_measured,
    number,
)
from adaptnet.io.folders import LateFailingFile, claim_folder, write_json, written_whole
from adaptnet.io.spreadsheet import write_csv
from adaptnet.orchestrator.checkpoints.file import CHECKPOINT
from adaptnet.orchestrator.checkpoints.partial_curves import PARTIAL

if TYPE_CHECKING:  # these take a second to import, and a prediction seldom needs them
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from adaptnet.experiment.settings.experiment import Experiment

MOST_DRAWN = 10**6  # agents: laying out more takes as much memory as the run
RESULTS = "results.nc"
CURVE_FILES: dict[Curve, str] = {
    "accuracy": "accuracy",
    "rmse": "rmse",
    "loss": "loss",
    "msd": "learning-curves",
    "msd_own": "learning-curves-own",
    "prediction_error": "prediction-error",
}


class Result:
    """Measured beside predicted. `summary` holds the network's values, and `data` every array.

    `experiment` is the one that was run, or None in a prediction and once the result has left its process.
    """

    experiment: "Experiment | None" = None

    def __init__(
        self,
        summary: Summary,
        make_data: "Callable[[], xr.Dataset]",
        experiment: "Experiment | None" = None,
    ) -> None:
        self.summary = summary
        self._make_data = make_data
        self.experiment = experiment

    @cached_property
    def data(self) -> "xr.Dataset":
        data = self._make_data().assign_attrs(summary=json.dumps(self.summary))
        del self._make_data  # and with it the theory's matrices
        return data

    @cached_property
    def metrics(self) -> list[Curve]:
        """Those of which it holds a curve: measured or, in a prediction, exact."""
        suffix = "" if is_measured(self.summary) else "_exact"
        return [
            name for name in CURVES if name + suffix in self.data and self.data[name + suffix].notnull().any()
        ]

    @property
    def details(self) -> Tables:
        """Every table of the summary, to print."""
        return Tables(detailed(self.summary))

    @property
    def score_curves(self) -> dict[str, ScoreCurves]:
        """By strategy, as plain lists. Empty if it has none."""
        if "score_round" not in self.data.coords:
            return {}
        data = self.data.sel(round=self.data.score_round)
        names = {"seconds": "simulated_seconds", "bytes": "bytes_sent"}
        names |= {name: name for score in SCORES if score in data for name in (score, f"{score}_averaged")}
        return {
            label: {"round": data.score_round.values.tolist()}
            | {key: list(map(number, data[name].values[i])) for key, name in names.items()}
            for i, label in enumerate(self.summary["strategies"])
        }

    def plot(
        self,
        ax: "Axes | None" = None,
        metric: Curve | None = None,
        against: Literal["round", "seconds", "bytes"] | None = None,
        label: str | None = None,
    ) -> "Axes":
        """Draw one of the result's `metrics`, such as "msd" or "disagreement", with the theory's lines.

        By default it is the MSD or, for a model without one, the accuracy.

        The curves run `against` the round, the simulated seconds or the bytes sent: by default the round or,
        with a timeout, the seconds. To compare results on the same axes, give each a `label`.
        """
        from adaptnet.display.figures.curves import ABSCISSAS, learning_curves
        from adaptnet.display.figures.legends import legend_beside
        from adaptnet.display.figures.scores import score_curves
        from adaptnet.display.figures.style import new_axes

        metric = self._checked_metric(metric)
        against = against or ("seconds" if self.summary.get("round_seconds") else "round")
        if against not in ABSCISSAS:
            raise InputError(f"against = {against!r} is not an axis. {suggest(against, ABSCISSAS)}")
        if against == "seconds" and not has_clock(self.summary):
            raise InputError("against = 'seconds' needs a clock. Add a [clock] section, or adaptnet.Clock.")
        names = {one: one for one in self.summary["strategies"]}
        if label is not None:
            names = {one: str(label) if len(names) == 1 else f"{label}: {one}" for one in names}
        ax = ax or new_axes()
        if metric in SCORES:
            curves = {names[one]: curves for one, curves in self.score_curves.items()}
            score_curves(curves, self.summary, ax, metric, against)
        else:
            learning_curves(self.data, self.summary, ax, metric, against, names)
        legend_beside(ax)
        return ax

    def plot_network(self, ax: "Axes | None" = None, strategy: str | None = None) -> "Axes":
        """Draw the network, with each agent coloured by its MSD under a strategy: by default, the first.

        All the strategies share one scale.
        """
        from adaptnet.analysis.dataset import graph_of
        from adaptnet.display.figures.agent_levels import agent_levels, liars_in
        from adaptnet.display.figures.network import draw_levels
        from adaptnet.display.figures.style import new_axes

        labels = list(self.summary["strategies"])
        strategy = strategy or labels[0]
        if strategy not in labels:
            raise InputError(f"strategy = {strategy!r} is not in this result. {suggest(strategy, labels)}")
        data = self.data
        if is_cut := data.sizes["agent"] > MOST_DRAWN:
            is_inside = np.maximum(data.sender.values, data.receiver.values) < MOST_DRAWN
            data = data.isel(agent=slice(MOST_DRAWN), link=np.flatnonzero(is_inside))
        ax = ax or new_axes()
        draw_levels(graph_of(data), ax, agent_levels(data, self.summary), strategy, liars_in(data))
        if is_cut:
            ax.set_title(f"The first {MOST_DRAWN:,} agents")
        return ax

    def save(self, folder: str | Path) -> Path:
        """Write `results.nc`, `summary.json`, `curves.csv` and the figures into a folder that is new or empty."""
        return self.write(claim_folder(folder))

    def write(self, folder: Path) -> Path:
        data = self.data.assign_attrs(folder=str(folder.resolve()))
        with written_whole(folder / RESULTS) as path, LateFailingFile(path, "w+") as file:
            data.to_netcdf(file, engine="h5netcdf")
        write_json(folder / "summary.json", self.summary)
        write_csv(folder / "curves.csv", curve_rows(self.data))
        self.save_figures(folder)
        return folder

    def save_figures(self, folder: str | Path, formats: Formats = "png") -> list[Path]:
        """Write each figure as "png", "svg" or "pdf", or as several: "svg,pdf". Gives the files."""
        return save_figures(self._figures(), Path(folder), formats)

    def _figures(self) -> "Iterator[tuple[str, Figure]]":
        from adaptnet.display.figures.legends import figure_of, legend_below
        from adaptnet.display.figures.style import TALL, new_panels

        for metric, name in CURVE_FILES.items():
            if metric in self.metrics:
                yield name, figure_of(partial(self.plot, metric=metric))
        yield "network", figure_of(self.plot_network, TALL)
        if has_clock(self.summary) and (
            "msd" in self.metrics or (self.metrics and not has_msd(self.summary))
        ):
            figure, (left, right) = new_panels(2)
            self.plot(left, against="seconds")
            self.plot(right, against="bytes").set_ylabel("")
            yield "time-and-traffic", legend_below(figure)

    def _checked_metric(self, metric: Curve | None) -> Curve:
        if not (self.metrics or is_measured(self.summary)):
            raise InputError(
                "This prediction has no exact curve to plot. Use adaptnet.run for a measured one."
            )
        metric = metric or ("msd" if has_msd(self.summary) or not self.metrics else self.metrics[0])
        if metric not in self.metrics:
            mend = (
                suggest(metric, self.metrics)
                if self.metrics
                else "Its cost has no minimiser to measure from."
            )
            raise InputError(f"metric = {metric!r}: this result has no such curve. {mend}")
        return metric

    def __getstate__(self) -> dict[str, Any]:
        return {"summary": self.summary, "data": self.data}

    def __rich__(self) -> Group:
        return render(self.summary)

    def _repr_html_(self) -> str:
        return Tables(Group(*readings([self.summary]), *render(self.summary).renderables))._repr_html_()

    def __repr__(self) -> str:
        return plain_text(*readings([self.summary]), self)


@dataclass(frozen=True, repr=False)
class Tables:
    """For a terminal or a notebook."""

    group: Group

    def __rich__(self) -> Group:
        return self.group

    def _repr_html_(self) -> str:
        from adaptnet.display.tables.html import as_html

        return str(as_html(*self.group.renderables))

    def __repr__(self) -> str:
        return plain_text(self.group)


def load_result(folder: str | Path) -> Result:
    """The result that a run folder holds."""
    import xarray as xr

    from adaptnet.analysis.dataset import FORMAT_VERSION

    path = Path(folder, RESULTS)
    if not path.exists() and Path(folder, CHECKPOINT).exists():
        raise InputError(
            f"The run in {folder} is not finished. Resume it, or read its curves so far in {PARTIAL}."
        )
    try:
        data = xr.load_dataset(path, engine="h5netcdf")
        stored = data.attrs["format_version"]
        summary = json.loads(data.attrs["summary"])
    except OSError, KeyError, ValueError:
        state = "is damaged, or not from adaptnet" if path.exists() else "does not exist"
        raise InputError(f"{path} {state}. Give the folder of a finished run.") from None
    if stored > FORMAT_VERSION:
        raise InputError(f"{path} has format {stored}, from a newer adaptnet. Upgrade to open it.")
    return Result(summary, lambda: data)
