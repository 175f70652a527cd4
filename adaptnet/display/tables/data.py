"""What a run on users' own data learned, for the terminal."""

from typing import Any

from rich.table import Table
from rich.text import Text

from adaptnet.display.ranking import main_score
from adaptnet.display.text import compact_table, formatted, key
from adaptnet.experiment.summary import Summary, has_msd, is_measured

MOST_WEIGHTS = 20


def fit_tables(summary: Summary) -> list[Text | Table]:
    """None, if the data are synthetic."""
    if not (data := summary["data"]):
        return []
    strategies: dict[str, Any] = summary["strategies"]
    columns = {"best model": (next(iter(strategies.values())), "optimal")} if has_msd(summary) else {}
    if is_measured(summary):
        columns |= {label: (one, "measured") for label, one in strategies.items()}
    if not columns:
        return []
    table = compact_table(
        "In the original units" if data["weight_names"] else "The final models", list(columns)
    )

    def add_row(name: str, values: list[float | None]) -> None:
        table.add_row(Text(name), *(formatted(value, ".4g") for value in values))

    score, main_rows, _ = main_score(summary)
    for part in dict.fromkeys(["training", main_rows]):
        add_row(
            f"{score}, {part.replace('_', ' ')}", [one[score][part][kind] for one, kind in columns.values()]
        )
    has_losses = all("loss" in one for one in strategies.values())  # older summaries lack them
    if is_measured(summary) and has_losses:
        add_row(
            "the same, of the averaged model",
            [
                one[score][main_rows]["averaged"] if kind == "measured" else None
                for one, kind in columns.values()
            ],
        )
        add_row("loss, training", [one["loss"]["training"][kind] for one, kind in columns.values()])
    if any(errors := [one.get("prediction_error") for one in strategies.values()]):
        add_row(
            "wrong before an update" if data["classes"] else "squared error before an update", [None, *errors]
        )
    if not (names := data["weight_names"]):
        return [table, key("The models' parameters are the variable w in results.nc.")]
    weights = [one["weights"][kind] for one, kind in columns.values()]
    for j in _largest(weights):
        add_row(names[j], [column[j] for column in weights])
    if len(names) <= MOST_WEIGHTS:
        return [table]
    rest = f"These are the {MOST_WEIGHTS} largest of {len(names):,} weights. summary.json has them all, as weights."
    return [table, key(rest)]


def _largest(weights: list[list[float | None]]) -> list[int]:
    """Their places: all in their own order, or the largest of the first model that has any."""
    places = range(len(weights[0]))
    if len(places) <= MOST_WEIGHTS:
        return list(places)
    first = next((column for column in weights if any(column)), weights[0])
    return sorted(places, key=lambda j: -abs(first[j] or 0))[:MOST_WEIGHTS]


def data_sentences(summary: Summary) -> list[Text]:
    if not (data := summary["data"]):
        return []
    text = f"{data['rows']:,} rows of {data['features']:,} features, with the target {data['target']!r}."
    if data["dropped_rows"]:
        text += f" {data['dropped_rows']:,} more rows lacked a value and were dropped."
    if data["ignored_columns"]:
        text += f" Left out, as text, empty or an index: {', '.join(data['ignored_columns'])}."
    return [Text(text)]
