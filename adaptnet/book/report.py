"""What an example finds: the book's claims with their checks, tables and figures."""

import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from adaptnet.api.result import Result
from adaptnet.display.figures.saving import save_figures
from adaptnet.display.text import plain_text
from adaptnet.experiment.summary import number
from adaptnet.io.folders import write_json, written_whole
from adaptnet.io.spreadsheet import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXPERIMENTS = {path.name: path for path in Path(__file__).with_name("experiments").glob("*/*.toml")}
STAND_INS = "The graph, the variance profiles and the data are stand-ins: the book does not give its own."
VERDICTS = {True: ("borne out", "green"), False: ("not borne out", "red"), None: ("undecided", "yellow")}


@dataclass(frozen=True)
class Claim:
    """A statement of the book. It holds if `value`, the quantity that `check` names, is at most `limit`."""

    claim: str
    check: str
    value: float
    limit: float

    @property
    def holds(self) -> bool | None:
        """None if the run gave no value, as when it did not settle."""
        return None if math.isnan(self.value) else bool(self.value <= self.limit)

    def __rich__(self) -> Text:
        value = "no steady value" if self.holds is None else f"{self.value:.3g}"
        check = f"  {self.check}: {value} (limit {self.limit:g})"
        return Text.assemble(VERDICTS[self.holds], f": {self.claim}\n", (check, "dim"))


@dataclass(repr=False)
class Reproduction:
    """One example, rerun. `results` holds the runs behind it. A table is {row: {column: value}}."""

    name: str
    title: str
    overrides: dict[str, Any]
    claims: list[Claim] = field(default_factory=list)
    tables: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    figures: "dict[str, Figure]" = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)

    @property
    def summary(self) -> dict[str, Any]:
        claims = [vars(one) | {"value": number(one.value), "holds": one.holds} for one in self.claims]
        tables = {
            name: {row: {key: number(x) for key, x in cells.items()} for row, cells in rows.items()}
            for name, rows in self.tables.items()
        }
        runs = {name: result.summary for name, result in self.results.items()}
        heading = dict(name=self.name, title=self.title, note=STAND_INS, overrides=self.overrides)
        return heading | dict(claims=claims, tables=tables, runs=runs)

    def write(self, folder: Path) -> None:
        for name in self.files:
            with written_whole(folder / name) as path:
                shutil.copyfile(EXPERIMENTS[name], path)
        save_figures(self.figures.items(), folder, "png")
        for name, rows in self.tables.items():
            write_csv(folder / f"{name}.csv", as_text(rows))
        write_json(folder / "summary.json", self.summary, default=str)  # an override may be a path

    def __rich__(self) -> Group:
        parts: list[Any] = [Text(f"{self.name}: {self.title}", "bold"), Text(STAND_INS)]
        if self.overrides:
            parts.append(
                Text(f"With {', '.join(self.overrides)} overridden, the book's premises may not hold.")
            )
        for name, rows in self.tables.items():
            (_, *headings), *body = as_text(rows)
            table = Table(Column(name, no_wrap=True), box=box.SIMPLE_HEAD, pad_edge=False)
            for heading in headings:
                table.add_column(heading, justify="right")
            for cells in body:
                table.add_row(*map(Text, cells))
            parts.append(table)
        return Group(*parts, *self.claims)

    def __repr__(self) -> str:
        return plain_text(self)


def as_text(rows: dict[str, dict[str, float]]) -> list[list[str]]:
    body = [
        [row, *("" if math.isnan(x) else f"{x:.2f}" for x in cells.values())] for row, cells in rows.items()
    ]
    return [["", *next(iter(rows.values()))], *body]
