"""Other simulators, each at its best, on the baselines' graph with N = 20 and M = 10. `make peers` installs them."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import adaptnet as an
from benchmarks.baselines.numpy_loop import graph
from benchmarks.measure import compare, section, updates_per_second
from benchmarks.targets import job, rounds_per_second

PEERS = Path(os.environ.get("PEERS", ".peers"))
# Open MPI's fastest setting when there are more processes than cores.
MPI = "--allow-run-as-root --oversubscribe --bind-to none --host localhost:32 "
MPI += "--mca pml ob1 --mca btl self,sm --mca mpi_yield_when_idle 1 -n 20"


def printed_by(*command):
    return float(subprocess.check_output([str(word) for word in command]).split()[-1])


@section
def peers():
    def ours(trials, rounds, on):
        return 1e6 * updates_per_second(job(graph(20), trials, rounds), on)

    python, newest = PEERS / "common/bin/python", PEERS / "decent-bench/bin/python"
    for interpreter in (python, newest):
        if not interpreter.exists():
            print(f"Skipping the peers in {interpreter.parents[1]}. Run make peers.", file=sys.stderr)
    if python.exists():
        mpi = [python.with_name("mpiexec"), *MPI.split(), python, "-m", "benchmarks.peers.disropt_lms", 1000]
        with an.keep_actors():
            for transport, trials in [("auto", 1), ("zeromq", 1), ("auto", 100)]:
                case, mine = (
                    f"actor per agent, `{transport}`, trials={trials}",
                    partial(rounds_per_second, transport, trials),
                )
                yield compare(case, "rounds/s", mine, "DISROPT", partial(printed_by, *mpi), repeats=2)
    for name, interpreter, module in [
        ("tvopt", python, "tvopt_lms"),
        ("decent-bench", newest, "decent_bench_lms"),
    ]:
        if interpreter.exists():
            theirs = partial(printed_by, interpreter, "-m", f"benchmarks.peers.{module}", 2000)
            yield compare(
                "`--local`, trials=1", "updates/s", partial(ours, 1, 50_000, an.Local()), name, theirs
            )
