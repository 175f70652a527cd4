"""The cache of compiled kernels, between real processes."""

import os
import subprocess
import sys

SCRIPT = """
import numpy as np
from adaptnet.agents.kernels.caching import noticing_compilation
from adaptnet.agents.kernels.rows import sort

print("ready", flush=True)
input()
x = np.array([[2.0], [1.0]])
with noticing_compilation(lambda: print("compiles")):
    sort(x)
print(x.ravel())
"""


def test_of_processes_that_need_a_kernel_at_once_only_one_compiles(tmp_path):
    env = os.environ | dict(NUMBA_CACHE_DIR=str(tmp_path))
    options = dict(env=env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    processes = [subprocess.Popen([sys.executable, "-c", SCRIPT], **options) for _ in range(3)]
    assert [one.stdout.readline() for one in processes] == ["ready\n"] * 3
    for one in processes:
        print(file=one.stdin, flush=True)
    printed = sorted(one.communicate()[0] for one in processes)
    assert printed == ["[1. 2.]\n", "[1. 2.]\n", "compiles\n[1. 2.]\n"]
