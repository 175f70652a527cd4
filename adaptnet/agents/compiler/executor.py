"""Runs the traced steps of one host, returning to Python only to exchange frames.

It calls the kernels that a step itself would call, in the same order, so it gives the same bits.
"""

import math
from typing import Any

import numpy as np
from numba import typeof

from adaptnet.agents.compiler import tape
from adaptnet.agents.compiler.lowering import Lowering
from adaptnet.agents.compiler.passes import View
from adaptnet.agents.compiler.tape import Tape
from adaptnet.agents.environment import Environment
from adaptnet.agents.error_recorder import ErrorRecorder
from adaptnet.agents.kernels.draws import DATA, STRATEGY, Normals, normals_for
from adaptnet.agents.kernels.jit import allow_method, array_at, call_at, kernel
from adaptnet.agents.kernels.keyed_random import fill
from adaptnet.agents.kernels.rows import copy
from adaptnet.agents.links.mixing import starts_of
from adaptnet.agents.strategies.protocol import State

for method in ("gradient", "record", "record_prediction"):
    allow_method(method)


class Executor:
    def __init__(self, environment: Environment, recorder: ErrorRecorder, strategies: list[int]) -> None:
        block = environment.block
        self.tape = Tape()
        self.layouts: dict[int, dict[str, tuple[int, tuple[int, ...], np.dtype]]] = {}  # slot, shape and type
        self.environment = environment
        round = np.zeros(len(environment.steps) or 1)
        round_view = View.of_array(round.reshape((-1, 1, 1) if environment.scheduled else ()))
        self.tape.write(tape.DRAW, DATA, [])
        for i in strategies:
            program = block.programs[i]
            lowering = Lowering(self.tape, environment, round_view, program)
            if recorder.predicts:
                self.tape.add(tape.PREDICT, i, lowering.states["w"].buffer)
            homes = lowering.step(i)
            self.tape.write(tape.RECORD, i, [homes["w"]])
            self.layouts[i] = {
                name: (homes[name], lowering.states[name].shape[:-1], node.dtype)
                for name, node in program.trace.results.items()
            }
        self.table = np.array(self.tape.table)
        self.given = np.zeros(max(stop - first for *_, first, stop in self.tape.instructions), int)
        draws = any(code == tape.RANDOM for code, *_ in self.tape.instructions)
        self.arguments = (
            np.array(self.tape.instructions),
            np.array(self.tape.arguments),
            self.table,
            self.given,
            round,
            environment.shape,
            environment.data,
            environment.steps,
            block.mixing,
            recorder,
            normals_for(block.seed, block.agents, block.trials, 4, steps=environment.steps)
            if draws
            else None,
        )
        self.machine_code: Any = None

    def state_of(self, strategy: int) -> State:
        """Its arrays of doubles are views, which the next round changes."""
        return {
            name: self._array(slot, shape, dtype).astype(dtype, copy=False)[()]
            for name, (slot, shape, dtype) in self.layouts[strategy].items()
        }

    def take_over(self, strategy: int, state: State) -> None:
        """Carry on from a state that was reached without the tape."""
        values = {name: np.array(value) for name, value in state.items()}  # they may be views of each other
        for name, layout in self.layouts[strategy].items():
            self._array(*layout)[...] = values[name]

    def run(self, turns: np.ndarray, steps: np.ndarray, errors: np.ndarray) -> None:
        """Each turn is a round or a wave to run, and then a row of `errors` to fill. -1 leaves either out.

        `steps` (wave, agent) are as in Waves, and empty without a schedule.
        """
        instructions = self.tape.instructions
        environment = self.environment
        arguments = (
            *self.arguments,
            environment.links,
            turns,
            steps,
            errors,
            environment.exchange is not None,
        )
        position = 0
        received = np.empty((0, 0))
        if not self.machine_code:  # once: Numba would otherwise inspect every array at every exchange
            self.machine_code = _execute.compile(tuple(map(typeof, (*arguments, position, received))))
        while position := self.machine_code(*arguments, position, received):
            turn, index = divmod(position, len(instructions))
            message = self.tape.arrays[self.given[0]].reshape(-1, self.given[1])
            received = environment.exchange_rows(instructions[index][1], int(turns[turn, 0]), message)

    def _array(self, slot: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        numbers = self.tape.arrays[self.table[slot]].view(complex if dtype.kind == "c" else float)
        return numbers[: math.prod(shape)].reshape(shape)


@kernel
def _execute(
    instructions: np.ndarray,
    arguments: np.ndarray,
    table: np.ndarray,
    given: np.ndarray,
    round_as_double: np.ndarray,
    shape: tuple[int, int, int],
    data: Any,
    own_steps: np.ndarray,
    mixing: Any,
    recorder: ErrorRecorder,
    normals: Normals | None,
    links: Any,
    turns: np.ndarray,
    steps: np.ndarray,
    errors: np.ndarray,
    has_peers: bool,
    start: int,
    received: np.ndarray,
) -> int:
    """Run from position `start`. Returns the position of an exchange that needs frames, or 0 at the end."""
    agents, _, trials = shape
    dtype = data.sample.u.dtype
    for position in range(start, len(turns) * len(instructions)):
        i, index = divmod(position, len(instructions))
        round, row = turns[i]
        code, option, first_argument, stop = instructions[index]
        if (row if code == tape.RECORD else round) < 0:
            continue
        for j in range(stop - first_argument):
            given[j] = table[arguments[first_argument + j]]
        if code == tape.CALL:
            call_at(option, (given.ctypes.data,))
        elif code == tape.DRAW:
            round_as_double[0] = round
            for k in range(len(own_steps)):
                own_steps[k] = steps[round, k]
                round_as_double[k] = steps[round, k]
            data.draw(round, option)
        elif code == tape.GRADIENT:
            data.sample.gradient(array_at(given[1], shape, dtype), array_at(given[0], shape, dtype))
        elif code == tape.COMBINE or code == tape.NEIGHBOURS:
            if has_peers and position != start:
                return position
            own = array_at(given[0], (agents, given[1]), np.float64)
            if code == tape.COMBINE:
                links.combine(option, round, own, received, array_at(given[2], own.shape, np.float64))
            else:
                values = array_at(given[2], (given[4], given[1]), np.float64)
                links.deliver(
                    option, round, own, received, values, array_at(given[3], (given[4], trials), np.float64)
                )
        elif code == tape.STARTS:
            copy(starts_of(mixing, option, round), array_at(given[0], (agents + 1,), np.int64))
        elif code == tape.HOLD:
            new = array_at(given[0], (given[2], given[3]), np.float64)
            links.hold(option, round, array_at(given[1], new.shape, np.float64), new, given[4])
        elif code == tape.SWAP:
            table[given[0]], table[given[1]] = table[given[1]], table[given[0]]
        elif code == tape.RECORD:
            recorder.record(option, array_at(given[0], shape, dtype), errors[row])
        elif code == tape.PREDICT:
            recorder.record_prediction(option, data.sample, array_at(given[0], shape, dtype), errors[row])
        elif normals is not None:
            out = array_at(given[0], (agents, given[1], trials), np.float64)
            fill(normals, STRATEGY, round, given[2], option != 0, out)
    return 0
