"""An experiment as a folder stores it, to be taken up from any working directory."""

from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.settings.experiment import Experiment


def portable(experiment: Experiment) -> dict[str, Any]:
    settings = experiment.as_dict()
    for section in settings.values():
        if isinstance(section, dict) and "file" in section:
            section["file"] = str(Path(section["file"]).expanduser().absolute())
    return settings


def restored(settings: dict[str, Any], holder: Path) -> Experiment:
    try:
        return Experiment(**settings)
    except InputError as error:
        raise InputError(
            f"The experiment in {holder} cannot be rebuilt: {error} If it uses a class from a script or a "
            "notebook, resume from there with adaptnet.resume(folder, experiment=...)."
        ) from None
