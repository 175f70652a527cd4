"""A round of one host as a list of instructions, and the memory that they work in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.compiler.machine_code import compiled
from adaptnet.agents.compiler.passes import Buffer, Pending, View, pass_for, views_in
from adaptnet.agents.kernels.addresses import address_of
from adaptnet.agents.kernels.draws import DATA
from adaptnet.agents.kernels.vectors import aligned

CALL, DRAW, GRADIENT, RANDOM, STARTS, EXCHANGE, COMBINE, NEIGHBOURS, HOLD, SWAP, RECORD, PREDICT = range(12)


class Instruction(NamedTuple):
    code: int
    option: int
    arguments: list[Buffer | int]  # the executor is given each buffer's address
    may_replace: tuple[Buffer, ...] = ()  # operands whose memory may serve for its first argument


@dataclass
class Tape:
    """The executor finds each argument in a slot of `table`. A new state replaces the old by a swap of two slots."""

    table: list[int] = field(default_factory=list)
    instructions: list[tuple[int, int, int, int]] = field(default_factory=list)  # code, option, first, stop
    arguments: list[int] = field(default_factory=list)  # their slots, from `first` up to `stop`
    arrays: dict[int, np.ndarray] = field(default_factory=dict)  # by address
    functions: list[Any] = field(default_factory=list)  # kept alive
    waiting: list[Instruction] = field(default_factory=list)  # for their memory
    slots: dict[Buffer, int] = field(default_factory=dict)
    free: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))  # slots, by size
    sample: int = 0  # the one that has been drawn

    def add(self, code: int, option: int, *arguments: Buffer | int) -> None:
        self.waiting.append(Instruction(code, option, list(arguments)))

    def draw(self, sample: int) -> None:
        if sample != self.sample:
            self.add(DRAW, DATA + sample)
            self.sample = sample

    def call(self, kernel: Any, *arguments: Buffer | int) -> None:
        self.add(CALL, address_of(kernel), *arguments)

    def assign(
        self, result: View, value: Pending | View, axes: tuple[int, ...] = (), reduction: Any = None
    ) -> View:
        one, buffers = pass_for(result, value, axes, reduction)
        self.functions.append(function := compiled(one))
        out_of_step = {x.buffer for x in views_in(value) if not x.is_whole or x.shape != result.shape}
        in_step = [buffer for buffer in buffers[1:] if buffer not in out_of_step]
        may_replace = tuple(in_step) if result.is_whole and not axes else ()
        self.waiting.append(Instruction(CALL, function.address, list(buffers), may_replace))
        return result

    def concatenate(self, parts: Sequence[Pending | View], axis: int, shape: tuple[int, ...]) -> View:
        result = View.new(shape)
        start = 0
        for part in parts:
            self.assign(result.part(axis, start, part.shape[axis]), part)
            start += part.shape[axis]
        return result

    def end_step(self, before: list[Buffer], after: list[Buffer]) -> None:
        """Give memory to the waiting instructions of some steps, which turn these states into those.

        As little as will do, since a large network is bound by its cache.
        """
        homes = [self.slot_of(buffer) for buffer in before]
        last_use = {
            x: i for i, one in enumerate(self.waiting) for x in one.arguments if isinstance(x, Buffer)
        }
        unused = [buffer for buffer in before if buffer not in last_use]
        ending = defaultdict(list, {-1: unused})
        for buffer, i in last_use.items():
            if buffer.contents is None and buffer not in after:
                ending[i].append(buffer)
        for i, (code, option, arguments, may_replace) in enumerate(self.waiting):
            self._release(ending[i - 1])
            if replaced := next((buffer for buffer in may_replace if buffer in ending[i]), None):
                assert isinstance(arguments[0], Buffer)
                self.slots[arguments[0]] = self.slots[replaced]
                ending[i].remove(replaced)
            self.write(code, option, [self.slot_of(x) for x in arguments])
        self._release(ending[len(self.waiting) - 1])
        self.waiting = []
        self._send_home(homes, after)

    def write(self, code: int, option: int, slots: list[int]) -> None:
        self.instructions.append((code, option, len(self.arguments), len(self.arguments) + len(slots)))
        self.arguments += slots

    def slot_of(self, argument: Buffer | int) -> int:
        if not isinstance(argument, Buffer):
            self.table.append(argument)
            return len(self.table) - 1
        if argument not in self.slots:
            free = self.free[argument.size]
            self.slots[argument] = (
                free.pop() if free and argument.contents is None else self.new_slot(argument)
            )
        return self.slots[argument]

    def new_slot(self, buffer: Buffer) -> int:
        array = aligned((buffer.size,), float) if buffer.contents is None else buffer.contents
        self.arrays[array.ctypes.data] = array
        return self.slot_of(array.ctypes.data)

    def _release(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            self.free[buffer.size].append(self.slots[buffer])

    def _send_home(self, homes: list[int], states: list[Buffer]) -> None:
        places = [self.slots[buffer] for buffer in states]
        for i, (home, state) in enumerate(zip(homes, states)):
            if places[i] == home:
                continue
            self.write(SWAP, 0, [self.slot_of(home), self.slot_of(places[i])])
            if home in places:  # another new state lay there
                places[places.index(home)] = places[i]
            else:
                free = self.free[state.size]
                free[free.index(home)] = places[i]
            places[i] = home
