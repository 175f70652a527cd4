"""The kinds of value that several settings share. Actors import this with their cost, so it does without pydantic."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from adaptnet.errors import InputError

PER_AGENT = (
    "give one number, a list with one per agent, { uniform = [low, high] } or { uniform_db = [low, high] }"
)


@dataclass(frozen=True)
class Checked:
    """In a setting's annotation: its value passes through this function, which raises ValueError with the mend."""

    function: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, schema_of: Callable[[Any], Any]) -> Any:
        from pydantic_core.core_schema import no_info_before_validator_function

        return no_info_before_validator_function(self.function, schema_of(source))


def as_whole(value: Any) -> Any:
    """NumPy's integers, and 1e4, are whole numbers too. True is not."""
    return (
        int(value)
        if isinstance(value, np.integer) or (isinstance(value, float) and value.is_integer())
        else value
    )


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _whole(value: Any) -> int:
    value = as_whole(value)
    if isinstance(value, bool) or not isinstance(value, int):
        raise ValueError("it should be a valid integer")
    return value


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it should be a valid boolean")
    return value


Whole = Annotated[int, Checked(_whole)]
Flag = Annotated[bool, Checked(_flag)]
Separator = Literal[",", ";", "\t", "|", " "]


def numbers(value: Any, mend: str, dtype: type = float) -> np.ndarray:
    """The value as an array of finite numbers. Complex ones may be written as text, "1+2j"."""
    try:
        array = np.asarray(value)
        if array.dtype == bool or (dtype is float and array.dtype.kind not in "iuf"):
            raise TypeError
        array = array.astype(dtype)
    except TypeError, ValueError:
        raise ValueError(mend) from None
    if not array.size or not np.isfinite(array).all():
        raise ValueError("give finite numbers")
    if abs(array).max() > 1e50:
        raise ValueError("use values below 1e50")
    return array


def plain(array: np.ndarray) -> Any:
    """Nested lists that JSON can hold and `numbers` can read."""
    return array.astype(str).tolist() if array.imag.any() else array.real.tolist()


def _per_agent(value: Any, allow_zero: bool) -> Any:
    if isinstance(value, dict):
        if len(value) != 1 or not value.keys() <= {"uniform", "uniform_db"}:
            raise ValueError(PER_AGENT)
        ((kind, bounds),) = value.items()
        values = numbers(bounds, PER_AGENT)
        if values.shape != (2,) or values[0] > values[1]:
            raise ValueError("give the range as [low, high]")
        value = {kind: values.tolist()}
        if kind == "uniform_db":
            values = 10 ** (values.clip(-500, 500) / 10)
    else:
        values = numbers(value, PER_AGENT)
        if values.ndim > 1:
            raise ValueError(PER_AGENT)
        value = values.tolist()
    if values.min() < 0 or (values.min() == 0 and not allow_zero):
        raise ValueError("use values of zero or more" if allow_zero else "use values above zero")
    return value


def _is_best(value: Any) -> bool:
    return isinstance(value, str) and value == "best"


PositivePerAgent = Annotated[Any, Checked(lambda value: _per_agent(value, allow_zero=False))]
StepSize = Annotated[
    Any, Checked(lambda value: value if _is_best(value) else _per_agent(value, allow_zero=False))
]
NonNegativePerAgent = Annotated[Any, Checked(lambda value: _per_agent(value, allow_zero=True))]


def generator(seed: int, setting: str) -> np.random.Generator:
    """Each setting draws from its own generator, so that changing one leaves the others as they were."""
    return np.random.default_rng([seed, zlib.crc32(setting.encode())])


def per_agent(value: Any, agents: int, seed: int, setting: str) -> np.ndarray:
    """A per-agent setting as one number for each agent."""
    if isinstance(value, dict):
        ((kind, (low, high)),) = value.items()
        draws = generator(seed, setting).uniform(low, high, agents)
        return draws if kind == "uniform" else 10 ** (draws / 10)
    if _is_best(value):
        raise InputError(
            f'{setting} = "best" is worked out only for a run, a prediction or a sweep. Give a number.'
        )
    if isinstance(value, list) and len(value) != agents:
        raise InputError(
            f"{setting} lists {len(value)} values, but there are {agents} agents. "
            f"Give one number, or a list of {agents}."
        )
    return np.full(agents, value, float)


def unit_vector(dim: int, is_complex: bool, rng: np.random.Generator) -> np.ndarray:
    parts = rng.standard_normal(dim * (1 + is_complex))
    parts /= math.sqrt(math.fsum(parts * parts))  # BLAS would round differently on another machine
    return parts.view(complex if is_complex else float)


def vectors(value: Any, allowed_axes: tuple[int, ...], mend: str) -> Any:
    mend += ", all of the same length"
    array = numbers(value, mend, complex)
    if array.ndim not in allowed_axes:
        raise ValueError(mend)
    return plain(array)


def covariance(value: Any) -> Any:
    """One positive definite matrix, or a list of them."""
    if value is None:
        return None
    mend = "give one square matrix, or a list with one per agent"
    R = numbers(value, mend, complex)
    if R.ndim not in (2, 3) or R.shape[-1] != R.shape[-2]:
        raise ValueError(mend)
    for k, matrix in enumerate(R.reshape(-1, *R.shape[-2:])):
        which = "it" if R.ndim == 2 else f"matrix {k}"
        if abs(matrix - matrix.conj().T).max() > 1e-9 * abs(matrix).max():
            raise ValueError(f"{which} is not symmetric (Hermitian, if complex). Make it so")
        smallest, largest = np.linalg.eigvalsh(matrix)[[0, -1]]
        if smallest <= 1e-14 * abs(largest):
            raise ValueError(
                f"{which} is not positive definite: its smallest eigenvalue is {smallest:.3g}. Raise its diagonal"
            )
    return plain((R + R.conj().swapaxes(-1, -2)) / 2)


def checked_initial(value: Any) -> Any:
    mend = "give one number, one vector, one for each agent, or { normal = 1 }"
    if isinstance(value, str) and value == "module":
        return value
    if not isinstance(value, dict):
        return vectors(value, (0, 1, 2), mend)
    if value.keys() != {"normal"} or not (is_number(value["normal"]) and 0 <= value["normal"] < 1e50):
        raise ValueError(mend)
    return value


def first_iterates(
    initial: Any, agents: int, dim: int, dtype: np.dtype, seed: int, own: np.ndarray | None
) -> np.ndarray:
    """As (agent or 1, dim). `own` is the start that the cost brings, if any."""
    if initial == "module":
        if own is None:
            raise InputError('initial = "module" is for cost.kind = "torch". Remove it.')
        return own[None]
    if isinstance(initial, dict):
        parts = dtype.itemsize // 8
        draws = generator(seed, "initial").standard_normal((agents, dim * parts))
        return (initial["normal"] / math.sqrt(parts) * draws).view(dtype)
    array = np.array(initial, complex)
    if array.shape not in ((), (dim,), (agents, dim)):
        raise InputError(
            f"initial has the shape {array.shape}, but there are {agents:,} agents with {dim:,} parameters each. "
            f"Give one number, a list of {dim:,}, or {agents:,} such lists."
        )
    if dtype.kind != "c" and array.imag.any():
        raise InputError("initial has complex entries, and the cost is real. Make it real.")
    return (array if dtype.kind == "c" else array.real) + np.zeros((1, dim))
