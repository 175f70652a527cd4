"""All that a host is told: its own agents' data and weights, and nothing of the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adaptnet.agents.compiler.schedule import Channel
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.links.link_state import LinkTable
from adaptnet.agents.links.mixing import Mixing
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.agents.transport.exchange import Route


class Program(NamedTuple):
    """A strategy, and what its schedule says of it."""

    strategy: Strategy
    channels: list[Channel]  # its exchanges, in order
    link_variables: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Block:
    seed: int
    agents: np.ndarray  # global ids, ascending
    trials: range
    mu: np.ndarray  # (agent,)
    mu_decay: tuple[float, float]  # (after, power): round i uses mu / (1 + i / after)^power
    cost: AgentCosts
    programs: list[Program]
    mixing: Mixing
    routes: list[Route]  # for each matrix of `mixing`
    impairments: LinkTable | None
    entries: np.ndarray  # the number of each entry of `mixing` in the whole network
    targets: np.ndarray  # as in ErrorRecorder

    @property
    def heard(self) -> np.ndarray:
        """The global ids of the agents whose messages reach this host over imperfect links."""
        return np.unique(self.impairments.sender) if self.impairments else self.agents

    @property
    def has_absences(self) -> bool:
        return self.impairments is not None and self.impairments.has_absences

    @property
    def peers(self) -> set[int]:
        """The hosts that this one sends to."""
        return {peer for route in self.routes for _, peers in route.sends for peer in peers}
