"""Picks the features and the target from named columns, and drops the rows that lack any."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adaptnet.errors import suggest
from adaptnet.experiment.datasets.cells import as_numbers, decimal_mark, is_missing, is_numeric
from adaptnet.experiment.datasets.reading import Columns

DATE = re.compile(r"(?i)(?<![a-z])(date|datetime|timestamp)(?![a-z])")
SERIAL_DAYS = (18_000, 73_000)  # as spreadsheets count the days of 1950 to 2099


@dataclass(frozen=True)
class Examples:
    X: np.ndarray  # (row, feature)
    y: np.ndarray  # (row,): numbers, or -1 and +1 for the two classes
    features: list[str]
    target: str
    classes: list[str] | None  # what -1 and +1 stand for
    sites: np.ndarray | None  # (row,): the values of the column that splits the rows
    ignored: list[str]  # columns that were left out without being asked
    unused: list[str]  # those, and the ones that were not asked for
    is_complete: np.ndarray  # for each row of the table; the others were dropped


def pick_examples(
    columns: Columns,
    target: str | int | None,
    features: list[str | int] | None,
    site: str | int | None,
    missing: list[Any],
    decimal: str | None,
    is_classification: bool,
    classes: list[str] | None = None,
) -> Examples:
    """`classes` are given if other rows have already fixed them."""
    label = list(columns)[-1] if target is None else _find(columns, target, "target")
    by = None if site is None else _find(columns, site, "split.column")
    if features is None:
        others = [name for name in columns if name not in (label, by)]
        # A first column without a name is the index that pandas and R write.
        names = [name for name in others if is_numeric(columns[name], missing) and name != "unnamed 1"]
        names = [name for name in names if not is_missing(columns[name], missing).all()]
        ignored = [name for name in others if name not in names]
    else:
        names = list(dict.fromkeys(_find(columns, one, "features") for one in features))
        ignored = []
    if label in names or not names:
        raise ValueError(
            f"the features must be numeric columns other than the target, {label!r}. Set data.features"
        )
    mark = decimal or decimal_mark({name: columns[name] for name in (*names, label)})

    def typed(name: str) -> np.ndarray:
        column = columns[name]
        return as_numbers(name, column, mark, missing) if is_numeric(column, missing) else column

    X = np.array([as_numbers(name, columns[name], mark, missing) for name in names]).T
    y = typed(label)
    if features is None:
        _refuse_dates(names, X)
    sites = None if by is None else typed(by)
    lacking = dict(zip(names, np.isnan(X).T)) | {label: is_missing(y, missing)}
    if by and sites is not None:
        lacking[by] = is_missing(sites, missing)
    keep = ~np.any(list(lacking.values()), axis=0)
    if not keep.any():
        worst = max(lacking, key=lambda name: lacking[name].sum())
        raise ValueError(
            f"no row is complete, and column {worst!r} lacks the most. Leave it out of data.features"
        )
    if (
        keep[-1]
        and len(X) > 3
        and X[-1].all()
        and np.allclose(X[-1], np.nansum(X[:-1], axis=0), rtol=1e-3)
        and X.shape[1] > 1
    ):
        raise ValueError("its last row holds the sums of the others, so it is no example. Remove that row")
    y, classes = _two_classes(label, y[keep], classes) if is_classification else (y[keep], None)
    if y.dtype.kind != "f":
        raise ValueError(
            f'the target {label!r} holds text such as {y[0]!r}. Set cost.kind = "logistic", or data.target'
        )
    unused = [name for name in columns if name not in (*names, label, by)]
    return Examples(
        X[keep], y, names, label, classes, None if sites is None else sites[keep], ignored, unused, keep
    )


def joined(parts: list[Examples]) -> Examples:
    """The rows of all, with the names and the sites of the first."""
    arrays = {
        name: np.concatenate([getattr(one, name) for one in parts]) for name in ("X", "y", "is_complete")
    }
    return (
        replace(parts[0], X=arrays["X"], y=arrays["y"], is_complete=arrays["is_complete"])
        if parts[1:]
        else parts[0]
    )


def _refuse_dates(names: list[str], X: np.ndarray) -> None:
    """Dates written as text are left out, so those that a spreadsheet turned into numbers must not slip in."""
    for name, values in zip(names, X.T):
        if DATE.search(name) and SERIAL_DAYS[0] < np.nanmin(values) and np.nanmax(values) < SERIAL_DAYS[1]:
            raise ValueError(
                f"column {name!r} could hold a spreadsheet's dates. List data.features, with or without it"
            )


def _find(columns: Columns, wanted: str | int, setting: str) -> str:
    """By its name in any letter case or, failing that, by its number, counted from 1."""
    names = list(columns)
    text = " ".join(str(wanted).split())
    matches = [text] if text in columns else [name for name in names if name.casefold() == text.casefold()]
    if len(matches) == 1:
        return matches[0]
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return names[wanted - 1]
    raise ValueError(
        f"data.{setting} names {wanted!r}, which is not one of its columns. {suggest(text, names[:200]).rstrip('.')}"
    )


def _two_classes(name: str, y: np.ndarray, known: list[str] | None) -> tuple[np.ndarray, list[str]]:
    """The later of the two, in the order of numbers or of the alphabet, becomes +1."""
    values, first, which = np.unique(
        y if y.dtype.kind == "f" else np.strings.lower(y), return_index=True, return_inverse=True
    )
    classes = [f"{one:g}" if isinstance(one, float) else one for one in y[first].tolist()]
    if known:
        signs = {one.lower(): sign for one, sign in zip(known, (-1.0, 1.0))}
        if others := [one for one in classes if one.lower() not in signs]:
            raise ValueError(
                f"{name!r} holds the class {others[0]!r}, but the training rows have {known}. Mend it"
            )
        return np.array([signs[one.lower()] for one in classes])[which], known
    if len(values) != 2:
        raise ValueError(
            f"the logistic cost needs two classes, but {name!r} has {len(values)}: {', '.join(classes[:8])}"
            f"{', ...' if len(values) > 8 else ''}. Keep two, choose another data.target, or use least squares"
        )
    return 2.0 * which - 1, classes
