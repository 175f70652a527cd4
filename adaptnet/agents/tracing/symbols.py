"""A Symbol stands in for an array while a step is traced. NumPy hands it every call that it takes part in.

Each carries an example, on which the call is really made. So shapes, types and errors are NumPy's own.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from adaptnet.agents.tracing.recording import Recording, Untraceable, broadcast_shape
from adaptnet.agents.tracing.trace import Node

POWERS = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal, 1: np.positive}  # as an array's ** takes them
FACTS = ("shape", "ndim", "size", "dtype", "itemsize", "nbytes")


class Symbol(NDArrayOperatorsMixin):
    def __init__(self, recording: Recording, node: Node, example: Any) -> None:
        self.recording = recording
        self.node = node
        self.example = np.asarray(example)
        self.is_shared = False  # whether it and another are views of the same numbers

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        if method == "reduce" and not out:
            return reduced(ufunc, self, options.pop("axis", 0), **options)
        if method != "__call__" or options:
            raise Untraceable(f"calls {ufunc.__name__}.{method} with {', '.join(options) or 'an array'}")
        result = elementwise(ufunc, *inputs)
        if out and isinstance(out[0], Symbol) and out[0].ndim:
            return out[0].become(result)
        return result

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise Untraceable(f"calls {function.__module__}.{function.__name__}")
        try:
            return FUNCTIONS[function](*arguments, **options)
        except TypeError:
            raise Untraceable(f"calls numpy.{function.__name__} with such arguments") from None

    def __getattr__(self, name: str) -> Any:
        if name in FACTS:
            return getattr(self.example, name)
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("real", "imag"):
            return part(name, self)
        if name in ("reshape", "transpose"):  # as methods, they take their axes one by one
            return partial(rearranged, getattr(np.ndarray, name), self)
        if (
            callable(getattr(np.ndarray, name, None))
            and hasattr(np, name)
            and name not in ("sort", "partition")
        ):
            return partial(getattr(np, name), self)
        raise Untraceable(f"uses an array's {name}")

    def __len__(self) -> int:
        return len(self.example)

    def __getitem__(self, key: Any) -> Symbol:
        return rearranged(operator.getitem, self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if not (
            isinstance(key, Symbol) and key.dtype == bool and key.shape == self.shape and not np.ndim(value)
        ):
            raise Untraceable("assigns to a part of an array")
        self.become(elementwise("where", key, value, self))

    def __pow__(self, exponent: Any) -> Any:
        if not self.ndim and not np.ndim(exponent):  # a lone number's power is the C library's
            return np.float_power(self, exponent)
        if isinstance(exponent, int | float) and exponent in POWERS and self.dtype.kind in "fc":
            return POWERS[exponent](self)
        return np.power(self, exponent)

    def __rpow__(self, base: Any) -> Any:
        return np.power(base, self) if self.ndim or np.ndim(base) else np.float_power(base, self)

    def __bool__(self) -> NoReturn:
        raise Untraceable("branches on a value, with if, min or max in place of numpy.where")

    def __float__(self) -> NoReturn:
        raise Untraceable("turns a value into a Python number, or an index")

    __int__ = __index__ = __complex__ = __float__

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Untraceable("turns a value into a plain array, as numpy.asarray and other libraries do")

    def become(self, other: Symbol) -> Symbol:
        """For an operation in place."""
        if self.is_shared:
            raise Untraceable("changes an array in place that shares its numbers with another")
        self.node = self.recording.cast(other.node, self.dtype)
        self.example = other.example.astype(self.dtype)
        return self

    def view_with(self, node: Node, example: Any) -> Symbol:
        view = Symbol(self.recording, node, example)
        self.is_shared = view.is_shared = True
        return view


def example_of(value: Any) -> Any:
    return value.example if isinstance(value, Symbol) else value


def node_of(value: Any, recording: Recording, ndim: int, is_stretched: bool = False) -> Node:
    return value.node if isinstance(value, Symbol) else recording.constant(value, ndim, is_stretched)


def elementwise(operation: Any, *inputs: Any) -> Symbol:
    example = np.asarray((np.where if operation == "where" else operation)(*map(example_of, inputs)))
    symbols = [x for x in inputs if isinstance(x, Symbol)]
    recording = symbols[0].recording
    is_stretched = any(x.shape[1:-1] == example.shape[1:-1] for x in symbols)
    operands = tuple(node_of(x, recording, example.ndim, is_stretched) for x in inputs)
    node = recording.elementwise(operation, operands, example.dtype)
    if len(node.shape) not in (0, example.ndim):
        raise Untraceable("lines up the agents of one array with another axis of a second")
    return Symbol(recording, node, example)


def rearranged(function: Callable[..., Any], x: Symbol, *arguments: Any, **options: Any) -> Any:
    """Whatever only moves entries about is seen by doing it to their positions."""
    call = "indexes" if function is operator.getitem else f"calls {function.__name__}"
    if not x.node.shape:
        raise Untraceable(f"{call} a lone number")

    def symbol(taken: np.ndarray) -> Symbol:
        return x.view_with(x.recording.take(x.node, x.shape, taken, call), x.example.take(taken))

    taken = function(np.arange(x.size).reshape(x.shape), *arguments, **options)
    return list(map(symbol, taken)) if isinstance(taken, list) else symbol(np.asarray(taken))


def part(name: str, x: Symbol) -> Any:
    if x.dtype.kind != "c":
        return x if name == "real" else np.zeros_like(x)
    return x.view_with(x.recording.add(name, (x.node,), x.node.shape, float), getattr(x.example, name))


def cast(x: Symbol, dtype: Any, copy: bool = True) -> Symbol:
    if np.dtype(dtype).kind == "b":
        return np.not_equal(x, 0)  # type: ignore[return-value]
    return Symbol(x.recording, x.recording.cast(x.node, np.dtype(dtype)), x.example.astype(dtype))


def inner_axes(x: Symbol, axis: Any, call: str) -> tuple[int, ...]:
    axes = tuple(sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)))
    if not axes or axes[0] == 0 or axes[-1] == x.ndim - 1:
        raise Untraceable(f"takes a {call} across agents or trials")
    return axes


def reduced(ufunc: np.ufunc, x: Symbol, axis: Any = None, *, keepdims: bool = False) -> Symbol:
    if ufunc not in (np.add, np.maximum, np.minimum) and (ufunc, x.dtype) != (np.multiply, float):
        raise Untraceable(f"calls {ufunc.__name__}.reduce on {x.dtype}")
    if ufunc is not np.add and x.dtype.kind == "c":
        raise Untraceable(f"takes the {ufunc.__name__} of complex numbers")
    axes = inner_axes(x, axis, "sum" if ufunc is np.add else ufunc.__name__)
    example = ufunc.reduce(x.example, axes, keepdims=True)
    shape = tuple(1 if i in axes else length for i, length in enumerate(x.node.shape))
    result = Symbol(
        x.recording, x.recording.add("reduce", (x.node,), shape, example.dtype, ufunc, axes), example
    )
    return result if keepdims else result.squeeze(axes).copy()


def along(name: str, x: Symbol, axis: int | None = -1) -> Symbol:
    """Sort, or sum cumulatively."""
    (axis,) = inner_axes(x, axis, name)
    if name == "sort" and x.dtype.kind == "c":
        raise Untraceable("sorts complex numbers")
    example = getattr(np, name)(x.example, axis)
    return Symbol(x.recording, x.recording.add(name, (x.node,), x.node.shape, example.dtype, axis), example)


def concatenate(parts: Any, axis: int = 0) -> Symbol:
    example = np.concatenate(list(map(example_of, parts)), axis)
    recording = next(x.recording for x in parts if isinstance(x, Symbol))
    axis = normalize_axis_index(axis, example.ndim)
    if axis in (0, example.ndim - 1):
        raise Untraceable("joins arrays along the agents or the trials")
    nodes = [recording.cast(node_of(x, recording, example.ndim), example.dtype) for x in parts]
    rows, trials = broadcast_shape([(x.shape[0], x.shape[-1]) for x in nodes])
    operands = tuple(recording.broadcast(x, (rows, *x.shape[1:-1], trials)) for x in nodes)
    shape = (rows, *example.shape[1:-1], trials)
    return Symbol(recording, recording.add("concatenate", operands, shape, example.dtype, axis), example)


def mean(x: Symbol, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = math.prod(x.shape[i] for i in inner_axes(x, axis, "mean"))
    return reduced(np.add, x, axis, keepdims=keepdims) / count


def norm(x: Any, ord: float | None = None, axis: int | None = None, keepdims: bool = False) -> Any:
    if isinstance(axis, int) and ord in (1, np.inf):
        return reduced(np.add if ord == 1 else np.maximum, abs(x), axis, keepdims=keepdims)
    if ord is not None and (ord, type(axis)) != (2, int):
        raise Untraceable(f"calls numpy.linalg.norm with ord = {ord}")
    return np.sqrt(reduced(np.add, (x.conj() * x).real, axis, keepdims=keepdims))


def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for bound, limit in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        if bound is not None:
            x = limit(x, bound)
    return x


def einsum(subscripts: str, *arrays: Any) -> Symbol:
    """Such as "kijt,kjt->kit", for a matrix times a vector."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if not arrow or len(output) < 2 or "." in subscripts or any(len(set(one)) < len(one) for one in terms):
        raise Untraceable(f"calls numpy.einsum with {subscripts!r}")
    summed = sorted(set("".join(terms)) - set(output))
    letters = [*output[:-1], *summed, output[-1]]
    product: Any = None
    for term, array in zip(terms, arrays):
        ordered = np.transpose(array, [term.index(letter) for letter in letters if letter in term])
        factor = ordered[tuple(slice(None) if letter in term else None for letter in letters)]
        product = factor if product is None else product * factor
    return product.sum(tuple(map(letters.index, summed))) if summed else product


def on_example(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """For what depends on an array's shape and type alone."""
    return function(example_of(arguments[0]), *arguments[1:], **options)


REARRANGING: list[Callable[..., Any]] = [
    *(np.reshape, np.transpose, np.swapaxes, np.moveaxis, np.expand_dims, np.squeeze, np.broadcast_to),
    *(np.take, np.roll, np.flip, np.repeat, np.tile, np.split),
]
OF_SHAPES: list[Callable[..., Any]] = [
    *(np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj, np.result_type),
    *(np.zeros_like, np.ones_like, np.full_like),
]
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    **{function: partial(rearranged, function) for function in REARRANGING},
    **{function: partial(on_example, function) for function in OF_SHAPES},
    np.where: lambda condition, x, y: elementwise("where", condition, x, y),
    np.clip: clip,
    np.round: lambda x: np.rint(x),
    np.real: partial(part, "real"),
    np.imag: partial(part, "imag"),
    np.copy: lambda x: cast(x, x.dtype),
    np.astype: cast,
    np.sum: partial(reduced, np.add),
    np.prod: partial(reduced, np.multiply),
    np.max: partial(reduced, np.maximum),
    np.amax: partial(reduced, np.maximum),
    np.min: partial(reduced, np.minimum),
    np.amin: partial(reduced, np.minimum),
    np.any: lambda x, *axis, **options: np.max(x != 0, *axis, **options),
    np.all: lambda x, *axis, **options: np.min(x != 0, *axis, **options),
    np.count_nonzero: lambda x, *axis, **options: np.sum(x != 0, *axis, **options),
    np.mean: mean,
    np.linalg.norm: norm,
    np.einsum: einsum,
    np.cumsum: lambda x, axis=None: along("cumsum", x, axis),
    np.sort: partial(along, "sort"),
    np.partition: lambda x, kth, axis=-1: along("sort", x, axis),
    np.concatenate: concatenate,
    np.stack: lambda parts, axis=0: concatenate([np.expand_dims(x, axis) for x in parts], axis),
}
