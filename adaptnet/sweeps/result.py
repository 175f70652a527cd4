"""What a sweep found: each point's summary, and the same as tidy rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group

from adaptnet.display.figures.saving import save_figures
from adaptnet.display.tables.sweep import render
from adaptnet.experiment.summary import PointSummary, SweepSummary, has_msd
from adaptnet.io.folders import write_json
from adaptnet.io.spreadsheet import write_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LEADING = ("verdict", "spectral_gap", "msd_measured", "msd_stderr", "msd_lyapunov", "msd_exact")
OF_THE_POINT = ("spectral_gap", "agents", "trials", "rounds")


@dataclass(frozen=True)
class SweepResult:
    summary: SweepSummary

    @classmethod
    def of(cls, records: dict[int, PointSummary], planned: int, theory_only: bool) -> SweepResult:
        points = [records[i] for i in sorted(records)]
        return cls(
            SweepSummary(theory_only=theory_only, planned=planned, finished=len(points), points=points)
        )

    @classmethod
    def read(cls, folder: Path) -> SweepResult:
        return cls(json.loads((folder / "summary.json").read_bytes()))

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row per point and strategy. Whatever a strategy's summary holds becomes a column."""
        rows = []
        for point in self.summary["points"]:
            for label, strategy in point["strategies"].items():
                found = dict(flattened(strategy)) | {key: point.get(key) for key in OF_THE_POINT}
                rows.append(
                    point["settings"]
                    | {"strategy": label}
                    | dict.fromkeys(LEADING)
                    | found
                    | point["settings"]
                )
        return rows

    @cached_property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if not name.startswith("largest_stable_mu")]  # not searched for

    @cached_property
    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=self.columns)
        empty = frame.columns[frame.isna().all()].difference(
            ["verdict", "reason", "route", "note", "not_compiled"]
        )
        return frame.astype(dict.fromkeys(empty, float))

    def write_tables(self, folder: Path) -> None:
        write_csv(folder / "summary.csv", [self.columns, *(map(row.get, self.columns) for row in self.rows)])
        write_json(folder / "summary.json", self.summary)

    def figures(self, is_narrow: bool = False) -> "Iterator[tuple[str, Figure]]":
        from adaptnet.display.figures.style import NARROW, WIDE
        from adaptnet.sweeps.figures import figures, score_figures

        paper = NARROW if is_narrow else WIDE
        yield from score_figures(self.summary["points"], paper)
        if any(map(has_msd, self.summary["points"])):
            yield from figures(self.frame, paper)

    def write_figures(self, folder: Path) -> None:
        save_figures(self.figures(), folder, "png")

    def __rich__(self) -> Group:
        return render(self.summary)


def flattened(value: Any, *path: object) -> Iterator[tuple[str, Any]]:
    """{"msd": {"exact": x}} gives ("msd_exact", x)."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flattened(inner, *path, key)
    else:
        yield "_".join(map(str, path)), value
