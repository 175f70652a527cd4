"""What a model keeps beside its parameters, such as the statistics of batch normalisation."""

from dataclasses import dataclass

import numpy as np

from adaptnet.agents.strategies.protocol import Agent, Array, State
from adaptnet.agents.strategies.updates import Update

BUFFERS = "buffers.values"  # their name in a strategy's state


@dataclass(frozen=True)
class Buffers(Update):
    """As the state of the first update, they stay with their agent, and are held and saved like any other state."""

    name = "buffers"
    first: np.ndarray

    def init(self, w: Array) -> State:
        return dict(values=self.first[:, None] + np.zeros_like(w[:, :1]))

    def gradient(self, agent: Agent, w: Array, sample: int, values: Array) -> tuple[Array, State]:
        dim = w.shape[1]
        both = agent.gradient(np.concatenate([w, values], axis=1), sample)
        return both[:, :dim], dict(values=both[:, dim:])
