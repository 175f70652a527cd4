"""Splits a problem into one block per host, and works out which rows each must send to which."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from adaptnet.agents.exchange import Route
from adaptnet.agents.host import Block
from adaptnet.agents.mixing import Mixing
from adaptnet.measurement import Plan
from adaptnet.problem import Problem


def split(problem: Problem, plan: Plan, hosts: int) -> list[Block]:
    owner = np.arange(problem.agents) * hosts // problem.agents
    members = [np.flatnonzero(owner == host) for host in range(hosts)]
    # Strategies that use the same matrix share one copy of it.
    distinct = {id(matrix): matrix for weights in problem.weights.values() for matrix in weights.values()}
    numbers = [
        {name: list(distinct).index(id(matrix)) for name, matrix in weights.items()}
        for weights in problem.weights.values()
    ]
    shares = [share_out(matrix, owner, members) for matrix in distinct.values() or [problem.A]]
    return [
        Block(
            seed=problem.experiment.seed,
            agents=agents,
            trials=range(problem.trials),
            mu=problem.mu[agents],
            cost=problem.cost.take(agents),
            strategies=list(problem.strategies.values()),
            matrices=numbers,
            mixing=stack([columns[host] for columns, _ in shares]),
            routes=[routes[host] for _, routes in shares],
            targets=plan.targets if plan.targets.shape[1] == 1 else plan.targets.take(agents, axis=1),
            steady_from=plan.steady_from,
        )
        for host, agents in enumerate(members)
    ]


def share_out(
    A: sparse.csc_array, owner: np.ndarray, members: list[np.ndarray]
) -> tuple[list[Mixing], list[Route]]:
    """Each host's columns of A, with senders renumbered as that host will hold them, and its route."""
    row = np.empty(len(owner), np.uint32)  # where an agent sits on its own host
    for agents in members:
        row[agents] = np.arange(len(agents))
    columns, sources = [], []
    wanted: list[dict[bytes, list[int]]] = [defaultdict(list) for _ in members]  # rows, and who wants them
    for host, agents in enumerate(members):
        mine = A[:, agents]
        mine.sort_indices()  # the order of summing
        heard = np.zeros(len(owner), bool)
        heard[mine.indices] = True
        foreign = np.flatnonzero(heard & (owner != host))
        foreign = foreign[np.argsort(owner[foreign], kind="stable")]
        place = row.copy()
        place[foreign] = len(agents) + np.arange(len(foreign))
        columns.append(Mixing(mine.indptr, place[mine.indices], mine.data))
        sources.append(np.unique(owner[foreign]).tolist())
        for peer in sources[-1]:
            wanted[peer][row[foreign[owner[foreign] == peer]].tobytes()].append(host)
    sends = [
        [(np.frombuffer(rows, np.uint32).astype(int), peers) for rows, peers in one.items()] for one in wanted
    ]
    return columns, [Route(*route) for route in zip(sends, sources)]


def stack(columns: list[Mixing]) -> Mixing:
    offsets = np.cumsum([0] + [len(one.weights) for one in columns])
    return Mixing(
        np.stack([one.starts.astype(int) + offset for one, offset in zip(columns, offsets)]),
        np.concatenate([one.senders for one in columns]),
        np.concatenate([one.weights for one in columns]),
    )
