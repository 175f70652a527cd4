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
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any
from unittest.mock import patch

import ray

from adaptnet.errors import RunError
from adaptnet.machine import cores
from adaptnet.orchestrator.ray import fork_server
from adaptnet.orchestrator.ray.process_group import QUIET, exit_on_sigterm, process_group, signals_held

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
    with exit_on_sigterm():
        cleanup = ExitStack()
        try:
            with signals_held():
                _start(workers, forks, cleanup)
            yield
        finally:
            with signals_held():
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
    spawn = cleanup.enter_context(process_group(folder))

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
            spawn(command, env=dict(os.environ), pass_fds=[listener.fileno()], **QUIET)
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
