"""A few doubles that a kernel holds in one register.

The compiler vectorises a long loop well, but it keeps a sum over neighbours in memory and handles short rows
one number at a time. These operations work entry by entry, so they round exactly as plain code does, on any
processor. `like` is a vector of the wanted width.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

WIDE = 8


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.machine_type = ir.VectorType(ir.DoubleType(), width)
        super().__init__(f"Vector({width})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.machine_type)


def zeros_of(width: int) -> Callable[[], Any]:
    def zeros(typing: Any) -> Any:
        return Vector(width)(), lambda *_: ir.Constant(Vector(width).machine_type, [0.0] * width)

    return intrinsic(zeros)


wide_zeros, half_zeros, single_zero = zeros_of(WIDE), zeros_of(WIDE // 2), zeros_of(1)


@intrinsic
def load(typing: Any, row: Any, index: Any, like: Any) -> Any:
    """row[index : index + width]"""
    return like(row, types.intp, like), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic
def store(typing: Any, row: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.none(row, types.intp, vector), generate


@intrinsic
def prefetch(typing: Any, row: Any, index: Any, like: Any) -> Any:
    """Start bringing row[index] into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read it, keep it near, as data

    return types.none(row, types.intp, like), generate


@intrinsic
def repeat(typing: Any, number: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(arguments[1], arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(
            first, first, ir.VectorType(ir.IntType(32), like.machine_type.count)(None)
        )

    return like(types.float64, like), generate


@intrinsic
def add_product(typing: Any, total: Any, a: Any, x: Any) -> Any:
    """total + a * x, rounded twice."""
    return total(total, a, x), lambda _, builder, __, args: builder.fadd(
        args[0], builder.fmul(args[1], args[2])
    )


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), signature.args[2].machine_type.as_pointer())


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector of it straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(shape)
