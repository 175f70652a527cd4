"""What a run on users' own data learned, for the terminal."""

from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

MOST_WEIGHTS = 20


def data_tables(summary: dict[str, Any]) -> list[RenderableType]:
    data, strategies = summary["data"], summary["strategies"]
    text = f"{data['rows']:,} rows of {data['features']:,} features, with the target {data['target']}."
    if data["dropped_rows"]:
        text += f" {data['dropped_rows']:,} more rows lacked a value and were dropped."
    if data["ignored_columns"]:
        text += f" Left out, as text, empty or an index: {', '.join(data['ignored_columns'])}."
    first, metric = next(iter(strategies.values())), "accuracy" if data["classes"] else "rmse"
    columns = {"w*": (first, "optimal")} | {
        label: (one, "measured") for label, one in strategies.items() if "actors" in summary
    }
    table = Table("In the original units", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in columns:
        table.add_column(Text(heading), justify="right")

    def add_row(name: str, values: list[float | None]) -> None:
        table.add_row(Text(name), *("-" if value is None else f"{value:.4g}" for value in values))

    for part in ("training", "held_out")[: 1 + bool(data["held_out_rows"])]:
        add_row(
            f"{metric}, {part.replace('_', ' ')}", [one[metric][part][kind] for one, kind in columns.values()]
        )
    for j, name in enumerate(data["weight_names"] if len(data["weight_names"]) <= MOST_WEIGHTS else []):
        add_row(name, [one["weights"][kind][j] for one, kind in columns.values()])
    return [Text(text), table]
