"""Hosts as Ray actors. Ray carries commands and measurements; the agents' vectors go host to host."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.host import Host
from adaptnet.agents.memory import Memory
from adaptnet.agents.strategies.book import NonCooperative
from adaptnet.errors import HostLost, RunError
from adaptnet.measurement import Plan
from adaptnet.orchestrator import standby
from adaptnet.orchestrator.blocks import split
from adaptnet.orchestrator.cluster import ray_for
from adaptnet.orchestrator.embedded import private_folder
from adaptnet.orchestrator.memory import deal
from adaptnet.orchestrator.placement import Ray
from adaptnet.orchestrator.roster import Roster
from adaptnet.orchestrator.shipping import pack
from adaptnet.problem import Problem

MOST_RESTARTS_AT_START = 3


class Actors:
    def __init__(self, blocks: list[Block], labels: np.ndarray, folder: str | None) -> None:
        self.blocks, self.labels = blocks, labels
        self.roster = Roster(len(blocks), folder, self.describe)
        self.restarts_at_start = 0  # losses before the crew was handed over, which count as restarts too

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every host. After HostLost, `recover` must come next."""
        handles = self.roster.handles
        calls = {number: handles[number].call.remote(method, *arguments) for number in range(len(handles))}
        return list(self.roster.gather(calls, check_links=True).values())

    def recover(self, round: int, memory: Memory | None) -> None:
        """Start every host again after `round` rounds. May raise HostLost, and can then be called again."""
        roster = self.roster
        roster.fill()
        listening = {
            i: roster.handles[i].listen.remote(value_bytes(one)) for i, one in enumerate(self.blocks)
        }
        addresses = list(roster.gather(listening).values())

        def start(number: int) -> Any:
            block = self.blocks[number]
            pickled = pack(block, round, deal(block, memory) if memory else None)
            return roster.handles[number].start.remote(number, pickled, addresses, roster.epoch)

        # On a cluster, one actor of each node fills its Numba cache before the others need it.
        first = set() if roster.folder else set({node: i for i, node in roster.nodes.items()}.values())
        for numbers in (first, set(listening) - first):
            roster.gather({number: start(number) for number in numbers})

    def describe(self, number: int) -> str:
        first, *others = self.labels[self.blocks[number].agents]
        return f"Actor {number} (agent {first}{f' and {len(others):,} more' if others else ''})"


@contextmanager
def actors(
    problem: Problem, plan: Plan, count: int, on: Ray, round: int = 0, memory: Memory | None = None
) -> Iterator[Actors]:
    """A crew that carries on from the joined `memory` after `round` rounds."""
    blocks = split(problem, plan, count)
    if on.address:
        standby.release_actors()
    may_wait = not on.address and standby.stand_by(count)
    with ray_for(on.address, count), ExitStack() as cleanup:
        if folder := private_folder():
            folder = cleanup.enter_context(
                tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True)
            )
            compile_kernels(blocks[0])
        crew = Actors(blocks, problem.graph.labels, folder)
        cleanup.callback(crew.roster.close)
        while True:
            try:
                crew.recover(round, memory)
                break
            except HostLost as loss:
                if crew.restarts_at_start == MOST_RESTARTS_AT_START:
                    raise RunError(f"{loss} Gave up after {MOST_RESTARTS_AT_START + 1} starts.") from None
                crew.restarts_at_start += 1
        yield crew
        if may_wait:  # only after a run that ended well: then every actor is idle
            crew.roster.stand_down()


def value_bytes(block: Block) -> int:
    """The size of the values in the largest frame that this block is sent."""
    most_rows = max((rows for route in block.routes for _, rows in route.sources), default=0)
    return int(most_rows * block.cost.dim * len(block.trials) * block.cost.dtype.itemsize)


def compile_kernels(block: Block) -> None:
    """Fill Numba's cache once here, or every actor would compile at the same time."""
    alone = replace(block, strategies=[NonCooperative()], channels=[[]], targets=block.targets[:1])
    Host(replace(alone, trials=range(1), mu_decay=(1, 0))).advance(1)
