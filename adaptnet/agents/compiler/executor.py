"""Runs a tape, returning to Python only to exchange frames.

It calls the kernels that the step itself would call, in the same order, so it gives the same bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof

from adaptnet.agents.compiler.tape import ADD, COMBINE, DRAW, GRADIENT, HOLD, SCALE, SWAP, Tape
from adaptnet.agents.error_recorder import ErrorRecorder
from adaptnet.agents.kernels.jit import allow_method, kernel
from adaptnet.agents.kernels.vectors import (
    WIDE,
    add_product,
    aligned,
    load,
    product,
    repeat,
    store,
    wide_zeros,
)
from adaptnet.agents.links.mixing import as_rows
from adaptnet.agents.strategies.protocol import State

for method in ("draw", "gradient", "record"):
    allow_method(method)

ExchangeRows = Callable[[int, int, np.ndarray], np.ndarray]  # (channel, round, own rows) -> received rows


class Executor:
    def __init__(
        self, tape: Tape, states: list[State], data: Any, links: Any, recorder: ErrorRecorder
    ) -> None:
        self.tape = tape
        self.names = [list(state) for state in states]
        values = [value for state in states for value in state.values()]
        operations = np.array(tape.operations)
        factors = np.array(tape.factors).reshape(-1, tape.agents)
        self.slots = np.arange(max(operations[:, 1].max() + 1, len(values)))  # where each register is now
        self.registers = aligned((len(self.slots), *values[0].shape), values[0].dtype)
        np.stack(values, out=self.registers[: len(values)])
        self.rows = as_rows(self.registers)
        self.arguments = (operations, factors, self.registers, self.rows, self.slots, data, links, recorder)
        self.machine_code: Any = None

    @property
    def states(self) -> list[State]:
        slots = iter(self.slots)
        return [{name: self.registers[next(slots)] for name in names} for names in self.names]

    def take_over(self, states: list[State]) -> list[State]:
        """Carry on from states that were reached without the tape."""
        values = np.stack([state[name] for state, names in zip(states, self.names) for name in names])
        self.registers[self.slots[: len(values)]] = values
        return self.states

    def run(self, first: int, errors: np.ndarray, exchange_rows: ExchangeRows | None) -> None:
        """Run `len(errors)` rounds from round `first`."""
        operations = self.tape.operations
        position = 0
        received = self.rows[0, :0]
        if (
            not self.machine_code
        ):  # looked up once: Numba would otherwise inspect every array at every exchange
            self.machine_code = _execute.compile(
                tuple(map(typeof, (*self.arguments, first, errors, True, 0, received)))
            )
        while position := self.machine_code(
            *self.arguments, first, errors, exchange_rows is not None, position, received
        ):
            assert exchange_rows
            round, index = divmod(position, len(operations))
            _, _, x, _, channel = operations[index]
            received = exchange_rows(channel, first + round, self.rows[self.slots[x]])


@kernel
def _execute(
    operations: np.ndarray,
    factors: np.ndarray,
    registers: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    data: Any,
    links: Any,
    recorder: ErrorRecorder,
    first: int,
    errors: np.ndarray,
    has_peers: bool,
    start: int,
    received: np.ndarray,
) -> int:
    """Run from position `start`. Returns the position of a combination that needs frames, or 0 at the end."""
    for position in range(start, len(errors) * len(operations)):
        i, index = divmod(position, len(operations))
        code, target, first_operand, second_operand, option = operations[index]
        out, x, y = slots[target], slots[first_operand], slots[second_operand]
        if code == DRAW:
            data.draw(first + i, option)
        elif code == GRADIENT:
            data.sample.gradient(registers[x], registers[out])
        elif code == COMBINE:
            if has_peers and position != start:
                return position
            links.combine(option, first + i, rows[x], received, rows[out])
        elif code == SCALE:
            _scale(factors[option], rows[x], rows[out])
        elif code == ADD:
            _add(factors[option], rows[x], factors[option + 1], rows[y], rows[out])
        elif code == HOLD:
            links.hold(option, first + i, rows[x], rows[out])
        elif code == SWAP:
            slots[target], slots[first_operand] = x, out
        else:
            recorder.record(option, registers[x], errors[i])
    return 0


@kernel
def _scale(a: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        for j in range(out.shape[1]):
            out[k, j] = a[k] * x[k, j]


@kernel
def _add(a: np.ndarray, x: np.ndarray, b: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """`out` may be x or y, and so the compiler would not dare to use vectors."""
    like = wide_zeros()
    whole = out.shape[1] // WIDE * WIDE
    for k in range(len(out)):
        a_k, b_k = a[k], b[k]
        for j in range(0, whole, WIDE):
            first = product(repeat(a_k, like), load(x[k], j, like))
            store(out[k], j, add_product(first, repeat(b_k, like), load(y[k], j, like)))
        for i in range(np.uint64(whole), np.uint64(out.shape[1])):
            out[k, i] = a_k * x[k, i] + b_k * y[k, i]
