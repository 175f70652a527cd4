"""Reads an experiment file, and applies `--set` to it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.settings.experiment import Experiment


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
    for key, value in (overrides or {}).items():
        assign(values, key, value)
    for section in values.values():
        if isinstance(section, dict) and isinstance(section.get("file"), str):
            section["file"] = (path.parent / Path(section["file"]).expanduser()).resolve()
    return Experiment(**values)


def assign(values: dict[str, Any], dotted: str, value: Any) -> None:
    *sections, key = dotted.split(".")
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise InputError(
                f"Cannot set {dotted}: {section} is a value, not a section. Set {section} itself."
            )
    values[key] = value


def parse_override(text: str) -> tuple[str, Any]:
    """KEY=VALUE, with the value as in TOML. A bare word needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set {text}: write KEY=VALUE, such as --set network.agents=50.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
