"""What `adaptnet design` prints."""

from itertools import pairwise
from math import log10
from typing import Any

from rich.console import Group
from rich.text import Text

from adaptnet.display.text import compact_table, counted, db_text, formatted

FORMS = {"rounds": ",.0f", "seconds": ".4g", "bytes": ".3g"}


def render(summary: dict[str, Any]) -> Group:
    choices = summary["choices"]
    measure = summary["minimise"]
    units = [unit for unit in FORMS if any(choice[unit] is not None for choice in choices)]
    table = compact_table(summary["strategy"], ["mu", "MSD (dB)", *units, "gain"])
    gains = ["", *(_gain(before, after, measure) for before, after in pairwise(choices))]
    for choice, gain in zip(choices, gains):
        costs = (formatted(choice[unit], FORMS[unit]) for unit in units)
        table.add_row(Text(choice["choice"]), f"{choice['mu']:.3g}", db_text(choice["msd"]), *costs, gain)
    check = summary["check"]
    table.add_row(
        "simulated", "", db_text(check["msd"]), *(formatted(check[unit], FORMS[unit]) for unit in units), ""
    )
    lines = [_headline(summary), *_links(summary)]
    return Group(Text(lines[0], "bold"), table, *map(Text, lines[1:]))


def _gain(before: dict[str, Any], after: dict[str, Any], measure: str) -> str:
    if after[measure] is None:
        return (
            f"{10 * log10(before['msd'] / after['msd']):.2f} dB"
            if before["msd"] and after["msd"]
            else "stable"
        )
    return "reaches it" if before[measure] is None else f"{1 - after[measure] / (before[measure] or 1):.0%}"


def _headline(summary: dict[str, Any]) -> str:
    first, last = summary["choices"][0], summary["choices"][-1]
    measure = summary["minimise"]
    target = f"{summary['target_db']:g} dB"
    if not summary["reaches_target"]:
        return f"No design reaches {target}. The lowest level found is {db_text(last['msd'])} dB."
    before = "never does" if first[measure] is None else f"takes {first[measure]:{FORMS[measure]}}"
    after = f"{last[measure]:{FORMS[measure]}} {measure}"
    return f"The design reaches {target} in {after}. Without it, the experiment {before}."


def _links(summary: dict[str, Any]) -> list[str]:
    lines = []
    if summary["new_links"]:
        lines.append(f"New links: {', '.join(f'{l} - {k}' for l, k in summary['new_links'])}.")
    if summary["unused_links"]:
        lines.append(f"It leaves {counted(summary['unused_links'], 'link')} unused.")
    return lines
