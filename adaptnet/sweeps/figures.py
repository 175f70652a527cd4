"""Which figures a sweep gets. The manual has users import `msd_against` from here, to draw their own."""

import re
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from adaptnet.display.figures.scores import score_panels
from adaptnet.display.figures.style import Paper
from adaptnet.display.figures.sweep import AXES, msd_against, panels, swept, varies
from adaptnet.experiment.summary import SCORES, PointSummary

__all__ = ["figures", "msd_against"]


def figures(frame: pd.DataFrame, paper: Paper) -> Iterator[tuple[str, Figure]]:
    """By file name: the MSD against each swept setting, and against the gap, the traffic and the time if they vary."""
    settings = [x for x in swept(frame) if frame[x].nunique() > 1] or swept(frame)
    for x in (*settings, *(x for x in AXES if x in frame and varies(frame, x))):
        yield f"msd-by-{re.sub(r'[^a-z0-9]+', '-', x)}", panels(frame, x, paper)


def score_figures(points: list[PointSummary], paper: Paper) -> Iterator[tuple[str, Figure]]:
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
            yield score, score_panels(having, points[0], score, paper)
