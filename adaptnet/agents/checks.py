"""Finds the habits that would make the results of a strategy or a cost depend on where it runs."""

import copy
from collections.abc import Callable

import numpy as np

from adaptnet.agents.costs.custom import CustomCosts
from adaptnet.agents.kernels.draws import DATA, STRATEGY
from adaptnet.agents.made_up_agent import MadeUpAgent, links_under
from adaptnet.agents.strategies.protocol import State, Strategy, changed_attributes
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.tracer import trace_of
from adaptnet.errors import InputError

AGENTS, TRIALS, ROUNDS = 3, 4, 3


def check_strategy(strategy: Strategy | type[Strategy], dim: int = 5, complex: bool = False) -> None:
    """Raise InputError if the step keeps state on `self`, alters its arguments, or reaches across agents."""
    strategy = strategy() if isinstance(strategy, type) else strategy
    dtype = np.dtype(np.complex128 if complex else float)
    used = copy.deepcopy(strategy)
    _after_a_few_rounds(used, MadeUpAgent(range(AGENTS), range(TRIALS), dim, dtype))
    if changed := changed_attributes(strategy, used):
        raise InputError(f"{strategy.name} keeps state on self, in {', '.join(changed)}. {KEEP_IN_STATE}")
    require_pure(strategy, AGENTS, dim, dtype)
    trace_of(Recursion(strategy), AGENTS, dim, dtype)


KEEP_IN_STATE = "Return it from init and step instead."


def require_pure(strategy: Strategy, agents: int, dim: int, dtype: np.dtype) -> None:
    """Refuse only what changes the step's results, among this many agents."""

    def result(some: range, trials: range, afresh: bool) -> np.ndarray:
        agent = MadeUpAgent([k % agents for k in some], trials, dim, dtype)
        return _after_a_few_rounds(copy.deepcopy(strategy), agent, afresh)["w"]

    if fault := _fault(result, KEEP_IN_STATE, "Learn of others only by agent.combine or agent.neighbours."):
        raise InputError(f"{strategy.name} {fault}")


def require_pure_cost(costs: CustomCosts, agents: int) -> None:
    """The same for a cost's gradient, among this many agents."""
    cost = costs.cost
    name = f"{type(cost).__name__}.gradient"

    def result(some: range, trials: range, afresh: bool) -> np.ndarray:
        ids = np.array(some) % agents
        agent = costs.take(ids).stream(0, ids, trials).random
        used = copy.deepcopy(cost)
        gradients = []
        for round in range(ROUNDS):
            agent.seek(round, STRATEGY)
            w = agent.normal(min(costs.dim, 1000)).take(range(costs.dim), axis=1, mode="wrap")
            agent.seek(round, DATA)
            given = w.copy()
            with np.errstate(all="ignore"):
                gradient = (copy.deepcopy(cost) if afresh else used).gradient(agent, given)
            if not np.array_equal(given, w):
                raise InputError(f"{name} modifies its argument w. Write w = w - ..., not -=.")
            if np.shape(gradient) != w.shape:
                raise InputError(
                    f"{name} gave the shape {np.shape(gradient)} for w of {w.shape}. Keep to that."
                )
            gradients.append(gradient)
        return np.concatenate(gradients, axis=1)

    if fault := _fault(result, "Work it out from w and agent alone.", "Tell them apart by agent.id."):
        raise InputError(f"{name} {fault}")


def _fault(result: Callable[[range, range, bool], np.ndarray], for_state: str, for_agents: str) -> str | None:
    """The first that shows in the result (agent, dim, trial) of some agents and trials, with its mend."""

    def differs(agents: range, trials: range, afresh: bool = False) -> bool:
        expected = whole[agents][..., trials]
        return not np.allclose(
            result(agents, trials, afresh), expected, rtol=1e-9, atol=1e-12, equal_nan=True
        )

    whole = result(range(AGENTS), range(TRIALS), False)
    if differs(range(AGENTS), range(TRIALS)):
        return "gives another result when it is repeated. Draw with agent.normal or agent.uniform, and use no globals."
    if differs(range(AGENTS), range(TRIALS), afresh=True):
        return f"keeps state on self. {for_state}"
    if differs(range(1, 2), range(TRIALS)):
        return f"reaches across agents, along axis 0. {for_agents}"
    if differs(range(AGENTS), range(1, 2)):
        return "mixes trials, along axis 2. Arrays are (agent, dim, trial): reduce along axis 1 only."
    return None


def _after_a_few_rounds(strategy: Strategy, agent: MadeUpAgent, afresh: bool = False) -> State:
    """The state after a few rounds. `afresh` gives each round a new copy of the strategy, as a restart would."""
    unused = copy.deepcopy(strategy)
    state = strategy.init(agent, agent.zeros())
    for agent.count in range(ROUNDS):
        before = copy.deepcopy(state)
        with np.errstate(all="ignore"):
            after = (copy.deepcopy(unused) if afresh else strategy).step(agent, **state)
        if not isinstance(after, dict) or after.keys() != state.keys() or "w" not in after:
            raise InputError(
                f"{strategy.name}.step must return a dict of w and whatever else init gives: {list(state)}."
            )
        for name, value in after.items():
            if not np.array_equal(state[name], before[name], equal_nan=True):
                raise InputError(
                    f"{strategy.name} modifies its argument {name}. Write {name} = {name} - ..., not -=."
                )
            if np.ndim(value) and (mend := _mend_for(name, np.shape(value), agent.zeros().shape)):
                raise InputError(f"{strategy.name} gives {name} the shape {np.shape(value)}. Keep to {mend}.")
        state = after
    return state


def _mend_for(name: str, shape: tuple[int, ...], of_w: tuple[int, ...]) -> str | None:
    agents, _, trials = of_w
    if name == "w":
        return None if shape == of_w else "(agent, dim, trial)"
    if len(shape) >= 3 and shape[0] in (agents, links_under("A") * agents) and shape[-1] == trials:
        return None
    return '(agent, ..., trial), or to (link, ..., trial) for the links of "A"'
