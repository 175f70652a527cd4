"""A strategy for agents that do not all seek the same model."""

from typing import Any

import numpy as np

from adaptnet.agents.strategies.book import linked, matrix_of_ones
from adaptnet.agents.strategies.protocol import Agent, Array, Matrix, State, Strategy
from adaptnet.errors import InputError, require
from adaptnet.io.values import is_number


class Multitask(Strategy):
    """Diffusion inside each group, with a pull towards the other groups (Chen, Richard and Sayed 2014).

    psi_k = w_k - mu_k grad J_k(w_k) + mu_k eta (the mean of w_l over k's neighbours in other groups - w_k)
    w_k   = sum_l a_lk psi_l, over k's own group

    The weight of a link that leaves the group returns to the receiver.
    """

    name = "multitask"
    exchange_names = ("w", "psi")
    is_multitask = True

    def __init__(self, eta: float = 0.1, **settings: Any) -> None:
        super().__init__(**settings)
        require(is_number(eta) and eta >= 0, "multitask.eta", eta, "Give a number of 0 or more.")
        self.eta = eta

    def weights(self, A: Matrix, groups: np.ndarray | None = None) -> dict[str, Matrix]:
        if groups is None:
            raise InputError('multitask needs groups. Set network.groups, such as to "communities".')
        identity = matrix_of_ones(A, senders=np.arange(len(groups)))
        l, k = linked(A).nonzero()
        crosses = type(A)((1.0 * (groups[l] != groups[k]), (l, k)), shape=A.shape)
        outsiders = crosses.sum(axis=0)
        between = crosses / np.maximum(outsiders, 1) + identity * (outsiders == 0)
        leaving = A * crosses
        return {"between": between, "inside": A - leaving + identity * leaving.sum(axis=0)}

    def step(self, agent: Agent, w: Array) -> State:
        pull = self.eta * (agent.combine(w, "between") - w)
        psi = w - agent.mu * (agent.gradient(w) - pull)
        return dict(w=agent.combine(psi, "inside"))
