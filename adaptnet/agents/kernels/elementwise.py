"""How each elementwise operation runs in compiled code, with the bits that NumPy gives it.

IEEE arithmetic fixes the result of those in RECIPES, so they are written out in LLVM's instructions, on vectors of
doubles. A truth value is 0.0 or 1.0. Any other, such as exp, calls the loop that NumPy itself would run.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from llvmlite import ir

Value = Any  # a vector of doubles


def filled(like: Value, number: float) -> Value:
    return ir.Constant(like.type, [number] * like.type.count)


def intrinsic(name: str) -> Callable[..., Value]:
    def call(builder: ir.IRBuilder, *values: Value) -> Value:
        kind = values[0].type
        full_name = f"llvm.{name}.v{kind.count}f64"
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = builder.module.globals.get(full_name) or ir.Function(builder.module, signature, full_name)
        return builder.call(function, values)

    return call


def truth(builder: ir.IRBuilder, holds: Any, like: Value) -> Value:
    return builder.select(holds, filled(like, 1.0), filled(like, 0.0))


def is_true(builder: ir.IRBuilder, x: Value) -> Any:
    return builder.fcmp_unordered("!=", x, filled(x, 0.0))


def comparison(sign: str) -> Callable[..., Value]:
    return lambda b, x, y: truth(b, b.fcmp_ordered(sign, x, y), x)


def logic(name: str) -> Callable[..., Value]:
    return lambda b, x, y: truth(b, getattr(b, name)(is_true(b, x), is_true(b, y)), x)


def extreme(sign: str) -> Callable[..., Value]:
    """A NaN in either wins."""
    return lambda b, x, y: b.select(
        b.fcmp_unordered("uno", x, x), x, b.select(b.fcmp_ordered(sign, x, y), x, y)
    )


absolute, copysign = intrinsic("fabs"), intrinsic("copysign")


def sign(builder: ir.IRBuilder, x: Value) -> Value:
    has_sign = builder.fcmp_ordered("!=", x, filled(x, 0.0))
    return builder.select(has_sign, copysign(builder, filled(x, 1.0), x), absolute(builder, x))


RECIPES: dict[Any, Callable[..., Value]] = {
    np.add: ir.IRBuilder.fadd,
    np.subtract: ir.IRBuilder.fsub,
    np.multiply: ir.IRBuilder.fmul,
    np.divide: ir.IRBuilder.fdiv,
    np.negative: lambda b, x: b.fsub(filled(x, -0.0), x),
    np.positive: lambda b, x: x,
    np.conjugate: lambda b, x: x,
    np.square: lambda b, x: b.fmul(x, x),
    np.sqrt: intrinsic("sqrt"),
    np.absolute: absolute,
    np.fabs: absolute,
    np.copysign: copysign,
    np.sign: sign,
    np.rint: intrinsic("rint"),
    np.floor: intrinsic("floor"),
    np.ceil: intrinsic("ceil"),
    np.maximum: extreme(">"),
    np.minimum: extreme("<"),
    np.greater: comparison(">"),
    np.greater_equal: comparison(">="),
    np.less: comparison("<"),
    np.less_equal: comparison("<="),
    np.equal: comparison("=="),
    np.not_equal: lambda b, x, y: truth(b, b.fcmp_unordered("!=", x, y), x),
    np.isnan: lambda b, x: truth(b, b.fcmp_unordered("uno", x, x), x),
    np.isfinite: lambda b, x: comparison("<")(b, absolute(b, x), filled(x, np.inf)),
    np.logical_and: logic("and_"),
    np.logical_or: logic("or_"),
    np.logical_xor: logic("xor"),
    np.logical_not: lambda b, x: comparison("==")(b, x, filled(x, 0.0)),
    "where": lambda b, condition, x, y: b.select(is_true(b, condition), x, y),
}
ON_EACH_PART = (np.add, np.subtract, np.negative, np.positive, np.conjugate, np.rint)  # of a complex number


def runs_as(operation: Any, operands: list[np.dtype], result: np.dtype) -> Literal["recipe", "numpy"] | None:
    is_complex = [dtype.kind == "c" for dtype in operands]
    if operation == "where":
        return None if is_complex[0] else "recipe"
    is_scaling = (operation is np.multiply and not all(is_complex)) or (
        operation is np.divide and not is_complex[1]
    )
    if operation in RECIPES and (not any(is_complex) or operation in ON_EACH_PART or is_scaling):
        return "recipe"
    is_numpys = operation.signature is None and getattr(np, operation.__name__, None) is operation
    inputs = "D" if any(is_complex) else "d"
    outputs = "D" if result.kind == "c" else "d"
    is_exact = result.kind in "fc" or operation in (np.remainder, np.floor_divide)
    return (
        "numpy"
        if is_numpys and is_exact and f"{inputs * len(operands)}->{outputs}" in operation.types
        else None
    )


class NumpyLoop(NamedTuple):
    function: int  # addresses, like the next two
    context: int
    data: int
    owner: Any  # they are valid while it lives


@cache
def numpy_loop(ufunc: Any, is_complex: bool) -> NumpyLoop:
    """Through the interface that NumPy offers to compilers. Its name holds its version."""
    _, capsule = ufunc._resolve_dtypes_and_context(
        (np.dtype(complex if is_complex else float),) * ufunc.nin + (None,)
    )
    ufunc._get_strided_loop(capsule)
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int64), ctypes.py_object, ctypes.c_char_p)
    fields = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"numpy_1.24_ufunc_call_info")
    return NumpyLoop(fields[0], fields[1], fields[2], capsule)
