"""What a report needs from a sweep's folder, finished or not. Nothing is rebuilt or run."""

import json
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.sweeps.result import SweepResult
from adaptnet.sweeps.store import PLAN, finished_points


def read_sweep(folder: Path) -> tuple[SweepResult, dict[str, Any]]:
    """The finished points, and the settings that repeat the sweep."""
    try:
        plan = json.loads((folder / PLAN).read_bytes())
        count = len(plan["points"])
        theory_only = plan["theory_only"]
        settings = _settings(plan)
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{folder / PLAN} is damaged, or cannot be read. Run the sweep again.") from None
    if not (records := finished_points(folder, count)):
        raise InputError(f"The sweep in {folder} has no finished point. Resume it first.")
    return SweepResult.of(records, count, theory_only), settings


def _settings(plan: dict[str, Any]) -> dict[str, Any]:
    """A point names its swept values in short text, so the values themselves come from its experiment."""
    swept: dict[str, dict[str, Any]] = {}
    for point in plan["points"]:
        for key, short in point["settings"].items():
            value = plan["experiment"] | point["changes"]
            for part in key.split("."):
                value = value.get(part) if isinstance(value, dict) else None
            swept.setdefault(key, {}).setdefault(repr(short), short if value is None else value)
    return plan["experiment"] | {"sweep": {key: list(values.values()) for key, values in swept.items()}}
