"""Splits a problem into one block per host, and works out which rows each must send to which."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.block import Block
from adaptnet.agents.links.mixing import Mixing
from adaptnet.agents.transport.exchange import Route
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.partition.channels import numbered_matrices, pattern_numbers, programs_of
from adaptnet.orchestrator.partition.cuts import partition, ranges
from adaptnet.orchestrator.partition.link_table import link_table

SMALL_LINKS = 20_000  # partitioning so few takes no time
SHORT_RUN_NUMBERS = 10_000  # per link: a run that sends fewer would not win back the time of partitioning


class Columns(NamedTuple):
    weights: sparse.csc_array  # some columns of a matrix
    rows: np.ndarray  # for each of their entries, where its host holds the sender's value
    foreign: np.ndarray  # the senders of the rows that it receives


def split(problem: Problem, plan: Plan, hosts: int) -> list[Block]:
    owner = owners(problem, plan, hosts)
    members = [np.flatnonzero(owner == host) for host in range(hosts)]
    distinct, matrices = numbered_matrices(problem)
    saves_entries = problem.links or any(one.link_variables for one in problem.schedules.values())
    # With a timeout agents are in different phases, so every frame holds all that any matrix needs.
    every = sum(map(_pattern, distinct[1:]), _pattern(distinct[0])) if problem.links.has_timeout else None
    shares = [share_out(matrix, matrix if every is None else every, owner, members) for matrix in distinct]

    patterns = pattern_numbers(distinct)

    def block(host: int, agents: np.ndarray) -> Block:
        columns = [one[host] for one, _ in shares]
        return Block(
            seed=problem.experiment.seed,
            agents=agents,
            trials=range(problem.trials),
            initial=problem.initial if len(problem.initial) == 1 else problem.initial[agents],
            cost=problem.cost.take(agents),
            programs=programs_of(problem, agents),
            mixing=stack(matrices, columns),
            routes=[routes[host] for _, routes in shares],
            patterns=patterns,
            impairments=link_table(problem, *ends(columns, agents), len(agents)) if problem.links else None,
            entries=entry_numbers(distinct, agents) if saves_entries else np.empty(0, int),
            targets=plan.targets if plan.targets.shape[1] == 1 else plan.targets.take(agents, axis=1),
            is_honest=problem.is_honest[agents],
            senders=None if every is None else np.r_[agents, columns[0].foreign],
        )

    return [block(host, agents) for host, agents in enumerate(members)]


def _pattern(A: sparse.csc_array) -> sparse.csc_array:
    return sparse.csc_array((np.ones(A.nnz), A.indices, A.indptr), A.shape)


def owners(problem: Problem, plan: Plan, hosts: int) -> np.ndarray:
    """Each agent's host."""
    links = problem.graph.links
    if (
        links.nnz > SMALL_LINKS
        and plan.recording.rounds * problem.trials * problem.cost.dim < SHORT_RUN_NUMBERS
    ):
        return ranges(problem.agents, hosts)
    return partition(links, hosts)


def share_out(
    A: sparse.csc_array, needed: sparse.csc_array, owner: np.ndarray, members: list[np.ndarray]
) -> tuple[list[Columns], list[Route]]:
    """Each host's columns of A, with senders numbered as it will hold them, and its route for the `needed` links."""
    row = np.empty(len(owner), np.uint32)  # where an agent sits on its own host
    for agents in members:
        row[agents] = np.arange(len(agents))
    columns, sources = [], []
    wanted: list[dict[bytes, list[int]]] = [defaultdict(list) for _ in members]  # rows, and who wants them
    for host, agents in enumerate(members):
        mine = A[:, agents]
        heard = np.zeros(len(owner), bool)
        heard[(mine if needed is A else needed[:, agents]).indices] = True
        foreign = np.flatnonzero(heard & (owner != host))
        foreign = foreign[np.argsort(owner[foreign], kind="stable")]
        place = row.copy()
        place[foreign] = len(agents) + np.arange(len(foreign))
        columns.append(Columns(mine, place[mine.indices], foreign))
        peers, counts = np.unique(owner[foreign], return_counts=True)
        sources.append(np.column_stack([peers, counts.cumsum() - counts, counts.cumsum()]))
        for peer in peers:
            wanted[peer][row[foreign[owner[foreign] == peer]].tobytes()].append(host)
    sends = [
        [(np.frombuffer(rows, np.uint32).astype(int), np.array(peers)) for rows, peers in one.items()]
        for one in wanted
    ]
    return columns, [Route(*route) for route in zip(sends, sources)]


def stack(matrices: np.ndarray, columns: list[Columns]) -> Mixing:
    offsets = np.cumsum([0] + [len(one.rows) for one in columns])
    return Mixing(
        matrices,
        np.stack([one.weights.indptr.astype(int) + offset for one, offset in zip(columns, offsets)]),
        np.concatenate([one.rows for one in columns]),
        np.concatenate([one.weights.data for one in columns]),
    )


def ends(columns: list[Columns], agents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The global ids of each entry's sender and receiver."""
    senders = [one.weights.indices for one in columns]
    receivers = [np.repeat(agents, np.diff(one.weights.indptr)) for one in columns]
    return np.concatenate(senders), np.concatenate(receivers)


def entry_numbers(matrices: list[sparse.csc_array], agents: np.ndarray) -> np.ndarray:
    """Where these agents' columns lie among the entries of all the matrices, laid end to end."""
    is_mine = np.zeros(matrices[0].shape[0], bool)
    is_mine[agents] = True
    return np.flatnonzero(np.concatenate([np.repeat(is_mine, np.diff(matrix.indptr)) for matrix in matrices]))
