"""A strategy that learns its own weights."""

from typing import Any

import numpy as np

from adaptnet.agents.strategies.book import linked
from adaptnet.agents.strategies.protocol import Agent, Array, Matrix, State, Strategy
from adaptnet.errors import require


class AdaptiveATC(Strategy):
    """ATC with adaptive relative-variance weights (Zhao, Tu and Sayed 2012). It ignores the network's rule.

    psi_k = w_k - mu_k grad J_k(w_k)
    e_lk  = (1 - nu) e_lk + nu |psi_l - w_k|^2
    w_k   = sum_l (psi_l / e_lk) / sum_l (1 / e_lk)
    """

    name = "adaptive-atc"
    exchange_names = ("psi",)

    def __init__(self, nu: float = 0.05, **settings: Any) -> None:
        super().__init__(**settings)
        require(
            isinstance(nu, int | float) and 0 < nu <= 1,
            "adaptive-atc.nu",
            nu,
            "Give a number above 0, up to 1.",
        )
        self.nu = nu

    def hidden_rounds(self) -> float:
        return 10 / self.nu  # until e has forgotten its start

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        return {"A": linked(A) / linked(A).sum(axis=0)}

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, e=agent.to_links(np.ones_like(w[:, :1].real)))

    def step(self, agent: Agent, w: Array, e: Array) -> State:
        psi, arrived = agent.neighbours(w - agent.mu * agent.gradient(w))
        distance = agent.squared_norm(psi - agent.to_links(w))
        e = np.where(arrived, (1 - self.nu) * e + self.nu * distance, e)
        trust = 1 / np.maximum(e, 1e-100)
        return dict(w=agent.sum_links(trust * psi) * (1 / agent.sum_links(trust)), e=e)
