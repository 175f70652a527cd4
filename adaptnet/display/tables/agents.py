"""Each agent's MSD under each strategy."""

import numpy as np
from rich.table import Table
from rich.text import Text

from adaptnet.display.figures.agent_levels import AgentLevels
from adaptnet.display.text import compact_table


def agent_table(names: list[str], levels: dict[str, AgentLevels], liars: np.ndarray) -> Table:
    table = compact_table("MSD (dB) of", [f"{label}, {one.kind}" for label, one in levels.items()])
    for k, name in enumerate(names):
        cells = (
            "-" if one.values is None or k in liars else f"{one.values[k]:.2f}" for one in levels.values()
        )
        table.add_row(Text(f"{name} (a liar)" if k in liars else name), *cells)
    return table
