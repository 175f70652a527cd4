"""Classes that users name as "my_file:MyClass"."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.errors import InputError, suggest

GIVEN_OPTIONS = "_adaptnet_options"  # where an instance keeps what an experiment file gave its class
FROM_PYTHON = "<an object from Python>"

_is_trusted = ContextVar("is_trusted", default=True)


class Untrusted(InputError):
    """Settings from an unknown source name code. The message is that name."""


@contextmanager
def trusting(is_trusted: bool) -> Iterator[None]:
    """Unless it is trusted, no setting made in this block imports or runs anything."""
    token = _is_trusted.set(is_trusted)
    try:
        yield
    finally:
        _is_trusted.reset(token)


def anchored(reference: str, folder: Path) -> str:
    """The reference with the full path of its file, if that lies in this folder."""
    module, _, name = reference.rpartition(":")
    path = folder / f"{module.removesuffix('.py')}.py"
    return f"{path.resolve()}:{name}" if module and path.is_file() else reference


def find_class[Kind](reference: str, base: type[Kind], setting: str) -> type[Kind]:
    def is_wanted(value: object) -> bool:
        return isinstance(value, type) and issubclass(value, base)

    return _find(
        reference, setting, is_wanted, base.__name__, f"Define it as a subclass of adaptnet.{base.__name__}."
    )


def find_callable(reference: str, setting: str) -> Any:
    if ":" not in reference:
        mend = "Give the experiment again." if reference == FROM_PYTHON else 'Write "my_file:Name".'
        raise InputError(f"{setting} = {reference!r} names nothing that can be loaded. {mend}")
    return _find(reference, setting, callable, "class or function", "Define it there.")


def _find(reference: str, setting: str, is_wanted: Callable[[object], bool], kind: str, mend: str) -> Any:
    """From a Python file or, failing that, an installed module."""
    if not _is_trusted.get():
        raise Untrusted(reference)
    source, _, name = anchored(reference, Path()).rpartition(":")
    if source.endswith(".py") and Path(source).is_file():
        module = _load_file(Path(source))
    elif source in sys.modules or (source.replace(".", "_").isidentifier() and _is_installed(source)):
        module = importlib.import_module(source)
    else:
        raise InputError(
            f"{setting} names {reference!r}, but there is no {source.removesuffix('.py')}.py beside the experiment."
        )
    known = {key: one for key, one in vars(module).items() if is_wanted(one)}
    if name not in known:
        raise InputError(
            f"{setting} names {reference!r}, but {source} has no such {kind}. {suggest(name, known) if known else mend}"
        )
    return known[name]


def signature_of(kind: type) -> inspect.Signature:
    """Annotations stay text, since they may name what a user imports only for a type checker."""
    return inspect.signature(kind, annotation_format=Format.STRING)


def construct[Kind](kind: type[Kind], options: dict[str, Any], setting: str) -> Kind:
    signature = signature_of(kind)
    try:
        signature.bind(**options)
    except TypeError as error:
        unknown = next(iter(options.keys() - signature.parameters), None)
        mend = (
            suggest(unknown, signature.parameters)
            if unknown and signature.parameters
            else "Check its options."
        )
        raise InputError(f"{setting}: {error}. {mend}") from None
    instance = kind(**options)
    if options and not kind.__module__.startswith("adaptnet."):  # it need not keep them as they were given
        vars(instance)[GIVEN_OPTIONS] = options
    return instance


def reference_to(kind: Any) -> str:
    """What `find_class` takes. A script or a notebook cannot be loaded again, and stays "__main__"."""
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return f"{path if kind.__module__.startswith('_adaptnet_') else kind.__module__}:{kind.__qualname__}"


def options_of(instance: object) -> dict[str, Any]:
    """The options that it was given or, failing that, the attributes that its class takes, as plain data."""
    parameters = signature_of(type(instance)).parameters
    options = {name: value for name, value in vars(instance).items() if name in parameters}
    options = vars(instance).get(GIVEN_OPTIONS, options)
    return {name: _plain(value) for name, value in options.items() if value is not None}


def _plain(value: Any) -> Any:
    value = value.toarray() if sparse.issparse(value) else value
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(one) for key, one in value.items()}
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, str | int | float) else f"<{type(value).__name__}>"


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent is not
        return False


def _load_file(path: Path) -> ModuleType:
    # Named after its place and its text: two folders may each have a my_file, and a file may be edited.
    text = path.read_bytes()
    name = f"_adaptnet_{hashlib.sha256(bytes(path) + text).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        sys.path.insert(0, str(path.parent))  # for the files that it imports
        try:
            exec(compile(text, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.path.remove(str(path.parent))
    return sys.modules[name]
