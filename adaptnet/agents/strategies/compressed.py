"""A strategy that sends compressed messages."""

import math
from typing import Any

import numpy as np

from adaptnet.agents.strategies.base_agent import squared_magnitude
from adaptnet.agents.strategies.protocol import Agent, Array, State, Strategy
from adaptnet.errors import require, suggest

COMPRESSORS = ("top-k", "random-k", "quantise")


class CHOCO(Strategy):
    """Send only a compressed update of a public copy of the iterate (Koloskova, Stich and Jaggi 2019).

    psi_k    = w_k - mu_k grad J_k(w_k)
    public_k = public_k + compress(psi_k - public_k)
    w_k      = psi_k + gamma (sum_l a_lk public_l - public_k)

    "top-k" and "random-k" keep k entries, a quarter by default, and "quantise" keeps `bits` bits of each
    number. `gamma` defaults to half the share of entries that is kept.
    """

    name = "choco"
    exchange_names = ("update",)
    needs = "symmetric"
    needs_fixed_network = True
    invariant = "each agent knows its neighbours' public copies"

    def __init__(
        self,
        compressor: str = "top-k",
        k: int | None = None,
        bits: int = 4,
        gamma: float | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        require(
            compressor in COMPRESSORS, "choco.compressor", compressor, suggest(str(compressor), COMPRESSORS)
        )
        require(k is None or (type(k) is int and k >= 1), "choco.k", k, "Give a whole number of 1 or more.")
        require(
            type(bits) is int and 2 <= bits <= 52, "choco.bits", bits, "Give a whole number from 2 to 52."
        )
        require(
            gamma is None or (isinstance(gamma, int | float) and 0 < gamma <= 1),
            "choco.gamma",
            gamma,
            "Give a number above 0, up to 1.",
        )
        self.compressor = compressor
        self.k = k
        self.bits = bits
        self.gamma = gamma

    def influence(self, mu: Array, p: Array) -> Array:
        return mu * p

    def init(self, agent: Agent, w: Array) -> State:
        return dict(w=w, public=0 * w, mixed=0 * w)

    def step(self, agent: Agent, w: Array, public: Array, mixed: Array) -> State:
        psi = w - agent.mu * agent.gradient(w)
        update, size, share = self.compress(agent, psi - public)
        public = public + update
        mixed = mixed + agent.combine(update, bytes=size)
        return dict(w=psi + (self.gamma or share / 2) * (mixed - public), public=public, mixed=mixed)

    def compress(self, agent: Agent, x: Array) -> tuple[Array, int, float]:
        """What is left of x, its size in bytes, and the share of its entries that is kept."""
        dim = x.shape[1]
        if self.compressor == "quantise":
            largest = np.maximum(abs(x.real), abs(x.imag)).max(axis=1, keepdims=True)
            unit = np.maximum(largest, 1e-290) / (2 ** (self.bits - 1) - 1)
            return np.rint(x * (1 / unit)) * unit, math.ceil(dim * x.itemsize * self.bits / 64) + 8, 1
        k = self.k or math.ceil(dim / 4)
        require(k <= dim, "choco.k", k, f"Give at most the dimension, {dim}.")
        is_top = self.compressor == "top-k"
        kept = agent.top_k(squared_magnitude(x) if is_top else agent.uniform(dim), k)
        # Random positions follow from the seed, but the largest must be named.
        return kept * x, k * (x.itemsize * agent.precision // 8 + 4 * is_top), k / dim
