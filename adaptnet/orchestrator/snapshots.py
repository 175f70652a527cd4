"""A run between two rounds. The hosts' states are joined into one that no longer depends on the placement."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.state import Axis, HostState, merged
from adaptnet.experiment.plan import Recording


@dataclass(frozen=True)
class Snapshot:
    recording: Recording
    round: int = 0
    state: HostState | None = None  # None before the first round
    log: dict[str, np.ndarray] = field(default_factory=dict)  # the curves so far
    restarts: int = 0
    seconds: float = 0.0


def join(blocks: list[Block], states: Sequence[HostState]) -> HostState:
    return merged(states, lambda axis, parts: join_array(blocks, parts, axis))


def join_array(blocks: list[Block], parts: Sequence[np.ndarray], axis: Axis = Axis.AGENT) -> np.ndarray:
    """One array (agent or entry, ..., trial) from every host's part of it."""
    if axis is Axis.NONE:
        return parts[0]
    rows = [block.entries if axis is Axis.ENTRY else block.agents for block in blocks]
    count = 1 + max(int(one[-1]) for one in rows)  # they ascend
    trials = max(block.trials.stop for block in blocks)
    whole = np.empty((count, *parts[0].shape[1:-1], trials), parts[0].dtype)
    for block, own, part in zip(blocks, rows, parts):
        is_a_range = own[-1] - own[0] + 1 == len(own)
        whole[
            slice(own[0], own[-1] + 1) if is_a_range else own, ..., block.trials.start : block.trials.stop
        ] = part
    return whole


def scatter(whole: HostState | None, block: Block) -> HostState | None:
    """What one host needs of the whole."""
    if not whole:
        return None
    rows = {Axis.AGENT: block.agents, Axis.ENTRY: block.entries, Axis.HEARD: block.heard}

    def part(axis: Axis, arrays: list[np.ndarray]) -> np.ndarray:
        (values,) = arrays
        return (
            values if axis is Axis.NONE else values[rows[axis], ..., block.trials.start : block.trials.stop]
        )

    return merged([whole], part)
