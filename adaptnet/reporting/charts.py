"""A report's charts, as SVG images. Inside an <img>, nothing in them can run or clash with the page."""

import base64
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adaptnet.api.result import Result
from adaptnet.display.figures.curves import agent_histogram
from adaptnet.display.figures.style import new_figure
from adaptnet.experiment.summary import has_clock, has_msd

MOST_AS_VECTORS = 2000  # links; more are drawn as pixels, and for one strategy only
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
    source: str


def chart(caption: str, figure: Figure) -> Chart:
    image = io.BytesIO()
    with rc_context({"svg.fonttype": "path"}):
        figure.savefig(image, format="svg", dpi=200)
    return Chart(caption, f"data:image/svg+xml;base64,{base64.b64encode(image.getbuffer()).decode()}")


def curves(result: Result) -> Iterator[Chart]:
    for metric in result.metrics:
        yield _drawn(CAPTIONS[metric], partial(result.plot, metric=metric))


def agents(result: Result) -> Iterator[Chart]:
    data = result.data
    labels = list(result.summary["strategies"])
    is_large = data.sizes["link"] > MOST_AS_VECTORS
    for label in labels[:1] if is_large else labels:
        yield _drawn(f"The network under {label}", partial(result.plot_network, strategy=label), is_large)
    kind, name = ("measured", "agent_msd") if "msd" in data else ("predicted", "agent_msd_lyapunov")
    if is_large and (data[name] > 0).any():
        yield _drawn(f"The {kind} MSD of all the agents", partial(agent_histogram, data[name]))


def traffic(result: Result) -> Iterator[Chart]:
    metric = "msd" if has_msd(result.summary) else next(iter(result.metrics), None)
    if metric not in result.metrics:
        return
    name = {"msd": "MSD", "rmse": "RMSE"}.get(metric, metric)
    if result.data.bytes_sent.any():
        yield _drawn(f"The {name} against the bytes sent", partial(result.plot, against="bytes"))
    if has_clock(result.summary) and not result.summary.get("round_seconds"):
        yield _drawn(f"The {name} against simulated time", partial(result.plot, against="seconds"))


def _drawn(caption: str, draw: Callable[[Axes], object], as_pixels: bool = False) -> Chart:
    with rc_context({"legend.fontsize": 8}):
        figure = new_figure(5, 3.7, dpi=100)  # small enough to read on a phone
        ax = figure.subplots()
        draw(ax)
    for collection in ax.collections:
        collection.set_rasterized(as_pixels)
    return chart(caption, figure)
