"""The [cost] section: what the agents are trying to learn."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from adaptnet.agents.checks import require_pure_cost
from adaptnet.agents.costs.custom import Cost, CustomCosts
from adaptnet.agents.costs.least_squares import LeastSquaresOptions
from adaptnet.agents.costs.logistic import LogisticOptions
from adaptnet.agents.costs.protocol import MOST_PARAMETERS, AgentCosts, CostOptions
from adaptnet.errors import InputError, require, suggest
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.user_code import construct, find_class, options_of, reference_to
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


KINDS = {section.model_fields["kind"].default: section for section in CostSettings.__subclasses__()}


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
    name = type(cost).__name__
    dim = getattr(cost, "dim", None)
    require(
        type(dim) is int and 1 <= dim <= MOST_PARAMETERS,
        f"{name}.dim",
        dim,
        "Set it to the number of parameters.",
    )
    is_vector = cost.minimiser is None or np.shape(cost.minimiser) == (dim,)
    require(
        is_vector, f"{name}.minimiser", cost.minimiser, f"Give {dim} numbers, or None to have it estimated."
    )
    require_pure_cost(cost, graph.agents)
    return CustomCosts(cost, graph.agents)


def describe_cost(cost: Cost) -> dict[str, Any]:
    return {"kind": reference_to(type(cost)), **options_of(cost)}
