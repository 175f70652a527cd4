"""Numbers the channels and the matrices of a run."""

import itertools

import numpy as np
from scipy import sparse

from adaptnet.agents.block import Program
from adaptnet.agents.tracing.schedule import Channel
from adaptnet.experiment.problem import Problem


def numbered_matrices(problem: Problem) -> tuple[list[sparse.csc_array], np.ndarray]:
    """The distinct matrices in use, and which of them each channel uses in each phase."""
    used = [
        [phase[call.weights] for phase in problem.weights[label]]
        for label in problem.strategies
        for call in problem.exchanges(label)
    ]
    distinct = {id(matrix): matrix for phases in used for matrix in phases}
    number = {key: i for i, key in enumerate(distinct)}
    table = np.array([[number[id(matrix)] for matrix in phases] for phases in used], int)
    for matrix in distinct.values():
        matrix.sort_indices()  # the order of summing
    matrices = list(distinct.values()) or [sparse.eye_array(problem.agents, format="csc")]
    return matrices, table.reshape(len(used), len(problem.phases))


def pattern_numbers(matrices: list[sparse.csc_array]) -> list[int]:
    """For each matrix, the first that has the same links."""

    def are_alike(A: sparse.csc_array, B: sparse.csc_array) -> bool:
        return A is B or (np.array_equal(A.indptr, B.indptr) and np.array_equal(A.indices, B.indices))

    return [next(i for i, B in enumerate(matrices) if are_alike(A, B)) for A in matrices]


def programs_of(problem: Problem, agents: np.ndarray) -> list[Program]:
    numbers = itertools.count()
    programs = []
    for label, schedule in problem.schedules.items():
        channels = [Channel(call.weights, next(numbers)) for call in schedule.exchanges]
        mu, decay, _ = problem.setups[label]
        programs.append(
            Program(problem.recursions[label], problem.traces[label], schedule, channels, mu[agents], decay)
        )
    return programs
