"""What a strategy is, and what it may ask of the agent that runs it."""

import copy
import pickle
from typing import Any, ClassVar, Literal, Protocol

Array = Any  # (agent, dim, trial) when simulating; a stand-in when a step is traced
Matrix = Any  # a SciPy sparse array: [l, k] is the weight that receiver k gives sender l
State = dict[str, Array]
SETTINGS = "_adaptnet_settings"  # where a strategy keeps the keywords that any takes
Needs = Literal[
    "columns that sum to one", "rows that sum to one", "doubly stochastic", "reversible", "symmetric"
]


class Agent(Protocol):
    """What one agent can do in a round. Arrays hold many agents and trials at once, and a step treats them all alike.

    A link array is (link, dim, trial), with a row for each agent that this one hears, itself included.
    Wherever `weights` is an argument, it names one of the strategy's matrices, and so the links.
    """

    @property
    def mu(self) -> Array:
        """The step size in this round, shaped to multiply an array."""

    @property
    def round(self) -> int:
        """Counted from 0."""

    @property
    def id(self) -> Array:
        """The agent's position, from 0, as (agent, 1, 1)."""

    @property
    def weights(self) -> Array:
        """The weight a_lk of each link, as (link, 1, 1)."""

    @property
    def precision(self) -> int:
        """The bytes that a real number takes in a message."""

    def data(self, sample: int = 0) -> tuple[Array, Array]:
        """This round's row u and its target d, as (agent, dim, trial) and (agent, 1, trial)."""

    def gradient(self, w: Array, sample: int = 0) -> Array:
        """The gradient at w of the loss on this round's data. Another `sample` is fresh data."""

    def combine(self, x: Array, weights: str = "A", bytes: int | None = None) -> Array:
        """Send x to the neighbours, and return sum_l a_lk x_l over them and the agent itself.

        `bytes` is what a message counts as, if it is compressed.
        """

    def neighbours(self, x: Array, weights: str = "A", bytes: int | None = None) -> tuple[Array, Array]:
        """Send x to the neighbours. Returns two link arrays: their values, and whether each arrived.

        The agent's own value stands in for one that did not.
        """

    def link_weights(self, weights: str = "A") -> Array:
        """Like `weights`, for any of the strategy's matrices."""

    def to_links(self, x: Array, weights: str = "A") -> Array:
        """The agent's own x, once for each of its links."""

    def sum_links(self, y: Array, weights: str = "A") -> Array:
        """The sum of a link array over the agent's links."""

    def median(self, y: Array, weights: str = "A") -> Array:
        """Of a link array over the agent's links, entry by entry. A NaN is left out."""

    def trimmed_mean(self, y: Array, trim: float, weights: str = "A") -> Array:
        """Likewise, without the `trim` least and greatest: a number or, below one, a share. The median remains."""

    def dot(self, x: Array, y: Array) -> Array:
        """sum_m x_m y_m, as (agent, 1, trial). For a matrix x (agent, row, dim, trial), its product with y."""

    def top_k(self, score: Array, k: int) -> Array:
        """True at the k greatest entries along dim. A tie goes to the first."""

    def squared_norm(self, x: Array) -> Array:
        """Summed over dim, which stays as an axis of length one."""

    def uniform(self, count: int) -> Array:
        """(agent, count, trial) numbers between 0 and 1, the same on every placement."""

    def normal(self, count: int) -> Array:
        """(agent, count, trial) standard normals, the same on every placement."""


class Strategy:
    """A recursion, written as a pure `step`: state goes in and comes out.

    A step keeps nothing on `self`, never modifies its arguments, and makes the same exchanges in every round.
    The simulation on every placement and the theory both come from it.

    Any strategy takes the keywords `label`, `mu`, `mu_decay`, `rule`, `update` and `combiner`.
    """

    needs: ClassVar[Needs] = "columns that sum to one"  # of its weights; checked before a run
    needs_fixed_network: ClassVar[bool] = False
    invariant: ClassVar[str | None] = None  # what it relies on its exchanges to preserve
    assumes_fixed_weights: ClassVar[bool] = False  # whether links that come and go can make it unstable
    is_reference: ClassVar[bool] = False  # a yardstick, which imperfect links and absent agents do not touch
    is_multitask: ClassVar[bool] = (
        False  # whether each agent aims at its own minimiser; `weights` then gets `groups`
    )
    is_all_reduce: ClassVar[bool] = False  # whether its exchanges count as one ring all-reduce
    relays: ClassVar[tuple[str, ...]] = ()  # matrices that only hand a value on, which no combiner replaces
    exchange_names: ClassVar[tuple[str, ...]] = ()  # what each exchange of its step carries, for traces

    def __init__(self, **settings: Any) -> None:
        if settings:
            vars(self)[SETTINGS] = settings

    def hidden_rounds(self) -> float:
        """For how long its state may still change without the errors showing it. A shorter run is unsettled."""
        return 0

    @property
    def name(self) -> str:
        """The strategy's label in the results."""
        return type(self).__name__

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        """The matrices that `agent.combine` may name, in the order of their use, given the network's."""
        return {"A": A}

    def influence(self, mu: Array, p: Array) -> Array:
        """The weights q of the cost sum_k q_k J_k that it minimises, given the Perron vector of A.

        This counts only where a class states it for its own step. Otherwise q is derived from the step.
        """
        return mu * p

    def init(self, agent: Any, w: Array) -> State:
        """The state before the first round. It holds `w`, and anything else that `step` takes."""
        return dict(w=w)

    def step(self, agent: Any, *args: Any, **state: Any) -> State:
        """One round: the state's entries arrive by name, and the next state is returned."""
        raise NotImplementedError(f"{type(self).__name__} needs a method step(self, agent, w).")

    def __repr__(self) -> str:
        given = vars(self) | vars(self).get(SETTINGS, {})
        options = [f"{key}={value!r}" for key, value in given.items() if not key.startswith("_")]
        return f"{type(self).__name__}({', '.join(options)})"


def changed_attributes(original: Strategy, used: Strategy) -> list[str]:
    def differs(name: str) -> bool:
        before = getattr(original, name, None)
        after = getattr(used, name)
        if before is after:
            return False
        return pickle.dumps(copy.deepcopy(before)) != pickle.dumps(copy.deepcopy(after))

    return [name for name in vars(used) if differs(name)]


def states_for_its_step(strategy: Strategy, name: str) -> bool:
    """What a class says of its step does not hold for a subclass with a new one."""
    nearest = next(kind for kind in type(strategy).__mro__ if {name, "step"} & vars(kind).keys())
    return name in vars(nearest)
