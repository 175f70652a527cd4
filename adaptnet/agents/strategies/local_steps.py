"""A strategy that sends fewer messages."""

from typing import Any

from adaptnet.agents.strategies.protocol import Agent, Array, State, Strategy
from adaptnet.errors import require


class LocalSteps(Strategy):
    """Several adaptations on fresh data, then one combination (Koloskova, Loizou, Boreiri, Jaggi and Stich 2020)."""

    name = "local-steps"
    exchange_names = ("w",)

    def __init__(self, steps: int = 5, **settings: Any) -> None:
        super().__init__(**settings)
        require(
            type(steps) is int and 1 <= steps <= 1000,
            "local-steps.steps",
            steps,
            "Give a whole number from 1 to 1000.",
        )
        self.steps = steps

    def step(self, agent: Agent, w: Array) -> State:
        for sample in range(self.steps):
            w = w - agent.mu * agent.gradient(w, sample)
        return dict(w=agent.combine(w))
