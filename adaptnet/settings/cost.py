"""The [cost] section: what the agents are trying to learn."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool, ValidationInfo, field_validator, model_validator

from adaptnet.agents.checks import require_pure_cost
from adaptnet.agents.costs.batch import Batch, dependent_features
from adaptnet.agents.costs.custom import Cost, CustomCosts
from adaptnet.agents.costs.drift import Motion
from adaptnet.agents.costs.least_squares import Regression
from adaptnet.agents.costs.logistic import TwoClasses
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.costs.rows import Rows
from adaptnet.errors import InputError, require, suggest
from adaptnet.settings.base import Settings
from adaptnet.settings.user_code import construct, find_class, options_of, reference_to
from adaptnet.settings.values import (
    NonNegativePerAgent,
    PositivePerAgent,
    Whole,
    generator,
    numbers,
    per_agent,
    plain,
)
from adaptnet.topology.graph import Graph

Dimension = Annotated[Whole, Field(ge=1, le=10_000)]


class Jump(Settings):
    """In this round every agent's model moves by `size`, in one random direction."""

    section: ClassVar[str] = "cost.jump"

    round: Whole = Field(ge=1, lt=2**62)
    size: float = Field(1.0, gt=0, lt=1e50)


class LeastSquares(Settings):
    """Streaming least squares: in every round, agent k measures d = u w°_k + v.

    The row u is Gaussian with covariance `regressor_covariance` (one matrix, or one per agent), or
    `regressor_power` times the identity. `model` is w°: one vector, or one per agent; by default it is
    random, of unit norm. `group_models` gives one to each of the network's groups instead.
    `dim` follows from these if they are given, and is 10 otherwise.
    """

    section: ClassVar[str] = "cost"

    kind: Literal["least-squares"] = "least-squares"
    dim: Dimension | None = None
    complex: StrictBool = False
    noise_variance: NonNegativePerAgent = 0.01
    regressor_power: PositivePerAgent = 1.0
    regressor_covariance: Any = None
    model: Any = None
    group_models: Any = None
    drift: float = Field(0.0, ge=0, lt=1e50)  # the variance of a random walk's step, per entry and round
    jump: Jump | None = None
    rho: float = Field(0.0, ge=0)  # with data: the cost holds (rho/2) |w|^2

    @field_validator("model", "group_models")
    @classmethod
    def _check_model(cls, value: Any, info: ValidationInfo) -> Any:
        is_by_group = info.field_name == "group_models"
        if value is None or (is_by_group and isinstance(value, str) and value == "random"):
            return value
        mend = (
            'give "random", or one vector per group' if is_by_group else "give one vector, or one per agent"
        )
        mend += ", all of the same length"
        model = numbers(value, mend, complex)
        if model.ndim not in (1 + is_by_group, 2):
            raise ValueError(mend)
        return plain(model)

    @field_validator("regressor_covariance")
    @classmethod
    def _check_covariance(cls, value: Any) -> Any:
        if value is None:
            return None
        mend = "give one square matrix, or a list with one per agent"
        R = numbers(value, mend, complex)
        if R.ndim not in (2, 3) or R.shape[-1] != R.shape[-2]:
            raise ValueError(mend)
        for k, matrix in enumerate(R.reshape(-1, *R.shape[-2:])):
            which = "it" if R.ndim == 2 else f"matrix {k}"
            if abs(matrix - matrix.conj().T).max() > 1e-9 * abs(matrix).max():
                raise ValueError(f"{which} is not symmetric (Hermitian, if complex). Make it so")
            smallest, *_, largest = np.linalg.eigvalsh(matrix)[[0, -1]]
            if smallest <= 1e-14 * abs(largest):
                raise ValueError(
                    f"{which} is not positive definite: its smallest eigenvalue is {smallest:.3g}. "
                    "Raise its diagonal"
                )
        return plain((R + R.conj().swapaxes(-1, -2)) / 2)

    @model_validator(mode="after")
    def _check_together(self) -> "LeastSquares":
        if self.regressor_covariance is not None and self.regressor_power != 1:
            raise InputError("cost.regressor_power and cost.regressor_covariance are both given. Keep one.")
        if self.model and self.group_models:
            raise InputError("cost.model and cost.group_models are both given. Keep one.")
        for key in ("model", "group_models", "regressor_covariance"):
            if (value := getattr(self, key)) in (None, "random"):
                continue
            array = np.array(value, complex)
            if array.shape[-1] != self.size:
                raise InputError(
                    f"cost.{key} has dimension {array.shape[-1]}, but cost.dim is {self.size}. Make them equal."
                )
            if array.imag.any() and not self.complex:
                raise InputError(f"cost.{key} has complex entries. Set cost.complex = true, or make it real.")
        return self

    @property
    def size(self) -> int:
        """M, the number of parameters."""
        given = (
            self.model or self.regressor_covariance or (self.group_models != "random" and self.group_models)
        )
        return self.dim or (np.shape(given)[-1] if given else 10)

    def build(self, graph: Graph, seed: int) -> Regression:
        require(
            not self.rho, "cost.rho", self.rho, "Least squares takes a ridge only with [data]. Remove it."
        )
        agents = graph.agents
        noise_variance = per_agent(self.noise_variance, agents, seed, "cost.noise_variance")
        power = per_agent(self.regressor_power, agents, seed, "cost.regressor_power")
        if self.group_models:
            model = self._by_group(graph, seed)
        elif self.model is None:
            model = unit_vector(self.size, self.complex, generator(seed, "cost.model"))
        else:
            model = self._stack("model", 1, agents)
        shape = None if self.regressor_covariance is None else self._stack("regressor_covariance", 2, agents)
        return Regression(
            np.broadcast_to(model, (agents, self.size)), noise_variance, power, shape, self._motion(seed)
        )

    def _motion(self, seed: int) -> Motion | None:
        if self.jump:
            direction = unit_vector(self.size, self.complex, generator(seed, "cost.jump"))
            return Motion(self.drift, self.jump.round - 1, self.jump.size * direction)
        return Motion(self.drift, -1, np.zeros(self.size)) if self.drift else None

    def _by_group(self, graph: Graph, seed: int) -> np.ndarray:
        if graph.groups is None:
            raise InputError('cost.group_models needs groups. Set network.groups, such as to "communities".')
        count, rng = len(graph.group_names), generator(seed, "cost.group_models")
        if self.group_models == "random":
            return np.array([unit_vector(self.size, self.complex, rng) for _ in range(count)])[graph.groups]
        return self._stack("group_models", 1, count, "groups")[graph.groups]

    def _stack(self, key: str, ndim: int, count: int, owners: str = "agents") -> np.ndarray:
        """The setting with a first axis of one, if the agents share it, or of one per agent."""
        array = np.array(getattr(self, key), complex, ndmin=ndim + 1)
        if np.ndim(getattr(self, key)) > ndim and len(array) != count:
            raise InputError(
                f"cost.{key} lists {len(array)} values, but there are {count} {owners}. "
                f"Give a list of {count}."
            )
        return array if self.complex else array.real.copy()


class Logistic(Settings):
    """Regularised logistic regression (eq. 11.205) on two Gaussian classes, equally likely.

    The class means are `separation` apart, in a random direction. Within a class each feature has variance
    `feature_power`. The cost holds (rho/2) |w|^2.
    """

    section: ClassVar[str] = "cost"

    kind: Literal["logistic"] = "logistic"
    dim: Dimension = 10
    rho: float = Field(0.1, ge=0)
    separation: float = Field(2.0, gt=0)
    feature_power: float = Field(1.0, gt=0)

    def build(self, graph: Graph, seed: int) -> TwoClasses:
        if self.separation > 20 * math.sqrt(self.feature_power):
            raise InputError(
                f"cost.separation = {self.separation:g} is over 20 standard deviations, so the classes never "
                "overlap. Lower it, or raise cost.feature_power."
            )
        direction = unit_vector(self.dim, False, generator(seed, "cost.model"))
        return TwoClasses(self.separation / 2 * direction, self.feature_power, self.rho)


KINDS: dict[str, type[Settings]] = {"least-squares": LeastSquares, "logistic": Logistic}


def make_cost(value: Any) -> Any:
    if isinstance(value, LeastSquares | Logistic | Cost):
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


def build_cost(cost: Any, graph: Graph, seed: int) -> AgentCosts:
    if not isinstance(cost, Cost):
        return cost.build(graph, seed)
    name, dim = type(cost).__name__, getattr(cost, "dim", None)
    require(
        type(dim) is int and 1 <= dim <= 10_000, f"{name}.dim", dim, "Set it to the number of parameters."
    )
    is_vector = cost.minimiser is None or np.shape(cost.minimiser) == (dim,)
    require(
        is_vector, f"{name}.minimiser", cost.minimiser, f"Give {dim} numbers, or None to have it estimated."
    )
    require_pure_cost(cost, graph.agents)
    return CustomCosts(cost, graph.agents)


def describe_cost(cost: Cost) -> dict[str, Any]:
    return {"kind": reference_to(type(cost)), **options_of(cost)}


def unit_vector(dim: int, is_complex: bool, rng: np.random.Generator) -> np.ndarray:
    parts = rng.standard_normal(dim * (1 + is_complex))
    parts /= math.sqrt(math.fsum(parts * parts))  # BLAS would round differently on another machine
    return parts.view(complex if is_complex else float)


def noise_traces(cost: AgentCosts, agents: int) -> tuple[np.ndarray, np.ndarray]:
    """tr(Rs_k) and tr(H_k^-1 Rs_k) at each agent's own minimiser, each up to a common factor."""
    match cost:
        case Regression():
            shape = 1 if cost.shape is None else np.trace(cost.shape, axis1=1, axis2=2).real
            return cost.noise_variance * cost.power * shape, cost.noise_variance
        case Rows():
            noise, theta = np.transpose([_traces_alone(k, rows) for k, rows in enumerate(cost.batches(None))])
            return noise / cost.batch, theta / cost.batch
        case TwoClasses():
            return np.ones(agents), np.ones(agents)
    raise InputError(
        "network.rule weighs the agents' noise, which a custom cost does not state. Choose another rule."
    )


def _traces_alone(agent: int, rows: Batch) -> tuple[float, float]:
    if (w := rows.minimiser()) is None or dependent_features(H := rows.hessian(w)).size:
        raise InputError(
            f"network.rule weighs each agent's noise at its own minimiser, and agent {agent} has no single one: its "
            "rows are too few, or its classes can be separated. Raise cost.rho, or choose another rule."
        )
    S = rows.gradient_noise(w)
    return np.trace(S), np.trace(np.linalg.solve(H, S))
