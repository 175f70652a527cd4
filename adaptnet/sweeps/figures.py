"""Which figures a sweep gets. The manual has users import `msd_against` from here, to draw their own."""

import re
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from adaptnet.display.figures.sweep import AXES, msd_against, panels, swept

__all__ = ["figures", "msd_against"]


def figures(frame: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """By file name: the MSD against each swept setting, the gap, the traffic and the time."""
    for x in (*swept(frame), *AXES):
        if x in frame and frame[x].notna().any():
            yield f"msd-by-{re.sub(r'[^a-z0-9]+', '-', x)}", panels(frame, x)
