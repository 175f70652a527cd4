"""Update rules. Each changes what `agent.gradient` gives, so it serves any strategy.

With w <- w - mu * gradient, each is the filter of its name. e = d - u w is the error on this round's row.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from adaptnet.agents.strategies.base_agent import squared_magnitude
from adaptnet.agents.strategies.protocol import Agent, Array, State

Positive = Annotated[float, Gt(0)]
Memory = Annotated[float, Ge(0), Lt(1)]


class Update:
    """A subclass is a frozen dataclass of its options. Like a step, it takes its state and returns the next."""

    name: ClassVar[str]
    needs_error: ClassVar[bool] = False  # whether it works from e, in place of the cost's own gradient
    most_parameters: ClassVar[float] = np.inf

    def hidden_rounds(self) -> float:
        """As for a Strategy."""
        return 0

    def init(self, w: Array) -> State:
        return {}

    def gradient(
        self, agent: Agent, w: Array, sample: int, /, *args: Array, **state: Array
    ) -> tuple[Array, State]:
        return agent.gradient(w, sample), {}

    # Only the theory calls these three.

    def steady_parts(self) -> tuple[Update, ...]:
        """Updates that do the same in a steady state, of which only a Momentum remembers single gradients."""
        return (self,)

    def settling_rounds(self) -> float:
        """Until its state is steady, if the gradients are."""
        return 0

    def moves_with_the_model(self) -> bool:
        """Whether it cannot tell where the origin is."""
        return True


def row_and_error(agent: Agent, w: Array, sample: int) -> tuple[Array, Array]:
    u, d = agent.data(sample)
    return u, d - agent.dot(u, w)


def limited(x: Array, size: float) -> Array:
    """Each entry, cut down to this magnitude."""
    if np.iscomplexobj(x):
        return x * (size / np.maximum(np.sqrt(squared_magnitude(x)), size))
    return np.clip(x, -size, size)


@dataclass(frozen=True)
class NLMS(Update):
    """w <- w + mu u^H e / (eps + |u|^2)"""

    name = "nlms"
    needs_error = True
    eps: Positive = 1e-6

    def gradient(self, agent: Agent, w: Array, sample: int) -> tuple[Array, State]:
        u, e = row_and_error(agent, w, sample)
        return u.conj() * (-e / (self.eps + agent.squared_norm(u))), {}


@dataclass(frozen=True)
class RLS(Update):
    """Recursive least squares, from P = I / eps. It is the textbook's at mu = 1.

    g = P u^H / (forgetting + u P u^H)
    P <- (P - g u P) / forgetting
    w <- w + mu g e
    """

    name = "rls"
    needs_error = True
    most_parameters = 1000
    forgetting: Annotated[float, Gt(0), Le(1)] = 0.99
    eps: Positive = 0.01

    def settling_rounds(self) -> float:
        return 6 / (1 - self.forgetting) if self.forgetting < 1 else math.inf

    def init(self, w: Array) -> State:
        return dict(P=np.eye(w.shape[1])[..., None] / self.eps + np.zeros_like(w[:, None]))

    def gradient(self, agent: Agent, w: Array, sample: int, P: Array) -> tuple[Array, State]:
        u, e = row_and_error(agent, w, sample)
        Pu = agent.dot(P, u.conj())
        scale = 1 / (self.forgetting + agent.dot(u, Pu).real)
        P = (P - Pu[:, :, None] * Pu[:, None].conj() * scale[:, None]) * (1 / self.forgetting)
        if np.iscomplexobj(P):  # rounding leaves a part that is not Hermitian, and it would grow
            P = 0.5 * (P + P.swapaxes(1, 2).conj())
        return Pu * (-e * scale), dict(P=P)


@dataclass(frozen=True)
class Sign(Update):
    """w <- w + mu u^H e / |e|"""

    name = "sign"
    needs_error = True

    def gradient(self, agent: Agent, w: Array, sample: int) -> tuple[Array, State]:
        u, e = row_and_error(agent, w, sample)
        return u.conj() * -np.sign(e), {}


@dataclass(frozen=True)
class Huber(Update):
    """Plain LMS, with e cut down to the magnitude `delta`."""

    name = "huber"
    needs_error = True
    delta: Positive = 1.0

    def gradient(self, agent: Agent, w: Array, sample: int) -> tuple[Array, State]:
        u, e = row_and_error(agent, w, sample)
        factor = 1 if np.iscomplexobj(u) else 2  # as in the gradient of |e|^2
        return u.conj() * (-factor * limited(e, self.delta)), {}


@dataclass(frozen=True)
class ProxL1(Update):
    """For the cost J(w) + weight |w|_1: each entry of w - mu grad J(w) moves towards zero by up to mu * weight."""

    name = "prox-l1"
    weight: Positive = 0.01

    def moves_with_the_model(self) -> bool:
        return False

    def gradient(self, agent: Agent, w: Array, sample: int) -> tuple[Array, State]:
        gradient = agent.gradient(w, sample)
        return gradient + limited(w * (1 / agent.mu) - gradient, self.weight), {}


@dataclass(frozen=True)
class Momentum(Update):
    """The heavy ball (Polyak 1964).

    v <- beta v + grad J(w)
    w <- w - mu v
    """

    name = "momentum"
    beta: Memory = 0.9

    def settling_rounds(self) -> float:
        return 6 / (1 - self.beta)

    def init(self, w: Array) -> State:
        return dict(v=0 * w)

    def gradient(self, agent: Agent, w: Array, sample: int, v: Array) -> tuple[Array, State]:
        v = self.beta * v + agent.gradient(w, sample)
        return v, dict(v=v)


@dataclass(frozen=True)
class Smoothing(Momentum):
    """Momentum that leaves a steady gradient as it is."""

    name = "smoothing"

    def gradient(self, agent: Agent, w: Array, sample: int, v: Array) -> tuple[Array, State]:
        v, state = super().gradient(agent, w, sample, v)
        return (1 - self.beta) * v, state


@dataclass(frozen=True)
class Adam(Update):
    """Kingma and Ba 2015. After t gradients g:

    m <- beta1 m + (1 - beta1) g
    v <- beta2 v + (1 - beta2) |g|^2
    w <- w - mu m / (1 - beta1^t) / (sqrt(v / (1 - beta2^t)) + eps)
    """

    name = "adam"
    beta1: Memory = 0.9
    beta2: Memory = 0.999
    eps: Positive = 1e-8

    def hidden_rounds(self) -> float:
        """The steps grow as v forgets the first, large gradients, and may then leave the minimiser again."""
        return 10 / (1 - self.beta2)

    def steady_parts(self) -> tuple[Update, ...]:
        """v changes so slowly that it may as well divide the gradients before they are averaged."""
        return replace(self, beta1=0), Smoothing(self.beta1)

    def settling_rounds(self) -> float:
        return 2 / (
            1 - self.beta2
        )  # v is an unbiased mean from the start, and by then about as smooth as it gets

    def init(self, w: Array) -> State:
        zero = 0 * w.real
        return dict(m=0 * w, v=zero, m_weight=zero[:, :1], v_weight=zero[:, :1])

    def gradient(
        self, agent: Agent, w: Array, sample: int, m: Array, v: Array, m_weight: Array, v_weight: Array
    ) -> tuple[Array, State]:
        g = agent.gradient(w, sample)
        m = self.beta1 * m + (1 - self.beta1) * g
        v = self.beta2 * v + (1 - self.beta2) * squared_magnitude(g)
        m_weight = self.beta1 * m_weight + (1 - self.beta1)  # 1 - beta1^t
        v_weight = self.beta2 * v_weight + (1 - self.beta2)
        direction = m * (1 / m_weight) / (np.sqrt(v * (1 / v_weight)) + self.eps)
        return direction, dict(m=m, v=v, m_weight=m_weight, v_weight=v_weight)


UPDATES = {kind.name: kind for kind in (NLMS, RLS, Sign, Huber, ProxL1, Momentum, Adam)}
