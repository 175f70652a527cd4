import gc
import threading

import psutil
from cases import small

import adaptnet as an


def test_runs_in_one_process_leave_nothing_behind():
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
