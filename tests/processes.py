"""Run a command and find every process it started, even those that have lost their parent."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version

import psutil

# docs/clusters.md says what differs before this version.
HAS_OLDER_RAY = tuple(map(int, version("ray").split(".")[:2])) < (2, 57)


@contextmanager
def launched(*command, env=None, **options):
    """A `Popen` with text pipes in a session of its own, which is emptied after the block.

    `env` adds to the environment. `os.killpg(process.pid, signal.SIGINT)` is Ctrl-C.
    """
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = dict(pipes, text=True, env=os.environ | (env or {}), start_new_session=True) | options
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=heed_ctrl_c, **options) as process:
        try:
            yield process
        finally:
            for leftover in processes_of(process):
                with suppress(psutil.NoSuchProcess):
                    leftover.kill()


def processes_of(command):
    """The live processes of a `launched` command, itself included."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == command.pid and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def addresses(processes):
    """The IP addresses at both ends of the processes' sockets, listening ones included."""
    sockets = [socket for process in processes for socket in process.net_connections("inet")]
    return {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.01)
