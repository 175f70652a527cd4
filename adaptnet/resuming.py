"""Continues whatever was interrupted in a folder: a run or a sweep."""

from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.api.result import RESULTS, Result, load_result
from adaptnet.api.run import resume_run, resumed_placement
from adaptnet.errors import InputError
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.io.folders import locked
from adaptnet.orchestrator.checkpoints.file import CHECKPOINT, read_checkpoint
from adaptnet.orchestrator.placement import Local, Placement
from adaptnet.sweeps.running import resume_sweep
from adaptnet.sweeps.store import PLAN

if TYPE_CHECKING:
    import pandas as pd


def resume(
    folder: str | Path,
    on: Placement | None = None,
    experiment: Experiment | None = None,
    *,
    progress: bool = False,
) -> "Result | pd.DataFrame":
    """Finish a run or a sweep, and give what `run` or `sweep` would have given. A finished one is only read.

    By default a run continues on the placement that it had, and a sweep in this process. `experiment` is
    needed only if it uses a class from a script or a notebook, and must be the one that was begun.
    """
    folder = Path(folder)
    if not isinstance(experiment, Experiment | None):
        raise InputError(f"experiment = {experiment!r}: give the adaptnet.Experiment that was begun.")
    if not folder.is_dir():
        state = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {state}. Give the folder of a run or a sweep.")
    with locked(folder):
        if (folder / PLAN).exists():
            return resume_sweep(folder, on, experiment, progress)
        if (folder / CHECKPOINT).exists():
            return resume_run(folder, on, experiment, progress)
        if (folder / RESULTS).exists():
            return load_result(folder)
    raise InputError(
        f"{folder} holds no {PLAN}, {CHECKPOINT} or {RESULTS}. Give the folder of a run or a sweep."
    )


def default_placement(folder: Path) -> Placement:
    """Where `resume` continues unless it is told otherwise."""
    return resumed_placement(read_checkpoint(folder)) if (folder / CHECKPOINT).exists() else Local()
