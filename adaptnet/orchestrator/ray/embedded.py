"""A Ray of our own, which stays on loopback, prints nothing and leaves nothing behind.

Stock Ray asks cloud metadata services where it runs and has no public switch against that, so this module,
and no other, reaches into its private parts. Only the control store, the raylet, the workers and their
fork server start. They share one process group, so that a single signal ends them at any stage of their start.
"""

import logging
import os
import pkgutil
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any
from unittest.mock import patch

import psutil
import ray

from adaptnet.errors import RunError
from adaptnet.machine import cores
from adaptnet.orchestrator.ray import fork_server

_NODE = "ray._private.node.Node"
_POPEN = "ray._private.services.ConsolePopen"
_RAYLET = f"{_NODE}.start_raylet"
_NOTE_PORT = "ray._raylet.persist_port"
_AGENT_PORTS = [
    f"ray._raylet.{port}_PORT_NAME"
    for port in ("METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN", "RUNTIME_ENV_AGENT")
]
_TOKENS = "ray._raylet.AuthenticationTokenLoader.instance"
_WORKER = "ray._private.worker.global_worker"
_SLOW_STOP = f"{_NODE}.kill_all_processes"


def _skip(*args: Any, **kwargs: Any) -> None:
    pass


# What stands in for Ray's own parts while it starts.
_STAND_INS = {
    f"{_NODE}.start_api_server": _skip,  # queries cloud metadata, even with the dashboard off
    f"{_NODE}.start_monitor": _skip,
    f"{_NODE}.start_log_monitor": _skip,
    f"{_NODE}.start_reaper_process": _skip,
    "ray._private.utils.set_sigterm_handler": _skip,
    "ray._private.worker.listen_error_messages": _skip,  # prints whatever log_to_driver says
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,  # or Ray probes for a public address
    "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,  # or it uploads the working folder
    # The raylet insists on two agents, for metrics and runtime environments, which take a second to start.
    "ray._private.services._build_python_executable_command_memory_profileable": (
        lambda *args: ["/bin/sh", "-c", "exec sleep 2000000000"]
    ),
}
_ONE_THREAD = dict.fromkeys(
    [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
    + ["VECLIB_MAXIMUM_THREADS"],
    "1",
)
# Leads the process group and waits on a pipe from the driver, so it wakes only if the driver is killed.
_CLEANER = 'trap "" TERM HUP; read _; kill -s TERM 0; sleep 1; rm -rf "$0"; kill -s KILL 0'
_QUIET: dict[str, Any] = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_folders: list[str] = []  # of the Ray that is running, if it is ours


@contextmanager
def embedded_ray(workers: int, forks: bool = sys.platform == "linux") -> Iterator[None]:
    """Keep Ray initialised for the block, ready to start `workers` actors at once.

    A Ray that is already initialised is used and left running. Ours has no CPUs to hand out and no
    runtime environments, so actors must ask for `num_cpus=0` and no `runtime_env`. If it `forks`, its workers
    start from a fork server, which other systems do not make safe.
    """
    if ray.is_initialized():
        yield
        return
    _check_private_parts()
    with _exit_on_sigterm():
        cleanup = ExitStack()
        try:
            with _signals_held():
                _start(workers, forks, cleanup)
            yield
        finally:
            with _signals_held():
                cleanup.close()


def private_folder() -> str | None:
    """While our own Ray runs: a folder that only this user can enter, and that goes when that Ray does."""
    return _folders[0] if _folders else None


@contextmanager
def no_outside_calls() -> Iterator[None]:
    """Within the block, Ray starts a node or joins a cluster without contacting anything else."""
    _check_private_parts()
    start_raylet, note_port, *ports = map(pkgutil.resolve_name, [_RAYLET, _NOTE_PORT, *_AGENT_PORTS])

    def start_lone_raylet(node: Any, *args: Any, **kwargs: Any) -> None:
        # The raylet waits until its agents have noted their ports. To Ray, -1 means "not in use".
        for port in ports:
            note_port(node.get_session_dir_path(), node.node_id, port, -1)
        start_raylet(node, *args, **kwargs)

    with ExitStack() as patches:
        # Older versions print a tip about GPUs unless this is set.
        patches.enter_context(patch.dict(os.environ, RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO="0"))
        for name, stand_in in {**_STAND_INS, _RAYLET: start_lone_raylet}.items():
            patches.enter_context(patch(name, stand_in))
        yield


def forget_subscriptions() -> None:
    """`ray.shutdown` would cancel them with the head node, and wait for its answer with no deadline."""
    worker = vars(pkgutil.resolve_name(_WORKER))
    for name in ("gcs_error_subscriber", "gcs_log_subscriber"):
        worker.pop(name, None)


def _check_private_parts() -> None:
    for name in (*_STAND_INS, _POPEN, _RAYLET, _NOTE_PORT, *_AGENT_PORTS, _TOKENS, _WORKER, _SLOW_STOP):
        try:
            pkgutil.resolve_name(name)
        except ImportError, AttributeError:
            raise RunError(
                f"Ray {ray.__version__} has no {name}, which adaptnet needs to keep it off the network. "
                "Install a version that adaptnet's requirements allow, or run with --local."
            ) from None


def _start(workers: int, forks: bool, cleanup: ExitStack) -> None:
    """Initialise Ray, noting in `cleanup` how to undo each step."""
    # Ray's sockets lie 66 characters below this folder, and a socket's path may have 103.
    short = len(os.fsencode(tempfile.gettempdir())) <= 24
    folder = tempfile.mkdtemp(prefix="ray-", dir=None if short else "/tmp")
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    spawn = cleanup.enter_context(_process_group(folder))

    logger = logging.getLogger("ray")
    cleanup.callback(logger.setLevel, logger.level)
    tokens = pkgutil.resolve_name(_TOKENS)()  # keeps the first token it sees for the life of the process
    tokens.reset_cache()
    cleanup.callback(tokens.reset_cache)
    cleanup.callback(_disconnect)

    _folders.append(folder)
    cleanup.callback(_folders.clear)
    with (
        patch.dict(os.environ, _environment(), clear=True),
        no_outside_calls(),
        patch(_POPEN, spawn),
        _forked_workers(folder, spawn) if forks else nullcontext(),
    ):
        ray.init(
            address="local",
            num_cpus=0,  # Ray starts a spare worker for each CPU
            num_gpus=0,
            resources={"TPU": 0},  # counting them is another metadata query
            object_store_memory=256 * 2**20,  # what does not fit goes through files in the folder
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
            _temp_dir=f"{folder}/r",  # Ray opens this one to every user
            _system_config=dict(
                # Enough to keep every core busy, yet each worker is up long before Ray gives up on it.
                worker_maximum_startup_concurrency=max(1, min(workers, 4 * cores())),
                worker_niceness=0,
                process_group_cleanup_enabled=False,  # or each worker leaves our process group
                enable_metrics_collection=False,
                task_events_report_interval_ms=0,
                local_fs_capacity_threshold=1,  # or a disk that is 95% full counts as full
            ),
        )


def _forked_workers(folder: str, spawn: Callable[..., subprocess.Popen]) -> AbstractContextManager[Any]:
    """Within the block, a raylet starts together with a fork server, which it then asks for its workers."""
    start_raylet = pkgutil.resolve_name(_RAYLET)

    def start_both(node: Any, *args: Any, **kwargs: Any) -> None:
        os.environ[fork_server.ADDRESS] = address = f"{folder}/forks"
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            command = fork_server.server_command(listener)
            spawn(command, env=dict(os.environ), pass_fds=[listener.fileno()], **_QUIET)
        node._ray_params.setup_worker_path = fork_server.__file__
        start_raylet(node, *args, **kwargs)

    return patch(_RAYLET, start_both)


def _environment() -> dict[str, str]:
    """The driver's environment, without the settings meant for some other Ray."""
    # The driver read RAY_AUTH_MODE on import, and the other processes must agree with it.
    kept = {k: v for k, v in os.environ.items() if not k.startswith("RAY_") or k == "RAY_AUTH_MODE"}
    return kept | dict(
        RAY_AUTH_TOKEN=secrets.token_hex(32),  # or Ray writes one into the home folder
        RAY_DISABLE_FAILURE_SIGNAL_HANDLER="1",  # it answers SIGTERM with a stack dump
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_ENABLED="0",
        PYTHONPATH=os.pathsep.join(str(entry or ".") for entry in sys.path),
    )


def _disconnect() -> None:
    with patch(_SLOW_STOP, _skip):
        ray.shutdown()


@contextmanager
def _process_group(folder: str) -> Iterator[Callable[..., subprocess.Popen]]:
    """A `Popen` whose processes, and all of theirs, end with the block or with the driver."""
    cleaner = subprocess.Popen(
        ["/bin/sh", "-c", _CLEANER, folder], stdin=subprocess.PIPE, process_group=0, **_QUIET
    )

    def spawn(command: list[str], *, env: dict[str, str], **options: Any) -> subprocess.Popen:
        # Ray would tie each process to the thread that starts it, which may end long before the driver does.
        options.pop("preexec_fn", None)
        options |= dict(env=env | _ONE_THREAD, stdin=subprocess.DEVNULL, process_group=cleaner.pid)
        # The child inherits the mask. Without it, a Ctrl-C could kill it before it has left the terminal's group.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return children.enter_context(subprocess.Popen(command, **options))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    with cleaner, ExitStack() as children:
        try:
            yield spawn
        finally:
            while any(_runs_in(cleaner.pid, pid) for pid in psutil.pids()):
                with suppress(ProcessLookupError, PermissionError):  # the last one has just died
                    os.killpg(cleaner.pid, signal.SIGKILL)
                time.sleep(0.005)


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
        if (
            threading.current_thread() is threading.main_thread()
        ):  # a Ray that is kept may be ended by another
            signal.signal(number, previous)


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind the stack, unless the program has its own plan for it."""
    with ExitStack() as stack:

        def leave(number: int, frame: object) -> None:
            stack.callback(
                sys.exit, 128 + number
            )  # again: on its way, Ray may turn it into another exception
            sys.exit(128 + number)

        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            stack.enter_context(_handling(signal.SIGTERM, leave))
        yield


@contextmanager
def _signals_held() -> Iterator[None]:
    """Deliver Ctrl-C and SIGTERM after the block: a half-started Ray cannot be shut down."""
    with ExitStack() as pending:

        def hold(number: int, frame: object) -> None:
            pending.callback(signal.raise_signal, number)

        with _handling(signal.SIGINT, hold), _handling(signal.SIGTERM, hold):
            yield
