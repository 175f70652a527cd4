"""Splits a step into a linear one, and the updates that its gradient passes through before that.

Two things may hide a linear step: a function of one agent's own gradient or row, as in NLMS, and a coefficient that
no gradient reaches, such as the mass of push-sum. The first becomes an update, and the second a constant.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.made_up_agent import MadeUpAgent
from adaptnet.agents.network_agent import NetworkAgent
from adaptnet.agents.strategies.protocol import Agent, Array, State, Strategy
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.strategies.updates import Momentum, Update
from adaptnet.agents.tracing.linearity import DRAWS, nonlinear_nodes, varying_nodes
from adaptnet.agents.tracing.trace import AGENTS, TRIALS, Node, Trace
from adaptnet.agents.tracing.tracer import trace_of
from adaptnet.analysis.theory.linearising import Weights
from adaptnet.budget import PER_CALL, PER_ENTRY, spend
from adaptnet.experiment.problem import Problem

MOST_CYCLES = 20_000  # of the weights, for the coefficients to settle


class LinearPart(NamedTuple):
    problem: Problem  # with the linear step in place of the strategy's
    updates: tuple[Update, ...] = ()
    holds_from_the_start: bool = True  # or only once the coefficients have settled


class TracedStrategy(Strategy):
    """A strategy with another step."""

    def __init__(self, original: Strategy, trace: Trace) -> None:
        self.original = original
        self.trace = trace
        for fact in ("invariant", "is_reference", "is_multitask", "needs_fixed_network", "relays"):
            setattr(self, fact, getattr(original, fact))

    def init(self, agent: Any, w: Array) -> State:
        first = self.original.init(agent, w)
        return {name: first[name] for name in self.trace.results}

    def step(self, agent: Any, **state: Array) -> State:
        return self.trace.step(agent, **state)


@dataclass(frozen=True)
class TracedUpdate(Update):
    trace: Trace
    name = "traced"

    def moves_with_the_model(self) -> bool:
        return all(node.operation == "gradient" for node in self.trace.nodes if self._uses_w(node))

    def gradient(self, agent: Agent, w: Array, sample: int) -> tuple[Array, State]:
        gradient = self.trace.step(agent, w=w)["gradient"]
        return gradient / agent.mu if self.holds_mu else gradient, {}

    @property
    def holds_mu(self) -> bool:
        """Then it is divided out, and the linear step multiplies by it. So a decay acts there."""
        return self.trace.uses("step_size")

    def _uses_w(self, node: Node) -> bool:
        return any(operand.operation == "state" for operand in node.operands)


def linear_part(problem: Problem, label: str) -> LinearPart:
    """The problem as it is, if its step is linear already or no split makes it so."""
    recursion = problem.recursions[label]
    if recursion.combiner or not nonlinear_nodes(problem.traces[label]):
        return LinearPart(problem)
    strategy = recursion.strategy
    whole = trace_of(Recursion(strategy), problem.agents, problem.cost.dim, problem.cost.dtype)
    updates = [part for update in recursion.updates for part in update.steady_parts()]
    trace, weights = _with_constant_coefficients(whole, problem, label)
    if split := _split_at_the_gradient(trace):
        trace, update = split
        updates.append(update)
    linear: list[Update] = []
    while updates and isinstance(updates[-1], Momentum):
        linear.insert(0, updates.pop())
    if inner := inner_momentum(updates):
        if inner != updates[-2:-1] or not (split and updates[-1].moves_with_the_model()):
            return LinearPart(problem)
        linear = [Momentum(inner[0].beta)]  # the fit leaves out its memory, so the linear step has that
    if nonlinear_nodes(trace):
        return LinearPart(problem)
    recursion = Recursion(strategy if trace is whole else TracedStrategy(strategy, trace), tuple(linear))
    changed = replace(problem, recursions={label: recursion}, traces={label: trace}, weights={label: weights})
    return LinearPart(changed, tuple(updates), holds_from_the_start=weights is problem.weights[label])


def inner_momentum(updates: Iterable[Update]) -> list[Momentum]:
    return [update for update in updates if isinstance(update, Momentum)]


def _split_at_the_gradient(trace: Trace) -> tuple[Trace, Update] | None:
    """If all that is not linear leads to one value, which depends only on the round's data and on one point."""
    draws = [node for node in trace.nodes if node.operation in DRAWS]
    nonlinear = nonlinear_nodes(trace)
    if len(draws) != 1 or not nonlinear:
        return None
    last = nonlinear[-1]
    inside = trace.depending_on(draws) & trace.needed_for([last])
    points = {operand for node in inside for operand in node.operands} & varying_nodes(trace) - inside
    if len(points) != 1 or not all(map(_is_local, inside)):
        return None
    (point,) = points
    if not last.shape == point.shape == trace.results["w"].shape:
        return None
    gradient = replace(last, operation="gradient", operands=(point,), options=(0,))
    w = replace(point, operation="state", operands=(), options=("w",))
    update = TracedUpdate(trace.rewritten({point: w}, {"gradient": last}))
    substitute = gradient
    if update.holds_mu:
        mu = next(node for node in trace.nodes if node.operation == "step_size")
        substitute = replace(last, operation=np.multiply, operands=(mu, gradient), options=())
    position = trace.nodes.index(last)
    nodes = [*trace.nodes[:position], gradient, *trace.nodes[position:]]
    outside = replace(trace, nodes=nodes).rewritten({last: substitute}, trace.results)
    if sum(node.operation in DRAWS for node in outside.nodes) > 1:  # it also uses the gradient as it is
        return None
    return outside, update


def _is_local(node: Node) -> bool:
    return node.shape[0] == AGENTS and node.operation not in ("combine", "sum_links")


def _with_constant_coefficients(trace: Trace, problem: Problem, label: str) -> tuple[Trace, list[Weights]]:
    """Each becomes the diagonal of a further matrix, in each phase of the weights."""
    weights = problem.weights[label]
    reached = _reached_by_data(trace)
    states = {name: node for name, node in trace.results.items() if node not in reached}
    coefficients = [node for node in trace.nodes if node in varying_nodes(trace) - reached]
    if not (states and nonlinear_nodes(trace)) or any(map(_is_no_number, coefficients)):
        return trace, weights
    named = {f"coefficient {i}": node for i, node in enumerate(coefficients)}
    settled = _settled(trace.rewritten({}, states | named), problem, label, list(states))
    if settled is None:
        return trace, weights
    constants = {
        node: replace(node, operation="diagonal", operands=(), options=(name,))
        for name, node in named.items()
    }
    results = {name: node for name, node in trace.results.items() if name not in states}
    diagonals = [
        {name: sparse.diags_array(values[name].real.ravel(), format="csc") for name in named}
        for values in settled
    ]
    return trace.rewritten(constants, results), [phase | more for phase, more in zip(weights, diagonals)]


def _is_no_number(node: Node) -> bool:
    """Whether it is anything but one number for each agent."""
    return node.shape != (AGENTS, 1, TRIALS)


def _reached_by_data(trace: Trace) -> set[Node]:
    """In this round or, by way of the state, in a later one."""
    draws = [node for node in trace.nodes if node.operation in DRAWS]
    states = {node.options[0]: node for node in trace.nodes if node.operation == "state"}
    names = {"w"}
    while True:
        reached = trace.depending_on([*draws, *(states[name] for name in names & states.keys())])
        further = {name for name, node in trace.results.items() if node in reached}
        if further <= names:
            return reached
        names |= further


def _settled(trace: Trace, problem: Problem, label: str, names: list[str]) -> list[State] | None:
    """What the trace comes to give in each phase. None if it does not settle, or if the links would disturb it."""
    made_up = MadeUpAgent(range(problem.agents), range(1), problem.cost.dim, problem.cost.dtype)
    first = problem.strategies[label].init(made_up, made_up.zeros())
    state = {name: np.broadcast_to(first[name], (problem.agents, 1, 1)) for name in names}
    agents = [NetworkAgent(phase, problem.mu) for phase in problem.weights[label]]
    links = problem.links_of(label)
    for _ in range(MOST_CYCLES):
        spend(len(agents) * PER_CALL + PER_ENTRY * (problem.A.nnz + len(trace.nodes) * problem.agents))
        before = state
        phases = []
        for agent in agents:
            phases.append(trace.step(agent, **state))
            state = {name: phases[-1][name] for name in names}
        if all(np.allclose(state[name], before[name], rtol=1e-13, atol=0) for name in names):
            are_alike = all(np.allclose(x, x[0]) for phase in phases for x in phase.values())
            is_disturbed = links.noise_variance or links.bits or (links and not are_alike)
            return None if is_disturbed else phases
    return None
