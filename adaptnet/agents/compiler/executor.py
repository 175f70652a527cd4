"""Runs the traced steps of one host, calling Python only to exchange frames.

It calls the kernels that a step itself would call, in the same order, so it gives the same bits.
"""

import ctypes
import math
from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from adaptnet.agents.compiler import tape
from adaptnet.agents.compiler.passes import View
from adaptnet.agents.compiler.steps import Steps
from adaptnet.agents.environment import Environment
from adaptnet.agents.error_recorder import ErrorRecorder
from adaptnet.agents.kernels.addresses import Compiled, call, call_at, compiled_for
from adaptnet.agents.kernels.draws import DATA, STRATEGY, Normals, normals_for
from adaptnet.agents.kernels.jit import array_at, kernel
from adaptnet.agents.kernels.keyed_random import fill
from adaptnet.agents.kernels.rows import copy
from adaptnet.agents.links.mixing import starts_of
from adaptnet.agents.strategies.protocol import State

ON_EXCHANGE = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
FAILED = -1


class Kernels(NamedTuple):
    data: Compiled
    gradient: Compiled
    sums: Compiled
    delivery: Compiled
    hold: Compiled
    record: Compiled
    predict: Compiled
    random: Compiled


class Executor:
    def __init__(self, environment: Environment, recorder: ErrorRecorder, strategies: list[int]) -> None:
        block = environment.block
        self.environment = environment
        round = np.zeros(len(environment.steps) or 1)
        round_view = View.of_array(round.reshape((-1, 1, 1) if environment.scheduled else ()))
        steps = Steps(environment, round_view, recorder.predicts)
        self.tape = steps.tape
        self.inboxes = steps.inboxes
        self.tape.write(tape.DRAW, DATA, [])
        # With no frames to share, one strategy after another needs less memory, and finds it in the cache.
        for together in [strategies] if environment.exchange else [[i] for i in strategies]:
            steps.add(together)
        self.layouts = {  # the slot, shape and type of each entry of each state
            i: {
                name: (lowering.homes[name], lowering.states[name].shape[:-1], node.dtype)
                for name, node in lowering.program.trace.results.items()
            }
            for i, lowering in steps.lowerings.items()
        }
        self.table = np.array(self.tape.table)
        self.given = np.zeros(max(stop - first for *_, first, stop in self.tape.instructions), int)
        codes = {code for code, *_ in self.tape.instructions}
        agents = block.agents if tape.RANDOM in codes else block.agents[:1]
        normals = normals_for(block.seed, agents, block.trials, 4, steps=environment.steps)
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
            normals,
            _kernels(codes, environment, recorder, normals),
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
        send_and_receive = self.environment.send_and_receive
        agents = self.environment.shape[0]
        failures: list[BaseException] = []

        @ON_EXCHANGE
        def exchange(inbox: int, round: int, address: int) -> None:
            channel, rows = self.inboxes[inbox]
            try:
                send_and_receive(channel, round, self.tape.arrays[address].reshape(agents, -1), rows)
            except BaseException as failure:  # it cannot pass through machine code
                failures.append(failure)
                self.given[0] = FAILED

        address = ctypes.c_void_p.from_buffer(exchange).value  # a cast would keep the host alive in a cycle
        arguments = (*self.arguments, self.environment.links, turns, steps, errors, address)
        if not self.machine_code:  # once: Numba would otherwise inspect every array at every call
            self.machine_code = _execute.compile(tuple(map(typeof, arguments)))
        self.machine_code(*arguments)
        if failures:
            raise failures[0]

    def _array(self, slot: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        numbers = self.tape.arrays[self.table[slot]].view(complex if dtype.kind == "c" else float)
        return numbers[: math.prod(shape)].reshape(shape)


def _kernels(codes: set[int], environment: Environment, recorder: ErrorRecorder, normals: Normals) -> Kernels:
    """Only those that these instructions need are compiled."""
    data, sample = environment.data, environment.data.sample
    links = environment.scheduled.of(0) if environment.scheduled else environment.links
    rows, numbers, w = np.empty((0, 0)), np.empty((0, 0, 0)), np.empty((0, 0, 0), environment.dtype)

    def method(code: int, owner: Any, name: str, *examples: Any) -> Compiled:
        return compiled_for(getattr(type(owner), name), owner, *examples, is_needed=code in codes)

    return Kernels(
        method(tape.DRAW, data, "draw", 0, 0),
        method(tape.GRADIENT, sample, "gradient", w, w),
        method(tape.COMBINE, links, "combine", 0, 0, rows, rows, rows),
        method(tape.NEIGHBOURS, links, "deliver", 0, 0, rows, rows, rows, rows),
        method(tape.HOLD, links, "hold", 0, 0, rows, rows, 0),
        method(tape.RECORD, recorder, "record", 0, w, rows),
        method(tape.PREDICT, recorder, "record_prediction", 0, sample, w, rows),
        compiled_for(fill, normals, 0, 0, 0, True, numbers, is_needed=tape.RANDOM in codes),
    )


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
    normals: Normals,
    kernels: Kernels,
    links: Any,
    turns: np.ndarray,
    steps: np.ndarray,
    errors: np.ndarray,
    on_exchange: int,
) -> None:
    agents, _, trials = shape
    dtype = data.sample.u.dtype
    for position in range(len(turns) * len(instructions)):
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
            call(kernels.data, (data, round, option))
        elif code == tape.GRADIENT:
            out, w = array_at(given[0], shape, dtype), array_at(given[1], shape, dtype)
            call(kernels.gradient, (data.sample, w, out))
        elif code == tape.EXCHANGE:
            call_at(on_exchange, (option, round, given[0]))
            if given[0] == FAILED:
                return
        elif code == tape.COMBINE or code == tape.NEIGHBOURS:
            own = array_at(given[0], (agents, given[1]), np.float64)
            received = array_at(given[2], (given[3], given[1]), np.float64)
            if code == tape.COMBINE:
                sums = array_at(given[4], own.shape, np.float64)
                call(kernels.sums, (links, option, round, own, received, sums))
            else:
                values = array_at(given[4], (given[6], given[1]), np.float64)
                arrived = array_at(given[5], (given[6], trials), np.float64)
                call(kernels.delivery, (links, option, round, own, received, values, arrived))
        elif code == tape.STARTS:
            copy(starts_of(mixing, option, round), array_at(given[0], (agents + 1,), np.int64))
        elif code == tape.HOLD:
            new = array_at(given[0], (given[2], given[3]), np.float64)
            old = array_at(given[1], new.shape, np.float64)
            call(kernels.hold, (links, option, round, old, new, given[4]))
        elif code == tape.SWAP:
            table[given[0]], table[given[1]] = table[given[1]], table[given[0]]
        elif code == tape.RECORD:
            call(kernels.record, (recorder, option, array_at(given[0], shape, dtype), errors[row]))
        elif code == tape.PREDICT:
            w = array_at(given[0], shape, dtype)
            call(kernels.predict, (recorder, option, data.sample, w, errors[row]))
        else:
            drawn = array_at(given[0], (agents, given[1], trials), np.float64)
            call(kernels.random, (normals, STRATEGY, round, given[2], option != 0, drawn))
