"""The [data] section: users' own rows in place of synthetic data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import Field, StrictBool, field_serializer, field_validator, model_validator

from adaptnet.agents.costs.rows import Rows
from adaptnet.datasets import splits
from adaptnet.datasets.dataset import Dataset, prepare
from adaptnet.datasets.examples import Examples, pick_examples
from adaptnet.datasets.reading import from_python, read_columns
from adaptnet.errors import InputError
from adaptnet.settings.base import Settings
from adaptnet.settings.cost import LeastSquares, Logistic
from adaptnet.settings.values import Whole, generator
from adaptnet.topology.graph import Graph

MOST_FEATURES = 2000
IN_MEMORY = "<a table from Python>"


class Data(Settings):
    """A table of examples: a `file`, or from Python a DataFrame or an array.

    `target` is a column, by name or by number from 1, and by default the last. From Python it may be the
    values themselves. `features` are by default all other numeric columns. Rows that lack a value are dropped.
    """

    section: ClassVar[str] = "data"

    file: Path | None = None
    table: Any = None
    target: Any = None
    features: list[str | int] | None = None
    missing: list[str | int | float] = Field(default_factory=list)
    header: StrictBool | None = None
    decimal: Literal[".", ","] | None = None
    split: Any = "iid"
    held_out: float = Field(0.0, ge=0, lt=1)
    batch: Whole = Field(1, ge=1, le=100_000)
    standardise: StrictBool = True
    intercept: StrictBool = True

    def __init__(self, /, source: Any = None, target: Any = None, **values: Any) -> None:
        key = "file" if isinstance(source, str | Path) else "table"
        super().__init__(
            **values,
            **{name: one for name, one in {key: source, "target": target}.items() if one is not None},
        )

    @field_validator("missing", "features", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("split")
    @classmethod
    def _check_split(cls, value: Any) -> Any:
        match value:
            case "iid" | "sorted":
                return value
            case {"column": str() | int()} if len(value) == 1:
                return value
            case {"dirichlet": float() | int() as alpha} if len(value) == 1 and 0 < alpha < np.inf:
                return value
        raise ValueError('give "iid", "sorted", { dirichlet = 0.1 } or { column = "station" }')

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.file is None) == (self.table is None):
            raise InputError('data needs one source. Give file = "table.csv" or, from Python, a table.')
        if self.file and not isinstance(self.target, str | int | None):
            raise InputError("data.target must be the name or the number of one of the file's columns.")
        return self

    @field_serializer("table", "target")
    def _without_arrays(self, value: Any) -> Any:
        return value if isinstance(value, str | int | None) else IN_MEMORY

    @property
    def site_column(self) -> str | int | None:
        return self.split.get("column") if isinstance(self.split, dict) else None

    def read(self, cost: Any) -> Examples:
        _require_plain(cost)
        if isinstance(self.table, str):
            raise InputError("data.table came from Python and was not stored. Give the experiment again.")
        with self._named():
            is_column = isinstance(self.target, str | int | None)
            if self.file:
                columns = read_columns(self.file, self.header)
            else:
                columns = from_python(self.table, None if is_column else self.target)
            choice = (
                self.target if is_column else None,
                self.features,
                self.site_column,
                self.missing,
                self.decimal,
            )
            examples = pick_examples(columns, *choice, is_classification=isinstance(cost, Logistic))
            if (count := len(examples.features)) > MOST_FEATURES:
                raise ValueError(
                    f"it has {count:,} features, and the limit is {MOST_FEATURES:,}. Set data.features"
                )
        return examples

    def build(self, examples: Examples, cost: Any, graph: Graph, seed: int) -> tuple[Dataset, Rows]:
        count = len(examples.y)
        is_held_out = generator(seed, "data.held_out").permutation(count) < min(
            round(self.held_out * count), count - 1
        )
        training = np.flatnonzero(~is_held_out)
        with self._named():
            owner = self._owners(examples, graph, generator(seed, "data.split"), training)
            counts = np.bincount(owner, minlength=graph.agents)
            if not counts.all():
                raise ValueError(
                    f"agent {graph.labels[counts.argmin()].item()!r} would get none of the {len(training):,} "
                    f"training rows. Use fewer than {graph.agents:,} agents, or hold out fewer rows"
                )
        order = training[np.argsort(owner, kind="stable")]
        dataset = prepare(examples, is_held_out, order, self.standardise, self.intercept)
        X = dataset.rows(order)
        # A column of zeros keeps its weight at zero under any ridge, and one spares it a singular Hessian.
        ridge = np.where(X.any(axis=0), cost.rho, cost.rho or 1.0)
        ridge[len(examples.features) :] = 0  # the intercept is free
        starts = np.r_[0, np.cumsum(counts)]
        return dataset, Rows(
            X, examples.y[order], starts, counts / counts.mean(), ridge, bool(examples.classes), self.batch
        )

    def _owners(
        self, examples: Examples, graph: Graph, rng: np.random.Generator, training: np.ndarray
    ) -> np.ndarray:
        if examples.sites is not None:
            return splits.by_site(examples.sites, graph.labels, self.site_column)[training]
        if isinstance(self.split, dict):
            return splits.dirichlet(examples.y[training], graph.agents, rng, self.split["dirichlet"])
        return (splits.iid if self.split == "iid" else splits.by_target)(
            examples.y[training], graph.agents, rng
        )

    @contextmanager
    def _named(self) -> Iterator[None]:
        source = f"data.file = {str(self.file)!r}" if self.file else "data.table"
        try:
            yield
        except FileNotFoundError:
            raise InputError(
                f"{source}: there is no such file. Its path is relative to the experiment file."
            ) from None
        except UnicodeDecodeError:
            raise InputError(f"{source}: it is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, ValueError, EOFError, BadZipFile) as error:
            raise InputError(
                f"{source}: {str(error).rstrip('.')}{'.' * (not str(error).endswith('?'))}"
            ) from None


def _require_plain(cost: Any) -> None:
    """With data, a cost has only its kind and its ridge."""
    if not isinstance(cost, LeastSquares | Logistic):
        raise InputError(
            "A custom cost draws its own data. Remove [data], or use least squares or the logistic cost."
        )
    for (key, value), (_, default) in zip(cost, cost.model_construct()):
        if key != "rho" and value != default:
            raise InputError(
                f"cost.{key} describes synthetic data, but [data] is given. Remove one of the two."
            )
