"""Where the agents live. A placement decides speed and memory, and never a result."""

import sys
from dataclasses import dataclass
from typing import Literal

from adaptnet.errors import InputError
from adaptnet.orchestrator.room import SMALLER, cores, free_memory, needed_memory, require_memory
from adaptnet.problem import Problem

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
    fewer = f"Use fewer actors than {actors:,}, such as --actors {processors}, or --local."
    require_memory(
        needed_memory(problem, actors), free, fewer if needed_memory(problem, 0) <= free else SMALLER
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
