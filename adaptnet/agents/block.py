"""All that a host is told: its own agents' data and weights, and nothing of the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.links.link_state import LinkTable
from adaptnet.agents.links.mixing import Mixing
from adaptnet.agents.strategies.base_agent import Decay
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.schedule import Channel, Schedule
from adaptnet.agents.tracing.trace import Trace
from adaptnet.agents.transport.exchange import Route


class Program(NamedTuple):
    """One strategy, as the agents of one host run it."""

    recursion: Recursion
    trace: Trace
    schedule: Schedule
    channels: list[Channel]  # its exchanges, in order
    mu: np.ndarray  # (agent,)
    decay: Decay | None


@dataclass(frozen=True)
class Block:
    seed: int
    agents: np.ndarray  # global ids, ascending
    trials: range
    initial: np.ndarray  # (agent or 1, dim): the first iterates
    cost: AgentCosts
    programs: list[Program]
    mixing: Mixing
    routes: list[Route]  # for each matrix of `mixing`
    impairments: LinkTable | None
    entries: np.ndarray  # the number of each entry of `mixing` in the whole network
    targets: np.ndarray  # as in ErrorRecorder, like the next
    is_honest: np.ndarray
    senders: (
        np.ndarray | None
    )  # with a timeout: the global ids of its own rows, and then of those that it receives

    @property
    def compiled(self) -> list[int]:
        """The strategies that run as machine code. The others run in NumPy."""
        return [i for i, one in enumerate(self.programs) if self.cost.is_compiled and not one.trace.obstacle]

    @property
    def widths(self) -> set[int]:
        """The entries that its messages and its iterates have."""
        return {self.cost.dim, *(call.width for one in self.programs for call in one.schedule.exchanges)}

    @property
    def heard(self) -> np.ndarray:
        """The global ids of the agents whose messages reach this host over imperfect links."""
        if self.senders is not None:
            return self.senders
        return np.unique(self.impairments.sender) if self.impairments else self.agents

    @property
    def has_schedule(self) -> bool:
        return self.senders is not None

    def may_hold(self, has_agent_rows: bool) -> bool:
        """Whether an entry of a state, with a row for each agent or for each link, may have to stay as it was."""
        return self.has_schedule or (
            has_agent_rows and bool(self.impairments and self.impairments.has_absences)
        )

    @property
    def peers(self) -> set[int]:
        """The hosts that this one sends to."""
        return {peer for route in self.routes for _, peers in route.sends for peer in peers}
