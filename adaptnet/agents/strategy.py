"""What a strategy is, and what it may ask of the agent that runs it."""

from typing import Any, Protocol

Array = Any  # (agent, dim, trial) when simulating; a stand-in when a step is recorded or analysed
Matrix = Any  # a SciPy sparse array: [l, k] is the weight that receiver k gives sender l
State = dict[str, Array]


class Agent(Protocol):
    """One agent's seat. Arrays hold many agents and trials at once, and a step treats them all alike."""

    @property
    def mu(self) -> Array:
        """The step size, shaped to multiply an array."""

    def gradient(self, w: Array, sample: int = 0) -> Array:
        """The gradient at w of the loss on this round's data. Another `sample` is fresh data."""

    def combine(self, x: Array, weights: str = "A") -> Array:
        """Send x to the neighbours, and return sum_l a_lk x_l over them and the agent itself."""


class Strategy:
    """A recursion, written as a pure `step`: state goes in and comes out.

    A step keeps nothing on `self` and never modifies its arguments. The simulation on every placement and
    the theory both come from it.
    """

    is_reference = False  # a yardstick, which imperfect links and absent agents do not touch

    @property
    def name(self) -> str:
        """The strategy's label in the results."""
        return type(self).__name__

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        """The matrices that `agent.combine` may name, in the order of their use, given the network's."""
        return {"A": A}

    def influence(self, mu: Array, p: Array) -> Array:
        """The weights q of the cost sum_k q_k J_k that it minimises, given the Perron vector of A."""
        return mu * p

    def init(self, agent: Agent, w: Array) -> State:
        """The state before the first round. It holds `w`, and anything else that `step` takes."""
        return dict(w=w)

    def step(self, agent: Agent, *args: Any, **state: Any) -> State:
        """One round: the state's entries arrive by name, and the next state is returned."""
        raise NotImplementedError(f"{type(self).__name__} needs a method step(self, agent, w).")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
