"""How kernels are compiled.

There is no `fastmath` and no BLAS in any kernel: every sum is taken in a stated order with IEEE
arithmetic, so a result does not depend on the placement or on the width of the processor's vectors.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.cgutils import unpack_tuple
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, overload_method

from adaptnet.agents.kernels.caching import cached, fingerprint


class KernelLibrary(JITCodeLibrary):
    """On Intel's processors LLVM would use only half the width of AVX-512, and draws would take half as long again."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:  # llvmlite's own `add` does not know this attribute
            set.add(function.attributes, '"prefer-vector-width"="512"')
        super().add_ir_module(module)


class KernelCompiler(Compiler):
    library = KernelLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = self.library(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()


def kernel(function: Callable[..., Any], allocates: bool = False, for_c: bool = False) -> Any:
    """Compile a function to run without the GIL. One that allocates nothing spares the counting of references."""
    function.__qualname__ += f"_{fingerprint(Path(function.__code__.co_filename).parent)}"
    options = dict(nogil=True, error_model="numpy", _nrt=allocates, no_cfunc_wrapper=not for_c)
    return cached(numba.njit(pipeline_class=KernelCompiler, **options)(function))


def routine(function: Callable[[int], None]) -> Any:
    """A kernel that can also be called like a function of C."""
    return kernel(function, for_c=True)


class LinkedLibrary(KernelLibrary):
    """Code that only ever runs as part of its callers. Numba would optimise it and assemble it on its own as well."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for shared, own in zip(self._shared_module.functions, self._final_module.functions):
            if not own.is_declaration:
                shared.linkage = "linkonce_odr" if own.linkage.name == "external" else own.linkage
                own.linkage = "available_externally"


class LinkedCompiler(KernelCompiler):
    library = LinkedLibrary


INNER = dict(
    error_model="numpy",
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    pipeline_class=LinkedCompiler,
)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(**INNER)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function into each kernel that calls it, where constant arguments fold away."""
    compiled: Any = numba.njit(forceinline=True, **INNER)
    return compiled(function)


def pasted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `inlined`, but slower to compile. Only such a function may return a view of an array."""
    compiled: Any = numba.njit(inline="always")(function)
    return compiled


@intrinsic
def reshaped(typing: Any, array: Any, shape: Any) -> Any:
    """A view of a contiguous array's first entries. Unlike `reshape`, it checks and allocates nothing."""
    result = array.copy(ndim=len(shape))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        return _contiguous(context, builder, result, source.data, arguments[1])

    return result(array, numba.types.UniTuple(numba.intp, len(shape))), generate


@intrinsic
def array_at(typing: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """The contiguous array that lies at an address."""
    result = numba.types.Array(dtype.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.inttoptr(arguments[0], context.get_data_type(result.dtype).as_pointer())
        return _contiguous(context, builder, result, data, arguments[1])

    return result(numba.intp, numba.types.UniTuple(numba.intp, len(shape)), dtype), generate


def _contiguous(context: Any, builder: Any, kind: Any, data: Any, shape: Any) -> Any:
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    view = context.make_array(kind)(context, builder)
    lengths = unpack_tuple(builder, shape)
    strides = [context.get_constant(numba.intp, size)]
    for length in lengths[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(view, data=data, shape=lengths, strides=strides, itemsize=size, meminfo=None)
    return view._getvalue()


@pasted
def flat(array: Any) -> Any:
    return reshaped(array, (array.size,))


def allow_method(name: str) -> None:
    """Let kernels call the kernel `name` that a NamedTuple holds as a method, whatever its class."""

    @overload_method(numba.types.BaseNamedTuple, name, jit_options=INNER | dict(forceinline=True))
    def resolve(self: Any, *arguments: Any) -> Callable[..., Any]:
        method = getattr(self.instance_class, name)

        def call(self: Any, *arguments: Any) -> Any:
            return method(self, *arguments)

        return call
