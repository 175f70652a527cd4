"""Looks up the link model for the entries and the agents of one host."""

import numpy as np

from adaptnet.agents.impaired import CERTAIN, LinkTable
from adaptnet.agents.memory import Memory
from adaptnet.measurement import Counts
from adaptnet.orchestrator.wiring import wiring
from adaptnet.problem import Problem


def link_table(problem: Problem, agents: np.ndarray, l: np.ndarray, k: np.ndarray) -> LinkTable:
    """For entries that take from senders l to receivers k."""
    links = problem.links
    drop, burst, bits = links.drop.at(l, k), links.burst.at(l, k), links.bits.at(l, k)
    present = np.ones(problem.agents) if links.participation is None else links.participation
    exempt = [strategy.is_reference for strategy in problem.strategies.values()]
    exchanges = [len(problem.exchanges(label)) for label in problem.strategies]
    slots = [-1 if free else slot for free, count in zip(exempt, exchanges) for slot in range(count)]
    return LinkTable(
        sender=l.astype(int),
        drop=threshold(drop),
        # A run of losses ends when the link draws anew, and comes up.
        renewal=threshold(1 / np.maximum(burst * (1 - drop), 1)),
        failure=threshold(links.failure.at(l, k)),
        sender_present=threshold(present[l]),
        noise=np.sqrt(links.noise_variance.at(l, k) / (problem.cost.dtype.itemsize // 8)),
        delay=links.delay.at(l, k).astype(int),
        levels=np.where(bits > 0, 2 ** (bits - 1) - 1, 0),
        pair=links.gossip.at(l, k).astype(int) - 1,
        pairs=int(links.gossip.values.max(initial=0)),
        agent=agents.astype(int),
        present=threshold(present[agents]),
        events=np.array([(event.start, event.stop) for event in links.events], int).reshape(-1, 2),
        cut=np.array([(event.cut.at(l, k) > 0) | event.absent[l] for event in links.events], bool).reshape(
            -1, len(l)
        ),
        absent=np.array([event.absent[agents] for event in links.events], bool).reshape(-1, len(agents)),
        slot=np.array(slots, int),
        exempt=np.array(exempt),
        longest_delay=links.longest_delay,
    )


def threshold(chance: np.ndarray) -> np.ndarray:
    return np.rint(chance * CERTAIN).astype(int)


def message_counts(problem: Problem, memory: Memory) -> Counts:
    """From the hosts' tallies, which run over every channel and the entries of every matrix."""
    if "entry.sent" not in memory:
        return {}
    matrices, table = wiring(problem)
    starts = np.cumsum([0] + [matrix.nnz for matrix in matrices])
    tallies = np.array([memory["entry.sent"].mean(-1), memory["entry.delivered"].mean(-1)])
    # Phases that share a matrix share its tally.
    by_channel = iter(
        [tallies[:, starts[j] : starts[j + 1], channel] / (phases == j).sum() for j in phases]
        for channel, phases in enumerate(table)
    )
    counts = {label: [next(by_channel) for _ in problem.exchanges(label)] for label in problem.strategies}
    return {label: one for label, one in counts.items() if problem.links_of(label)}
