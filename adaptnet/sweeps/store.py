"""A sweep's folder: `sweep.json` says what is to be run, and `points/` holds a file per finished point."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError
from adaptnet.experiment.fingerprint import Fingerprint
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.stored import portable, restored
from adaptnet.experiment.summary import PointSummary
from adaptnet.io.folders import write_json
from adaptnet.sweeps.points import Point, points_of

FORMAT_VERSION = 2
PLAN = "sweep.json"


def save_plan(folder: Path, points: list[Point], fingerprints: list[Fingerprint], theory_only: bool) -> None:
    """The first point's experiment is stored whole, and of each point the sections that differ from it."""
    base = portable(points[0].experiment)
    entries = []
    for point, fingerprint in zip(points, fingerprints):
        sections = portable(point.experiment)
        changes = {key: sections.get(key) for key in base | sections if sections.get(key) != base.get(key)}
        entries.append(dict(settings=point.settings, changes=changes, fingerprint=fingerprint))
    plan = dict(format_version=FORMAT_VERSION, theory_only=theory_only, experiment=base, points=entries)
    write_json(folder / PLAN, plan | {"folder": str(folder.resolve())})


def outline(folder: Path) -> tuple[int, bool]:
    """The number of points, and whether the sweep is of the theory alone."""
    with _reading(folder / PLAN, "Start the sweep again.") as plan:
        if plan["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder / PLAN} has format {plan['format_version']}, from a newer adaptnet. Upgrade to open it."
            )
        return len(plan["points"]), plan["theory_only"]


def load_plan(folder: Path, experiment: Experiment | None) -> tuple[list[Point], list[Fingerprint]]:
    with _reading(folder / PLAN, "Start the sweep again.") as plan:
        entries = plan["points"]
        if experiment:
            points = points_of(experiment, None)
            if [point.settings for point in points] != [entry["settings"] for entry in entries]:
                raise InputError(
                    f"{folder / PLAN} has other points than experiment.sweep. Give the same ones."
                )
        else:
            points = [
                Point(
                    entry["settings"],
                    restored(plan["experiment"] | entry["changes"], folder / PLAN, plan.get("folder")),
                )
                for entry in entries
            ]
        return points, [entry.get("fingerprint", {}) for entry in entries]


def save_point(folder: Path, number: int, record: PointSummary) -> None:
    path = _point_file(folder, number)
    with suppress(OSError):  # then writing says why
        path.parent.mkdir(exist_ok=True)
    write_json(path, record)


def finished_points(folder: Path, count: int) -> dict[int, PointSummary]:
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
    except OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError:
        raise InputError(f"{path} is damaged, or cannot be read. {mend}") from None
