"""What a run or a prediction returns, and the folder that stores it."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console, Group

from adaptnet.analysis.table import render
from adaptnet.errors import InputError
from adaptnet.folders import claim_folder, written_whole

if TYPE_CHECKING:  # these take a second to import, and a prediction seldom needs them
    import xarray as xr
    from matplotlib.axes import Axes


class Result:
    """Measured beside predicted. `summary` holds the network's values, and `data` every array."""

    def __init__(self, summary: dict[str, Any], make_data: Callable[[], "xr.Dataset"]) -> None:
        self.summary, self._make_data = summary, make_data

    @cached_property
    def data(self) -> "xr.Dataset":
        data = self._make_data().assign_attrs(summary=json.dumps(self.summary))
        del self._make_data  # and with it the theory's matrices
        return data

    def plot(self, ax: "Axes | None" = None, metric: Literal["msd", "er"] = "msd") -> "Axes":
        """Draw the learning curves of the MSD or the excess risk, with the theory's lines."""
        from adaptnet.analysis.figures import learning_curves

        if "msd" not in self.data:
            raise InputError("A prediction has no measured curves to plot. Use adaptnet.run for those.")
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        learning_curves(self.data, self.summary, ax, metric)
        return ax

    def save(self, folder: str | Path) -> Path:
        """Write `results.nc`, `summary.json` and the figure into a folder that is new or empty."""
        return self.write(claim_folder(folder))

    def write(self, folder: Path) -> Path:
        from matplotlib.figure import Figure

        with written_whole(folder / "results.nc") as path:
            self.data.to_netcdf(path, engine="h5netcdf")
        with written_whole(folder / "summary.json") as path:
            path.write_text(json.dumps(self.summary, indent=2, allow_nan=False) + "\n")
        if "msd" in self.data:
            figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
            self.plot(figure.subplots())
            figure.savefig(folder / "learning-curves.png")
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


def load_result(folder: str | Path) -> Result:
    """The result that a run folder holds."""
    import xarray as xr

    from adaptnet.analysis.dataset import FORMAT_VERSION

    path = Path(folder, "results.nc")
    try:
        data = xr.load_dataset(path, engine="h5netcdf")
        stored, summary = data.attrs["format_version"], json.loads(data.attrs["summary"])
    except (OSError, KeyError, ValueError):
        state = "is damaged, or not from adaptnet" if path.exists() else "does not exist"
        raise InputError(f"{path} {state}. Give the folder of a finished run.") from None
    if stored > FORMAT_VERSION:
        raise InputError(f"{path} has format {stored}, from a newer adaptnet. Upgrade to open it.")
    return Result(summary, lambda: data)
