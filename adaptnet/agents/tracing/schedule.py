"""What a strategy asks of its agent in a round, read from its trace.

Every round makes the same calls in the same order. So the messages can be planned, counted and timed
before the run, whatever the placement.
"""

import math
from typing import NamedTuple

from adaptnet.agents.tracing.trace import AGENTS, EXCHANGES, Trace, weights_of

MOST_EXCHANGES = 256  # each has its own random streams
SAME_EXCHANGES = "A step must make the same exchanges in every round. Take any local steps within one round."


class Call(NamedTuple):
    weights: str = ""  # the matrix of an exchange; empty for a gradient
    numbers: int = 0  # real numbers in a message
    bytes: int = 0  # what they take on the link
    width: int = 0  # its entries


class Schedule(NamedTuple):
    calls: list[Call]  # of one round, in order
    link_variables: frozenset[str] = frozenset()  # the entries of its state that have a row for each link
    link_arrays: frozenset[str] = frozenset()  # the matrices under which the step looks at single links
    samples: frozenset[int] = frozenset()  # of the round's data

    @property
    def exchanges(self) -> list[Call]:
        return [call for call in self.calls if call.weights]


class Channel(NamedTuple):
    """One exchange of a round, numbered among those of all the strategies."""

    weights: str
    number: int


def schedule_of(trace: Trace) -> Schedule:
    calls = []
    samples = {node.options[0] for node in trace.nodes if node.operation == "gradient"}
    for node in trace.nodes:
        if node.operation in EXCHANGES:
            weights, stated = node.options
            width = math.prod(map(int, node.shape[1:-1]))
            size = width * node.dtype.itemsize
            calls.append(
                Call(weights, size // 8, size * trace.precision // 8 if stated is None else stated, width)
            )
        elif node.operation == "gradient":
            calls.append(Call())
        elif node.operation == "data" and node.options[0] not in samples:  # it counts as a gradient
            samples.add(node.options[0])
            calls.append(Call())
    rows = {name: node.shape[0] for name, node in trace.results.items() if node.shape}
    all_rows = {*rows.values(), *(node.shape[0] for node in trace.nodes if node.shape)}
    return Schedule(
        calls,
        link_variables=frozenset(name for name in rows if rows[name] != AGENTS),
        link_arrays=frozenset(map(weights_of, all_rows - {AGENTS, 1})),
        samples=frozenset(samples),
    )


class Channels:
    """Numbers a step's exchanges as it makes them, and holds it to its schedule."""

    def __init__(self, planned: list[Channel]) -> None:
        self.planned = planned
        self.made = 0

    def next(self, weights: str) -> int:
        if self.made == len(self.planned) or self.planned[self.made].weights != weights:
            raise RuntimeError(SAME_EXCHANGES)
        self.made += 1
        return self.planned[self.made - 1].number

    def any_with(self, weights: str) -> int:
        return dict(self.planned)[weights]

    def end_round(self) -> None:
        if self.made != len(self.planned):
            raise RuntimeError(SAME_EXCHANGES)
        self.made = 0
