"""Hosts as Ray actors. Ray carries commands and measurements; the agents' vectors go host to host."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import ray

from adaptnet.agents.block import Block
from adaptnet.agents.host import Host
from adaptnet.agents.state import HostState
from adaptnet.agents.transport import shared_memory
from adaptnet.agents.transport.exchange import FrameExchange
from adaptnet.agents.transport.frames import Tag, Transport
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.partition.blocks import split
from adaptnet.orchestrator.ray import warm_pool
from adaptnet.orchestrator.ray.cluster import ray_for, spread
from adaptnet.orchestrator.ray.embedded import embedded_ray, private_folder
from adaptnet.orchestrator.ray.pool import ActorPool, new_actor
from adaptnet.orchestrator.ray.serialisation import serialised
from adaptnet.orchestrator.snapshots import scatter


class ActorGroup:
    def __init__(
        self, blocks: list[Block], labels: np.ndarray, folder: str | None, shares_memory: bool
    ) -> None:
        self.shares_memory = shares_memory
        self.blocks = blocks
        self.labels = labels
        self.pool = ActorPool(len(blocks), folder, self.describe)

    def call(self, method: str, *arguments: Any) -> list[Any]:
        handles = self.pool.handles
        calls = {number: handles[number].call.remote(method, *arguments) for number in range(len(handles))}
        return list(self.pool.gather(calls, check_links=True).values())

    def start(self, round: int, state: HostState | None) -> None:
        pool = self.pool
        pool.fill()
        listening = {
            number: pool.handles[number].listen.remote(
                pool.epoch, len(self.blocks), block.incoming, self._near(number)
            )
            for number, block in enumerate(self.blocks)
        }
        addresses = pool.gather(listening)

        def start_one(number: int) -> Any:
            block = self.blocks[number]
            pickled = serialised(block, round, scatter(state, block))
            peers = {peer: addresses[peer].rings.get(number, addresses[peer].inbox) for peer in block.peers}
            return pool.handles[number].start.remote(number, len(self.blocks), pickled, peers)

        # On a cluster, one actor of each node fills its Numba cache before the others need it.
        first = set() if pool.folder else set({node: i for i, node in pool.nodes.items()}.values())
        for numbers in (first, set(listening) - first):
            pool.gather({number: start_one(number) for number in numbers})

    def _near(self, number: int) -> set[int]:
        """The hosts that share memory with this one."""
        nodes = self.pool.nodes
        return {one for one, node in nodes.items() if self.shares_memory and node == nodes[number]}

    def describe(self, number: int) -> str:
        first, *others = self.labels[self.blocks[number].agents]
        return f"Actor {number} (agent {first}{f' and {len(others):,} more' if others else ''})"


@contextmanager
def actors_starting(count: int) -> Iterator[None]:
    """Start the embedded Ray and its actors, which get ready while this process does other work."""
    if warm_pool.keep_ray_up(count) or ray.is_initialized():
        yield
        return
    with embedded_ray(count):
        try:
            warm_pool.idle.extend(map(new_actor, spread(count, [])))
            yield
        finally:
            warm_pool.idle.clear()


@contextmanager
def actor_group(
    problem: Problem, plan: Plan, count: int, address: str | None, transport: str = "auto"
) -> Iterator[ActorGroup]:
    blocks = split(problem, plan, count)
    if address:
        warm_pool.release_actors()
    may_wait = not address and warm_pool.keep_ray_up(count)
    with ray_for(address, count), ExitStack() as cleanup:
        if folder := private_folder():
            folder = cleanup.enter_context(
                tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True)
            )
            compile_kernels(blocks[0])
        hosts = ActorGroup(
            blocks, problem.graph.labels, folder, transport == "auto" and shared_memory.is_available()
        )
        cleanup.callback(hosts.pool.close)
        yield hosts
        if may_wait:  # only after a run that ended well: then every actor is idle
            hosts.pool.keep_warm()


class NoPeers(Transport):
    """Hears zeros."""

    def send(self, peers: np.ndarray, frame: np.ndarray) -> None:
        pass

    def collect(self, tag: Tag, sources: np.ndarray, into: np.ndarray) -> None:
        into[:] = 0


def compile_kernels(block: Block) -> None:
    """Fill Numba's cache once here, or every actor would compile at the same time."""
    with suppress(Exception):  # the actor that meets it too will report it
        Host(replace(block, trials=range(1)), FrameExchange(0, NoPeers())).advance(
            0 if block.has_schedule else 1
        )
        shared_memory.load_kernels()
