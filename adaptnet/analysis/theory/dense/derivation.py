"""Finds a strategy's linear system by running its step on the columns of the identity, as trials."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.strategies.recursion import Recursion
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

    recursion: Recursion
    phases: list[Weights]
    links: LinkModel
    mu: np.ndarray
    modes: Modes
    initial: np.ndarray  # in the modes' coordinates

    def __post_init__(self) -> None:
        self.recursion = copy.deepcopy(self.recursion)
        heard = sum(A.nnz for A in self.phases[0].values()) if self.links else 0
        spend(0, memory=4 * heard * self.modes.intercept[:, 0].nbytes)
        first = self.recursion.init(self._agent(self.phases[0]), side_by_side(self.initial))
        agents = [self._agent(weights) for weights in self.phases]
        for agent in agents:
            self.recursion.step(agent, **first)
        self.own_names = sorted(first, key=lambda name: name != "w")
        self.names = [*self.own_names, *agents[0].sending]
        self.start: list[Any] = [first.get(name, first["w"]) for name in self.names] * len(self.phases)
        self.ports_per_phase = len(agents[0].ports)
        self.sites = [len(port.variance if port else self.mu) for agent in agents for port in agent.ports]
        self.reuses_data = agents[0].reuses_data
        self.watched = sum(len(values) for agent in agents for values in agent.seen)

    def _agent(self, weights: Weights) -> LinearisingAgent:
        return LinearisingAgent(weights, self.mu, self.modes.H, self.modes.intercept, links=self.links)

    @property
    def size(self) -> int:
        """Of B."""
        return sum(map(len, self.start)) * self.modes.H.shape[-1]

    def system(self) -> System:
        J, N, m, _ = self.modes.H.shape
        n = self.size
        r = sum(self.sites) * m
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
        parts = iter(self._split(x, list(map(len, self.start))))
        inputs = iter([] if noise is None else self._split(noise, self.sites))
        after, agents = [], []
        for weights in self.phases:
            state = dict(zip(self.names, parts))
            added = dict(zip(range(self.ports_per_phase), inputs))
            agent = LinearisingAgent(weights, self.mu, self.modes.H, intercept, added, self.links, state)
            agents.append(agent)
            result = (
                self.recursion.step(agent, **{name: state[name] for name in self.own_names}) | agent.sending
            )
            after.append([result[name] for name in self.names])
        handed_on = [part for state in [after[-1], *after[:-1]] for part in state]
        seen = [values for agent in agents for values in agent.seen]
        return (
            self._stacked(handed_on),
            self._stacked(seen),
            [port for agent in agents for port in agent.ports],
        )

    def _split(self, x: np.ndarray, sites: list[int]) -> list[np.ndarray]:
        """From (row, column), the same for every mode, to parts (site, dim, trial) with so many sites each."""
        J, _, m, _ = self.modes.H.shape
        return np.split(np.tile(x.reshape(-1, m, x.shape[-1]), (1, J, 1)), np.cumsum(sites)[:-1])

    def _stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """From parts (site, dim, trial) to (mode, row, column)."""
        J, _, m, _ = self.modes.H.shape
        whole = np.concatenate(parts)
        return whole.reshape(len(whole), J, m, -1).swapaxes(0, 1).reshape(J, len(whole) * m, -1)
