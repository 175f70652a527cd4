"""Kernels that are called by their address. The caller is then compiled without them, and they only once."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import intp, none, typeof, types, void
from numba.core.cgutils import unpack_tuple
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox


@dataclass(frozen=True)
class Compiled:
    """A kernel that returns nothing, for arguments of these types. Another kernel runs it with `call`."""

    arguments: tuple[Any, ...]
    address: int


def compiled_for(kernel: Any, *examples: Any, is_needed: bool = True) -> Compiled:
    """For arguments like these. One that is not needed is not compiled, and must not be called."""
    arguments = tuple(map(typeof, examples))
    if not is_needed:
        return Compiled(arguments, 0)
    result = kernel.get_compile_result(void(*arguments))
    return Compiled(arguments, result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


class CompiledType(types.Type):
    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments
        super().__init__(f"Compiled{arguments}")

    @property
    def key(self) -> tuple[Any, ...]:
        return self.arguments

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "Compiled", ()  # the caller's other arguments tell it apart


@typeof_impl.register(Compiled)
def _type_of(compiled: Compiled, context: Any) -> CompiledType:
    return CompiledType(compiled.arguments)


@register_model(CompiledType)
class AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: CompiledType) -> None:
        super().__init__(manager, kind, manager.lookup(intp).get_value_type())


@unbox(CompiledType)
def _unbox(kind: CompiledType, compiled: Any, c: Any) -> NativeValue:
    attribute = c.pyapi.object_getattr_string(compiled, "address")
    address = c.unbox(intp, attribute)
    c.pyapi.decref(attribute)
    return address


@intrinsic
def call(typing: Any, compiled: Any, arguments: Any) -> Any:
    """Run a Compiled on a tuple of arguments, which must fit its types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        convention = context.call_conv
        kind = convention.get_function_type(none, compiled.arguments)
        function = builder.inttoptr(values[0], kind.as_pointer())
        convention.call_function(
            builder, function, none, compiled.arguments, unpack_tuple(builder, values[1])
        )

    return none(compiled, types.Tuple(compiled.arguments)), generate


@intrinsic
def call_at(typing: Any, address: Any, words: Any) -> Any:
    """Call the C function that lies at an address, with a tuple of whole numbers or addresses.

    Gives its int, if it has one.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = unpack_tuple(builder, arguments[1])
        kind = ir.FunctionType(ir.IntType(32), [word.type for word in given])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), given)

    return types.int32(intp, types.UniTuple(intp, len(words))), generate


def address_of(function: Any) -> int:
    """For `call_at`, of a `routine` that takes one whole number."""
    compiled = function.get_compile_result(void(intp))
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))
