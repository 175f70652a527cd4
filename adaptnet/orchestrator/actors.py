"""Hosts as Ray actors. Ray carries commands and measurements; the agents' vectors go host to host."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import ray

from adaptnet.agents.block import Block
from adaptnet.agents.host import Host
from adaptnet.agents.memory import Memory
from adaptnet.agents.strategies import NonCooperative
from adaptnet.errors import HostLost, RunError
from adaptnet.measurement import Plan
from adaptnet.orchestrator.actor import HostActor
from adaptnet.orchestrator.blocks import split
from adaptnet.orchestrator.embedded import embedded_ray
from adaptnet.orchestrator.memory import deal
from adaptnet.orchestrator.placement import Ray
from adaptnet.problem import Problem


@dataclass
class Actors:
    blocks: list[Block]
    handles: list[Any]
    labels: np.ndarray
    folder: str
    epoch: int = 0
    restarts_at_start: int = 0  # losses before the crew was handed over, which count as restarts too

    def recover(self, round: int, memory: Memory | None) -> None:
        """Start every host again after `round` rounds. May raise HostLost, and can then be called again."""
        for handle in self.handles:
            ray.kill(handle)
        self.epoch += 1
        remote = ray.remote(num_cpus=0, enable_task_events=False)(HostActor)
        self.handles = [remote.remote() for _ in self.blocks]
        addresses = [f"ipc://{self.folder}/{self.epoch}-{number}" for number in range(len(self.blocks))]
        self.gather([handle.listen.remote(address) for handle, address in zip(self.handles, addresses)])
        parcels = [ray.cloudpickle.dumps((one, round, memory and deal(one, memory))) for one in self.blocks]
        self.gather(
            [h.start.remote(i, parcels[i], addresses, self.epoch) for i, h in enumerate(self.handles)]
        )

    def call(self, method: str, *arguments: Any) -> list[Any]:
        return self.gather([handle.call.remote(method, *arguments) for handle in self.handles])

    def gather(self, calls: list[Any]) -> list[Any]:
        """Every actor's answer. The first failure ends the wait, since its peers would wait for ever."""
        try:
            return list(ray.get(calls))
        except ray.exceptions.RayError as failure:
            for call in ray.wait(calls, num_returns=len(calls), timeout=0)[0]:
                self.raise_if_failed(calls.index(call), call)
            raise RunError(f"Ray failed: {failure}") from None

    def raise_if_failed(self, number: int, call: Any) -> None:
        try:
            ray.get(call)
        except ray.exceptions.RayTaskError as error:
            raise RunError(f"{self.describe(number)} raised an error:\n{error.cause}") from None
        except ray.exceptions.RayActorError:
            raise HostLost(f"{self.describe(number)} died: it was killed, or ran out of memory.") from None

    def describe(self, number: int) -> str:
        first, *others = self.labels[self.blocks[number].agents]
        return f"Actor {number} (agent {first}{f' and {len(others):,} more' if others else ''})"


@contextmanager
def actors(
    problem: Problem, plan: Plan, count: int, on: Ray, round: int = 0, memory: Memory | None = None
) -> Iterator[Actors]:
    blocks = split(problem, plan, count)
    compile_kernels(blocks[0])
    # Only this user can enter the folder, so nobody else can reach the sockets. Their paths must be short.
    with embedded_ray(count), tempfile.TemporaryDirectory(prefix="adaptnet-", dir="/tmp") as folder:
        crew = Actors(blocks, [], problem.graph.labels, folder)
        try:
            crew.recover(round, memory)
            yield crew
        finally:
            for handle in crew.handles:
                ray.kill(handle)


def compile_kernels(block: Block) -> None:
    """Fill Numba's cache once here, or every actor would compile at the same time."""
    Host(replace(block, trials=range(1), strategies=[NonCooperative()], channels=[[]])).advance(0)
