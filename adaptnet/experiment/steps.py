"""Traces each strategy's step, and refuses one that the cost cannot serve."""

from adaptnet.agents.checks import require_pure
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.strategies.base_agent import Decay
from adaptnet.agents.strategies.buffers import Buffers
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.schedule import MOST_EXCHANGES, schedule_of
from adaptnet.agents.tracing.trace import Trace
from adaptnet.agents.tracing.tracer import trace_of
from adaptnet.errors import InputError
from adaptnet.experiment.settings.strategies import is_built_in


def checked_trace(
    label: str, recursion: Recursion, cost: AgentCosts, agents: int, decay: Decay | None, own_pace: bool
) -> Trace:
    for update in recursion.updates:
        if update.needs_error and (why := cost.cannot_give("errors")):
            raise InputError(
                f"{label} has the update {update.name}, which needs the error d - u w, but {why}."
            )
        if cost.dim > update.most_parameters:
            raise InputError(
                f"{label} has the update {update.name}, whose limit on dim is {update.most_parameters:,}, and the "
                f"cost has {cost.dim:,}. Use fewer parameters, or another update."
            )
    if not is_built_in(recursion.strategy):
        require_pure(recursion.strategy, agents, cost.dim, cost.dtype)
    trace = trace_of(recursion, agents, cost.dim, cost.dtype, decay, own_pace, cost.precision)
    schedule = schedule_of(trace)
    if trace.uses("data") and (why := cost.cannot_give("rows")):
        raise InputError(f"{label} calls agent.data, which gives one row and its target, but {why}.")
    if schedule.samples - {0} and (why := cost.cannot_give("samples")):
        raise InputError(f"{label} takes further samples in each round, but {why}.")
    if len(schedule.exchanges) > MOST_EXCHANGES:
        raise InputError(f"{label} makes over {MOST_EXCHANGES} exchanges in a round. Make fewer.")
    if unused := schedule.link_arrays - {call.weights for call in schedule.exchanges}:
        raise InputError(
            f"{label} looks at the links of {min(unused)!r}, but sends nothing over them. Send, too."
        )
    if recursion.combiner or any(not isinstance(update, Buffers) for update in recursion.updates):
        _require_effect(
            label, recursion, trace_of(Recursion(recursion.strategy), agents, cost.dim, cost.dtype)
        )
    return trace


def _require_effect(label: str, recursion: Recursion, plain: Trace) -> None:
    for part, call in [
        (recursion.combiner, "combine"),
        *((update, "gradient") for update in recursion.updates),
    ]:
        if part and not plain.uses(call):
            raise InputError(
                f"{label} has {part.name}, which changes agent.{call}, but it never calls that. Remove it."
            )
