"""An experiment as a folder stores it, to be taken up from any working directory, and after a move."""

import os
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.experiment.file import with_files
from adaptnet.experiment.fingerprint import Fingerprint
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.user_code import Untrusted


def portable(experiment: Experiment) -> dict[str, Any]:
    return with_files(experiment.as_dict(), lambda file: str(file.expanduser().absolute()), lambda name: name)


def restored(settings: dict[str, Any], holder: Path, written_in: str | None) -> Experiment:
    """`holder` is the file that stores the settings, and `written_in` where its folder was at the time."""

    def moved(file: Path) -> Path:
        """If it has moved along with the folder, where it is now."""
        if not (written_in and file.is_absolute()):
            return file
        if file.drive != Path(written_in).drive:  # on Windows, no relative path leads there
            return file
        along = (holder.parent.resolve() / os.path.relpath(file, written_in)).resolve()
        return along if along.exists() else file

    def moved_code(name: str) -> str:
        source, _, kind = name.rpartition(":")
        return f"{moved(Path(source))}:{kind}"

    try:
        return Experiment(**with_files(settings, moved, moved_code))
    except Untrusted:
        raise
    except InputError as error:
        raise InputError(
            f"The experiment in {holder} cannot be rebuilt: {error} If its files have moved, give it again with "
            "--experiment. If it uses a class from a script or a notebook, pass it from there as experiment=..."
        ) from None


def require_unchanged(problem: Problem, stored: Fingerprint, holder: object) -> None:
    if changed := problem.differences(stored):
        names = ", ".join(changed[:6]) + (f" and {len(changed) - 6} more" if len(changed) > 6 else "")
        file = problem.experiment.network.path
        source = f", or {file} was edited" if file and any("network" in name for name in changed) else ""
        raise InputError(
            f"{holder} belongs to other settings{source}. These differ: {names}. "
            "Put the settings and their files back as they were, or start again in a new folder."
        )
