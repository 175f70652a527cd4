"""Processes that end together with the driver, whatever signal it gets, and whenever."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil

_ONE_THREAD = dict.fromkeys(
    [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
    + ["VECLIB_MAXIMUM_THREADS"],
    "1",
)
# Leads the process group and waits on a pipe from the driver, so it wakes only if the driver is killed.
_CLEANER = 'trap "" TERM HUP; read _; kill -s TERM 0; sleep 1; rm -rf "$0"; kill -s KILL 0'
QUIET: dict[str, Any] = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@contextmanager
def process_group(folder: str) -> Iterator[Callable[..., subprocess.Popen]]:
    """A `Popen` whose processes, and all of theirs, end with the block or with the driver."""
    cleaner = subprocess.Popen(
        ["/bin/sh", "-c", _CLEANER, folder], stdin=subprocess.PIPE, process_group=0, **QUIET
    )

    def spawn(command: list[str], *, env: dict[str, str], **options: Any) -> subprocess.Popen:
        # Ray would tie each process to the thread that starts it, which may end long before the driver does.
        options.pop("preexec_fn", None)
        options |= dict(env=env | _ONE_THREAD, stdin=subprocess.DEVNULL, process_group=cleaner.pid)
        while True:
            with signals_held() as held, _deaf_to_ctrl_c():
                child = children.enter_context(subprocess.Popen(command, **options))
            if signal.SIGTERM not in held:
                return child
            child.kill()  # the signal may have reached it before it left our group, and Ray would wait for it

    with cleaner, ExitStack() as children:
        try:
            yield spawn
        finally:
            while any(_runs_in(cleaner.pid, pid) for pid in psutil.pids()):
                with suppress(ProcessLookupError, PermissionError):  # the last one has just died
                    os.killpg(cleaner.pid, signal.SIGKILL)
                time.sleep(0.005)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A child inherits this. Otherwise a Ctrl-C could kill it before it has left the terminal's group."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _runs_in(group: int, pid: int) -> bool:
    try:
        return os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except OSError, psutil.Error:
        return False


@contextmanager
def _handling(number: signal.Signals, handler: Callable[..., None]) -> Iterator[None]:
    previous = signal.getsignal(number)
    # Python sets handlers from the main thread only, and cannot put back one that C code set.
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        # A Ray that is kept may be ended by another thread.
        if threading.current_thread() is threading.main_thread():
            signal.signal(number, previous)


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind the stack, unless the program has its own plan for it."""
    with ExitStack() as stack:

        def leave(number: int, frame: object) -> None:
            stack.callback(sys.exit, 128 + number)  # again, since Ray may turn it into another exception
            sys.exit(128 + number)

        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            stack.enter_context(_handling(signal.SIGTERM, leave))
        yield


@contextmanager
def signals_held() -> Iterator[set[int]]:
    """Deliver Ctrl-C and SIGTERM after the block: a half-started Ray cannot be shut down. Gives those that came."""
    held: set[int] = set()

    def hold(number: int, frame: object) -> None:
        held.add(number)

    try:
        with _handling(signal.SIGINT, hold), _handling(signal.SIGTERM, hold):
            yield held
    finally:
        with ExitStack() as pending:  # each is delivered, even if the handler of another raises
            for number in held:
                pending.callback(signal.raise_signal, number)
