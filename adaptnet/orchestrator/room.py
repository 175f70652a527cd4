"""How much a run needs, and how much there is. What cannot fit is refused before it starts."""

import os
from pathlib import Path

import psutil

from adaptnet.errors import InputError
from adaptnet.measurement import PARTS, STRETCHES
from adaptnet.problem import Problem
from adaptnet.settings.experiment import Experiment

ACTOR_BYTES = 130 * 2**20  # a Ray worker with the kernels loaded
RAY_BYTES = 400 * 2**20
ENTRY_BYTES = 120  # of each weight: the graph, A, the hosts' copies, the theory's, and the results
SMALLER = "Use fewer trials, agents or strategies, or a smaller dim."
MOST_WORK = 10**15  # agents x dim x trials x rounds x strategies: about twelve days on two cores
WORK_PER_SECOND = 1e9


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """What the machine has free, or what a container's limit leaves if that is less."""
    free = int(psutil.virtual_memory().available)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # control groups, versions 2 and 1
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def needed_memory(problem: Problem, actors: int) -> int:
    number = problem.trials * problem.cost.dtype.itemsize
    iterate, calls = problem.agents * problem.cost.dim * number, problem.calls.values()
    channels = sum(len(problem.exchanges(label)) for label in problem.strategies)
    entries = sum(A.nnz for A in problem.phases)
    # Each strategy's state is held, gathered and stored. Data and values in between are shared.
    copies = (5 if actors else 4) * len(calls) + 2 * max(map(len, calls)) + getattr(problem.cost, "batch", 1)
    per_entry = 5 * problem.cost.dim * number * any(call.per_link for one in calls for call in one)
    if links := problem.links:  # gates and tallies, and messages that are late or altered
        per_entry += 45 * channels * problem.trials + 2 * number
        per_entry += problem.cost.dim * number * bool(links.delay or links.noise_variance or links.bits)
        copies += 3 * channels * (links.longest_delay + bool(links.delay))
    sums = 2 * len(calls) * 8 * (PARTS * problem.agents + STRETCHES * problem.trials)
    processes = RAY_BYTES + actors * ACTOR_BYTES if actors else 0
    return copies * iterate + entries * (ENTRY_BYTES + per_entry) + sums + processes


def require_room_for_minimisers(problem: Problem) -> None:
    """A prediction holds no trials, but still a few vectors for each agent."""
    vectors = problem.agents * (4 + 3 * len(problem.strategies))
    needed = vectors * problem.cost.dim * problem.cost.dtype.itemsize
    require_memory(needed, free_memory(), "Use fewer agents or strategies, or a smaller dim.")


def require_memory(needed: int, free: int, mend: str) -> None:
    if needed > free:
        raise InputError(
            f"This needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:.1f} GiB is free. {mend}"
        )


def require_feasible(experiment: Experiment) -> None:
    """From the settings alone, since even the graph of a hopeless run may take a minute to make."""
    agents, dim = experiment.network.agents or 1, getattr(experiment.cost, "dim", None) or 1
    numbers = agents * dim * experiment.trials * len(experiment.strategies)
    require_memory(8 * 8 * numbers, free_memory(), SMALLER)
    require_work(numbers * (1 if experiment.rounds == "auto" else experiment.rounds))


def require_work(work: int) -> None:
    if work > MOST_WORK:
        days = work / WORK_PER_SECOND / 86400
        raise InputError(
            f"agents x dim x trials x rounds x strategies is {work:.1e}, about {days:,.0f} days on two "
            f"cores, and the limit is {MOST_WORK:.0e}. Lower one of them."
        )
