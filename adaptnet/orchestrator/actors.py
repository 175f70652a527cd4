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
from adaptnet.agents.strategies import NonCooperative
from adaptnet.errors import RunError
from adaptnet.measurement import Plan
from adaptnet.orchestrator.actor import HostActor
from adaptnet.orchestrator.blocks import split
from adaptnet.orchestrator.embedded import embedded_ray
from adaptnet.problem import Problem


@dataclass
class Actors:
    blocks: list[Block]
    handles: list[Any]
    labels: np.ndarray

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
            raise RunError(f"{self.describe(number)} died: it was killed, or ran out of memory.") from None

    def describe(self, number: int) -> str:
        first, *others = self.labels[self.blocks[number].agents]
        return f"Actor {number} (agent {first}{f' and {len(others):,} more' if others else ''})"


@contextmanager
def actors(problem: Problem, plan: Plan, count: int) -> Iterator[Actors]:
    blocks = split(problem, plan, count)
    compile_kernels(blocks[0])
    # Only this user can enter the folder, so nobody else can reach the sockets. Their paths must be short.
    with embedded_ray(count), tempfile.TemporaryDirectory(prefix="adaptnet-", dir="/tmp") as folder:
        # An actor that asked for a CPU would wait for ever once the cores were taken.
        remote = ray.remote(num_cpus=0, enable_task_events=False)(HostActor)
        crew = Actors(blocks, [remote.remote() for _ in blocks], problem.graph.labels)
        try:
            addresses = [f"ipc://{folder}/{number}" for number in range(count)]
            crew.gather([handle.listen.remote(address) for handle, address in zip(crew.handles, addresses)])
            crew.gather(
                [
                    handle.start.remote(number, ray.cloudpickle.dumps(blocks[number]), addresses)
                    for number, handle in enumerate(crew.handles)
                ]
            )
            yield crew
        finally:
            for handle in crew.handles:
                ray.kill(handle)


def compile_kernels(block: Block) -> None:
    """Fill Numba's cache once here, or every actor would compile at the same time."""
    Host(replace(block, trials=range(1), strategies=[NonCooperative()], channels=[[]])).advance(0)
