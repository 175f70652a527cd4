"""Traces a step by calling it with symbols. The trace counts only if it then does what the step does on numbers."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from adaptnet.agents.made_up_agent import MadeUpAgent
from adaptnet.agents.strategies.base_agent import BaseAgent, Decay
from adaptnet.agents.strategies.protocol import Array, State, changed_attributes
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.recording import TYPES, Recording, Untraceable
from adaptnet.agents.tracing.schedule import SAME_EXCHANGES, schedule_of
from adaptnet.agents.tracing.symbols import Symbol, example_of, node_of
from adaptnet.agents.tracing.trace import AGENTS, EXCHANGES, TRIALS, Axis, Node, Shape, Trace, links_of
from adaptnet.errors import InputError

ROUNDS = 3  # in which a trace is held against its step


class TracingAgent(BaseAgent):
    """Notes each call in a recording, and has a made-up agent answer it. Without `symbols`, it gives numbers."""

    def __init__(self, made_up: MadeUpAgent, recording: Recording, symbols: bool) -> None:
        self.made_up = made_up
        self.recording = recording
        self.symbols = symbols
        self.decay = made_up.decay
        self.precision = made_up.precision

    @property
    def id(self) -> np.ndarray:
        return self.made_up.id

    @cached_property
    def round(self) -> Array:
        round = self.made_up.round
        return self.give(self.recording.add("round", (), self.shape_of(round), np.int64), round)

    @cached_property
    def step_size(self) -> Array:  # type: ignore[override]
        return self.give(self.recording.add("step_size", (), (AGENTS, 1, 1), float), self.made_up.step_size)

    def gradient(self, w: Array, sample: int = 0) -> Array:
        return self._call("gradient", [self._operand(w, AGENTS, TRIALS)], [sample], AGENTS)

    def data(self, sample: int = 0) -> tuple[Array, Array]:
        return self._call("data", [], [sample], AGENTS)

    def combine(self, x: Array, weights: str = "A", bytes: int | None = None) -> Array:
        return self._call("combine", [self._operand(x, AGENTS, TRIALS)], [weights, bytes], AGENTS)

    def neighbours(self, x: Array, weights: str = "A", bytes: int | None = None) -> tuple[Array, Array]:
        return self._call(
            "neighbours", [self._operand(x, AGENTS, TRIALS)], [weights, bytes], links_of(weights)
        )

    def link_weights(self, weights: str = "A") -> Array:
        return self._call("link_weights", [], [weights], links_of(weights))

    def to_links(self, x: Array, weights: str = "A") -> Array:
        return self._call("to_links", [self._operand(x, AGENTS)], [weights], links_of(weights))

    def sum_links(self, y: Array, weights: str = "A") -> Array:
        return self._call("sum_links", [self._operand(y, links_of(weights))], [weights], AGENTS)

    def trimmed_mean(self, y: Array, trim: float, weights: str = "A") -> Array:
        return self._call("trimmed_mean", [self._operand(y, links_of(weights))], [trim, weights], AGENTS)

    def uniform(self, count: int) -> Array:
        return self._call("uniform", [], [count], AGENTS)

    def normal(self, count: int) -> Array:
        return self._call("normal", [], [count], AGENTS)

    def give(self, node: Node, example: Any) -> Array:
        return Symbol(self.recording, node, example) if self.symbols else example

    def shape_of(self, example: Any, rows: Axis | None = None) -> Shape:
        if not np.ndim(example):
            return ()
        rows = rows or (AGENTS if len(example) == len(self.made_up.ids) else links_of("A"))
        return (rows, *example.shape[1:-1], TRIALS if example.shape[-1] > 1 else 1)

    def _sum(self, x: Array, axis: int) -> Array:
        return x.sum(axis, keepdims=True)

    def _operand(self, x: Array, rows: Axis, trials: Axis | None = None) -> Array:
        """With all its rows and trials, even if it is the same in each."""
        if not self.symbols:
            return x
        *shape, own_trials = self.shape_of(example_of(x), rows)
        node = self.recording.broadcast(
            node_of(x, self.recording, np.ndim(x)), (*shape, trials or own_trials)
        )
        return Symbol(self.recording, node, example_of(x))

    def _call(self, name: str, arrays: list[Array], options: list[Any], rows: Axis) -> Array:
        if any(isinstance(option, Symbol) for option in options):
            raise Untraceable(f"gives agent.{name} an option that changes with the round")
        answer = getattr(self.made_up, name)(*map(example_of, arrays), *options)
        examples = answer if isinstance(answer, tuple) else (answer,)
        operands = tuple(x.node for x in arrays) if self.symbols else ()
        first = self.recording.add(
            name, operands, self.shape_of(examples[0], rows), examples[0].dtype, *options
        )
        if not isinstance(answer, tuple):
            return self.give(first, answer)
        return tuple(
            self.give(self.recording.add("item", (first,), self.shape_of(one, rows), one.dtype, i), one)
            for i, one in enumerate(answer)
        )


def trace_of(
    recursion: Recursion,
    agents: int,
    dim: int,
    dtype: np.dtype,
    decay: Decay | None = None,
    own_pace: bool = False,
    precision: int = 8,
) -> Trace:
    """For a network of this many agents. Raises InputError if the step cannot run at all."""

    def made_up(ids: range, trials: int) -> MadeUpAgent:
        return MadeUpAgent([k % agents for k in ids], range(trials), dim, dtype, decay, own_pace, precision)

    with np.errstate(all="ignore"):
        checking = made_up(range(1, 3), trials=3)
        used = copy.deepcopy(recursion)
        try:
            outline, states = _outline(used, checking)
        except (ValueError, TypeError) as error:
            if not own_pace or isinstance(error, InputError):
                raise
            raise InputError(
                f"{recursion.name} fails with clock.timeout, where agent.round is an array of each agent's own count "
                f"({error}). Use np.where in place of an if."
            ) from None
        try:
            if changed_attributes(recursion.strategy, used.strategy):
                raise Untraceable("keeps something on self")
            # Whatever a step works out from agent.id becomes a constant, with a row for each agent.
            rows = max(agents, 3) if checking.was_asked_for_id else 3
            trace = _follow(
                used, made_up(range(rows), trials=2), agents if checking.was_asked_for_id else None
            )
            _require_same(trace, checking, states)
        except Untraceable as obstacle:
            return replace(outline, obstacle=str(obstacle))
        except Exception as error:  # on numbers it ran
            return replace(outline, obstacle=f"needs real arrays ({type(error).__name__}: {error})")
    return trace


def _outline(recursion: Recursion, made_up: MadeUpAgent) -> tuple[Trace, list[State]]:
    """The step's calls on its agent, and its states in the first rounds."""
    agent = TracingAgent(made_up, Recording(), symbols=False)
    states = [recursion.init(agent, made_up.zeros())]
    if any(node.operation in EXCHANGES for node in agent.recording.nodes):
        raise InputError(f"{recursion.name}.init sends a message. Exchange only in step.")
    outlines = []
    for made_up.count in range(ROUNDS):
        agent = TracingAgent(made_up, Recording(), symbols=False)
        states.append(recursion.step(agent, **states[-1]))
        results = {
            name: Node("state", (), (name,), agent.shape_of(value), np.asarray(value).dtype)
            for name, value in states[-1].items()
        }
        outlines.append(Trace(agent.recording.nodes, results, precision=made_up.precision))
    if any(schedule_of(one).exchanges != schedule_of(outlines[0]).exchanges for one in outlines):
        raise InputError(f"{recursion.name}: {SAME_EXCHANGES}")
    return outlines[-1], states


def _follow(recursion: Recursion, made_up: MadeUpAgent, agents: int | None) -> Trace:
    """Symbols take the shapes that the state has once it is under way."""
    state = recursion.init(made_up, made_up.zeros())
    for made_up.count in range(ROUNDS - 1):
        state = recursion.step(made_up, **state)
    recording = Recording(agents)
    agent = TracingAgent(made_up, recording, symbols=True)
    before = {}
    for name, value in state.items():
        if (dtype := np.asarray(value).dtype) not in TYPES:
            raise Untraceable(f"keeps {name} as {dtype}")
        before[name] = recording.add("state", (), agent.shape_of(value), dtype, name)
    after = recursion.step(agent, **{name: agent.give(before[name], state[name]) for name in state})

    def result(name: str) -> Node:
        node = node_of(after[name], recording, np.ndim(after[name]))
        return recording.broadcast(recording.cast(node, before[name].dtype), before[name].shape)

    results = {name: result(name) for name in before}
    return Trace(_needed(recording.nodes, results), results, precision=made_up.precision)


def _needed(nodes: list[Node], results: dict[str, Node]) -> list[Node]:
    """An unused message is still sent, an unused gradient takes its time, and an unused draw moves later ones on."""
    has_effect = (*EXCHANGES, "state", "gradient", "data", "uniform", "normal")
    effects = [node for node in nodes if node.operation in has_effect]
    needed = Trace(nodes, results).needed_for([*results.values(), *effects])
    return [node for node in nodes if node in needed]


def _require_same(trace: Trace, made_up: MadeUpAgent, states: list[State]) -> None:
    agree: Callable[..., bool] = partial(np.allclose, rtol=1e-9, atol=1e-13, equal_nan=True)
    for made_up.count in range(ROUNDS):
        after = trace.step(made_up, **trace.conformed(made_up, states[made_up.count]))
        if not all(agree(after[name], value) for name, value in states[made_up.count + 1].items()):
            raise Untraceable(
                "depends on more than its arrays' values, such as on their type or their memory"
            )
