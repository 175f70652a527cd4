"""A few real or complex numbers that a kernel holds in registers, with +, - and *.

The compiler vectorises a long loop well, but it keeps a sum over neighbours in memory and handles short rows
one number at a time. These operations work entry by entry, so they round exactly as plain code does, on any
processor and at any width. `lanes.py` takes them from arrays.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WORD = ir.IntType(32)


class Vector(types.Type):
    """The two parts of a complex number lie side by side."""

    def __init__(self, width: int, parts: int = 1) -> None:
        self.width = width
        self.parts = parts
        self.machine_type = ir.VectorType(ir.DoubleType(), width * parts)
        super().__init__(f"Vector({width}, {parts})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.machine_type)


@intrinsic
def conjugate(typing: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        return vector if x.parts == 1 else _by_parts(builder, vector, builder.fneg(vector))

    return x(x), generate


@intrinsic
def squared(typing: Any, x: Any) -> Any:
    """|x|^2"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        squares = builder.fmul(arguments[0], arguments[0])
        if x.parts == 1:
            return squares
        return builder.fadd(*(_picked(builder, squares, range(part, 2 * x.width, 2)) for part in (0, 1)))

    return Vector(x.width)(x), generate


def _define(name: str, *operations: Any) -> None:
    """For two vectors, or a vector and a number. Only a product may be of a real and a complex one."""

    def result_of(a: Any, b: Any) -> Vector | None:
        vectors = [x for x in (a, b) if isinstance(x, Vector)]
        if vectors and (name == "fmul" or parts_of(a) == parts_of(b)):
            return Vector(max(x.width for x in vectors), max(parts_of(a), parts_of(b)))
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y = (_spread(builder, *pair, signature.return_type) for pair in zip(arguments, signature.args))
        if name == "fmul" and min(map(parts_of, signature.args)) == 2:
            return _complex_product(builder, x, y)
        return getattr(builder, name)(x, y)

    for operation in operations:
        type_callable(operation)(lambda _: result_of)
        for pair in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
            lower_builtin(operation, *pair)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)


def parts_of(kind: Any) -> int:
    return kind.parts if isinstance(kind, Vector) else 1 + isinstance(kind, types.Complex)


def _spread(builder: Any, value: Any, kind: Any, result: Vector) -> Any:
    """A lone number in every lane, and a real one in both parts."""
    lanes = range(result.machine_type.count)
    if isinstance(kind, Vector):
        return _picked(builder, value, [i * kind.parts // result.parts % value.type.count for i in lanes])
    numbers = cgutils.unpack_tuple(builder, value) if parts_of(kind) == 2 else [value]
    vector = ir.Constant(ir.VectorType(ir.DoubleType(), len(numbers)), None)
    for i, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, WORD(i))
    return _picked(builder, vector, [i % len(numbers) for i in lanes])


def _complex_product(builder: Any, x: Any, y: Any) -> Any:
    lanes = range(x.type.count)
    by_real = builder.fmul(_picked(builder, x, [i & ~1 for i in lanes]), y)
    swapped = _picked(builder, y, [i ^ 1 for i in lanes])
    by_imaginary = builder.fmul(_picked(builder, x, [i | 1 for i in lanes]), swapped)
    return _by_parts(builder, builder.fsub(by_real, by_imaginary), builder.fadd(by_real, by_imaginary))


def _by_parts(builder: Any, real: Any, imaginary: Any) -> Any:
    """The real parts of one vector, with the imaginary parts of another."""
    count = real.type.count
    return _picked(builder, real, [i + i % 2 * count for i in range(count)], imaginary)


def _picked(builder: Any, vector: Any, lanes: Any, following: Any = None) -> Any:
    return builder.shuffle_vector(vector, following or vector, ir.VectorType(WORD, len(lanes))(list(lanes)))


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector of it straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(shape)
