"""Numbers the places at which messages are used: one for each exchange, receiver and entry of its column."""

from typing import NamedTuple

import numpy as np

from adaptnet.experiment.problem import Problem


class Inlets(NamedTuple):
    """Where the weights cycle, an agent has as many as it needs in any phase. A spare one is a link to itself."""

    starts: np.ndarray  # (exchange, agent + 1)
    receiver: np.ndarray  # (inlet,)
    sender: np.ndarray  # (phase, inlet), like the next
    weight: np.ndarray


def inlets_of(problem: Problem, label: str) -> Inlets:
    phases = problem.weights[label]
    exchanges = [[phase[call.weights] for phase in phases] for call in problem.exchanges(label)]
    counts = np.array([np.max([np.diff(A.indptr) for A in matrices], axis=0) for matrices in exchanges], int)
    counts = counts.reshape(-1, problem.agents)
    ends = counts.cumsum().reshape(counts.shape)
    starts = np.column_stack([ends - counts, ends[:, -1]])
    receiver = np.tile(np.arange(problem.agents), len(counts)).repeat(counts.ravel())
    sender = np.tile(receiver, (len(phases), 1))
    weight = np.zeros(sender.shape)
    for firsts, matrices in zip(starts, exchanges):
        for phase, A in enumerate(matrices):
            A.sort_indices()  # the order of summing
            inlet = np.arange(A.nnz) + np.repeat(firsts[:-1] - A.indptr[:-1], np.diff(A.indptr))
            sender[phase, inlet] = A.indices
            weight[phase, inlet] = A.data
    return Inlets(starts, receiver, sender, weight)
