"""Refuses what cannot run when each agent goes at its own pace."""

from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.tracing.schedule import schedule_of
from adaptnet.agents.tracing.trace import Trace
from adaptnet.errors import InputError
from adaptnet.experiment.settings.clock import Speeds
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import LinkModel

SHORTEST = 1e-9  # seconds: the schedule counts in these, so that times which should tie do


def require_own_pace(speeds: Speeds, links: LinkModel, cost: AgentCosts, graph: Graph) -> None:
    if speeds.compute.min() < SHORTEST:
        raise InputError(
            f"With clock.timeout, agent {graph.name_of(int(speeds.compute.argmin()))} could take steps of zero seconds "
            "without end, and time would stand still. Set clock.compute to a nanosecond or more."
        )
    if links.delay:
        raise InputError(
            "links.delay counts rounds, which agents with clock.timeout do not share. Use clock.latency."
        )
    if links.gossip:
        raise InputError(
            'The rule "gossip" opens one pair in each round, which agents with clock.timeout do not share. '
            "Use another rule."
        )
    if why := cost.cannot_give("own pace"):
        raise InputError(f"With clock.timeout each agent draws its data at its own pace, but {why}.")


def require_own_steps(label: str, trace: Trace, phases: int) -> None:
    schedule = schedule_of(trace)
    if len(schedule.exchanges) == len(schedule.calls):
        raise InputError(
            f"{label} takes no gradient, so with clock.timeout its steps could take zero seconds."
        )
    if shared := [name for name, node in trace.results.items() if node.shape[:1] in ((), (1,))]:
        raise InputError(
            f"{label} keeps one {shared[0]} for all agents, but with clock.timeout each takes its own steps. "
            "Make it an array like w, or count with agent.round."
        )
    if schedule.link_arrays and phases > 1:
        raise InputError(
            f"{label} looks at single links, which with clock.timeout needs a fixed network. This one varies."
        )
