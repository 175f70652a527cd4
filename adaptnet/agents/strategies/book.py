"""The strategies of Sayed, Adaptation, Learning, and Optimization over Networks (2014)."""

from typing import Any

import numpy as np

from adaptnet.agents.strategies.protocol import Agent, Array, Matrix, State, Strategy


class ATC(Strategy):
    """Diffusion: adapt, then combine (eq. 11.135).

    psi_k = w_k - mu_k grad J_k(w_k)
    w_k   = sum_l a_lk psi_l
    """

    name = "atc"
    exchange_names = ("psi",)

    def step(self, agent: Agent, w: Array) -> State:
        psi = w - agent.mu * agent.gradient(w)
        return dict(w=agent.combine(psi))


class CTA(Strategy):
    """Diffusion: combine, then adapt (eq. 11.134).

    psi_k = sum_l a_lk w_l
    w_k   = psi_k - mu_k grad J_k(psi_k)
    """

    name = "cta"
    exchange_names = ("w",)

    def step(self, agent: Agent, w: Array) -> State:
        psi = agent.combine(w)
        return dict(w=psi - agent.mu * agent.gradient(psi))


class Consensus(Strategy):
    """Combine, and take the gradient at the agent's own last iterate (eq. 11.133).

    w_k = sum_l a_lk w_l - mu_k grad J_k(w_k)

    As printed, eq. 11.206 takes the gradient at the combination, which makes it CTA.
    """

    name = "consensus"
    exchange_names = ("w",)

    def step(self, agent: Agent, w: Array) -> State:
        return dict(w=agent.combine(w) - agent.mu * agent.gradient(w))


class General(Strategy):
    """The recursion that holds the three above (eq. 8.46). A matrix that is left out is the identity.

    phi_k = sum_l a1_lk w_l
    psi_k = sum_l ao_lk phi_l - mu_k grad J_k(phi_k)
    w_k   = sum_l a2_lk psi_l

    Each of A1, Ao and A2 is a matrix whose columns sum to one, "A" for the network's own, or "I".
    """

    name = "general"
    exchange_names = ("w", "phi", "psi")

    def __init__(self, A1: Matrix = "I", Ao: Matrix = "I", A2: Matrix = "I", **settings: Any) -> None:
        super().__init__(**settings)
        self.A1 = A1
        self.Ao = Ao
        self.A2 = A2

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        named = {"A": A, "I": matrix_of_ones(A, senders=np.arange(A.shape[0]))}
        given = {"A1": self.A1, "Ao": self.Ao, "A2": self.A2}
        return {
            key: named.get(value, value) if isinstance(value, str) else value for key, value in given.items()
        }

    def step(self, agent: Agent, w: Array) -> State:
        phi = agent.combine(w, "A1")
        psi = agent.combine(phi, "Ao") - agent.mu * agent.gradient(phi)
        return dict(w=agent.combine(psi, "A2"))


class NonCooperative(Strategy):
    """Each agent learns alone, and is measured against its own minimiser (eq. 11.157).

    w_k = w_k - mu_k grad J_k(w_k)
    """

    name = "non-cooperative"
    is_reference = True

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        return {}

    def step(self, agent: Agent, w: Array) -> State:
        return dict(w=w - agent.mu * agent.gradient(w))


class Centralized(Strategy):
    """A fusion centre, played by the first agent, averages every update and sends it back (eq. 11.146).

    w = (1/N) sum_k (w - mu_k grad J_k(w))
    """

    name = "centralized"
    exchange_names = ("psi", "average")
    is_reference = True
    relays = ("broadcast",)

    def weights(self, A: Matrix) -> dict[str, Matrix]:
        N = A.shape[0]
        everyone = np.arange(N)
        others = np.arange(1, N)
        shares = np.r_[np.full(N, 1 / N), np.ones(N - 1)]  # the others hold on to what they have
        gather = type(A)((shares, (np.r_[everyone, others], np.r_[0 * everyone, others])), shape=A.shape)
        return {"gather": gather, "broadcast": matrix_of_ones(A, senders=0 * everyone)}

    def influence(self, mu: Array, p: Array) -> Array:
        return mu / len(mu)

    def step(self, agent: Agent, w: Array) -> State:
        psi = w - agent.mu * agent.gradient(w)
        return dict(w=agent.combine(agent.combine(psi, "gather"), "broadcast"))


class AllReduce(Centralized):
    """The same exact average, timed and counted as a ring all-reduce: 2 (N - 1) hops, each with 1/N of the vector."""

    name = "all-reduce"
    is_all_reduce = True


def matrix_of_ones(like: Matrix, senders: np.ndarray) -> Matrix:
    """The weights under which agent k takes the value of `senders[k]`."""
    return type(like)((np.ones(len(senders)), (senders, np.arange(len(senders)))), shape=like.shape)


def linked(A: Matrix) -> Matrix:
    """Ones where A has a link, and on the diagonal."""
    return (abs(A) + matrix_of_ones(A, senders=np.arange(A.shape[0]))).sign()
