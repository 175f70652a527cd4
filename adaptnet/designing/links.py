"""Which links to add and, where links cost seconds or bytes, which to leave unused."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array, csgraph

from adaptnet.designing.weights import Free, Goal, Proposal, Reversible, optimised
from adaptnet.topology.spectrum import perron

PRUNED = 0.2  # the share of the links that one step leaves out
PATIENCE = 2  # steps that gain nothing


def links_in(A: np.ndarray) -> np.ndarray:
    return (A != 0) & ~np.eye(len(A), dtype=bool)


@dataclass(frozen=True)
class Search:
    goal: Goal
    perron: np.ndarray | None  # with a mean of one, if the weights must keep it
    is_directed: bool
    seconds: np.ndarray | None  # [l, k]: of one message, if they are what counts
    price: Callable[[np.ndarray], float]  # of a round with these weights
    iterations: int

    def on(self, links: np.ndarray, start: Proposal, effort: float = 1) -> Proposal:
        family = Free(links) if self.perron is None else Reversible(links, self.perron)
        return optimised(self.goal, family, start.A, start.mu, round(effort * self.iterations))

    def keeping_limit_of(self, start: Proposal) -> Search:
        """The rules that may be started from have the experiment's limit, but not always its Perron vector."""
        return (
            self if self.perron is None else replace(self, perron=len(start.A) * perron(csc_array(start.A)))
        )

    def cost(self, proposal: Proposal) -> float:
        return math.exp(proposal.value.value) * self.price(proposal.A)

    def pruned(self, start: Proposal) -> Proposal:
        """Without the slowest links or else the lightest, for as long as that pays."""
        best = current = start
        failures = 0
        while failures < PATIENCE and (fewer := self._fewer_links(current.A)) is not None:
            current = self.on(fewer, current, effort=0.25)
            failures = 0 if self.cost(current) < self.cost(best) else failures + 1
            best = best if failures else current
        return best if best is start else self.on(links_in(best.A), best, effort=0.5)

    def with_one_more(self, start: Proposal, taken: np.ndarray) -> Proposal | None:
        """Of the links that are not `taken`, the one whose first bit of weight gains most. None if it does not pay."""
        links = links_in(start.A)
        slope = start.value.by_weight if self.perron is None else start.value.by_weight / self.perron
        if self.perron is not None:
            gain = -(slope + slope.T)
        else:
            gain = np.maximum(-slope, 0) + (0 if self.is_directed else np.maximum(-slope.T, 0))
        is_open = ~(taken | links | np.eye(len(links), dtype=bool))
        if (
            self.seconds is not None
            and (is_quick := is_open & (self.seconds <= self.seconds[links].max())).any()
        ):
            is_open = is_quick
        if not is_open.any():
            return None
        l, k = np.unravel_index(np.where(is_open, gain, -np.inf).argmax(), gain.shape)
        A = start.A.copy()
        for sender, receiver in [(l, k)] if self.is_directed else [(l, k), (k, l)]:
            links[sender, receiver] = True
            A[sender, receiver] = 0.1
        more = self.on(links, start._replace(A=A), effort=0.3)
        return more if self.cost(more) < self.cost(start) else None

    def _fewer_links(self, A: np.ndarray) -> np.ndarray | None:
        """Both directions go together, and a spanning tree stays."""
        links = links_in(A)
        edges = np.triu(links & links.T)
        lightness = 1 / (A + A.T)[edges]
        slowness = 0 * lightness if self.seconds is None else np.maximum(self.seconds, self.seconds.T)[edges]
        rank = np.zeros(A.shape)
        rank[edges] = 1 + np.argsort(np.lexsort([lightness, slowness]))
        rank[csgraph.minimum_spanning_tree(rank).toarray() > 0] = 0
        if not (spare := np.count_nonzero(rank)):
            return None
        dropped = rank >= np.sort(rank[rank > 0])[-min(spare, math.ceil(PRUNED * edges.sum()))]
        return links & ~(dropped | dropped.T)
