"""The commented experiment that `adaptnet init` writes."""

from importlib.resources import files
from pathlib import Path

from adaptnet.errors import InputError


def write_starter(path: Path) -> None:
    text = files("adaptnet.cli").joinpath("starter.toml").read_bytes()
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} is not the name of an experiment. Give one that ends in .toml.")
    try:
        with path.open("xb") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists, and is never overwritten. Give another name.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
