"""Compiled kernels are kept on disk, and each is compiled by one process only."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

AGENTS = Path(__file__).parents[1]
LONGEST_WAIT = 120  # seconds, for another process, which may have been suspended


@cache
def fingerprint(folder: Path) -> str:
    """Numba checks a cached kernel against its own file only, but kernels call into their folder and into agents/."""
    if folder != AGENTS and folder.is_relative_to(AGENTS):
        return fingerprint(AGENTS)
    sources = b"".join(
        path.read_bytes() for one in dict.fromkeys([AGENTS, folder]) for path in sorted(one.rglob("*.py"))
    )
    return hashlib.sha256(sources).hexdigest()[:8]


class SharedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.lock_path = Path(self.cache_path, f"{function.__qualname__}.lock")
        self.turn = ExitStack()  # holds the lock from a miss until the kernel is saved

    def load_overload(self, signature: Any, context: Any) -> Any:
        """If it is missing, wait for any process that is compiling it, and look again."""
        if found := self._load(signature, context):
            return found
        from filelock import FileLock

        with suppress(OSError, NotImplementedError):  # the wait is over, or the file system has no locks
            self.turn.enter_context(FileLock(self.lock_path, timeout=LONGEST_WAIT))
        return self._load(signature, context)

    def _load(self, signature: Any, context: Any) -> Any:
        """Without first setting up the compiler, which takes ten times as long."""
        rtsys.initialize(context)
        with patch.object(context, "refresh", lambda: None):  # compiling calls it again
            return super().load_overload(signature, context)


def cached(kernel: Any) -> Any:
    try:
        kernel._cache = SharedCache(kernel.py_func)
    except RuntimeError:  # neither the install nor the home folder can be written to
        _cache_until_exit()
        kernel._cache = SharedCache(kernel.py_func)
    load_or_compile = kernel.compile

    def compile_in_turn(signature: Any) -> Any:
        with global_compiler_lock, kernel._cache.turn:
            return load_or_compile(signature)

    kernel.compile = compile_in_turn
    return kernel


def _cache_until_exit() -> None:
    """In a private folder. The actors that this process starts inherit it, so that only one of them compiles."""
    folder = tempfile.mkdtemp(prefix="adaptnet-kernels-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = folder
    numba.config.reload_config()


class CompileListener(event.Listener):
    def __init__(self, on_first: Callable[[], None]) -> None:
        self.on_first: Callable[[], None] | None = on_first

    def on_start(self, _: Any) -> None:
        if self.on_first:
            self.on_first()
        self.on_first = None

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def noticing_compilation(on_first: Callable[[], None]) -> Iterator[None]:
    """Call this once if anything in the block must be compiled, and is not just loaded from the cache."""
    with event.install_listener("numba:compile", CompileListener(on_first)):
        yield
