"""Finds a strategy's linear system by running its step on the columns of the identity, as trials."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.analysis.theory.dense.stein import Dense
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.linearising import LinearisingAgent, Weights, side_by_side
from adaptnet.budget import spend
from adaptnet.topology.links import LinkModel


@dataclass
class Derivation:
    """A step, and the messages on their way, as a map on stacked columns.

    Weights that repeat after P rounds give P copies of the state, each handing its result to the next.
    """

    strategy: Strategy
    phases: list[Weights]
    links: LinkModel
    mu: np.ndarray
    modes: Modes

    def __post_init__(self) -> None:
        self.strategy = copy.deepcopy(self.strategy)
        agent = LinearisingAgent(
            self.phases[0], self.mu, self.modes.H, self.modes.intercept, links=self.links
        )
        heard = sum(A.nnz for A in self.phases[0].values()) if self.links else 0
        spend(0, memory=4 * heard * self.modes.intercept[:, 0].nbytes)
        starting = replace(agent)  # what init asks for opens no port of the step
        first = self.strategy.init(starting, side_by_side(np.zeros_like(self.modes.intercept)))
        self.strategy.step(agent, **first)
        self.own_names = sorted(first, key=lambda name: name != "w")
        self.names = [*self.own_names, *agent.sending]
        self.start: list[Any] = [first.get(name, first["w"]) for name in self.names] * len(self.phases)
        self.ports_per_phase = len(agent.ports)
        self.reuses_data = agent.reuses_data
        self.watched = sum(map(len, agent.seen)) * len(self.phases)

    @property
    def size(self) -> int:
        """Of B."""
        return len(self.start) * len(self.mu) * self.modes.H.shape[-1]

    def system(self) -> System:
        J, N, m, _ = self.modes.H.shape
        n = self.size
        r = self.ports_per_phase * len(self.phases) * N * m
        copies = self.modes.intercept.shape[-1]
        spend(0, memory=6 * J * (n + self.watched * m) * (n + r) * self.modes.H.itemsize)
        B, E, ports = self._respond(np.eye(n), None, 0.0)
        Q, D, _ = self._respond(np.zeros((n, r)), np.eye(r), 0.0)
        drift, shift, _ = self._respond(np.zeros((n, copies)), None, self.modes.intercept)
        W = np.eye(n).reshape(len(self.phases), -1, n)[:, : N * m].reshape(-1, n)
        return System(
            B=Dense(B),
            Q=Q,
            E=E,
            W=np.broadcast_to(W, (J, *W.shape)),
            drift=drift,
            shift=shift,
            start=self._stacked(self.start),
            layout=(J, -1, m),
            D=D if D.any() else None,
            links=ports,
            phases=len(self.phases),
            reuses_data=self.reuses_data,
        )

    def _respond(
        self, x: np.ndarray, noise: np.ndarray | None, intercept: Any
    ) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        """The next state, what the ports saw, and the ports."""
        parts = iter(self._split(x))
        inputs = iter([] if noise is None else self._split(noise))
        after, agents = [], []
        for weights in self.phases:
            state = dict(zip(self.names, parts))
            added = dict(zip(range(self.ports_per_phase), inputs))
            agent = LinearisingAgent(weights, self.mu, self.modes.H, intercept, added, self.links, state)
            agents.append(agent)
            result = (
                self.strategy.step(agent, **{name: state[name] for name in self.own_names}) | agent.sending
            )
            after.append([result[name] for name in self.names])
        handed_on = [part for state in [after[-1], *after[:-1]] for part in state]
        seen = [values for agent in agents for values in agent.seen]
        return (
            self._stacked(handed_on),
            self._stacked(seen),
            [port for agent in agents for port in agent.ports],
        )

    def _split(self, x: np.ndarray) -> np.ndarray:
        """From (row, column), the same for every mode, to (part, agent, dim, trial)."""
        J, N, m, _ = self.modes.H.shape
        return np.tile(x.reshape(-1, N, m, x.shape[-1]), (1, 1, J, 1))

    def _stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """From parts (site, dim, trial) to (mode, row, column)."""
        J, _, m, _ = self.modes.H.shape
        whole = np.concatenate(parts)
        return whole.reshape(len(whole), J, m, -1).swapaxes(0, 1).reshape(J, len(whole) * m, -1)
