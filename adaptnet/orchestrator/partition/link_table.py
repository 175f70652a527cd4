"""Looks up the link model for the entries and the agents of one host."""

import numpy as np

from adaptnet.agents.links.distortion import ATTACKS
from adaptnet.agents.links.link_state import CERTAIN, LinkTable
from adaptnet.agents.state import SavedLinks
from adaptnet.experiment.measurement import Counts
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.partition.channels import numbered_matrices


def link_table(problem: Problem, l: np.ndarray, k: np.ndarray, agents: int) -> LinkTable:
    """For the entries of a host with this many agents, which take from senders l to receivers k."""
    links = problem.links
    drop = links.drop.at(l, k)
    present = np.ones(problem.agents) if links.participation is None else links.participation
    heard = np.unique(l if present.min() < 1 else l[:0])
    exempt = [not problem.links_of(label) for label in problem.strategies]
    exchanges = [len(problem.exchanges(label)) for label in problem.strategies]
    slots = [-1 if free else slot for free, count in zip(exempt, exchanges) for slot in range(count)]
    pairs = [problem.links_of(label).gossip.values.max(initial=0) for label in problem.strategies]
    silenced = [event.silences(l, k) for event in links.events]

    def only_if(is_on: object, values: np.ndarray) -> np.ndarray:
        return values if is_on else values[:0].copy()

    return LinkTable(
        sender=l.astype(np.uint32),
        receiver=k.astype(np.uint32),
        drop=only_if(links.drop, threshold(drop)),
        renewal=only_if(links.burst, threshold(links.renewal(l, k))),
        survival=only_if(links.failure, CERTAIN - threshold(links.failure.at(l, k))),
        ends=np.array(np.sort([only_if(links.failure, l), only_if(links.failure, k)], axis=0), np.uint32),
        heard=heard.astype(np.uint32),
        presence=threshold(present[heard]),
        places=np.searchsorted(heard, [only_if(len(heard), l), only_if(len(heard), k)]).astype(np.uint32),
        noise=only_if(
            links.noise_variance, np.sqrt(links.noise_variance.at(l, k) * 8 / problem.cost.dtype.itemsize)
        ),
        delay=only_if(links.delay, links.delay.at(l, k).astype(int)),
        levels=only_if(links.bits, links.levels(l, k)),
        is_lie=only_if(links.attack, ~problem.is_honest[l] & (l != k)),
        pair=only_if(links.gossip, links.gossip.at(l, k).astype(int) - 1),
        pairs=np.repeat(pairs, exchanges).astype(int),
        events=np.array([(event.start, event.stop) for event in links.events], int).reshape(-1, 2),
        silenced=np.array(silenced, bool).reshape(-1, len(l)),
        deafened=np.array([event.absent[k] for event in links.events], bool).reshape(-1, len(l)),
        own_entry=np.flatnonzero(l == k).reshape(-1, agents),
        slot=np.array(slots, int),
        exempt=np.array(exempt),
        longest_delay=links.longest_delay,
        attack=ATTACKS.index(links.attack.kind) if links.attack else 0,
        attack_size=float(links.attack.size) if links.attack else 0.0,
    )


def threshold(chance: np.ndarray) -> np.ndarray:
    return np.rint(chance * CERTAIN).astype(int)


def message_counts(problem: Problem, links: SavedLinks | None) -> Counts:
    """From the hosts' tallies, which run over every channel and the entries of every matrix."""
    if not links or links.sent is None or links.delivered is None:
        return {}
    matrices, table = numbered_matrices(problem)
    starts = np.cumsum([0] + [matrix.nnz for matrix in matrices])
    is_link = np.concatenate([np.not_equal(*A.tocoo().coords) for A in matrices])
    tallies = np.array([links.sent.mean(-1), links.delivered.mean(-1)]) * is_link[:, None]
    # Phases that share a matrix share its tally.
    by_channel = iter(
        [tallies[:, starts[j] : starts[j + 1], channel] / (phases == j).sum() for j in phases]
        for channel, phases in enumerate(table)
    )
    counts = {label: [next(by_channel) for _ in problem.exchanges(label)] for label in problem.strategies}
    return {label: one for label, one in counts.items() if problem.links_of(label)}
