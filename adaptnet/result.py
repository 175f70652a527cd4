"""What a run or a prediction returns, and the folder that stores it."""

import io
import json
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console, Group

from adaptnet.analysis.display.saving import Formats, save_figures
from adaptnet.analysis.display.table import has_clock, readings, render
from adaptnet.checkpoints.curves import CURVES
from adaptnet.checkpoints.file import CHECKPOINT
from adaptnet.errors import InputError, suggest
from adaptnet.folders import claim_folder, write_json, written_whole

if TYPE_CHECKING:  # these take a second to import, and a prediction seldom needs them
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from adaptnet.settings.experiment import Experiment

RESULTS = "results.nc"


class Result:
    """Measured beside predicted. `summary` holds the network's values, and `data` every array.

    `experiment` is the one that was run, or None in a prediction and once the result has left its process.
    """

    experiment: "Experiment | None" = None

    def __init__(
        self,
        summary: dict[str, Any],
        make_data: Callable[[], "xr.Dataset"],
        experiment: "Experiment | None" = None,
    ) -> None:
        self.summary, self._make_data, self.experiment = summary, make_data, experiment

    @cached_property
    def data(self) -> "xr.Dataset":
        data = self._make_data().assign_attrs(summary=json.dumps(self.summary))
        del self._make_data  # and with it the theory's matrices
        return data

    @cached_property
    def metrics(self) -> list[str]:
        """Those of which it holds a measured curve."""
        return [
            name for name in ("msd", "msd_own", "er") if name in self.data and self.data[name].notnull().any()
        ]

    def plot(
        self,
        ax: "Axes | None" = None,
        metric: str = "msd",
        against: Literal["round", "seconds", "bytes"] = "round",
    ) -> "Axes":
        """Draw the learning curves of "msd", "msd_own" or "er", with the theory's lines.

        They run `against` the round, the simulated seconds or the bytes sent.
        """
        from adaptnet.analysis.display.figures import ABSCISSAS, learning_curves

        if "msd" not in self.data:
            raise InputError("A prediction has no measured curves to plot. Use adaptnet.run for those.")
        if metric not in self.metrics:
            mend = (
                suggest(metric, self.metrics)
                if self.metrics
                else "Its cost has no minimiser to measure from."
            )
            raise InputError(f"metric = {metric!r}: this result has no such curve. {mend}")
        if against not in ABSCISSAS:
            raise InputError(f"against = {against!r} is not an axis. {suggest(against, ABSCISSAS)}")
        if against == "seconds" and not has_clock(self.summary):
            raise InputError("against = 'seconds' needs a clock. Add a [clock] section, or adaptnet.Clock.")
        learning_curves(self.data, self.summary, ax := ax or _new_axes(), metric, against)
        return ax

    def plot_network(self, ax: "Axes | None" = None, strategy: str | None = None) -> "Axes":
        """Draw the network, with each agent coloured by its MSD under a strategy: by default, the first."""
        from adaptnet.analysis.dataset import graph_of
        from adaptnet.analysis.display.drawing import draw_network
        from adaptnet.analysis.display.figures import decibels

        labels = list(self.summary["strategies"])
        if (strategy := strategy or labels[0]) not in labels:
            raise InputError(f"strategy = {strategy!r} is not in this result. {suggest(strategy, labels)}")
        one, kinds = (
            self.data.sel(strategy=strategy),
            {"agent_msd": "measured", "agent_msd_lyapunov": "predicted"},
        )
        name = next((name for name in kinds if name in one and (one[name] > 0).all()), None)
        values = decibels(one[name]) if name else None
        draw_network(
            graph_of(one), ax := ax or _new_axes(), values, name and f"{strategy}: {kinds[name]} MSD (dB)"
        )
        return ax

    def save(self, folder: str | Path) -> Path:
        """Write `results.nc`, `summary.json` and the figures into a folder that is new or empty."""
        return self.write(claim_folder(folder))

    def write(self, folder: Path) -> Path:
        image = io.BytesIO()  # HDF5 itself does not survive a full disk
        self.data.assign_attrs(folder=str(folder.resolve())).to_netcdf(image, engine="h5netcdf")
        with written_whole(folder / RESULTS) as path:
            path.write_bytes(image.getbuffer())
        write_json(folder / "summary.json", self.summary)
        self.save_figures(folder)
        return folder

    def save_figures(self, folder: str | Path, formats: Formats = "png") -> list[Path]:
        """Write each figure as "png", "svg" or "pdf", or as several: "svg,pdf". Gives the files."""
        return save_figures(self._figures(), Path(folder), formats)

    def _figures(self) -> Iterator[tuple[str, "Figure"]]:
        for metric, name in {"msd": "learning-curves", "msd_own": "learning-curves-own"}.items():
            if metric in self.metrics:
                self.plot((figure := _new_figure()).subplots(), metric)
                yield name, figure
        self.plot_network((figure := _new_figure()).subplots())
        yield "network", figure
        if "msd" in self.metrics and has_clock(self.summary):
            left, right = (figure := _new_figure(width=11)).subplots(ncols=2, sharey=True)
            self.plot(left, against="seconds")
            self.plot(right, against="bytes").set_ylabel("")
            yield "time-and-traffic", figure

    def __getstate__(self) -> dict[str, Any]:
        return {"summary": self.summary, "data": self.data}

    def __rich__(self) -> Group:
        return render(self.summary)

    def _repr_html_(self) -> str:
        from adaptnet.analysis.display.markup import as_html

        return str(as_html(*readings([self.summary]), *render(self.summary).renderables))

    def __repr__(self) -> str:
        console = Console(width=100, color_system=None, force_jupyter=False)
        with console.capture() as text:
            console.print(Group(*readings([self.summary]), self))
        return "\n".join(line.rstrip() for line in text.get().splitlines())


def _new_figure(width: float = 7) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, 4.2), dpi=150, layout="constrained")


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def load_result(folder: str | Path) -> Result:
    """The result that a run folder holds."""
    import xarray as xr

    from adaptnet.analysis.dataset import FORMAT_VERSION

    path = Path(folder, RESULTS)
    if not path.exists() and Path(folder, CHECKPOINT).exists():
        raise InputError(
            f"The run in {folder} is not finished. Resume it, or read its curves so far in {CURVES}."
        )
    try:
        data = xr.load_dataset(path, engine="h5netcdf")
        stored, summary = data.attrs["format_version"], json.loads(data.attrs["summary"])
    except (OSError, KeyError, ValueError):
        state = "is damaged, or not from adaptnet" if path.exists() else "does not exist"
        raise InputError(f"{path} {state}. Give the folder of a finished run.") from None
    if stored > FORMAT_VERSION:
        raise InputError(f"{path} has format {stored}, from a newer adaptnet. Upgrade to open it.")
    return Result(summary, lambda: data)
