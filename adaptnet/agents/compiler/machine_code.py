"""Turns one pass over some arrays into a function, in a few milliseconds. Numba would take a second for each.

A pass works out a formula for every entry of its result, a vector at a time. It may sum over further axes, in
order. Each function takes the address of a list of addresses: its result's, and then its operands'.
"""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir

from adaptnet.agents.kernels.elementwise import RECIPES, Value

WIDTH = 16  # several of the processor's vectors, so that the steps of a sum overlap
IDENTITIES: dict[Any, float] = {np.add: -0.0, np.multiply: 1.0, np.maximum: -np.inf, np.minimum: np.inf}
DOUBLE, INDEX, LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_lock = threading.Lock()


class Access(NamedTuple):
    """Entry (i, j, ...) of a pass lies at offset + i * strides[0] + j * strides[1] + ... of this array."""

    array: int
    offset: int
    strides: tuple[int, ...]


class Formula(NamedTuple):
    operation: Any  # one of the RECIPES
    operands: tuple[Formula | Access, ...]


class Pass(NamedTuple):
    """Strides run over `shape`, and then over `summed`. A result that moves along those gets each partial sum."""

    result: Access
    formula: Formula | Access
    shape: tuple[int, ...]
    summed: tuple[int, ...] = ()
    reduction: Any = None  # one of the IDENTITIES


class Function(NamedTuple):
    address: int
    engine: Any  # which owns the code


@lru_cache(maxsize=512)
def compiled(one: Pass) -> Function:
    with _lock:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            opt=2,
            jit=True,
        )
        engine = binding.create_mcjit_compiler(binding.parse_assembly(str(Writer(one).module)), machine)
        engine.finalize_object()
        return Function(engine.get_function_address("run"), engine)


class Writer:
    """Writes the loops of a pass in LLVM's instructions. Nothing in them may be reordered or fused."""

    def __init__(self, one: Pass) -> None:
        self.one = one
        self.module = ir.Module()
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [INDEX.as_pointer()]), "run")
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        arrays = range(1 + max(access.array for access in (one.result, *accesses(one.formula))))
        addresses = [builder.load(builder.gep(function.args[0], [INDEX(i)])) for i in arrays]
        self.arrays = [builder.inttoptr(address, DOUBLE.as_pointer()) for address in addresses]
        self.outer_loops([])
        builder.ret_void()

    def outer_loops(self, place: list[Any]) -> None:
        length = self.one.shape[len(place)]
        if len(place) < len(self.one.shape) - 1:
            self.loop(length, 1, lambda i, _: self.outer_loops([*place, i]))
            return
        whole = length // WIDTH * WIDTH
        if whole:
            self.loop(whole, WIDTH, lambda i, _: self.vector([*place, i], WIDTH))
        if whole < length:
            self.vector([*place, INDEX(whole)], length - whole)

    def vector(self, place: list[Any], width: int) -> None:
        one = self.one
        if not one.summed:
            self.store(self.evaluate(one.formula, place, width), place)
            return
        total = ir.Constant(ir.VectorType(DOUBLE, width), [IDENTITIES[one.reduction]] * width)
        self.store(self.summed(place, total), place + [INDEX(length - 1) for length in one.summed])

    def summed(self, place: list[Any], total: Value) -> Value:
        one = self.one
        if (depth := len(place) - len(one.shape)) < len(one.summed):
            return self.loop(one.summed[depth], 1, lambda i, so_far: self.summed([*place, i], so_far), total)
        term = self.evaluate(one.formula, place, total.type.count)
        total = RECIPES[one.reduction](self.builder, total, term)
        if any(one.result.strides[len(one.shape) :]):
            self.store(total, place)
        return total

    def loop(self, stop: int, step: int, body: Callable[[Any, Value], Value], carried: Value = None) -> Value:
        """for i in range(0, stop, step): carried = body(i, carried)"""
        builder = self.builder
        before = builder.block
        first = builder.append_basic_block()
        builder.branch(first)
        builder.position_at_end(first)
        i = builder.phi(INDEX)
        i.add_incoming(INDEX(0), before)
        current = None if carried is None else builder.phi(carried.type)
        result = body(i, current)
        if current is not None:
            current.add_incoming(carried, before)
            current.add_incoming(result, builder.block)
        following = builder.add(i, INDEX(step))
        i.add_incoming(following, builder.block)
        after = builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("<", following, INDEX(stop)), first, after)
        builder.position_at_end(after)
        return result

    def evaluate(self, formula: Formula | Access, place: list[Any], width: int) -> Value:
        if isinstance(formula, Access):
            return self.load(formula, place, width)
        operands = [self.evaluate(operand, place, width) for operand in formula.operands]
        return RECIPES[formula.operation](self.builder, *operands)

    def load(self, access: Access, place: list[Any], width: int) -> Value:
        builder = self.builder
        kind = ir.VectorType(DOUBLE, width)
        first, stride = self.locate(access, place)
        if stride == 1:
            return builder.load(builder.bitcast(first, kind.as_pointer()), align=8)
        vector = kind(ir.Undefined)
        for lane in range(width if stride else 1):
            number = builder.load(builder.gep(first, [INDEX(lane * stride)]))
            vector = builder.insert_element(vector, number, LANE(lane))
        return vector if stride else builder.shuffle_vector(vector, vector, ir.VectorType(LANE, width)(None))

    def store(self, vector: Value, place: list[Any]) -> None:
        builder = self.builder
        first, stride = self.locate(self.one.result, place)
        if stride == 1:
            builder.store(vector, builder.bitcast(first, vector.type.as_pointer()), align=8)
            return
        for lane in range(vector.type.count):
            builder.store(
                builder.extract_element(vector, LANE(lane)), builder.gep(first, [INDEX(lane * stride)])
            )

    def locate(self, access: Access, place: list[Any]) -> tuple[Any, int]:
        """The address of a vector's first entry, and the stride to the next."""
        builder = self.builder
        position = INDEX(access.offset)
        for i, stride in zip(place, access.strides):
            if stride:
                position = builder.add(position, builder.mul(i, INDEX(stride)))
        return builder.gep(self.arrays[access.array], [position]), access.strides[len(self.one.shape) - 1]


def accesses(formula: Formula | Access) -> list[Access]:
    if isinstance(formula, Access):
        return [formula]
    return [access for operand in formula.operands for access in accesses(operand)]
