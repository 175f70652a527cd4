"""The messages that a strategy sends. They follow from its step and the network, never from the placement."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.experiment.activity import Activity
from adaptnet.experiment.measurement import Counts
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.clock import ring_of
from adaptnet.experiment.settings.links import NEVER
from adaptnet.experiment.summary import TrafficTotals
from adaptnet.topology.links import LinkModel

PIECE = 20_000  # receivers


class Traffic(NamedTuple):
    """In one trial, over the whole run, as matrices [sender, receiver]."""

    messages: sparse.csc_array
    bytes: sparse.csc_array
    delivered: sparse.csc_array


def traffic(
    problem: Problem, label: str, rounds: int, activity: Activity | None, counts: Counts | None = None
) -> Traffic:
    """As a schedule or a run has counted it, and otherwise as expected."""
    if activity:
        found = Traffic(activity.messages, activity.bytes, activity.delivered)
    else:
        found = _in_step(problem, label, rounds, (counts or {}).get(label))
    return _around_the_ring(found, problem.agents) if problem.strategies[label].is_all_reduce else found


def _around_the_ring(through_a_centre: Traffic, agents: int) -> Traffic:
    """The same bytes, in N times as many messages."""
    ring = sparse.csc_array((np.ones(agents), ring_of(agents)), shape=(agents, agents))
    messages, size, delivered = (matrix.sum() for matrix in through_a_centre)
    return Traffic(messages * ring, size / agents * ring, delivered * ring)


def _in_step(problem: Problem, label: str, rounds: int, counts: list[list[np.ndarray]] | None) -> Traffic:
    links = problem.links_of(label)
    phases = problem.weights[label]
    totals: list[sparse.csc_array] = []
    for slot, call in enumerate(problem.exchanges(label)):
        for phase, weights in enumerate(phases):
            matrix = weights[call.weights]
            messages, size, delivered = parts = np.zeros((3, matrix.nnz))
            for some, l, k in _pieces(matrix):
                if counts:
                    messages[some], delivered[some] = counts[slot][phase][:, some]
                for stretch, chances in () if counts else _stretches(links, l, k):
                    parts[::2, some] += _turns(rounds, stretch, phase, len(phases)) * chances
                size[some] = messages[some] * links.size(l, k, call.numbers, call.bytes)
            found = [
                sparse.csc_array((part, matrix.indices, matrix.indptr), matrix.shape)
                for part in (messages, size, delivered)
            ]
            totals = [total + more for total, more in zip(totals, found)] or found
    return Traffic(*totals or [sparse.csc_array(problem.A.shape)] * 3)


def _pieces(matrix: sparse.csc_array) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Its entries, with their senders and receivers, in pieces that need little memory."""
    for first in range(0, matrix.shape[1], PIECE):
        starts = matrix.indptr[first : first + PIECE + 1]
        some = slice(starts[0], starts[-1])
        yield some, matrix.indices[some], first + np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def bytes_sent(
    problem: Problem, label: str, rounds: np.ndarray, activity: Activity | None = None
) -> np.ndarray:
    """What one trial is expected to have sent by the end of each of these rounds, counted from 1."""
    if activity:
        return activity.bytes_by(rounds)
    links = problem.links_of(label)
    phases = problem.weights[label]
    total = np.zeros(len(rounds))
    for call in problem.exchanges(label):
        for phase, weights in enumerate(phases):
            for _, l, k in _pieces(weights[call.weights]):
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
