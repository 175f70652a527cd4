"""Reads an experiment file, and applies `--set` to it."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.sweep import assign, checked_sweep
from adaptnet.experiment.settings.user_code import anchored


def load_experiment(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """The experiment in a TOML file. `overrides` replace settings by dotted path: {"cost.dim": 5}."""
    path = Path(path)
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give the path of an experiment file."
        ) from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from None
    values["sweep"] = checked_sweep(values.get("sweep", {}))
    for key, value in (overrides or {}).items():
        _override(values, key, value)
    return Experiment(**_anchored(values, path.parent))


def _override(values: dict[str, Any], key: str, value: Any) -> None:
    if key == "sweep":
        values[key] = checked_sweep(value)
    elif key.startswith("sweep."):
        values["sweep"][key.removeprefix("sweep.").strip("\"'")] = value
    else:
        assign(values, key, value)
        if any(f"{key}.".startswith(f"{swept}.") for swept in values["sweep"]):
            values["sweep"][key] = [value]  # or the sweep would undo the override


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    return with_files(
        values, lambda file: (folder / file.expanduser()).resolve(), lambda name: anchored(name, folder)
    )


def with_files(value: Any, file: Callable[[Path], Any], code: Callable[[str], str], key: str = "") -> Any:
    """The settings with every `file`, and every "my_file:MyClass", passed through these, swept ones too."""
    if isinstance(value, dict):
        return {name: with_files(inner, file, code, f"{key}.{name}") for name, inner in value.items()}
    if isinstance(value, list):
        return [with_files(inner, file, code, key) for inner in value]
    if isinstance(value, str) and key.endswith((".file", ".network.matrix", ".data.held_out")):
        return file(Path(value))
    if (
        isinstance(value, str)
        and key.split(".")[-1] in ("strategies", "name", "kind", "module", "loss")
        and ":" in value
    ):
        return code(value)
    return value


def parse_override(text: str) -> tuple[str, Any]:
    """KEY=VALUE, with the value as in TOML. A bare word needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set {text}: write KEY=VALUE, such as --set network.agents=50.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
