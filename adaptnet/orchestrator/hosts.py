"""The hosts of one run, wherever they are, and what happens when one is lost."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

from adaptnet.agents.block import Block
from adaptnet.agents.state import HostState
from adaptnet.errors import HostLost, RunError
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.local import thread_group
from adaptnet.orchestrator.placement import Local, Placement

MOST_RETRIES = 4  # from one and the same round


class HostGroup(Protocol):
    """Either method may raise HostLost. Then `start` must come next."""

    blocks: list[Block]

    def start(self, round: int, state: HostState | None) -> None:
        """Set every host to this round, after replacing those that were lost."""

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every Host at once, and wait for all of them."""


def host_group(problem: Problem, plan: Plan, actors: int, on: Placement) -> AbstractContextManager[HostGroup]:
    """On this many actors or, with none, on threads."""
    if isinstance(on, Local) or not actors:
        return thread_group(problem, plan)
    from adaptnet.orchestrator.ray.actor_group import (
        actor_group,  # a local run does not wait for Ray to import
    )

    return actor_group(problem, plan, actors, on.address, on.transport)


def hosts_starting(actors: int, on: Placement) -> AbstractContextManager[None]:
    """Within the block, `host_group` finds the actors of the embedded Ray already on their way."""
    if isinstance(on, Local) or on.address or not actors:
        return nullcontext()
    from adaptnet.orchestrator.ray.actor_group import actors_starting

    return actors_starting(actors)


@dataclass
class Restarts:
    """Counts the losses, and gives up if they keep a run from getting any further."""

    count: int = 0
    round: int = 0  # the one to go back to
    on_restart: Callable[[str], None] | None = None
    retries: int = 0

    def until_done[Answer](self, attempt: Callable[[], Answer]) -> Answer:
        while True:
            try:
                return attempt()
            except HostLost as loss:
                self._note(loss)

    def saved_at(self, round: int) -> None:
        self.round = round
        self.retries = 0

    def _note(self, loss: HostLost) -> None:
        if self.retries == MOST_RETRIES:
            raise RunError(
                f"{loss} Giving up after {MOST_RETRIES} restarts from round {self.round:,}."
            ) from None
        self.count += 1
        self.retries += 1
        if self.on_restart:
            self.on_restart(f"{loss} Replacing it, and going back to round {self.round:,}.")
