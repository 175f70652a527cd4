"""A sweep's folder: `sweep.json` says what is to be run, and `points/` holds a file per finished point."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.folders import written_whole
from adaptnet.settings.experiment import Experiment
from adaptnet.sweeps.points import Point

FORMAT_VERSION = 1
PLAN = "sweep.json"


def write_json(path: Path, value: Any) -> None:
    with written_whole(path) as partial:
        partial.parent.mkdir(exist_ok=True)
        partial.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n")


def save_plan(folder: Path, points: list[Point], theory_only: bool) -> None:
    """The first point's experiment is stored whole, and of each point the sections that differ from it."""
    base, entries = points[0].experiment.as_dict(), []
    for point in points:
        sections = point.experiment.as_dict()
        changes = {key: sections.get(key) for key in base | sections if sections.get(key) != base.get(key)}
        entries.append(dict(settings=point.settings, changes=changes))
    plan = dict(format_version=FORMAT_VERSION, theory_only=theory_only, experiment=base, points=entries)
    write_json(folder / PLAN, plan)


def load_plan(folder: Path) -> tuple[list[Point], bool]:
    """The points, and whether the sweep is of the theory alone."""
    with _reading(folder / PLAN, "Start the sweep again.") as plan:
        if plan["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder / PLAN} has format {plan['format_version']}, from a newer adaptnet. Upgrade to open it."
            )
        points = [
            Point(entry["settings"], Experiment(**plan["experiment"] | entry["changes"]))
            for entry in plan["points"]
        ]
        return points, plan["theory_only"]


def save_point(folder: Path, number: int, record: dict[str, Any]) -> None:
    write_json(_point_file(folder, number), record)


def finished_points(folder: Path, count: int) -> dict[int, dict[str, Any]]:
    records = {}
    for number in range(count):
        if (path := _point_file(folder, number)).exists():
            with _reading(path, "Delete it, and that point will run again.") as record:
                records[number] = record
    return records


def _point_file(folder: Path, number: int) -> Path:
    return folder / "points" / f"{number:04}.json"


@contextmanager
def _reading(path: Path, mend: str) -> Iterator[Any]:
    try:
        yield json.loads(path.read_bytes())
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or cannot be read. {mend}") from None
