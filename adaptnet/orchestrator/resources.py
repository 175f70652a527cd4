"""How much memory and work a run needs. What cannot fit is refused before it starts."""

import math

from adaptnet.agents.tracing.trace import AGENTS, Node
from adaptnet.errors import InputError
from adaptnet.experiment.plan import PARTS, STRETCHES
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.machine import free_memory

ACTOR_BYTES = 130 * 2**20  # a Ray worker with the kernels loaded
RAY_BYTES = 400 * 2**20
ENTRY_BYTES = 50  # of each weight: the graph, A and the hosts' copies
RESULT_BYTES = 70  # and in the results, which take the hosts' place
SLOTS = 4  # for the messages of each agent, with a timeout
MESSAGE_BYTES = 200  # in the scheduler
SMALLER = "Use fewer trials, agents or strategies, or a smaller dim."
MOST_WORK = 10**15  # agents x dim x trials x rounds x strategies: about twelve days on two cores
WORK_PER_SECOND = 1e9


def needed_memory(problem: Problem, actors: int) -> int:
    number = problem.trials * problem.cost.dtype.itemsize
    iterate = problem.agents * problem.cost.dim * number
    schedules = problem.schedules.values()
    channels = sum(len(schedule.exchanges) for schedule in schedules)
    entries = sum(A.nnz for A in problem.phases)
    # Each strategy's state is held, gathered and stored. Data and values in between are shared.
    longest = max(len(schedule.calls) for schedule in schedules)
    traces = problem.traces.values()
    states = sum(
        _entries(node) for trace in traces for node in trace.results.values() if AGENTS in node.shape
    )
    widest = max(_entries(node) for trace in traces for node in (*trace.nodes, *trace.results.values()))
    widest = max(widest, problem.cost.dim)
    held = ((5 if actors else 4) * states + (2 * longest + 2) * widest) / problem.cost.dim
    features = len(problem.dataset.names) if problem.dataset else problem.cost.dim
    copies = math.ceil(held + problem.cost.batch * features / problem.cost.dim)
    per_entry = 0
    if any(schedule.link_arrays for schedule in schedules):
        of_links = (
            node for trace in traces for node in trace.nodes if node.shape[:1] not in ((), (1,), (AGENTS,))
        )
        per_entry += 5 * max(map(_entries, of_links), default=problem.cost.dim) * number
    if problem.links.has_timeout:  # the kept messages, with their copy in a snapshot, and the schedule
        copies += 2 * (SLOTS + on_the_way(problem)) * channels
        per_entry += channels * (MESSAGE_BYTES + 4 * problem.trials)
    elif links := problem.links:  # link states and tallies, and messages that are late or rounded
        per_entry += 45 * channels * problem.trials + 2 * number
        if links.delay or links.bits:
            per_entry += problem.cost.dim * number
        if links.delay:
            copies += 3 * channels * (links.longest_delay + 1)
    sums = 2 * len(schedules) * 8 * (PARTS * problem.agents + STRETCHES * problem.trials)
    processes = RAY_BYTES + actors * (ACTOR_BYTES + problem.cost.process_bytes) if actors else 0
    running = copies * iterate + entries * per_entry + processes
    results = 2 * len(schedules) * iterate + entries * RESULT_BYTES
    return entries * ENTRY_BYTES + sums + max(running, results)


def on_the_way(problem: Problem) -> int:
    """How many rounds the longest latency lasts."""
    assert problem.speeds and problem.round_seconds
    latency = problem.speeds.latency
    return int(
        min(max(latency.default, latency.values.max(initial=0)) / problem.round_seconds, problem.horizon)
    )


def _entries(node: Node) -> int:
    """For one agent or link, in one trial."""
    return math.prod(map(int, node.shape[1:-1]))


def require_memory_for_minimisers(problem: Problem) -> None:
    """A prediction holds no trials, but still a few vectors for each agent."""
    vectors = problem.agents * (4 + 3 * len(problem.strategies))
    needed = vectors * problem.cost.dim * problem.cost.dtype.itemsize
    require_memory(needed, free_memory(), "Use fewer agents or strategies, or a smaller dim.")


def require_memory(needed: int, free: int, mend: str) -> None:
    if needed > free:
        raise out_of_memory(needed, free, mend)


def out_of_memory(needed: int, free: int, mend: str) -> InputError:
    return InputError(
        f"This needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:.1f} GiB is free. {mend}"
    )


def require_feasible(experiment: Experiment) -> None:
    """From the settings alone, since even the graph of a hopeless run may take a minute to make."""
    agents = experiment.network.agents or 1
    dim = getattr(experiment.cost, "dim", None) or 1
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
