"""Picks the features and the target from named columns, and drops the rows that lack any."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.costs.protocol import Target
from adaptnet.errors import suggest
from adaptnet.experiment.datasets.cells import as_numbers, decimal_mark, is_missing, is_numeric
from adaptnet.experiment.datasets.reading import ARRAYS, Columns
from adaptnet.io.tables import almost_alike

DATE = re.compile(r"(?i)(?<![a-z])(date|datetime|timestamp)(?![a-z])")
MOST_CLASSES = 10_000
SERIAL_DAYS = (18_000, 73_000)  # as spreadsheets count the days of 1950 to 2099


@dataclass(frozen=True)
class Examples:
    X: np.ndarray  # (row, feature)
    y: np.ndarray  # (row,): numbers or classes, as a Target has them
    features: list[str]
    target: str
    classes: list[str] | None
    sites: np.ndarray | None  # (row,): the values of the column that splits the rows
    ignored: list[str]  # columns that were left out without being asked
    unused: list[str]  # those, and the ones that were not asked for
    is_complete: np.ndarray  # for each row of the table; the others were dropped
    shape: tuple[int, ...]  # of one example
    columns: list[str]  # that the features come from
    categories: dict[str, list[str]]  # of the one-hot columns


class Choice(NamedTuple):
    """Columns go by name or by number. See the [data] section."""

    target: str | int | None
    features: list[str | int] | None
    one_hot: list[str | int]
    site: str | int | None
    missing: list[Any]
    decimal: str | None
    kind: Target
    most_features: int


def pick_examples(columns: Columns, choice: Choice, like: Examples | None = None) -> Examples:
    """`like` are the training rows, if these must have their classes and their categories."""
    missing = choice.missing
    label = list(columns)[-1] if choice.target is None else _find(columns, choice.target, "target")
    by = None if choice.site is None else _find(columns, choice.site, "split.column")
    names, ignored = _feature_columns(columns, choice, label, by)
    coded = [_find(columns, one, "one_hot") for one in choice.one_hot]
    coded += like.categories if like else [name for name in names if not is_numeric(columns[name], missing)]
    mark = choice.decimal or decimal_mark({name: columns[name] for name in (*names, label)})

    def typed(name: str) -> np.ndarray:
        column = columns[name]
        return as_numbers(name, column, mark, missing) if is_numeric(column, missing) else column

    values = {
        name: typed(name) if name in coded else _numbers(name, columns[name], mark, missing) for name in names
    }
    y = typed(label)
    if choice.features is None:
        _refuse_dates({name: values[name] for name in names if name not in coded})
    sites = None if by is None else typed(by)
    cells = values | {label: y} | ({by: sites} if by and sites is not None else {})
    lacking = {
        name: is_missing(column, missing).reshape(len(y), -1).any(axis=1) for name, column in cells.items()
    }
    keep = ~np.any(list(lacking.values()), axis=0)
    if not keep.any():
        worst = max(lacking, key=lambda name: lacking[name].sum())
        raise ValueError(
            f"no row is complete, and column {worst!r} lacks the most. Leave it out of data.features"
        )
    if keep[-1] and ARRAYS not in names:
        _refuse_sums([values[name] for name in names if name not in coded])
    X, features, categories = _features({name: values[name][keep] for name in names}, coded, choice, like)
    shape = columns[ARRAYS].shape[1:] if ARRAYS in names else (len(features),)
    if like and shape != like.shape:
        raise ValueError(
            f"its examples have the shape {shape}, and the training rows' {like.shape}. Make them equal"
        )
    y, classes = _target(label, y[keep], choice.kind, like.classes if like else None)
    unused = [name for name in columns if name not in (*names, label, by)]
    sites = None if sites is None else sites[keep]
    return Examples(X, y, features, label, classes, sites, ignored, unused, keep, shape, names, categories)


def _feature_columns(
    columns: Columns, choice: Choice, label: str, by: str | None
) -> tuple[list[str], list[str]]:
    """And those that are left out without being asked."""
    one_hot = [_find(columns, one, "one_hot") for one in choice.one_hot]
    others = []
    if choice.features is None:
        others = [name for name in columns if name not in (label, by)]
        # A first column without a name is the index that pandas and R write.
        names = [name for name in others if is_numeric(columns[name], choice.missing) and name != "unnamed 1"]
        names = [name for name in names if not is_missing(columns[name], choice.missing).all()]
    else:
        names = [_find(columns, one, "features") for one in choice.features]
    names = list(dict.fromkeys(names + one_hot))
    if label in names or not names:
        raise ValueError(
            f"the features must be columns other than the target, {label!r}, and numeric unless they are listed. "
            "Set data.features"
        )
    return names, [name for name in others if name not in names]


def _numbers(name: str, column: np.ndarray, mark: str, missing: list[Any]) -> np.ndarray:
    return as_numbers(name, column.astype(float) if name == ARRAYS else column, mark, missing)


def _features(
    values: Columns, coded: list[str], choice: Choice, like: Examples | None
) -> tuple[np.ndarray, list[str], dict[str, list[str]]]:
    """X, its columns' names, and the categories. One that the training rows lack is zero in every column."""
    numbered = {
        name: _numbered(values[name], like.categories[name] if like else None)
        for name in values
        if name in coded
    }
    categories = {name: names for name, (_, names) in numbered.items()}
    for name, names in categories.items():
        if twins := almost_alike(names):
            raise ValueError(
                f"column {name!r} holds both {twins[0]!r} and {twins[1]!r}. Spell them alike, or rename one"
            )
    widths = {
        name: len(categories[name]) if name in coded else column[0].size for name, column in values.items()
    }
    if (count := sum(widths.values())) > choice.most_features:
        widest = max(widths, key=widths.__getitem__)
        cause = f", {widths[widest]:,} of them from {widest!r}" if widest in coded else ""
        raise ValueError(
            f"it has {count:,} features{cause}, and the limit is {choice.most_features:,}. Set data.features"
        )
    blocks, features = [], []
    for name, column in values.items():
        if name in coded:
            blocks.append(numbered[name][0][:, None] == np.arange(widths[name]))
            features += [f"{name} = {category}" for category in categories[name]]
        else:
            blocks.append(column.reshape(len(column), -1))
            features += map(str, range(1, widths[name] + 1)) if name == ARRAYS else [name]
    return np.concatenate(blocks, axis=1, dtype=float), features, categories


def _refuse_sums(columns: list[np.ndarray]) -> None:
    X = np.array(columns).T
    if (
        len(columns) > 1
        and len(X) > 3
        and X[-1].all()
        and np.allclose(X[-1], np.nansum(X[:-1], axis=0), rtol=1e-3)
    ):
        raise ValueError("its last row holds the sums of the others, so it is no example. Remove that row")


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


def _refuse_dates(columns: Columns) -> None:
    """Dates written as text are left out, so those that a spreadsheet turned into numbers must not slip in."""
    for name, values in columns.items():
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


def _numbered(column: np.ndarray, known: list[str] | None) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the values, in the order of numbers or of the alphabet. -1 if it is not `known`."""
    folded = column if column.dtype.kind == "f" else np.strings.lower(column)
    _, first, which = np.unique(folded, return_index=True, return_inverse=True)
    names = [f"{one:.15g}" if isinstance(one, float) else one for one in column[first].tolist()]
    if not known:
        return which, names
    places = {name.lower(): place for place, name in enumerate(known)}
    return np.array([places.get(name.lower(), -1) for name in names])[which], known


def _target(
    name: str, y: np.ndarray, kind: Target, known: list[str] | None
) -> tuple[np.ndarray, list[str] | None]:
    is_text = y.dtype.kind != "f"
    if kind == "number" and is_text:
        raise ValueError(
            f'the target {name!r} holds text such as {y[0]!r}. Set cost.kind = "logistic" or "softmax", or data.target'
        )
    if kind == "number" or (kind == "either" and not (is_text or known)):
        return y, None
    which, classes = _numbered(y, known)
    if (which < 0).any():
        (stranger,) = _numbered(y[which < 0][:1], None)[1]
        raise ValueError(
            f"{name!r} holds the class {stranger!r}, but the training rows have {classes[:20]}. Mend it"
        )
    listed = f"{', '.join(classes[:8])}{', ...' if len(classes) > 8 else ''}"
    if kind == "two classes" and len(classes) != 2:
        raise ValueError(
            f"the logistic cost needs two classes, but {name!r} has {len(classes)}: {listed}. "
            'Set cost.kind = "softmax", choose another data.target, or use least squares'
        )
    is_measured = not is_text and (y % 1 > 0).any() and len(classes) > 20
    if is_measured or not 2 <= len(classes) <= MOST_CLASSES:
        raise ValueError(
            f"the target should be one of 2 to {MOST_CLASSES:,} classes, but {name!r} has {len(classes):,} values: "
            f"{listed}. "
            'Choose another data.target or, for a number, least squares or cost.loss = "mse"'
        )
    return (2.0 * which - 1 if kind == "two classes" else 1.0 * which), classes
