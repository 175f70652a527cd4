"""The messages that a strategy sends. They follow from its step and the network, never from the placement."""

import numpy as np

from adaptnet.problem import Problem


def expected_traffic(problem: Problem, label: str, rounds: int) -> dict[str, float]:
    """Messages and their bytes, sent in one trial."""
    links, phases, totals = problem.links_of(label), problem.weights[label], np.zeros(2)
    for call in problem.exchanges(label):
        for phase, weights in enumerate(phases):
            entries = weights[call.weights].tocoo()
            l, k = entries.row, entries.col
            sent = (l != k) * links.sending(l) * len(range(phase, rounds, len(phases)))
            totals += sent.sum(), (sent * links.size(l, k, call.numbers, call.bytes)).sum()
    return {"messages": round(totals[0]), "bytes": round(totals[1])}
