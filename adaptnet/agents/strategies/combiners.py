"""Robust combiners. Each changes what `agent.combine` does, so it serves any strategy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt

from adaptnet.agents.strategies.protocol import Agent, Array
from adaptnet.errors import require


class Combiner(ABC):
    """A subclass is a frozen dataclass of its options."""

    name: ClassVar[str]

    @abstractmethod
    def combine(self, agent: Agent, x: Array, weights: str, bytes: int | None) -> Array:
        """From x (agent, entry, trial)."""


def heard(agent: Agent, x: Array, weights: str, bytes: int | None) -> Array:
    """The agent's own value and its neighbours', with NaN for each that did not arrive."""
    values, arrived = agent.neighbours(x, weights, bytes)
    return values * np.where(arrived, 1.0, np.nan)


@dataclass(frozen=True)
class Median(Combiner):
    """Entry by entry, over the agent and the neighbours that it hears. The weights play no part."""

    name = "median"

    def combine(self, agent: Agent, x: Array, weights: str, bytes: int | None) -> Array:
        return agent.median(heard(agent, x, weights, bytes), weights)


@dataclass(frozen=True)
class TrimmedMean(Combiner):
    """Likewise the mean, without the `trim` least and greatest values: a number or, below 0.5, a share."""

    name = "trimmed-mean"
    trim: float = 1

    def __post_init__(self) -> None:
        is_valid = 0 <= self.trim < 0.5 or (self.trim >= 1 and self.trim % 1 == 0)
        require(is_valid, "trimmed-mean.trim", self.trim, "Give a whole number, or a share below 0.5.")

    def combine(self, agent: Agent, x: Array, weights: str, bytes: int | None) -> Array:
        return agent.trimmed_mean(heard(agent, x, weights, bytes), self.trim, weights)


@dataclass(frozen=True)
class Clipped(Combiner):
    """Each neighbour's value is first drawn in to within `radius` of one's own (He, Karimireddy and Jaggi 2022).

    sum_l a_lk (x_k + (x_l - x_k) min(1, radius / |x_l - x_k|))
    """

    name = "clipped"
    radius: Annotated[float, Gt(0)] = 1.0

    def combine(self, agent: Agent, x: Array, weights: str, bytes: int | None) -> Array:
        values, _ = agent.neighbours(x, weights, bytes)
        gap = values - agent.to_links(x, weights)
        shrinkage = self.radius / np.maximum(np.sqrt(agent.squared_norm(gap)), self.radius)
        a = agent.link_weights(weights)
        return agent.sum_links(a, weights) * x + agent.sum_links(a * shrinkage * gap, weights)


COMBINERS = {kind.name: kind for kind in (Median, TrimmedMean, Clipped)}
