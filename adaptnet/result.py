"""What a run or a prediction returns, and the folder that stores it."""

import io
import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console, Group

from adaptnet.analysis.table import has_clock, render
from adaptnet.checkpoints.curves import CURVES
from adaptnet.checkpoints.file import CHECKPOINT
from adaptnet.errors import InputError, suggest
from adaptnet.folders import claim_folder, written_whole

if TYPE_CHECKING:  # these take a second to import, and a prediction seldom needs them
    import xarray as xr
    from matplotlib.axes import Axes

RESULTS = "results.nc"


class Result:
    """Measured beside predicted. `summary` holds the network's values, and `data` every array."""

    def __init__(self, summary: dict[str, Any], make_data: Callable[[], "xr.Dataset"]) -> None:
        self.summary, self._make_data = summary, make_data

    @cached_property
    def data(self) -> "xr.Dataset":
        data = self._make_data().assign_attrs(summary=json.dumps(self.summary))
        del self._make_data  # and with it the theory's matrices
        return data

    def plot(
        self,
        ax: "Axes | None" = None,
        metric: Literal["msd", "er"] = "msd",
        against: Literal["round", "seconds", "bytes"] = "round",
    ) -> "Axes":
        """Draw the learning curves of the MSD or the excess risk, with the theory's lines.

        They run `against` the round, the simulated seconds or the bytes sent.
        """
        from adaptnet.analysis.figures import ABSCISSAS, learning_curves

        if "msd" not in self.data:
            raise InputError("A prediction has no measured curves to plot. Use adaptnet.run for those.")
        if against not in ABSCISSAS:
            raise InputError(f"against = {against!r} is not an axis. {suggest(against, ABSCISSAS)}")
        if against == "seconds" and not has_clock(self.summary):
            raise InputError("against = 'seconds' needs a clock. Add a [clock] section, or adaptnet.Clock.")
        learning_curves(self.data, self.summary, ax := ax or _new_axes(), metric, against)
        return ax

    def plot_network(self, ax: "Axes | None" = None, strategy: str | None = None) -> "Axes":
        """Draw the network, with each agent coloured by its MSD under a strategy: by default, the first."""
        from adaptnet.analysis.dataset import graph_of
        from adaptnet.analysis.drawing import draw_network
        from adaptnet.analysis.figures import decibels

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
        """Write `results.nc`, `summary.json` and the figure into a folder that is new or empty."""
        return self.write(claim_folder(folder))

    def write(self, folder: Path) -> Path:
        from matplotlib.figure import Figure

        image = io.BytesIO()  # HDF5 itself does not survive a full disk
        self.data.to_netcdf(image, engine="h5netcdf")
        with written_whole(folder / RESULTS) as path:
            path.write_bytes(image.getbuffer())
        with written_whole(folder / "summary.json") as path:
            path.write_text(json.dumps(self.summary, indent=2, allow_nan=False) + "\n")
        plots: dict[str, Callable[[Axes], Axes]] = (
            {"learning-curves": self.plot} if "msd" in self.data else {}
        )
        for name, plot in (plots | {"network": self.plot_network}).items():
            figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
            plot(figure.subplots())
            with written_whole(folder / f"{name}.png") as path:
                figure.savefig(path, format="png")
        if "msd" in self.data and has_clock(self.summary):
            figure = Figure(figsize=(11, 4.2), dpi=150, layout="constrained")
            left, right = figure.subplots(ncols=2, sharey=True)
            self.plot(left, against="seconds")
            self.plot(right, against="bytes").set_ylabel("")
            with written_whole(folder / "time-and-traffic.png") as path:
                figure.savefig(path, format="png")
        return folder

    def __getstate__(self) -> dict[str, Any]:
        return {"summary": self.summary, "data": self.data}

    def __rich__(self) -> Group:
        return render(self.summary)

    def __repr__(self) -> str:
        console = Console(width=100, color_system=None, force_jupyter=False)
        with console.capture() as text:
            console.print(self)
        return "\n".join(line.rstrip() for line in text.get().splitlines())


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
