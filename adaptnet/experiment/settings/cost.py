"""The [cost] section: what the agents are trying to learn."""

import inspect
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, field_serializer, field_validator

from adaptnet.agents.checks import require_pure_cost
from adaptnet.agents.costs.custom import Cost, CustomCosts
from adaptnet.agents.costs.custom_on_rows import CustomOnRows
from adaptnet.agents.costs.least_squares import LeastSquaresOptions
from adaptnet.agents.costs.logistic import LogisticOptions
from adaptnet.agents.costs.protocol import (
    MOST_IN_A_MODEL,
    MOST_PARAMETERS,
    AgentCosts,
    CostOptions,
    Target,
    Task,
)
from adaptnet.agents.costs.softmax import SoftmaxOptions
from adaptnet.agents.costs.table import Rows
from adaptnet.agents.costs.torch_options import TorchOptions
from adaptnet.errors import InputError, require, suggest
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.user_code import (
    FROM_PYTHON,
    construct,
    find_callable,
    find_class,
    options_of,
    reference_to,
)
from adaptnet.io.values import Whole
from adaptnet.topology.graph import Graph


class Jump(Settings):
    """In this round every agent's model moves by `size`, in one random direction."""

    section: ClassVar[str] = "cost.jump"

    round: Whole = Field(ge=1, lt=2**62)
    size: float = Field(1.0, gt=0, lt=1e50)


class Regressors(Settings):
    """Each row is a tapped delay line of the signal x_i = ar x_(i-1) + noise."""

    section: ClassVar[str] = "cost.regressors"

    ar: float = Field(ge=-0.9999, le=0.9999)


class Impulses(Settings):
    """With this chance, a measurement gets further noise of this variance."""

    section: ClassVar[str] = "cost.impulses"

    chance: float = Field(ge=0, le=1)
    variance: float = Field(ge=0, lt=1e50)


class CostSettings(Settings):
    section: ClassVar[str] = "cost"


# Each class from here to KINDS is a `kind` of the experiment file.


class LeastSquares(LeastSquaresOptions, CostSettings):
    jump: Jump | None = None
    regressors: Regressors | None = None
    impulses: Impulses | None = None


class Logistic(LogisticOptions, CostSettings): ...


class Softmax(SoftmaxOptions, CostSettings): ...


class Torch(TorchOptions, CostSettings):
    def __init__(self, /, module: Any = None, **values: Any) -> None:
        super().__init__(**values, **({} if module is None else {"module": module}))

    def on_rows(self, rows: Rows, task: Task, seed: int) -> AgentCosts:
        from adaptnet.experiment.settings.torch_cost import torch_costs

        return torch_costs(self, rows, task, seed)

    @field_validator("module", "loss")
    @classmethod
    def _load_now(cls, value: Any, info: Any) -> Any:
        """While it is known whether the settings are trusted to name code."""
        is_reference = isinstance(value, str) and (
            ":" in value or info.field_name == "module" or value == FROM_PYTHON
        )
        return (
            find_callable(value, f"cost.{info.field_name}") if is_reference and find_spec("torch") else value
        )

    @field_serializer("module", "loss")
    def _by_name(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        is_named = (inspect.isclass(value) or inspect.isfunction(value)) and "<" not in value.__qualname__
        return reference_to(value) if is_named else FROM_PYTHON


KINDS = {section.model_fields["kind"].default: section for section in CostSettings.__subclasses__()}
TARGETS: dict[bool | None, Target] = {True: "classes", False: "number", None: "either"}


def make_cost(value: Any) -> Any:
    """One of the KINDS, or a user's own Cost."""
    if isinstance(value, CostSettings | Cost):
        return value
    if not isinstance(value, dict):
        raise ValueError("give a [cost] table, or a cost such as adaptnet.LeastSquares()")
    kind = str(value.get("kind", "least-squares"))
    if ":" in kind:
        options = {key: one for key, one in value.items() if key != "kind"}
        return construct(find_class(kind, Cost, "cost.kind"), options, "cost")
    if kind not in KINDS:
        raise InputError(f"cost.kind = {kind!r} is not a cost. {suggest(kind, KINDS)}")
    return KINDS[kind](**value)


def build_cost(cost: CostOptions | Cost, graph: Graph, seed: int) -> AgentCosts:
    if isinstance(cost, CostOptions):
        return cost.build(graph.agents, graph.groups, seed)
    dim = getattr(cost, "dim", None)
    _require_dim(cost, dim, MOST_PARAMETERS)
    costs = CustomCosts(cost, graph.agents)
    require_pure_cost(costs, graph.agents)
    return costs


def target_of(cost: CostOptions | Cost) -> Target:
    """What the cost takes the target of a table for."""
    if isinstance(cost, Torch):
        from adaptnet.experiment.settings.torch_cost import classifies

        return TARGETS[classifies(cost)]
    if isinstance(cost, Cost):
        return TARGETS[cost.classifies]
    if not cost.on_table:
        raise InputError("This cost draws its own data. Remove [data], or use another cost.")
    return cost.on_table


def is_model(cost: CostOptions | Cost) -> bool:
    """On a table."""
    return isinstance(cost, Cost) or cost.is_model


def cost_on_rows(cost: CostOptions | Cost, rows: Rows, task: Task, seed: int) -> AgentCosts:
    if isinstance(cost, CostOptions):
        built = cost.on_rows(rows, task, seed)
        if built.dim > MOST_IN_A_MODEL:
            raise InputError(
                f"The model has {built.dim:,} parameters, and the limit is {MOST_IN_A_MODEL:,}. Use fewer."
            )
        return built
    dim = getattr(cost, "dim", rows.dim * (task.classes if task.classes > 2 else 1))
    _require_dim(cost, dim, MOST_IN_A_MODEL)
    costs = CustomOnRows(cost, len(rows.share), rows, task.classes, dim)
    require_pure_cost(costs, costs.agents)
    costs.scores(np.zeros((1, dim)), rows.X[:3], rows.y[:3])  # which refuses predictions of the wrong shape
    return costs


def _require_dim(cost: Cost, dim: Any, most: int) -> None:
    name = type(cost).__name__
    require(
        type(dim) is int and 1 <= dim <= most,
        f"{name}.dim",
        dim,
        f"Set it to the number of parameters, up to {most:,}.",
    )
    is_vector = cost.minimiser is None or np.shape(cost.minimiser) == (dim,)
    require(
        is_vector, f"{name}.minimiser", cost.minimiser, f"Give {dim} numbers, or None to have it estimated."
    )


def describe_cost(cost: Cost) -> dict[str, Any]:
    return {"kind": reference_to(type(cost)), **options_of(cost)}
