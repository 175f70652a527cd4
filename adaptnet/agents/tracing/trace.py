"""One round of a step as a graph of shaped operations. The executor, the schedule and the theory all read it.

A trace holds for any number of agents, links and trials: in its shapes, those axes go by name.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from adaptnet.agents.strategies.base_agent import in_order
from adaptnet.agents.strategies.protocol import Array, State

AGENTS, TRIALS = "agents", "trials"
Axis = int | str
Shape = tuple[Axis, ...]  # (rows, ..., trials), where either end may be 1, or () for a lone number
EXCHANGES = ("combine", "neighbours")


def links_of(weights: str) -> str:
    """The rows of a link array under the matrix of this name."""
    return f"links of {weights}"


def weights_of(rows: Axis) -> str:
    return str(rows).removeprefix("links of ")


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """The operation is a NumPy ufunc, one of the OPERATIONS below, or the name of something that `agent` offers."""

    operation: Any
    operands: tuple[Node, ...]
    options: tuple[Any, ...]
    shape: Shape
    dtype: np.dtype


def _take(x: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Any rearranging of the axes between the first and the last."""
    return x.reshape(len(x), -1, x.shape[-1]).take(index, axis=1)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "where": np.where,
    "real": np.real,
    "imag": np.imag,
    "cast": lambda x, dtype: np.asarray(x).astype(dtype),
    "take": _take,
    "concatenate": lambda *parts_and_axis: np.concatenate(parts_and_axis[:-1], parts_and_axis[-1]),
    "reduce": in_order,
    "cumsum": np.cumsum,
    "sort": np.sort,
    "item": lambda pair, i: pair[i],
}


@dataclass(frozen=True)
class Trace:
    """If the step makes a call that cannot be traced, the nodes are only its calls on `agent`."""

    nodes: list[Node]  # each after its operands
    results: dict[str, Node]  # the next state
    obstacle: str | None = None  # that call, in words
    precision: int = 8  # the bytes of a real number in a message

    def uses(self, operation: str) -> bool:
        return any(node.operation == operation for node in self.nodes)

    def depending_on(self, sources: Iterable[Node]) -> set[Node]:
        """Those nodes, and all that they reach within the round."""
        reached = set(sources)
        for node in self.nodes:
            if not reached.isdisjoint(node.operands):
                reached.add(node)
        return reached

    def needed_for(self, wanted: Iterable[Node]) -> set[Node]:
        """Those nodes, and all that reach them."""
        needed = set(wanted)
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(node.operands)
        return needed

    def rewritten(self, substitutes: dict[Node, Node], results: dict[str, Node]) -> Trace:
        """With some nodes replaced, and without those that these results then do not need."""
        new: dict[Node, Node] = {}
        for node in self.nodes:
            chosen = substitutes.get(node, node)
            new[node] = replace(chosen, operands=tuple(new[operand] for operand in chosen.operands))
        whole = Trace(list(new.values()), {name: new[node] for name, node in results.items()})
        needed = whole.needed_for(whole.results.values())
        return replace(whole, nodes=[node for node in whole.nodes if node in needed])

    def step(self, agent: Any, /, **state: Array) -> State:
        """The round again, in NumPy. Unlike the step as written, it takes every sum in one order."""
        values: dict[Node, Any] = {}
        for node, finished in zip(self.nodes, self._finished):
            values[node] = _value_of(node, [values[x] for x in node.operands], agent, state)
            for operand in finished:
                del values[operand]
        return {name: values[node] for name, node in self.results.items()}

    def conformed(self, agent: Any, state: State) -> State:
        """A first state, such as a plain zero, in the shapes and types that later ones have."""
        return {
            name: np.array(np.broadcast_to(state[name], _sized(node, agent, state)), node.dtype, order="C")[
                ()
            ]
            for name, node in self.results.items()
        }

    @cached_property
    def _finished(self) -> list[list[Node]]:
        """For each node, those that nothing needs after it."""
        last_use = {operand: i for i, node in enumerate(self.nodes) for operand in node.operands}
        finished: list[list[Node]] = [[] for _ in self.nodes]
        for operand in last_use.keys() - self.results.values():
            finished[last_use[operand]].append(operand)
        return finished


def _value_of(node: Node, operands: list[Any], agent: Any, state: State) -> Any:
    match node.operation:
        case np.ufunc():
            return node.operation(*operands)
        case "state":
            return state[node.options[0]]
        case "constant":
            return constant_for(node, agent.id.ravel()) if AGENTS in node.shape else node.options[0]
        case "broadcast":
            return np.broadcast_to(operands[0], _sized(node, agent, state))
        case "round" | "step_size":
            return getattr(agent, node.operation)
        case name if name in OPERATIONS:
            return OPERATIONS[name](*operands, *node.options)
    return getattr(agent, node.operation)(*operands, *node.options)


def constant_for(node: Node, agents: np.ndarray) -> np.ndarray:
    """What was worked out from `agent.id` has a row for each agent of the network."""
    return node.options[0][agents] if AGENTS in node.shape else node.options[0]


def _sized(node: Node, agent: Any, state: State) -> tuple[int, ...]:
    def length(axis: Axis) -> int:
        if isinstance(axis, int):
            return axis
        if axis in (AGENTS, TRIALS):
            return int(state["w"].shape[0 if axis == AGENTS else -1])
        return len(agent.link_weights(weights_of(axis)))

    return tuple(map(length, node.shape))
