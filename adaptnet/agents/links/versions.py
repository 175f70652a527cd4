"""The distinct messages that arrive over links which change what they carry.

A sender's links that treat its message alike share one version, which is then made once. Where no two are alike,
the versions are made for a few receivers at a time, so that they stay in the cache.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from adaptnet.agents.links.link_state import LinkTable
from adaptnet.agents.links.mixing import Mixing

BATCH_NUMBERS = 4096  # in the messages of a batch


class Versions(NamedTuple):
    starts: np.ndarray  # (matrix + 1,): its batches
    batches: np.ndarray  # (batch, 4): from this agent up to that one, its first version, and how many it has
    entries: np.ndarray  # (version,): one that has it
    of_entry: np.ndarray  # (entry,): counted from its batch's first

    @property
    def most(self) -> int:
        """In one batch."""
        return int(self.batches[:, 3].max(initial=0))


def versions_for(mixing: Mixing, table: LinkTable, length: int) -> Versions:
    """For messages of so many real numbers."""
    if len(table.noise) or len(table.is_lie):
        return _one_for_each_entry(mixing, max(1, BATCH_NUMBERS // length))
    if table.longest_delay or len(table.levels):
        return _shared(mixing, table)
    return Versions(np.zeros(2, int), np.empty((0, 4), int), np.empty(0, np.uint32), np.empty(0, np.uint32))


def _one_for_each_entry(mixing: Mixing, at_once: int) -> Versions:
    batches = []
    for starts in mixing.starts:
        firsts = np.flatnonzero(np.diff(starts[:-1] // at_once, prepend=-1))
        stops = np.r_[firsts[1:], len(starts) - 1]
        batches.append(np.column_stack([firsts, stops, starts[firsts], starts[stops] - starts[firsts]]))
    every = np.concatenate(batches)
    entries = np.arange(len(mixing.senders), dtype=np.uint32)
    of_entry = entries - np.repeat(every[:, 2], every[:, 3]).astype(np.uint32)
    return Versions(np.cumsum([0, *map(len, batches)]), every, entries, of_entry)


def _shared(mixing: Mixing, table: LinkTable) -> Versions:
    """Each matrix is one batch."""
    kinds = mixing.senders.astype(int)
    for setting in filter(len, (table.delay, table.levels)):
        values, which = np.unique(setting, return_inverse=True)
        kinds = kinds * len(values) + which
    entries, of_entry = [], []
    for first, stop in mixing.starts[:, [0, -1]]:
        _, examples, which = np.unique(kinds[first:stop], return_index=True, return_inverse=True)
        entries.append(first + examples)
        of_entry.append(which)
    agents = mixing.starts.shape[1] - 1
    batches = [
        (0, agents, first, stop - first) for first, stop in pairwise(np.cumsum([0, *map(len, entries)]))
    ]
    return Versions(
        np.arange(len(batches) + 1),
        np.array(batches),
        np.concatenate(entries).astype(np.uint32),
        np.concatenate(of_entry).astype(np.uint32),
    )
