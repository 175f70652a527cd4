"""Whether a traced step is linear in its state and its gradients, and the same in every round."""

import numpy as np

from adaptnet.agents.tracing.trace import Node, Trace

DRAWS = ("gradient", "data")
CHANGING = {
    "round": "changes with the round",
    "data": "works on the rows u and d",
    "uniform": "draws random numbers",
    "normal": "draws random numbers",
}
OPERATORS = {  # a step's author wrote a sign for these, and would not know them by NumPy's names
    "multiply": "multiplies two values that both depend on the state or the data",
    "divide": "divides by a value that depends on the state or the data",
    "power": "raises the state or the data to a power",
}
LINEAR = {
    *(np.add, np.subtract, np.negative, np.positive, np.conjugate),
    *("real", "imag", "cast", "take", "concatenate", "broadcast", "cumsum", "item"),
    *("gradient", "combine", "neighbours", "to_links", "sum_links"),
}


def nonlinearity(trace: Trace) -> str | None:
    """The first operation that is not, in words that complete "The step ...". None if the trace shows none."""
    nonlinear = set(nonlinear_nodes(trace))
    for node in trace.nodes:
        if node.operation in CHANGING:
            return CHANGING[node.operation]
        if node in nonlinear:
            return f"is not linear: it {_in_words(node)}"
    return None


def _in_words(node: Node) -> str:
    operation = node.options[0] if node.operation == "reduce" else node.operation
    name = getattr(operation, "__name__", operation)
    return OPERATORS.get(name, f"calls {name}")


def varying_nodes(trace: Trace) -> set[Node]:
    """Those that depend on the state or on the data."""
    varying: set[Node] = set()
    for node in trace.nodes:
        is_reached = not (varying.isdisjoint(node.operands) or tells_arrival(node))
        if is_reached or node.operation in ("state", *DRAWS):
            varying.add(node)
    return varying


def nonlinear_nodes(trace: Trace) -> list[Node]:
    varying = varying_nodes(trace)
    flags = {node: [operand in varying for operand in node.operands] for node in trace.nodes}
    return [node for node, varies in flags.items() if any(varies) and not _is_linear(node, varies)]


def tells_arrival(node: Node) -> bool:
    """Whether it is the second array that `agent.neighbours` gives."""
    return node.operation == "item" and node.operands[0].operation == "neighbours" and node.options == (1,)


def _is_linear(node: Node, varies: list[bool]) -> bool:
    match node.operation:
        case np.multiply:
            return not all(varies)
        case np.divide:
            return not varies[1]
        case "where":
            return not varies[0]
        case "reduce":
            return node.options[0] is np.add
    return node.operation in LINEAR
