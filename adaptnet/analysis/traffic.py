"""The messages that a strategy sends. They follow from its step and the network, never from the placement."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.measurement import Measurement
from adaptnet.problem import Problem


class Traffic(NamedTuple):
    """In one trial, over the whole run, as matrices [sender, receiver]."""

    messages: sparse.csc_array
    bytes: sparse.csc_array
    delivered: sparse.csc_array


def traffic(problem: Problem, label: str, rounds: int, measurement: Measurement | None = None) -> Traffic:
    """Over imperfect links, as counted in the run if there was one, and otherwise as expected."""
    links, phases = problem.links_of(label), problem.weights[label]
    counts = measurement.counts.get(label) if measurement else None
    totals = [sparse.csc_array(problem.A.shape)] * 3
    for slot, call in enumerate(problem.exchanges(label)):
        for phase, weights in enumerate(phases):
            entries = weights[call.weights].tocoo()
            l, k = entries.row, entries.col
            uses = (l != k) * len(range(phase, rounds, len(phases)))
            sent, delivered = (
                counts[slot][phase] if counts else (uses * links.sending(l), uses * links.arrival(l, k))
            )
            parts = sent, sent * links.size(l, k, call.numbers, call.bytes), delivered
            matrix = weights[call.weights]
            totals = [
                total + sparse.csc_array((part, matrix.indices, matrix.indptr), matrix.shape)
                for total, part in zip(totals, parts)
            ]
    return Traffic(*totals)


def totals(found: Traffic) -> dict[str, int]:
    return {name: round(float(np.sum(matrix.data))) for name, matrix in found._asdict().items()}
