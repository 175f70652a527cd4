"""`partial.nc`: the learning curves up to the last checkpoint. xarray opens it, but is not needed to write it."""

from pathlib import Path

import numpy as np

from adaptnet.experiment.problem import Problem
from adaptnet.io.folders import written_whole
from adaptnet.orchestrator.snapshots import Snapshot

PARTIAL = "partial.nc"


def write_curves(folder: Path, problem: Problem, snapshot: Snapshot) -> None:
    from scipy.io import netcdf_file

    msd, spread = (snapshot.log[name][: len(problem.strategies)] for name in ("msd", "spread"))
    if not msd.size:
        return
    letters = np.array([label.encode() for label in problem.strategies])[:, None].view("S1")
    variables = {
        "strategy": (("strategy", "letter"), letters),
        "round": (("round",), snapshot.recording.recorded[: msd.shape[1]].astype(np.int32)),
        "msd": (("strategy", "round"), msd),
        "msd_stderr": (("strategy", "round"), spread / np.sqrt(problem.trials - 1 or np.nan)),
    }
    with written_whole(folder / PARTIAL) as path, path.open("wb") as stream, netcdf_file(stream, "w") as file:
        file.rounds = snapshot.recording.rounds
        for name, size in dict(strategy=len(msd), round=msd.shape[1], letter=letters.shape[1]).items():
            file.createDimension(name, size)
        for name, (dimensions, values) in variables.items():
            file.createVariable(name, values.dtype, dimensions)[:] = values
        file.variables["strategy"]._Encoding = "utf-8"
