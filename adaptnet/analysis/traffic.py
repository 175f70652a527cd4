"""The messages that a strategy sends. They follow from its step and the network, never from the placement."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.experiment.measurement import Measurement
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.links import NEVER
from adaptnet.experiment.summary import TrafficTotals
from adaptnet.topology.links import LinkModel


class Traffic(NamedTuple):
    """In one trial, over the whole run, as matrices [sender, receiver]."""

    messages: sparse.csc_array
    bytes: sparse.csc_array
    delivered: sparse.csc_array


def traffic(problem: Problem, label: str, rounds: int, measurement: Measurement | None = None) -> Traffic:
    """Over imperfect links, as counted in the run if there was one, and otherwise as expected."""
    links = problem.links_of(label)
    phases = problem.weights[label]
    counts = measurement.counts.get(label) if measurement else None
    totals = [sparse.csc_array(problem.A.shape)] * 3
    for slot, call in enumerate(problem.exchanges(label)):
        for phase, weights in enumerate(phases):
            entries = weights[call.weights].tocoo()
            l, k = entries.row, entries.col
            expected = (
                _turns(rounds, stretch, phase, len(phases)) * chances
                for stretch, chances in _stretches(links, l, k)
            )
            sent, delivered = counts[slot][phase] if counts else sum(expected, np.zeros((2, len(l))))
            parts = sent, sent * links.size(l, k, call.numbers, call.bytes), delivered
            matrix = weights[call.weights]
            totals = [
                total + sparse.csc_array((part, matrix.indices, matrix.indptr), matrix.shape)
                for total, part in zip(totals, parts)
            ]
    return Traffic(*totals)


def bytes_sent(problem: Problem, label: str, rounds: np.ndarray) -> np.ndarray:
    """What one trial is expected to have sent by the end of each of these rounds, counted from 1."""
    links = problem.links_of(label)
    phases = problem.weights[label]
    total = np.zeros(len(rounds))
    for call in problem.exchanges(label):
        for phase, weights in enumerate(phases):
            l, k = weights[call.weights].tocoo().coords
            size = links.size(l, k, call.numbers, call.bytes)
            for stretch, (sent, _) in _stretches(links, l, k):
                total += _turns(rounds, stretch, phase, len(phases)) * np.sum(sent * size)
    return total


def _stretches(links: LinkModel, l: np.ndarray, k: np.ndarray) -> Iterator[tuple[range, np.ndarray]]:
    """The rounds from one change to the next, with each link's chances in them of (sending, delivering)."""
    changes = {0, NEVER, *(round for event in links.events for round in event[:2])}
    for start, stop in pairwise(sorted(changes)):
        chances = (l != k) * np.array([links.sending(l), links.arrival(l, k)])
        for event in links.events:
            if event.start <= start < event.stop:
                chances[:, event.silences(l, k)] = 0
                chances[1, event.absent[k]] = 0
        yield range(start, stop), chances


def _turns(rounds: Any, stretch: range, phase: int, period: int) -> Any:
    """How many of the first `rounds` rounds lie in this stretch and have this phase."""
    stop = np.clip(np.asarray(rounds, float), stretch.start, stretch.stop)
    return (phase - stretch.start) // period - (phase - stop) // period


def totals(found: Traffic) -> TrafficTotals:
    messages, size, delivered = (round(float(np.sum(matrix.data))) for matrix in found)
    return TrafficTotals(messages=messages, bytes=size, delivered=delivered)
