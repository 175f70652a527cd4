import gc
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray
from processes import HAS_OLDER_RAY, addresses, launched, processes_of, wait_until

from adaptnet.errors import RunError
from adaptnet.orchestrator.ray.embedded import embedded_ray

DRIVER = """
import os, sys, time
import ray
from adaptnet.orchestrator.ray.embedded import embedded_ray

@ray.remote(num_cpus=0)
class Actor:
    def call(self, function, *args):
        return function(*args)

with embedded_ray(3):
    actors = [Actor.remote() for _ in range(3)]
    ray.get([actor.call.remote(int) for actor in actors])
    print("ready", flush=True)
    exec(input())
"""
SLEEP = "print('asleep', flush=True); ray.get(actors[0].call.remote(time.sleep, 60))\n"


@ray.remote(num_cpus=0)
class Actor:
    def call(self, function, *args):
        return function(*args)


def in_actor(function, *args):
    actor = Actor.remote()
    return ray.get(actor.call.remote(function, *args), timeout=60)


@pytest.fixture
def temp():
    """A TMPDIR short enough for Ray to use."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def driver(temp):
    with launched(sys.executable, "-c", DRIVER, env={"TMPDIR": str(temp)}) as process:
        yield process


def is_clean(driver, temp):
    return not processes_of(driver) and not any(temp.iterdir())


def test_only_the_store_the_raylet_and_the_actors_run_and_only_on_loopback(driver, temp, scratch_home):
    assert driver.stdout.readline() == "ready\n"
    processes = processes_of(driver)
    forking = [
        p for p in processes if p.name().startswith("python") and "fork_server" in " ".join(p.cmdline())
    ]
    others = [p for p in processes if p.pid != driver.pid and p not in forking]
    names = [p.name() for p in others if p.name() not in ("sh", "bash", "sleep")]
    assert sorted(names) == ["gcs_server", "ray::Actor", "ray::Actor", "ray::Actor", "raylet"]
    assert addresses(processes) == {"127.0.0.1"}
    assert [folder.stat().st_mode & 0o777 for folder in temp.iterdir()] == [0o700]

    assert driver.communicate("pass\n", timeout=30) == ("", "")
    assert driver.returncode == 0
    assert is_clean(driver, temp)
    assert not (scratch_home / ".ray").exists()


def test_actors_that_raise_or_die_print_nothing(driver):
    mishaps = (
        "refs = [actors[0].call.remote(int, 'x'), actors[1].call.remote(os._exit, 1)]; "
        "ray.kill(actors[2]); ray.wait(refs, num_returns=2); del refs; time.sleep(1)\n"
    )
    assert driver.communicate(mishaps, timeout=30) == ("ready\n", "")
    assert driver.returncode == 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143)])
def test_a_signal_at_the_instant_that_a_process_starts_does_not_leave_ray_waiting(
    driver, temp, number, status
):
    wait_until(lambda: any(temp.glob("*/r")))
    end = time.monotonic() + 0.25
    while time.monotonic() < end:
        os.killpg(driver.pid, number)
        time.sleep(5e-5)
    assert driver.wait(timeout=20) == status


@pytest.mark.parametrize("stage", ["starting", "running"])
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143)])
def test_a_signal_leaves_nothing(driver, temp, stage, number, status):
    if stage == "starting":
        wait_until(lambda: any(temp.glob("*/r/session_*")))
    else:
        print(SLEEP, file=driver.stdin, flush=True)
        assert [driver.stdout.readline(), driver.stdout.readline()] == ["ready\n", "asleep\n"]
    os.killpg(driver.pid, number)
    assert driver.wait(timeout=30) == status
    assert is_clean(driver, temp)
    if number == signal.SIGTERM:
        assert driver.stderr.read() == ""


def test_a_killed_driver_leaves_nothing_for_long(driver, temp):
    assert driver.stdout.readline() == "ready\n"
    driver.kill()
    wait_until(lambda: is_clean(driver, temp), seconds=10)


def test_an_error_while_actors_start_leaves_nothing_and_restores_the_process():
    def children():
        return psutil.Process().children(recursive=True)

    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return dict(os.environ), handlers, children(), ray.is_initialized()

    before = state()
    with pytest.raises(ZeroDivisionError), embedded_ray(4):
        without_workers = len(children())
        actors = [Actor.remote() for _ in range(4)]
        wait_until(lambda: len(children()) > without_workers)
        started = children()
        raise ZeroDivisionError(len(actors))
    assert [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
    assert state() == before


def test_actors_work_whatever_the_environment(monkeypatch, tmp_path):
    deep = tmp_path / ("deep" * 30)
    deep.mkdir()
    (deep / "only_on_the_path.py").write_text("ANSWER = 42")
    monkeypatch.syspath_prepend(deep)
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    monkeypatch.setenv("TMPDIR", str(deep))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")

    def look():
        import only_on_the_path

        return only_on_the_path.ANSWER, os.nice(0), os.environ["NUMBA_NUM_THREADS"]

    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{dead.getsockname()[1]}")
        with embedded_ray(1):
            assert in_actor(look) == (42, os.nice(0), "1")
            assert os.environ["NUMBA_NUM_THREADS"] == "7"


def test_a_result_may_be_larger_than_the_object_store():
    with embedded_ray(1):
        size = int(1.2 * ray.cluster_resources()["object_store_memory"])
        assert in_actor(np.ones, size, np.uint8).sum() == size


def test_a_ray_that_is_running_is_used_and_left_running():
    with embedded_ray(1):
        node = ray.get_runtime_context().get_node_id()
        with embedded_ray(1):
            pass
        assert in_actor(lambda: ray.get_runtime_context().get_node_id()) == node


def test_it_starts_from_any_thread():
    def use():
        with embedded_ray(1):
            return in_actor(abs, -1)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(use).result() == 1


@pytest.mark.xfail(HAS_OLDER_RAY, reason="Ray itself keeps one descriptor for each start")
def test_repeated_use_leaks_no_files_or_threads():
    def held_after(uses):
        for _ in range(uses):
            with embedded_ray(1):
                ray.put(0)
        gc.collect()
        return np.array(
            [psutil.Process().num_fds(), psutil.Process().num_threads(), threading.active_count()]
        )

    before = held_after(2)
    assert max(held_after(6) - before) < 6


def test_a_moved_private_part_is_refused_before_anything_starts(monkeypatch):
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    monkeypatch.setattr("subprocess.Popen", lambda *args, **kwargs: pytest.fail("a process was started"))
    with pytest.raises(RunError, match="start_api_server"), embedded_ray(1):
        pass
