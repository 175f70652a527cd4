"""Builds the nodes of a trace, and refuses whatever the executor could not do with NumPy's own bits."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adaptnet.agents.kernels.elementwise import runs_as
from adaptnet.agents.tracing.trace import AGENTS, Axis, Node, Shape

TYPES = tuple(map(np.dtype, (bool, np.int64, float, complex)))
SMALL = (
    2**20
)  # whole numbers are held as doubles, so only a product with a small constant is sure to be exact
# What NumPy means by these on truth values.
ON_TRUTH_VALUES = {
    np.add: np.logical_or,
    np.bitwise_or: np.logical_or,
    np.bitwise_and: np.logical_and,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}


class Untraceable(Exception):
    """Its message completes "The step ..."."""


@dataclass
class Recording:
    agents: int | None = None  # in the network, if the examples have a row for each of them
    nodes: list[Node] = field(default_factory=list)

    def add(
        self, operation: Any, operands: tuple[Node, ...], shape: Shape, dtype: Any, *options: Any
    ) -> Node:
        self.nodes.append(Node(operation, operands, options, shape, np.dtype(dtype)))
        return self.nodes[-1]

    def constant(self, value: Any, ndim: int, is_stretched: bool = False) -> Node:
        """It is stored once along the rows and the trials and, if something else stretches it, along every axis."""
        array = np.array(value)
        if array.dtype.kind not in "biufc":
            raise Untraceable(f"uses a {type(value).__name__}")
        array = array.astype(next(one for one in TYPES if array.dtype.kind.replace("u", "i") == one.kind))
        if not array.ndim:
            return self.add("constant", (), (), array.dtype, array)
        array = array.reshape((1,) * (ndim - array.ndim) + array.shape)
        for axis in range(ndim) if is_stretched else (0, -1):
            first = array.take([0], axis)
            if np.array_equal(array, np.broadcast_to(first, array.shape), equal_nan=True):
                array = first
        if ndim < 2 or array.shape[-1] > 1 or (len(array) > 1 and not self.agents):
            raise Untraceable("uses an array of its own that differs along the agents or the trials")
        if len(array) == 1:
            return self.add("constant", (), array.shape, array.dtype, array)
        assert self.agents
        return self.add("constant", (), (AGENTS, *array.shape[1:]), array.dtype, array[: self.agents])

    def elementwise(self, operation: Any, operands: tuple[Node, ...], dtype: np.dtype) -> Node:
        """A ufunc, or "where"."""
        if dtype.kind == "b":
            operation = ON_TRUTH_VALUES.get(operation, operation)
        dtypes = [node.dtype for node in operands]
        if dtype not in TYPES or not runs_as(operation, dtypes, dtype) or _may_overflow(operation, operands):
            name = getattr(operation, "__name__", operation)
            raise Untraceable(f"calls {name} on {' and '.join(map(str, dtypes))}")
        return self.add(operation, operands, broadcast_shape([node.shape for node in operands]), dtype)

    def broadcast(self, node: Node, shape: Shape) -> Node:
        if node.shape == shape:
            return node
        if broadcast_shape([node.shape, shape]) != shape:
            raise Untraceable("changes the shape of its state")
        return self.add("broadcast", (node,), shape, node.dtype)

    def cast(self, node: Node, dtype: np.dtype) -> Node:
        if node.dtype == dtype:
            return node
        if dtype not in TYPES or TYPES.index(dtype) < TYPES.index(node.dtype):
            raise Untraceable(f"turns {node.dtype} into {dtype}")
        return self.add("cast", (node,), node.shape, dtype, dtype)

    def take(self, node: Node, source: tuple[int, ...], taken: np.ndarray, call: str) -> Node:
        """`taken` is what a call made of the numbers 0, 1, ... in the shape `source`."""
        width = math.prod(source[1:-1])
        row, index, trial = np.unravel_index(taken, (source[0], width, source[-1]))
        if taken.ndim < 2 or not taken.size:
            raise Untraceable(f"{call} across agents or trials")
        stays = (
            source[0] in (1, len(taken))
            and source[-1] in (1, taken.shape[-1])
            and (np.arange(source[0]) == row.T).all()
            and (trial == np.arange(source[-1])).all()
            and (index == index[:1, ..., :1]).all()
        )
        if not stays:
            raise Untraceable(f"{call} across agents or trials")
        index = np.array(index[0, ..., 0])
        shape = (node.shape[0], *index.shape, node.shape[-1])
        if shape == node.shape and (index.ravel() == np.arange(width)).all():
            return node
        return self.add("take", (node,), shape, node.dtype, index)


def broadcast_shape(shapes: list[Shape]) -> Shape:
    arrays = [shape for shape in shapes if shape]
    if len({len(shape) for shape in arrays}) > 1:
        raise Untraceable("lines up the agents of one array with another axis of a second")
    return tuple(_common({*axes} - {1}) for axes in zip(*arrays))


def _common(axes: set[Axis]) -> Axis:
    if len(axes) > 1:
        raise Untraceable("mixes the links of two matrices")
    return axes.pop() if axes else 1


def _may_overflow(operation: Any, operands: tuple[Node, ...]) -> bool:
    if operation not in (np.multiply, np.square, np.power) or any(x.dtype.kind != "i" for x in operands):
        return False
    constants = [x.options[0] for x in operands if x.operation == "constant"]
    return operation is not np.multiply or not any(abs(one).max() <= SMALL for one in constants)
