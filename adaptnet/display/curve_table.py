"""A run's curves as one wide table, in the form that pgfplots, MATLAB and R all read."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import xarray as xr

MOST_ROWS = 10_000  # and those of the curves that are sampled


def curve_rows(data: "xr.Dataset") -> Iterator[list[str]]:
    """A header, and a row for each round. A column is one strategy's curve, and NaN where that has no value."""
    curves = [one for one in data.data_vars.values() if one.ndim == 2 and str(one.dims[1]).endswith("round")]
    rounds = _rounds(curves)
    columns = {"round": rounds}
    for i, name in enumerate(_plain(data.strategy.values.tolist())):
        for curve in curves:
            if curve[i].notnull().any():
                columns[f"{name}_{curve.name}"] = curve[i].reindex({curve.dims[1]: rounds}).values
    yield list(columns)
    for row in zip(*(column.tolist() for column in columns.values())):
        yield [repr(value).replace("nan", "NaN").replace("inf", "Inf") for value in row]


def _rounds(curves: "list[xr.DataArray]") -> np.ndarray:
    kept = [np.empty(0, int)]
    for curve in curves:
        own = curve[curve.dims[1]].values
        kept.append(own[:: -max(1, -(-len(own) // MOST_ROWS))])  # from the last, which is always kept
    return np.unique(np.concatenate(kept))


def _plain(labels: list[str]) -> list[str]:
    """Without what would need quoting. Any that then read alike are numbered."""
    names = [re.sub(r"\W+", "_", label).strip("_") or "strategy" for label in labels]
    return [name if names.count(name) == 1 else f"{name}_{i + 1}" for i, name in enumerate(names)]
