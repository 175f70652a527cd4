"""The hosts' joined state as the named arrays of a checkpoint.

A strategy's variable is "AXIS.STRATEGY.NAME", such as "agent.0.w", and any other array is "AXIS.NAME".
"""

from collections import defaultdict

import numpy as np

from adaptnet.agents.state import LINK_AXES, Axis, HostState, SavedLinks, Variable

SUMMED_ERRORS = "agent.summed"


def arrays_of(state: HostState) -> dict[str, np.ndarray]:
    arrays = {SUMMED_ERRORS: state.summed_errors}
    for strategy, variables in enumerate(state.variables):
        for name, (axis, values) in variables.items():
            arrays[f"{axis.value}.{strategy}.{name}"] = values
    if state.links:
        for name, values in state.links._asdict().items():
            if values is not None:
                arrays[f"{LINK_AXES[name].value}.{name}"] = values
    return arrays


def state_of(arrays: dict[str, np.ndarray]) -> HostState:
    variables: dict[int, dict[str, Variable]] = defaultdict(dict)
    links = {}
    for key, values in arrays.items():
        match key.split(".", 2):
            case [axis, strategy, name]:
                variables[int(strategy)][name] = Variable(Axis(axis), values)
            case [_, name] if name in LINK_AXES:
                links[name] = values
    summed_errors = arrays.get(SUMMED_ERRORS, np.empty(0))  # format 1 has none, and is given them later
    return HostState(
        [variables[i] for i in sorted(variables)], summed_errors, SavedLinks(**links) if links else None
    )
