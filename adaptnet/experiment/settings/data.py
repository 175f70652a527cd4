"""The [data] section: users' own rows in place of synthetic data."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_serializer, field_validator, model_validator

from adaptnet.agents.costs.custom import Cost
from adaptnet.agents.costs.protocol import AgentCosts, Task
from adaptnet.agents.costs.table import Rows
from adaptnet.errors import InputError
from adaptnet.experiment.datasets import splits
from adaptnet.experiment.datasets.dataset import Dataset, Part, prepare
from adaptnet.experiment.datasets.examples import Choice, Examples, joined, pick_examples
from adaptnet.experiment.datasets.reading import Source, from_python, read_tables
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.cost import KINDS, Torch, cost_on_rows, is_model, target_of
from adaptnet.io.contents import reading
from adaptnet.io.values import Flag, Separator, Whole, generator
from adaptnet.topology.graph import Graph

MOST_FEATURES = 2000
MOST_FOR_A_MODEL = 1_000_000
IN_MEMORY = "<a table from Python>"


class Data(Settings):
    """A table of examples: a `file`, or from Python a DataFrame or an array.

    `target` is a column, by name or by number from 1, and by default the last. From Python it may be the
    values themselves. `features` are by default all other numeric columns. Each value of a `one_hot` column,
    or of a feature that is text, becomes a feature. Rows that lack a value are dropped.
    """

    section: ClassVar[str] = "data"

    file: Path | None = None
    table: Any = None
    target: Any = None
    features: list[str | int] | None = None
    one_hot: list[str | int] = Field(default_factory=list)
    missing: list[str | int | float] = Field(default_factory=list)
    header: Flag | None = None
    decimal: Literal[".", ","] | None = None
    separator: Separator | None = None
    sheet: str | None = None
    split: Any = "iid"
    order: Literal["random", "file"] = "random"
    held_out: Annotated[float, Field(ge=0, lt=1)] | Path = 0.0  # a share of the rows, or a file of others
    batch: Whole = Field(1, ge=1, le=100_000)
    standardise: Flag = True
    intercept: Flag = True
    score_every: Whole | None = Field(None, ge=1)  # rounds

    def __init__(self, /, source: Any = None, target: Any = None, **values: Any) -> None:
        key = "file" if isinstance(source, str | Path) else "table"
        super().__init__(
            **values,
            **{name: one for name, one in {key: source, "target": target}.items() if one is not None},
        )

    @field_validator("missing", "features", "one_hot", mode="before")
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

    def read(self, cost: Any) -> list[Part]:
        """The training rows' table, and any of held-out rows."""
        kind = target_of(cost)
        if not is_model(cost):
            _require_plain(cost)
        elif self.order == "file":
            raise InputError('data.order = "file" is for least squares and the logistic cost. Remove it.')
        if isinstance(self.table, str):
            raise InputError("data.table came from Python and was not stored. Give the experiment again.")
        is_column = isinstance(self.target, str | int | None)
        files = [path for path in (self.file, self.held_out) if isinstance(path, Path)]
        if isinstance(self.held_out, Path) and not self.held_out.is_file():
            raise InputError(
                f"data.held_out = {str(self.held_out)!r}: there is no such file. Give one, or a share."
            )
        with reading(self._source + "".join(f", with {path.name}" for path in files[1:])):
            sources = read_tables(files, self.header, self.separator, self.sheet) if files else []
        with reading(self._source):
            if not self.file:
                sources.insert(
                    0, Source(from_python(self.table, None if is_column else self.target), "a table")
                )
            choice = Choice(
                target=self.target if is_column else None,
                features=self.features,
                one_hot=self.one_hot,
                site=self.site_column,
                missing=self.missing,
                decimal=self.decimal,
                kind=kind,
                most_features=MOST_FOR_A_MODEL if is_model(cost) else MOST_FEATURES,
            )
            examples = pick_examples(sources[0].columns, choice)
        found = [(self.file, sources[0], examples)]
        if isinstance(self.held_out, Path):
            with reading(f"data.held_out = {str(self.held_out)!r}"):
                found.append(
                    (self.held_out, sources[1], self._like(examples, choice, sources[0], sources[1]))
                )
        return [Part(path, source.layout, source.titles, one) for path, source, one in found]

    def _like(self, training: Examples, choice: Choice, source: Source, other: Source) -> Examples:
        """The same features and target, from another table."""
        if "1" in source.columns and len(other.columns) != len(
            source.columns
        ):  # only their places tell them apart
            raise ValueError(
                f"it has {len(other.columns)} columns, and the training rows {len(source.columns)}"
            )
        same = choice._replace(target=training.target, features=[*training.columns], one_hot=[], site=None)
        return pick_examples(other.columns, same, like=training)

    def build(self, parts: list[Part], cost: Any, graph: Graph, seed: int) -> tuple[Dataset, AgentCosts]:
        examples = joined([part.examples for part in parts])
        count = len(parts[0].examples.y)
        if isinstance(self.held_out, Path):
            is_held_out = np.arange(len(examples.y)) >= count
        else:
            share = min(round(self.held_out * count), count - 1)
            is_held_out = generator(seed, "data.held_out").permutation(count) < share
        training = np.flatnonzero(~is_held_out)
        with reading(self._source):
            _require_every_class(examples, training)
            owner, note = self._owners(examples, graph, generator(seed, "data.split"), training)
            counts = np.bincount(owner, minlength=graph.agents)
            if not counts.all():
                raise ValueError(
                    f"agent {graph.labels[counts.argmin()].item()!r} would get none of the {len(training):,} "
                    f"training rows. Use fewer than {graph.agents:,} agents, or hold out fewer rows"
                )
        order = training[np.argsort(owner, kind="stable")]
        dataset = prepare(
            examples,
            is_held_out,
            order,
            self.standardise,
            self.intercept,
            is_linear=not isinstance(cost, Torch),
        )
        X = dataset.rows(order)
        # A column of zeros keeps its weight at zero under any ridge, and one spares it a singular Hessian.
        rho = 0.0 if isinstance(cost, Cost) else cost.rho
        ridge = np.where(X.any(axis=0), rho, rho or 1.0)
        ridge[len(examples.features) :] = 0  # the intercept is free
        starts = np.r_[0, np.cumsum(counts)]
        rows = Rows(
            X,
            examples.y[order],
            starts,
            counts / counts.mean(),
            ridge,
            target_of(cost) == "two classes",
            self.batch,
            self.order == "file",
        )
        return replace(dataset, parts=[parts[0]._replace(note=note), *parts[1:]]), cost_on_rows(
            cost, rows, Task(examples.shape, len(examples.classes or ())), seed
        )

    def _owners(
        self, examples: Examples, graph: Graph, rng: np.random.Generator, training: np.ndarray
    ) -> tuple[np.ndarray, str | None]:
        """Each training row's agent, and a note on anything that a user should know of that."""
        if examples.sites is not None:
            names = [{str(id): k for k, id in enumerate(graph.labels.tolist())}, graph.by_label()]
            owner, is_by_name = splits.by_site(examples.sites, names, graph.agents, self.site_column)
            return owner[
                training
            ], f"its sites go to the agents {'by name' if is_by_name else 'in sorted order'}"
        y = examples.y[training]
        if isinstance(self.split, dict):
            return splits.dirichlet(
                y, graph.agents, rng, self.split["dirichlet"], bool(examples.classes)
            ), None
        return (splits.iid if self.split == "iid" else splits.by_target)(y, graph.agents, rng), None

    @property
    def _source(self) -> str:
        return f"data.file = {str(self.file)!r}" if self.file else "data.table"


def _require_plain(cost: Any) -> None:
    """With data, a cost has only its kind and its ridge."""
    for key, value in vars(cost).items():
        if key != "rho" and value != KINDS[cost.kind].model_fields[key].default:
            raise InputError(
                f"cost.{key} describes synthetic data, but [data] is given. Remove one of the two."
            )


def _require_every_class(examples: Examples, training: np.ndarray) -> None:
    seen = np.maximum(examples.y[training], 0)
    if lacking := [name for number, name in enumerate(examples.classes or ()) if number not in seen]:
        raise ValueError(
            f"no training row has the class {lacking[0]!r}, since all its rows are held out. Hold out fewer"
        )
