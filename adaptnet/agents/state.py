"""All that a host remembers between rounds, as arrays that any other placement can take over.

The last axis of every array is the trial. Random draws are a function of the round, so they need no saving.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from adaptnet.agents.strategies.buffers import BUFFERS


class Axis(Enum):
    """What an array's first axis runs over. Checkpoints store these values."""

    AGENT = "agent"  # the host's agents
    ENTRY = "entry"  # the entries of its Mixing
    HEARD = "heard"  # its agents when saved; when restored, every agent that it hears
    NONE = "shared"  # nothing: it is one number, the same on every host


class Variable(NamedTuple):
    """One entry of a strategy's state."""

    axis: Axis
    values: np.ndarray


class SavedLinks(NamedTuple):
    sent: np.ndarray | None = None  # (entry, channel, trial): messages so far, unless a schedule counts them
    delivered: np.ndarray | None = None
    is_down: np.ndarray | None = None  # the same shape, if losses come in bursts
    history: np.ndarray | None = None  # (sender, channel, round or slot, dim, trial), if they wait


LINK_AXES = dict(sent=Axis.ENTRY, delivered=Axis.ENTRY, is_down=Axis.ENTRY, history=Axis.HEARD)


@dataclass(frozen=True)
class HostState:
    variables: list[dict[str, Variable]]  # for each strategy, by the names that its step gives them
    summed_errors: np.ndarray  # (agent, curve, trial): over this stretch so far
    links: SavedLinks | None  # if any message crosses an imperfect link

    @property
    def w(self) -> np.ndarray:
        """(strategy, agent, dim, trial)"""
        return np.stack([variables["w"].values for variables in self.variables])

    @property
    def buffers(self) -> np.ndarray:
        """(strategy, agent, buffer, trial)"""
        return np.stack(
            [one[BUFFERS].values if BUFFERS in one else one["w"].values[:, :0] for one in self.variables]
        )

    def largest(self, strategy: int) -> dict[str, float]:
        """The largest magnitude in each of its variables."""
        return {name: float(np.abs(one.values).max()) for name, one in self.variables[strategy].items()}


def merged(states: Sequence[HostState], merge: Callable[[Axis, list[np.ndarray]], np.ndarray]) -> HostState:
    """The state whose every array is made from that array of each of these."""
    first = states[0]

    def variable(strategy: int, name: str) -> Variable:
        axis = first.variables[strategy][name].axis
        return Variable(axis, merge(axis, [state.variables[strategy][name].values for state in states]))

    variables = [{name: variable(i, name) for name in names} for i, names in enumerate(first.variables)]
    summed_errors = merge(Axis.AGENT, [state.summed_errors for state in states])
    if not first.links:
        return HostState(variables, summed_errors, None)
    arrays = {
        name: merge(axis, [getattr(state.links, name) for state in states])
        for name, axis in LINK_AXES.items()
        if getattr(first.links, name) is not None
    }
    return HostState(variables, summed_errors, SavedLinks(**arrays))
