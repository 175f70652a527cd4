"""Which figures a sweep gets. The manual has users import `msd_against` from here, to draw their own."""

import re
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from adaptnet.display.figures.scores import score_panels
from adaptnet.display.figures.sweep import AXES, msd_against, panels, swept
from adaptnet.experiment.summary import SCORES, PointSummary

__all__ = ["figures", "msd_against"]


def figures(frame: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """By file name: the MSD against each swept setting, the gap, the traffic and the time."""
    for x in (*swept(frame), *AXES):
        if x in frame and frame[x].notna().any():
            yield f"msd-by-{re.sub(r'[^a-z0-9]+', '-', x)}", panels(frame, x)


def score_figures(points: list[PointSummary]) -> Iterator[tuple[str, Figure]]:
    """Every point's curves of each score, if they have any."""
    curves = {}
    for point in points:
        where = [
            value if isinstance(value, str) else f"{key} = {value}"
            for key, value in point["settings"].items()
        ]
        for label, one in point.get("curves", {}).items():
            curves[", ".join(where + [label] * (len(point["strategies"]) > 1))] = one
    for score in SCORES:
        if having := {name: one for name, one in curves.items() if any(one.get(score, ()))}:
            yield score, score_panels(having, points[0], score)
