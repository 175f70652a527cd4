"""All that a host is told: its own agents' data and weights, and nothing of the others."""

from collections import defaultdict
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


class Bundle(NamedTuple):
    """Messages of several strategies that go over the same links at the same point of a round, in one frame."""

    channels: list[int]
    widths: list[int]  # the entries of each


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
    patterns: list[int]  # likewise: equal for matrices with the same links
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
    def stages(self) -> list[list[Bundle]]:
        """The first exchanges of the compiled strategies, then their second ones, and so on."""
        stages: defaultdict[int, dict[tuple[int, ...], Bundle]] = defaultdict(dict)
        for program in (self.programs[i] for i in self.compiled):
            for stage, (channel, call) in enumerate(zip(program.channels, program.schedule.exchanges)):
                links = tuple(self.patterns[matrix] for matrix in self.mixing.matrices[channel.number])
                bundle = stages[stage].setdefault(links, Bundle([], []))
                bundle.channels.append(channel.number)
                bundle.widths.append(call.width)
        return [list(stage.values()) for stage in stages.values()]

    @property
    def incoming(self) -> set[tuple[int, int]]:
        """Each frame that it may be sent: the sender, and the bytes of the values."""
        widths = self.widths | {sum(bundle.widths) for stage in self.stages for bundle in stage}
        entry = len(self.trials) * self.cost.dtype.itemsize
        sources = {
            (peer, stop - first) for route in self.routes for peer, first, stop in route.sources.tolist()
        }
        return {(peer, rows * width * entry) for peer, rows in sources for width in widths}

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
        return {peer for route in self.routes for _, peers in route.sends for peer in peers.tolist()}
