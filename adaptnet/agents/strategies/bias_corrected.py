"""Strategies that remove the bias which a constant step size leaves when the agents' costs differ."""

from typing import Any

import numpy as np

from adaptnet.agents.strategies.book import linked
from adaptnet.agents.strategies.protocol import Agent, Array, Matrix, State, Strategy
from adaptnet.errors import require
from adaptnet.io.values import is_number


class ExactDiffusion(Strategy):
    """Adapt, correct, combine (Yuan, Ying, Zhao and Sayed 2019).

    psi_k = w_k - mu_k grad J_k(w_k)
    phi_k = psi_k + w_k - (the last psi_k)
    w_k   = (phi_k + sum_l a_lk phi_l) / 2
    """

    name = "exact-diffusion"
    exchange_names = ("phi",)
    needs = "reversible"
    assumes_fixed_weights = True
    invariant = "the corrections sum to zero"

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, last_psi=w)

    def step(self, agent: Agent, w: Array, last_psi: Array) -> State:
        psi = w - agent.mu * agent.gradient(w)
        phi = psi + (w - last_psi)
        return dict(w=0.5 * phi + 0.5 * agent.combine(phi), last_psi=psi)


class EXTRA(Strategy):
    """Consensus, less the disagreement so far (Shi, Ling, Wu and Yin 2015).

    w_k = sum_l a_lk w_l - mu_k grad J_k(w_k) - y_k
    y_k = y_k + (w_k - sum_l a_lk w_l) / 2
    """

    name = "extra"
    exchange_names = ("w",)
    needs = "symmetric"
    assumes_fixed_weights = True
    invariant = "the corrections sum to zero"

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, y=0 * w)

    def step(self, agent: Agent, w: Array, y: Array) -> State:
        mixed = agent.combine(w)
        return dict(w=mixed - agent.mu * agent.gradient(w) - y, y=y + 0.5 * (w - mixed))


class GradientTracking(Strategy):
    """Step along y, which tracks the network's mean gradient (DIGing: Nedić, Olshevsky and Shi 2017).

    y_k = z_k + grad J_k(w_k)
    w_k = sum_l a_lk w_l - mu_k y_k
    z_k = sum_l a_lk y_l - grad J_k(w_k)
    """

    name = "gradient-tracking"
    exchange_names = ("w", "tracker")
    needs = "doubly stochastic"
    invariant = "the trackers sum to the gradients"

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, z=0 * w)

    def step(self, agent: Agent, w: Array, z: Array) -> State:
        gradient = agent.gradient(w)
        y = z + gradient
        return dict(w=agent.combine(w) - agent.mu * y, z=agent.combine(y) - gradient)


class PushSum(Strategy):
    """Gradient tracking on a directed graph (Push-DIGing: Nedić, Olshevsky and Shi 2017).

    Each sender splits its values equally among its receivers and itself. The mass v undoes the imbalance.

    y_k = z_k + grad J_k(w_k)
    w_k = sum_l c_lk (v_l w_l - mu_l y_l) / sum_l c_lk v_l
    z_k = sum_l c_lk y_l - grad J_k(w_k)
    """

    name = "push-sum"
    exchange_names = ("w", "mass", "tracker")
    needs = "rows that sum to one"
    invariant = "the total mass stays N"

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        return {"A": linked(A) / linked(A).sum(axis=1)[:, None]}

    def influence(self, mu: Array, p: Array) -> Array:
        return np.full(len(mu), mu.mean() / len(mu))

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, v=np.ones_like(w[:, :1].real), z=0 * w)

    def step(self, agent: Agent, w: Array, v: Array, z: Array) -> State:
        gradient = agent.gradient(w)
        y = z + gradient
        u, v = agent.combine(v * w - agent.mu * y), agent.combine(v)
        return dict(w=u * (1 / v), v=v, z=agent.combine(y) - gradient)


class ADMM(Strategy):
    """Decentralised linearised ADMM (Ling, Shi, Wu and Ribeiro 2015). It ignores the network's rule.

    gap_k  = c sum_l (w_k - w_l), over the d_k neighbours
    dual_k = dual_k + gap_k
    w_k    = w_k - (grad J_k(w_k) + gap_k + dual_k) / (1/mu_k + 2 c d_k)

    `penalty` is c.
    """

    name = "admm"
    exchange_names = ("w",)
    needs = "reversible"
    needs_fixed_network = True
    invariant = "the dual variables sum to zero"

    def __init__(self, penalty: float = 1.0, **settings: Any) -> None:
        super().__init__(**settings)
        require(is_number(penalty) and penalty > 0, "admm.penalty", penalty, "Give a number above 0.")
        self.penalty = penalty

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        return {"A": linked(A) / linked(A).sum(axis=0)}

    def influence(self, mu: Array, p: Array) -> Array:
        return np.full(len(mu), 1 / np.sum(1 / mu))

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, dual=0 * w)

    def step(self, agent: Agent, w: Array, dual: Array) -> State:
        n = agent.sum_links(agent.weights > 0)  # d_k + 1, and `combine` is the mean of so many
        gap = self.penalty * n * (w - agent.combine(w))
        dual = dual + gap
        step = 1 / (1 / agent.mu + 2 * self.penalty * (n - 1))
        return dict(w=w - step * (agent.gradient(w) + gap + dual), dual=dual)
