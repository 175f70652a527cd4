"""What a run on users' own data learned, for the terminal."""

from typing import Literal

from rich.table import Table
from rich.text import Text

from adaptnet.display.text import compact_table, formatted
from adaptnet.experiment.datasets.dataset import DataSummary
from adaptnet.experiment.summary import Summary, has_msd, is_measured

MOST_WEIGHTS = 20


def data_tables(summary: Summary) -> list[Text | Table]:
    """None, if the data are synthetic."""
    if not (data := summary["data"]):
        return []
    strategies = summary["strategies"]
    columns = {"w*": (next(iter(strategies.values())), "optimal")} if has_msd(summary) else {}
    if is_measured(summary):
        columns |= {label: (one, "measured") for label, one in strategies.items()}
    if not columns:
        return [Text(_sentences(data))]
    table = compact_table(
        "In the original units" if data["weight_names"] else "The final models", list(columns)
    )

    def add_row(name: str, values: list[float | None]) -> None:
        table.add_row(Text(name), *(formatted(value, ".4g") for value in values))

    score: Literal["accuracy", "rmse"] = "accuracy" if data["classes"] else "rmse"
    parts = ["training", "held_out"] if data["held_out_rows"] else ["training"]
    for part in parts:
        add_row(
            f"{score}, {part.replace('_', ' ')}", [one[score][part][kind] for one, kind in columns.values()]
        )
    if is_measured(summary) and all(
        "loss" in one for one in strategies.values()
    ):  # older summaries lack these
        add_row(
            "the same, of the averaged model",
            [
                one[score][parts[-1]]["averaged"] if kind == "measured" else None
                for one, kind in columns.values()
            ],
        )
        add_row("loss, training", [one["loss"]["training"][kind] for one, kind in columns.values()])
    if any(errors := [one.get("prediction_error") for one in strategies.values()]):
        add_row(
            "wrong before an update" if data["classes"] else "squared error before an update", [None, *errors]
        )
    if len(data["weight_names"]) <= MOST_WEIGHTS:
        for j, name in enumerate(data["weight_names"]):
            add_row(name, [one["weights"][kind][j] for one, kind in columns.values()])
    return [Text(_sentences(data)), table]


def _sentences(data: DataSummary) -> str:
    text = f"{data['rows']:,} rows of {data['features']:,} features, with the target {data['target']}."
    if data["dropped_rows"]:
        text += f" {data['dropped_rows']:,} more rows lacked a value and were dropped."
    if data["ignored_columns"]:
        text += f" Left out, as text, empty or an index: {', '.join(data['ignored_columns'])}."
    return text
