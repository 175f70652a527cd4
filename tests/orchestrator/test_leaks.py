import gc
import os
import sys
import threading
import time

import psutil
from cases import small
from processes import launched

import adaptnet as an


def test_runs_in_one_process_leave_nothing_behind():
    """In a fresh one: after other tests the heap is gigabytes, and its resident size wanders."""
    env = dict(PYTHONPATH=os.pathsep.join(sys.path))
    with launched(sys.executable, __file__, env=env) as script:
        _, errors = script.communicate(timeout=200)
    assert script.returncode == 0, errors


def require_no_growth():
    def usage():
        gc.collect()
        me = psutil.Process()
        return me.num_fds(), threading.active_count(), len(me.children(recursive=True)), me.memory_info().rss

    def run(times):
        for _ in range(times):
            an.run(small(), an.Ray(2))
            an.run(small(network=an.Network("ring", agents=100), trials=3000), an.Local())  # 7 MB an iterate

    run(2)
    *before, memory_before = usage()
    run(5)
    *after, memory_after = usage()
    assert after == before
    assert memory_after - memory_before < 50 * 2**20


def test_kept_actors_serve_the_next_run_and_then_go():
    def actors():
        return {
            one.pid
            for one in psutil.Process().children(recursive=True)
            if "HostActor" in " ".join(one.cmdline())
        }

    with an.keep_actors():
        first, pids = an.run(small(), an.Ray(3)), actors()
        again = an.run(small(), an.Ray(2))
        assert len(pids) == 3 and actors() == pids
    assert (again.data.w == first.data.w).all()
    assert not psutil.Process().children(recursive=True)


def test_kept_actors_outlive_the_thread_that_started_them():
    with an.keep_actors():
        thread = threading.Thread(target=an.run, args=(small(), an.Ray(2)))
        thread.start()
        thread.join()
        started = psutil.Process().children(recursive=True)
        assert {"gcs_server", "raylet"} <= {one.name() for one in started}
        time.sleep(1)  # the system would have killed them at once
        assert psutil.STATUS_ZOMBIE not in [one.status() for one in started]
        assert an.run(small(), an.Ray(2)).summary["restarts"] == 0
    assert not psutil.Process().children(recursive=True)


if __name__ == "__main__":
    require_no_growth()
