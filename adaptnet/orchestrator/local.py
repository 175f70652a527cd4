"""Hosts as threads of this process. They share out the trials or, if those are too few, the agents."""

from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.host import Host
from adaptnet.agents.kernels.lanes import WIDE
from adaptnet.agents.state import HostState
from adaptnet.agents.transport.threads import Signals, ThreadExchange
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem
from adaptnet.machine import cores
from adaptnet.orchestrator.partition.blocks import split
from adaptnet.orchestrator.snapshots import scatter

TILE_TRIALS = 64  # wide enough for the processor's vectors
FEWEST_NUMBERS = 4000  # in a tile: with fewer, it spends its time going from one kernel to the next
MOST_NUMBERS = 30_000  # with more, it leaves the second-level cache
TICK_SECONDS = 0.25  # on Windows, Ctrl-C cannot end a wait
THREAD_NUMBERS = 50_000  # a block with fewer spends its time handing over the GIL


class ThreadGroup:
    def __init__(self, problem: Problem, plan: Plan, pool: ThreadPoolExecutor) -> None:
        self.pool = pool
        self.hosts: list[Host] = []
        self.signals: Signals | None = None  # if the hosts share the agents
        if (parts := agent_shares(problem)) > 1:
            self.blocks = split(problem, plan, parts)
            self.signals = Signals(parts)
        else:
            self.blocks = trial_shares(*split(problem, plan, 1))

    def start(self, round: int, state: HostState | None) -> None:
        def host(number: int, block: Block) -> Host:
            exchange = ThreadExchange(number, self.signals) if self.signals else None
            return Host(block, exchange, round, scatter(state, block))

        self.hosts = list(self.pool.map(host, range(len(self.blocks)), self.blocks))
        self.hosts[0].advance(0)  # loads the kernels

    def call(self, method: str, *arguments: Any) -> list[Any]:
        calls = [self.pool.submit(getattr(host, method), *arguments) for host in self.hosts]
        pending = set(calls)
        while pending:
            done, pending = wait(pending, TICK_SECONDS, FIRST_EXCEPTION)
            for call in done:
                call.result()  # raises now: the others may be waiting for the host that failed
        return [call.result() for call in calls]

    def abort(self) -> None:
        if self.signals:
            self.signals.abort()


@contextmanager
def thread_group(problem: Problem, plan: Plan) -> Iterator[ThreadGroup]:
    with ThreadPoolExecutor(cores()) as pool:
        hosts = ThreadGroup(problem, plan, pool)
        try:
            yield hosts
        finally:
            hosts.abort()
            pool.shutdown(cancel_futures=True)


def agent_shares(problem: Problem) -> int:
    """How many threads should share the agents. Sharing the trials is better, if there are enough."""
    if problem.trials >= 8 * cores():
        return 1
    numbers = problem.agents * problem.cost.dim * problem.trials
    work = numbers * (10 + problem.A.nnz // problem.agents) // 16  # a dense graph is worth sharing sooner
    return min(cores(), problem.agents, work // THREAD_NUMBERS)


def trial_shares(whole: Block) -> list[Block]:
    """A step that runs as written holds the GIL between its operations, so only large arrays are shared."""
    numbers = len(whole.agents) * whole.cost.dim
    is_large = numbers * len(whole.trials) >= 2 * THREAD_NUMBERS
    if len(whole.trials) > 1 and (is_large or len(whole.compiled) == len(whole.programs)):
        return [replace(whole, trials=trials) for trials in tiles(len(whole.trials), numbers)]
    return [whole]


def tiles(trials: int, numbers: int) -> list[range]:
    """Equal shares of the trials, the same number for each core. One trial's iterates have so many `numbers`."""
    widest = max(WIDE, np.clip(TILE_TRIALS * numbers, FEWEST_NUMBERS, MOST_NUMBERS) // numbers)
    count = min(trials, cores() * -(-trials // (cores() * widest)))
    # Whole vectors, where that keeps the cores' shares near equal.
    unit = WIDE if trials >= 3 * WIDE * cores() else 4 if trials >= 8 * count else 1
    cuts = {round(trials * i / count / unit) * unit for i in range(count)}
    return [range(*pair) for pair in pairwise(sorted({*cuts, trials}))]
