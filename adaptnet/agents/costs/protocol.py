"""All that the rest of the package asks of a cost. Each cost is one file: its options, its data and its theory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from annotated_types import Ge, Le

from adaptnet.agents.costs.drift import Motion
from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.costs.scores import Scores
from adaptnet.agents.kernels.draws import IN_STEP
from adaptnet.errors import InputError, NoTheory
from adaptnet.io.values import Whole

Risk = Callable[[np.ndarray], np.ndarray]  # from iterates (agent, dim, trial) to (agent, trial)
# Of a step: one row (u, d) a round, rows whose d - u w is all that the cost is, and further samples in a round.
# Of a timeout: data that depend on nothing but each agent's own count of steps.
Need = Literal["rows", "errors", "samples", "own pace"]
# Two classes are -1 and +1, and any number of them 0, 1, ... With "either", text is classes.
Target = Literal["number", "two classes", "classes", "either"]

MOST_PARAMETERS = 10_000
MOST_IN_A_MODEL = 50_000_000  # parameters
Dimension = Annotated[Whole, Ge(1), Le(MOST_PARAMETERS)]


class Overshoot(NamedTuple):
    """A row on which one step lands further from a fit than it began."""

    factor: float
    row: int
    feature: int  # its largest


class Task(NamedTuple):
    """What a table asks of a model."""

    shape: tuple[int, ...]  # of one example
    classes: int  # 0 if the target is a number


class AgentCosts(ABC):
    """The costs J_k of some agents, with the data behind them.

    Weights q pick out the cost J = sum_k q_k J_k / sum_k q_k. With None for q, each agent has its own J_k.
    A subclass is a frozen dataclass. Checkpoints hold a digest of each of its fields, under the field's name.
    """

    is_compiled: ClassVar[bool] = True  # whether its stream is a NamedTuple with kernels for methods
    is_solved_alone: ClassVar[bool] = True  # whether each agent has a minimiser that is known exactly
    is_model: ClassVar[bool] = False  # whether it is judged by its scores on a table, and may be large
    process_bytes: ClassVar[int] = 0  # what its libraries add to each process
    batch = 1  # the samples in one gradient
    motion: Motion | None = None  # of the minimisers
    is_in_order = False  # whether it goes through a table's rows in turn, and draws nothing

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(float)

    @property
    def precision(self) -> int:
        """The bytes that a real number takes in a message."""
        return 8

    @property
    def initial(self) -> np.ndarray | None:
        """The first iterate, if it brings its own."""
        return None

    @property
    def buffers(self) -> np.ndarray:
        """The first values of what each agent's model keeps beside its parameters."""
        return np.empty(0)

    @property
    @abstractmethod
    def shares_minimiser(self) -> bool:
        """Whether one point minimises every J_k."""

    @abstractmethod
    def minimiser(self, q: np.ndarray | None) -> np.ndarray | None:
        """As (agent or 1, dim). Of several, the one that descent from zero finds. None if none is found."""

    @abstractmethod
    def take(self, agents: np.ndarray) -> Self:
        """What these agents, and no others, know."""

    @abstractmethod
    def stream(self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP) -> Any:
        """Their data: `draw(round, stream)` makes a round's, and `sample.gradient(w, out)` uses them.

        `steps` is as in Normals.
        """

    def cannot_give(self, need: Need) -> str | None:
        """Why not, and the mend."""
        return "this cost keeps its data to itself. Use least squares" if need in ("rows", "errors") else None

    @property
    def assumption(self) -> str | None:
        """What the theory takes for granted though the data deny it, as a sentence."""
        return None

    @property
    def rounds_in_a_pass(self) -> int | None:
        """Until every agent has taken as many rows as it holds, if it holds any."""
        return None

    def model_offset(self, stream: Any) -> np.ndarray | None:
        """The array (dim, trial) in which that stream keeps how far the minimisers have moved."""
        return None

    @property
    def users_objects(self) -> list[object]:
        """Those that it holds, whose code must travel with it to an actor."""
        return []

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
        """J(w) - J(w*), or its ratio to |w - w*|^2 if that is constant. NaN if it is out of reach."""
        return math.nan

    @property
    def risk_spacing(self) -> int:
        """How many rounds apart to measure an excess risk that is unusually costly. Otherwise 0."""
        return 0

    def scores(self, models: np.ndarray, X: np.ndarray, y: np.ndarray) -> Scores:
        """Of models (count, parameters and buffers) on some rows, if it learns from a table."""
        raise NotImplementedError

    def noise_traces(self, agents: int) -> tuple[np.ndarray, np.ndarray]:
        """tr(Rs_k) and tr(H_k^-1 Rs_k) at each agent's own minimiser, each up to a common factor."""
        raise InputError(
            "network.rule weighs the agents' noise, which this cost does not state. Choose another rule."
        )

    # Only the theory calls the last two.

    def modes(self, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
        """The Hessians and the gradient noise around w*."""
        raise NoTheory("No theory covers this cost.", "The measurement stands on its own.")

    def overshoots(self, mu: np.ndarray) -> list[Overshoot]:
        """The rows of a table that make these step sizes unstable, the worst first."""
        return []


class CostOptions(ABC):
    """The keys of a [cost] section, as annotated attributes with defaults, `kind` among them.

    `experiment/settings/cost.py` has pydantic check them, and then call any `model_post_init`.
    """

    kind: Any
    on_table: ClassVar[Target | None] = None  # what it does with [data]
    is_model: ClassVar[bool] = False  # as for its AgentCosts

    def on_rows(self, rows: Any, task: Task, seed: int) -> AgentCosts:
        """For a table."""
        return rows

    @abstractmethod
    def build(self, agents: int, groups: np.ndarray | None, seed: int) -> AgentCosts:
        """`groups` are numbered from 0, if the network has any."""


def weighted_error(
    w_star: np.ndarray, scale: np.ndarray, shape: np.ndarray | None, w: np.ndarray
) -> np.ndarray:
    """scale (w - w*)^H shape (w - w*), from (agent, dim, trial) to (agent, trial)."""
    error = w - w_star[..., None]
    shaped = error if shape is None else shape @ error
    return scale[:, None] * np.einsum("kmt,kmt->kt", error.conj(), shaped).real
