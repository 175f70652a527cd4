"""Where the agents live. A placement decides speed and memory, and never a result."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from adaptnet.errors import InputError
from adaptnet.problem import Problem

MOST_AGENTS_ON_THEIR_OWN = 32  # by default; beyond this, agents share one actor per core
ACTOR_BYTES = 130 * 2**20  # a Ray worker with the kernels loaded
RAY_BYTES = 400 * 2**20


@dataclass(frozen=True)
class Local:
    """In this process, on all cores, without Ray. `window` is how many rounds are granted at a time."""

    window: int | None = None

    def __post_init__(self) -> None:
        _require_count("window", self.window)


@dataclass(frozen=True)
class Ray:
    """On Ray actors: "per-agent", or a number of actors that share the agents.

    By default each agent has its own actor if there are at most 32 and memory allows, and otherwise there
    is one actor per core. `window` is how many rounds are granted at a time: 1 is a barrier at every round.
    `address` is the HOST:PORT of a cluster's head node, or "auto". Without it, a Ray that is already
    initialised is used, or else one is started for the run.
    """

    actors: int | Literal["per-agent"] | None = None
    window: int | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        if self.actors != "per-agent":
            _require_count("actors", self.actors, ', or "per-agent"')
        if self.address is not None and not (isinstance(self.address, str) and self.address):
            raise InputError(f'address = {self.address!r}: give the HOST:PORT of a Ray head node, or "auto".')
        _require_count("window", self.window)


Placement = Local | Ray


def _require_count(name: str, value: object, alternative: str = "") -> None:
    if value is not None and not (type(value) is int and value >= 1):
        raise InputError(f"{name} = {value!r}: give a whole number of 1 or more{alternative}.")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_actors(problem: Problem, on: Placement) -> int:
    """How many actors the run will have, 0 if it is local. Refuses a run that memory cannot hold."""
    (free, processors), agents = room(on), problem.agents
    if isinstance(on, Local):
        actors = 0
    elif on.actors is None:
        fits = agents <= MOST_AGENTS_ON_THEIR_OWN and needed_memory(problem, agents) <= free
        actors = agents if fits else min(agents, processors)
    else:
        actors = agents if on.actors == "per-agent" else min(agents, on.actors)
    if (needed := needed_memory(problem, actors)) > free:
        if needed_memory(problem, 0) <= free:
            mend = f"Use fewer actors than {actors:,}, such as --actors {processors}, or --local."
        else:
            mend = "Use fewer trials, agents or strategies, or a smaller dim."
        raise InputError(
            f"This run needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:.1f} GiB is free. {mend}"
        )
    return actors


def room(on: Placement) -> tuple[int, int]:
    """The bytes of memory and the cores that a run can use: a cluster's, or else this machine's."""
    if isinstance(on, Ray) and (on.address or ("ray" in sys.modules and sys.modules["ray"].is_initialized())):
        from adaptnet.orchestrator.cluster import capacity, ray_for
        from adaptnet.orchestrator.embedded import private_folder

        with ray_for(on.address, workers=0):
            if not private_folder():
                return capacity()
    return free_memory(), cores()


def needed_memory(problem: Problem, actors: int) -> int:
    iterate = problem.agents * problem.cost.dim * problem.trials * problem.cost.dtype.itemsize
    # Each strategy's iterate is held, gathered and stored; data and intermediate values are shared.
    copies = (5 if actors else 4) * len(problem.strategies) + 5
    if problem.links:  # tallies for every link, and the messages on their way
        channels = sum(len(problem.exchanges(label)) for label in problem.strategies)
        tallies = 9 * sum(A.nnz for A in problem.phases) * problem.trials
        copies += 3 * channels * (problem.links.longest_delay + 1 + -(-tallies // iterate))
    return copies * iterate + (RAY_BYTES + actors * ACTOR_BYTES if actors else 0)


def free_memory() -> int:
    """What the machine has free, or what a container's limit leaves if that is less."""
    free = int(psutil.virtual_memory().available)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # control groups, versions 2 and 1
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free
