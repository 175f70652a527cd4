"""A digest of each part of a resolved problem, so that a change to any of them can be named.

Stored runs hold these names, down to the fields of a cost, a LinkModel and Speeds. To rename one takes a migration.
"""

import dataclasses
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.experiment.settings.user_code import GIVEN_OPTIONS

Fingerprint = dict[str, str]
DEEPEST = 8  # a user's object may refer to itself
CONTENTS = " (what it holds)"


def digests_of(parts: dict[str, Any]) -> Fingerprint:
    return {name: _digest(leaf) for part, value in parts.items() for name, leaf in _leaves(part, value, 0)}


def without_paths(digests: Fingerprint) -> Fingerprint:
    """A file that a user's class names counts by what it holds, and not by where it lies."""
    return {name: digest for name, digest in digests.items() if name + CONTENTS not in digests}


def _leaves(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if inspect.isroutine(value) or inspect.isclass(value):
        yield f"{name} (its code)", _code(value)
    elif depth == DEEPEST or (members := _members(value)) is None:
        yield name, value
        if _names_a_file(name, value):
            with Path(value).open("rb") as file:
                yield name + CONTENTS, hashlib.file_digest(file, "sha256").hexdigest()
    else:
        if type(value) in (dict, list, tuple):
            yield name, list(members)
        elif code := "".join(map(_code, type(value).__mro__)):
            yield f"{name} (its code)", code
        for key, member in members.items():
            if key != GIVEN_OPTIONS:
                yield from _leaves(f"{name}.{key}", member, depth + 1)


def _names_a_file(name: str, value: Any) -> bool:
    if isinstance(value, str) and (name.endswith(".file") or Path(value).is_absolute()):
        value = Path(value)
    return isinstance(value, Path) and os.path.isfile(value)  # noqa: PTH113 (it raises nothing)


def _members(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, dict):
        return value
    if sparse.issparse(value) or hasattr(value, "__array__") or inspect.ismodule(value):
        return None
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, list | tuple):
        return None if all(isinstance(one, int | float | str) for one in value) else dict(enumerate(value))
    if dataclasses.is_dataclass(value):  # its fields, without what it has cached since
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return getattr(value, "__dict__", None)


def _code(definition: Any) -> str:
    """The text of the file that holds a user's class or function.

    Of a script only the definition counts, since its call to `run` will have become one to `resume`.
    """
    module = getattr(definition, "__module__", None) or "builtins"
    if module.split(".")[0] not in {"adaptnet", "numpy", "scipy", *sys.stdlib_module_names} - {"__main__"}:
        with suppress(OSError, TypeError):  # a prompt keeps no text
            return inspect.getsource(
                definition if module == "__main__" else sys.modules.get(module, definition)
            )
    return ""


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    for array in _arrays(value):
        digest.update(repr(array.shape).encode())
        if array.dtype.kind in "OUS":
            digest.update(repr(array.tolist()).encode())
        else:  # the width of an index is SciPy's choice
            digest.update(
                np.ascontiguousarray(array, np.int64 if array.dtype.kind in "iu" else None).tobytes()
            )
    return digest.hexdigest()[:16]


def _arrays(value: Any) -> list[np.ndarray]:
    if sparse.issparse(value):
        matrix = sparse.csc_array(value).sorted_indices()
        return [matrix.indptr, matrix.indices, matrix.data]
    if hasattr(value, "__array__") or isinstance(value, int | float | complex):
        return [np.asarray(value)]
    if isinstance(value, set | frozenset):
        value = sorted(map(repr, value))
    is_plain = isinstance(value, str | bytes | list | tuple | range | PathLike | None)
    return [np.array(repr(value) if is_plain else type(value).__name__)]  # other reprs may hold an address
