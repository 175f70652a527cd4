"""Continues whatever was interrupted in a folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.errors import InputError
from adaptnet.orchestrator.placement import Placement
from adaptnet.sweeps.running import resume_sweep
from adaptnet.sweeps.store import PLAN

if TYPE_CHECKING:
    import pandas as pd


def resume(folder: str | Path, on: Placement | None = None, *, progress: bool = False) -> "pd.DataFrame":
    """Run the points that a sweep has left, in this process unless `on` says otherwise. Gives all its rows."""
    folder = Path(folder)
    if not (folder / PLAN).is_file():
        state = f"holds no {PLAN}" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {state}. Give the folder of a sweep.")
    return resume_sweep(folder, on, progress)
