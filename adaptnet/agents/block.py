"""All that a host is told: its own agents' data and weights, and nothing of the others."""

from dataclasses import dataclass

import numpy as np

from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.exchange import Route
from adaptnet.agents.gates import LinkTable
from adaptnet.agents.mixing import Mixing
from adaptnet.agents.strategy import Strategy


@dataclass(frozen=True)
class Block:
    seed: int
    agents: np.ndarray  # global ids, ascending
    trials: range
    mu: np.ndarray  # (agent,)
    mu_decay: tuple[float, float]  # (after, power): round i uses mu / (1 + i / after)^power
    cost: AgentCosts
    strategies: list[Strategy]
    channels: list[list[tuple[str, int]]]  # each strategy's exchanges: the weights' name, and a number
    mixing: Mixing
    routes: list[Route]  # for each matrix of `mixing`
    impairments: LinkTable | None
    entries: np.ndarray  # the number of each entry of `mixing` in the whole network
    targets: np.ndarray  # as in Meter

    @property
    def heard(self) -> np.ndarray:
        """The global ids of the agents whose messages reach this host over imperfect links."""
        return np.unique(self.impairments.sender) if self.impairments else self.agents

    @property
    def peers(self) -> set[int]:
        """The hosts that this one sends to."""
        return {peer for route in self.routes for _, peers in route.sends for peer in peers}
