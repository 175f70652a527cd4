"""Joins the hosts' memories into one that no longer depends on the placement, and deals it out again."""

from collections.abc import Sequence

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.memory import Memory


def join(blocks: list[Block], parts: Sequence[Memory]) -> Memory:
    return {name: join_array(blocks, [part[name] for part in parts], name.split(".")[0]) for name in parts[0]}


def join_array(blocks: list[Block], parts: Sequence[np.ndarray], kind: str = "agent") -> np.ndarray:
    """One array (agent or entry, ..., trial) from every host's part of it."""
    if kind == "shared":
        return parts[0]
    rows = [block.entries if kind == "entry" else block.agents for block in blocks]
    count, trials = 1 + max(int(one.max()) for one in rows), max(block.trials.stop for block in blocks)
    whole = np.empty((count, *parts[0].shape[1:-1], trials), parts[0].dtype)
    for block, own, part in zip(blocks, rows, parts):
        whole[slice(None) if len(own) == count else own, ..., block.trials.start : block.trials.stop] = part
    return whole


def deal(block: Block, whole: Memory) -> Memory:
    """What one host needs of the whole."""

    def part(kind: str, values: np.ndarray) -> np.ndarray:
        if kind == "shared":
            return values
        rows = block.entries if kind == "entry" else block.heard if kind == "heard" else block.agents
        return values[rows, ..., block.trials.start : block.trials.stop]

    return {name: part(name.split(".")[0], values) for name, values in whole.items()}
