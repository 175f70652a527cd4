"""Where the agents live. A placement decides speed and memory, and never a result."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from adaptnet.errors import InputError
from adaptnet.experiment.problem import Problem
from adaptnet.io.progress import tell
from adaptnet.machine import cores, free_memory
from adaptnet.orchestrator.resources import SMALLER, needed_memory, out_of_memory

MOST_AGENTS_ON_THEIR_OWN = 32  # by default; beyond this, agents share one actor per core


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
    is one actor per core, or as many as fit. `window` is how many rounds are granted at a time: 1 is a
    barrier at every round. `address` is the HOST:PORT of a cluster's head node, or "auto". Without it, a Ray
    that is already initialised is used, or else one is started for the run. `transport` is how actors pass frames:
    "auto" uses shared memory within a Linux machine, and "zeromq" uses sockets everywhere.
    """

    actors: int | Literal["per-agent"] | None = None
    window: int | None = None
    address: str | None = None
    transport: Literal["auto", "zeromq"] = "auto"

    def __post_init__(self) -> None:
        if self.transport not in ("auto", "zeromq"):
            raise InputError(f'transport = {self.transport!r}: give "auto" or "zeromq".')
        if self.actors != "per-agent":
            _require_count("actors", self.actors, ', or "per-agent"')
        if self.address is not None and not (isinstance(self.address, str) and self.address):
            raise InputError(f'address = {self.address!r}: give the HOST:PORT of a Ray head node, or "auto".')
        _require_count("window", self.window)


Placement = Local | Ray


def _require_count(name: str, value: object, alternative: str = "") -> None:
    if value is not None and not (type(value) is int and value >= 1):
        raise InputError(f"{name} = {value!r}: give a whole number of 1 or more{alternative}.")


def usable(on: Placement) -> Placement:
    """Where actors cannot run, the default becomes this process. A stated number of them is refused."""
    if not isinstance(on, Placement):
        raise InputError(f"on = {on!r}: give adaptnet.Local() or adaptnet.Ray().")
    if isinstance(on, Local) or not (obstacle := obstacle_to_actors()):
        return on
    if on.actors or on.address:
        raise InputError(f"{obstacle}. Use --local or adaptnet.Local(), which gives the same results.")
    tell(f"{obstacle}, so the agents run in this process, with the same results.", shown=True)
    return Local(on.window)


def obstacle_to_actors() -> str | None:
    if sys.platform == "win32":
        return "Actors do not run on Windows"
    return None if find_spec("ray") else "Actors need Ray, which is not installed"


def count_actors(problem: Problem, on: Placement) -> int:
    """How many actors the run will have, 0 if it is local. Refuses a run that memory cannot hold."""
    cluster = cluster_capacity(on)
    free, processors = cluster or (free_memory(), cores())
    # The choices, from the best. A cluster's memory is of no use to this process.
    shared = range(min(problem.agents, processors), 0 if cluster else -1, -1)
    if isinstance(on, Local):
        choices = [0]
    elif on.actors == "per-agent":
        choices = [problem.agents]
    elif on.actors:
        choices = [min(problem.agents, on.actors)]
    elif problem.agents <= MOST_AGENTS_ON_THEIR_OWN and not problem.cost.process_bytes:
        choices = [problem.agents, *shared]
    else:
        choices = list(shared)

    def first_that_fits(counts: Iterable[int]) -> int | None:
        return next((count for count in counts if needed_memory(problem, count) <= free), None)

    if (actors := first_that_fits(choices)) is not None:
        return actors
    if fewer := first_that_fits(shared):
        mend = f"Use fewer actors than {choices[-1]:,}, such as --actors {fewer}, or --local."
    else:
        mend = SMALLER if fewer is None else "Use --local."
    raise out_of_memory(needed_memory(problem, choices[-1]), free, mend)


def cluster_capacity(on: Placement) -> tuple[int, int] | None:
    """The bytes of memory and the cores of the cluster that the run would use, if any."""
    is_initialised = (ray := sys.modules.get("ray")) and ray.is_initialized()
    if isinstance(on, Local) or not (on.address or is_initialised):
        return None
    from adaptnet.orchestrator.ray.cluster import capacity, ray_for
    from adaptnet.orchestrator.ray.embedded import private_folder

    with ray_for(on.address, workers=0):
        return None if private_folder() else capacity()
