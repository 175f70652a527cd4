"""A report's charts, as SVG within the page. Their text is text, and their ink follows the page's theme."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adaptnet.api.result import Result
from adaptnet.display.figures.agent_levels import FAILURES, agent_levels
from adaptnet.display.figures.curves import agent_distribution
from adaptnet.display.figures.fonts import letters_covered
from adaptnet.display.figures.legends import figure_of
from adaptnet.display.figures.style import NARROW, Paper
from adaptnet.experiment.summary import has_clock, has_msd

MOST_AS_VECTORS = 2000  # links; more are drawn as pixels, and for one strategy only
THEMED = {"#000000": "var(--ink)", "#ffffff": "var(--card)"}
CAPTIONS = {
    "accuracy": "Accuracy: the share of rows whose class is right",
    "rmse": "The root mean squared error",
    "loss": "The loss on the training rows",
    "msd": "MSD: the squared distance from the best model",
    "msd_own": "The squared distance from each agent's own best model",
    "er": "Excess risk: the cost above its minimum",
    "disagreement": "Disagreement: the squared distance from the network's average",
    "prediction_error": "The error on each row, before learning from it",
}


class Chart(NamedTuple):
    caption: str
    svg: Markup


def chart(caption: str, figure: Figure) -> Chart:
    """Matplotlib escapes all the text in it."""
    file = io.StringIO()
    with rc_context({"svg.fonttype": "none"}), letters_covered(figure):
        figure.savefig(file, format="svg", dpi=200, transparent=True)
    svg = re.sub(r"(?s)\A.*?(?=<svg)|<metadata>.*?</metadata>|<style.*?</style>", "", file.getvalue())
    themed = re.sub(r"(fill|stroke): (#000000|#ffffff)", lambda found: f"{found[1]}: {THEMED[found[2]]}", svg)
    return Chart(caption, Markup(themed))


def curves(result: Result) -> Iterator[Chart]:
    for metric in result.metrics:
        yield _drawn(CAPTIONS[metric], partial(result.plot, metric=metric))


def agents(result: Result) -> Iterator[Chart]:
    """A strategy without levels of its own gets no drawing, unless it is the only one or it blew up."""
    levels = agent_levels(result.data, result.summary)
    is_large = result.data.sizes["link"] > MOST_AS_VECTORS
    drawn = [label for label, one in levels.items() if one.values is not None or one.kind in FAILURES]
    for label in drawn[: 1 if is_large else None] or list(levels)[:1]:
        draw = partial(result.plot_network, strategy=label)
        yield _drawn(f"The network under {label}", draw, is_large, NARROW._replace(height=4))
    known = {f"{label}, {kind}": values for label, (kind, values) in levels.items() if values is not None}
    if is_large and known:
        yield _drawn("The MSD of all the agents", partial(agent_distribution, known))


def traffic(result: Result) -> Iterator[Chart]:
    metric = "msd" if has_msd(result.summary) else next(iter(result.metrics), None)
    if metric not in result.metrics:
        return
    name = {"msd": "MSD", "rmse": "RMSE"}.get(metric, metric)
    if result.data.bytes_sent.any():
        yield _drawn(f"The {name} against the bytes sent", partial(result.plot, against="bytes"))
    if has_clock(result.summary) and not result.summary.get("round_seconds"):
        yield _drawn(f"The {name} against simulated time", partial(result.plot, against="seconds"))


def _drawn(
    caption: str, draw: Callable[[Axes], object], as_pixels: bool = False, paper: Paper = NARROW
) -> Chart:
    figure = figure_of(draw, paper)
    for collection in figure.axes[0].collections:
        collection.set_rasterized(as_pixels)
    return chart(caption, figure)
