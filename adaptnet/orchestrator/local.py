"""Hosts as threads of this process. They share out the trials or, if those are too few, the agents."""

from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from queue import SimpleQueue
from typing import Any

from adaptnet.agents.block import Block
from adaptnet.agents.exchange import Exchange
from adaptnet.agents.frames import ABORT, pack
from adaptnet.agents.host import Host
from adaptnet.agents.memory import Memory
from adaptnet.agents.vectors import WIDE
from adaptnet.errors import RunError
from adaptnet.measurement import Plan
from adaptnet.orchestrator.blocks import split
from adaptnet.orchestrator.memory import deal
from adaptnet.orchestrator.room import cores
from adaptnet.problem import Problem

TILE_TRIALS = 64  # wide enough for the processor's vectors, narrow enough for its cache
THREAD_NUMBERS = 50_000  # a block with fewer spends its time handing over the GIL


@dataclass
class QueuePost:
    inboxes: list[SimpleQueue[bytearray]]
    host: int

    def send(self, peers: list[int], frame: bytearray) -> None:
        for peer in peers:
            self.inboxes[peer].put(frame)

    def receive(self) -> memoryview:
        return memoryview(self.inboxes[self.host].get())


@dataclass
class Threads:
    blocks: list[Block]
    hosts: list[Host]
    pool: ThreadPoolExecutor
    restarts_at_start: int = 0

    def call(self, method: str, *arguments: Any) -> list[Any]:
        calls = [self.pool.submit(getattr(host, method), *arguments) for host in self.hosts]
        for call in wait(calls, return_when=FIRST_EXCEPTION).done:
            call.result()  # raises now: the others may be waiting for the host that failed
        return [call.result() for call in calls]

    def recover(self, round: int, memory: Memory | None) -> None:
        raise RunError("A thread cannot be replaced.")  # nor can it be lost without the whole process


@contextmanager
def threads(problem: Problem, plan: Plan, round: int = 0, memory: Memory | None = None) -> Iterator[Threads]:
    numbers = problem.agents * problem.cost.dim * problem.trials
    work = numbers * (10 + problem.A.nnz // problem.agents) // 16  # a dense graph is worth sharing sooner
    parts = min(cores(), problem.agents, work // THREAD_NUMBERS) if problem.trials < 8 * cores() else 1
    inboxes: list[SimpleQueue[bytearray]] = []
    exchanges: list[Exchange | None]
    if parts > 1:
        blocks = split(problem, plan, parts)
        inboxes = [SimpleQueue() for _ in blocks]
        exchanges = [Exchange(i, QueuePost(inboxes, i)) for i in range(parts)]
    else:
        (whole,) = split(problem, plan, 1)
        # A step that runs as written holds the GIL between its operations, so its arrays must be large.
        is_compiled = (
            bool(Host(replace(whole, trials=range(1))).player) if numbers < 2 * THREAD_NUMBERS else True
        )
        blocks = [replace(whole, trials=one) for one in tiles(problem.trials)] if is_compiled else [whole]
        exchanges = [None] * len(blocks)

    def host(block: Block, exchange: Exchange | None) -> Host:
        return Host(block, exchange, round, memory and deal(block, memory))

    with ThreadPoolExecutor(cores()) as pool:
        try:
            hosts = list(pool.map(host, blocks, exchanges))
            hosts[0].advance(0)  # loads the kernels
            yield Threads(blocks, hosts, pool)
        finally:
            for inbox in inboxes:
                inbox.put(pack((0, 0, 0), ABORT))
            pool.shutdown(cancel_futures=True)


def tiles(trials: int) -> list[range]:
    """Equal shares of the trials, the same number for each core."""
    count = min(trials, cores() * -(-trials // (cores() * TILE_TRIALS)))
    unit = WIDE if trials >= 2 * WIDE * count else 1  # whole vectors, where that keeps the shares near equal
    cuts = [round(trials * i / count / unit) * unit for i in range(count)]
    return [range(*pair) for pair in pairwise([*cuts, trials])]
