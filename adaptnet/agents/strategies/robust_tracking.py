"""A strategy that keeps its exact limit when messages are lost or late."""

import numpy as np

from adaptnet.agents.strategies.book import linked
from adaptnet.agents.strategies.protocol import Agent, Array, Matrix, State, Strategy


class RobustTracking(Strategy):
    """Push-sum gradient tracking with running sums (ASY-SONATA: Tian, Sun and Scutari 2020).

    Each agent shares its tracker y equally among its receivers and itself, by the weights c. It sends the sum of all
    its trackers so far, so the next message that arrives brings whatever the lost ones held.

    y_k     = z_k + grad J_k(w_k)
    total_k = total_k + y_k
    z_k     = sum_l c_lk (total_l - the last total_l that k heard) - grad J_k(w_k)
    w_k     = sum_l a_lk (w_l - mu_l y_l)
    """

    name = "robust-tracking"
    exchange_names = ("total", "psi")
    needs = "rows that sum to one"

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        return {"A": linked(A) / linked(A).sum(axis=1)[:, None], "iterates": A}

    def influence(self, mu: Array, p: Array) -> Array:
        return np.full(len(mu), mu.mean() / len(mu))

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, z=0 * w, total=0 * w, heard=agent.to_links(0 * w))

    def step(self, agent: Agent, w: Array, z: Array, total: Array, heard: Array) -> State:
        gradient = agent.gradient(w)
        y = z + gradient
        total = total + y
        totals, arrived = agent.neighbours(total)
        newest = np.where(arrived, totals, heard)
        z = agent.sum_links(agent.weights * (newest - heard)) - gradient
        return dict(w=agent.combine(w - agent.mu * y, "iterates"), z=z, total=total, heard=newest)
