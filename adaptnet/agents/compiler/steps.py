"""Puts the steps of several strategies on one tape, so that their messages can share frames."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.block import Bundle
from adaptnet.agents.compiler import tape
from adaptnet.agents.compiler.lowering import NO_ROWS, Lowering
from adaptnet.agents.compiler.passes import View
from adaptnet.agents.environment import Environment
from adaptnet.agents.kernels.vectors import aligned


class Inbox(NamedTuple):
    """Where the rows of one bundle arrive."""

    channel: int  # any of the bundle's
    rows: np.ndarray


class Steps:
    def __init__(self, environment: Environment, round: View, predicts: bool) -> None:
        self.tape = tape.Tape()
        self.environment = environment
        self.round = round
        self.predicts = predicts
        self.lowerings: dict[int, Lowering] = {}  # by strategy
        self.inboxes: list[Inbox] = []  # an EXCHANGE names one

    def add(self, strategies: list[int]) -> None:
        """Each runs up to its first exchange, then each up to its second, and so on."""
        block = self.environment.block
        lowerings = {
            i: Lowering(self.tape, self.environment, self.round, block.programs[i]) for i in strategies
        }
        if self.predicts:
            for i, lowering in lowerings.items():
                self.tape.add(tape.PREDICT, i, lowering.states["w"].buffer)
        running = {lowering: lowering.stages(i) for i, lowering in lowerings.items()}
        for stage in [*block.stages, []]:
            paused = {lowering: pause for lowering, rest in running.items() if (pause := next(rest, None))}
            messages = dict(paused.values())
            received: dict[int, View] = {}
            for bundle in stage:
                received |= self._exchange(bundle, messages)
            for lowering, (channel, _) in paused.items():
                lowering.received = received.get(channel, NO_ROWS)
        self.tape.draw(0)  # for the next strategy
        before = [buffer for lowering in lowerings.values() for buffer in lowering.before]
        after = [buffer for lowering in lowerings.values() for buffer in lowering.after]
        self.tape.end_step(before, after)
        for i, lowering in lowerings.items():
            self.tape.write(tape.RECORD, i, [lowering.homes["w"]])
        self.lowerings |= lowerings

    def _exchange(self, bundle: Bundle, messages: dict[int, View]) -> dict[int, View]:
        """The messages travel side by side, a row for each agent. Gives the rows that each channel receives."""
        channels = [channel for channel in bundle.channels if channel in messages]
        if not channels or not self.environment.exchange:
            return {}
        agents = self.environment.shape[0]
        parts = [
            View.of_all(messages[channel].buffer, (agents, messages[channel].width, 1))
            for channel in channels
        ]
        shape = agents, sum(part.width for part in parts), 1
        sent = parts[0] if len(parts) == 1 else self.tape.concatenate(parts, 1, shape)
        rows = max(route.rows for route in self.environment.routes[channels[0]])
        memory = aligned((rows, sent.width), float)
        self.tape.add(tape.EXCHANGE, len(self.inboxes), sent.buffer)
        self.inboxes.append(Inbox(channels[0], memory))
        if not rows:
            return {}
        received = View.of_array(memory)
        starts = np.cumsum([0] + [part.width for part in parts]).tolist()
        return {
            channel: received.part(1, start, part.width)
            for channel, start, part in zip(channels, starts, parts)
        }
