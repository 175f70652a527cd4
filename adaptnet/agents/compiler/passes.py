"""Arrays as the executor sees them, and the pass that works out a formula of them.

Every array is of doubles, and has a last axis for the parts of a number: two if it is complex, and otherwise one.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.compiler.machine_code import Access, Formula, Pass


@dataclass(eq=False)
class Buffer:
    """Room for doubles. It is scratch space, unless its `contents` are given."""

    size: int
    contents: np.ndarray | None = None


class View(NamedTuple):
    buffer: Buffer
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def new(cls, shape: tuple[int, ...]) -> View:
        return cls.of_all(Buffer(math.prod(shape)), shape)

    @classmethod
    def of_array(cls, array: np.ndarray) -> View:
        """It shares the array's memory, if that is contiguous doubles."""
        numbers = np.ascontiguousarray(array, np.result_type(array, float))
        return cls.of_all(Buffer(numbers.nbytes // 8, numbers), (*np.shape(array), numbers.itemsize // 8))

    @classmethod
    def of_all(cls, buffer: Buffer, shape: tuple[int, ...]) -> View:
        return cls(buffer, shape, tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))))

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its buffer, in order."""
        in_order = View.of_all(self.buffer, self.shape)
        is_in_order = self.strides_in(self.shape) == in_order.strides_in(self.shape)
        return is_in_order and math.prod(self.shape) == self.buffer.size

    @property
    def width(self) -> int:
        """The doubles in a row."""
        return math.prod(self.shape[1:])

    def part(self, axis: int, start: int, length: int) -> View:
        shape = list(self.shape)
        shape[axis] = length
        return self._replace(shape=tuple(shape), offset=self.offset + start * self.strides[axis])

    def strides_in(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """When it is broadcast to this shape."""
        own = (stride if length > 1 else 0 for length, stride in zip(self.shape, self.strides))
        return (0,) * (len(shape) - len(self.shape)) + tuple(own)


class Pending(NamedTuple):
    """An elementwise result that is not yet stored. If only one other needs it, it never is."""

    operation: Any
    operands: tuple[Pending | View, ...]
    shape: tuple[int, ...]

    @property
    def operations(self) -> int:
        return 1 + sum(x.operations for x in self.operands if isinstance(x, Pending))


def views_in(value: Pending | View) -> list[View]:
    return [value] if isinstance(value, View) else [view for x in value.operands for view in views_in(x)]


def pass_for(
    result: View, value: Pending | View, axes: tuple[int, ...] = (), reduction: Any = None
) -> tuple[Pass, list[Buffer]]:
    """Store the value or, given `axes`, its reduction over those. Also gives the buffers, in the pass's order."""
    shape = np.broadcast_shapes(result.shape, value.shape)
    views = [result, *views_in(value)]
    buffers = list(dict.fromkeys(view.buffer for view in views))
    strides = [view.strides_in(shape) for view in views]
    kept = _merged([axis for axis in range(len(shape)) if axis not in axes], shape, strides) or {-1: 1}
    summed = _merged(list(axes), shape, strides)

    def formula(x: Pending | View) -> Any:
        if isinstance(x, Pending):
            return Formula(x.operation, tuple(map(formula, x.operands)))
        own = x.strides_in(shape)
        return Access(buffers.index(x.buffer), x.offset, tuple(own[axis] for axis in (*kept, *summed)))

    lengths = tuple(kept.values()), tuple(summed.values())
    return Pass(formula(result), formula(value), *lengths, reduction), buffers


def _merged(axes: list[int], shape: tuple[int, ...], strides: list[tuple[int, ...]]) -> dict[int, int]:
    """As few loops as will do: for each, the axis that gives its strides, and its length."""
    loops: dict[int, int] = {}
    last = None
    for axis in (axis for axis in axes if shape[axis] > 1):
        follows = last is not None and all(own[last] == own[axis] * shape[axis] for own in strides)
        loops[axis] = shape[axis] * (loops.pop(last) if follows and last is not None else 1)
        last = axis
    return loops


def strided(index: np.ndarray) -> tuple[int, tuple[int, ...]] | None:
    """The first of these positions and the steps between them along each axis, if those are even."""
    first = int(index.flat[0])
    steps = tuple(
        int(index.take(1 % length, axis).flat[0]) - first for axis, length in enumerate(index.shape)
    )
    even = first + np.tensordot(steps, np.indices(index.shape), 1)
    return (first, steps) if np.array_equal(even, index) else None
