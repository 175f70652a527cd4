"""Turns a trace into instructions on a tape, for the agents, links and trials of one host."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from adaptnet.agents.block import Program
from adaptnet.agents.compiler import routines, tape
from adaptnet.agents.compiler.passes import Buffer, Pending, View, strided
from adaptnet.agents.environment import Environment
from adaptnet.agents.kernels.elementwise import numpy_loop, runs_as
from adaptnet.agents.kernels.keyed_random import CALL_BLOCKS, require_room
from adaptnet.agents.tracing.schedule import Channels
from adaptnet.agents.tracing.trace import AGENTS, EXCHANGES, TRIALS, Axis, Node, constant_for, weights_of

Value = Pending | View
MOST_OPERATIONS = 32  # in one formula
NO_ROWS = View.of_array(np.empty((0, 1)))


class Lowering:
    """The method `lower_NAME` takes a node of that operation, its operands' values and its options."""

    def __init__(self, onto: tape.Tape, environment: Environment, round: View, program: Program) -> None:
        self.tape = onto
        self.environment = environment
        self.round = round
        self.program = program
        self.channels = Channels(program.channels)
        self.agents, _, self.trials = environment.shape
        self.parts = environment.dtype.itemsize // 8
        self.draws = 0
        self.states = {name: View.new(self.shape_of(node)) for name, node in program.trace.results.items()}
        self.before = [view.buffer for view in self.states.values()]
        self.after: list[Buffer] = []  # the new state
        self.received = NO_ROWS  # from other hosts, in the present exchange
        self.homes = {name: onto.new_slot(view.buffer) for name, view in self.states.items()}
        onto.slots |= dict(zip(self.before, self.homes.values()))

    def stages(self, strategy: int) -> Iterator[tuple[int, View]]:
        """Add the step, pausing at each exchange with its channel and its message. The caller then sets `received`."""
        trace = self.program.trace
        uses = Counter([*trace.results.values(), *(x for node in trace.nodes for x in node.operands)])
        values: dict[Node, Any] = {}
        for node in trace.nodes:
            operands = [values[x] for x in node.operands]
            if node.operation in EXCHANGES:
                channel = self.channels.next(node.options[0])
                message = self.whole(
                    self.with_parts(operands[0], self.parts)
                )  # among complex data, as complex
                yield channel, message
                operands += [channel, message]
            is_elementwise = isinstance(node.operation, np.ufunc) or node.operation == "where"
            lower = getattr(self, "elementwise" if is_elementwise else f"lower_{node.operation}")
            value = lower(node, *operands, *node.options)
            is_kept = isinstance(value, Pending) and (uses[node] > 1 or value.operations > MOST_OPERATIONS)
            values[node] = self.stored(value) if is_kept else value
        for node in trace.results.values():
            new = self.whole(values[node])
            if new.buffer.contents is not None or new.buffer in (*self.before, *self.after):
                new = self.copy(new)
            self.after.append(new.buffer)
        for (name, node), buffer in zip(trace.results.items(), self.after):  # last, since this changes them
            if node.shape and self.environment.block.may_hold(AGENTS in node.shape):
                old = self.states[name]
                self.tape.add(tape.HOLD, strategy, buffer, old.buffer, old.shape[0], old.width, old.shape[-1])

    def shape_of(self, node: Node) -> tuple[int, ...]:
        return (*map(self.length_of, node.shape), 2 if node.dtype.kind == "c" else 1)

    def length_of(self, axis: Axis) -> int:
        if isinstance(axis, int):
            return axis
        if axis in (AGENTS, TRIALS):
            return self.agents if axis == AGENTS else self.trials
        return self.environment.block.mixing.most_entries(self.channels.any_with(weights_of(axis)))

    # Values, in the form that an operation needs.

    def copy(self, value: Value, shape: tuple[int, ...] | None = None) -> View:
        return self.tape.assign(View.new(shape or value.shape), value)

    def stored(self, value: Value) -> View:
        return value if isinstance(value, View) else self.copy(value)

    def whole(self, value: Value, shape: tuple[int, ...] | None = None) -> View:
        if isinstance(value, View) and value.is_whole and shape in (None, value.shape):
            return value
        return self.copy(value, shape)

    def pending(self, operation: Any, *operands: Value) -> Pending:
        """An operand that is broadcast is stored first, or it would be worked out many times."""
        shape = np.broadcast_shapes(*(x.shape for x in operands))
        return Pending(operation, tuple(x if x.shape == shape else self.stored(x) for x in operands), shape)

    def with_parts(self, x: Value, parts: int) -> Value:
        if x.shape[-1] >= parts:
            return x
        return self.pending("where", View.of_array(np.array(1 + 0j)), x, View.of_array(np.array(0.0)))

    # NumPy's operations.

    def elementwise(self, node: Node, *operands: Value) -> Value:
        operation = node.operation
        parts = max(x.shape[-1] for x in operands)
        if runs_as(operation, [x.dtype for x in node.operands], node.dtype) == "numpy":
            return self.in_numpy(node, [self.with_parts(x, parts) for x in operands])
        if parts == 1 or operation is np.multiply:
            return self.pending(operation, *operands)
        if operation is np.divide:  # as NumPy divides a complex number
            inverse = self.pending(np.divide, View.of_array(np.array(1.0)), operands[1])
            return self.pending(np.multiply, operands[0], inverse)
        if operation is np.conjugate:
            return self.pending(np.multiply, operands[0], View.of_array(np.array(1 - 1j)))
        conditions = operands[:1] if operation == "where" else ()
        numbers = (self.with_parts(x, 2) for x in operands[len(conditions) :])
        return self.pending(operation, *conditions, *numbers)

    def in_numpy(self, node: Node, operands: list[Value]) -> View:
        result = View.new(self.shape_of(node))
        parts = operands[0].shape[-1]
        is_lone = [not x.shape for x in node.operands]
        views = [
            self.whole(x, None if lone else (*result.shape[:-1], parts)) for x, lone in zip(operands, is_lone)
        ]
        strides = [0 if lone else 8 * parts for lone in is_lone] + [8 * result.shape[-1]]
        loop = numpy_loop(node.operation, is_complex=parts == 2)
        count = math.prod(result.shape[:-1])
        buffers = [view.buffer for view in (*views, result)]
        self.tape.call(routines.numpy_loop, *loop[:3], count, len(buffers), *buffers, *strides)
        return result

    def lower_state(self, node: Node, name: str) -> View:
        return self.states[name]

    def lower_constant(self, node: Node, _: np.ndarray) -> View:
        return View.of_array(constant_for(node, self.environment.block.agents))

    def lower_broadcast(self, node: Node, x: Value) -> View:
        shape = self.shape_of(node)
        view = self.stored(x)
        return view._replace(shape=shape, strides=view.strides_in(shape))

    def lower_cast(self, node: Node, x: Value, _: np.dtype) -> Value:
        return self.with_parts(x, self.shape_of(node)[-1])

    def lower_real(self, node: Node, x: Value) -> View:
        return self.stored(x).part(-1, 0, 1)

    def lower_imag(self, node: Node, x: Value) -> View:
        return self.stored(x).part(-1, 1, 1)

    def lower_item(self, node: Node, pair: tuple[View, View], i: int) -> View:
        return pair[i]

    def lower_take(self, node: Node, x: Value, index: np.ndarray) -> View:
        source = self.whole(x)
        shape = self.shape_of(node)
        lanes = math.prod(shape[-2:])
        if even := strided(index):
            first, steps = even
            strides = (source.width, *(step * lanes for step in steps), *source.strides[-2:])
            return View(source.buffer, shape, strides, first * lanes)
        result = View.new(shape)
        positions = Buffer(index.size, np.ascontiguousarray(index, np.int64))
        sizes = shape[0], source.width // lanes, index.size, lanes
        self.tape.call(routines.take, result.buffer, source.buffer, positions, *sizes)
        return result

    def lower_concatenate(self, node: Node, *parts_and_axis: Any) -> View:
        *parts, axis = parts_and_axis
        return self.tape.concatenate(parts, axis, self.shape_of(node))

    def lower_reduce(self, node: Node, x: Value, ufunc: np.ufunc, axes: tuple[int, ...]) -> View:
        return self.tape.assign(View.new(self.shape_of(node)), x, axes, ufunc)

    def lower_cumsum(self, node: Node, x: Value, axis: int) -> View:
        return self.tape.assign(View.new(self.shape_of(node)), x, (axis,), np.add)

    def lower_sort(self, node: Node, x: Value, axis: int) -> View:
        """The sorted axis is laid out first, so that each comparison runs along all the rest."""
        shape = x.shape
        others = (*shape[:axis], *shape[axis + 1 :])
        lanes = math.prod(others)
        rest = View.new(others).strides
        result = View(Buffer(shape[axis] * lanes), shape, (*rest[:axis], lanes, *rest[axis:]))
        self.tape.assign(result, x)
        self.tape.call(routines.sort, result.buffer, shape[axis], lanes)
        return result

    # What `agent` offers.

    def lower_round(self, node: Node) -> View:
        return self.round

    def lower_step_size(self, node: Node) -> View:
        """One number for all is quicker, since a pass can then run on across the agents."""
        mu = self.program.mu
        view = View.of_array(mu[:, None, None])
        return view if np.ptp(mu) else view._replace(strides=(0, 0, 0, 0))

    def lower_gradient(self, node: Node, w: Value, sample: int) -> View:
        result = View.new((*self.environment.shape, self.parts))
        point = self.whole(self.with_parts(w, self.parts), result.shape)
        self.tape.draw(sample)
        self.tape.add(tape.GRADIENT, 0, result.buffer, point.buffer)
        return result

    def lower_data(self, node: Node, sample: int) -> tuple[View, View]:
        """Copies, since the next draw overwrites them."""
        self.tape.draw(sample)
        u, d = self.environment.drawn_rows()
        return self.copy(View.of_array(u)), self.copy(View.of_array(d))

    def lower_uniform(self, node: Node, count: int) -> View:
        result = View.new(self.shape_of(node))
        require_room(self.draws, count)
        is_normal = node.operation == "normal"
        self.tape.add(tape.RANDOM, is_normal, result.buffer, count, self.draws * CALL_BLOCKS)
        self.draws += 1
        return result

    lower_normal = lower_uniform

    def lower_combine(self, node: Node, x: Value, channel: int, message: View, *_: Any) -> View:
        result = View.new(message.shape)
        self.tape.add(tape.COMBINE, channel, *self.heard(message), result.buffer)
        return result.part(-1, 0, x.shape[-1])

    def lower_neighbours(
        self, node: Node, x: Value, channel: int, message: View, *_: Any
    ) -> tuple[View, View]:
        links = self.length_of(node.shape[0])
        values = View.new((links, *message.shape[1:]))
        arrived = View.new((links, 1, self.trials, 1))
        self.tape.add(tape.NEIGHBOURS, channel, *self.heard(message), values.buffer, arrived.buffer, links)
        return values.part(-1, 0, x.shape[-1]), arrived

    def heard(self, message: View) -> tuple[Buffer | int, ...]:
        return message.buffer, message.width, self.whole(self.received).buffer, self.received.shape[0]

    def over_links(self, routine: Any, node: Node, x: View, weights: str, *more: Buffer) -> View:
        result = View.new(self.shape_of(node))
        starts = Buffer(self.agents + 1)
        self.tape.add(tape.STARTS, self.channels.any_with(weights), starts)
        self.tape.call(routine, result.buffer, x.buffer, starts, self.agents, result.width, *more)
        return result

    def lower_link_weights(self, node: Node, weights: str) -> View:
        entries = View.of_array(self.environment.block.mixing.weights)
        return self.over_links(routines.link_weights, node, entries, weights)

    def lower_to_links(self, node: Node, x: Value, weights: str) -> View:
        return self.over_links(routines.to_links, node, self.whole(x), weights)

    def lower_sum_links(self, node: Node, y: Value, weights: str) -> View:
        return self.over_links(routines.sum_links, node, self.whole(y), weights)

    def lower_trimmed_mean(self, node: Node, y: Value, trim: float, weights: str) -> View:
        scratch = Buffer(2 * math.prod(y.shape[1:]))
        trimming = View.of_array(np.array(trim)).buffer
        return self.over_links(routines.trimmed_mean, node, self.copy(y), weights, trimming, scratch)
