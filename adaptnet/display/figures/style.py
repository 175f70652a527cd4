"""What all figures share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#F0E442")


def decibels(values: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.asarray(values, float))


def literal(text: object) -> str:
    """Users' text, safe from being typeset as mathematics."""
    return str(text).replace("$", r"\$")


def new_figure(width: float = 7, height: float = 4.2, dpi: int = 150) -> Figure:
    """One to save. Pyplot does not know of it, so it needs no screen and no closing."""
    return Figure(figsize=(width, height), dpi=dpi, layout="constrained")


def new_axes() -> Axes:
    """To show, in a window or a notebook."""
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
