"""Takes vectors from arrays, and puts them back.

`lanes(i, 4)` stands for the indices i to i + 3. With it in any one place of an index, `load` gives a vector. So a
kernel is written once, as if for one agent in one trial, and runs across whichever of the two there are more of.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from adaptnet.agents.kernels.jit import inlined
from adaptnet.agents.kernels.vectors import WORD, Vector, parts_of

WIDE = 16
NEAR_NUMBERS = 1024  # of each array: a few times as many stay in the first-level cache


class Lanes(types.Type):
    """Its value is the first of the indices. Adding a number moves them all."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, manager.lookup(types.intp).get_value_type())


@intrinsic(prefer_literal=True)
def lanes(typing: Any, first: Any, width: Any) -> Any:
    return Lanes(width.literal_value)(types.intp, width), lambda *given: given[-1][0]


@type_callable(operator.add)
def _type_moved(context: Any) -> Any:
    return lambda a, b: a if isinstance(a, Lanes) and isinstance(b, types.Integer) else None


@lower_builtin(operator.add, Lanes, types.Integer)
def _moved(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.add(arguments[0], context.cast(builder, arguments[1], signature.args[1], types.intp))


def over_agents_and_trials(body: Callable[..., None]) -> Callable[..., None]:
    """Turns body(k, t, ...), where one of the two is Lanes, into f(agents, trials, ...) for them all."""
    some = inlined(body)

    def run(agents: int, trials: int, *arguments: Any) -> None:
        for t in range(0, trials - 15, 16):
            for k in range(agents):
                some(k, lanes(t, 16), *arguments)
        for t in range(trials & -16, trials - 3, 4):
            for k in range(agents):
                some(k, lanes(t, 4), *arguments)
        for t in range(trials & -4, trials):
            for k in range(0, agents - 3, 4):
                some(lanes(k, 4), t, *arguments)
            for k in range(agents & -4, agents):
                some(k, lanes(t, 1), *arguments)

    run.__qualname__ = f"{body.__qualname__}_for_all"
    return inlined(run)


def agents_at_once(dim: int, trials: int) -> int:
    """So few that the next vector of trials finds their rows in the cache. Trials that are left over need four."""
    agents = max(1, NEAR_NUMBERS // (dim * trials))
    return -(-agents // 4) * 4 if trials % 4 else agents


class Place:
    """Writes the instructions that reach array[index]."""

    may_share = False  # whether a first axis of length one serves every index

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind, index = signature.args[:2]
        self.builder = builder
        self.axis, self.width = _lanes_in(index)
        self.parts = parts_of(kind.dtype)
        self.number = ir.FloatType() if kind.dtype.bitwidth == 32 * self.parts else ir.DoubleType()
        array = context.make_array(kind)(context, builder, arguments[0])
        indices = cgutils.unpack_tuple(builder, arguments[1])
        strides = cgutils.unpack_tuple(builder, array.strides)
        if self.may_share:
            is_shared = builder.icmp_signed("==", builder.extract_value(array.shape, 0), strides[0].type(1))
            indices[0] = builder.select(is_shared, indices[0].type(0), indices[0])
            strides[0] = builder.select(is_shared, strides[0].type(0), strides[0])
        self.first = cgutils.get_item_pointer(context, builder, kind, array, indices)
        self.stride: Any = None if self.axis in (None, kind.ndim - 1) else strides[self.axis]

    def addresses(self) -> list[Any]:
        """Of each real number."""
        first = self.builder.bitcast(self.first, ir.IntType(8).as_pointer())
        offsets = [self.builder.mul(self.stride, self.stride.type(i)) for i in range(self.width)]
        rows = [self.pointer(self.builder.gep(first, [offset]), self.number) for offset in offsets]
        return [self.builder.gep(row, [WORD(part)]) for row in rows for part in range(self.parts)]

    def pointer(self, address: Any, kind: Any) -> Any:
        return self.builder.bitcast(address, kind.as_pointer())

    def load(self) -> Any:
        builder = self.builder
        stored = ir.VectorType(self.number, self.width * self.parts)
        if self.stride is None:
            vector = builder.load(self.pointer(self.first, stored), align=4)
        else:
            vector = stored(ir.Undefined)
            for i, address in enumerate(self.addresses()):
                vector = builder.insert_element(vector, builder.load(address), WORD(i))
        return builder.fpext(vector, Vector(self.width, self.parts).machine_type)

    def store(self, vector: Any) -> None:
        assert self.number == ir.DoubleType()
        if self.stride is None:
            self.builder.store(vector, self.pointer(self.first, vector.type), align=8)
            return
        for i, address in enumerate(self.addresses()):
            self.builder.store(self.builder.extract_element(vector, WORD(i)), address)


class SharedPlace(Place):
    may_share = True


def _lanes_in(index: Any) -> tuple[int | None, int]:
    """Their axis, and their width."""
    return next(((axis, i.width) for axis, i in enumerate(index) if isinstance(i, Lanes)), (None, 1))


def _as_index(index: Any) -> Any:
    return types.Tuple([i if isinstance(i, Lanes) else types.intp for i in index])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """array[index], in double precision. A vector of one stands for the same number in every lane."""
    result = Vector(_lanes_in(index)[1], parts_of(array.dtype))
    return result(array, _as_index(index)), lambda *given: Place(*given).load()


@intrinsic
def load_own(typing: Any, array: Any, index: Any) -> Any:
    """Likewise, from an array (agent, ...) that has a single row if all the agents share it."""
    result = Vector(_lanes_in(index)[1], parts_of(array.dtype))
    return result(array, _as_index(index)), lambda *given: SharedPlace(*given).load()


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    assert (vector.width, vector.parts) == (_lanes_in(index)[1], parts_of(array.dtype))
    return types.none(array, _as_index(index), vector), lambda *given: Place(*given).store(given[-1][2])


@intrinsic
def add_to(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """array[index] += vector. If that is one number, the lanes are added to it in turn."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = Place(context, builder, signature, arguments)
        total, terms = place.load(), arguments[2]
        count = total.type.count
        for first in range(0, terms.type.count, count):
            some = ir.VectorType(WORD, count)(list(range(first, first + count)))
            total = builder.fadd(total, builder.shuffle_vector(terms, terms, some))
        place.store(total)

    return types.none(array, _as_index(index), vector), generate


@intrinsic
def zeros_for(typing: Any, index: Any) -> Any:
    """A real vector as wide as those at this index."""
    result = Vector(_lanes_in(index)[1])
    return result(index), lambda *_: result.machine_type(None)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing array[index] into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = Place(context, builder, signature, arguments)
        address = place.pointer(place.first, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, WORD, WORD, WORD])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, WORD(0), WORD(3), WORD(1)])  # to read it, keep it near, as data

    return types.none(array, _as_index(index)), generate
