"""The theory is work with a budget. It is counted in operations and not in seconds, so that results repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from adaptnet.errors import NoTheory

# An operation is a floating-point one in a product of large matrices. Other work counts as what takes as long.
PER_SECOND = 5e10  # on two cores
PER_ENTRY = 150  # for a pass of NumPy over an array, or for an entry of a sparse product
PER_DRAW = 500  # for each number in the gradients of a user's cost
PER_CALL = 2e6  # for a few calls of NumPy on small arrays
THOROUGH_EFFORT = 10
SECONDS = 25
BYTES = 1.7 * 2**30  # which leaves room for the process itself


@dataclass
class Budget:
    operations: float
    bytes: float


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)
THOROUGH = "`adaptnet theory --thorough` allows it more; or use fewer agents or strategies, or a smaller dim."


def budget_for(seconds: float, memory: float, thorough: bool) -> Budget:
    """The usual one, or more if these are."""
    effort = THOROUGH_EFFORT if thorough else 1
    return Budget(effort * PER_SECOND * max(seconds, SECONDS), max(memory, BYTES))


@contextmanager
def within(budget: Budget) -> Iterator[None]:
    token = _current.set(budget)
    try:
        yield
    finally:
        _current.reset(token)


def spend(operations: float, memory: float = 0) -> None:
    """Call this before the work. `memory` is the most bytes that it holds at once."""
    if (budget := _current.get()) is None:
        return
    if memory > budget.bytes:
        needs = f"about {memory / 2**30:,.1f} GiB, and it may take {budget.bytes / 2**30:.1f}"
        raise NoTheory(f"The theory would need {needs}.", THOROUGH)
    if operations > budget.operations:
        raise NoTheory("The theory would take longer than it may.", THOROUGH)
    budget.operations -= operations


def spend_on(matrices: np.ndarray, products: float, columns: int | None = None) -> None:
    """As much as this many products of a stack of matrices, each with a square one or with so many columns."""
    kind = 4 if np.iscomplexobj(matrices) else 1
    spend(products * matrices.size * (2 * kind * (columns or matrices.shape[-1]) + PER_ENTRY) + PER_CALL)
