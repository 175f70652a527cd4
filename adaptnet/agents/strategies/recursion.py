"""A strategy together with its updates and its combiner. The strategy's own step knows nothing of them."""

from dataclasses import dataclass
from typing import Any

from adaptnet.agents.strategies.combiners import Combiner
from adaptnet.agents.strategies.protocol import Array, State, Strategy
from adaptnet.agents.strategies.updates import Update


@dataclass
class Updating:
    """An `agent` whose gradients pass through an update. It holds that update's state during one step."""

    agent: Any
    update: Update
    state: State

    def gradient(self, w: Array, sample: int = 0) -> Array:
        gradient, self.state = self.update.gradient(self.agent, w, sample, **self.state)
        return gradient

    def __getattr__(self, name: str) -> Any:
        return getattr(self.agent, name)


@dataclass
class Combining:
    """An `agent` that combines by a combiner."""

    agent: Any
    combiner: Combiner
    relays: tuple[str, ...]

    def combine(self, x: Array, weights: str = "A", bytes: int | None = None) -> Array:
        if weights in self.relays:
            return self.agent.combine(x, weights, bytes)
        combined = self.combiner.combine(self.agent, x.reshape(len(x), -1, x.shape[-1]), weights, bytes)
        return combined.reshape(*x.shape[:-1], -1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.agent, name)


@dataclass(frozen=True)
class Recursion:
    """Its state is the strategy's and, under names such as "momentum.v", each update's."""

    strategy: Strategy
    updates: tuple[Update, ...] = ()  # a gradient passes through them in this order
    combiner: Combiner | None = None

    @property
    def name(self) -> str:
        return self.strategy.name

    @property
    def is_plain(self) -> bool:
        return not (self.updates or self.combiner)

    def init(self, agent: Any, w: Array) -> State:
        agent, updating = self._wrapped(agent, [update.init(w) for update in self.updates])
        return self.strategy.init(agent, w) | _states_of(updating)

    def step(self, agent: Any, /, **state: Array) -> State:
        prefixes = tuple(f"{update.name}." for update in self.updates)
        states = [
            {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
            for prefix in prefixes
        ]
        own = {name: value for name, value in state.items() if not name.startswith(prefixes)}
        agent, updating = self._wrapped(agent, states)
        return self.strategy.step(agent, **own) | _states_of(updating)

    def _wrapped(self, agent: Any, states: list[State]) -> tuple[Any, list[Updating]]:
        if self.combiner:
            agent = Combining(agent, self.combiner, self.strategy.relays)
        updating = []
        for update, state in zip(self.updates, states):
            agent = Updating(agent, update, state)
            updating.append(agent)
        return agent, updating


def _states_of(updating: list[Updating]) -> State:
    return {f"{one.update.name}.{name}": value for one in updating for name, value in one.state.items()}
