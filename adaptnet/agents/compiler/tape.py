"""Records one round of the strategies' steps as a tape of array operations.

A round of a small network takes a few microseconds, so the interpreter and its lock would dominate. Most
steps only add, scale, take gradients and combine: called with symbols in place of arrays, they leave a tape
that compiled code can run. A step that does anything else is not recorded, and runs as written.
"""

import copy
import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adaptnet.agents.compiler.schedule import Channel, Channels
from adaptnet.agents.kernels.draws import DATA
from adaptnet.agents.strategies.protocol import State, Strategy, changed_attributes

DRAW, GRADIENT, COMBINE, SCALE, ADD, HOLD, SWAP, RECORD = range(8)
Operation = tuple[int, int, int, int, int]  # code, out, x, y, option


@dataclass
class Tape:
    """Operations on numbered registers. The first registers hold the states, in order."""

    agents: int
    free: int  # the next register to write
    operations: list[Operation] = field(default_factory=list)
    factors: list[np.ndarray] = field(default_factory=list)  # each (agent,)
    sample: int = 0  # the last one drawn

    def write(self, code: int, x: int, y: int, option: int = 0) -> "Symbol":
        self.operations.append((code, self.free, x, y, option))
        self.free += 1
        return Symbol(self, self.free - 1)

    def write_scaled(self, code: int, *terms: "Symbol") -> "Symbol":
        option = len(self.factors)
        self.factors += [np.broadcast_to(term.factor, (self.agents, 1, 1)).ravel() for term in terms]
        return self.write(code, terms[0].register, terms[-1].register, option)


@dataclass(frozen=True, eq=False)
class Symbol:
    """Stands for factor * register. The factor waits, so that `w - mu * g` is a single pass."""

    tape: Tape
    register: int
    factor: Any = 1.0
    __array_ufunc__ = None  # makes `array * symbol` come here

    def settled(self) -> int:
        """A register that holds this value."""
        return self.register if np.all(self.factor == 1) else self.copied()

    def copied(self) -> int:
        return self.tape.write_scaled(SCALE, self).register

    def __add__(self, other: "Symbol") -> "Symbol":
        return self.tape.write_scaled(ADD, self, other)

    def __sub__(self, other: "Symbol") -> "Symbol":
        return self + -other

    def __neg__(self) -> "Symbol":
        return Symbol(self.tape, self.register, -self.factor)

    def __mul__(self, factor: Any) -> "Symbol":
        return Symbol(self.tape, self.settled(), np.asarray(factor).astype(float, casting="safe"))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Symbol":
        if np.frexp(divisor)[0] != 0.5:
            raise TypeError("only division by a power of two rounds like a product")
        return self * (1 / divisor)

    def __bool__(self) -> bool:
        raise TypeError("a step that branches on its values cannot be recorded")

    __eq__ = __ne__ = None  # type: ignore[assignment]


@dataclass
class SymbolicAgent:
    """The `agent` that a step sees while it is recorded."""

    tape: Tape
    channels: Channels
    mu: Any

    def gradient(self, w: Symbol, sample: int = 0) -> Symbol:
        if sample != self.tape.sample:
            self.tape.operations.append((DRAW, 0, 0, 0, DATA + sample))
            self.tape.sample = sample
        register = w.settled()
        return self.tape.write(GRADIENT, register, register)

    def combine(self, x: Symbol, weights: str = "A", bytes: int | None = None) -> Symbol:
        register = x.settled()
        return self.tape.write(COMBINE, register, register, self.channels.next(weights))


def record(
    strategies: list[Strategy],
    channels: list[list[Channel]],
    states: list[State],
    mu: Any,
    holds: bool,
) -> Tape | None:
    """One round of all the strategies, or None if any of them does more than a tape can hold."""
    w = states[0]["w"]
    values = [value for state in states for value in state.values()]
    if any(np.shape(value) != w.shape or value.dtype != w.dtype for value in values):
        return None
    tape = Tape(len(w), len(values), [(DRAW, 0, 0, 0, DATA)])
    homes = iter(range(len(values)))
    for i, (strategy, planned, state) in enumerate(zip(strategies, channels, states)):
        before = {name: Symbol(tape, next(homes)) for name in state}
        tape.free, first = len(values), len(tape.operations)
        try:
            trial = copy.deepcopy(strategy)
            after = trial.step(SymbolicAgent(tape, Channels(planned), mu), **before)
            if changed_attributes(strategy, trial):
                return None  # it keeps state on itself, so its next round may differ
            results = [after[name].settled() for name in before]
        except Exception:  # if it is a real error, running the step as written will show it
            return None
        for j, register in enumerate(results):  # swapping needs each result in a fresh register of its own
            if register < len(values) or register in results[:j]:
                results[j] = Symbol(tape, register).copied()
        for home, new in zip(before.values(), results):
            if holds:
                tape.operations.append((HOLD, new, home.register, home.register, i))
            tape.operations.append((SWAP, home.register, new, new, 0))
        tape.operations[first:] = reusing_registers(tape.operations[first:], len(values))
        tape.operations.append((RECORD, 0, before["w"].register, 0, i))
    return tape


def reusing_registers(operations: list[Operation], states: int) -> list[Operation]:
    """One strategy's operations in as few registers as will do, since a large network is bound by its cache."""
    last_use = {
        x: i for i, (code, _, *operands, _) in enumerate(operations) if code != DRAW for x in operands
    }
    home_of = {x: out for code, out, x, _, _ in operations if code == SWAP}
    place = {register: register for register in range(states)}
    renamed = []
    for i, (code, out, x, y, option) in enumerate(operations):
        if out not in place:
            needed_from = i + (code == ADD)  # only a sum may overwrite what it reads
            live = {there for register, there in place.items() if last_use.get(register, -1) >= needed_from}
            choices = itertools.chain([home_of[out]] if out in home_of else [], itertools.count(states))
            place[out] = next(register for register in choices if register not in live)
        renamed.append((code, place[out], place[x], place[y], option))
    return renamed
